"""The options and the closing steps that commands which write results share."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import click

from inference_index.analysis.sources import web_url
from inference_index.cli.options import TOKENS
from inference_index.cli.output import echo, echo_findings, echo_json, say
from inference_index.contribute.credit import RIG_KEYS, Credit
from inference_index.contribute.draft import Draft, MissingOptions, drafting, stated
from inference_index.contribute.raw_files import read_bounded
from inference_index.contribute.recipes import DeploymentOptions
from inference_index.importers.nvidia_smi import Gpu, read_gpus
from inference_index.records.credentials import redact
from inference_index.store.tree import find_root

Decorator = Callable[[Any], Any]
Options = TypeVar("Options")


def number(typed: str) -> float:
    """Above 0. `24` stays whole, and `8B` or `24GB` may keep its unit."""
    match = re.fullmatch(r"(?i)([0-9]{1,12}(\.[0-9]+)?) ?(?:b|gi?b|w)?", str(typed).strip())
    if not match or not float(match[1]):
        raise click.BadParameter(f"{typed!r} is not a number above 0.")
    return float(match[1]) if match[2] else int(match[1])


def url(typed: str) -> str:
    if not web_url(typed) or redact(typed) != typed:
        raise click.BadParameter("give a public address that starts with https:// and holds no credential.")
    return typed


AMOUNT, ADDRESS, COUNT, DATE = number, url, click.IntRange(min=1), click.DateTime(["%Y-%m-%d"])

_DEPLOYMENT = {
    "recipe": click.option(
        "--recipe", metavar="ID", help="An existing recipe, in place of the options that describe one."
    ),
    "hardware": click.option("--hardware", metavar="NAME", help='The device, such as "RTX 4090", or its id.'),
    "devices": click.option("--devices", type=COUNT, metavar="N", help="How many of that device."),
    "vram_gb": click.option("--vram-gb", type=AMOUNT, help="One device's memory in GiB, if it is not a common card."),
    "vendor": click.option("--vendor", help="Who makes the device, if its name does not tell."),
    "model": click.option("--model", metavar="OWNER/NAME", help="The weights, as named on the Hugging Face Hub."),
    "base_model": click.option("--base-model", metavar="NAME", help="The model that the weights were made from."),
    "revision": click.option("--revision", help="The weights' commit."),
    "params": click.option("--params", type=AMOUNT, help="The model's parameters, in billions."),
    "active_params": click.option(
        "--active-params", type=AMOUNT, help="Of those, the billions that a MoE uses a token."
    ),
    "precision": click.option("--precision", help="The weights' precision, such as Q4_K_M or BF16."),
    "weights_gb": click.option("--weights-gb", type=AMOUNT, help="The size of the weights, in decimal GB."),
    "engine": click.option("--engine", metavar="NAME", help="The inference engine, such as llama.cpp."),
    "engine_version": click.option("--engine-version", help="The engine's version."),
    "engine_repository": click.option("--engine-repository", metavar="URL", help="The engine's git repository."),
    "engine_commit": click.option("--engine-commit", metavar="SHA", help="The commit that was built."),
    "engine_fork": click.option("--engine-fork", metavar="URL", help="The fork or branch that was built, if any."),
    "command": click.option("--command", help="The launch: `docker run ...` or a native command. It is never run."),
    "max_context": click.option("--max-context", type=TOKENS, help="The context that the server was set to."),
    "kv_type": click.option("--kv-type", help="The KV cache's type, such as q8_0."),
    "speculation": click.option("--speculation", metavar="METHOD", help="Speculative decoding, such as mtp or eagle."),
    "draft_tokens": click.option("--draft-tokens", type=COUNT, metavar="N", help="Tokens drafted in a step."),
    "variant": click.option("--variant", metavar="NAME", help="Keeps a recipe apart from one that is otherwise alike."),
    "description": click.option("--description", help="What is particular about a new recipe."),
}
_SOURCE = (
    click.option("--source-url", type=ADDRESS, help="Where the original is public."),
    click.option("--source-repository", metavar="URL", help="The git repository that holds the original."),
    click.option("--source-commit", metavar="SHA", help="The commit that holds it."),
    click.option(
        "--source-path", multiple=True, help="Its path in that commit, or its folder with a final /. Repeatable."
    ),
)
_RUN = (
    click.option("--date", type=DATE, metavar="YYYY-MM-DD", help="When it ran."),
    click.option("--rig", multiple=True, metavar="KEY=VALUE", help=f"One of {', '.join(RIG_KEYS)}. Repeatable."),
    click.option(
        "--nvidia-smi", type=click.File("rb"), help="Saved nvidia-smi output, for the rig's driver and limits."
    ),
)


def deployment_options(*names: str) -> Decorator:
    """The named options, or all of them, passed together as `deployment`."""
    names = names or tuple(_DEPLOYMENT)

    def collect(given: dict[str, Any]) -> None:
        given["deployment"] = DeploymentOptions(**{name: given.pop(name) for name in names})

    return _grouped([_DEPLOYMENT[name] for name in names], collect)


def credit_options(*, run: bool = True) -> Decorator:
    """The source options, and for a `run` its date and rig, passed together as `credit`."""

    def collect(given: dict[str, Any]) -> None:
        credit = Credit(*(given.pop(f"source_{name}") for name in ("url", "repository", "commit", "path")))
        if run:
            rig = _rig(given.pop("rig"), first_gpu(given.pop("nvidia_smi")))
            credit = replace(credit, date=day(given.pop("date")), rig=rig)
        given["credit"] = credit

    return _grouped(_SOURCE + _RUN if run else _SOURCE, collect)


def day(moment: datetime | None) -> str | None:
    return moment.date().isoformat() if moment else None


def first_gpu(file: BinaryIO | None) -> Gpu | None:
    return read_gpus(read_bounded(file))[0] if file else None


def contribute(
    root: Path | None, options: Options, fill: Callable[[Draft, Options], Sequence[str]], output: str = "text"
) -> None:
    """Fill a draft, save it, and print the ids that `fill` returns. On a terminal, ask for missing options first.

    `options` is a dataclass whose fields are named after the options.
    """
    root = find_root(root)
    while True:
        try:
            with drafting(root) as draft:
                ids = fill(draft, options)
                saved = draft.save()
            break
        except MissingOptions as missing:  # asked outside the lock, so that a pause holds up no one
            options = ask(options, missing)
    warnings = list(dict.fromkeys(draft.warnings))
    if output == "json":
        findings = [finding.to_json() for finding in saved.findings]
        echo_json({"ids": ids, "written": saved.paths, "warnings": warnings, "findings": findings})
        return
    for warning in warnings:
        say(f"Warning: {warning}")
    echo_findings(saved.findings, err=True)
    say("\n".join(f"Wrote {path}" for path in saved.paths) or "Nothing changed.")
    for record_id in ids:
        echo(record_id)


def ask(options: Options, missing: MissingOptions) -> Options:
    """The options with the missing ones filled in. A script gets the list, as wrong usage."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise click.UsageError(str(missing))
    types = {flag: param.type for param in click.get_current_context().command.params for flag in param.opts}
    names = {each.name for each in fields(options)}  # type: ignore[arg-type]
    answers = {}
    for flag, meaning in missing.wanted.items():
        if (name := flag.lstrip("-").replace("-", "_")) not in names:
            raise click.UsageError(str(missing))
        answers[name] = click.prompt(f"{flag}: {meaning}", type=types.get(flag), err=True)
    return replace(options, **answers)  # type: ignore[type-var]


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


def _rig(pairs: Sequence[str], gpu: Gpu | None) -> dict[str, Any]:
    rig = stated(gpu.software() | {"pcie": gpu.pcie, "power_limit_w": gpu.power_limit_w}) if gpu else {}
    for pair in pairs:
        key, _, value = (part.strip() for part in pair.partition("="))
        if key not in RIG_KEYS or not value:
            raise click.BadParameter(f"write KEY=VALUE, with one of {', '.join(RIG_KEYS)}.", param_hint="--rig")
        rig[key] = number(value) if key in ("ram_gb", "power_limit_w") else value
    return rig
