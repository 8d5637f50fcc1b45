"""What worked with the released main still works, and what it stored still opens whole."""

import json

import pytest

import inference_index
from released_surface import RECIPE, RELEASED, project_addresses, stored_copy, surface
from synthetic import run

THEN = json.loads((RELEASED / "surface.json").read_text("utf-8"))


def test_nothing_released_is_gone(tmp_path):
    now = surface(tmp_path)
    for part in ("names", "flags", "rules", "json keys", "static api keys", "addresses"):
        assert sorted(set(THEN[part]) - set(now[part])) == [], part
    columns = THEN["export columns"]
    assert now["export columns"][: len(columns)] == columns
    for point, released in zip(now["points"], THEN["points"], strict=True):
        assert {key: point[key] for key in released} == released


def test_no_address_of_the_projects_site_is_gone(project_build):
    released = (RELEASED / "project-addresses.txt").read_text("utf-8").splitlines()
    assert sorted(set(released) - set(project_addresses(project_build))) == []


@pytest.fixture
def root(tmp_path):
    return stored_copy(tmp_path)


@pytest.fixture
def later(tmp_path):
    return stored_copy(tmp_path, "stored-ba21e0f")


# The campaign's protocol was never filled in.
@pytest.mark.parametrize(("name", "rules"), [("stored", ["campaign-protocol"]), ("stored-ba21e0f", [])])
def test_stored_records_open_whole_and_need_no_rewriting(tmp_path, name, rules):
    root = stored_copy(tmp_path, name)
    index = inference_index.open_registry(root)
    assert [finding.rule for finding in index.findings] == rules
    for file in root.glob("registry/*/*.json"):
        assert index.show(f"{file.parent.name}/{file.stem}")["record"] == json.loads(file.read_bytes())
    run("fmt", "--check", "--root", root)


def test_a_stored_campaign_keeps_its_progress(root):
    status = json.loads(run("campaign", "status", "trial", "--root", root, "--format", "json").stdout)
    assert (status["finished"], status["planned"], len(status["snapshots"])) == (2, 3, 1)
    assert [point["outcome"] for point in status["modes"][0]["points"]] == ["ok", "oom", "not_run"]


def test_stored_settings_still_apply(root):
    sweep = root / f"registry/speed-sweep/{RECIPE}-sweep.json"
    sweep.write_text(sweep.read_text().replace('"context_tokens": 4096', '"context_tokens": 99999', 1))
    waived = [each.waived for each in inference_index.open_registry(root).findings if each.rule == "beyond-recipe"]
    assert waived == ["Synthetic."]
    run("build", "--root", root)
    assert "<title>Synthetic registry</title>" in (root / "_site/index.html").read_text()


def test_a_file_that_was_imported_then_is_not_imported_again(root):
    again = run("import", RELEASED / "llama-bench.md", "--model", "acme/Tiny-8B-GGUF", "--root", root)
    assert "Nothing changed" in again.stderr


def test_a_set_that_was_imported_then_is_not_imported_again(later):
    options = ("--engine", "llama.cpp", "--origin", "synthetic-board", "--format", "json")
    again = run("import", RELEASED / "board.csv", *options, "--root", later)
    assert json.loads(again.stdout)["written"] == []


def test_stored_results_keep_their_figures_and_credit(later):
    rows = inference_index.open_registry(later).query(sort="decode")
    assert [(row["submitter"], row["origin"], row["decode_tok_s_per_stream"]) for row in rows[:4]] == [
        ("dee", None, 140),
        ("cy", "synthetic-board", 115),
        ("ann", "synthetic-board", 112),
        ("bob", "synthetic-board", 108),
    ]


def test_a_stored_move_still_leads_on(later):
    run("build", "--root", later)
    page = later / "_site/speed-sweep/qwen3-8b-q4-k-m-rtx-4080-16gb-llama-cpp-tp1-sweep/index.html"
    assert "qwen3-8b-q4-k-m-rtx-4090-24gb-llama-cpp-tp1-sweep/" in page.read_text()
