"""Search, lists and the explorer's filters; failed downloads; and pages that are not there."""

import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect

from browsing import choose
from inference_index.domain.names import slug
from synthetic import NO_CONTAINER, ORIGIN, row


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("B300", r"campaigns/b300"),
        ("qlora", r"finetune-runs/.*qlora"),
        ("glm 5.2", r"models/glm-5-2/"),
        ("4070", r"hardware/rtx-4070-12gb/"),
        ("accuracy", r"accuracy/"),
    ],
)
def test_search_finds_everything_as_you_type(page, project_site, typed, address):
    page.goto(f"{project_site}search/?q={typed}")
    assert any(re.search(address, link.get_attribute("href")) for link in hits(page)[:12])
    first = hits(page)[0].inner_text()
    page.goto(f"{project_site}findings/")
    page.keyboard.press("/")
    page.keyboard.type(typed)
    expect(page.get_by_role("option").first).to_contain_text(first)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).not_to_have_text("Findings")


def hits(page):
    page.wait_for_selector(".hits a")
    return page.locator(".hits a").all()


def test_a_list_finds_the_words_that_its_rows_show(page, publish, registry):
    registry.deploy("full", [row(outcome="oom")], launch={"kind": "reference", "container": NO_CONTAINER})
    registry.deploy("old", [row(decode=5, status="historical")])
    site = publish(registry.root)
    for address, found in (
        ("speed-sweep/?q=out of memory", ["full-sweep"]),
        ("speed-sweep/?q=historical", ["old-sweep"]),
        ("recipes/?q=patch", ["old", "tiny"]),
        ("hardware/?q=4070", ["rtx-4070-12gb"]),
    ):
        page.goto(site + address)
        expect(page.get_by_role("status")).to_contain_text(f"{len(found)} of")
        assert [link.get_attribute("href").split("/")[-2] for link in page.locator("td.record a").all()] == found


def test_the_focus_moves_on_after_the_last_show_more(page, publish, registry):
    registry.put("speed-sweep", rows=[row(1, 100 + number, 50) for number in range(35)])
    page.goto(f"{publish(registry.root)}explore/")
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator("#table tbody tr").nth(30).locator("a")).to_be_focused()


@pytest.mark.parametrize(
    ("address", "items", "shown"),
    [
        ("speed-sweep/?q=more", "td.record a", 100),
        ("search/?q=more", ".hits:has([href*=more-]) a", 10),
        ("compare/?id=tiny-sweep", "#offers button", 20),
    ],
)
def test_every_show_more_counts_what_is_left_and_hands_the_focus_on(page, publish, registry, address, items, shown):
    for number in range(105):
        registry.put("speed-sweep", id=f"more-{number}", rows=[row(decode=number + 0.5)])
    page.goto(publish(registry.root) + address)
    page.get_by_role("button", name=f"Show more ({105 - shown} left)").press("Enter")
    expect(page.locator(items)).to_have_count(105)
    expect(page.locator(items).nth(shown)).to_be_focused()


def test_the_explorer_tells_builds_and_speculation_apart(page, publish, registry):
    for name, speed in (("b100", 90), ("b200", 80), ("b300", 70)):
        registry.deploy(name, [row(1, 512, speed)], engine__name="llama.cpp", engine__version=name)
    drafting = {"engine__name": "llama.cpp", "engine__version": "b100", "serving__speculation": "mtp"}
    registry.deploy("drafts", [row(1, 512, 180)], **drafting)
    page.goto(f"{publish(registry.root)}explore/?engine=llama.cpp")
    expect(page.locator("#table td.name")).to_contain_text(["b100", "b200", "b300", "speculative"])


@pytest.fixture
def three_cards(publish, registry):
    for name, speed in (("a", 60), ("b", 120), ("c", 30)):
        registry.put("hardware", id=name, name=f"Card {name * 3}", memory__bandwidth_gb_per_s=8 * speed, products=[])
        rows = [row(1, 0, speed, context_scope="filled", failed_requests=1, samples=99), row(8, 512, 2 * speed)]
        registry.deploy(name, rows, {"source__origin": f"set-{name}"}, hardware_id=name)
    registry.deploy("rig", [row(1, 512, 190)], hardware_id="b", hardware_count=4)
    return publish(registry.root)


def test_the_explorer_opens_on_like_runs_and_takes_several_devices(page, three_cards):
    speeds = page.locator("#table td:nth-child(8)")
    page.goto(f"{three_cards}explore/")
    expect(speeds).to_have_text(["120", "60", "30"])
    expect(page.locator("figcaption")).to_contain_text("against memory bandwidth")
    expect(page.locator("#set")).to_contain_text("Streams: 1")  # while the list of filters is closed
    for typed in ("aaa", "ccc"):
        choose(page, "Add a device", typed)
    expect(speeds).to_have_text(["60", "30"])
    page.get_by_role("button", name="Clear all").click()
    page.reload()
    expect(page.locator("#set")).to_be_empty()
    page.goto(f"{three_cards}explore/?origin=set-b")
    expect(speeds).to_have_text(["120", "≈"])
    page.goto(f"{three_cards}explore/?memory=24&concurrency=1")
    expect(speeds).to_have_text(["120", "100", "60", "30", "190"])  # one card before a rig of them


def test_the_explorers_csv_keeps_the_labels_and_an_empty_context(page, three_cards):
    page.goto(f"{three_cards}explore/?hardware=a&concurrency=1")
    expect(page.locator("#table")).to_contain_text("1 of 100 requests failed")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    (point,) = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert (point["Context tokens"], point["labels"]) == ("0", "1 of 100 requests failed")


@pytest.mark.parametrize(
    ("address", "file", "result"),
    [
        ("?hardware=card-24gb", "catalogue.json", ".answers button"),
        ("?hardware=card-24gb", "devices/*", ".answers button"),
        ("models/tiny-8b/", "models/*", ".answers button"),
        ("fit/?hardware=card-24gb&model=tiny-8b", "models/*", "#verdict b"),
        ("explore/", "points.json", "#table td"),
        ("compare/?id=tiny&id=tiny-sweep", "compare/*.json", "#result h2"),
        ("compare/", "catalogue.json", ".conclusion"),
        ("recipes/?q=tiny", "recipes.json", "td.record"),
        ("search/?q=tiny", "search.json", ".hits a"),
    ],
)
def test_a_failed_download_says_so_and_can_be_retried(page, publish, registry, address, file, result):
    page.route(f"**/{file}", lambda route: route.fulfill(body="cut sho"), times=1)
    page.goto(publish(registry.root) + address)
    expect(page.get_by_role("alert")).to_contain_text("could not be downloaded")
    expect(page.locator(result).first).to_be_hidden()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(result).first).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_the_last_verdict_does_not_stay_when_a_model_fails_to_load(page, publish, registry):
    page.goto(f"{publish(registry.root)}fit/?hardware=card-24gb&model=tiny-8b")
    expect(page.locator("#verdict")).to_contain_text("Fits")
    page.route("**/gpt-oss-20b.json", lambda route: route.fulfill(body=""))
    choose(page, "Model", "gpt-oss")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("#verdict")).to_be_hidden()


def test_the_404_page_reads_well_and_leads_home_from_any_depth(page, publish, registry):
    site = publish(registry.root)
    lost = page.request.get(f"{site}404.html").text()
    page.route("**/recipes/gone/", lambda route: route.fulfill(body=lost, content_type="text/html"))
    page.goto(f"{site}recipes/gone/")
    expect(page.locator("body")).to_have_css("font-size", "17px")
    page.get_by_role("link", name="home page").click()
    expect(page).to_have_url(site)


def test_a_moved_records_old_page_leads_to_the_new_one(page, publish, registry):
    registry.put("speed-sweep", source__moved_from=["speed-sweep/old-sweep"])
    site = publish(registry.root)
    page.goto(f"{site}speed-sweep/old-sweep/")
    expect(page).to_have_url(f"{site}speed-sweep/tiny-sweep/")


def test_a_long_reported_command_stays_on_a_phones_screen_and_is_copied_whole(page, project_site):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{project_site}recipes/gemma-4-12b-it-nvfp4-rtxpro6000-sglang-tp1/")
    block = page.locator("p:has-text('as its source reported it') + .command")
    assert block.locator("pre").evaluate("(pre) => pre.scrollWidth <= pre.clientWidth && pre.clientWidth < 360")
    block.get_by_role("button", name="Copy").click()
    expect(block.get_by_role("button")).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert re.fullmatch(r"python -m sglang.launch_server .* --tool-call-parser gemma4", copied)


def test_a_reported_command_wraps_and_can_be_copied(page, publish, corpus):
    page.goto(f"{publish(corpus / 'upstream')}recipes/?q=gemma")
    expect(page.get_by_role("status")).to_contain_text(" of ")
    commands = 0
    for address in page.locator("td.record a").evaluate_all("(links) => links.map((link) => link.href)"):
        page.goto(address)
        for block in page.locator("p:has-text('as its source reported it') + .command").all():
            expect(block.get_by_role("button")).to_have_text("Copy")
            assert block.locator("pre").evaluate("(pre) => pre.scrollWidth <= pre.clientWidth")
            commands += 1
    assert commands


@pytest.fixture
def opening(page, publish, registry):
    """The explorer as it opens on Tiny 8B, where a fine-tune of Qwen3.6-27B has more points than the model itself."""
    for name in "abc":
        registry.put("hardware", id=name, name=f"Card {name * 3}", products=[])
        registry.deploy(name, [row(1, 512, 60)], hardware_id=name)
    registry.put("hardware", id="d", name="Card ddd", memory__vram_gb=48, products=[])
    for name, speeds in (("Qwen3.6-27B", [30]), ("Huihui-Qwen3.6-27B-abliterated", [31, 32])):
        model = slug(name)
        registry.put("model", id=model, name=name, params=27)
        registry.put(
            "model-instance", id=f"{model}--q5", model_id=model, weights__precision="Q5_K_M", weights__size_gb=19
        )
        for device in "ad":
            rows = [row(1, 8192, speed) for speed in speeds]
            registry.deploy(f"{model}-{device}", rows, model_instance_id=f"{model}--q5", hardware_id=device)
    page.goto(f"{publish(registry.root)}explore/")
    expect(page.locator("#set")).to_contain_text("Model: Tiny 8B")
    return page.url


def test_the_opening_filters_give_way_to_what_a_visitor_asks(page, opening):
    speeds, chips = page.locator("#table td:nth-child(8)"), page.locator("#set .set")
    choose(page, "Add a device", "aaa")
    expect(speeds).to_have_text(["60"])
    page.reload()
    page.get_by_label("Search points").fill("qwen")
    expect(speeds).to_have_text(["32", "31", "30"])
    expect(chips).to_have_text(["Device: Card aaa ×"])

    page.goto(opening)
    page.get_by_text("More filters").click()
    page.get_by_label("Memory, GB").select_option("24")
    choose(page, "Add a model", "qwen 27b")
    expect(speeds).to_have_text(["30"])
    expect(chips).to_have_text(["Model: Qwen3.6-27B ×", "Memory, GB: 24 ×"])

    page.goto(opening)
    choose(page, "Add a device", "ddd")  # which never ran the opening model
    expect(speeds).to_have_text(["32", "31", "30"])

    page.goto(opening.partition("?")[0] + "?model=tiny-8b")  # a visitor's own filter stays
    page.get_by_label("Search points").fill("aaa")
    expect(speeds).to_have_text(["60"])


FIRST_HITS = {
    "geerlingguy": "sources/geerlingguy",
    "localmaxxing": "sources/localmaxxing",
    "schuttdev": "speed-sweep/",
    "mac mini m4": r"hardware/apple-m4-\d",
    "m4 mac mini 24gb": "hardware/apple-m4-24gb",
    "m4 pro": "hardware/apple-m4-pro",
    "framework desktop": "hardware/radeon-8060s",
    "strix halo gpt-oss": r"fit/\?hardware=radeon-8060s-128gb&model=gpt-oss",
    "how fast is llama 3.1 8b on my rtx 3060": r"fit/\?hardware=rtx-3060-12gb&model=llama-3-1-8b-instruct",
    "llama 70b on 2x3090": r"fit/\?hardware=rtx-3090-24gb&devices=2&model=llama-3-.-70b",
    "2x 3090": r"\?hardware=rtx-3090-24gb&devices=2",
    "3090 + 3060": r"\?hardware=rtx-3090-24gb&hardware=rtx-3060-12gb",
    "4090 vs 5090": r"compare/\?hardware=rtx-4090-24gb&hardware=rtx-5090-32gb",
    "fine-tune 7b": "models/.*-7b.*/#fine-tuning",
    "ttft": "serving/|explore/",
    "launch command": r"recipes/\?of=",
    "gtp-oss": "models/gpt-oss",
    "rxt 4090": "hardware/rtx-4090-24gb",
    "qwn3 32b": "models/qwen3-32b/",
    "qwen 32b": "models/qwen",
    "llama3.1:8b": "models/llama-3-1-8b-instruct/",
    "unsloth/Qwen3-8B-GGUF": "models/qwen3-8b/",
}


def test_search_puts_what_people_mean_first(page, project_site):
    page.goto(f"{project_site}search/")
    for typed, address in FIRST_HITS.items():
        page.get_by_label("What to find").fill(typed)
        expect(page.locator(".hits a").first, typed).to_have_attribute("href", re.compile(rf"\.\./({address})"))
    for typed, title in (("strix halo gpt-oss", "gpt-oss.*8060S"), ("dual 3090", "2 × GeForce RTX 3090")):
        page.get_by_label("What to find").fill(typed)
        expect(page.locator(".hits a[href*=speed-sweep]").first).to_have_text(re.compile(title))


def test_a_search_that_finds_nothing_leads_on(page, publish, registry):
    site = publish(registry.root)
    page.goto(f"{site}search/?q=tiny+8b+zzzz")
    expect(page.get_by_role("status")).to_contain_text("for “tiny 8b”")
    expect(page.locator(".hits a").first).to_have_text("Tiny 8B")
    page.get_by_label("What to find").fill("zzzz")
    expect(page.get_by_role("link", name="All devices")).to_be_visible()
    for address in ("explore/?q=gpt-oss", "recipes/?q=gpt-oss"):
        page.goto(site + address)
        page.get_by_role("link", name="Search the whole site").click()
        expect(page.locator(".hits a").first).to_have_text("gpt-oss-20b")


def test_a_count_leads_to_just_what_it_counts(page, publish, registry):
    registry.write("registry/origin/posts.json", json.dumps(ORIGIN))
    for name in "ab":
        bare = {"kind": "reference", "container": NO_CONTAINER}
        registry.deploy(name, [row(decode=50), row(2, stream=40)], {"source__origin": "posts"}, launch=bare)
    site = publish(registry.root)
    for address, link, found in (
        ("sources/", "2 results", ["a-sweep", "b-sweep"]),
        ("sources/", "1 result", ["tiny-sweep"]),
        ("recipes/", "Only the 1 with a launch command", ["tiny"]),
    ):
        page.goto(site + address)
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.get_by_role("status")).to_contain_text(f"{len(found)} of 3")
        assert [link.get_attribute("href").split("/")[-2] for link in page.locator("td.record a").all()] == found
    page.get_by_role("link", name="Show all").click()
    expect(page.locator("td.record")).to_have_count(3)
    expect(page.locator("td.record").first).to_contain_text("launch command")
