"""Record pages say what is so, and lead somewhere."""

import json
import re

import pytest

from page_text import words
from site_links import broken_links
from synthetic import NO_CONTAINER, RECORDS, row

NATIVE = {"kind": "native", "container": NO_CONTAINER}


def test_every_page_has_a_title_a_description_and_preview_tags(registry):
    registry.write("index.toml", '[site]\nurl = "https://example.org/sub"')
    site = registry.build()
    for page in site.rglob("*.html"):
        text = page.read_text()
        assert re.search(r'<meta name="description" content="[^"<\n]{10,}">', text), page
        assert re.search(r'<meta property="og:title" content="[^"]+">', text), page
    sweep = (site / "speed-sweep/tiny-sweep/index.html").read_text()
    assert 'og:description" content="Generation (decode): 100 tok/s at 1 stream' in sweep
    assert 'og:url" content="https://example.org/sub/speed-sweep/tiny-sweep/"' in sweep


def test_a_figure_that_is_not_believed_has_a_sentence_under_its_row(registry):
    rows = [row(1, 4096, 100, prefill=505439.9, cache_state="warm"), row(1, 512, 9000), row(outcome="oom")]
    registry.put("speed-sweep", rows=[*rows, row(2, stream=40, failed_requests=2, samples=98)])
    table = registry.page("speed-sweep/tiny-sweep").split("Measured speed")[2].split("</table>")[0]
    lines = [words(line) for line in table.split("<tr")[2:]]
    assert "505,439.9 tok/s is not the speed of prompt processing" in lines[1]
    assert "We do not believe 9,000." in lines[3]
    assert lines[4].index("out of memory") < lines[4].index("—")  # before the speeds, and so on a phone's screen
    assert "2 of 100 requests failed" in lines[6]


def test_a_sentence_under_a_row_is_not_said_again_below_the_table(registry):
    cold, warm = row(2, 4096, stream=10, ttft=60_000, cache_state="cold"), row(2, 4096, stream=40, cache_state="warm")
    registry.put("speed-sweep", rows=[cold, warm, row(1, 512, 9000)])
    speeds = words(registry.page("speed-sweep/tiny-sweep").split("<h2>Measured speed")[1].split("<h2>")[0])
    assert speeds.count("mostly a wait") == 1
    assert speeds.count("above what bandwidth allows") == 1


def test_a_measurement_beside_a_prediction_says_that_its_precision_is_unknown(registry):
    registry.put("model-instance", weights__precision=None, weights__format=None)
    assert "100 tok/s : precision not stated" in words(registry.page("hardware/card-24gb"))


def test_the_list_of_devices_uses_a_visitors_words(registry):
    page = words(registry.page("hardware"))
    assert "Bandwidth GB/s Results" in page
    assert "NVIDIA" in page and "nvidia" not in page


def test_an_origins_page_says_what_each_reason_settles(registry):
    rules = [
        {"when": {"file": "a"}, "then": {"gpu_layers": 9, "n_cpu_moe": 3}, "why": "The post says so."},
        {"when": {"file": "b"}, "then": {"submitter": "ann"}, "why": "The post says so."},
        {"when": {"file": "c"}, "then": {"leave_out": True}, "why": "it ran on a cluster"},
    ]
    origin = {"schema_version": "inference-index/v1", "id": "board", "name": "A board", "url": None, "terms": None}
    registry.write("registry/origin/board.json", json.dumps(origin | {"rules": rules}))
    page = words(registry.page("sources/board"))
    assert "Offload, submitter: The post says so. Left out: it ran on a cluster" in page


def test_a_sweep_names_who_ran_it_and_stands_beside_others(registry):
    assert "Nobody else has run this setup" in registry.page("speed-sweep/tiny-sweep")
    registry.put("speed-sweep", source__submitter="ann", rows=[row(decode=110)])
    for name, speed in (("bo", 100), ("cy", 98)):
        registry.deploy(name, [row(decode=speed)], {"source__submitter": name})
    page = words(registry.page("speed-sweep/tiny-sweep"))
    assert "Measured by ann" in page
    assert "100 tok/s (reproduced by 3; median of 3 people, 98 to 110 tok/s). This run is 10% above" in page
    assert "This run 110 bo 100 cy 98" in page
    assert "100 4,096 reproduced by 3" in words((registry.root / "_site/hardware/card-24gb/index.html").read_text())


def test_a_sweep_of_ten_thousand_rows_is_paged(registry):
    registry.put("speed-sweep", rows=[row(1, 10 + number, 50) for number in range(10_000)])
    site = registry.build()
    assert max(page.stat().st_size for page in site.rglob("*.html")) < 300_000
    assert 'id="row-10000"' in (site / "lists/rows/tiny-sweep/50/index.html").read_text()
    assert "Page 1 of 50" in (site / "speed-sweep/tiny-sweep/index.html").read_text()


def test_a_chart_draws_the_point_at_an_empty_context(registry):
    registry.put("speed-sweep", rows=[row(1, 0, 52.85, context_scope="filled"), row(1, 4096, 52), row(1, 32768, 46)])
    page = registry.page("speed-sweep/tiny-sweep")
    assert "<title>52.9 tok/s · 1 stream · empty context" in page
    assert "Not drawn" not in page


def test_a_recipe_without_a_launch_is_not_promised_to_have_one(registry):
    registry.put("recipe", status="candidate", launch={"kind": "reference", "container": NO_CONTAINER})
    page = registry.page("speed-sweep/tiny-sweep")
    assert "No launch command was recorded" in page
    assert "Launch and details" not in page


def test_a_command_says_what_it_needs(registry):
    page = words(registry.page("recipes/tiny"))
    assert "needs Docker with the NVIDIA Container Toolkit; a checkout of this registry" in page
    assert "HF_TOKEN set in your shell" in page
    registry.put("recipe", status="candidate", launch=NATIVE | {"arguments": ["server", "-m", "models/a.gguf"]})
    page = words(registry.page("recipes/tiny"))
    assert "needs a build of vLLM 1.0 ; your own copy of models/a.gguf" in page
    assert "checkout" not in page


def test_a_missing_patch_is_named_beside_the_command(registry):
    (registry.root / "registry/asset/fix.diff").unlink()
    launch = registry.page("recipes/tiny", "--keep-going").split('id="launch"')[1].split("<h2")[0]
    assert "will not run as it stands. The blob registry/asset/fix.diff is missing" in words(launch)


def test_a_patch_is_saved_under_the_name_that_the_command_uses(registry):
    registry.put("asset", filename="0001-original-name.patch")
    page = registry.page("recipes/tiny")
    assert "registry/asset/fix.diff:" in page
    assert 'download="fix.diff">Download fix.diff' in page


def test_rows_that_differ_never_look_the_same(registry):
    registry.deploy("drafts", [row(decode=180)], serving__speculation="mtp")
    registry.deploy("newer", [row(decode=110)], engine__version="2.0")
    registry.deploy("twin", [row(decode=90)])
    site = registry.build()
    for listed in ("speed-sweep", "recipes"):
        names = re.findall(r'<td class="name record">(.*?)</td>', (site / listed / "index.html").read_text())
        assert len(set(map(words, names))) == 4, listed


def test_coverage_counts_only_speeds_and_keeps_failures(registry):
    registry.put("speed-sweep", rows=[row(1, 200_000), row(1, 200_000), row(1, 200_000, outcome="oom")])
    coverage = registry.page("hardware/card-24gb").split('aria-label="Coverage"')[1].split("</table>")[0]
    assert "out of memory" in coverage
    assert "have" not in coverage


def test_no_rank_is_left_out_without_a_word(registry):
    registry.put("speed-sweep", rows=[row(streams, 512, stream=10) for streams in range(1, 18)])
    for number in range(11):
        registry.deploy(f"r{number}", [row(1, 512, 50 + number)], engine__name=f"engine{number}")
    ranks = registry.page("hardware/card-24gb").split("Fastest decode")[1].split("<h2")[0]
    assert ranks.count("rowgroup") == 17
    assert "4 more in the explorer" in ranks


def test_fine_tuning_runs_are_all_shown_and_told_apart(registry):
    registry.put("hardware", id="small-12gb", name="Small", memory__vram_gb=12, products=[])
    for number in range(65):
        registry.put("finetune-run", id=f"run-{number}", seq_len=64 * (number + 1), settings={"lora_rank": 8})
    registry.put("finetune-run", id="over", hardware_id="small-12gb", measured_gib=19.5, settings={"lora_rank": 64})
    cards = registry.page("finetune-runs").split("Which cards it fits")[1]
    assert cards.count('class="name"') == 67
    assert "Small, lora rank 64 19.5 no no no fits" in words(cards)
    assert [each["path"] for each in registry.findings("finetune-over-memory")] == ["registry/finetune-run/over.json"]


def test_prices_and_scores_keep_their_digits_and_their_caveats(registry):
    listing = RECORDS["price"]["observations"][0]
    listings = [listing | {"amount": 329.9}, listing | {"amount": 278.99, "in_stock": False}]
    registry.put("price", observations=listings, summary__lowest_new=329.9, summary__listing_count=2)
    registry.put("hardware", commercial__prices__0__configuration="14-inch, 36GB")
    score = RECORDS["benchmark"]["rows"][0] | {"context": "The maker's own table", "conf": "medium"}
    registry.put("benchmark", rows=[score | {"score": 0.8749}, score | {"score": 0.8651, "rank": 2}])
    site = registry.build()
    price, device, model = (
        words((site / path / "index.html").read_text())
        for path in ("prices/card--gb", "hardware/card-24gb", "models/tiny-8b")
    )
    assert "Lowest new, in stock 329.90 GBP on 2025-01-10; a listing at 278.99 was out of stock" in price
    assert "329.90 GBP" in device
    assert "14-inch, 36GB" in device
    assert "0.8749 1 Tiny acme The maker's own table medium confidence" in model
    assert "0.8651" in model


def test_provenance_names_the_file_and_the_tool(registry):
    source = {"kind": "import", "tool": "llama-bench", "files": [{"name": "bench.log", "sha256": "a" * 64}]}
    registry.put("speed-sweep", source=source)
    assert "Imported from bench.log ; measured with llama-bench." in words(registry.page("speed-sweep/tiny-sweep"))


def test_sources_lists_each_origin_with_its_terms_counts_and_findings(registry):
    origin = {"schema_version": "inference-index/v1", "id": "board", "name": "A board", "url": None, "terms": "CC0"}
    registry.write("registry/origin/board.json", json.dumps(origin))
    registry.deploy("fast", [row(decode=9000)], {"source__origin": "board", "source__submitter": "ann"})
    site = registry.build()
    page = words((site / "sources/index.html").read_text())
    assert "A board 1 result 1 named person 1 device 1 model Chart them Terms CC0 The audit found: 1 ×" in page
    assert "Added one at a time" in page
    assert 'from <a href="../../sources/board/">A board</a>' in (site / "speed-sweep/fast-sweep/index.html").read_text()
    assert broken_links(site) == []


def test_a_build_in_a_workflow_leads_to_its_repositorys_form(registry, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    assert "index submit --push" in registry.page("contribute")
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "example/results")
    form = "https://github.com/example/results/issues/new?template=result.yml&amp;hardware=GeForce+RTX+4070+12GB"
    assert form in registry.page("hardware/rtx-4070-12gb")
    assert "hardware=AMD+Ryzen+9+7950X&amp;vram_gb=" in registry.page("hardware/ryzen-9-7950x")


@pytest.mark.parametrize(
    ("weights", "is_stated"),
    [
        ({}, False),
        ({"repository": "someone/Tiny-8B-GGUF"}, True),
        ({"weights__format": "AWQ", "weights__precision": "INT4"}, False),
        ({"weights__format": "AWQ", "weights__precision": "INT4", "repository": "someone/Tiny-8B-AWQ"}, True),
        ({"weights__format": None, "weights__precision": "BF16", "kind": "base"}, True),
    ],
)
def test_a_models_own_repository_is_not_given_as_the_home_of_a_converted_file(registry, weights, is_stated):
    registry.put("model-instance", **weights)
    assert ("source was not stated" not in registry.page("model-instances/tiny--q4")) == is_stated


def test_a_rank_names_the_figures_behind_its_median(registry):
    registry.put("speed-sweep", rows=[row(decode=speed) for speed in (104, 103, 90)], source={"submitter": "ann"})
    registry.deploy("other", [row(decode=99)], {"source": {"submitter": "bo"}})
    page = registry.page("hardware/card-24gb")
    assert "From 99 tok/s (bo); 103 tok/s (ann, median of 3 rows)" in page
