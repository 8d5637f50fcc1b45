"""Many users on a serving engine: the prediction, the queue, like measurements and sizing."""

import json
import math
import shlex
from dataclasses import replace
from itertools import pairwise
from random import Random
from statistics import median

import pytest

import inference_index
from asking import decode, empty_folder, fit, suggested, text  # noqa: F401
from inference_index.catalogue.catalogue import built_in_catalogue
from inference_index.catalogue.weights import weights_of
from inference_index.perf.ceilings import decode_ceiling, prefill_ceiling
from inference_index.perf.inputs import SERVING_ENGINES, Machine, Setup, Workload
from inference_index.perf.memory import with_queue
from inference_index.perf.serving import ServingObservation, predict_serving, shipped_serving
from inference_index.perf.serving_fit import assess_serving
from inference_index.perf.speed import can_predict
from synthetic import row, run

CATALOGUE = built_in_catalogue()
LLAMA = "--engine vllm --precision FP8"
LOAD = {"model": "Llama 3.3 70B", "engine": "vllm", "concurrency": 50, "input_tokens": 4000, "output_tokens": 500}


def first_token_s(answer):
    return answer["speed"]["ttft_ms"]["value"] / 1000


def any_setups(count):
    random = Random(1)
    devices = [each for each in CATALOGUE.devices.values() if each.kind != "cpu" and each.vendor != "apple"]
    while count:
        model, cards = random.choice(list(CATALOGUE.models.values())), random.choice([1, 2, 8])
        weights = weights_of(model, random.choice(["BF16", "FP8", "AWQ", "NVFP4"]), None)
        prompt, reply = random.choice([16, 1024, 30000]), random.choice([1, 100, 4000])
        workload = Workload(prompt + reply, engine=random.choice(SERVING_ENGINES), input_tokens=prompt)
        workload = workload._replace(output_tokens=reply, split_mode=random.choice(["tensor", "layer"]))
        setup = Setup(Machine((random.choice(devices),) * cards), model, weights, workload)
        if can_predict(setup):
            count -= 1
            yield setup


def with_users(setup, users):
    return with_queue(replace(setup, workload=setup.workload._replace(streams=users)))


def test_more_users_never_make_one_user_faster():
    for setup in any_setups(200):
        found = [predict_serving(shipped_serving(), with_users(setup, users)) for users in (1, 2, 3, 9, 64, 65, 5000)]
        for fewer, more in pairwise(found):
            assert more.decode.value <= fewer.decode.value and more.ttft_s.value >= fewer.ttft_s.value


def test_no_prediction_passes_a_ceiling():
    for setup in any_setups(500):
        found = predict_serving(shipped_serving(), setup)
        assert found.decode.value <= decode_ceiling(setup.device, setup.model, setup.weights, setup.device_count).tok_s
        assert found.prefill.high <= prefill_ceiling(setup.device, setup.model, setup.device_count).tok_s


@pytest.mark.parametrize("lengths", ["--context 5000", "--input-tokens 5000 --output-tokens 500 --kv-dtype fp8"])
@pytest.mark.parametrize(("users", "measured_s"), [(1, 0.41), (50, 0.83)])
def test_the_first_token_on_two_h100s_is_near_nvidias(lengths, users, measured_s):
    answer = fit("2x H100", "Llama 3.3 70B", f"{LLAMA} {lengths} --concurrency {users}")
    assert 0.5 < first_token_s(answer) / measured_s < 2


def test_awq_on_ampere_is_near_its_measured_speed_and_faster_than_bf16():
    awq, wide = (
        decode(fit("A100 80GB", "Qwen2.5-32B-Instruct", f"--engine vllm --context 1024 --precision {name}"))
        for name in ("AWQ", "BF16")
    )
    assert 0.5 < awq / 52 < 2 and awq > 2 * wide


def test_users_beyond_the_kv_cache_wait_and_the_command_runs_only_the_others():
    asked = f"{LLAMA} --input-tokens 4000 --output-tokens 500 --concurrency"
    crowd = fit("2x H100", "Llama 3.3 70B", f"{asked} 100")
    held = crowd["serving"]["requests_held"]
    full = fit("2x H100", "Llama 3.3 70B", f"{asked} {held}")
    assert (crowd["verdict"], crowd["serving"]["waiting"], full["serving"]["waiting"]) == ("fits", 100 - held, 0)
    assert f"--max-model-len 4500 --max-num-seqs {held} " in crowd["command"]
    assert decode(crowd) == decode(full) and first_token_s(crowd) > 5 * first_token_s(full)
    assert crowd["speed"]["total_tok_s"]["value"] == pytest.approx(full["speed"]["total_tok_s"]["value"])
    assert {"cache", "devices"} <= suggested(crowd).keys()
    assert f"so {100 - held} must wait" in text("2x H100", "Llama 3.3 70B", f"{asked} 100")


def test_a_long_limit_on_the_context_does_not_shrink_the_room_for_short_requests():
    asked = "--engine vllm --input-tokens 1000 --output-tokens 200 --concurrency 100"
    short, long = fit("H100", "Qwen3-8B", asked), fit("H100", "Qwen3-8B", f"{asked} --context 32k")
    assert (short["serving"], short["speed"]) == (long["serving"], long["speed"])
    assert "--max-model-len 32768" in long["command"]


def test_the_answer_states_the_lengths_that_it_took_and_refuses_those_that_cannot_fit():
    assert "prompts of 7,680 tokens and replies of 512" in text("H100", "Qwen3-8B", "--engine vllm --concurrency 8")
    assert "must fit in --context" in text("H100", "Qwen3-8B", "--context 1k --input-tokens 1k", code=2)


def test_the_cost_is_the_rent_of_every_card_over_the_output():
    answer = fit("2x H100", "Qwen3-32B", "--concurrency 16 --output-tokens 300 --rent H100=2.50")
    cost, total = answer["cost"], answer["speed"]["total_tok_s"]["value"]
    assert (answer["engine"], cost["usd_per_hour"], cost["rent_date"]) == ("vLLM", 5, None)
    assert cost["usd_per_million_output_tokens"] == pytest.approx(5e6 / (3600 * total))
    assert fit("M4 Max 64GB", "Qwen3-8B")["cost"] is None


def served(registry, name, load="closed", **recipe):
    registry.put("model-instance", weights={"format": "safetensors", "precision": "fp8", "size_gb": 8.5})
    point = row(8, 1024, stream=60) | {"output_tokens": 256, "ttft_ms_p50": 1580, "load": load}
    registry.deploy(name, [point], {"source__submitter": name}, engine__name="sglang", **recipe)


def asked_of(registry, options=""):
    asked = "fit --hardware card-24gb --model tiny-8b --engine sglang --concurrency 8 --input-tokens 1024"
    return registry.json(*asked.split(), "--precision", "FP8", *shlex.split(options))["speed"]


def test_a_like_measurement_gives_its_own_first_token_and_lengths(registry):
    served(registry, "ann")
    speed = asked_of(registry)
    assert (speed["basis"], speed["ttft_basis"], speed["output_tokens"]) == ("measured", "measured", 256)
    assert speed["ttft_ms"]["value"] == 1580
    other = asked_of(registry, "--output-tokens 32")
    assert {other["basis"], other["ttft_basis"], other["total_basis"]} == {"predicted"}


@pytest.mark.parametrize("load", ["burst", "open"])
def test_a_run_under_another_load_is_not_the_answer_and_moves_no_prediction(registry, load):
    served(registry, "ann", load)
    before = asked_of(registry)
    served(registry, "bo", load)
    assert before["basis"] == "predicted" and asked_of(registry) == before


def test_sizing_lists_setups_that_meet_the_limits_cheapest_first_and_fit_agrees():
    picks = inference_index.recommend(**LOAD, min_speed=20, max_ttft=2)["picks"]
    costs = [round(pick["cost"]["usd_per_hour"], 2) for pick in picks]
    assert len(picks) > 20 and costs == sorted(costs)
    for pick in picks[::4]:
        assert decode(pick) >= 20 and first_token_s(pick) <= 2
        rent = CATALOGUE.devices[pick["hardware"]].rent.usd_per_hour
        assert pick["cost"]["usd_per_hour"] == pytest.approx(rent * pick["devices"] * pick["replicas"])
        server = LOAD | {key: pick[key] for key in ("hardware", "devices", "precision")}
        server["kv_dtype"] = pick["kv_cache_type"]
        alone = inference_index.fit(**server | {"concurrency": math.ceil(50 / pick["replicas"])})
        assert (alone["command"], decode(alone)) == (pick["command"], decode(pick))
        if pick["replicas"] > 1:
            fewer = inference_index.fit(**server | {"concurrency": math.ceil(50 / (pick["replicas"] - 1))})
            assert decode(fewer) < 20 or first_token_s(fewer) > 2


def test_without_a_limit_on_the_first_token_sizing_lets_nobody_wait():
    picks = inference_index.recommend(**LOAD | {"concurrency": 5000}, hardware="H100")["picks"]
    assert picks and all(pick["serving"]["waiting"] == 0 and pick["replicas"] > 1 for pick in picks)


def test_ones_own_rent_brings_a_device_in():
    first = inference_index.recommend(**LOAD, rents={"RTX 5080": 0.001})["picks"][0]
    assert (first["hardware"], first["cost"]["rent_source"]) == ("rtx-5080-16gb", None)


@pytest.mark.parametrize(("limit", "value"), [("--min-speed", "5000"), ("--max-ttft", "5ms")])
def test_where_nothing_meets_a_limit_it_is_named_with_the_nearest_setups(limit, value):
    asked = ["recommend", "--model", "Qwen3-32B", "--engine", "vllm", "--concurrency", "50", limit, value]
    found = json.loads(run(*asked, "--format", "json").stdout)
    assert found["picks"] == [] and f"({limit}) fails" in found["summary"]
    assert found["nearest"][0]["missed"] == [limit[2:].replace("-", "_")]
    assert "vllm serve" in run(*asked).stdout


def test_the_fitting_recovers_speeds_and_a_left_out_publisher_does_not_vouch_for_itself():
    def seen(setup, publisher, slower):
        found = predict_serving(shipped_serving(), setup)
        figures = found.decode.value / slower, found.ttft_s.value
        return ServingObservation(setup, setup.tensor_parallel, 0, *figures, publisher, 0, publisher)

    setups = [with_users(setup, 8) for setup in any_setups(45)]
    points = [seen(setup, "ann", 1) for setup in setups[:40]] + [seen(setup, "bo", 3) for setup in setups[40:]]
    assessed = assess_serving(points)
    errors = [miss.error for miss in assessed.misses["publisher"] if miss.seen.publisher == "bo"]
    assert median(errors) > 1.5  # three times as slow is an error of 2
    assert sorted(miss.error for miss in assessed.misses["device"] if miss.seen.publisher == "ann")[20] < 0.15


def test_an_engine_or_a_maker_with_few_runs_gets_a_wider_range():
    def width(hardware, engine):
        speed = fit(hardware, "qwen3-32b", f"--engine {engine} --concurrency 16")["speed"]["decode_tok_s_per_stream"]
        return speed["value"] / speed["low"]

    assert min(width("H200", "sglang"), width("MI300X", "vllm")) > 1.2 * width("H200", "vllm")


def test_a_sizing_that_only_just_meets_the_limit_says_so_and_names_a_surer_one():
    load = {"concurrency": 200, "input_tokens": 1024, "output_tokens": 1024, "min_speed": 20}
    found = inference_index.recommend(model="qwen3-32b", engine="vllm", **load)
    surer = next(pick for pick in found["picks"] if pick["speed"]["decode_tok_s_per_stream"]["low"] >= 20)
    assert "It may fall short, since its range starts at " in found["summary"]
    assert f"{surer['hardware_name']} in {surer['precision']}" in found["summary"].partition("fast enough is")[2]
