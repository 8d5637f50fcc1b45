"""A new, empty registry with its workflows and editor settings."""

import json
import re
from importlib.metadata import distribution
from pathlib import Path

from inference_index.errors import RegistryError
from inference_index.records.collections import COLLECTIONS
from inference_index.records.schema import schema_files
from inference_index.records.text.jsontext import canonical
from inference_index.store.git import Git, checkout_top
from inference_index.store.write import write_files

_TEMPLATES = Path(__file__).parent / "scaffold"
_GIT_URL = re.compile(r"(?:https?|ssh|file)://[\w.~:/@%+-]+")
_ADDED_TO = (".gitignore", ".gitattributes")
UNSET_TOOL = "git+${{ vars.INDEX_TOOL_URL }}"


def installed_from() -> str | None:
    """The public git address that pip installed this tool from, if it did."""
    origin = json.loads(distribution("inference-index").read_text("direct_url.json") or "{}")
    public = "vcs_info" in origin and origin["url"].startswith("https://")
    return f"{origin['url']}@{origin['vcs_info']['commit_id']}" if public else None


def requirement(tool_url: str) -> str:
    """A git address as pip wants it."""
    url = re.sub(r"^git@([^:/]+):", r"ssh://git@\1/", tool_url.removeprefix("git+"))
    if not _GIT_URL.fullmatch(url) or re.match(r"https?://[^/]*@", url):
        raise RegistryError(
            "--tool-url takes a git address without credentials, such as https://HOST/OWNER/REPO.git@TAG."
        )
    return f"git+{url}"


def scaffold(tool: str | None) -> dict[str, bytes]:
    """The files of a new registry. `tool` is what its workflows give to `pip install`."""
    files = {}
    for template in sorted(path for path in _TEMPLATES.rglob("*") if path.is_file()):
        name = template.relative_to(_TEMPLATES).as_posix().replace("dot-", ".")
        files[name] = template.read_bytes().replace(b"@TOOL@", (tool or UNSET_TOOL).encode())
    schemas = [
        {"fileMatch": [f"/registry/{name}/**/*.json"], "url": f"./schemas/{name}.schema.json"} for name in COLLECTIONS
    ]
    # An editor that strips a diff's trailing spaces breaks its hash.
    settings = {"json.schemas": schemas, "[diff]": {"files.trimTrailingWhitespace": False}}
    return files | schema_files() | {".vscode/settings.json": canonical(settings), "registry/.gitkeep": b""}


def _with_lines(content: bytes, wanted: bytes) -> bytes:
    """The content, followed by those of the wanted lines that it lacks."""
    lacking = [line for line in wanted.splitlines() if line not in content.splitlines()]
    line_end = b"\r\n" if b"\r\n" in content else b"\n"
    if lacking and content and not content.endswith(b"\n"):
        content += line_end
    return content + b"".join(line + line_end for line in lacking)


def init_registry(folder: Path, tool_url: str | None, title: str | None) -> list[str]:
    files = scaffold(requirement(tool_url) if tool_url else None)
    if not tool_url:
        for name in ("README.md", "CONTRIBUTING.md"):
            files[name] = files[name].replace(UNSET_TOOL.encode(), b"git+ADDRESS_OF_THE_TOOL")
    if title:
        files["index.toml"] = re.sub(
            rb"# title = .*", lambda _: f"title = {json.dumps(title, ensure_ascii=False)}".encode(), files["index.toml"]
        )
    if (folder / "README.md").exists():  # a forge's new repository starts with one, and with git's own settings
        del files["README.md"]
    if taken := [path for path in ("registry", *files) if (folder / path).exists() and path not in _ADDED_TO]:
        raise RegistryError(f"{folder / taken[0]} exists, so nothing was written. Choose a new or empty folder.")
    for path in _ADDED_TO:
        if (folder / path).is_file():
            files[path] = _with_lines((folder / path).read_bytes(), files[path])
    written = write_files(folder, files)
    if not checkout_top(folder.resolve()):
        Git(folder).maybe("init", "--initial-branch=main")
    return written
