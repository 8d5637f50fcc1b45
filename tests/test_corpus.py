"""Real records from the public v1 registry."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from inference_index import Index, open_registry
from inference_index.records.collections import COLLECTIONS
from project_registry import PROJECT
from site_links import broken_links
from synthetic import run

GEMMA = "gemma-4-12b-it-nvfp4-rtxpro6000-sglang-tp1-sweep"


@pytest.fixture(scope="module")
def upstream(corpus):
    return open_registry(corpus / "upstream")


def test_the_only_errors_are_the_two_absent_blobs(corpus, upstream):
    assert "94 records: 2 errors" in run("validate", "--root", corpus / "upstream", "--json-schema", code=1).stdout
    serious = Counter(finding.rule for finding in upstream.findings if finding.level != "note")
    # The contradiction is a pruned 180B model that is filed under the whole one.
    assert serious == {"asset-blob": 2, "patch-hash": 2, "metrics-mismatch": 4, "contradicts-catalogue": 1}
    run("validate", "--root", corpus / "upstream-older", "--strict")


@pytest.mark.parametrize("tree", ["upstream", "upstream-older"])
def test_every_record_gets_a_page(corpus, tmp_path, tree):
    run("build", "--root", corpus / tree, "--out", tmp_path, "--keep-going")
    index = open_registry(corpus / tree)
    pages = [
        tmp_path / each.segment / key / "index.html" for name, each in COLLECTIONS.items() for key in index.ids(name)
    ]
    assert len(pages) == {"upstream": 94, "upstream-older": 5}[tree]
    assert max(page.stat().st_size for page in pages) < 100_000
    assert broken_links(tmp_path) == []


def test_fmt_makes_the_older_tree_strict_v1(corpus, tmp_path, v1_errors):
    root = shutil.copytree(corpus / "upstream-older", tmp_path / "older", copy_function=shutil.copyfile)
    for folder in (root, *(path for path in root.rglob("*") if path.is_dir())):
        folder.chmod(0o755)
    run("fmt", "--root", root)
    run("build", "--root", root)
    assert v1_errors(root) == v1_errors(root / "_site") == []


def test_the_gemma_sweep(upstream, project_audit):
    for index in (upstream, Index(project_audit)):
        shown = index.show(GEMMA)
        assert [point["cache"] for point in shown["points"]] == ["cold", "warm"] * 3
        assert shown["headline"] == {"prefill_tok_s": 3057.9, "decode_tok_s_per_stream": 38.3}
        assert list(shown["metrics"].values()) == [6, 4, 130560, 505439.9, None, "2026-08-24"]


def test_other_sweeps_read_by_the_same_rules(upstream):
    def points(sweep):
        return upstream.show(f"{sweep}-sweep")["points"]

    assert [point["cache"] for point in points("qwen38-27b-nvfp4-rtxpro6000-sglang-tp1")] == ["cold", "warm"] * 3
    assert [point["cache"] for point in points("gemma-4-12b-it-nvfp4-rtx5090-sglang-tp1")] == ["cold", "warm"]
    falling = points("qwen38-awq-int4-rtx3090-sglang-tp4")
    assert [point["decode_tok_s_per_stream"] for point in falling[:4]] == [136.2, 103.8, 80.5, 60.5]
    assert {point["cache"] for point in falling} == {"unknown"}
    assert points("qwen38-awq-int4-rtx3090-vllm-tp2")[1]["estimated"] == ["decode_tok_s_per_stream"]
    assert points("deepseek-v4-1-flash-fp8-rtxpro6000-vllm-tp4")[9]["cache"] == "warm"
    assert points("deepseek-v4-flash-0731-fp8-rtx-3090-24gb-vllm-tp1")[0]["context_configured"]


def test_a_buyers_comparison_keeps_cold_and_warm_apart(corpus):
    ids = ("gemma-4-12b-it-exl3-4bpw-rtx4090-tabbyapi-tp1-sweep", GEMMA)
    found = json.loads(run("compare", *ids, "--root", corpus / "upstream", "--format", "json").stdout)
    assert {"Engine", "Weights", "Hardware"} < {each["name"] for each in found["differences"]}
    four = [
        pair for pair in found["pairs"] if pair["conditions"].startswith("4 ") and pair["figure"].endswith("stream")
    ]
    assert [[cell["value"] for cell in pair["cells"]] for pair in four] == [[49.58, 6.6], [None, 38.0]]


def test_the_projects_own_records_are_strict_v1_but_for_vendors_and_backends_that_it_lacks(v1_errors, project_audit):
    noted = [Path(each.path).stem for each in project_audit.findings if each.rule == "beyond-v1"]
    assert sorted(record for record, _ in v1_errors(PROJECT)) == sorted(noted)
