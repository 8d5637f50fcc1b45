"""Rules on site/: a registry's own pages, images and templates."""

from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from inference_index.checks.identity import is_usable
from inference_index.checks.rule import Fault, Subject, rule
from inference_index.errors import RegistryError
from inference_index.findings import Finding, did_you_mean
from inference_index.records.collections import COLLECTIONS

TEMPLATES = "site/templates/"
STYLE = "site/style.css"
BUILT_IN = "theme/"  # before a template's name, this means the built-in one even where it is overridden
THEME = Path(__file__).parents[1] / "site/theme"
# What the theme adds to Jinja's own filters and tests.
FILTERS = ("number", "plural", "tone", "outlink", "ticks", "money", "score", "tokens", "short_name", "shell")
TESTS = ("web_url",)
GROWING_OPERATORS = frozenset({"*", "**"})  # Jinja would work out 9 ** 9 ** 9 as it compiles, unless told not to

# The top-level names that the build uses for itself.
RESERVED = {"static", "registry", "lists", "files", "data", "explore", "compare", "fit", "findings", "campaigns"}
RESERVED |= {collection.segment for collection in COLLECTIONS.values()} - {"sources"}
# A page of site/ may take the place of one of these.
BUILT_IN_PAGES = {"buy", "sources", "accuracy", "contribute", "search", "serving", "reading-the-numbers"}
# No browser runs a script in these, so they are published as they are.
_PASSIVE = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".ico", ".mp4", ".webm", ".woff2"}
_PASSIVE |= {".pdf", ".txt", ".csv", ".tsv", ".json"}


def own_address(path: str) -> str:
    """Where a file of site/ is published, from the site's root."""
    return path.removeprefix("site/").removesuffix(".md")


def addresses_of(paths: Iterable[str]) -> dict[str, str]:
    """Those of the files that a page can link to. A folder's index.md is at that folder, unless another page is."""
    linkable = [path for path in paths if path.endswith((".md", ".svg")) or is_passive(path)]
    addresses = {}
    for path in linkable:
        addresses[path] = own_address(path)
        if path.endswith("/index.md") and path.replace("/index.md", ".md") not in linkable:
            addresses[path] = own_address(path).removesuffix("index")
        elif path.endswith(".md"):
            addresses[path] += "/"
    return addresses


def has_free_address(path: str) -> bool:
    parts = own_address(path).split("/")
    return parts[0].lower() not in RESERVED and all(map(is_usable, parts))


def is_passive(path: str) -> bool:
    return PurePosixPath(path.lower()).suffix in _PASSIVE


def own_files(paths: set[str]) -> list[str]:
    """The files of site/ that are neither a template nor the style sheet."""
    return sorted(path for path in paths if path.startswith("site/") and not path.startswith((TEMPLATES, STYLE)))


@rule("site-address", "error")
def site_address(subject: Subject) -> Iterator[Fault]:
    """A page or an image in site/ would take an address that the site needs for itself."""
    for path in own_files(subject.tree.paths):
        if (path.endswith(".md") or is_passive(path)) and not has_free_address(path):
            message = f"It cannot have the address {own_address(path)}, which the site needs."
            yield path, "", message, "Rename it."


@rule("site-unpublished", "warning")
def site_unpublished(subject: Subject) -> Iterator[Fault]:
    """A file in site/ is of a kind that the build leaves out, since a browser might run it.

    An SVG file is shown where a Markdown page uses it as an image, and has no address of its own.
    """
    for path in own_files(subject.tree.paths):
        if not (path.endswith((".md", ".svg")) or is_passive(path)):
            hint = "Write a page in Markdown, or a template under site/templates/."
            yield path, "", "The build does not publish this kind of file.", hint


@rule("site-encoding", "warning")
def site_encoding(subject: Subject) -> Iterator[Fault]:
    """A page, a template or the style sheet in site/ is not UTF-8, so the site would show it garbled."""
    for path in sorted(path for path in subject.tree.paths if path.startswith("site/")):
        if not (path.endswith(".md") or path.startswith(TEMPLATES) or path == STYLE):
            continue
        try:
            subject.tree.read(path).decode()
        except RegistryError:
            continue  # the rule `limit` or `unreadable` says why
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            yield Finding("site-encoding", path, "", "This is not UTF-8 text.", "Save it again as UTF-8.", line)


@rule("site-template", "error")
def site_template(subject: Subject) -> Iterator[Fault]:
    """A template in site/templates/ is not valid Jinja, or names a filter or a template that does not exist.

    `index validate` also makes every page with these templates, and reports a line that fails on one.
    """
    paths = sorted(path for path in subject.tree.paths if path.startswith(TEMPLATES))
    if not paths:
        return
    built_in = [file.name for file in (THEME / "templates").iterdir()]
    known = {*built_in, *(BUILT_IN + name for name in built_in), *(path.removeprefix(TEMPLATES) for path in paths)}
    for path in paths:
        try:
            source = subject.tree.read(path).decode("utf-8-sig", "replace")
        except RegistryError:
            continue  # the rule `limit` or `unreadable` says why
        yield from _template_faults(path, source, known)


def _template_faults(path: str, source: str, known: set[str]) -> Iterator[Finding]:
    from jinja2 import TemplateSyntaxError, nodes  # slow to import, and few registries have a template
    from jinja2.sandbox import SandboxedEnvironment

    jinja = SandboxedEnvironment(autoescape=True, optimized=False)
    jinja.intercepted_binops = GROWING_OPERATORS
    jinja.filters |= dict.fromkeys(FILTERS, str)
    jinja.tests |= dict.fromkeys(TESTS, jinja.tests["defined"])
    try:
        tree = jinja.parse(source)
        jinja.compile(source, raw=True)
    except TemplateSyntaxError as error:
        hint = "Until it is mended, `serve` and `--keep-going` use the built-in template."
        yield Finding("site-template", path, "", f"Jinja cannot read it: {error.message}", hint, error.lineno)
        return
    for node in tree.find_all((nodes.Extends, nodes.Include, nodes.Import, nodes.FromImport)):
        named = getattr(node, "template", None)
        if not isinstance(named, nodes.Const) or getattr(node, "ignore_missing", False):
            continue
        name = str(named.value)
        if name not in known:
            hint = did_you_mean(name, known).strip()
            yield Finding("site-template", path, "", f"There is no template `{name}`.", hint, node.lineno)
        elif isinstance(node, nodes.Extends) and TEMPLATES + name == path:
            hint = f'Extend "{BUILT_IN}{name}" to build on the built-in one.'
            yield Finding("site-template", path, "", "It extends itself.", hint, node.lineno)
