import json

import pytest

from synthetic import DIFF, git, run


@pytest.fixture
def engine(tmp_path):
    """A fork two commits ahead of main."""
    folder = tmp_path / "engine"
    folder.mkdir()
    git(folder, "init", "--initial-branch=main")
    for name, text in (
        ("engine.py", "first\n\nslow\n"),
        ("template.jinja", "trailing \r\n"),
        ("Dockerfile", "COPY x\n"),
    ):
        (folder / name).write_bytes(text.encode())
        git(folder, "add", "-A")
        git(folder, "commit", "-m", f"Add {name}")
        if name == "engine.py":
            git(folder, "switch", "-c", "sharp")
    return folder


def test_a_fork_becomes_a_linked_asset_with_its_base_commit(registry, engine):
    registry.run("patch", "add", "tiny", "--from-git", engine, "main..sharp")
    assert b"+trailing \r\n" in (registry.root / "registry/asset/vllm-sharp.diff").read_bytes()
    launch = json.loads(registry.file("recipe").read_text())["launch"]
    assert launch["asset_ids"] == ["fix", "vllm-sharp"]
    assert launch["patches"]["vllm-sharp"]["base_commit"] == git(engine, "rev-parse", "main")
    assert registry.findings() == []
    assert registry.run("patch", "add", "tiny", "--from-git", engine, "main..sharp").stdout == ""
    assert "already applied" in registry.run("patch", "check", "vllm-sharp", "--repo", engine, code=1).stdout
    git(engine, "switch", "main")
    assert "applies" in registry.run("patch", "check", "vllm-sharp", "--repo", engine).stdout
    assert git(engine, "status", "--porcelain") == ""


def test_patch_check_says_why_not(registry, engine):
    registry.run("patch", "check", "fix", "--repo", engine)
    (engine / "engine.py").write_text("rewritten\n")
    assert "engine.py" in registry.run("patch", "check", "fix", "--repo", engine, code=1).stdout


@pytest.mark.parametrize("content", [b"no diff", DIFF[:-6], DIFF.replace(b"fast", b"hf_" + b"Ab1" * 12)])
def test_a_bad_patch_is_refused_and_nothing_is_written(registry, tmp_path, content):
    (tmp_path / "bad.diff").write_bytes(content)
    assert "bad.diff" in registry.run("patch", "add", "tiny", tmp_path / "bad.diff", code=1).stderr
    assert len(list(registry.root.glob("registry/asset/*"))) == 2


def states(registry, *options, code=0):
    return [each["state"] for each in registry.json("verify", *options, code=code)["sources"]]


def test_sources_in_this_repository(registry, tmp_path):
    assert states(registry) == ["not checked"]
    registry.write("runs/a.csv", "synthetic")
    commit = registry.commit()
    assert states(registry) == ["not checked"]  # it cites another repository
    for source, state in (
        ({"commit": "f" * 40}, "failed"),
        ({"commit": commit, "paths": ["runs/b.csv"]}, "failed"),
        ({"commit": commit, "paths": ["../x"]}, "failed"),
        ({"commit": commit, "paths": ["runs", "runs/a.csv"]}, "verified"),
    ):
        registry.put("speed-sweep", source=source)
        assert states(registry, "tiny-sweep", code=int(state == "failed")) == [state]
    later = registry.commit("Cite the run")
    page = registry.page("speed-sweep/tiny-sweep")
    assert all(text in page for text in (">verified<", f"in <code>{commit[:10]}", "Last changed", later[:10]))
    git(tmp_path, "clone", "--depth=1", registry.root.as_uri(), "shallow")
    assert "shallow" in run("verify", "--root", tmp_path / "shallow").stdout
    run("build", "--root", tmp_path / "shallow")
    assert "Added here" not in (tmp_path / "shallow/_site/recipes/tiny/index.html").read_text()


def test_sources_in_a_named_clone(registry, engine):
    clone = ("--repo", f"example.org/acme/runs.git={engine}")
    assert states(registry, *clone, code=1) == ["failed"]
    registry.put("speed-sweep", source__commit=git(engine, "rev-parse", "HEAD"), source__paths=["Dockerfile"])
    assert states(registry, *clone) == ["verified"]
