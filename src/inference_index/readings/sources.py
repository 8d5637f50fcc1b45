"""The commits and paths that records cite, and their web addresses."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

from inference_index.records.fields import Record
from inference_index.records.loose import items, mapping, strings, text

_WEB = re.compile(r"(?i)https?://[^\s/\\][^\s]*")
# Up to the path: ssh://user@host:port/, whose port is not that of the web pages, and scp's user@host: or host.name:.
_SSH = re.compile(r"^(?:git\+)?ssh://(?:[^/@]+@)?([\w.-]+)(?::\d+/|[:/])")
_SCP = re.compile(r"^(?:[\w.-]+@|(?=[\w-]+\.[\w.-]+:\D))([\w.-]+)[:/]/?")

# Forges send `tree` on to the view of a file, except these.
_FILE_VIEWS = {"codeberg.org": "src/commit", "huggingface.co": "blob"}


def web_url(value: object) -> str | None:
    """The value, if it is safe to link to."""
    return value if isinstance(value, str) and _WEB.fullmatch(value) else None


def repository_url(repository: str) -> str:
    """One spelling for a git address: `git@host:a/b.git` and `host/a/b` are `https://host/a/b`."""
    address = repository.strip()
    for form in (_SSH, _SCP):
        address = form.sub(r"https://\1/", address)
    if re.match(r"[\w-]+(?:\.[\w-]+)+/", address):
        address = f"https://{address}"
    return address.rstrip("/").removesuffix(".git")


def _repository_link(repository: str | None) -> str | None:
    return web_url(repository_url(repository)) if repository else None


def commit_link(repository: str | None, commit: str | None) -> str | None:
    base = _repository_link(repository)
    return f"{base}/commit/{quote(commit, safe='')}" if base and commit else None


class Citation(NamedTuple):
    pointer: str
    kind: str | None
    url: str | None
    repository: str | None
    commit: str | None
    paths: list[str]

    @property
    def repository_link(self) -> str | None:
        return _repository_link(self.repository)

    @property
    def commit_link(self) -> str | None:
        return commit_link(self.repository, self.commit)

    def path_link(self, path: str) -> str | None:
        base = self.repository_link
        if not base or ".." in path.split("/"):
            return None
        if not self.commit:
            return base + quote(path) if path.startswith("/") else None
        view = next((view for host, view in _FILE_VIEWS.items() if host in base), "tree")
        return f"{base}/{view}/{quote(self.commit, safe='')}/{quote(path.lstrip('/'))}"


def _citation(at: str, source: Mapping[str, Any], own_repository: str | None) -> Citation:
    commit = text(source.get("commit"))
    repository = text(source.get("repository")) or (own_repository if commit else None)
    url, paths = text(source.get("url")), strings(source.get("paths"))
    return Citation(at, text(source.get("kind")), url, repository, commit, paths)


def citations(record: Record, own_repository: str | None = None) -> list[Citation]:
    """A record's own source, then those of its provenance. A commit with no repository is one of this registry's."""
    fields = vars(record)
    found = [_citation("/source", source, own_repository)] if (source := fields.get("source")) else []
    for at, sources in (
        ("/provenance/sources", mapping(fields.get("provenance")).get("sources")),
        ("/sources", fields.get("sources")),
    ):
        if sources:
            found += [_citation(f"{at}/{i}", mapping(each), own_repository) for i, each in enumerate(items(sources))]
    return found
