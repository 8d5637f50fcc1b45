"""The options that say what was run, and where a result comes from."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

import click

from inference_index import quantities
from inference_index.cli.options import ADDRESS, COUNT, FILE_SIZE, MEMORY, PARAMS, TOKENS, amount
from inference_index.cli.public_text import PUBLIC_TEXT, public_text
from inference_index.contribute.credit import RIG_KEYS, Credit
from inference_index.contribute.options import DeploymentOptions
from inference_index.contribute.raw_files import read_bounded
from inference_index.domain.backends import BACKENDS
from inference_index.domain.handles import PLACEHOLDER, handle_in
from inference_index.importers.tools.nvidia_smi import Gpu, read_gpus
from inference_index.records.loose import stated

Decorator = Callable[[Any], Any]

_RIG_UNITS = {"ram_gb": quantities.MEMORY_GIB, "power_limit_w": quantities.POWER_W}


_DEPLOYMENT = {
    "recipe": click.option(
        "--recipe", metavar="ID", help="An existing recipe, in place of the options that describe one."
    ),
    "hardware": click.option("--hardware", metavar="NAME", help='The device, such as "RTX 4090", or its id.'),
    "devices": click.option("--devices", type=COUNT, metavar="N", help="How many of that device."),
    "vram_gb": click.option("--vram-gb", type=MEMORY, help="One device's memory in GiB, if it is not a common card."),
    "vendor": click.option("--vendor", help="Who makes the device, if its name does not tell."),
    "model": click.option("--model", metavar="OWNER/NAME", help="The weights, as named on the Hugging Face Hub."),
    "base_model": click.option("--base-model", metavar="NAME", help="The model that the weights were made from."),
    "revision": click.option("--revision", help="The weights' commit."),
    "params": click.option("--params", type=PARAMS, help="The model's parameters, in billions."),
    "active_params": click.option(
        "--active-params", type=PARAMS, help="Of those, the billions that a MoE uses a token."
    ),
    "precision": click.option("--precision", help="The weights' precision, such as Q4_K_M or BF16."),
    "weights_gb": click.option("--weights-gb", type=FILE_SIZE, help="The size of the weights, in decimal GB."),
    "engine": click.option("--engine", metavar="NAME", help="The inference engine, such as llama.cpp."),
    "engine_version": click.option("--engine-version", help="The engine's version."),
    "engine_repository": click.option("--engine-repository", metavar="URL", help="The engine's git repository."),
    "engine_commit": click.option("--engine-commit", metavar="SHA", help="The commit that was built."),
    "engine_fork": click.option("--engine-fork", metavar="URL", help="The fork or branch that was built, if any."),
    "command": click.option("--command", help="The launch: `docker run ...` or a native command. It is never run."),
    "max_context": click.option("--max-context", type=TOKENS, help="The context that the server was set to."),
    "kv_type": click.option("--kv-type", help="The KV cache's type, such as q8_0, or q8_0/q4_0 for keys and values."),
    "speculation": click.option("--speculation", metavar="METHOD", help="Speculative decoding, such as mtp or eagle."),
    "draft_tokens": click.option("--draft-tokens", type=COUNT, metavar="N", help="Tokens drafted in a step."),
    "backend": click.option("--backend", metavar="NAME", help=f"What it ran on: {', '.join(BACKENDS)}."),
    "gpu_layers": click.option(
        "--gpu-layers", type=click.IntRange(0), metavar="N", help="The layers on the device, if not all."
    ),
    "n_cpu_moe": click.option("--n-cpu-moe", type=COUNT, metavar="N", help="The layers whose experts were in RAM."),
    "offload": click.option("--offload", metavar="WORDS", help="What else was kept off the device; or none."),
    "variant": click.option("--variant", metavar="NAME", help="Keeps a recipe apart from one that is otherwise alike."),
    "description": click.option("--description", help="What is particular about a new recipe."),
}
_SOURCE = (
    click.option("--source-url", type=ADDRESS, help="Where the original is public."),
    click.option(
        "--source-repository", type=PUBLIC_TEXT, metavar="URL", help="The git repository that holds the original."
    ),
    click.option("--source-commit", metavar="SHA", help="The commit that holds it."),
    click.option(
        "--source-path",
        type=PUBLIC_TEXT,
        multiple=True,
        help="Its path in that commit, or its folder with a final /. Repeatable.",
    ),
)
_RUN = (
    click.option("--by", metavar="HANDLE", help="Who ran it: a public handle, never an e-mail address."),
    click.option("--date", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="When it ran."),
    click.option(
        "--rig", type=PUBLIC_TEXT, multiple=True, metavar="KEY=VALUE", help=f"One of {', '.join(RIG_KEYS)}. Repeatable."
    ),
    click.option(
        "--nvidia-smi", type=click.File("rb"), help="Saved nvidia-smi output, for the rig's driver and limits."
    ),
)


def deployment_options(*names: str) -> Decorator:
    """The named options, or all of them, passed together as `deployment`."""
    names = names or tuple(_DEPLOYMENT)

    def collect(given: dict[str, Any]) -> None:
        typed = {name: given.pop(name) for name in names}
        for name, value in typed.items():
            if isinstance(value, str) and name != "command":  # a command loses its secrets as it is split into words
                typed[name] = public_text(value)
        given["deployment"] = DeploymentOptions(**typed)

    return _grouped([_DEPLOYMENT[name] for name in names], collect)


def credit_options(*, run: bool = True) -> Decorator:
    """The source options, and for a `run` its submitter, date and rig, passed together as `credit`."""

    def collect(given: dict[str, Any]) -> None:
        credit = Credit(*(given.pop(f"source_{name}") for name in ("url", "repository", "commit", "path")))
        if run:
            file, date = given.pop("nvidia_smi"), given.pop("date")
            rig = _rig(given.pop("rig"), read_gpus(read_bounded(file))[0] if file else None)
            credit = replace(credit, date=date and date.date().isoformat(), rig=rig, submitter=_by(given.pop("by")))
        given["credit"] = credit

    return _grouped(_SOURCE + _RUN if run else _SOURCE, collect)


def _grouped(options: Sequence[Decorator], collect: Callable[[dict[str, Any]], None]) -> Decorator:
    def decorate(command: Callable[..., None]) -> Any:
        @wraps(command)
        def collected(**given: Any) -> None:
            collect(given)
            command(**given)

        for option in reversed(options):
            option(collected)
        return collected

    return decorate


def _by(typed: str | None) -> str | None:
    if typed == PLACEHOLDER or (typed is not None and not handle_in(typed)):
        raise click.BadParameter(
            "give a public handle of letters, digits and . _ -, such as a GitHub name. No e-mail address is stored.",
            param_hint="--by",
        )
    return handle_in(typed)


def _rig(pairs: Sequence[str], gpu: Gpu | None) -> dict[str, Any]:
    rig = stated(gpu.software() | {"pcie": gpu.pcie, "power_limit_w": gpu.power_limit_w}) if gpu else {}
    for pair in pairs:
        key, _, value = (part.strip() for part in pair.partition("="))
        if key not in RIG_KEYS or not value:
            raise click.BadParameter(f"write KEY=VALUE, with one of {', '.join(RIG_KEYS)}.", param_hint="--rig")
        rig[key] = amount(value, _RIG_UNITS[key]) if key in _RIG_UNITS else value
    return rig
