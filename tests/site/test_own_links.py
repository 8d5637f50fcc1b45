"""Links and images in site/*.md: those that can work do, and `validate` names the others."""

import re
from html import unescape
from urllib.parse import unquote, urljoin, urlsplit

import pytest

from inference_index.checks.own_pages import BUILT_IN_PAGES, RESERVED
from site_pages import page_of, routes_of

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def registry(registry):
    for name in ("methods.md", "team/index.md", "team/ann.md"):
        registry.write(f"site/{name}", "# A page")
    registry.write("site/team/rig.png", PNG)
    return registry


@pytest.mark.parametrize(
    ("file", "page", "links"),
    [
        (
            "index.md",
            "",
            {"/explore/": "explore/", "explore": "explore/", "team/": "team/", "/": "", "methods": "methods/"},
        ),
        (
            "about.md",
            "about/",
            {
                "/explore/?q=llama3.1:8b#top": "explore/?q=llama3.1:8b#top",
                "../explore/": "explore/",
                "team/": "team/",
                "team/index.md#who": "team/#who",
                "/methods.md": "methods/",
                "methods.html": "methods/",
                "/site/team/rig.png": "team/rig.png",
                "reading-the-numbers.md": "reading-the-numbers/",
                "/hardware/card-24gb/": "hardware/card-24gb/",
                "/hardware/rtx-4070-12gb": "hardware/rtx-4070-12gb/",
                "/data/points.csv": "data/points.csv",
                "#below": "about/#below",
            },
        ),
        (
            "team/index.md",
            "team/",
            {"ann.md": "team/ann/", "ann/": "team/ann/", "rig.png": "team/rig.png", "../": "", "../fit/": "fit/"},
        ),
        ("team/ann.md", "team/ann/", {"./": "team/", "index.md": "team/", "../../fit/": "fit/", "/team": "team/"}),
    ],
)
def test_a_link_that_can_work_does_under_any_sub_path(registry, file, page, links):
    registry.write(f"site/{file}", " ".join(f"[ours]({link})" for link in links))
    routes = routes_of(registry.root)
    found = re.findall(r'<a href="([^"]*)">ours<', routes[f"{page}index.html"]().decode())
    addresses = [urljoin(f"/sub/{page}", unescape(each)).removeprefix("/sub/") for each in found]
    assert addresses == list(links.values())
    for path in (unquote(urlsplit(address).path) for address in addresses):
        assert path in routes or f"{path}index.html" in routes
    assert registry.findings() == []


def test_validate_names_each_link_that_leads_nowhere(registry):
    broken = ["metods.md", "/explorer/", "/hardware/nosuch/", "../CONTRIBUTING.md", "www.example.org", "ftp://a.org/b"]
    lines = [f"[x]({link})" for link in broken]
    lines += ["![rig](rig.png)", "", "| a |", "|---|", "| [x](/static/) |", "", "`[x](code.md)` <https://example.org>"]
    registry.write("site/about.md", "\n".join(lines))
    findings = sorted(registry.findings(), key=lambda each: each["line"])
    assert {(each["rule"], each["level"], each["path"]) for each in findings} == {
        ("site-link", "warning", "site/about.md")
    }
    named = [(each["line"], each["message"].split("`")[1]) for each in findings]
    assert named == [*enumerate([*broken, "rig.png"], start=1), (11, "/static/")]
    hints = [each["hint"] for each in findings]
    assert "methods.md" in hints[0] and "/explore/" in hints[1] and "team/rig.png" in hints[6]


def test_a_folders_page_keeps_the_address_of_its_file_and_gives_way_to_a_page_of_that_name(registry):
    assert '<link rel="canonical" href="../../team/">' in page_of(registry.root, "team/index")
    registry.write("site/team.md", "# Another")
    assert "Another</h1>" in page_of(registry.root, "team")
    assert "A page</h1>" in page_of(registry.root, "team/index")


def test_the_rule_knows_every_section_of_the_site(registry):
    sections = {path.partition("/")[0] for path in routes_of(registry.root) if "/" in path}
    assert sections - {"methods", "team"} == (RESERVED | BUILT_IN_PAGES) - {"files"}
