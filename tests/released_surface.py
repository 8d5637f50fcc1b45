"""What programs can rely on: commands, flags, JSON keys, export columns, public names and addresses.

`python tests/released_surface.py` records it anew in tests/released/. Do that only at a release.
"""

import csv
import io
import json
import re
import shutil
import tempfile
from pathlib import Path

import click

import inference_index
from inference_index.cli import index
from inference_index.cli.reference import commands
from project_registry import PROJECT
from synthetic import git, run

RELEASED = Path(__file__).parent / "released"
RECIPE = "tiny-8b-fp8-rtx-4090-24gb-vllm-tp1-mtp3"
JSON_COMMANDS = {
    "validate": ["validate"],
    "list": ["list", "recipe"],
    "show sweep": ["show", f"{RECIPE}-sweep"],
    "show recipe": ["show", RECIPE],
    "query": ["query", "--currency", "USD"],
    "export": ["export"],
    "compare": ["compare", f"{RECIPE}-sweep", "tiny-8b-q4-k-m-rtx-4090-24gb-llama-cpp-tp1-sweep"],
    "rules": ["rules"],
    "verify": ["verify"],
    "campaign status": ["campaign", "status", "trial"],
    "campaign list": ["campaign", "status"],
    "import --dry-run": ["import", RELEASED / "llama-bench.md", "--dry-run"],
    "report": ["report", RECIPE, "--outcome", "ok", "--context", "1000000"],
    "review": ["review", "--base", "HEAD"],
}


def stored_copy(folder, name="stored"):
    """A synthetic registry, as a release's commands wrote it.

    `stored` is the first release's, with a campaign and a waiver. `stored-ba21e0f` has an origin and a moved result.
    """
    return Path(shutil.copytree(RELEASED / name, folder / name))


def commit_all(root):
    git(root, "init")
    git(root, "add", "-A")
    git(root, "commit", "-m", "Synthetic records")


def flags():
    for context in commands(index, click.Context(index, info_name="index")):
        yield context.command_path
        for param in context.command.params:
            names = param.opts if isinstance(param, click.Option) else ["ARGUMENT"]
            for name in names:
                yield f"{context.command_path} {name}"
                yield from (f"{context.command_path} {name} {choice}" for choice in getattr(param.type, "choices", ()))


def key_paths(value, path=""):
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, child in value.items():
            yield f"{path}.{key}"
            if key != "record":  # a record's own keys are held by the tests of stored files
                yield from key_paths(child, f"{path}.{key}")


def json_keys(root):
    commit_all(root)
    for name, arguments in JSON_COMMANDS.items():
        printed = json.loads(run(*arguments, "--root", root, "--format", "json").stdout)
        yield from (f"{name} {path}" for path in key_paths(printed))


def export_columns(root):
    return next(csv.reader(io.StringIO(run("export", "--root", root).stdout.lstrip("\ufeff"))))


def built(root, out):
    run("build", "--root", root, "--out", out)
    return out


def addresses(site):
    """The site's files, without those that only its own scripts read."""
    paths = [file.relative_to(site).as_posix() for file in site.rglob("*") if file.is_file()]
    return [path for path in paths if path == "data/points.csv" or not path.startswith(("static/", "data/", "lists/"))]


def stored_addresses(root, out):
    """Without the pages of the catalogue's other devices and models, which the project's own site holds."""
    records = "".join(file.read_text("utf-8") for file in root.glob("registry/*/*.json"))
    for path in addresses(built(root, out)):
        page = re.fullmatch(r"(?:hardware|models)/(.+)/index.html", path)
        if not page or re.search(f'["/]{re.escape(page[1])}"', records):
            yield path


def project_addresses(site):
    """The pages and files of the project's own site. A record's JSON is left out, as it goes with its page."""
    return sorted(path for path in addresses(site) if not path.startswith("registry/"))


def static_api_keys(site):
    for file in (site / "registry/index").glob("*.json"):
        yield from (f"{file.name} {path}" for path in key_paths(json.loads(file.read_bytes())))


def surface(folder):
    root, later = stored_copy(folder), stored_copy(folder, "stored-ba21e0f")
    return {
        "names": sorted(inference_index.__all__),
        "flags": sorted(set(flags())),
        "rules": sorted(rule["name"] for rule in json.loads(run("rules", "--format", "json").stdout)),
        "export columns": export_columns(root),
        "addresses": sorted(
            {*stored_addresses(root, folder / "site"), *stored_addresses(later, folder / "later-site")}
        ),
        "static api keys": sorted(set(static_api_keys(folder / "later-site"))),
        "points": json.loads(run("export", "--root", root, "--format", "json").stdout),
        "json keys": sorted(set(json_keys(root))),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        recorded = json.dumps(surface(Path(scratch)), indent=1, ensure_ascii=False)
        (RELEASED / "surface.json").write_text(recorded + "\n", "utf-8")
        site = built(PROJECT, Path(scratch) / "project-site")
        (RELEASED / "project-addresses.txt").write_text("\n".join(project_addresses(site)) + "\n", "utf-8")
