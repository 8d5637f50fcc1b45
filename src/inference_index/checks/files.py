"""Rules on files as such: their text, their place and what they must not hold."""

import gzip
import io
import zlib
from collections.abc import Iterator

from inference_index import limits
from inference_index.checks.rule import Fault, Subject, described, rule
from inference_index.errors import RegistryError
from inference_index.findings import Finding, did_you_mean
from inference_index.records.collections import COLLECTIONS, OLDER_FOLDERS
from inference_index.records.loose import items, mapping
from inference_index.records.text.secrets import rough_text, scan_text, worth_scanning
from inference_index.store.load import blob_path, collection_of
from inference_index.store.tree import SECRET_NAME, TooLarge, Tree

# v1 keeps generated files here; they are not records.
_GENERATED = ("registry/index/", "registry/schema/", "registry/index.json")

unreadable = described("unreadable", "error", "A record is not JSON, or its file cannot be read.")
duplicate_key = described(
    "duplicate-key",
    "error",
    """An object holds one key twice.

    JSON readers disagree on which value counts, so a reviewer and a program could see different figures.""",
)
not_finite = described("not-finite", "error", "A number is NaN or Infinity, which JSON lacks. Unknown is null.")
shape = described(
    "shape",
    "error",
    """A key is missing or not allowed, or a value has the wrong type or range.

    The files in schemas/ state the same shapes for editors.""",
)
json_schema = described(
    "json-schema", "error", "With `--json-schema`: the jsonschema library refuses a record that the models accept."
)
older_spelling = described(
    "older-spelling",
    "note",
    """A record uses an older v1 spelling, lacks a block that v1 added later, or adds keys to a provenance source.

    It loads as it is. `index fmt` upgrades what it can without inventing or losing anything.""",
)
private_detail = described(
    "private-detail", "warning", "A home directory, a login, an e-mail address or a private host would be published."
)
limit = described(
    "limit", "error", "A file is too large or nested too deeply. docs/running-a-registry.md has the bounds."
)


def scan_file(tree: Tree, path: str) -> Iterator[Finding]:
    """Credentials and private details in a file that is no record, a piece at a time."""
    try:
        content = tree.read(path)
        stream = gzip.GzipFile(fileobj=io.BytesIO(content)) if content.startswith(b"\x1f\x8b") else io.BytesIO(content)
        line = 1
        while piece := stream.read(limits.MIB) + stream.readline(limits.MIB):
            if stream.tell() > limits.IMPORT_BYTES:
                raise TooLarge(f"Unpacked, {path}", limits.IMPORT_BYTES)
            if worth_scanning(text := rough_text(piece)):
                yield from scan_text(text, path, line)
            line += piece.count(b"\n")
    except RegistryError as error:
        yield Finding("limit", path, "", str(error), "Keep it elsewhere, and cite its address and SHA-256.")
    except (OSError, EOFError, zlib.error):
        yield Finding("unreadable", path, "", "The gzip data is damaged.", "Compress the file again.")


@rule("secret", "error")
def secret(subject: Subject) -> Iterator[Fault]:
    """An access token, API key or password stands in index.toml, or under registry/, campaigns/, hardware/ or site/.

    A flag, variable or URL parameter whose name says that it holds a secret is believed, whatever the value, unless
    that is a variable such as `${HF_TOKEN}` or a well-known dummy such as `EMPTY`. `MAX_NUM_BATCHED_TOKENS=4096` is no
    secret. No report repeats one and no build publishes it.
    Waiving a false alarm publishes that file unredacted.
    """
    for path in subject.tree.paths - subject.registry.by_path.keys():
        if not path.startswith(_GENERATED):
            yield from scan_file(subject.tree, path)
    for path, why in subject.tree.refused.items():
        if why == SECRET_NAME:
            yield path, "", f"This {why}.", "Revoke it now, since git keeps it, and rename the file."


@rule("path-escape", "error")
def path_escape(subject: Subject) -> Iterator[Fault]:
    """A link, an asset's `file` or a mount leads outside the registry.

    Submissions are untrusted, so such a path is never read.
    """
    for path, why in subject.tree.refused.items():
        if why != SECRET_NAME:
            yield path, "", f"This {why}.", "Put the file itself here, under a plain name."
    for asset in subject.registry.assets.values():
        if not is_plain_name(asset.file):
            message, hint = (
                f"`{asset.file}` is not a file name in the asset folder.",
                "Put the blob beside its manifest.",
            )
            yield subject.registry.path("asset", asset.id), "/file", message, hint
    for recipe in subject.registry.recipes.values():
        for at, path in _registry_paths(recipe.launch):
            if ".." in path.replace("\\", "/").split("/"):
                message, hint = f"`{path}` may lead outside the registry.", "Write it without `..`."
                yield subject.registry.path("recipe", recipe.id), at, message, hint


def is_plain_name(name: str) -> bool:
    return bool(name) and not name.startswith(".") and "/" not in name and "\\" not in name


def _registry_paths(launch: object) -> Iterator[tuple[str, str]]:
    launch = mapping(launch)
    named = [(f"/launch/{key}/file", mapping(launch.get(key)).get("file")) for key in ("script", "compose")]
    named += [
        (f"/launch/mounts/{i}/source", mapping(m).get("source")) for i, m in enumerate(items(launch.get("mounts")))
    ]
    for at, path in named:
        if isinstance(path, str) and not path.startswith(("/", "~/", "${")):
            yield at, path


def _unplaced(subject: Subject) -> list[str]:
    others = (path for path in subject.tree.paths - subject.registry.by_path.keys() if not collection_of(path))
    return [path for path in others if path.startswith("registry/") and not path.startswith(_GENERATED)]


@rule("unknown-collection", "error")
def unknown_collection(subject: Subject) -> Iterator[Fault]:
    """A JSON file under registry/ lies in a folder that is no collection, so nothing would read it."""
    for path in _unplaced(subject):
        if path.lower().endswith(".json"):
            folder = path.split("/")[1]
            if folder in COLLECTIONS or folder in OLDER_FOLDERS:
                hint = f"Move it to registry/{folder}/<id>.json."
            else:
                hint = did_you_mean(folder, COLLECTIONS) + f"The collections are: {', '.join(COLLECTIONS)}."
            yield path, "", "This record is in no collection.", hint


@rule("stray-file", "warning")
def stray_file(subject: Subject) -> Iterator[Fault]:
    """A collection holds a file that is neither a record nor the blob of an asset. It is not published."""
    blobs = {blob_path(asset) for asset in subject.registry.assets.values()}
    for path in _unplaced(subject):
        if not path.lower().endswith((".json", "/readme.md")) and path not in blobs and path.count("/") > 1:
            hint = "Give it a manifest with `index patch add`." if "/asset/" in path else "Records end in .json."
            yield path, "", "No record is read from this file, and none names it.", hint
