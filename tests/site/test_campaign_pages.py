import json
import re
import shutil
from pathlib import Path

import pytest

from inference_index.campaigns.campaign import read_campaign
from inference_index.campaigns.plan_text import PROTOCOL
from inference_index.campaigns.results_csv import results_csv
from inference_index.store.load import load
from inference_index.store.tree import FolderTree
from site_links import broken_links
from synthetic import run


@pytest.fixture
def root(tmp_path):
    """A registry with the campaign `trial`: a point with data, one out of memory and one not run."""
    root = shutil.copytree(Path(__file__).parents[1] / "released/stored", tmp_path / "stored")
    (root / "campaigns/trial/protocol.md").write_text("A synthetic protocol.")
    return root


def page(root, path="campaigns/trial"):
    run("build", "--root", root)
    return (root / "_site" / path / "index.html").read_text()


def findings(root):
    return json.loads(run("validate", "--root", root, "--format", "json", code=None).stdout)["findings"]


def test_a_cell_shows_its_figure_and_leads_to_its_row(root):
    text = page(root)
    (sweep, anchor, figure), failed = re.findall(r'<td class="\w+"><a href="../../([^#]+)#(row-\d)">([^<]+)', text)
    rows = page(root, sweep)
    assert float(figure) > 0
    assert f">{figure}</td>" in rows.split(f'id="{anchor}"')[1].split("</tr>")[0]
    assert failed[2] == "out of memory"
    assert "index measure --endpoint localhost:8080 --campaign trial --mode plain --by YOUR_HANDLE" in text
    assert 'Part of the campaign <a href="../../campaigns/trial/">' in rows
    assert broken_links(root / "_site") == []


def test_the_provenance_of_a_campaigns_sweep_names_the_campaign(root):
    sweep = re.search(r'<td class="\w+"><a href="../../([^#]+)#row', page(root))[1]
    provenance = page(root, sweep).split("<h2>Provenance")[1].split("<h2")[0]
    assert 'Part of the campaign <a href="../../campaigns/trial/">trial</a>.' in provenance


def test_a_disputed_sweep_is_labelled_on_the_page_and_in_results_csv(root):
    (sweep,) = root.glob("registry/speed-sweep/trial--*.json")
    run("mark", sweep.stem, "disputed", "--reason", "A cache hit.", "--root", root)
    assert page(root).count(">disputed</span>") == 2
    header, first, *_ = results_csv(read_campaign(load(FolderTree(root)), "trial")).decode().splitlines()
    assert (header.split(",")[-1], first.split(",")[-1]) == ("standing", "disputed")


def test_the_built_site_validates_with_its_campaigns(root):
    page(root)
    assert [each for each in findings(root / "_site") if each["level"] == "error"] == []


def test_a_placeholder_protocol_is_a_finding(root):
    (root / "campaigns/trial/protocol.md").write_text(PROTOCOL, newline="\r\n")
    assert [each["rule"] for each in findings(root)] == ["campaign-protocol"]
    assert "Say here what" not in page(root)


def test_reported_markers_must_not_exceed_the_plan(registry):
    plan = 'title = "T"\n[reported]\nmarkers = { pass = 300, fail = 36 }\n[[modes]]\nname = "a"\n'
    registry.write("campaigns/told/campaign.toml", plan + "reported = { planned = 236, finished = 200 }\n")
    assert "add up to 336 points, but 236 were planned" in registry.page("campaigns/told")


def test_a_plan_may_name_its_device(registry):
    modes = '[[modes]]\nname = "a"\nreported = { planned = 2, finished = 1 }\n'
    for name, device in (("known", "card-24gb"), ("unknown", "<nothing>")):
        registry.write(f"campaigns/{name}/campaign.toml", f'title = "T"\nhardware = "{device}"\n{modes}')
    assert 'Device: <a href="../../hardware/card-24gb/">' in registry.page("campaigns/known")
    assert "Device: &lt;nothing&gt;" in registry.page("campaigns/unknown")
    assert 'href="../../campaigns/known/">T</a>' in (registry.root / "_site/hardware/card-24gb/index.html").read_text()
