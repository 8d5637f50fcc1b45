import json

import pytest

from campaigns.synthetic_run import plan_campaign, write_tar
from contributing import DEPLOYMENT, Scratch

REPORTED = """\
title = "Known by its totals"
[reported]
markers = { pass = 7, pending = 3 }
[[modes]]
name = "only"
reported = { finished = 7, planned = 10 }
"""


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path / "root")


def campaign_findings(scratch, code):
    found = json.loads(scratch.run("validate --format json", code=code).stdout)["findings"]
    return [finding for finding in found if finding["rule"].startswith("campaign")]


def test_new_writes_a_plan_that_validates(scratch):
    [recipe] = scratch.make(f"new recipe {DEPLOYMENT}")
    line = f"campaign new first --recipe fast={recipe} --recipe {recipe} --context 512,8k --title 'A \"title\"'"
    assert "512; 8,192 tokens" in scratch.run(line).stderr
    got = json.loads(scratch.run("campaign status first --format json").stdout)
    assert (got["title"], got["planned"], got["outcomes"]) == ('A "title"', 8, {"not_run": 8})
    assert [mode["name"] for mode in got["modes"]] == ["fast", recipe]
    assert (scratch.root / "campaigns/first/protocol.md").exists()
    assert campaign_findings(scratch, 0) == []
    assert "Nothing changed" in scratch.run(line).stderr
    assert "already exists" in scratch.run(f"campaign new first --recipe {recipe}", code=1).stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("../up --recipe {}", 1, "campaign's id"),
        ("c --recipe nothing", 1, "no recipe `nothing`"),
        ("c --recipe a={0} --recipe A={0}", 1, "An earlier mode"),
        ("c --recipe {} --context 1,024", 2, "not a list of counts"),
        ("c --recipe {} --concurrency 0", 2, "not a list of counts"),
    ],
)
def test_new_refuses_and_writes_nothing(scratch, arguments, code, message):
    [recipe] = scratch.make(f"new recipe {DEPLOYMENT}")
    assert message in scratch.run(f"campaign new {arguments.format(recipe)}", code=code).stderr
    assert not (scratch.root / "campaigns").exists()


@pytest.mark.parametrize(
    ("old", "new", "pointer", "message"),
    [
        ("[matrix]", "[matrix", "", "not TOML"),
        ("[matrix]", "x = " + "[" * 5000, "", "not TOML"),
        ("title = ", "title =\u00a0", "", "no-break space"),
        ("exclude", "exlude", "/matrix/exlude", "Did you mean `exclude`"),
        ('"8k"', '"8 kilo"', "/matrix/input/1", "not a token count"),
        ("[1, 4,", "[0, 4,", "/matrix/concurrency/0", "greater than or equal to 1"),
        ("[1, 4,", "[1, 4," + "7," * 5000, "/matrix", "limit of 5,000 points"),
        ('input = "512k"', 'input = "500k"', "/matrix/exclude/0/input", "no input 512000"),
        ('recipe = "tiny', 'recipe = "tony', "/modes/0/recipe", "There is no recipe `tony"),
        ("recipe =", "# recipe =", "/modes/0", "needs a `recipe`"),
        ("[matrix]", '[files]\nlog = "{input}.log"\n[matrix]', "/files/log", "lacks {output}"),
        ("[matrix]", 'url = "javascript:alert(1)"\n[matrix]', "/url", "http or https"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_plan_is_a_finding(scratch, old, new, pointer, message):
    plan = plan_campaign(scratch, ["m"]) / "campaign.toml"
    plan.write_text(plan.read_text().replace(old, new), "utf-8")
    [finding] = campaign_findings(scratch, 1)
    assert (finding["path"], finding["pointer"], finding["level"]) == ("campaigns/run/campaign.toml", pointer, "error")
    assert message in finding["message"]
    assert message in scratch.run("campaign ingest run", scratch.root, code=1).stderr


def test_a_folder_without_a_plan_is_a_finding(scratch):
    folder = plan_campaign(scratch, ["m"])
    (folder / "campaign.toml").rename(folder / "plan.toml")
    assert [f["message"] for f in campaign_findings(scratch, 1)] == ["There is no campaigns/run/campaign.toml."]


def test_a_plan_saved_on_windows_takes_a_snapshot(scratch, tmp_path):
    plan = plan_campaign(scratch, ["m"]) / "campaign.toml"
    plan.write_bytes(plan.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    scratch.run("campaign ingest run", write_tar(tmp_path / "a.tgz", {"m/8k_1_c1.status": "fail"}))
    assert plan.read_bytes().count(b"\n") == plan.read_bytes().count(b"\r\n")
    assert len(json.loads(scratch.run("campaign status run --format json").stdout)["snapshots"]) == 1


def test_results_that_left_the_plan_are_a_warning(scratch, tmp_path):
    plan = plan_campaign(scratch, ["m"]) / "campaign.toml"
    scratch.run("campaign ingest run", write_tar(tmp_path / "a.tgz", {"m/8k_1_c1.status": "fail"}))
    plan.write_text(plan.read_text().replace('"8k", ', ""))
    [finding] = campaign_findings(scratch, 0)
    assert (finding["rule"], "8k_1_c1" in finding["message"]) == ("campaign-unplanned", True)


def test_published_totals_are_labelled_as_reported(scratch):
    (scratch.root / "campaigns/told").mkdir(parents=True)
    (scratch.root / "campaigns/told/campaign.toml").write_text(REPORTED)
    text = scratch.run("campaign status told").stdout
    assert "7 of 10 points finished, as reported.\nMarkers, as reported: 7 pass, 3 pending.\n\n" in text
    assert scratch.run("campaign status").stdout.split()[-4:] == ["told", "7", "10", "reported"]
    assert "only reported totals" in scratch.run("campaign ingest told", scratch.root, code=1).stderr
    assert "Did you mean `told`" in scratch.run("campaign status toll", code=1).stderr
