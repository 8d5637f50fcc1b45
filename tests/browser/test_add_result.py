"""From the site's own "add a result" links to the recorded result. No figure here was measured."""

import json
import shlex
import shutil
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from bench_log import bench_log
from filled_form import FIELDS, issue_body
from synthetic import git, run

CARD = "  Device 0: NVIDIA GeForce RTX 4090, compute capability 8.9, VMM: yes\n"
TWO_CARDS = bench_log(55, 1900).replace(CARD, CARD + CARD.replace("Device 0", "Device 1")).replace("4090", "3060")
CPU = bench_log(11, 120).replace(CARD, "").replace("CUDA", "CPU ")
ANOTHER = bench_log(100).replace("Q4_K - Medium | 4.58", "Q8_0 | 8.11")


@pytest.fixture(scope="module")
def registries(tmp_path_factory, publish):
    """Gives a new registry with this git remote, and the address of its site."""
    made = {}

    def registry_with(remote):
        if remote not in made:
            root = tmp_path_factory.mktemp("registry")
            run("init", root)
            if remote:
                git(root, "remote", "add", "origin", remote)
            with pytest.MonkeyPatch.context() as patch:
                patch.delenv("GITHUB_REPOSITORY", raising=False)
                made[remote] = root, publish(root)
        root, site = made[remote]
        return shutil.copytree(root, tmp_path_factory.mktemp("clone") / "results"), site

    return registry_with


def query_of(link):
    return dict(parse_qsl(urlsplit(link.get_attribute("href")).query))


def take_in(root, fields, log):
    """The pull request's text, for a visitor who pastes a log and leaves the rest of the form as the link filled it."""
    assert fields.pop("template") == "result.yml"
    assert {field["id"] for field in FIELDS} > fields.keys()
    assert {field["id"] for field in FIELDS if "validations" in field} <= {*fields, "output"}
    git(root, "add", "-A")
    git(root, "commit", "-m", "Start")
    issue = {"number": 7, "html_url": "https://example.org/issues/7", "user": {"login": "ada"}}
    event = root.parent / "event.json"
    event.write_text(json.dumps({"issue": issue | {"body": issue_body(fields | {"output": log})}}))
    run("intake", "--root", root, "--event", event, "--out", root.parent)
    assert not (root.parent / "comment.md").exists(), (root.parent / "comment.md").read_text()
    return (root.parent / "pull-request.md").read_text()


def recorded(root):
    """The device, how many, the model, its precision, the decode speed and who is credited."""
    recipe, weights, sweep = (
        json.loads(file.read_text())
        for collection in ("recipe", "model-instance", "speed-sweep")
        for file in root.glob(f"registry/{collection}/*.json")
    )
    machine, model = (recipe["hardware_id"], recipe["hardware_count"]), weights["model_id"]
    result = sweep["metrics"]["peak_generation_tps"], sweep["source"]["submitter"]
    return *machine, model, weights["weights"]["precision"], *result


@pytest.mark.parametrize(
    ("asked", "log", "result", "doubt"),
    [
        ("hardware=rtx-3060-12gb&devices=2", TWO_CARDS, ("rtx-3060-12gb", 2, "qwen3-8b", "Q4_K_M", 55), None),
        ("hardware=ryzen-9-7950x&ram=96", CPU, ("ryzen-9-7950x-96gb", 1, "qwen3-8b", "Q4_K_M", 11), None),
        (
            "hardware=rtx-4070-12gb",
            ANOTHER,
            ("rtx-4070-12gb", 1, "qwen3-8b", "Q8_0", 100),
            "states NVIDIA GeForce RTX 4090",
        ),
    ],
    ids=["two cards", "a CPU", "a log that differs"],
)
def test_an_answers_link_leads_through_the_form_to_a_recorded_result(page, registries, asked, log, result, doubt):
    root, site = registries("git@github.com:acme/results.git")
    page.goto(f"{site}fit/?{asked}&model=qwen3-8b")
    fields = query_of(page.get_by_role("link", name="output into a form"))
    page.goto(f"{site}contribute/?{urlencode(fields)}")
    assert query_of(page.get_by_role("link", name="Paste a result")) == fields

    text = take_in(root, fields, log)
    assert recorded(root) == (*result, "ada")
    assert "0 errors" in text and ("The run states" in text) == bool(doubt), text
    assert not doubt or (doubt in text and "**Needs a look" in text)


def test_with_no_repository_the_pages_own_command_records_the_result(page, registries):
    root, site = registries(None)
    page.goto(f"{site}contribute/?hardware=GeForce+RTX+3060+12GB&model=Qwen3-8B&devices=2")
    command = page.locator(".command code", has_text="index import").text_content().splitlines()[1]
    (root / "bench.log").write_text(TWO_CARDS)
    words = shlex.split(command.replace("YOUR_HANDLE", "ada"))[1:]
    run(*(root / word if word == "bench.log" else word for word in words), "--root", root)
    assert recorded(root) == ("rtx-3060-12gb", 2, "qwen3-8b", "Q4_K_M", 55, "ada")


def test_what_a_link_names_stays_text_in_the_commands_and_in_an_issue_on_gitlab(page, registries):
    _, site = registries("git@gitlab.com:acme/results.git")
    odd = "<b>it's</b> $& $(id)\nexit"
    page.goto(f"{site}contribute/?{urlencode({'hardware': odd, 'vram_gb': 64, 'other': 'x'})}")
    words = shlex.split(page.locator(".command code", has_text="index measure").text_content())
    assert words[4:-2] == ["--hardware", odd.replace("\n", " "), "--vram-gb", "64", "--model", "OWNER/NAME"]
    description = query_of(page.get_by_role("link", name="Paste a result"))["issue[description]"]
    assert description.startswith("- Device: <b>it's</b> $& $(id) exit\n- Memory in GiB: 64\n")
    assert page.locator("#named b").count() == 0
