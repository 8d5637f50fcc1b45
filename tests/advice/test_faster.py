"""The defaults that make a command fast, speculation, and the changes that `fit` lists as faster."""

import shlex

import pytest

from asking import decode, empty_folder, fit, notes, text  # noqa: F401
from inference_index.advice.options import flag
from synthetic import row


def prefill(answer):
    return answer["speed"]["prefill_tok_s"]["value"]


def test_offload_takes_a_larger_micro_batch_and_counts_its_memory():
    chosen, usual = fit("RTX 3090", "gpt-oss-120b"), fit("RTX 3090", "gpt-oss-120b", "--ubatch 512")
    assert chosen["ubatch"] > 512 and f"-ub {chosen['ubatch']}" in chosen["command"]
    assert prefill(chosen) > 1.15 * prefill(usual) and decode(chosen) >= 0.95 * decode(usual)
    assert chosen["offload"]["n_cpu_moe"] >= usual["offload"]["n_cpu_moe"]
    assert chosen["memory"]["most_mib"] <= chosen["capacity_mib"]
    assert chosen["memory"] == fit("RTX 3090", "gpt-oss-120b", f"--ubatch {chosen['ubatch']}")["memory"]


@pytest.mark.parametrize("context", ["2k", "16k", "32k", "48k", "64k", "128k"])
@pytest.mark.parametrize(("hardware", "model"), [("RTX 3090", "Qwen3-30B-A3B"), ("RTX 5060 Ti 16GB", "gpt-oss-20b")])
def test_the_chosen_micro_batch_costs_no_verdict_and_no_context(hardware, model, context):
    chosen, usual = (fit(hardware, model, f"--context {context} {more}") for more in ("", "--ubatch 512"))
    for key in ("verdict", "run_mode", "precision", "kv_cache_type"):
        assert chosen[key] == usual[key]
    assert chosen["offload"] or chosen["largest_context"] == usual["largest_context"]


def test_a_prompt_speed_is_measured_only_at_its_own_micro_batch(registry):
    launch = {"launch__arguments": ["llama-server", "-ngl", "99"], "engine__name": "llama.cpp"}
    registry.deploy("ann", [row(1, 4096, 110, prefill=3000)], {"source__submitter": "ann"}, **launch)
    asked = f"--root '{registry.root}' --context 4096"
    usual, larger = fit("card-24gb", "tiny-8b", asked), fit("card-24gb", "tiny-8b", f"{asked} --ubatch 2048")
    assert (usual["speed"]["prefill_basis"], usual["command_recipe"]) == ("measured", "ann")
    assert (larger["speed"]["prefill_basis"], larger["command_recipe"]) == ("predicted", None)


def test_speculation_has_its_memory_and_flags_and_stands_beside_the_plain_speed():
    plain, mtp = fit("RTX 3090", "Qwen3.8-27B"), fit("RTX 3090", "Qwen3.8-27B", "--speculation mtp")
    speculation = mtp["speculation"]
    assert plain["speculation"] is None and speculation["plain_speed"] == plain["speed"]
    assert decode(mtp) == pytest.approx(decode(plain) * speculation["speedup"]["value"])
    assert 1.4 < speculation["speedup"]["value"] < 2.2
    assert mtp["memory"]["most_mib"] - plain["memory"]["most_mib"] == pytest.approx(speculation["extra_gib"] * 1024)
    assert "--spec-type draft-mtp" in speculation["flags"] and mtp["command"].endswith(speculation["flags"])
    assert "Without it, generation is at" in text("RTX 3090", "Qwen3.8-27B", "--speculation mtp")


def test_the_largest_context_counts_the_speculators_cache():
    asked = "--speculation mtp --precision Q4_K_M --context"
    largest = fit("RTX 3090", "Qwen3.8-27B", f"{asked} 8k")["largest_context"]
    verdicts = [fit("RTX 3090", "Qwen3.8-27B", f"{asked} {largest + more}")["verdict"] for more in (0, 16)]
    assert verdicts == ["tight", "no"]


def test_a_model_with_no_head_gets_the_plain_answer_and_a_note():
    plain, asked = fit("RTX 3090", "Qwen3-8B"), fit("RTX 3090", "Qwen3-8B", "--speculation mtp")
    assert (asked["speed"], asked["command"], asked["speculation"]) == (plain["speed"], plain["command"], None)
    assert "no_speculation" in notes(asked)


def test_speculation_with_experts_in_ram_says_that_it_may_lose():
    assert "speculation_risk" in notes(fit("RTX 3060", "Qwen3.6-35B-A3B", "--speculation mtp"))


@pytest.mark.parametrize(
    ("hardware", "model", "options"),
    [
        ("RTX 3090", "Qwen3.8-27B", ""),
        ("RTX 3090", "Qwen3-8B", "--precision Q8_0"),
        ("RTX 3060", "Qwen3-30B-A3B", "--n-cpu-moe 48"),
    ],
)
def test_each_faster_change_is_what_asking_again_gives(hardware, model, options):
    faster = fit(hardware, model, options)["faster"]
    assert faster and [each["gain"] for each in faster] == sorted((each["gain"] for each in faster), reverse=True)
    for change in faster:
        asked = dict([shlex.split(options)] if options else [])
        asked |= {flag(name): value for name, value in change["options"].items()}
        again = fit(hardware, model, " ".join(f"{name} {value}" for name, value in asked.items() if value))
        assert again["speed"] == change["speed"] and change["costs"]
        assert set(shlex.split(change["flags"])) <= set(shlex.split(again["command"]))


@pytest.mark.parametrize(("hardware", "model"), [("cpu", "Qwen3-8B"), ("RTX 3090", "gpt-oss-120b")])
def test_more_cores_are_faster_and_become_the_commands_threads(hardware, model):
    few, many = (fit(hardware, model, f"--cpu-cores {cores}") for cores in (4, 16))
    assert decode(many) > 1.1 * decode(few) and " -t 16" in many["command"]


def test_a_change_of_flags_never_brings_coarser_weights_along():
    answer = fit("Strix Halo 128GB", "deepseek-v4-flash-0731")
    assert answer["precision"] == "UD-Q3_K_M"
    assert {each["kind"] for each in answer["faster"] if "-hf" in (each["flags"] or "")} <= {"weights"}
    assert "backend" in [each["kind"] for each in answer["faster"]]


def test_a_change_that_fills_the_card_says_so():
    answer = fit("RTX 4060 Laptop", "qwen3-6-35b-a3b", "--ram-gb 16 --precision Q4_K_M")
    larger = next(each for each in answer["faster"] if each["kind"] == "ubatch")
    assert "That leaves next to nothing free on the card." in larger["costs"]
