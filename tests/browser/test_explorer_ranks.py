"""The explorer shows Python's verdict on what ranks, in the terminal's order."""

import csv
import io

import pytest
from playwright.sync_api import expect

from synthetic import Synthetic, row


def decode_column(page):
    return page.locator("#table td:nth-child(8)")


def test_a_failed_figure_is_last_and_hollow_and_a_slow_one_is_not_zero(page, publish, registry):
    registry.put("speed-sweep", rows=[row(decode=199, outcome="failed"), row(decode=0.04), row(decode=100)])
    page.goto(f"{publish(registry.root)}explore/")
    expect(decode_column(page)).to_have_text(["100", "0.04", "199"])
    expect(page.locator("#chart .hollow")).to_have_count(1)


def test_sorting_puts_the_best_first_and_a_price_counts_every_device(page, publish, registry):
    registry.put("speed-sweep", rows=[row(decode=200)])
    registry.deploy("pair", [row(decode=150)], hardware_count=2)
    registry.put("recipe", hardware_count=3)
    site = publish(registry.root)
    for address, order in (
        ("sort=value", ["150", "200"]),
        ("sort=-value", ["150", "200"]),
        ("sort=value&order=ascending", ["200", "150"]),
    ):
        page.goto(f"{site}explore/?currency=USD&{address}")
        expect(decode_column(page)).to_have_text(order)
    printed = registry.json("query", "--currency", "USD", "--sort", "value")
    assert [each["decode_tok_s_per_stream"] for each in printed] == [150, 200]


def test_conditions_are_filters_and_a_further_figure_has_its_own_marks(page, publish, registry):
    registry.put("speed-sweep", rows=[row(decode=100, itl_ms_p99=12), row(decode=9000, itl_ms_p99=13)])
    registry.deploy("split", [row(decode=20, output_tokens=512)], serving__n_cpu_moe=8, serving__backend="Vulkan")
    registry.deploy("drafts", [row(decode=180)], serving__speculation="mtp")
    site = publish(registry.root)
    for address, speed in (
        ("offload=yes", "20"),
        ("backend=Vulkan", "20"),
        ("reply=512", "20"),
        ("speculation=yes", "180"),
    ):
        page.goto(f"{site}explore/?{address}")
        expect(decode_column(page)).to_have_text([speed])
    page.goto(f"{site}explore/?show=doubted&sort=itl99")
    expect(page.locator("#table td:nth-child(12)")).to_have_text(["12", "13", "—", "—"])
    expect(page.locator("#table")).to_contain_text("experts of 8 layers in RAM")


@pytest.fixture(scope="module")
def mixed(publish, tmp_path_factory):
    """Each run that is not plain is faster than every plain one, and the slower card has the fastest."""
    registry = Synthetic(tmp_path_factory.mktemp("mixed"))
    registry.put("hardware", id="other", name="Other 7900", products=[])
    registry.put("speed-sweep", rows=[row(1, 512, 100), row(1, 8192, prefill=900)])
    registry.deploy("slower", [row(1, 1024, 80)], hardware_id="other")
    registry.deploy("rig", [row(1, 2048, 150)], hardware_count=4, serving__tensor_parallel=4)
    registry.deploy("offloads", [row(1, 4096, 110)], serving__n_cpu_moe=8)
    registry.deploy("drafts", [row(1, 256, 254)], hardware_id="other", serving__speculation="mtp")
    registry.deploy("both", [row(1, 128, 300)], hardware_count=2, serving__speculation="mtp")
    return registry, publish(registry.root)


@pytest.mark.parametrize(
    ("address", "options", "speeds"),
    [
        ("memory=24&concurrency=1", "--memory 24 --concurrency 1", [100, 80, 150, 110, 254, 300, None]),
        ("order=ascending&sort=decode", "--reverse", [80, 100, 150, 110, 254, 300, None]),
        ("sort=-tokens", "--sort context", [None, 80, 100, 150, 110, 254, 300]),
        ("speculation=yes", "--speculation yes", [254, 300]),
        ("q=4x+card", "4x card", [150]),
    ],
)
def test_plain_runs_come_first_under_every_filter_and_sort(page, mixed, address, options, speeds):
    registry, site = mixed
    page.goto(f"{site}explore/?{address}")
    expect(decode_column(page)).to_have_text([str(speed or "—") for speed in speeds])
    assert [each["decode_tok_s_per_stream"] for each in registry.json("query", *options.split())] == speeds
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert [each["Decode tok/s per stream"] for each in rows] == [str(speed or "") for speed in speeds]


def test_other_runs_are_apart_and_marked_in_the_table_and_the_chart(page, mixed):
    page.goto(f"{mixed[1]}explore/?memory=24&concurrency=1")
    headings = ["Plain runs", "Several devices", "Offloaded", "Speculative:", "Speculative, several", "With no figure"]
    expect(page.locator("#table .group")).to_contain_text(headings)
    expect(page.locator("#table tr", has_text="254").locator(".tag.warn")).to_have_text("speculative")
    expect(page.locator("#table tr", has_text="150")).to_contain_text("4 × Card 4000")
    expect(page.locator("#chart figure > svg .mark")).to_have_count(2)
    expect(page.locator("#chart figure > svg .apart .hollow")).to_have_count(4)
    expect(page.locator("#chart text.name:not(.apart)")).to_have_text(["Card 4000", "Other 7900"])
    assert {"4 × Card 4000", "Other 7900, speculative"} < set(page.locator("text.apart").all_text_contents())

    page.get_by_role("button", name="Speculative (1)").click()
    expect(decode_column(page)).to_have_text(["254"])
    expect(page.locator("#table .group")).to_contain_text("Speculative")
    page.goto(f"{mixed[1]}explore/?speculation=yes")
    expect(page.locator("figcaption")).to_contain_text("speculative")
    expect(page.locator("#chart figure > svg .mark")).to_have_count(0)


def test_the_terminal_names_each_kind_of_run_and_those_that_it_cut(mixed):
    printed = mixed[0].run("query", "--limit", 3)
    assert [line.split("  ")[0] for line in printed.stdout.splitlines()] == ["Run", "plain", "plain", "several devices"]
    assert "1 offloaded; 1 speculative; 1 speculative, several devices" in printed.stderr


def test_a_list_in_order_of_speed_keeps_the_other_runs_apart(page, mixed):
    page.goto(f"{mixed[1]}speed-sweep/?sort=-1")
    expect(page.locator("#list .group")).to_have_count(5)
    expect(page.locator("#list td:nth-child(2)")).to_contain_text(["100", "80", "150", "110", "254", "300"])
