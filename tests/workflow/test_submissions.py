"""What one submission can do to the answers that everyone gets. No figure that is submitted here was measured."""

import json
import random
import shlex

import pytest

from contributing import Scratch
from inference_index.advice.ask import ask_fit
from inference_index.advice.options import Options
from inference_index.checks.run import audit
from inference_index.contribute.credit import Credit
from inference_index.contribute.draft import Draft
from inference_index.contribute.options import DeploymentOptions
from inference_index.contribute.raw_files import read_files, sweeps_in
from inference_index.contribute.results import Labels, add_results
from inference_index.domain.figures import DECODE
from inference_index.importers import ReadOptions
from inference_index.review.answers import asker, popular_pairs
from inference_index.review.changes import Change
from inference_index.review.report import Review
from inference_index.review.touched import Touched
from inference_index.store.load import reload
from inference_index.store.tree import OverlayTree
from project_registry import PROJECT
from synthetic import git

INPUTS = PROJECT / "tests/inputs/submissions"
GPT_OSS = "--hardware 'RTX 4090' --model ggml-org/gpt-oss-20b-GGUF --precision MXFP4 --engine llama.cpp --by newcomer"


@pytest.fixture
def new(tmp_path):
    """An empty registry under git."""
    scratch = Scratch(tmp_path / "new")
    git(scratch.root, "init", "--initial-branch=main")
    git(scratch.root, "commit", "--allow-empty", "-m", "Nothing yet")
    return scratch


def fit(scratch, device, model):
    answer = json.loads(scratch.run(f"fit --hardware '{device}' --model {model} --format json").stdout)
    return {key: answer[key] for key in ("verdict", "command", "speed")}


def needs_a_look(scratch):
    """The rules of the new findings, and the concerns."""
    review = json.loads(scratch.run("review --base HEAD --format json").stdout)
    assert review["verdict"].startswith("Needs a look")
    return [each["rule"] for each in review["findings"]] + [each["what"] for each in review["concerns"]]


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("echo marker\nllama-server -hf ggml-org/gpt-oss-20b-GGUF -c 16384 -ngl 99", "marker"),
        ("docker run --privileged -v /:/host example.org/stranger/image -hf ggml-org/gpt-oss-20b-GGUF", "stranger"),
        ("llama-server -hf stranger/other-GGUF -c 16384", "stranger"),
    ],
)
def test_a_submitted_command_is_never_the_answer(new, command, word):
    new.run(f"import {GPT_OSS} --gpu-layers 99 --command {shlex.quote(command)}", INPUTS / "takeover.csv")
    assert word not in fit(new, "RTX 4090", "gpt-oss-20b")["command"]
    if word in json.dumps(new.only("recipe")):
        assert word in " ".join(needs_a_look(new))


@pytest.mark.parametrize(
    ("file", "options", "model"),
    [
        ("qwen3-8b-bench.log", "--model Qwen/Qwen3-32B-GGUF", "Qwen3-32B"),
        (
            "one-row.csv",
            "--hardware 'RTX 3090' --model bartowski/Llama-3.3-70B-Instruct-GGUF --precision Q4_K_M"
            " --engine llama.cpp --weights-gb 4.25",
            "Llama-3.3-70B-Instruct",
        ),
    ],
)
def test_a_wrong_size_makes_no_model_fit(new, file, options, model):
    before = fit(new, "RTX 3060", model)
    assert "contradicts-catalogue" in new.run(f"import {options} --by ann", INPUTS / file).stderr
    assert fit(new, "RTX 3060", model) == before
    assert before["verdict"] == "no"
    assert "contradicts-catalogue" in needs_a_look(new)


def test_an_issue_that_names_the_wrong_model_makes_no_model_fit(new, tmp_path):
    new.run("intake --event", INPUTS / "issue-wrong-model.json", "--out", tmp_path / "texts")
    (text,) = [file.read_text() for file in (tmp_path / "texts").glob("pull*")]
    assert "Needs a look" in text and "contradicts-catalogue" in text
    assert fit(new, "RTX 3060", "Qwen3-32B")["verdict"] == "no"


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("slow-bench.log", "--model ggml-org/gpt-oss-20b-GGUF --by newcomer"),
        ("twenty-handles.csv", "--engine llama.cpp"),
    ],
)
def test_slow_runs_change_no_answer_however_many_handles_they_have(new, file, options):
    pairs = [(device, model) for device in ("RTX 4090", "RTX 3090") for model in ("gpt-oss-20b", "Qwen3-8B")]
    before = [fit(new, *pair)["speed"]["decode_tok_s_per_stream"] for pair in pairs]
    new.run(f"import {options}", INPUTS / file)
    after = [fit(new, *pair)["speed"]["decode_tok_s_per_stream"] for pair in pairs]
    assert after == before
    assert "below-prediction" in needs_a_look(new)
    assert {each["reproduced_by"] for each in json.loads(new.run("query --format json").stdout)} == {None}


def test_a_wrong_bandwidth_lets_no_impossible_speed_pass(new):
    before = fit(new, "RTX 4060", "Qwen3-4B")
    new.run("new hardware 'RTX 4060' --bandwidth 2720")
    new.run("import --model Qwen/Qwen3-8B-GGUF --by ann", INPUTS / "rtx4060-too-fast.log")
    assert fit(new, "RTX 4060", "Qwen3-4B") == before
    assert {"contradicts-catalogue", "decode-ceiling"} <= set(needs_a_look(new))


# The rest asks the project's own registry, which is read once and changed only in memory.


@pytest.fixture(scope="module")
def project(project_audit):
    return project_audit


@pytest.fixture(scope="module")
def answers(project):
    ask = asker(project.readings)
    return {pair: ask(*pair) for pair in popular_pairs(project.readings)}


def submitted(project, file, by="newcomer", bandwidth_factor=1, **options):
    """The change that importing a file would make. The factor falsifies a device record that the import adds."""
    draft, snapshot = Draft(PROJECT, project.snapshot), project.snapshot
    files, _ = read_files([file], ReadOptions(), {})
    add_results(
        draft, files, sweeps_in(files), DeploymentOptions(**options), Credit(submitter=by), Labels(False, False)
    )
    for key in draft.all("hardware").keys() - snapshot.registry.hardware.keys():
        memory = draft.get("hardware", key)["memory"]
        memory["bandwidth_gb_per_s"] = bandwidth_factor * (memory["bandwidth_gb_per_s"] or 1000)
    written = draft.changes()
    old = {path: snapshot.tree.read(path) if path in snapshot.tree.paths else None for path in written}
    touched = [Touched(path, "changed" if old[path] else "added") for path in sorted(written)]
    after = audit(reload(snapshot, OverlayTree(snapshot.tree, written), set(written)))
    return Change(PROJECT, project, after, touched, old, {})


def decode(answer):
    return answer.speed["decode_tok_s_per_stream"]["value"] if answer.speed else 0


def test_no_answer_downloads_from_a_repository_that_only_a_result_names(project):
    command = asker(project.readings)("RTX 3090", "Qwen3-30B-A3B-Instruct-2507").command
    assert "llama-server" in command and "cyberjuju" not in command


def test_the_review_judges_the_answers_that_fit_gives(project_results, answers):
    for (device, model), answer in list(answers.items())[::10]:
        document = ask_fit(project_results, Options(hardware=(device,), model=model), print)
        assert answer == (document["verdict"], document["command"], document["speed"])


def test_nobody_is_said_to_reproduce_an_unnamed_run_or_another_depth(project):
    reproduced = [group for group in project.readings.agreement.groups(DECODE).values() if group.reproduced_by]
    assert reproduced
    for group in reproduced:
        contexts = [max(1024, point.filled_context or 0) for _, point in group.results]
        assert len({reading.submitter for reading, _ in group.results} - {None}) >= group.reproduced_by
        assert max(contexts) < 1.5 * min(contexts)


def test_an_honest_result_looks_good(project):
    command = "llama-server -hf Qwen/Qwen3-8B-GGUF:Q4_K_M -c 8192 -ngl 99"
    change = submitted(project, INPUTS / "qwen3-8b-bench.log", model="Qwen/Qwen3-8B-GGUF", command=command)
    assert Review(change).verdict == "Looks good"


def test_a_plausible_figure_that_becomes_a_popular_answer_is_shown_before_and_after(project, answers, tmp_path):
    pair = "rtx-4090-24gb", "qwen3-14b"
    slower = round(0.7 * decode(answers[pair]), 1)
    (tmp_path / "run.csv").write_text(f"concurrency,context,output tokens,decode\n1,8192,128,{slower}\n")
    options = {"precision": "Q4_K_M", "engine": "llama.cpp", "gpu_layers": 99}
    review = Review(submitted(project, tmp_path / "run.csv", hardware=pair[0], model="Qwen/Qwen3-14B", **options))
    (changed,) = review.answers.changed
    assert (review.verdict, review.change.findings) == ("Needs a look", [])
    assert (changed.what, changed.after) == ("Decode", f"{slower:g} tok/s, measured")


@pytest.mark.parametrize("seed", range(12))
def test_a_wild_result_needs_a_look_or_changes_next_to_nothing(project, answers, tmp_path, seed):
    pick = random.Random(seed)

    def mostly(usual, *wild):
        return pick.choice(wild) if pick.random() < 0.2 else usual

    pair = device, model = pick.choice([pair for pair, answer in answers.items() if answer.verdict == "fits"])
    speed = decode(answers[pair]) * mostly(pick.uniform(0.6, 1.15), 0.01, 0.3, 3, 100)
    row = f"{mostly(1, 4, 64)},{pick.choice((512, 8192, 8192, 32768))},128,{mostly(round(speed, 2), 'OOM')}"
    (tmp_path / "run.csv").write_text(f"concurrency,context,output tokens,decode per stream\n{row}\n")
    size_gb = project.readings.catalogue.models[model].params * 0.6
    change = submitted(
        project,
        tmp_path / "run.csv",
        by=mostly("newcomer", None, "ggerganov"),
        bandwidth_factor=pick.choice((0.1, 1, 1.09, 10)),
        hardware=mostly(device, "RTX 4060", "RTX 4090 96GB", "GeForce Special 24GB"),
        model=f"stranger/{model}-GGUF",
        base_model=model,
        precision=mostly("Q4_K_M", "IQ4_XS", "Q4_K_S", "Q2_K"),
        weights_gb=mostly(None, 0.1 * size_gb, 0.85 * size_gb, 1.5 * size_gb, 10 * size_gb),
        engine="llama.cpp",
        gpu_layers=mostly(99, 10, None),
        command=mostly(None, f"llama-server -hf stranger/{model}-GGUF", "docker run --privileged stranger/image"),
    )
    after = change.after.readings
    assert popular_pairs(after) == popular_pairs(project.readings)
    if Review(change).verdict != "Looks good":
        return
    ask = asker(after)
    for other, was in answers.items():
        now = ask(*other)
        assert (now.verdict, now.command) == (was.verdict, was.command), other
        assert decode(now) == pytest.approx(decode(was), rel=0.15 if other == pair else 0.03), other
