"""The compare page: devices, and single runs, side by side."""

import re

from playwright.sync_api import expect

from browsing import choose
from synthetic import row


def test_devices_are_compared_measured_where_they_can_be(page, site):
    page.goto(f"{site}compare/?hardware=card-24gb&model=tiny-8b")
    choose(page, "Add a device", "3060")
    sides = page.locator(".sides section")
    expect(sides).to_contain_text([re.compile(r"104 tok/s.*measured"), re.compile(r"≈ \d+ tok/s.*predicted")])
    expect(page.locator(".conclusion")).to_contain_text("Card 4000 should generate about")
    page.get_by_label("Users at once").select_option("4")
    expect(sides.first).to_contain_text(re.compile("predicted.*All users together"))
    expect(page.locator("#result")).to_contain_text("--concurrency 4")


def test_a_point_that_a_run_lacks_gets_a_prediction_its_limits_and_a_command(page, publish, registry):
    registry.deploy("one", [row(1, 4096, 80, ttft=963)], serving__max_concurrency=1)
    page.goto(f"{publish(registry.root)}compare/?id=tiny-sweep&id=one-sweep")
    expect(page.locator("tr:has-text('4 streams') + tr")).to_contain_text(re.compile(r"not measured≈ \d+ predicted"))
    for text in ("serves up to 1 stream", "--recipe one --context 4096 --concurrency 4", "6% sooner"):
        expect(page.locator("#result")).to_contain_text(text)


def test_a_disputed_run_is_labelled_and_not_said_to_match_nothing(page, publish, registry):
    registry.deploy("off", [row(1, 4096, 80)], {"source__standing": {"state": "disputed", "reason": "Synthetic."}})
    page.goto(f"{publish(registry.root)}compare/?id=tiny-sweep&id=off-sweep")
    expect(page.locator("#chosen")).to_contain_text("disputed")
    expect(page.locator(".notice")).to_contain_text("Some points match, but give no ratio")


def test_the_picker_of_runs_offers_every_match_and_adds_one_once(page, publish, registry):
    registry.deploy("a-failure", [row(outcome="oom")])
    for number in range(25):
        registry.put("speed-sweep", id=f"more-{number}", rows=[row(decode=50 + number)])
    page.goto(f"{publish(registry.root)}compare/?runs=1")
    page.get_by_label("Find a run").fill("tiny 8b")
    page.get_by_role("button", name="Show more (9 left)").click()
    expect(page.locator("#offers li")).to_have_count(29)
    expect(page.locator("#offers li").last).to_contain_text("no speeds")
    page.locator("#offers button").first.dblclick()
    expect(page.locator("#chosen li")).to_have_count(1)


def test_compared_runs_round_the_time_to_first_token_and_name_a_cache_hit(page, publish, registry):
    rows = [row(1, 4096, 80, ttft=42696.2), row(1, 4096, 80, prefill=505439.9, cache_state="warm")]
    registry.deploy("hit", rows)
    page.goto(f"{publish(registry.root)}compare/?id=tiny-sweep&id=hit-sweep")
    points = page.get_by_role("group", name="Points")
    expect(points.locator("tr", has_text="First token").first).to_contain_text("1 s42.7 s")
    expect(points.locator("td", has_text="505,439.9")).to_contain_text("a cache hit, not prompt processing")


def test_compare_keeps_the_focus_when_its_sides_fill_up(page, publish, registry):
    for name in "abc":
        registry.deploy(name, [row(decode=ord(name))])
    site = publish(registry.root)
    page.goto(f"{site}compare/?hardware=card-24gb&hardware=rtx-3060-12gb&hardware=rtx-4070-12gb")
    choose(page, "Add a device", "M4 Max")
    expect(page.get_by_role("button", name="Remove Apple M4 Max")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Add a device")).to_be_focused()
    page.goto(f"{site}compare/?id=a-sweep&id=b-sweep&id=c-sweep")
    page.get_by_label("Find a run").fill("tiny-sweep")
    page.get_by_role("button", name="Add tiny-sweep").press("Enter")
    expect(page.get_by_role("button", name="Remove tiny-sweep")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Find a run")).to_be_focused()


def test_runs_are_found_by_their_machines_name(page, project_site):
    page.goto(f"{project_site}compare/?runs=1")
    page.locator("#q").fill("strix halo gpt-oss-120b")
    expect(page.locator("#offers li").first).to_contain_text("Radeon 8060S")


def test_compared_runs_are_drawn_at_an_empty_context_too(page, publish, registry):
    for name in ("a", "b"):
        registry.deploy(name, [row(1, 0, 100, context_scope="filled"), row(1, 4096, 90), row(1, 32768, 60)])
    page.goto(f"{publish(registry.root)}compare/?id=a&id=b")
    expect(page.locator(".chart", has_text="Decode").first.locator("title")).to_contain_text(["A: 100", "B: 100"])


def test_three_devices_get_bars_of_one_scale_on_a_phone(page, site):
    page.set_viewport_size({"width": 360, "height": 800})
    page.goto(f"{site}compare/?hardware=card-24gb&hardware=rtx-3060-12gb&hardware=rtx-4070-12gb&model=tiny-8b")
    expect(page.locator(".sides .bar")).to_have_count(3)
    assert len({round(bar.bounding_box()["width"]) for bar in page.locator(".sides .bar").all()}) == 1
