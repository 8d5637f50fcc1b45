"""From what a contributor says was run to a recipe, with every record that it needs."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from inference_index.contribute.credit import Credit
from inference_index.contribute.disagreements import disagreements
from inference_index.contribute.draft import Draft, MissingOptions
from inference_index.contribute.hardware import SettledDevice, choose_hardware
from inference_index.contribute.hardware_record import StatedDevice
from inference_index.contribute.ids import new_recipe_id
from inference_index.contribute.launched import Launched, stored_command
from inference_index.contribute.model_records import HUB
from inference_index.contribute.options import UNSTATED, DeploymentOptions, engine_block
from inference_index.contribute.recipe_weights import find_weights
from inference_index.domain.backends import backend_name
from inference_index.domain.engines import engine_name, engine_of, misspelt_engine
from inference_index.domain.fingerprints import fingerprint
from inference_index.domain.names import slug
from inference_index.importers.result import Setup
from inference_index.launch.facts import ALL_LAYERS, RunFacts, Split
from inference_index.launch.reader import tool_facts
from inference_index.readings.status import image_digest
from inference_index.records.loose import Data, stated

T = TypeVar("T")
_FLAGS_IN_IDS = {
    "gpu_layers": "ngl",
    "n_cpu_moe": "ncmoe",
    "pipeline_parallel": "pp",
    "expert_parallel": "ep",
    "replicas": "dp",
}


class Parts(NamedTuple):
    hardware_id: str
    instance_id: str
    engine: str


def find_recipe(draft: Draft, options: DeploymentOptions, credit: Credit | None = None, setup: Setup = UNSTATED) -> str:
    """The recipe's id, with any new records put in the draft.

    `setup` is what a file or a server states; options win over it. MissingOptions lists all that neither gives.
    """
    credit = credit or Credit()
    recipe_id = draft.recipe_id(options.recipe) if options.recipe else _match(draft, options, credit, setup)
    draft.warnings += disagreements(draft, draft.get("recipe", recipe_id), setup, options)
    return recipe_id


def find_device(draft: Draft, options: DeploymentOptions, credit: Credit, name: str | None, mib: int | None) -> str:
    """The device that the options name, else the one that a file calls `name`."""
    if not options.hardware and (not name or " + " in name):
        meaning = 'the device, such as "RTX 4090"'
        if name:
            meaning += f"; the file has {name}"
        raise MissingOptions({"--hardware": meaning})
    wanted = StatedDevice(
        options.hardware or name or "", options.vram_gb, mib, options.vendor, ram_gb=credit.rig.get("ram_gb")
    )
    device = choose_hardware(draft, wanted, credit, whole=not options.hardware)
    note_size(draft, device)
    return device.id


def note_size(draft: Draft, device: SettledDevice) -> None:
    """So that the sweep which follows can say that its device's memory size was not stated."""
    if device.size_stated:
        draft.assumed_sizes.discard(device.id)
    else:
        draft.assumed_sizes.add(device.id)


def _match(draft: Draft, options: DeploymentOptions, credit: Credit, setup: Setup) -> str:
    command = stored_command(draft, options.command, options.engine or setup.engine)
    missing: dict[str, str] = {}

    def attempt(find: Callable[[], T]) -> T | None:
        try:
            return find()
        except MissingOptions as error:
            missing.update(error.wanted)
            return None

    hardware_id = attempt(lambda: find_device(draft, options, credit, setup.device, setup.device_memory_mib))
    engine = options.engine or command.engine or setup.engine
    instance_id = attempt(lambda: find_weights(draft, options, credit, setup, command, engine))
    if not engine:
        missing["--engine"] = "the inference engine, such as llama.cpp or vllm"
    if not (hardware_id and instance_id and engine):
        raise MissingOptions(missing)

    if guess := misspelt_engine(engine):
        draft.warnings.append(f"`{engine}` is no engine that this tool knows. {guess}")
    return recipe_of(draft, Parts(hardware_id, instance_id, engine), options, credit, setup, command)


def recipe_of(
    draft: Draft, parts: Parts, options: DeploymentOptions, credit: Credit, setup: Setup, command: Launched
) -> str:
    """The recipe of these parts under these conditions, with a new record if need be."""
    hardware_id, instance_id, engine = parts
    launched = command.facts.split.devices if command.facts.split else None
    devices = options.devices or launched or setup.device_count or 1
    serving = serving_of(options, command.facts, setup, engine, devices)
    launch = dict(command.launch)
    if launch["kind"] != "reference":
        launch["accelerator_backend"] = draft.get("hardware", hardware_id)["accelerator_backend"]
    wanted = {
        "model_instance_id": instance_id,
        "hardware_id": hardware_id,
        "hardware_count": devices,
        "engine": {"name": engine.lower(), "version": None, "graph_mode": None} | engine_block(options, setup),
        "launch": launch,
        "serving": serving,
        "metadata": stated({"variant": options.variant}),
    }
    identity = recipe_identity(wanted)
    for key, recipe in draft.where("recipe", _build_on_device, _build_on_device(wanted)).items():
        if recipe_identity(recipe) == identity:
            return key
    return create_recipe(draft, wanted, options.description, credit)


def _build_on_device(recipe: Data) -> object:
    """Few recipes share this much, however large a set is."""
    return recipe["model_instance_id"], recipe["hardware_id"], recipe["engine"].get("version")


def serving_of(options: DeploymentOptions, launched: RunFacts, setup: Setup, engine_id: str, devices: int) -> Data:
    """Options win over the launch, and the launch over what a benchmark's file states."""
    engine = engine_of(engine_id)
    speculation, draft_tokens = _speculation(options, setup)
    # A run that a tool says was offloaded is another deployment, and so gets a recipe of its own.
    reported = tool_facts(engine, setup.tool, setup.config)
    offload = reported.offload
    gpu_layers = options.gpu_layers
    if gpu_layers is None and offload and offload.gpu_layers is not None and offload.gpu_layers < ALL_LAYERS:
        gpu_layers = offload.gpu_layers
    tensor_parallel = devices
    if launched.split and not engine.splits_by_layer:
        tensor_parallel = launched.split.tensor
    limits = {
        "tensor_parallel": tensor_parallel,
        "max_context_tokens": options.max_context or launched.context or setup.max_context,
        "max_concurrency": launched.streams,
        "kv_cache_tokens": None,
    }
    conditions = {
        "kv_cache_dtype": options.kv_type or launched.cache_type or setup.kv_type,
        "backend": options.backend and backend_name(options.backend),
        "speculation": None if speculation == "none" else speculation,
        "draft_tokens": draft_tokens,
        "gpu_layers": gpu_layers,
        "n_cpu_moe": options.n_cpu_moe or (offload and offload.cpu_moe_layers),
        "offload": options.offload,
    }
    if reported.split and reported.split.devices == devices and not (launched.split or engine.splits_by_layer):
        limits |= _parallelism(reported.split)
    return limits | stated(conditions)


def _parallelism(split: Split) -> Data:
    sizes = {"pipeline_parallel": split.pipeline, "expert_parallel": split.expert, "replicas": split.replicas}
    return {"tensor_parallel": split.tensor} | {key: size for key, size in sizes.items() if size > 1}


def _speculation(options: DeploymentOptions, setup: Setup) -> tuple[str | None, int | None]:
    """The method and the draft tokens. The rows of a table differ in these, so one option only fills their gaps."""
    if setup.tool != "table":
        return options.speculation or setup.speculation, options.draft_tokens or setup.draft_tokens
    if setup.speculation == "none":
        return None, None
    return options.speculation or setup.speculation, setup.draft_tokens or options.draft_tokens


def recipe_identity(recipe: Data) -> Data:
    """What makes two recipes of the same weights one deployment."""
    engine = stated(dict(recipe["engine"])) | {"name": engine_name(recipe["engine"]["name"])}
    launch = {key: value for key, value in recipe["launch"].items() if key not in ("container", "url")}
    parts = (recipe["hardware_id"], recipe["hardware_count"], recipe["metadata"].get("variant"))
    return {"parts": parts, "engine": engine, "launch": stated(launch), "serving": stated(recipe["serving"])}


def _variant(serving: Data) -> str:
    """What sets a recipe's id apart from that of a plain run, such as `mtp3` or `ncmoe30`."""
    words = []
    if method := serving.get("speculation"):
        name = "spec" if method == "unknown" else method
        words.append(f"{name}{serving.get('draft_tokens', '')}")
    for key, flag in _FLAGS_IN_IDS.items():
        if key in serving:
            words.append(f"{flag}{serving[key]}")
    return "-".join(words)


def _longer_ids(stem: str, wanted: Data, plain: Data | None) -> list[str]:
    """For a recipe whose id `plain` has: with the backend or the build that differs, or else a fingerprint."""
    backend, version = wanted["serving"].get("backend") or "", slug(wanted["engine"]["version"] or "")[:12]
    words = [backend[:12], version, f"{backend[:12]}-{version}"]
    if plain and backend == (plain["serving"].get("backend") or ""):
        words = [version, backend[:12]]
    return [slug(f"{stem}-{word}") for word in (*words, fingerprint(recipe_identity(wanted))[:6])]


def _container(image: str | None) -> Data:
    digest = image_digest(image)
    container = {"image": image, "digest": digest, "compose_file": None}
    if not image:
        return container | {"state": "none", "runtime": None, "reason": "No container was stated."}
    state = "digest-pinned" if digest else "mutable"
    return container | {"state": state, "runtime": "docker", "reason": "The image is as the contributor named it."}


def create_recipe(draft: Draft, wanted: Data, description: str | None, credit: Credit) -> str:
    instance = draft.get("model-instance", wanted["model_instance_id"])
    engine, serving = wanted["engine"], wanted["serving"]
    parts = (instance["model_id"], instance["weights"]["precision"], wanted["hardware_id"], engine["name"])
    stem = slug("-".join(filter(None, (*parts, f"tp{wanted['hardware_count']}"))))[:120]
    stem = slug(f"{stem}-{wanted['metadata'].get('variant') or _variant(serving)}")[:150]
    provenance = credit.provenance(f"{HUB}/{instance['repository']}", draft.now)
    container = _container(wanted["launch"].get("image")) | {"source": provenance["sources"], "captured_at": draft.now}
    plain = draft.where("recipe", "id", stem).get(stem)
    record: Data = wanted | {
        "id": new_recipe_id(draft, [stem, *_longer_ids(stem, wanted, plain)], wanted, recipe_identity),
        "recipe_source": "contributed",
        "status": "candidate",
        "launch": wanted["launch"] | {"container": container},
        "capabilities": dict.fromkeys(("chat", "reasoning", "tools", "vision")),
        "speed_sweep_ids": [],
        "provenance": provenance,
        "facts": {},
    }
    return draft.put("recipe", record | stated({"description": description}))
