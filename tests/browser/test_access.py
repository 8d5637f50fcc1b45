"""Every kind of page, with axe-core and on a phone."""

import pytest
from playwright.sync_api import expect

from inference_index.site.pages.point_tables import ROWS_A_PAGE, rows_path
from synthetic import row

GEMMA = "gemma-4-12b-it-nvfp4-rtxpro6000-sglang-tp1"
RUNS = f"compare/?id={GEMMA}&id=gemma-4-12b-it-4-bpw-rtx-4090-24gb-tabbyapi-tp1"
PAGES = {
    "home": "",
    "devices": "hardware/",
    "a card": "hardware/rtx-4090-24gb/",
    "a data centre's card, which opens with serving": "hardware/h100-80gb/",
    "a device with no record": "hardware/ryzen-9-7950x/",
    "a model": "models/qwen3-8-27b/",
    "a model with no record": "models/glm-5-2/",
    "weights": "model-instances/google-gemma-4-12b-it--bf16/",
    "a geometry": "model-geometry/afm-4-5b/",
    "a sweep": f"speed-sweep/{GEMMA}-sweep/",
    "a recipe": f"recipes/{GEMMA}/",
    "a recipe with a history of builds": "recipes/llama-2-7b-q4-0-rtx-pro-6000-blackwell-96gb-llama-cpp-tp1/",
    "a patch": "assets/llama-cpp-q8-0-dot-prefetch/",
    "a filtered list": "recipes/?q=smollm2",
    "a list's later page": "lists/model-geometry/2/",
    "fine-tuning": "finetune-runs/",
    "a fine-tuning run": "finetune-runs/qwen2-5-0-5b-instruct-lora-s1024-b1-rtx-4080-16gb/",
    "campaigns": "campaigns/",
    "a campaign": "campaigns/smollm2-llama-cpp-cpu/",
    "a campaign as reported": "campaigns/b300-dsv4-flash-glm-5-3-sglang/",
    "two modes as ratios": "compare/modes/",
    "findings": "findings/",
    "a rule's findings": "findings/beyond-v1/",
    "sources": "sources/",
    "a source": "sources/ds4/",
    "accuracy": "accuracy/",
    "contribute": "contribute/",
    "search": "search/?q=gemma",
    "a document": "reading-the-numbers/",
    "not found": "404.html",
    "the explorer": "explore/",
    "the explorer with no match": "explore/?q=zzzz",
    "fit": "fit/?hardware=rtx-pro-4000-blackwell-24gb&model=qwen3-8-27b&context=250000&kv=q4_0",
    "what to buy": "buy/",
    "serving": "serving/?model=gpt-oss-120b",
    "two runs": RUNS,
    "two devices": "compare/?hardware=rtx-4090-24gb&hardware=rtx-3060-12gb&model=qwen3-8b",
    "nothing to compare": "compare/",
}
# The kinds of page that the project's own site lacks.
SYNTHETIC_PAGES = {
    "a price": "prices/card--gb/",
    "a leaderboard": "benchmark/quiz/",
    "a broken record": "recipes/broken/",
    "a long sweep's later rows": rows_path("tiny-sweep", 2),
}
COLOUR_RULES = ["color-contrast", "link-in-text-block"]  # all that the dark scheme can change
on_each_screen = pytest.mark.parametrize("width", [1200, 360])


def serious_faults(page, **options):
    options |= {"preload": False, "resultTypes": ["violations"]}
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")]


def faults_of(page, axe, addresses, width):
    page.set_viewport_size({"width": width, "height": 800})
    for kind, address in addresses.items():
        page.emulate_media(color_scheme="light")
        assert page.goto(address).ok, address
        page.evaluate(axe)
        page.wait_for_load_state("networkidle")
        if page.locator(".answers button:visible").count():
            page.locator(".answers button:visible").first.click()
            page.wait_for_selector(".opened .block")
        if page.locator("#options summary:visible").count():
            page.locator("#options summary").click()
        if kind == "home":
            page.get_by_label("Your device").fill("4060")
        for fault in serious_faults(page):
            yield kind, "light", *fault
        page.emulate_media(color_scheme="dark")
        for fault in serious_faults(page, runOnly=COLOUR_RULES):
            yield kind, "dark", *fault
        if page.evaluate("document.documentElement.scrollWidth") > width:
            yield kind, "scrolls sideways"


@on_each_screen
def test_pages_are_accessible_and_fit_the_screen(page, project_site, axe, width):
    addresses = {kind: project_site + path for kind, path in PAGES.items()}
    assert list(faults_of(page, axe, addresses, width)) == []


@on_each_screen
def test_pages_of_other_registries_are_accessible_and_fit_the_screen(page, publish, registry, axe, width):
    registry.put("speed-sweep", rows=[row(1, 100 + number, 50) for number in range(ROWS_A_PAGE + 2)])
    registry.write("registry/recipe/broken.json", "{")
    site = publish(registry.root)
    addresses = {kind: site + path for kind, path in SYNTHETIC_PAGES.items()}
    assert list(faults_of(page, axe, addresses, width)) == []


def test_no_section_of_the_site_is_left_out(project_build):
    sections = {page.parent.name for page in project_build.glob("*/index.html")}
    tried = {path.partition("/")[0] for path in (PAGES | SYNTHETIC_PAGES).values()}
    assert sections - tried == {"about"}  # a document, like reading-the-numbers


@pytest.mark.parametrize(
    ("path", "figure"),
    [
        ("", ".answer .speed"),
        ("explore/", "#table td:nth-child(8)"),
        (RUNS, "[aria-label=Points] td:nth-child(3)"),
        (f"speed-sweep/{GEMMA}-sweep/", "[aria-label='Measured speed'] td:nth-child(5)"),
        ("speed-sweep/qwen3-8-27b-nvfp4-rtx-pro-4000-blackwell-24gb-ninfer-tp1-report/", "td.labels"),
        ("recipes/?q=smollm2", "td.record small"),
        ("hardware/", "td:last-child"),
        ("models/", "td:last-child"),
    ],
)
def test_on_a_phone_the_figure_that_matters_is_on_the_screen(page, project_site, path, figure):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(project_site + path, wait_until="networkidle")
    box = page.locator(figure).first.bounding_box()
    assert box["x"] + box["width"] <= 360
    for link in page.locator(".top nav a:visible, footer a").all():
        assert min(link.bounding_box()[side] for side in ("width", "height")) >= 24


def test_fit_has_the_verdict_the_speed_the_command_and_a_suggestion_on_its_first_screen(page, project_site):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{project_site}fit/?hardware=rtx-3060-12gb&model=qwen3-6-35b-a3b")
    expect(page.locator("#verdict")).to_contain_text("with the experts of")
    for part in ("#verdict", ".stat b", ".command", "[aria-label=Suggestions] td"):
        expect(page.locator(part).first).to_be_in_viewport()
