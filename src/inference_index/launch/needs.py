"""What someone must have before a launch's command can run."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from inference_index.launch.command import entrypoint_of, scalars
from inference_index.records.loose import items, mapping, text
from inference_index.units import in_backticks

_REQUIRED_VARIABLE = re.compile(r'"\$\{([A-Z][A-Z0-9_]*)\}"')
_FILE = re.compile(r"(?:[/~]|\.\.?/).*|.*\.(?:gguf|safetensors|bin|ninfer|ya?ml|json|jinja|toml|py|sh)")


def launch_needs(launch: Mapping[str, Any], command: str, build: str, patched: Sequence[str] = ()) -> list[str]:
    """Phrases, with names in backticks. `build` is the engine with its version, for a launch that has no image.

    `patched` has the files that the recipe's patches change. One that the launch itself reads is no part of the build.
    """
    files = _own_files(launch)
    names = {PurePosixPath(path).name for path in patched}
    if names - {PurePosixPath(file).name for file in files}:
        build += ", with the patches below"
    needs = [_runtime(launch, build)]
    if '"$PWD"/registry/' in command:
        needs.append("a checkout of this registry as the working folder")
    if files:
        needs.append(f"your own copy of {in_backticks(files)}")
    if changed := [file for file in files if PurePosixPath(file).name in names]:
        needs.append(f"the patch below applied to {in_backticks(changed)}")
    if variables := list(dict.fromkeys(_REQUIRED_VARIABLE.findall(command))):
        needs.append(f"{in_backticks(variables)} set in your shell")
    return needs


def _runtime(launch: Mapping[str, Any], build: str) -> str:
    if launch["kind"] == "docker-compose":
        return "Docker Compose"
    if launch["kind"] != "docker":
        return f"a build of {build}"
    return "Docker with the NVIDIA Container Toolkit" if launch.get("accelerator_backend") == "nvidia" else "Docker"


def _own_files(launch: Mapping[str, Any]) -> list[str]:
    """The paths on the reader's machine that the command reads. A container's arguments name paths inside it."""
    if launch["kind"] == "docker":
        sources = [str(mapping(mount).get("source")) for mount in items(launch.get("mounts"))]
        return [source for source in sources if source.startswith(("/", "~/", "./")) and "/.cache" not in source]
    compose, script = mapping(launch.get("compose")), mapping(launch.get("script"))
    named = [text(compose.get("file")), text(compose.get("env_file")), text(script.get("file"))]
    words = [word.rpartition("=")[2] for word in (*entrypoint_of(launch), *scalars(launch.get("arguments")))]
    paths = [word for word in words if _FILE.fullmatch(word) and "$" not in word]
    return list(dict.fromkeys([*filter(None, named), *paths]))
