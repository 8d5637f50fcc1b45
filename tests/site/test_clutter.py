"""Record pages say each thing once, say what is so, and have no empty section."""

import hashlib
import re

import pytest

from bench_log import bench_log
from contributing import Scratch
from inference_index.site.charts.chart import in_parts
from page_text import words
from site_pages import page_of, routes_of
from synthetic import NO_CONTAINER, row

SWEEP = "speed-sweep/tiny-sweep"


def test_an_imported_result_is_not_said_to_be_refused_and_says_that_nobody_is_named(registry):
    assert "Accepted 2025-01-11" in words(page_of(registry.root, SWEEP))
    registry.put("speed-sweep", accepted_at=None)
    page = words(page_of(registry.root, SWEEP))
    assert "Accepted" not in page
    assert "Measured by an unknown submitter on 2025-01-10" in page


@pytest.mark.parametrize(
    ("changed", "needs"),
    [
        ("chat.jinja", "a build of vLLM 1.0 ; your own copy of t/chat.jinja ; the patch below applied to t/chat.jinja"),
        ("engine.py", "a build of vLLM 1.0 , with the patches below; your own copy of t/chat.jinja"),
    ],
)
def test_only_a_patch_to_the_engine_needs_a_patched_build(registry, changed, needs):
    diff = f"--- a/{changed}\n+++ b/{changed}\n@@ -1 +1 @@\n-old\n+new\n".encode()
    registry.write("registry/asset/fix.diff", diff)
    registry.put("asset", filename="as-written.diff", sha256=hashlib.sha256(diff).hexdigest(), size_bytes=len(diff))
    launch = {"kind": "native", "container": NO_CONTAINER, "asset_ids": ["fix"]}
    registry.put("recipe", status="candidate", launch=launch | {"arguments": ["server", "--template", "t/chat.jinja"]})
    routes = routes_of(registry.root)
    recipe, asset = (routes[f"{path}/index.html"]().decode() for path in ("recipes/tiny", "assets/fix"))
    assert f"It needs {needs} ." in words(recipe)
    assert 'download="as-written.diff"' in recipe and 'download="as-written.diff"' in asset


def test_a_sweep_stands_beside_other_runs_only_where_there_are_some(registry):
    registry.put("speed-sweep", rows=[row(outcome="oom")])
    alone = page_of(registry.root, SWEEP).split("<main")[1]
    assert "Beside other runs" not in alone and "explore/?" not in alone and "compare/?" not in alone
    assert 'href="../../contribute/?hardware=card-24gb&amp;model=Tiny+8B">Reproduce it' in alone

    registry.put("speed-sweep", source__submitter="ann")
    registry.deploy("long", [row(1, 100_000, 50)], {"source__submitter": "bo"})
    unlike = page_of(registry.root, SWEEP)
    assert "Beside other runs" not in unlike and 'explore/?hardware=card-24gb&amp;model=tiny-8b"' in unlike

    registry.deploy("again", [row(decode=101)], {"source__submitter": "ann"})
    registry.deploy("like", [row(decode=98)], {"source__submitter": "bo"})
    beside = page_of(registry.root, SWEEP).split("Beside other runs")[1].split("</ul>")[0]
    assert re.findall(r'href="../../speed-sweep/([^/]+)', beside) == ["like-sweep"]


def test_cold_and_warm_twins_share_their_notes(registry):
    rows = [row(1, context, 50, ttft=wait) for context in (1024, 4096, 16384) for wait in (context / 4, 20)]
    registry.put("speed-sweep", rows=rows)
    notes = re.findall(r"<li><b>(Rows? [\d, ]+)</b> (\w+)", page_of(registry.root, SWEEP))
    assert [note for note in notes if note[1] in ("Cold", "Warm")] == [
        ("Rows 1, 3, 5", "Cold"),
        ("Rows 2, 4, 6", "Warm"),
    ]


def test_unknown_fields_are_kept_but_folded(registry):
    registry.put(
        "speed-sweep", rows=[row(decode=100)], measured_at=None, source__rig={"cpu": None, "os": None, "cuda": None}
    )
    record = page_of(registry.root, SWEEP).split("<h2>The record")[1]
    folds = "".join(re.findall(r'<details class="unknown">.*?</details>', record, re.DOTALL))
    assert "5 unknown columns prefill tok s Unknown" in words(folds)
    assert "3 unknown fields cpu Unknown cuda Unknown os Unknown" in words(folds)
    assert "measured at Unknown" in words(record) and "measured at" not in folds  # a lone one is not worth a fold


def test_with_no_price_record_the_page_of_prices_has_the_catalogues(registry):
    assert "card--gb" in page_of(registry.root, "prices")
    registry.file("price").unlink()
    page = page_of(registry.root, "prices")
    assert re.search(r'hardware/rtx-3060-12gb/">GeForce RTX 3060 12GB</a></td><td class="num"[^>]*>\$\d', page)
    assert "none yet" not in page


def test_a_sweeps_charts_draw_every_line(registry):
    loads = [(2**power, reply) for power in range(10, 16) for reply in (16, 128, 1024, 4096)]
    streams = (1, 2, 4, 8, 16, 32)
    rows = [row(count, context, stream=9, output_tokens=reply) for context, reply in loads for count in streams]
    registry.put("speed-sweep", rows=rows)
    page = page_of(registry.root, SWEEP)
    charts = [each.split("</figure>")[0] for each in page.split("<figcaption>Decode")[1:]]
    assert len({name for chart in charts for name in re.findall(r"</svg>([^<]+)</li>", chart)}) == 24
    assert "lines are drawn" not in page


def test_too_many_lines_for_a_few_charts_keep_the_first_and_the_last():
    parts = in_parts("Decode", range(100))
    assert [len(lines) for _, lines, _ in parts] == [8] * 4
    assert (parts[0][1][0], parts[-1][1][-1], parts[-1][0]) == (0, 99, "Decode (4 of 4)")
    assert "32 of 100 lines" in parts[0][2]


def test_three_builds_are_named_and_listed_by_their_builds(tmp_path):
    scratch = Scratch(tmp_path)
    for build in (9700, 10100, 9740):
        log = bench_log(decode=build / 70).replace("1a2b3c4d (5000)", f"{build:07x}a ({build})")
        scratch.make("import - --model acme/Tiny-8B-GGUF --backend CUDA", stdin=log)
    stem, routes = "tiny-8b-q4-k-m-rtx-4090-24gb-llama-cpp-tp1", routes_of(tmp_path)
    for path in ("recipes", "speed-sweep", "hardware/rtx-4090-24gb"):
        page = routes[f"{path}/index.html"]().decode()
        listed = re.findall(rf'name record"><a href="[./]*[\w-]+/{stem}([\w-]*?)(?:-sweep)?/', page)
        assert listed in (["", "-b9740", "-b10100"], ["", "-b9740", "-b10100"] * 2), path


def test_a_wild_prediction_is_named_and_does_not_stretch_the_plot(registry):
    for person, speed in (("ann", 3), ("bo", 4)):
        registry.deploy(person, [row(1, 8192, speed)], {"source__submitter": person}, engine__name="llama.cpp")
    registry.put("speed-sweep", rows=[row(outcome="oom")])
    page = page_of(registry.root, "accuracy")
    plot = page.split("<figure")[1].split("</figure>")[0]
    assert max(map(float, re.findall(r'text-anchor="end">([\d.]+)<', plot))) < 10
    assert plot.count('class="hollow"') == 2 and "2 predictions beyond the axis" in plot
    misses = page.split('id="misses"')[1].split("</table>")[0]
    assert re.findall(r"speed-sweep/([\w-]+)/", misses) == ["ann-sweep", "bo-sweep"]
    assert "2 too high and 0 too low, of 2" in misses and "× too high" in misses


def test_a_chart_joins_replies_of_about_one_length_and_has_no_tick_at_half_a_stream(registry):
    replies = {1: (64, 486), 2: (64, 492)}
    rows = [row(count, stream=30, output_tokens=reply) for count, both in replies.items() for reply in both]
    registry.put("speed-sweep", rows=rows)
    chart = page_of(registry.root, SWEEP).split("<figcaption>Decode")[1].split("</figure>")[0]
    assert re.findall(r"reply of (\d+)</li>", chart) == ["64", "486"]
    assert re.findall(r'text-anchor="middle">([\d.]+)<', chart) == ["1", "2"]


def test_a_table_is_not_named_as_what_measured_a_run(registry):
    registry.put("speed-sweep", source={"tool": "table", "files": [{"name": "rows.csv", "sha256": "a" * 64}]})
    assert "Imported from rows.csv . The record" in words(page_of(registry.root, SWEEP))


def test_a_fine_tuning_run_has_no_empty_figure_and_no_link_to_itself(registry):
    registry.put("finetune-run", estimated_gib=None, tokens_per_second=None)
    page = page_of(registry.root, "finetune-runs/tiny-qlora")
    assert page.count('class="stat"') == 1 and "finetune-runs/tiny-qlora/" not in page
    assert "8 GB 12 GB 16 GB 24 GB 32 GB 48 GB 80 GB no no fits" in words(page)


def test_a_recipe_names_a_build_once_and_folds_what_it_did_not_change(registry):
    def rows(*speeds):
        return [row(1, 512 * 4**place, speed) for place, speed in enumerate(speeds)]

    registry.deploy("base", rows(100, 90, 80), launch__asset_ids=[], launch__mounts=[])
    registry.put("speed-sweep", rows=rows(130, 90, 80))
    shown, folded = page_of(registry.root, "recipes/tiny").split('id="history"')[1].split("<h2")[0].split("<details>")
    assert words(shown).count("+ fix against 1.0") == 1 and "▲ 30.0% faster: 100 → 130" in shown
    assert "2 figures with no clear change" in folded and "80 → 80" in folded
