"""A launch as a shell command. Nothing in a record can add a word or a command to it."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from inference_index.records.loose import count, items, mapping, strings, text

_VARIABLE = re.compile(r"\$\{[A-Z][A-Z0-9_]*\}")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _literal(word: str) -> str:
    if word.replace("\n", "").isprintable():
        return shlex.quote(word)
    # A page and a terminal would change or hide these characters.
    return (
        "$'"
        + "".join(chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}" for byte in word.encode())
        + "'"
    )


def _word(word: str) -> str:
    """Literal, but for a leading ${NAME}, which is how v1 leaves a path or a token to the reader."""
    if variable := _VARIABLE.match(word):
        rest = word[variable.end() :]
        return f'"{variable[0]}"' + (_literal(rest) if rest else "")
    return _literal(word)


def _host_word(word: str) -> str:
    return "~/" + _literal(word[2:]) if word.startswith("~/") else _word(word)


def _scalars(value: object) -> list[str]:
    return [str(item) for item in items(value) if not isinstance(item, dict | list)]


def _environment(launch: Mapping[str, Any]) -> list[str]:
    variables = mapping(launch.get("environment")).items()
    return [f"{name}={_word(str(value))}" for name, value in variables if _NAME.fullmatch(name) and value is not None]


def _paired(words: list[str]) -> list[str]:
    """One line for each flag with its value."""
    lines: list[str] = []
    for word in words:
        if lines and not word.startswith("-"):
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _mount(mount: Mapping[str, Any]) -> str:
    source = str(mount["source"])
    spec = f"{source}:{mount['target']}{':ro' if mount.get('read_only') else ''}"
    # Docker takes a bare relative path for a volume name; v1 means a file under registry/.
    in_registry = "/" in source and not source.startswith(("/", "~/", "${", "./"))
    return f'"$PWD"/{_literal("registry/" + spec.removeprefix("registry/"))}' if in_registry else _host_word(spec)


def _docker(launch: Mapping[str, Any]) -> list[str]:
    image = text(launch.get("image"))
    if not image or image.startswith("-"):
        return []
    host, container = count(launch.get("host_port")), count(launch.get("container_port"))
    network = launch.get("network_mode")
    options = [
        ("--gpus", ["all"] if launch.get("accelerator_backend") == "nvidia" else []),
        ("--device", strings(launch.get("devices"))),
        ("--ipc", strings([launch.get("ipc")])),
        ("--shm-size", strings([launch.get("shm_size")])),
        ("--network", strings([network]) if network != "bridge" else []),
        ("--security-opt", strings(launch.get("security_opt"))),
        ("--ulimit", strings(launch.get("ulimits"))),
        ("-p", [f"{host}:{container}"] if host and container else []),
    ]
    mounts = [
        mount for mount in map(mapping, items(launch.get("mounts"))) if mount.get("source") and mount.get("target")
    ]
    return [
        "docker run --rm",
        *(f"{flag} {_literal(value)}" for flag, values in options for value in values),
        *_paired([_literal(word) for word in _scalars(launch.get("docker_options"))]),
        *(f"-e {variable}" for variable in _environment(launch)),
        *(f"-v {_mount(mount)}" for mount in mounts),
        *(f"--entrypoint {_literal(entrypoint)}" for entrypoint in strings([launch.get("entrypoint")])),
        _literal(image),
        *_paired([_word(word) for word in _scalars(launch.get("arguments"))]),
    ]


def _on_host(argv: list[str]) -> list[str]:
    words = [_host_word(word) for word in argv]
    if words and words[0] == argv[0] and ("=" in argv[0] or argv[0] in ("if", "for", "while", "until", "case", "time")):
        words[0] = f"'{argv[0]}'"  # bare, the shell would read an assignment or a keyword
    return _paired(words)


def _argv(launch: Mapping[str, Any]) -> list[str]:
    arguments = _scalars(launch.get("arguments"))
    if launch["kind"] == "docker-compose":
        compose = mapping(launch.get("compose"))
        flags = {"-f": "file", "--env-file": "env_file", "-p": "project_name"}
        options = [word for flag, key in flags.items() if text(compose.get(key)) for word in (flag, compose[key])]
        return ["docker", "compose", *options, "up"] if text(compose.get("file")) else []
    if script := text(mapping(launch.get("script")).get("file")):
        return ["bash", f"./{script}" if script.startswith("-") else script, *arguments]
    return [*strings([launch.get("entrypoint")]), *arguments]


def launch_command(launch: Mapping[str, Any]) -> str | None:
    """The command to run from the registry's root; None for a launch that has none."""
    if launch["kind"] == "reference":
        return None
    if launch["kind"] == "docker":
        lines = _docker(launch)
    elif lines := _on_host(_argv(launch)):
        lines = _environment(launch) + lines
    steps = [" ".join(_on_host(_scalars(step))) for step in items(launch.get("steps"))]
    return " &&\n".join(filter(None, [*steps, " \\\n  ".join(lines)])) or None
