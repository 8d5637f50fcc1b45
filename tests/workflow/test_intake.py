"""The intake workflow's own steps, run on made-up events against a local bare remote and a stand-in gh."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bench_log import bench_log
from filled_form import FIELDS, FORM, issue_body
from inference_index.contribute.init import scaffold
from inference_index.contribute.issue_form import LABELS, read_form
from synthetic import git, run

FILES = scaffold(".")
WORKFLOW = yaml.safe_load(FILES[".github/workflows/intake.yml"])
JOB = WORKFLOW["jobs"]["import"]
EXPRESSIONS = {
    "${{ github.token }}": "stand-in",
    "${{ github.event.issue.number }}": "7",
    "${{ github.event.repository.default_branch }}": "main",
}
GH = """
import json, os, sys
arguments = sys.argv[1:]
body = open(arguments[arguments.index("--body-file") + 1]).read() if "--body-file" in arguments else None
assert os.environ["GH_TOKEN"]
with open(os.environ["GH_LOG"], "a+") as log:
    log.seek(0)
    if arguments[:2] == ["pr", "list"]:
        print(json.dumps('"pr", "create"' in log.read()))
    log.write(json.dumps([arguments, body]) + "\\n")
"""
GOOD = {"hardware": "RTX 4090", "model": "acme/Tiny-8B-GGUF", "output": bench_log()}


class Forge:
    def __init__(self, folder):
        self.folder, self.remote, self.runs = folder, folder / "remote.git", 0
        run("init", folder / "first")
        git(folder / "first", "add", "-A")
        git(folder / "first", "commit", "-m", "Start")
        git(folder, "clone", "--bare", "first", self.remote)
        (folder / "bin").mkdir()
        (folder / "bin/gh").write_text(f"#!{sys.executable}{GH}")
        (folder / "bin/gh").chmod(0o755)

    def label(self, body, title="Result"):
        """Run the job, and return each call of gh that posts a text, with that text."""
        self.runs += 1
        temporary, checkout = self.folder / f"temp{self.runs}", self.folder / f"checkout{self.runs}"
        temporary.mkdir()
        git(self.folder, "clone", self.remote, checkout)
        issue = {"number": 7, "title": title, "body": body, "html_url": "https://example.org/acme/registry/issues/7"}
        (temporary / "event.json").write_text(json.dumps({"issue": issue | {"user": {"login": "ada", "id": 12}}}))
        path = os.pathsep.join([str(self.folder / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
        runner = {"PATH": path, "RUNNER_TEMP": str(temporary), "GITHUB_EVENT_PATH": str(temporary / "event.json")}
        runner |= {"GH_LOG": str(self.folder / "gh.log"), "GIT_CONFIG_GLOBAL": os.devnull}
        runner["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
        self.printed = ""
        for step in (step for step in JOB["steps"] if "name" in step):
            variables = runner | {name: EXPRESSIONS.get(value, value) for name, value in step["env"].items()}
            done = subprocess.run(
                ["bash", "-e", "-c", step["run"]], cwd=checkout, env=variables, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            self.printed += done.stdout + done.stderr
        self.checkout = checkout
        self.calls = [json.loads(line) for line in (self.folder / "gh.log").read_text().splitlines()]
        return {" ".join(arguments[:2]): text for arguments, text in self.calls if text}

    @property
    def branches(self):
        return git(self.remote, "branch", "--format=%(refname:short)").split()

    def record(self, collection):
        (file,) = (self.checkout / "registry" / collection).iterdir()
        return json.loads(file.read_text())


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


def test_the_form_and_its_reader_agree():
    assert [(field["id"], field["attributes"]["label"]) for field in FIELDS] == list(LABELS.items())


def test_the_form_names_githubs_limit():
    assert "65,536 characters" in FORM["body"][0]["attributes"]["value"]


def test_the_pages_workflow_uses_the_actions_that_run_on_node_24():
    jobs = yaml.safe_load(FILES[".github/workflows/pages.yml"])["jobs"].values()
    used = {step.get("uses") for job in jobs for step in job["steps"]}
    assert {"actions/upload-pages-artifact@v5", "actions/deploy-pages@v5"} <= used


def test_no_text_of_the_issue_reaches_a_shell_and_only_the_last_step_has_the_token():
    assert WORKFLOW["permissions"] == {} and JOB["steps"][0]["with"] == {"persist-credentials": False, "fetch-depth": 0}
    assert not [step for step in JOB["steps"] if "${{" in step.get("run", "")]
    with_expressions = [step for step in JOB["steps"] if "${{" in json.dumps(step)]
    assert with_expressions == JOB["steps"][-1:]
    assert set(with_expressions[0]["env"].values()) == set(EXPRESSIONS)


def test_a_good_log_becomes_a_pull_request_that_credits_its_author(forge):
    posted = forge.label(issue_body(GOOD).replace("\n", "\r\n"))
    assert list(posted) == ["pr create"]
    assert posted["pr create"].startswith("Closes #7. The result is by @ada.\n\n**Looks good")
    assert forge.branches == ["main", "results/issue-7"]
    assert git(forge.remote, "log", "-1", "--format=%ae", "results/issue-7") == "12+ada@users.noreply.github.com"
    sweep = forge.record("speed-sweep")
    assert (sweep["source"]["submitter"], sweep["source"]["url"][-8:]) == ("ada", "issues/7")
    assert sweep["metrics"]["peak_generation_tps"] == 140
    run("validate", "--strict", "--root", forge.checkout)

    posted = forge.label(issue_body(GOOD | {"hardware": "RTX 5090"}))
    assert "5090" in posted["pr edit"]
    assert git(forge.remote, "rev-list", "--count", "main..results/issue-7") == "1"


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        (GOOD | {"output": "It felt quick."}, "was not imported"),
        (GOOD | {"output": "concurrency,context_tokens,decode_tok_s\n1,512,40"}, 'fill in the field "Engine"'),
        (GOOD | {"devices": "both"}, "takes a whole number"),
        ({}, "has no output"),
    ],
)
def test_a_refused_import_gets_a_comment_with_the_reason(forge, answers, reason):
    posted = forge.label(issue_body(answers))
    assert list(posted) == ["issue comment"] and reason in posted["issue comment"]
    assert forge.branches == ["main"]
    assert forge.calls[0][0] == ["issue", "edit", "7", "--remove-label", "import"]


def test_a_secret_is_stored_nowhere_and_its_owner_is_told(forge):
    token = "hf_" + "Qr7" * 12
    answers = GOOD | {"command": "llama-server -m a.gguf --api-key swordfish", "output": f"{token}\n{bench_log()}"}
    posted = forge.label(issue_body(answers))
    assert "revoke" in posted["issue comment"] and "pr create" in posted
    assert forge.record("recipe")["launch"]["arguments"][-2:] == ["--api-key", "${API_KEY}"]
    everything = forge.printed + json.dumps(forge.calls) + git(forge.remote, "log", "--all", "--patch")
    assert "swordfish" not in everything and token not in everything


@pytest.mark.parametrize("field", ["output", "hardware", "engine", "model", "command"])
def test_shell_and_markdown_syntax_stay_text(forge, field):
    odd = "$(touch made) `touch made` \"; touch made; ' ${{ github.token }} @team #1 [x](https://example.org) <img>"
    log = f"{odd}\n```\n### Device\n\nRTX 3060\n::error::x\n{bench_log()}"
    posted = forge.label(issue_body(GOOD | {"output": log} | ({field: odd} if field != "output" else {})), title=odd)
    assert not list(forge.folder.rglob("made")) and "::error" not in forge.printed
    (text,) = posted.values()
    for active in ("@team", "#1", "[x](", "<img", " `touch"):
        assert active not in text
    if field == "output":
        assert forge.record("hardware")["id"] == "rtx-4090-24gb"


def test_a_log_that_names_no_precision_is_imported_and_its_author_is_asked(forge):
    posted = forge.label(issue_body(GOOD | {"output": bench_log().replace("Q4_K - Medium", "")}))
    assert "pr create" in posted and "under Precision" in posted["issue comment"]
    assert forge.record("model-instance")["weights"]["precision"] is None


def test_a_run_that_died_becomes_a_report(forge):
    answers = {"model": "Qwen/Qwen3-8B", "precision": "BF16", "output": "torch.OutOfMemoryError: CUDA out of memory."}
    command = "vllm serve Qwen/Qwen3-8B \\\n  --max-model-len 32768"
    assert "out of memory" in forge.label(issue_body(GOOD | answers | {"command": command}))["pr create"]
    assert [row["outcome"] for row in forge.record("speed-sweep")["rows"]] == ["oom"]
    assert forge.record("recipe")["serving"]["max_context_tokens"] == 32768


def test_a_log_that_names_another_device_than_the_form_needs_a_look(forge):
    text = forge.label(issue_body(GOOD | {"hardware": "RTX 5090", "output": f"```\n{bench_log()}```"}))["pr create"]
    assert "**Needs a look" in text and "The run states NVIDIA GeForce RTX 4090" in text


@pytest.mark.parametrize(
    ("answers", "options"),
    [
        ({"hardware": "2x RTX 3090"}, {"hardware": "RTX 3090", "devices": 2}),
        ({"hardware": "RTX 3090 x 4"}, {"hardware": "RTX 3090", "devices": 4}),
        ({"hardware": "Snapdragon X2"}, {"hardware": "Snapdragon X2", "devices": None}),
        ({"hardware": "7950X", "vendor": "AMD"}, {"hardware": "7950X", "devices": None, "vendor": "AMD"}),
        ({"engine": "vLLM 0.10.1"}, {"engine": "vLLM", "engine_version": "0.10.1"}),
        ({"engine": "LM Studio"}, {"engine": "LM Studio", "engine_version": None}),
        ({"engine": "N/A", "devices": "-", "command": "none"}, {"engine": None, "devices": None, "command": None}),
    ],
)
def test_fields_are_read_as_people_fill_them(answers, options):
    assert options.items() <= vars(read_form(issue_body(GOOD | answers)).options).items()


def test_a_windows_command_keeps_its_file_and_loses_its_folders(forge):
    event = json.loads((Path(__file__).parents[1] / "inputs/issue-windows-command.json").read_text())
    posted = forge.label(event["issue"]["body"])
    arguments = forge.record("recipe")["launch"]["arguments"]
    assert arguments == ["./llama-server.exe", "-m", "Qwen3-8B-Q4_K_M.gguf", "-c", "8192", "-ngl", "99"]
    assert list(posted) == ["pr create"] and "the folders of local paths" in posted["pr create"]


def test_the_author_is_told_what_was_left_out_of_a_script(forge):
    posted = forge.label(issue_body(GOOD | {"command": "unlock swordfish\nllama-server -m a.gguf --novel swordfish"}))
    assert "1 other command" in posted["issue comment"] and "revoke" in posted["issue comment"]
    assert "swordfish" not in json.dumps(forge.calls) + git(forge.remote, "log", "--all", "--patch")


def test_a_cpus_link_is_imported_and_a_note_stays_as_written(forge):
    note = "A room of 50 ㎡ or 50 m², ½ full"
    table = f'concurrency,context_tokens,decode_tok_s,Notes\n1,512,9,"{note}"\n'
    filled = {"hardware": "Ryzen 9 7950X", "vram_gb": "64", "model": "Qwen3-8B"}
    forge.label(issue_body(filled | {"engine": "llama.cpp", "precision": "Q4_K_M", "output": table}))
    assert forge.record("hardware")["memory"]["vram_gb"] == 64
    assert forge.record("speed-sweep")["rows"][0]["note"] == note
