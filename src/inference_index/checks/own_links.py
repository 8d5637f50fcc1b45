"""Where the links and images of site/*.md lead. The build follows them, and a rule reports those that lead nowhere."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from inference_index.campaigns.campaign import plan_path
from inference_index.checks.own_pages import BUILT_IN_PAGES, RESERVED, addresses_of, own_files
from inference_index.checks.rule import Fault, Subject, rule
from inference_index.errors import RegistryError
from inference_index.findings import Finding, did_you_mean
from inference_index.readings.registry import Readings
from inference_index.readings.sources import web_url
from inference_index.records.collections import COLLECTIONS
from inference_index.records.moves import moved_records

# It has no scheme and no host.
LOCAL_LINK = re.compile(r"(?!//)(?P<path>[^:\\/?#]*(?:/[^\\?#]*)?)(?P<rest>[?#].*)?")
_FOLDERS_OF_FILES = ("static", "registry", "lists", "files", "data")
_COLLECTIONS = {collection.segment: collection.name for collection in COLLECTIONS.values()}


def is_outside_link(link: str) -> bool:
    return bool(web_url(link)) or link.lower().startswith("mailto:")


class Links:
    def __init__(self, readings: Readings, paths: set[str], published: Iterable[str]) -> None:
        """`paths` are all of the registry's files, and `published` those of site/ that may be linked to."""
        self._readings, self._paths = readings, paths
        self.own = addresses_of(published)
        self._by_name = {path.removeprefix("site/"): address for path, address in self.own.items()}

    def target(self, source: str, path: str) -> str | None:
        """The address, from the site's root, that the path of a link in the file `source` means.

        A link to a file counts from the Markdown file, as on a forge, and one to a page from the page, as in a
        browser. Where that leads nowhere, the other way is tried.
        """
        name, path = source.removeprefix("site/"), unquote(path)
        if path.startswith("/"):
            meant = [path.removeprefix("/site/"), path]
        else:
            folders = [name.removesuffix(".md"), posixpath.dirname(name)]
            if posixpath.splitext(path)[1] or posixpath.basename(name) == "index.md" or path in (".", "./"):
                folders.reverse()
            meant = [posixpath.join(folder, path) for folder in folders]
        found = (self._address(posixpath.normpath(each.lstrip("/"))) for each in meant)
        return next((address for address in found if address is not None), None)

    def _address(self, path: str) -> str | None:
        page = re.sub(r"(?:^|/)index$", "", re.sub(r"\.(?:md|html)$", "", path))
        if page in ("", "."):
            return ""
        for name in (path, f"{page}.md", f"{page}/index.md"):
            if name in self._by_name:
                return self._by_name[name]
        if self._is_built_in_page(page):
            return f"{page}/"
        is_built_in_file = path.partition("/")[0] in _FOLDERS_OF_FILES and "/" in path
        return path if is_built_in_file or path == "sitemap.xml" else None

    def _is_built_in_page(self, page: str) -> bool:
        section, _, rest = page.partition("/")
        if not rest:
            return section in (RESERVED | BUILT_IN_PAGES) and section not in _FOLDERS_OF_FILES
        if section == "campaigns":
            return "." not in rest.partition("/")[2] and plan_path(rest.partition("/")[0]) in self._paths
        if collection := _COLLECTIONS.get(section):
            registry, catalogue = self._readings.registry, self._readings.catalogue
            known = {"hardware": catalogue.devices.keys(), "model": catalogue.models.keys()}.get(collection, ())
            return rest in registry.by_id[collection] or rest in known or (collection, rest) in moved_records(registry)
        return page == "compare/modes"


@rule("site-link", "warning")
def site_link(subject: Subject) -> Iterator[Fault]:
    """A link or an image in a page of site/ leads nowhere on the built site.

    It may name a file of site/, such as methods.md, or an address, such as /explore/ or /hardware/ID/. Anything else
    needs a whole address that starts with https://, http:// or mailto:.
    """
    files = own_files(subject.tree.paths)
    links = Links(subject.readings, subject.tree.paths, files)
    for source in (path for path in files if path.endswith(".md")):
        try:
            text = subject.tree.read(source).decode("utf-8-sig", "replace")
        except RegistryError:
            continue  # the rule `limit` or `unreadable` says why
        for line, link in _links_in(text):
            local = LOCAL_LINK.fullmatch(link)
            if is_outside_link(link) or (
                local and (not local["path"] or links.target(source, local["path"]) is not None)
            ):
                continue
            names = [posixpath.relpath(path, posixpath.dirname(source)) for path in links.own]
            names += [f"/{page}/" for page in sorted(RESERVED | BUILT_IN_PAGES) if links.target(source, f"/{page}")]
            hint = did_you_mean(unquote(link), names).strip() or "Add the file to site/, or give a whole web address."
            yield Finding("site-link", source, "", f"The site has nothing at `{unquote(link)[:200]}`.", hint, line)


def _links_in(text: str) -> Iterator[tuple[int, str]]:
    """Each link and image, after its line."""
    from markdown_it import MarkdownIt  # slow to import

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    for block in parser.parse(text):
        line = block.map[0] + 1 if block.map else 1
        for token in block.children or ():
            if token.type in ("softbreak", "hardbreak"):
                line += 1
            elif token.type in ("link_open", "image"):
                yield line, str(token.attrs["src" if token.type == "image" else "href"])
