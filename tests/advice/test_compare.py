import csv
import io
import json

import pandas
import pytest

from inference_index import open_registry
from inference_index.readings.noise import critical_t
from synthetic import row


def spread(decode, stddev, samples=5, context=4096, **more):
    return row(1, context, stream=decode, decode_tok_s_per_stream_stddev=stddev, samples=samples, **more)


def cells(registry, *ids):
    return {(pair["conditions"], pair["figure"]): pair["cells"] for pair in registry.json("compare", *ids)["pairs"]}


@pytest.mark.parametrize(
    ("other", "verdict", "code"),
    [
        (spread(110, 1), "faster", 0),
        (spread(90, 1), "slower", 1),
        (spread(97, 1), "slower", 0),
        (spread(90, 20), "within noise", 0),
        (spread(90, 1, samples=1), "too few samples", 1),
        (spread(99, None), "too few samples", 0),
    ],
)
def test_a_pair_reads_by_its_spread(registry, other, verdict, code):
    registry.deploy("a", [spread(100, 1)])
    registry.deploy("b", [other])
    ((_, cell),) = cells(registry, "a-sweep", "b").values()
    assert (cell["verdict"], cell["ratio"]) == (verdict, other["decode_tok_s_per_stream"] / 100)
    registry.run("compare", "a", "b", "--fail-on-regression", 5, code=code)


def test_only_matching_points_get_a_ratio(registry):
    registry.deploy("a", [row(1, 4096, 100), row(1, 8192, 90), row(4, 4096, 300)])
    registry.deploy("b", [row(1, 4200, 50, cache="cold"), row(1, 8192, 95, cache="warm"), row(4, 4096, 200)])
    found = {
        key: [cell["text"] for cell in pair]
        for key, pair in cells(registry, "a", "b").items()
        if key[1].endswith("stream")
    }
    assert list(found.values()) == [
        ["100", "50 (0.50 ×, too few samples)"],
        ["90", "not measured"],
        ["not measured", "95"],
        ["≈ 75", "≈ 50"],
    ]
    assert "paired as cold" in registry.run("compare", "a", "b", "--format", "markdown").stdout


def test_repeats_stand_by_their_median_and_a_failure_is_a_regression(registry):
    registry.deploy("a", [row(decode=speed) for speed in (40, 20, 30)])
    registry.deploy("b", [row(decode=speed) for speed in (20, 30, 40)])
    registry.deploy("c", [row(outcome="oom")])
    assert "30 (1.00 ×" in registry.run("compare", "a", "b", "--fail-on-regression", 5).stdout
    registry.run("compare", "a", "c", "--fail-on-regression", 5, code=1)


def test_what_differs_comes_first(registry):
    rig = {"source": {"rig": {"power_limit_w": 70}, "engine": {"commit": "abc1234"}}}
    registry.deploy(
        "b", [row(decode=90)], rig, launch__asset_ids=[], launch__arguments=["--model", "acme/Tiny-8B", "--mtp=3"]
    )
    names = {each["name"] for each in registry.json("compare", "tiny", "b")["differences"]}
    assert names == {"Engine version", "Engine commit", "Power limit", "Patches", "Speculation", "--mtp"}
    registry.run("compare", "tiny", code=2)


def test_query_filters_sorts_and_hides(registry):
    rows = [
        row(1, 512, 9000, prefill=50),
        row(2, 512, 9900),
        row(1, 512, 60, cache="warm"),
        row(1, 32768, outcome="oom"),
    ]
    registry.deploy("b", rows, engine__name="llama-cpp")

    def speeds(*options):
        return [each["decode_tok_s_per_stream"] for each in registry.json("query", *options)]

    assert speeds() == [100, 70, None, None]
    assert speeds("--reverse") == [70, 100, None, None]
    assert speeds("--engine", "llama.cpp", "--show", "all") == [9000, 4950, 60, None]
    assert speeds("card4000", "tiyn", "vllm8b", "--concurrency", 4, "--capability", "chat", "--context", "4k") == [70]
    assert "4 without --vendor" in registry.run("query", "--vendor", "amd").stderr
    best = registry.json("query", "--currency", "GBP", "--sort", "value")[0]
    assert (best["tok_s_per_1000"], best["price_date"]) == (175, "2025-01-10")


def test_exports_hold_one_table_and_keep_text_as_text(registry, tmp_path):
    registry.put("model", name="=1+1")
    registry.put("speed-sweep", rows__0__power_w=200, rows__0__note="@x")
    for ending in ("csv", "json", "parquet"):
        registry.run("export", "--out", tmp_path / f"points.{ending}")
    first, _ = csv.DictReader(io.StringIO((tmp_path / "points.csv").read_text("utf-8-sig")))
    assert (first["model"], first["note"], first["tokens_per_joule"], first["peak_vram_gb"]) == (
        "'=1+1",
        "'@x",
        "0.5",
        "",
    )
    frame, rows = pandas.read_parquet(tmp_path / "points.parquet"), json.loads((tmp_path / "points.json").read_text())
    assert list(frame.columns) == list(first) == list(rows[0])
    assert frame["model"][0] == rows[0]["model"] == "=1+1"
    assert (registry.build() / "data/points.csv").read_bytes() == (tmp_path / "points.csv").read_bytes()


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ((20, 0.1, None), (16.4, 0.1, None), "slower"),  # llama-bench's table gives no count
        ((20, 2, None), (19, 2, None), "within noise"),
        ((20, 0, None), (16.4, 0, None), "too few samples"),  # as it prints a single run
        ((15.409, 0.398, 3), (14.376, 0.416, 3), "slower"),  # 3.99 degrees of freedom, not 3
        ((15.409, 0.398, 3), (14.5, 0.416, 3), "within noise"),
    ],
)
def test_a_verdict_uses_all_that_the_spreads_say(registry, ours, theirs, verdict):
    registry.deploy("a", [spread(*ours)])
    registry.deploy("b", [spread(*theirs)])
    ((_, cell),) = cells(registry, "a", "b").values()
    assert cell["verdict"] == verdict


@pytest.mark.parametrize(("freedom", "exact"), [(1, 12.706), (1.5, 6.017), (2.5, 3.575), (4, 2.776), (30, 2.042)])
def test_the_critical_value_is_near_students_and_never_below_it(freedom, exact):
    assert exact - 0.001 <= critical_t(freedom) <= exact * 1.03


def crashed(context, streams=None):
    return row(streams, context, outcome="failed", output_tokens=None)


@pytest.mark.parametrize(
    ("failures", "texts"),
    [
        ([crashed(None)], ["failed", "failed", "failed", "failed"]),
        ([crashed(32768)], ["not measured", "failed", "failed", "not measured"]),
        ([crashed(None, streams=4)], ["not measured", "not measured", "not measured", "failed"]),
        ([row(1, 512, 99), crashed(32768)], ["99", "failed", "failed", "not measured"]),
    ],
)
def test_a_failure_stands_beside_the_figures_that_it_was_an_attempt_at(registry, failures, texts):
    prompt = row(1, 34816, prefill=167, prefill_tokens=2048, output_tokens=None)
    registry.deploy("a", failures)
    registry.deploy("b", [row(1, 512, 3.5), row(1, 32768, 3.2), prompt, row(4, 512, stream=2)])
    found = {key: pair for key, pair in cells(registry, "a", "b").items() if key[1] != "decode_tok_s_total"}
    assert [ours["text"] for ours, _ in found.values()] == texts
    assert all(theirs["value"] for _, theirs in found.values())
    registry.run("compare", "b", "a", "--fail-on-regression", 90, code=1)


def test_a_failure_that_stands_beside_nothing_keeps_its_row(registry):
    registry.deploy("a", [row(1, 512, 4), crashed(None)])
    registry.deploy("b", [row(1, 512, 3.5)])
    assert [figure for _, figure in cells(registry, "a", "b")] == ["outcome", "decode_tok_s_per_stream"]


def test_the_export_has_all_that_a_roofline_needs(registry):
    registry.put("model", id="experts", name="Experts", params=30, active_params=3, architecture="moe")
    registry.put("model", id="unsized", name="Unsized", params=None)
    registry.put("hardware", id="mystery", name="Mystery", memory__bandwidth_gb_per_s=None, products=[])
    registry.put("hardware", id="rtx-4090", name="GeForce RTX 4090", memory__bandwidth_gb_per_s=None, products=[])
    registry.put("model", id="qwen3-8b", name="Qwen3-8B", params=None)
    for model, size, device in (
        ("experts", 18, "card-24gb"),
        ("unsized", None, "mystery"),
        ("qwen3-8b", None, "rtx-4090"),
    ):
        registry.put("model-instance", id=f"{model}--q4", model_id=model, weights__size_gb=size)
        registry.deploy(model, [row(decode=50)], model_instance_id=f"{model}--q4", hardware_id=device)
    points = open_registry(registry.root).points().drop_duplicates("model_id").set_index("model_id")
    sizes = points[["params_b", "active_params_b", "weights_gb", "weights_gb_estimated", "bandwidth_gb_s"]]
    assert list(sizes.loc["tiny-8b"]) == [8, 8, 5, False, 1000]
    assert list(sizes.loc["experts"]) == [30, 3, 18, False, 1000]
    assert list(sizes.loc["qwen3-8b"]) == pytest.approx([8.19, 8.19, 5, True, 1008], rel=0.02)
    assert sizes.loc["unsized"].isna().all()
    read_gb = points.weights_gb * points.active_params_b / points.params_b
    assert (points.bandwidth_gb_s / read_gb)["tiny-8b"] == 200


def test_each_footnote_has_a_sign_of_its_own(registry):
    registry.deploy("a", [spread(100, 1), spread(80, 1, context=16384, cache_state="cold")])
    repeated = [spread(speed, 1, context=16384, cache_state="cold") for speed in (70, 71)]
    registry.deploy("b", [spread(90, 1), *repeated])
    printed = registry.run("compare", "a", "b", "--format", "markdown").stdout
    assert "† A row whose cache state is unknown" in printed and "‡ Where a side has several rows" in printed
    short, long = (line for line in printed.splitlines() if "Decode" in line)
    assert ("†" in short, "‡" in short, "†" in long, "‡" in long) == (True, False, False, True)
