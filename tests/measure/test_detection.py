"""What `index measure` takes from the server and the machine. The servers and the machine here are synthetic."""

import pytest

from contributing import Scratch
from gguf_files import write_gguf
from inference_index.catalogue.devices import match_device
from inference_index.catalogue.machine import DetectedMachine
from inference_index.measure import server as server_module
from inference_index.measure import subject
from inference_index.measure.gpu import Gpus
from measure.scripted_server import ScriptedServer, unpredicted

GRID = "--context 128 --concurrency 1 --output-tokens 4 --samples 1"
NAMED = "--hardware 'RTX 4090' --model acme/Tiny-8B --params 8"


def use_machine(monkeypatch, *gpus):
    cpu = match_device("AMD Ryzen 9 7950X", ram_gb=64).device
    machine = DetectedMachine(tuple(match_device(name).device for name in gpus), cpu, 64)
    monkeypatch.setattr(subject, "detect", lambda: machine)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    for name in ("INDEX_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(Gpus, "find", lambda count: Gpus())
    use_machine(monkeypatch, "RTX 4090")
    return unpredicted(Scratch(tmp_path))


def llama_server(file, **props):
    listed = {"id": "default", "owned_by": "llamacpp", "meta": {"n_params": 8_190_000_000, "size": 8_700_000_000}}
    props |= {"build_info": "b9000-abc1234", "model_path": f"/home/ann/models/{file}"}
    return ScriptedServer(pages={"/v1/models": {"data": [listed]}, "/props": props})


def ollama(*loaded, size_vram=6e9):
    tags = {"qwen3:8b": "8.2B", "llama3.2:3b": "3.2B"}
    models = [
        {"name": tag, "details": {"parameter_size": size, "quantization_level": "Q4_K_M"}} for tag, size in tags.items()
    ]
    pages = {
        "/v1/models": {"data": [{"id": tag, "owned_by": "library"} for tag in tags]},
        "/api/version": {"version": "0.24.0"},
        "/api/tags": {"models": models},
        "/api/ps": {"models": [{"name": tag, "size": 6e9, "size_vram": size_vram} for tag in loaded]},
    }
    return ScriptedServer(pages=pages)


def tabby():
    listed = [{"id": name, "owned_by": "tabbyAPI"} for name in ("Tiny-8B-exl3", "Qwen3-8B-exl3")]
    return ScriptedServer(pages={"/v1/models": {"data": listed}}, answers_as="Qwen3-8B-exl3")


def measure(scratch, server, options="", code=0):
    with server:
        return scratch.run(f"measure --endpoint {server.url} {GRID} {options}", code=code).stderr


def recorded(scratch):
    recipe, instance = scratch.only("recipe"), scratch.only("model-instance")
    return recipe["hardware_id"], instance["model_id"], instance["weights"]["precision"], recipe["engine"]["name"]


def test_with_a_llama_server_running_no_option_is_needed(scratch, monkeypatch):
    with ScriptedServer(pages={"/v1/models": "another program"}) as other, llama_server("Qwen3-8B-Q8_0.gguf") as server:
        monkeypatch.setattr(server_module, "USUAL_ENDPOINTS", (other.url, server.url))
        said = scratch.run("measure").stderr
    assert recorded(scratch) == ("rtx-4090-24gb", "qwen3-8b", "Q8_0", "llama.cpp")
    assert "Qwen3 8B, Q8_0" in said.replace("3-8B", "3 8B")
    assert scratch.only("speed-sweep")["source"]["kind"] == "acceptance-run"
    assert b"/home/ann" not in b"".join(path.read_bytes() for path in scratch.root.rglob("*.json"))


def test_with_no_server_it_says_where_it_looked(scratch, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "opensesame")  # which goes only to a server that the user named
    with ScriptedServer(api_key="opensesame") as locked:
        monkeypatch.setattr(server_module, "USUAL_ENDPOINTS", (locked.url,))
        assert f"No server lists its models at {locked.url}" in scratch.run("measure", code=2).stderr


@pytest.mark.parametrize(
    ("size_vram", "device", "offload"),
    [(6e9, "rtx-4090", None), (4.5e9, "rtx-4090", "25% of the model in system RAM"), (0, "7950x", None)],
)
def test_ollama_says_which_model_is_loaded_and_where(scratch, size_vram, device, offload):
    measure(scratch, ollama("qwen3:8b", size_vram=size_vram))
    hardware, *rest = recorded(scratch)
    assert (device in hardware, rest) == (True, ["qwen3-8b", "Q4_K_M", "ollama"])
    assert scratch.only("recipe")["serving"].get("offload") == offload


@pytest.mark.parametrize(
    ("options", "message"), [("", "name one with --served-model"), ("--served-model other", "no model 'other'")]
)
def test_of_several_models_one_must_be_named(scratch, options, message):
    assert message in measure(scratch, ollama(), options, code=1)


def test_unlike_gpus_are_asked_about_and_like_ones_counted(scratch, monkeypatch):
    use_machine(monkeypatch, "RTX 4090", "RTX 3090")
    assert "--hardware" in measure(scratch, llama_server("Qwen3-8B-Q8_0.gguf"), code=2)
    use_machine(monkeypatch, "RTX 3090", "RTX 3090")
    assert "--devices" in measure(scratch, ollama("qwen3:8b"), code=2)
    measure(scratch, llama_server("Qwen3-8B-Q8_0.gguf"))
    assert scratch.only("recipe")["hardware_count"] == 2


def test_a_remote_servers_device_is_not_this_machines(scratch):
    assert "--hardware" in measure(scratch, llama_server("Qwen3-8B-Q8_0.gguf"), "--remote", code=2)


def test_the_server_gives_the_engine_and_the_precision(scratch):
    measure(scratch, llama_server("tiny-8b.gguf", model_ftype="Q4_K - Medium"), NAMED)
    assert recorded(scratch)[2:] == ("Q4_K_M", "llama.cpp")


def test_weights_of_another_width_are_refused(scratch):
    server = llama_server("Tiny-8B-Q8_0.gguf")
    assert "runs Q8_0 weights, but the recipe has Q4_K_M" in measure(scratch, server, f"{NAMED} --precision Q4_K_M", 1)
    assert (server.requests, scratch.files()) == ([], {})


@pytest.mark.parametrize(
    ("file", "options", "mismatch"),
    [
        ("Tiny-8B-Q4_0.gguf", f"{NAMED} --precision Q4_K_M", "runs Q4_0 weights"),
        (
            "x-Q8_0.gguf",
            "--hardware 'RTX 4090' --model acme/Big --params 70 --served-model default",
            "8.19B parameters",
        ),
        ("Qwen3-8B-Q8_0.gguf", "--model meta-llama/Llama-3.1-8B-Instruct --served-model default", "runs Qwen3-8B"),
        ("Tiny-8B-Q8_0.gguf", f"{NAMED} --engine vllm", "is llama.cpp"),
        ("Tiny-8B-Q8_0.gguf", f"{NAMED} --engine ik_llama.cpp", None),
    ],
)
def test_a_server_that_differs_from_the_recipe_is_no_acceptance_evidence(scratch, file, options, mismatch):
    said = measure(scratch, llama_server(file), options)
    sweep = scratch.only("speed-sweep")
    assert (bool(sweep["accepted_at"]), "no acceptance evidence" in said) == (not mismatch, bool(mismatch))
    assert (mismatch or "") in sweep["source"].get("mismatch", "")


def test_a_model_that_did_not_answer_is_not_recorded(scratch):
    said = measure(scratch, tabby(), f"{NAMED} --precision 4bpw", code=1)
    assert "asked for 'Tiny-8B-exl3' but answered with 'Qwen3-8B-exl3'" in said
    assert scratch.files() == {}


def test_the_model_that_answered_is_recorded(scratch):
    measure(scratch, tabby(), "--model Qwen/Qwen3-8B --precision 4bpw --served-model Tiny-8B-exl3")
    sweep = scratch.only("speed-sweep")
    assert (sweep["source"]["served_model_id"], recorded(scratch)[3]) == ("Qwen3-8B-exl3", "tabbyapi")
    assert sweep["accepted_at"]


def test_a_run_that_shows_no_speed_is_no_acceptance_evidence(scratch):
    server = ScriptedServer(model="tiny-8b", buffered=True, real_time=True, decode_tok_s=30, first_chunk_tokens=4)
    assert "came all at once" in measure(scratch, server, f"{NAMED} --precision BF16 --engine vllm")
    assert scratch.only("speed-sweep")["accepted_at"] is None


def test_vllm_names_the_weights_behind_an_alias(scratch):
    listed = {"id": "default", "owned_by": "vllm", "root": "Qwen/Qwen3-8B"}
    pages = {"/v1/models": {"data": [listed]}, "/version": {"version": "0.35.0"}}
    measure(scratch, ScriptedServer(pages=pages), "--precision BF16")
    assert recorded(scratch) == ("rtx-4090-24gb", "qwen3-8b", "BF16", "vllm")


@pytest.mark.parametrize("page", ["/server_info", "/get_server_info"])
def test_sglang_names_its_weights_quantisation_and_devices(scratch, monkeypatch, page):
    use_machine(monkeypatch, "RTX 4090", "RTX 4090")
    info = {"version": "1.0.1", "model_path": "Qwen/Qwen3-8B", "quantization": "fp8", "tp_size": 2}
    measure(scratch, ScriptedServer(pages={"/v1/models": {"data": [{"id": "default"}]}, page: info}))
    assert recorded(scratch) == ("rtx-4090-24gb", "qwen3-8b", "fp8", "sglang")
    assert scratch.only("recipe")["hardware_count"] == 2


@pytest.mark.parametrize("listed", [[], [{"id": "mlx-community/Llama-3.2-3B-Instruct-4bit"}]])
def test_an_mlx_server_is_asked_for_a_hub_model_that_it_does_not_list(scratch, listed):
    hub = "mlx-community/Qwen3-8B-4bit"
    options = f"--hardware 'M4 Max 128GB' --engine mlx-lm --precision 4bit --served-model {hub}"
    measure(scratch, ScriptedServer(pages={"/v1/models": {"data": listed}}, answers_as=hub), options)
    assert recorded(scratch)[1:] == ("qwen3-8b", "4bit", "mlx-lm")
    assert (
        scratch.only("model-instance")["repository"] == scratch.only("speed-sweep")["source"]["served_model_id"] == hub
    )


@pytest.mark.parametrize(
    ("script", "message"),
    [({"fault": lambda request: (404, "no such model")}, "no such model"), ({"answers_as": "listed"}, "answered with")],
)
def test_an_unlisted_model_that_does_not_answer_is_not_recorded(scratch, script, message):
    options = f"{NAMED} --precision BF16 --engine mlx-lm --served-model acme/Tiny-8B"
    assert message in measure(scratch, ScriptedServer(model="listed", **script), options, code=1)
    assert scratch.files() == {}


def serving_file(path, params):
    listed = {"id": path.name, "owned_by": "llamacpp", "meta": {"n_params": params}}
    props = {"build_info": "b9000-abc1234", "model_path": str(path)}
    return ScriptedServer(pages={"/v1/models": {"data": [listed]}, "/props": props})


@pytest.mark.parametrize("file", ["model.gguf", "sha256-" + "ab" * 32])
def test_a_gguf_file_is_named_by_its_header(scratch, tmp_path_factory, file):
    path = write_gguf(tmp_path_factory.mktemp("private") / file, name="Qwen3 8B", tokens=10)
    measure(scratch, serving_file(path, 1_000_000))
    assert recorded(scratch) == ("rtx-4090-24gb", "qwen3-8b", "Q8_0", "llama.cpp")
    assert str(path.parent).encode() not in b"".join(scratch.files().values())


@pytest.mark.parametrize(
    ("name", "params", "options"),
    [("Our own", 10**6, ""), ("Qwen3 8B", 10**9, ""), ("Qwen3 8B", 10**6, "--remote --hardware 'RTX 4090'")],
    ids=["unknown model", "another file", "another machine"],
)
def test_a_header_that_may_not_be_the_served_models_is_not_taken(scratch, tmp_path_factory, name, params, options):
    path = write_gguf(tmp_path_factory.mktemp("private") / "model.gguf", name=name, tokens=10)
    assert "--model" in measure(scratch, serving_file(path, params), options, code=2)
