"""The site and the terminal give the same documents: shared questions hold static/port/ to perf/ and advice/."""

import json
from random import Random
from urllib.parse import urlencode

import pytest

from inference_index.advice.ask import ask_diagnose, ask_fit, ask_recommend
from inference_index.advice.from_registry import results_from
from inference_index.advice.options import OPTIONS, BadOptions, read_options
from inference_index.advice.sizing import asks_sizing
from inference_index.checks.run import read
from inference_index.domain.engines import engine_of
from inference_index.errors import RegistryError
from inference_index.perf.inputs import SERVING_ENGINES
from inference_index.site.pages.answer_data import PRECISIONS
from inference_index.store.load import load
from inference_index.store.tree import FolderTree
from synthetic import row

ASK = """async (questions) => {
    const { askDevices, askDiagnosis, askFit, askModels, askPurchases, askSizing, catalogue, loadCatalogue, loadModels }
        = await import("../static/ask.js");
    const { RegistryError } = await import("../static/port/options.js");
    await loadCatalogue();
    const answers = [];
    for (const [command, address] of questions) {
        const params = new URLSearchParams(address);
        try {
            if (command === "fit") answers.push((await askFit(params)).document);
            else if (command === "size") answers.push((await askSizing(params)).document);
            else if (command === "diagnose") answers.push((await askDiagnosis(params)).document);
            else if (params.has("model")) answers.push((await askDevices(params, catalogue.devices)).document);
            else if (params.has("budget")) answers.push((await askPurchases(params)).document);
            else answers.push((await askModels(params, await loadModels("recommendable"))).document);
        } catch (error) {
            if (!(error instanceof RegistryError)) throw new Error(`${address}: ${error.stack}`);
            answers.push(error.message);
        }
    }
    return JSON.stringify(answers);
}"""
# For each option: the share of questions that have it, and its values as an address would hold them.
VALUES = {
    "devices": (0.2, ["2", "3", "4"]),
    "memory_gb": (0.05, ["10", "48", "22.5"]),
    "bandwidth": (0.05, ["300", "1,008"]),
    "backend": (0.06, ["Vulkan", "rocm", "CPU"]),
    "ram_gb": (0.4, ["8", "16", "64GB", "256"]),
    "ram_bandwidth": (0.15, ["51.2", "DDR5-6000", "DDR4-3200 8-channel"]),
    "desktop_gb": (0.1, ["0", "2.5"]),
    "precision": (0.25, PRECISIONS),
    "weights_gb": (0.05, ["4.9", "16"]),
    "draft_gb": (0.06, ["1.1"]),
    "context": (0.6, ["512", "4096", "32k", "64k", "128k", "250,000"]),
    "concurrency": (0.2, ["2", "4", "16", "300"]),
    "input_tokens": (0.15, ["1024", "4000", "8k"]),
    "output_tokens": (0.15, ["500", "1k"]),
    "max_ttft": (0.2, ["2", "500ms"]),
    "rents": (0.08, [["rtx-3060-12gb=0.2"]]),
    "kv_dtype": (0.2, ["f16", "bf16", "q8_0", "q4_0", "q5_1", "fp8", "q8_0/q4_0"]),
    "engine": (
        0.35,
        ["llama.cpp", "vllm", "vLLM", "SGLang", "sglang", "Ollama", "ollama", "MLX", "TabbyAPI", "NInfer"],
    ),
    "split_mode": (0.15, ["layer", "tensor"]),
    "ubatch": (0.06, ["256", "4096"]),
    "n_cpu_moe": (0.06, ["0", "10", "999"]),
    "gpu_layers": (0.06, ["0", "20", "999"]),
    "speculation": (0.15, ["mtp", "mtp", "draft", "dflash"]),
    "cpu_cores": (0.1, ["4", "32"]),
    "decode": (0.8, ["2", "9.5", "25", "60", "400"]),
    "prefill": (0.5, ["40", "300", "1,500", "90000"]),
    "build": (0.2, ["5000", "12700"]),
    "power_limit": (0.2, ["120", "450W"]),
    "min_speed": (0.3, ["10", "40"]),
    "budget": (0.4, ["600", "2,500"]),
    "prices": (0.4, [["rtx-3090-24gb=700", "rtx-3060-12gb=200"]]),
    "task": (0.3, ["general", "code", "vision"]),
    "host_usd": (0.3, ["0", "1200"]),
    "sort": (0.5, ["speed", "value"]),
}
OF_THE_MACHINE = {"devices", "memory_gb", "bandwidth", "backend"}
OF_A_PURCHASE = {"budget", "prices", "host_usd", "sort"}


def results_of(root):
    return results_from(read(load(FolderTree(root))))


@pytest.fixture(scope="module")
def results(project_results):
    return project_results


def any_options(random, command, without=()):
    return {
        name: random.choice(values)
        for name, (share, values) in VALUES.items()
        if command in OPTIONS[name].commands and name not in without and random.random() < share
    }


def in_the_terminal(results, command, asked):
    name = "recommend" if command == "size" else command
    ask = {"fit": ask_fit, "recommend": ask_recommend, "diagnose": ask_diagnose}[name]
    try:
        options = read_options(name, asked)
        return json.loads(json.dumps(ask(results, options, lambda remark: None)))
    except RegistryError as error:
        return str(error)


def command_for(asked):
    """The site has a page of its own for what the terminal takes to be a question of sizing."""
    engine = asked.get("engine") and engine_of(asked["engine"]).name
    options = read_options("recommend", asked | {"engine": engine})
    return "size" if options.model and asks_sizing(options) else "recommend"


def on_the_site(page, questions):
    def address(asked):
        return urlencode({OPTIONS[name].parameter: value for name, value in asked.items()}, doseq=True)

    return json.loads(page.evaluate(ASK, [(command, address(asked)) for command, asked in questions]))


def differences(ours, theirs, path=""):
    """Each place where two documents differ, but for the last digits of a float."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in ours | theirs:
            yield from differences(ours.get(key, "absent"), theirs.get(key, "absent"), f"{path}.{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif isinstance(ours, float):
        if ours != theirs and theirs != pytest.approx(ours, rel=1e-9):
            yield path, ours, theirs
    elif ours != theirs or isinstance(ours, bool) != isinstance(theirs, bool):
        yield path, ours, theirs


def same_documents(page, site, results, questions):
    """Those that were not refused."""
    page.goto(f"{site}search/")
    documents = on_the_site(page, questions)
    for (command, asked), theirs in zip(questions, documents, strict=True):
        assert list(differences(in_the_terminal(results, command, asked), theirs))[:3] == [], (command, asked)
    return [each for each in documents if isinstance(each, dict)]


def fit_questions(random, pairs, cards):
    questions = []
    for device, model in pairs:
        asked = {"hardware": [device], "model": model} | any_options(random, "fit")
        if random.random() < 0.1:
            asked["hardware"].append(random.choice([device, *random.sample(cards, 2)]))
        elif "memory_gb" in asked and random.random() < 0.3:
            del asked["hardware"]
        questions.append(("fit", asked))
    return questions


def test_the_questions_draw_on_every_option_that_a_page_can_take():
    assert {"hardware", "model", *VALUES} == {name for name, option in OPTIONS.items() if option.parameter}


def test_fit_on_the_catalogue_and_the_projects_results(page, project_site, results):
    random, catalogue = Random(1), results.catalogue
    cards = [key for key, device in catalogue.devices.items() if device.kind == "discrete"]
    pairs = [
        (random.choice([*catalogue.devices, *["cpu"] * 9]), random.choice(list(catalogue.models))) for _ in range(600)
    ]
    pairs += random.choices(list(results.measurements), k=400)
    questions = fit_questions(random, pairs, cards)
    for _, asked in questions[-100:]:  # at the precisions that only records have
        recorded = [each.precision for each in catalogue.weights[asked["model"]] if each.precision]
        asked["precision"] = random.choice(recorded or PRECISIONS)
    crowded = {"hardware": ["rtx-3090-24gb"], "model": "qwen3-8-27b", "precision": "Q4_K_M", "ubatch": "8192"}
    questions.append(("fit", crowded))
    documents = same_documents(page, project_site, results, questions)

    asked_for = {name for _, asked in questions for name in asked}
    assert asked_for == {name for name, option in OPTIONS.items() if option.parameter and "fit" in option.commands}
    assert {each["verdict"] for each in documents} == {"fits", "tight", "no", "unknown"}
    assert {each["run_mode"] for each in documents} == {"on_device", "experts_in_ram", "layers_in_ram", None}
    assert len({way["kind"] for each in documents for way in each["ways_out"]}) >= 9
    assert len(documents) > 600


def test_diagnose_on_the_projects_results(page, project_site, results):
    random = Random(5)
    pairs = random.choices(list(results.measurements), k=300)
    asked = [{"hardware": [device], "model": model} | any_options(random, "diagnose") for device, model in pairs]
    documents = same_documents(page, project_site, results, [("diagnose", each) for each in asked])

    assert {each["verdict"] for each in documents} == {"slow", "normal", "fast"}
    assert len({cause["kind"] for each in documents for cause in each["causes"]}) == 10
    assert len({change["kind"] for each in documents for change in each["changes"]}) >= 5


def test_recommend_on_the_catalogue_and_the_projects_results(page, project_site, results):
    random = Random(2)
    machines = [["rtx-3060-12gb"], ["rtx-4090-24gb"], ["apple-m4-max-128gb"], ["cpu"], ["radeon-8060s-128gb"]]
    machines += [["rtx-3090-24gb", "rtx-3060-12gb"], ["h100-80gb"]]
    models = ["gpt-oss-20b", "gpt-oss-120b", "qwen3-8-27b", *random.sample(list(results.catalogue.models), 11)]
    questions = [("recommend", {"hardware": each}) for each in machines]
    questions.append(("recommend", {"model": "gpt-oss-120b"}))  # on many devices, with experts in RAM
    questions += [
        ("recommend", {"hardware": each} | any_options(random, "recommend", OF_A_PURCHASE)) for each in machines * 4
    ]
    questions += [("recommend", {"model": each} | any_options(random, "recommend", OF_THE_MACHINE)) for each in models]
    for budget in ("900", "2,500", "12000"):
        asked = any_options(random, "recommend", OF_THE_MACHINE | {"precision"})
        questions.append(("recommend", asked | {"budget": budget}))
    questions = [(command_for(asked), asked) for _, asked in questions]
    documents = same_documents(page, project_site, results, questions)

    assert {name for _, asked in questions for name in asked} >= {"min_speed", *OF_A_PURCHASE}
    groups = {pick["group"] for each in documents for pick in each["picks"]}
    assert groups >= {"usable", "slow", "unscored", "on_device", "experts_in_ram"}
    roles = {pick["role"] for each in documents for pick in each.get("shortlist", ())}
    assert roles >= {"best", "faster", "stretch", "rig", "complete"}


def test_serving_and_sizing_on_the_projects_results(page, project_site, results):
    random, questions = Random(4), []
    served = [(pair, each) for pair, found in results.measurements.items() for each in found if each.load]
    for (device, model), each in random.sample(served, 100):
        asked = {"hardware": [device], "model": model, "engine": each.engine, "precision": each.precision}
        asked |= {"devices": each.devices, "concurrency": random.choice([each.streams, each.streams, 900])}
        asked |= random.choice([{"context": each.context}, {"input_tokens": each.context}])
        asked |= random.choice([{}, {"output_tokens": each.output_tokens}])
        if each.engine in SERVING_ENGINES:
            questions.append(("fit", {name: value for name, value in asked.items() if value}))
    load = {"concurrency": "200", "input_tokens": "1024", "output_tokens": "1024"}
    for model in ("gpt-oss-120b", "qwen3-32b"):
        questions.append(("size", {"model": model, "min_speed": "30", "max_ttft": "2"} | load))
    for limits in ({"min_speed": "5000"}, {"max_ttft": "1ms"}, {"budget": "90,000"}, {"rents": ["l4-24gb=0.01"]}):
        cards = {"hardware": ["h100-80gb", "l4-24gb", "rtx-5090-32gb"], "engine": "SGLang"}
        questions.append(("size", {"model": "qwen3-32b"} | load | cards | limits))
    documents = same_documents(page, project_site, results, questions)

    fits = [each for each in documents if each.get("serving")]
    assert {each["speed"]["ttft_basis"] for each in fits} == {"measured", "predicted"}
    assert {each["serving"]["waiting"] > 0 for each in fits} == {True, False}
    assert {bool(each["nearest"]) for each in documents if "curves" in each} == {True, False}


def test_fit_where_runs_fail_disagree_or_lie_far_out(page, publish, registry):
    def deploy(name, rows, *arguments, **recipe):
        launch = {"launch__arguments": ["llama-server", "-ngl", "99", *arguments], "engine__name": "llama.cpp"}
        registry.deploy(name, rows, {"source__submitter": name}, **launch, **recipe)

    filled = [
        row(1, 512, 130),
        row(1, 4096, 110, prefill=3000),
        row(1, 32768, 70, prefill=2000),
        row(4, 4096, stream=60),
    ]
    deploy("ann", [*filled, row(2, 65536, outcome="oom"), row(1, 250_000)], "-ctk", "q8_0", "-ctv", "q8_0")
    deploy("bo", [row(1, 512, 120), row(1, 4096, 105), row(1, 65536, outcome="oom"), row(1, 131072, 30)])
    deploy("cy", [row(1, 8192, 12), row(1, 32768, outcome="timeout")])
    deploy("di", [row(1, 4096, 190)], "-md", "draft.gguf")
    deploy("ed", [row(1, 4096, 20)], "-ngl", "20")
    for mode, name in (("layer", "fay"), ("tensor", "gus")):
        deploy(name, [row(1, 4096, 100 + len(mode))], "-sm", mode, hardware_count=2, serving__tensor_parallel=None)
    results = results_of(registry.root)
    questions = fit_questions(Random(3), [("card-24gb", "tiny-8b")] * 400, ["card-24gb", "rtx-3060-12gb"])
    for mode in ("layer", "tensor"):
        asked = {"hardware": ["card-24gb"], "model": "tiny-8b", "devices": "2", "context": "4096", "split_mode": mode}
        questions.append(("fit", asked))
    documents = same_documents(page, publish(registry.root), results, questions)

    assert {note["kind"] for each in documents for note in each["notes"]} >= {"outlier", "out_of_memory"}
    assert {run["kind"] for each in documents for run in each["evidence"]} >= {"filled", "failed", "reported"}
    assert [each["speed"]["sweep_ids"] for each in documents[-2:]] == [["fay-sweep"], ["gus-sweep"]]


@pytest.mark.parametrize(
    "bad",
    [
        {"context": "0", "concurrency": "-1", "devices": "9999999", "ram_gb": "lots", "kv_dtype": "q9"},
        {"context": "4.5", "concurrency": "2.5", "split_mode": "row", "ram_gb": "32768", "backend": "banana"},
        {"ram_bandwidth": "3200", "draft_gb": "-1", "memory_gb": "0", "ubatch": "0", "bandwidth": "8GiB"},
    ],
)
def test_a_value_that_the_terminal_refuses_is_refused_and_named(page, publish, registry, bad):
    page.goto(f"{publish(registry.root)}search/")
    questions = [("fit", {"hardware": ["card-24gb"], "model": "tiny-8b", name: value}) for name, value in bad.items()]
    for (name, value), (_, asked), refusal in zip(bad.items(), questions, on_the_site(page, questions), strict=True):
        with pytest.raises(BadOptions):
            read_options("fit", asked)
        assert f"“{value}” will not do for “{OPTIONS[name].label}”" in refusal
