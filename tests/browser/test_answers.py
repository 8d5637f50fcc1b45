"""The pages that answer: home, a device, a model and fit."""

import json
import re
import shlex
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from inference_index.advice.options import OPTIONS
from inference_index.cli import index
from inference_index.cli.measure import command as measure
from inference_index.site import wording
from site_links import broken_links
from synthetic import row, run

PROJECT = Path(__file__).parents[2]


def test_a_row_is_measured_or_predicted_and_opens_to_its_evidence_and_commands(page, site):
    page.goto(f"{site}?hardware=card-24gb")
    tiny = page.locator(".answer", has_text="Tiny 8B")
    expect(tiny).to_contain_text(re.compile(r"Q8_0.*≈ \d+ tok/s.*predicted.*Measured 104 tok/s: Q4_K_M, 8k context"))
    page.get_by_label("Precision", exact=True).select_option("Q4_K_M")
    expect(tiny).to_contain_text(re.compile(r"104 tok/s.*measured reproduced by 3"))
    expect(tiny.locator("rect")).to_have_class("solid")
    page.get_by_role("button", name="Details of Tiny 8B").press("Enter")
    for text in ("of 24 GiB", "measured: run 1, run 2, run 3.", "llama-server -m", "index submit --push"):
        expect(page.locator(".opened")).to_contain_text(text)
    words = shlex.split(page.locator(".command code", has_text="index measure").text_content().splitlines()[0])
    # Click keeps the help option of a command's first context, so this one needs the group's settings.
    assert measure.make_context("measure", words[2:], **index.context_settings).params["hardware"] == "card-24gb"


def test_a_model_page_narrows_its_devices(page, site):
    page.goto(f"{site}models/gpt-oss-20b/")
    names = page.locator(".answer .name a")
    expect(page.locator("#price-chart")).to_contain_text("RTX 4070")
    page.get_by_role("button", name="Apple", exact=True).click()
    expect(names).to_have_text([re.compile("M4 Max")])
    page.get_by_role("button", name="All", exact=True).click()
    page.get_by_label("Budget").select_option("1250")
    expect(names).to_have_text(["GeForce RTX 3060 12GB"])


@pytest.mark.parametrize("width", [1200, 360])
def test_a_mark_with_no_room_at_its_sides_is_still_named(page, project_site, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"{project_site}models/gpt-oss-120b/")
    names = page.locator("#price-chart text.name")
    expect(names.filter(has_text="2 × RTX 5090")).to_have_count(1)  # in the top right corner
    assert names.count() > page.locator("#price-chart svg a").count() / 2


def test_an_empty_registry_answers_from_the_catalogue(page, publish, tmp_path):
    run("init", tmp_path / "empty")
    site = publish(tmp_path / "empty")
    page.goto(site)
    expect(page.locator(".lead")).to_contain_text("no results yet, so every speed here is a prediction")
    expect(page.locator(".answers button").first).to_be_visible()
    for path, text in (("explore/", "no points yet"), ("accuracy/", "too few results"), ("fit/", "tok/s")):
        page.goto(site + path)
        expect(page.locator("main")).to_contain_text(text)
    run("build", "--root", tmp_path / "empty")
    assert broken_links(tmp_path / "empty/_site") == []


def test_an_untried_command_says_what_stands_in_its_way(page, site):
    page.goto(f"{site}fit/?hardware=apple-m4-max-128gb&model=gpt-oss-20b&devices=2")
    expect(page.locator(".block", has_text="Notes")).to_contain_text("These are separate machines")


@pytest.mark.parametrize(
    ("asked", "filled"),
    [
        ("hardware=rtx-3060-12gb&devices=2", {"devices": "2"}),
        ("hardware=ryzen-9-7950x&ram=96", {"vram_gb": "96"}),
    ],
)
def test_the_link_to_the_form_carries_the_machine_and_no_guess(page, publish, registry, asked, filled):
    registry.write("index.toml", '[site]\nrepository = "https://github.com/example/results"')
    page.goto(f"{publish(registry.root)}fit/?{asked}&model=qwen3-8b")
    address = page.get_by_role("link", name="output into a form").get_attribute("href")
    fields = dict(parse_qsl(urlsplit(address).query))
    assert fields == {"template": "result.yml", "hardware": fields["hardware"], "model": "Qwen3-8B"} | filled


def test_a_model_that_does_not_run_leads_to_what_it_takes(page, site):
    page.goto(f"{site}?hardware=rtx-3060-12gb&ram=8&concurrency=4096&q=gpt-oss-20b")
    page.get_by_role("link", name="See what gpt-oss-20b takes").click()
    expect(page.locator("#verdict")).to_contain_text("8,192 tokens of context for each of 4096 streams")
    expect(page.locator("#verdict")).to_contain_text(re.compile("gpt-oss-20b .* on GeForce RTX 3060 12GB"))


def test_a_budget_says_what_it_leaves_out(page, site):
    page.goto(f"{site}models/gpt-oss-20b/?budget=100")
    expect(page.locator("#rows")).to_have_text("The cheapest that runs it is GeForce RTX 3060 12GB, at $1,222.")
    page.get_by_role("button", name="Apple", exact=True).click()
    expect(page.locator("#count")).to_contain_text(re.compile(r"leaves out \d whose price is not known"))
    expect(page.locator("#rows")).to_contain_text("None of the devices that run it has a known price")


def test_weights_that_run_with_offload_are_not_marked_no(page, project_site):
    page.goto(f"{project_site}fit/?hardware=rtx-3060-12gb&model=qwen3-6-35b-a3b")
    offloaded = page.get_by_role("group", name="Sets of weights").locator("tr", has_text="with offload")
    expect(offloaded.first).to_be_visible()
    assert set(offloaded.locator(".tag").all_inner_texts()) == {"only with offload"}


@pytest.mark.parametrize(
    "path",
    [
        *("", "hardware/rtx-4070-12gb/", "hardware/rtx-3070-8gb/", "hardware/apple-m5-max-128gb/", "hardware/cpu/"),
        *("hardware/raspberry-pi-5-8gb/", "models/gpt-oss-20b/", "models/qwen3-8-27b/"),
    ],
)
def test_a_page_gives_the_same_answer_without_scripts(browser, page, project_site, path):
    def answer(page):
        texts = page.locator("#picks .stat, #count, #order, .answers tr").all_inner_texts()
        return ["".join(text.split()) for text in [*texts, *page.locator("#ask :checked").all_inner_texts()]]

    with browser.new_context(java_script_enabled=False) as context:
        plain = context.new_page()
        plain.goto(project_site + path)
        built = answer(plain)
    page.goto(project_site + path)
    page.wait_for_selector(".answers button")
    assert len(built) > 8
    assert answer(page) == built


def test_the_home_page_lists_what_the_terminal_recommends(page, project_site):
    asked = ("--hardware", "rtx-3060-12gb", "--context", "32k", "--root", PROJECT, "--format", "json")
    printed = json.loads(run("recommend", *asked).stdout)
    page.goto(f"{project_site}?hardware=rtx-3060-12gb&context=32768")
    picks = {pick["model"]: pick for pick in printed["picks"]}
    expect(page.locator("#picks .stat > span:first-child")).to_have_text(
        [each["label"] for each in printed["shortlist"]]
    )
    expect(page.locator("#frontier .name").first).to_be_visible()
    expect(page.locator("#picks a")).to_contain_text([each["model_name"] for each in printed["shortlist"]])
    expect(page.locator(".answer .name a")).to_have_text(
        [each["model_name"] for each in picks.values() if each["featured"]][:16]
    )

    page.goto(f"{page.url}&rows=300")
    expect(page.locator(".answer .name a")).to_have_text([pick["model_name"] for pick in picks.values()])
    for wanted, text in (
        ({"kv_cache_type": "q8_0"}, "q8_0 KV cache"),
        ({"quant_loss": "noticeable"}, "below four bits"),
    ):
        place, pick = next((at, pick) for at, pick in enumerate(picks.values()) if wanted.items() <= pick.items())
        expect(page.locator(".answer").nth(place)).to_contain_text(text)
        page.locator(".answer button").nth(place).click()
        expect(page.locator(".answer").nth(place).locator("+ .opened code").first).to_have_text(pick["command"])


@pytest.mark.parametrize(
    ("path", "command", "absent"),
    [
        ("", "recommend", {"model", "budget", "host", "price", "sort"}),
        ("models/tiny-8b/", "recommend", {"model", "hardware", "devices", "memory", "bandwidth", "backend"}),
        ("fit/", "diagnose", set()),
        ("compare/", "fit", {"hardware"}),
    ],
)
def test_a_form_offers_every_option_of_its_command(page, site, path, command, absent):
    page.goto(site + path)
    page.wait_for_selector("#options label", state="attached")
    offered = page.locator("main [name]").evaluate_all("(fields) => fields.map((field) => field.name)")
    wanted = {option.parameter for option in OPTIONS.values() if option.parameter and command in option.commands}
    assert wanted - set(offered) == absent


def test_a_lighter_cache_is_named_first_and_its_link_applies_it(page, site):
    page.goto(f"{site}fit/?hardware=rtx-3060-12gb&model=tiny-8b&context=64k&kv=f16&precision=Q4_K_M&ram=64")
    expect(page.locator("#verdict b")).to_have_text("No with the KV cache in f16; fits with q8_0")
    page.get_by_role("link", name="Keep the KV cache in q8_0").click()
    expect(page.locator("#verdict b")).to_have_text("Fits")
    expect(page.locator(".command code").first).to_contain_text("-ctk q8_0 -ctv q8_0")
    assert page.url.endswith("context=64k&kv=q8_0&precision=Q4_K_M&ram=64")


def test_a_second_card_can_be_suggested_for_cards_that_are_named_one_by_one(page, site):
    page.goto(f"{site}fit/?hardware=rtx-3060-12gb&hardware=rtx-3060-12gb&model=tiny-8b&weights=28&ram=16")
    page.get_by_role("link", name="Use 3 of these cards").click()
    expect(page.locator("#verdict")).to_contain_text("on 3 × GeForce RTX 3060 12GB")


def test_runs_that_speculate_or_serve_another_number_of_users_say_so(page, publish, registry):
    registry.deploy("ann", [row(1, 8192, 100)], engine__name="llama.cpp")
    registry.deploy("bo", [row(1, 8192, 190)], engine__name="llama.cpp", launch__arguments=["-md", "draft.gguf"])
    site = publish(registry.root)
    page.goto(f"{site}?hardware=card-24gb&concurrency=4")
    expect(page.locator(".answer", has_text="Tiny 8B")).to_contain_text("Measured 100 tok/s for 1 user")
    page.goto(f"{site}fit/?hardware=card-24gb&model=tiny-8b&concurrency=4")
    expect(page.locator(".measured li", has_text="190 tok/s")).to_contain_text("1 user · speculative")
    expect(page.locator(".run", has_text="190 tok/s").locator("h3")).to_contain_text("speculative")


def test_a_long_time_to_first_token_reads_as_in_the_terminal(page, publish, registry):
    asked = ("--hardware", "cpu", "--model", "tiny-8b", "--context", "128k")
    hours = re.search(r"≈ [\d.]+ h", registry.json("fit", *asked)["summary"]["speed"][1])[0]
    page.goto(f"{publish(registry.root)}fit/?hardware=cpu&model=tiny-8b&context=128k")
    expect(page.locator(".stat", has_text="Time to first token")).to_contain_text(hours)


def test_figures_are_rounded_alike(page, site):
    values, counts = [0.04, 0.995, 8.25, 9.96, 42.6962, 99.5, 125, 42696.2, 505439.9], [0, 1023, 8192, 130560, 2**20]
    names = ["Apple M4 Max 40-core GPU 48GB", "AMD Radeon RX 7600", "Radeon 780M"]
    page.goto(f"{site}search/")
    theirs = page.evaluate(
        """async ([values, counts, names]) => {
            const { measured, duration, tokens, shortName } = await import("../static/wording.js");
            return [values.map(measured), values.map(duration), counts.map(tokens), names.map(shortName)];
        }""",
        [values, counts, names],
    )
    ours = ((wording.speed, values), (wording.duration, values), (wording.tokens, counts), (wording.short_name, names))
    assert theirs == [list(map(write, each)) for write, each in ours]


def test_ones_own_speed_is_judged_at_an_address_that_holds_it(page, site):
    page.goto(f"{site}fit/?hardware=rtx-4070-12gb&model=gpt-oss-20b&engine=Ollama")
    page.locator("[name=decode]").fill("10")
    expect(page.locator("#diagnosis .verdict b")).to_have_text("Your speed is slow")
    page.goto(page.url)
    expect(page.locator("#diagnosis li").first).to_contain_text("spills into RAM")
    page.locator("[name=decode]").fill("lots")
    expect(page.locator("#diagnosis .refusal")).to_contain_text("will not do")


def test_a_pick_has_its_command_and_an_opened_row_stays_open_after_a_reload(page, site):
    page.goto(f"{site}?hardware=card-24gb")
    expect(page.locator("#picks .stat code").first).to_contain_text("llama-server -hf")
    page.get_by_role("button", name="Details of Tiny 8B").click()
    page.reload()
    expect(page.locator(".answer", has_text="Tiny 8B").locator("+ .opened")).to_contain_text("llama-server")
    page.get_by_role("button", name="Details of Tiny 8B").click()
    expect(page.locator(".opened")).to_have_count(0)
    assert "open=" not in page.url


def test_a_phone_shows_the_ways_to_start_from_a_model_or_a_budget(page, project_site):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(project_site)
    for name in ("Start from a model", "Start from a budget"):
        expect(page.get_by_role("link", name=name)).to_be_in_viewport(ratio=1)


def test_the_grid_calls_nothing_too_large_that_the_list_recommends(page, project_site):
    page.goto(f"{project_site}?hardware=rtx-3060-12gb&rows=300")
    expect(page.locator("#count")).to_contain_text(re.compile(r"\d+ models"))
    listed = set(page.locator(".answer .name a").all_inner_texts())
    models = page.locator(".glance thead th").all_inner_texts()
    cells = page.locator(".glance tr", has_text="RTX 3060").locator("td").all_inner_texts()
    assert [text != "too large" for text in cells] == [model in listed for model in models]
    assert any("partly in RAM" in text for text in cells)


def test_the_home_page_opens_with_the_registrys_description(page, publish, registry):
    (registry.root / "index.toml").write_text('[site]\ndescription = "What our <lab> measured."\n')
    page.goto(publish(registry.root))
    expect(page.locator(".lead")).to_contain_text(re.compile(r"^What our <lab> measured\. 1 result"))


def test_a_diagnosis_of_a_spill_gives_the_command_that_ends_it(page, project_site):
    page.goto(f"{project_site}fit/?hardware=rtx-4070-12gb&model=gpt-oss-20b&decode=10")
    expect(page.locator("#diagnosis .command code").first).to_contain_text(re.compile("llama-server -hf.*--n-cpu-moe"))
    expect(page.locator("#result .stats")).to_contain_text(re.compile(r"processed at ≈ [\d,]+ tok/s \([\d,]+ to "))


def test_an_ollama_pick_says_how_to_run_its_two_lines(page, site):
    page.goto(f"{site}?hardware=card-24gb&engine=Ollama")
    expect(page.locator("#picks details").first).to_contain_text("in another terminal")
