import errno
import multiprocessing
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx
import pytest

from inference_index.site.build.serve import Preview, make_server
from inference_index.site.build.write import one_at_a_time
from inference_index.site.pages.fields import tree_of
from inference_index.units import number
from site_links import broken_links
from small_catalogue import SMALL_INDEX
from synthetic import row


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_errors_stop_the_build_unless_it_keeps_going(registry):
    site = registry.build()
    before = contents(site)
    registry.put("recipe", hardware_id="gone")
    registry.write("registry/model/tiny-8b.json", "{")
    registry.run("build", code=1)
    assert contents(site) == before
    assert "There is no device <code>gone</code>" in registry.page("recipes/tiny", "--keep-going")
    assert "Not JSON" in (site / "models/tiny-8b/index.html").read_text()
    assert broken_links(site) == []


def test_a_folder_that_it_did_not_make_is_left_alone(registry, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/index.html").write_text("mine")
    for out in (tmp_path / "mine", registry.root, registry.root / "registry/new"):
        registry.run("build", "--out", out, code=1)
    assert list(contents(tmp_path / "mine").values()) == [b"mine"]


def test_a_rebuild_touches_only_what_changed(registry):
    registry.put("benchmark", id="old")
    site = registry.build()
    (site / "assets/mine").mkdir()
    (site / "assets/mine/CNAME").write_text("example.org")
    stamp = (site / "recipes/tiny/index.html").stat().st_mtime_ns
    registry.file("benchmark", "old").unlink()
    registry.build()
    assert (site / "recipes/tiny/index.html").stat().st_mtime_ns == stamp
    assert not list(site.rglob("old*"))
    assert (site / "assets/mine/CNAME").exists()
    assert "0 files written" in registry.run("build").stdout


def test_builds_are_the_same_whatever_the_workers_zone_and_locale(registry, tmp_path, whole_catalogue):
    registry.commit()
    start = "import multiprocessing as m; m.set_start_method('spawn'); from inference_index.cli import main; main()"
    options = ["--root", registry.root, "--out", tmp_path / "other", "--jobs", "2"]
    elsewhere = os.environ | {"TZ": "Pacific/Kiritimati", "LC_ALL": "C", "PYTHONHASHSEED": "7"}
    subprocess.run([sys.executable, "-c", start, "build", *options], check=True, env=elsewhere)
    assert contents(tmp_path / "other") == contents(registry.build("--jobs", 1))


def test_forked_workers_make_the_same_site_as_one_process(registry, tmp_path, monkeypatch):
    registry.commit()
    monkeypatch.setattr("inference_index.site.build.workers.get_context", lambda: multiprocessing.get_context("fork"))
    registry.run("build", "--out", tmp_path / "other", "--jobs", 2)
    assert contents(tmp_path / "other") == contents(registry.build("--jobs", 1))


class Killed(BaseException):
    pass


@contextmanager
def failing(monkeypatch, after, error):
    """The file system stops taking renames after a few, and nothing can be cleaned up."""
    replace, calls = os.replace, iter(range(after))

    def stop(*paths):
        if next(calls, None) is None:
            raise error
        replace(*paths)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", stop)
        patch.setattr(os, "unlink", lambda *_, **__: None)
        yield


@pytest.mark.parametrize("after", [0, 1, 2, 5])
def test_a_killed_build_leaves_whole_files_and_finishes_next_time(registry, monkeypatch, tmp_path, after):
    site = registry.build()
    registry.deploy("new", [row(decode=7)])
    with failing(monkeypatch, after, Killed), pytest.raises(Killed):
        registry.run("build")
    assert all(page.read_text().endswith("</html>") for page in site.rglob("*.html"))
    registry.run("build", "--out", tmp_path / "fresh")
    assert contents(registry.build()) == contents(tmp_path / "fresh")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_page_that_fails_leaves_the_last_site_whole(registry, jobs):
    registry.deploy("new", [row(decode=7)])
    site = registry.build()
    before = contents(site)
    registry.run("remove", "new-sweep")
    registry.write("site/templates/speed-sweep.html", "{{ nope.x }}")
    assert "speed-sweep.html:1" in registry.run("build", "--jobs", jobs, code=1).stderr
    assert contents(site) == before


def test_a_full_disk_gets_a_message(registry, monkeypatch):
    with failing(monkeypatch, 3, OSError(errno.ENOSPC, "No space left on device")):
        assert "No space left" in registry.run("build", code=1).stderr
    assert broken_links(registry.build()) == []


def test_serve_answers_on_loopback_and_follows_edits(registry):
    with make_server(Preview(registry.root, lambda audit: None), 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host, port = server.server_address
        assert host == "127.0.0.1"
        with httpx.Client(base_url=f"http://{host}:{port}", follow_redirects=True, trust_env=False) as client:
            assert "Tiny 8B" in client.get("/recipes/tiny").text
            registry.put("model", name="Renamed")
            assert "Renamed" in client.get("/recipes/tiny/").text
            assert client.get("/static/page.js").headers["content-type"].startswith("text/javascript")
            assert client.get("/%2e%2e/index.toml").status_code == 404
            registry.write("index.toml", "[")
            assert "not TOML" in client.get("/").text
        server.shutdown()


@pytest.mark.parametrize("after", [1, 2, 12, 20])
def test_a_killed_first_build_shows_no_home_page_and_finishes_next_time(registry, monkeypatch, tmp_path, after):
    with failing(monkeypatch, after, Killed), pytest.raises(Killed):
        registry.run("build")
    assert not (registry.root / "_site/index.html").exists()
    registry.run("build", "--out", tmp_path / "fresh")
    assert contents(registry.build()) == contents(tmp_path / "fresh")


def test_a_killed_worker_gets_a_message(registry, monkeypatch):
    if multiprocessing.get_start_method() != "fork":
        pytest.skip("a spawned worker does not inherit the fault")
    monkeypatch.setattr("inference_index.site.build.workers._start_worker", lambda root: os._exit(1))
    assert "A worker was killed" in registry.run("build", "--jobs", 2, code=1).stderr
    assert not (registry.root / "_site/index.html").exists()


def test_a_negative_zero_reads_as_zero_whichever_page_comes_first():
    assert tree_of({"a": -0.0}) == tree_of({"a": 0})
    assert number(-0.0, 4) == "0"


@pytest.mark.parametrize(
    "path", ["registry/speed-sweep/tiny-sweep.json", "registry/recipe/tiny.json", "campaigns/trial/campaign.toml"]
)
def test_under_serve_a_broken_file_shows_on_every_page(registry, path):
    preview = Preview(registry.root, lambda audit: None)
    registry.write(path, "\n\n{")
    for page in ("", "hardware/card-24gb/", "campaigns/", "campaigns/trial/"):
        assert f"<code>{path}:3</code>" in preview.get(page)[2].decode(), page


def test_the_newest_result_comes_first_before_and_after_a_commit(registry, monkeypatch):
    def first_on_the_home_page():
        return re.search(r'class="name record"><a href="./speed-sweep/([^/]+)', preview.get("")[2].decode())[1]

    monkeypatch.setenv("GIT_COMMITTER_DATE", "2025-02-01T00:00:00Z")
    registry.commit()
    preview = Preview(registry.root, lambda audit: None)
    registry.deploy("older-run", [row(decode=7)], {"measured_at": "2024-01-01"})
    assert first_on_the_home_page() == "older-run-sweep"
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    commit = registry.commit()
    assert first_on_the_home_page() == "older-run-sweep"
    assert commit[:10] in preview.get("speed-sweep/older-run-sweep/")[2].decode()


def test_one_device_and_model_do_not_fill_the_latest_results(registry):
    registry.put("hardware", id="other", name="Other", products=[])
    registry.deploy("elsewhere", [row(decode=7)], {"measured_at": "2020-01-01"}, hardware_id="other")
    for turn in range(8):
        registry.deploy(f"again-{turn}", [row(decode=50 + turn)])
    registry.commit()
    latest = re.findall(r'class="name record"><a href="./speed-sweep/([^/]+)', registry.page(""))
    assert (len(latest), latest.index("elsewhere-sweep")) == (6, 2)


def test_a_second_build_waits_for_the_first(registry):
    command = [*SMALL_INDEX, "build", "--root", registry.root]
    with one_at_a_time(registry.root / "_site", lambda: None):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "Waiting for another build" in second.stderr.readline()
        assert not (registry.root / "_site").exists()
    second.communicate()
    assert second.returncode == 0
