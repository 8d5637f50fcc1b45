"""The page on what a budget buys."""

import json
import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

from synthetic import run

PROJECT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("address", "options"),
    [
        ("", "--budget 2000"),
        ("?budget=12,000&task=vision&min_speed=30", "--budget 12000 --task vision --min-speed 30"),
        ("?budget=750&host=0&price=RTX 3090=700", "--budget 750 --host-usd 0 --price 'RTX 3090=700'"),
    ],
)
def test_a_budget_buys_what_the_terminal_says(page, project_site, address, options):
    printed = json.loads(run("recommend", *shlex.split(options), "--root", PROJECT, "--format", "json").stdout)
    page.goto(f"{project_site}buy/{address}")
    expect(page.locator("#verdict")).to_have_text(printed["summary"])
    expect(page.locator("#picks code")).to_have_text([pick["command"] for pick in printed["shortlist"]])
    expect(page.locator(".answer .name a")).to_have_text([pick["hardware_name"] for pick in printed["picks"][:20]])


def test_a_budget_that_buys_nothing_says_what_to_do(page, site):
    page.goto(f"{site}buy/")
    page.get_by_label("Budget in US dollars").fill("50")
    expect(page.locator("#verdict")).to_contain_text("Raise the budget")
    page.get_by_label("Budget in US dollars").fill("lots")
    expect(page.locator("#verdict")).to_contain_text("“lots” will not do")
