"""Facts decide a run's conditions, and unlike runs neither rank together nor look alike."""

import json
import re
from pathlib import Path

import pytest

from contributing import Scratch
from importing import INPUTS, rows
from inference_index.advice.evidence import filling_run
from inference_index.advice.from_registry import results_from
from inference_index.checks.run import read
from inference_index.perf.inputs import Machine, Setup, Workload
from inference_index.store.load import load
from inference_index.store.tree import FolderTree
from synthetic import row, run

PROJECT = Path(__file__).parents[2]
REFERENCE = {"launch": {"kind": "reference"}, "status": "candidate"}
FOUR_SETTINGS = "| model | size | params | backend | n_cpu_moe | fa | test | t/s |\n|-|-|-|-|-|-|-|-|\n" + "".join(
    f"| llama 1B Q8_0 | 1.2 GiB | 1.2 B | BLAS | {moe} | {fa} | tg16 | {9 + moe + fa}.00 ± 0.10 |\n"
    for moe in (0, 4)
    for fa in (0, 1)
)


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path / "root")


def printed(scratch, line, *more):
    return json.loads(scratch.run(line, *more, "--format", "json").stdout)


def rank_groups(registry):
    """The decode table of the card's page: each group's heading, with its figures in order."""
    table = registry.page("hardware/card-24gb").split("Fastest decode")[1].split("<h2>")[0]
    groups = table.split('rowgroup"><p>')[1:]
    return {group.partition("<")[0]: re.findall(r'ranked">([^<]+)', group) for group in groups}


@pytest.mark.parametrize(
    "recipe",
    [
        {"description": "The card also runs Stable Diffusion."},
        {"description": "MTP crashed, so it was left out."},
        {"launch__arguments": ["--model", "mlabonne/NeuralBeagle14-7B"]},
        {"metadata": {"notes": "speculative decoding with EAGLE"}},
    ],
)
def test_prose_lifts_no_doubt(registry, recipe):
    registry.put("recipe", **recipe)
    shown = registry.read(row(decode=3000))
    assert shown["headline"]["decode_tok_s_per_stream"] is None
    assert [(each["rule"], "`serving.speculation`" in each["hint"]) for each in shown["findings"]] == [
        ("decode-ceiling", True)
    ]


def test_prose_does_not_explain_weights_that_are_too_large(registry):
    registry.put("model-instance", weights={"format": None, "precision": None, "size_gb": 40})
    registry.put("recipe", description="The experts are offloaded to system RAM.")
    assert len(registry.findings("weights-memory")) == 1
    assert registry.json("show", "tiny-sweep")["offload"] == "must have offloaded"


def test_a_recipe_that_advises_against_mtp_is_not_speculative():
    shown = run("show", "qwen3-8-27b-nvfp4-rtx-pro-4000-blackwell-24gb-ninfer-tp1-16k", "--root", PROJECT).stdout
    assert ("MTP" in shown, "speculative" in shown) == (True, False)


def differences(registry, *ids):
    return {each["name"]: each["values"] for each in registry.json("compare", *ids)["differences"]}


def test_no_word_on_patches_is_not_none(registry):
    registry.deploy("silent", [row(decode=90)], **REFERENCE)
    registry.deploy("plain", [row(decode=91)], launch__asset_ids=[])
    assert differences(registry, "tiny", "silent", "plain")["Patches"][1:] == ["not stated", "none"]


def test_a_repeated_flag_is_a_difference(registry):
    for name, more in (("one", []), ("two", ["-ot", "exps=CPU"])):
        arguments = [*more, "-ot", "attn=CUDA0"]
        registry.deploy(name, [row(decode=90)], engine__name="llama.cpp", launch__arguments=arguments)
    assert differences(registry, "one", "two")["-ot"] == ["attn=CUDA0", "exps=CPU and attn=CUDA0"]


def test_a_run_with_experts_in_ram_vouches_for_no_fit(scratch):
    scratch.run("import --model Qwen/Qwen3-30B-A3B", INPUTS / "llama-bench-ncmoe.md")
    answer = printed(
        scratch, "fit --hardware 'RTX 3060' --model Qwen3-30B-A3B --context 32k --config", INPUTS / "qwen3-30b.json"
    )
    assert (answer["verdict"], answer["evidence"][0]["offload"]) == ("no", "experts of 30 layers in RAM")
    assert scratch.findings() == []


@pytest.mark.parametrize(
    ("recipe", "measured"),
    [
        ({}, True),
        (
            {"engine__name": "llama.cpp", "launch": {"kind": "native", "arguments": ["llama-server", "-ngl", "99"]}},
            True,
        ),
        ({"engine__name": "llama.cpp", "launch": {"kind": "native", "arguments": ["llama-server"]}}, False),
        ({"engine__name": "ollama", **REFERENCE}, False),
        ({"engine__name": "ollama", "serving__offload": "none", **REFERENCE}, True),
        ({"launch__arguments": ["--cpu-offload-gb", "4"]}, False),
        ({"description": "Half of it sits in system RAM.", **REFERENCE}, False),
    ],
)
def test_only_a_run_that_held_everything_vouches_for_a_fit(registry, recipe, measured):
    registry.put("recipe", **recipe)
    assert is_vouched_for(registry) is measured


def is_vouched_for(registry, cache_type="q4_0"):
    """Whether the synthetic run shows that its setup fits."""
    readings = read(load(FolderTree(registry.root)))
    catalogue, deployment = readings.catalogue, readings.deployments["tiny"]
    machine, (weights,) = Machine((catalogue.devices["card-24gb"],)), catalogue.weights["tiny-8b"]
    workload = Workload(4096, cache_type=cache_type, engine=deployment.engine.name)
    setup = Setup(machine, catalogue.models["tiny-8b"], weights, workload)
    return filling_run(results_from(readings), setup) is not None


def test_a_cache_of_unknown_size_is_not_taken_for_f16(registry):
    registry.put("recipe", serving__kv_cache_dtype="turboquant_k8v4")
    assert [is_vouched_for(registry, cache_type) for cache_type in ("f16", "q4_0")] == [False, True]


def test_a_cpu_run_is_labelled_and_kept_apart(scratch):
    scratch.run("import --model example/Tiny-8B", INPUTS / "offload-ngl0.md")
    found = printed(scratch, "query")
    assert [(each["decode_tok_s_per_stream"], each["backend"], each["offload"]) for each in found] == [
        (63.2, "CUDA", "none"),
        (9, "CUDA", "all layers on the CPU"),
    ]
    assert len(scratch.records("recipe")) == 2
    assert [each["decode_tok_s_per_stream"] for each in printed(scratch, "query --offload no --backend cuda")] == [63.2]
    (pair,) = printed(scratch, "compare", *(each["sweep_id"] for each in found))["pairs"]
    assert (pair["cells"][1]["ratio"], pair["caveats"]) == (None, ["offload"])


def test_a_tools_settings_tell_its_sweeps_apart_everywhere(scratch):
    scratch.run("import - --hardware 'RTX 4070' --model acme/Tiny-1B", stdin=FOUR_SETTINGS)
    assert len({each["differs_by"] for each in printed(scratch, "export")}) == 4
    lines = scratch.run("query").stdout.splitlines()[1:]
    assert len({re.search(r"all layers on the CPU, (.*?)  ", line)[1] for line in lines}) == 4
    scratch.run("build")
    page = (scratch.root / "_site/hardware/rtx-4070-12gb/index.html").read_text().split("Coverage")[0]
    assert len(set(re.findall(r"\(([^<()]*flash_attn[^<()]*)\)", page))) == 4


def test_a_cpu_build_on_a_card_is_warned_of(scratch):
    said = scratch.run("import - --hardware 'RTX 4070' --model acme/Tiny-1B", stdin=FOUR_SETTINGS).stderr
    assert "It ran on the CPU backend, which does not use the GeForce RTX 4070" in said


def test_real_llama_bench_settings_and_backend(scratch, corpus):
    for name in ("lb-fa-ncmoe.md", "lb.stderr.json"):
        scratch.run("import --hardware 'RTX 4070' --model acme/Smol-135M", corpus / "own-runs" / name)
    sweeps = {each["sweep_id"]: each["differs_by"] for each in printed(scratch, "export")}
    assert len(set(sweeps.values())) == len(sweeps) == 5
    assert {each["rule"] for each in scratch.findings()} == {"backend-device", "below-prediction"}  # they ran on a CPU


def test_points_pair_by_reply_length(registry):
    def replies(*speeds):
        return [row(decode=speed, output_tokens=tokens) for speed, tokens in zip(speeds, (512, 8192), strict=True)]

    registry.deploy("a", replies(100, 80))
    registry.deploy("b", replies(50, 80))
    pairs = registry.json("compare", "a", "b")["pairs"]
    assert [(pair["conditions"].split(" · ")[-1], pair["cells"][1]["ratio"], pair["caveats"]) for pair in pairs] == [
        ("reply of 512", 0.5, ["cache"]),
        ("reply of 8,192", 1, ["cache"]),
    ]
    assert [each["decode_tok_s_per_stream"] for each in registry.json("query", "--output-tokens", "8k")] == [80, 80]


def test_unlike_runs_rank_apart_and_failed_ones_not_at_all(registry):
    registry.put("speed-sweep", rows=[row(decode=100), row(decode=199, outcome="failed")])
    registry.deploy("pair", [row(decode=150)], hardware_count=2)
    registry.deploy("drafts", [row(decode=180)], serving__speculation="mtp")
    registry.deploy("split", [row(decode=20)], serving__n_cpu_moe=8)
    registry.deploy("silent", [row(decode=110)], engine__name="llama.cpp", **REFERENCE)
    assert rank_groups(registry) == {
        "1 stream · context 1k–4k": ["110", "100"],
        "1 stream · context 1k–4k · 2 devices · tensor split": ["150"],
        "1 stream · context 1k–4k · speculative": ["180"],
        "1 stream · context 1k–4k · experts of 8 layers in RAM": ["20"],
    }
    assert registry.json("show", "tiny-sweep")["headline"]["decode_tok_s_per_stream"] == 100
    for other, why in (("pair", "devices"), ("drafts", "speculation"), ("split", "offload")):
        (pair,) = registry.json("compare", "tiny", other)["pairs"]
        assert (pair["cells"][1]["ratio"], pair["caveats"]) == (None, [why])


def test_a_failed_row_with_a_figure_sorts_last(registry):
    registry.put("speed-sweep", rows=[row(decode=199, outcome="failed"), row(decode=100)])
    found = registry.json("query")
    assert [(each["decode_tok_s_per_stream"], "decode_tok_s_per_stream" in each["unranked"]) for each in found] == [
        (100, False),
        (199, True),
    ]


@pytest.mark.parametrize("key", ["ttft_ms_p50", "ttft_ms_p99", "itl_ms_p99"])
def test_a_longer_wait_is_slower(registry, key):
    for name, wait in (("a", 100), ("b", 200)):
        registry.deploy(name, [row(samples=9, **{key: wait, f"{key.removesuffix('_p50')}_stddev": 1})])
    assert registry.json("compare", "a", "b")["pairs"][0]["cells"][1]["verdict"] == "slower"
    assert registry.json("compare", "b", "a")["pairs"][0]["cells"][1]["verdict"] == "faster"
    registry.run("compare", "a", "b", "--fail-on-regression", "5", code=1)
    registry.run("compare", "b", "a", "--fail-on-regression", "5")
    assert [each[key] for each in registry.json("query", "--sort", key)][:2] == [100, 200]


def test_a_price_counts_every_device(registry):
    registry.put("recipe", hardware_count=2)
    first = registry.json("query", "--currency", "USD")[0]
    assert (first["price"], first["tok_s_per_1000"]) == (4000, 25)


@pytest.mark.parametrize(
    ("status", "outcome"),
    [("does not fit", "oom"), ("killed", "failed"), ("aborted", "failed"), ("❌ OOM", "oom"), ("no errors", "ok")],
)
def test_a_record_and_a_table_read_a_status_alike(registry, status, outcome):
    for speed in (None, 50):
        assert registry.read(row(context=100_000, decode=speed, status=status))["points"][0]["outcome"] == outcome
        assert rows(f"context,decode tok/s,status,note\n100000,{speed or ''},{status},x")[0]["outcome"] == outcome


@pytest.mark.parametrize(("cached", "state"), [(400, "cold"), (600, "warm")])
def test_a_record_and_a_table_read_cached_tokens_alike(registry, cached, state):
    assert registry.read(row(decode=50, cached_tokens=cached))["points"][0]["cache"] == state
    assert rows(f"context,decode tok/s,cached tokens\n4096,50,{cached}")[0]["cache_state"] == state


def test_p99_latencies_go_from_a_tool_to_every_surface(scratch):
    result = {"completed": 9, "model_id": "acme/Tiny-8B", "total_input_tokens": 900, "total_output_tokens": 900}
    result |= {"max_concurrency": 1, "median_ttft_ms": 50, "p99_ttft_ms": 81.5, "p99_itl_ms": 17.5, "median_tpot_ms": 9}
    options = "--hardware 'RTX 4090' --params 8 --precision BF16 --engine vllm"
    (sweep,) = scratch.make(f"import - {options}", stdin=json.dumps(result))
    for point in (printed(scratch, "show", sweep)["points"][0], printed(scratch, "export")[0]):
        assert (point["ttft_ms_p99"], point["itl_ms_p99"]) == (81.5, 17.5)
    scratch.run("build")
    page = (scratch.root / "_site/speed-sweep" / sweep / "index.html").read_text()
    for text in (scratch.run("show", sweep).stdout, scratch.run("compare", sweep, sweep).stdout, page):
        assert all(part in text for part in ("p99 first token ms", "81.5", "p99 between tokens ms", "17.5"))


def test_prose_raises_a_label_where_no_fact_settles_it(registry):
    registry.put("recipe", description="With MTP, and the experts offloaded.", **REFERENCE)
    assert registry.json("show", "tiny-sweep")["labels"] == ["may be speculative", "may have offloaded"]
    registry.put("recipe", description="With MTP, and the experts offloaded.", launch__image="vllm/vllm-openai")
    assert registry.json("show", "tiny-sweep")["labels"] == []


def test_speed_for_the_price_takes_the_street_price_and_never_a_launch_price(registry):
    launch = {"commercial__prices__0__kind": "MSRP", "commercial__prices__0__amount": 100}
    registry.put("hardware", **launch)
    registry.put("hardware", id="rtx-3090-24gb", name="GeForce RTX 3090", memory__bandwidth_gb_per_s=936, **launch)
    registry.deploy("known", [row(1, 512, 100)], hardware_id="rtx-3090-24gb")
    prices = {each["hardware_id"]: each["price"] for each in registry.json("query", "--currency", "USD")}
    assert prices["card-24gb"] is None
    assert prices["rtx-3090-24gb"] > 1000
