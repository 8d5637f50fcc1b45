"""What is to be measured: the recipe, from the user's options, the server's own account and this machine."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from inference_index.catalogue.gguf_header import is_gguf, read_gguf
from inference_index.catalogue.machine import detect
from inference_index.catalogue.models import find_known_model
from inference_index.contribute.credit import Credit
from inference_index.contribute.draft import Draft, MissingOptions
from inference_index.contribute.options import DeploymentOptions, engine_block
from inference_index.contribute.recipes import find_recipe
from inference_index.errors import RegistryError
from inference_index.importers import Setup
from inference_index.measure.recording import TOOL
from inference_index.measure.served import (
    choose_model,
    engine_mismatch,
    listing,
    matching,
    public_name,
    weights_mismatch,
)
from inference_index.measure.server import ServedWeights, Server
from inference_index.records.loose import Data, stated, strings, text


@dataclass(frozen=True)
class ServedRecipe:
    model: str  # the name to ask the server for
    recipe: Data
    options: DeploymentOptions  # with the setup, these find the recipe again
    setup: Setup
    engine: Data  # the build that runs
    mismatch: str | None
    summary: str


def find_subject(
    draft: Draft, server: Server, options: DeploymentOptions, credit: Credit, model: str | None, *, is_here: bool
) -> ServedRecipe:
    """`model` is the served name, where it is settled. `is_here` says that the server runs on this machine."""
    if model and model not in server.models:
        raise RegistryError(f"the server has no model {model!r}; it serves {listing(server.models)}")
    is_named = bool(options.recipe or options.model or options.command)
    if not model and not is_named:
        model = server.only_model
        if not model:
            raise RegistryError(f"the server serves {listing(server.models)}; name one with --served-model")
    likely = model or _likely_model(server, options)
    weights = server.models[likely] if likely else ServedWeights(None)
    if is_here and not is_named:
        weights = _named_by_header(weights)
    setup = _setup(server, weights, options)
    if is_here and not (options.recipe or options.hardware):
        options, setup = _on_this_machine(options, setup, weights, server.engine)
    options = _with_offload(options, weights)
    recipe = draft.get("recipe", find_recipe(draft, options, credit, setup))
    model = model or choose_model(server.models, recipe_names(draft, recipe, server), server.loaded)

    instance = draft.get("model-instance", recipe["model_instance_id"])
    record = draft.get("model", instance["model_id"])
    mismatch = weights_mismatch(server.models[model], instance, record)
    mismatch = mismatch or engine_mismatch(server.engine, recipe["engine"]["name"])
    if mismatch:
        draft.warnings.append(f"This run is no acceptance evidence, as {mismatch}.")
    engine = _engine(draft, recipe, options, server.version)
    return ServedRecipe(model, recipe, options, setup, engine, mismatch, _summary(draft, recipe, instance, record))


def recipe_names(draft: Draft, recipe: Data, server: Server) -> list[str]:
    """What the recipe calls its model, with any served name that its launch sets."""
    instance = draft.get("model-instance", recipe["model_instance_id"])
    names = [instance["repository"], instance["served_name"], draft.get("model", instance["model_id"])["name"]]
    launched = {public_name(word.rpartition("=")[2]) for word in strings(recipe["launch"].get("arguments"))}
    return [*filter(None, names), *(name for name in server.models if public_name(name) in launched)]


def _likely_model(server: Server, options: DeploymentOptions) -> str | None:
    """The model whose facts may fill in the recipe, before the recipe can say which model is its own."""
    matches = matching(server.models, [options.model]) if options.model else list(server.models)
    loaded = [name for name in matches if name in server.loaded]
    matches = loaded or matches or list(server.models)
    return matches[0] if len(matches) == 1 else None


def _named_by_header(weights: ServedWeights) -> ServedWeights:
    """A file called model.gguf, or one of Ollama's blobs, has its model's name inside."""
    if not weights.file or "/" in (weights.name or "") or find_known_model(weights.name or ""):
        return weights
    path = Path(weights.file)
    try:
        header = read_gguf(path) if is_gguf(path) else None
    except (RegistryError, OSError):
        return weights
    if not (header and header.shape.params and find_known_model(header.name)):
        return weights
    # The server may run in another folder or in a container, where that path is another file.
    if weights.params_b and not math.isclose(header.shape.params, weights.params_b, rel_tol=0.1):
        return weights
    return replace(weights, name=header.name, precision=weights.precision or header.precision)


def _setup(server: Server, weights: ServedWeights, options: DeploymentOptions) -> Setup:
    """The server fills in what the user left out. What the user stated is checked against it afterwards."""
    if options.recipe:
        return Setup(TOOL, engine_version=server.version, device_count=server.device_count)
    return Setup(
        TOOL,
        model=weights.name,
        precision=None if options.precision else weights.precision,
        params_b=None if options.params else weights.params_b,
        weights_bytes=weights.size_bytes,
        device_count=server.device_count,
        engine=None if options.engine else server.engine,
        engine_version=server.version,
    )


def _on_this_machine(
    options: DeploymentOptions, setup: Setup, weights: ServedWeights, engine: str | None
) -> tuple[DeploymentOptions, Setup]:
    machine = detect()
    on_cpu = weights.gpu_share == 0 or options.gpu_layers == 0 or (options.backend or "").lower() == "cpu"
    devices = (machine.cpu,) if on_cpu else machine.gpus or (machine.cpu,)
    if len({device.id for device in devices}) > 1:
        found = ", ".join(device.full_name for device in devices)
        raise MissingOptions({"--hardware": f"the device that the server uses; this machine has {found}"})
    count = options.devices or setup.device_count or len(devices)
    # llama.cpp spreads a model over every GPU, and says nothing of it. The other engines take one unless told.
    if count > 1 and not (options.devices or setup.device_count or options.command) and engine != "llama.cpp":
        raise MissingOptions({"--devices": f"how many of this machine's {count} GPUs the server uses"})
    options = replace(options, vendor=options.vendor or devices[0].vendor)
    return options, replace(setup, device=devices[0].full_name, device_count=None if options.command else count)


def _with_offload(options: DeploymentOptions, weights: ServedWeights) -> DeploymentOptions:
    """Ollama says how much of a loaded model is on the GPU."""
    share = weights.gpu_share or 0
    is_stated = options.offload or options.gpu_layers is not None
    if is_stated or not 0 < share < 0.99:
        return options
    return replace(options, offload=f"{1 - share:.0%} of the model in system RAM")


def _engine(draft: Draft, recipe: Data, options: DeploymentOptions, reported: str | None) -> Data:
    """The build that ran: as the user states it, else as the server does, else the recipe's."""
    engine = engine_block(options) | stated({"reported_version": reported})
    if not reported or options.engine_version:
        return engine
    version, commit = text(recipe["engine"]["version"]), text(recipe["engine"].get("commit"))
    if not version:
        return engine | {"version": reported}
    if version.removeprefix("v") in reported or (commit or version)[:7] in reported:
        return engine
    draft.warnings.append(
        f"The server reports version {reported}, but the recipe has {version}. The sweep gives the server's; "
        "if the two are one build, say so with --engine-version."
    )
    return {"commit": None} | engine | {"version": reported}


def _summary(draft: Draft, recipe: Data, instance: Data, model: Data) -> str:
    device, devices = draft.get("hardware", recipe["hardware_id"]), recipe["hardware_count"]
    lines = {
        "Device": f"{devices} × {device['name']}" if devices > 1 else device["name"],
        "Model": f"{model['name']}, {instance['weights']['precision'] or 'precision unknown'}",
        "Engine": " ".join(filter(None, (recipe["engine"]["name"], text(recipe["engine"]["version"])))),
    }
    if offload := recipe["serving"].get("offload"):
        lines["Offload"] = offload
    return "\n".join(f"{label + ':':9}{value}" for label, value in lines.items())
