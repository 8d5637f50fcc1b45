"""A command does what its answer says."""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import httpx
import pytest

import inference_index
from asking import empty_folder, fit, notes, text  # noqa: F401
from gguf_files import write_runnable_gguf
from inference_index.advice.choice import choose
from inference_index.advice.options import Options
from inference_index.advice.query import Query
from inference_index.advice.results import built_in_results
from inference_index.catalogue.catalogue import built_in_catalogue
from inference_index.catalogue.speculators import all_speculators
from inference_index.domain.engines import engine_of
from inference_index.launch.invocation import invocation_in
from inference_index.launch.meaning import facts_of
from inference_index.launch.settings import invocation_settings
from inference_index.perf.inputs import Machine, OffloadPlan
from inference_index.perf.memory import estimate_memory, weight_parts_mib

CATALOGUE = built_in_catalogue()
TOOLS = Path(__file__).parents[2] / ".tools/bin"


@pytest.fixture(scope="module")
def answers():
    """Every model with every engine that gets a command, on seeded machines and with seeded options."""
    random, found = Random(4), []
    roomy = [each for each in CATALOGUE.devices.values() if each.memory_gib >= 12]
    macs = [each for each in roomy if each.vendor == "apple"]
    others = [each for each in roomy if each.vendor in ("nvidia", "amd", "intel")]
    for model in CATALOGUE.models.values():
        for engine in ("llama.cpp", "llama.cpp", "Ollama", "vLLM", "SGLang", "MLX"):
            device = random.choice(macs if engine == "MLX" else roomy if engine == "llama.cpp" else others)
            rare = {
                "context": [2048, 32768, 131072],
                "concurrency": [4],
                "devices": [2, 3, 4] if device.kind == "discrete" else [1],
                "kv_dtype": ["q8_0", "q4_0", "q8_0/q4_0", "fp8", "bf16"],
                "split_mode": ["layer", "tensor"],
                "ram_gb": [64, 256] if device.kind == "discrete" else [None],
                "ubatch": [2048],
                "draft_gb": [0.5],
                "speculation": ["mtp", "draft", "dflash"],
                "cpu_cores": [6],
            }
            asked = {name: random.choice(values) for name, values in rare.items() if random.random() < 0.3}
            answer = inference_index.fit(hardware=device.id, model=model.id, engine=engine, **asked)
            if answer["command"]:
                found.append(answer)
    return found


def test_our_launch_reader_finds_the_answers_setup_in_its_command(answers):
    assert len(answers) > 600 and len({answer["engine"] for answer in answers}) == 5
    for answer in answers:
        engine, command = engine_of(answer["engine"]), answer["command"].splitlines()[0]
        settings = invocation_settings(engine, invocation_in(command))
        facts = facts_of(engine, settings)
        assert facts.streams == answer["concurrency"] - (answer["serving"] or {}).get("waiting", 0), command
        assert (facts.cache_type or "f16") == answer["kv_cache_type"], command
        if engine.name != "MLX":  # it has no flag for the context
            assert facts.context == answer["context_tokens"], command
        if engine.name != "Ollama":  # it places the layers itself
            assert_same_split(answer, facts)
        if answer["speculation"]:
            assert facts.speculates and facts.speculation.draft_tokens in (None, answer["speculation"]["draft_tokens"])
        assert_same_weights(answer, settings)


def assert_same_split(answer, facts):
    command, plan = answer["command"], answer["offload"] or {}
    if answer["engine"] == "llama.cpp":
        assert bool(facts.splits_tensors) == (answer["split_mode"] == "tensor"), command
        assert facts.split is None or facts.split.devices == answer["devices"], command
        assert facts.offload.cpu_moe_layers == plan.get("n_cpu_moe"), command
        if plan.get("gpu_layers") is not None:
            assert facts.offload.gpu_layers == plan["gpu_layers"], command
        elif CATALOGUE.devices[answer["hardware"][0]].kind != "cpu":
            assert facts.offload.gpu_layers > CATALOGUE.models[answer["model"]].layers, command
    elif answer["devices"] > 1:
        cards = facts.split.tensor if answer["split_mode"] == "tensor" else facts.split.pipeline
        assert cards == facts.split.devices == answer["devices"], command


def assert_same_weights(answer, settings):
    model, precision, command = CATALOGUE.models[answer["model"]], answer["precision"], answer["command"]
    holding = [each.repository for each in model.file_lists if precision in each.files] or [model.gguf_repository]
    if answer["engine"] == "Ollama":
        assert command.split()[-1] in (model.ollama, *(f"hf.co/{each}:{precision}" for each in holding)), command
        return
    source = settings.get("model") or settings.get("model_file") or shlex.split(command)[2]
    if source.startswith("PATH/TO/"):
        assert "placeholder" in notes(answer) and precision in source, command
    elif answer["engine"] == "llama.cpp":
        if answer["speculation"]:  # the head may come only inside other weights
            holding = [*holding, *(each.weights_repository for each in all_speculators()[model.key])]
        repository, _, tag = source.partition(":")
        assert repository in holding and tag in (precision, ""), command
    elif precision in model.quantised_repositories and precision != model.native_precision:
        assert source == model.quantised_repositories[precision], command
    else:
        loaded = "FP8" if "--quantization fp8" in command else model.native_precision or "BF16"
        assert (source, loaded) == (model.repository, precision), command


def test_an_offload_leaves_room_for_a_desktop_and_is_the_least_that_does():
    machine = Machine((CATALOGUE.devices["rtx-3060-12gb"],))
    planned = [choose(Query(built_in_results(), Options(), machine, model)) for model in CATALOGUE.models.values()]
    planned = [each.setup for each in planned if each.offload_planned]
    assert len(planned) > 50
    for setup in planned:
        plan = setup.offload
        less = OffloadPlan(plan.n_cpu_moe - 1)
        if plan.gpu_layers is not None:
            less = replace(plan, gpu_layers=plan.gpu_layers + 1)
        assert estimate_memory(setup).verdict == "fits", setup.model.id
        assert estimate_memory(replace(setup, offload=less)).verdict != "fits", setup.model.id


@pytest.mark.parametrize("cards", ["2x RTX 3090", "RTX 3090 + RTX 3060", "RTX 3060 + RTX 3090", "3x RTX 3060"])
@pytest.mark.parametrize("model_id", ["gpt-oss-120b", "qwen3-235b-a22b", "glm-4-5-air"])
def test_no_card_overflows_when_some_experts_are_in_ram(cards, model_id):
    answer = fit(cards, model_id, "--ram-gb 256")
    devices = tuple(CATALOGUE.devices[key] for key in answer["hardware"])
    setup = choose(Query(built_in_results(), Options(), Machine(devices, 256), CATALOGUE.models[model_id])).setup
    model, (shared, experts, _) = setup.model, weight_parts_mib(setup)
    counts = [int(count) for count in re.search(r"-ts (\S+)", answer["command"])[1].split(",")]
    assert sum(counts) == model.layers + 1  # llama.cpp deals out the output layer too
    first = 0
    for device, count in zip(devices, counts, strict=True):
        with_experts = len([n for n in range(first, first + count) if setup.offload.n_cpu_moe <= n < model.layers])
        held = with_experts * experts / (model.layers - model.first_expert_layer)
        held += count * (shared + answer["kv_cache_mib"]) / model.layers
        held += (answer["ubatch"] - 512) * 1.25  # the buffers of a larger micro-batch
        assert 0.6 * device.usable_mib < held < device.usable_mib - 950
        first += count


@pytest.mark.parametrize(
    ("hardware", "model", "options", "words"),
    [
        ("M4 Max", "Qwen3.6-35B-A3B", "--engine mlx", "mlx_lm.server --model mlx-community/Qwen3.6-35B-A3B-4bit"),
        ("M4 Max", "Qwen3-14B", "--engine mlx", "mlx_lm.server --model PATH/TO/Qwen3-14B-4-bit"),
        ("RTX 4090", "Qwen3-30B-A3B", "--precision nf4", "vllm serve Qwen/Qwen3-30B-A3B --quantization bitsandbytes"),
        ("RTX 4090", "gpt-oss-20b", "--precision Q4_K_M", "-hf unsloth/gpt-oss-20b-GGUF:Q4_K_M"),
        (
            "H100",
            "Qwen3-8B",
            "--context 128k",
            "--rope-scale 4 --yarn-orig-ctx 32768 --override-kv qwen3.context_length",
        ),
        ("H100", "Llama 3.3 70B", "--devices 3 --engine vllm", "--pipeline-parallel-size 3"),
        ("H100", "Qwen3-8B", "--engine sglang --kv-dtype fp8", "--kv-cache-dtype fp8_e4m3"),
        ("M4 16GB", "Qwen3-8B", "", "--cache-ram "),
        ("RTX 3090", "gpt-oss-120b", "--ram-gb 42 --ubatch 512", "--cache-ram 1536"),
        ("RTX 4090", "gemma-4-12B-it", "", "--no-mmproj"),
        ("RTX 4090", "Qwen3-8B", "--engine ollama --context 32k", "OLLAMA_CONTEXT_LENGTH=32768 "),
        ("RTX 4090", "Qwen3-8B", "--kv-dtype q8_0/q4_0", "-fa on -ctk q8_0 -ctv q4_0"),
    ],
)
def test_a_command_has_the_flags_that_its_setup_needs(hardware, model, options, words):
    assert words in fit(hardware, model, options)["command"]


@pytest.mark.parametrize(("engine", "flag"), [("vllm", "--hf-overrides"), ("sglang", "--json-model-override-args")])
def test_servers_get_yarn_settings_past_the_trained_context(engine, flag):
    words = shlex.split(fit("H100", "Qwen3-8B", f"--context 128k --engine {engine}")["command"])
    overrides = json.loads(words[words.index(flag) + 1])
    rope = overrides["rope_parameters"]
    assert overrides["max_position_embeddings"] == rope["factor"] * rope["original_max_position_embeddings"] == 131072
    assert flag not in fit("H100", "Qwen3-8B", f"--context 32k --engine {engine}")["command"]


def test_each_model_with_a_yarn_limit_has_what_its_commands_need():
    stretched = [model for model in CATALOGUE.models.values() if model.scaled_context]
    assert stretched and all(model.gguf_architecture and model.rope_theta for model in stretched)


def test_vllms_share_of_memory_holds_the_model_and_leaves_the_desktop_its_part():
    def share(hardware, model, options):
        command = fit(hardware, model, f"--engine vllm {options}")["command"]
        return command and float(command.partition("--gpu-memory-utilization ")[2])

    two_cards = "--devices 2 --precision BF16 --context"
    shares = [share("H100", "Llama-3.3-70B-Instruct", f"{two_cards} {tokens}") for tokens in (8192, 50000, 62000)]
    assert shares == [0.92, 0.95, None]
    assert share("RTX 3060", "Qwen3-0.6B", "") < 1 - 1229 / 12288


def test_tensor_parallelism_gives_unlike_cards_equal_parts():
    answer = fit("RTX 3090 + RTX 3060", "Qwen3-14B", "--engine vllm --precision BF16")
    assert (answer["capacity_mib"], answer["verdict"], answer["command"]) == (24 * 1024, "no", None)


@pytest.mark.parametrize(
    ("hardware", "model", "options", "why"),
    [
        ("Tesla P40", "Qwen3-8B", "--engine vllm", "does not run on Pascal"),
        ("RX 7900 XTX", "Qwen3-8B", "--engine sglang", "does not run on RDNA 3"),
        ("Ryzen 9 7950X", "Qwen3-8B", "--engine vllm", "needs a GPU"),
        ("Tesla T4", "Qwen3-0.6B", "--engine vllm --kv-dtype fp8", "no fp8 kernels for Turing"),
        ("RTX 4090 + RX 7900 XTX", "Qwen3-8B", "--engine vllm", "cards of two makers"),
        ("RTX 4090", "Qwen3-8B", "--engine vllm --kv-dtype q8_0", "vLLM has no q8_0 KV cache"),
        ("M4 Max", "Qwen3-8B", "--kv-dtype fp8", "llama.cpp has no fp8 KV cache"),
        ("RTX 4090", "GLM-4.7-Flash", "--kv-dtype q8_0/q4_0", "latent attention needs one KV cache type"),
        ("RTX 4090", "Qwen3-0.6B", "--concurrency 300 --context 128", "at most 256 streams"),
        ("RTX 4090", "Qwen3-8B", "--engine ollama --context 64k", "limit of 40,960 tokens with Ollama"),
        ("H100", "Llama 3.3 70B", "--devices 3 --engine vllm --split-mode tensor", "64 attention heads among 3"),
    ],
)
def test_where_nothing_would_start_there_is_a_reason_and_no_command(hardware, model, options, why):
    answer = fit(hardware, model, options)
    assert (answer["verdict"], answer["command"], answer["speed"]) == ("no", None, None)
    assert why in text(hardware, model, options)


@pytest.mark.parametrize(
    ("hardware", "model", "options", "kind"),
    [
        ("RTX 4090 + RX 7900 XTX", "Qwen3-32B", "", "vulkan"),
        ("RTX 4090", "Qwen3-8B", "--kv-dtype q8_0/q4_0", "slow_cache"),
        ("RTX 4090", "Qwen3-8B", "--kv-dtype q5_1", "slow_cache"),
        ("RTX 3090", "gpt-oss-120b", "", "prompt_cache"),
        ("M4 Max 64GB", "gpt-oss-120b", "--devices 2", "no_command"),
        ("RTX 4090", "Qwen3-8B", "--engine tabbyapi", "no_command"),
    ],
)
def test_what_a_reader_must_know_of_a_command_is_said(hardware, model, options, kind):
    assert notes(fit(hardware, model, options)) == {kind}


@pytest.fixture(scope="module")
def llama_server():
    program = shutil.which("llama-server", path=f"{os.environ['PATH']}{os.pathsep}{TOOLS}")
    if not program:
        pytest.skip("needs llama-server on PATH; .ci/run installs one")
    return program


def test_llama_server_knows_every_flag_that_we_print(answers, llama_server):
    usage = subprocess.run([llama_server, "--help"], capture_output=True, text=True, check=True).stdout
    commands = [shlex.split(answer["command"]) for answer in answers if answer["engine"] == "llama.cpp"]
    flags = {word for words in commands for word in words if re.fullmatch(r"--?[a-z][a-z-]*", word)}
    assert len(flags) >= 18 and flags <= set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", usage))
    allowed = re.search(r"allowed values: (.+)", usage)[1].split(", ")
    assert set(engine_of("llama.cpp").cache_types) <= set(allowed)


def test_a_cpu_command_starts_llama_server_with_the_answers_context_and_streams(llama_server, tmp_path):
    file = write_runnable_gguf(tmp_path / "a tiny model.gguf")
    answer = inference_index.fit(hardware="cpu", ram_gb=8, config=file, context=1024, concurrency=2, kv_dtype="q8_0")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    words = [llama_server, *shlex.split(answer["command"])[1:], "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            slots = slots_once_up(server, port)
        finally:
            server.kill()
    assert [slot["n_ctx"] for slot in slots] == [1024, 1024]


def slots_once_up(server, port):
    for _ in range(600):
        assert server.poll() is None, "llama-server refused the command"
        try:
            return httpx.get(f"http://127.0.0.1:{port}/slots", trust_env=False).raise_for_status().json()
        except httpx.HTTPError:
            time.sleep(0.1)
    pytest.fail("llama-server did not come up")
