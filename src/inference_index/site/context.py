"""All that a page may read, and the addresses of pages."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import quote

from markupsafe import Markup

from inference_index.advice.from_registry import results_from
from inference_index.catalogue.device import Device
from inference_index.checks.identity import is_usable
from inference_index.checks.own_pages import STYLE
from inference_index.checks.provenance import CommitCheck, verify_sources
from inference_index.checks.run import Audit
from inference_index.contribute.forge import find_repository, issue_form_address, plain_issue_address
from inference_index.errors import RegistryError
from inference_index.readings.builds import builds_of
from inference_index.readings.featured import Featured, featured_in
from inference_index.readings.folders import folder_of
from inference_index.readings.history import Lineage, lineage_of
from inference_index.readings.listing import title_of
from inference_index.records.collections import COLLECTIONS
from inference_index.records.entry import Entry
from inference_index.site.documents import Documents
from inference_index.site.leads import LeadingResult, leading_results
from inference_index.site.subtitles import subtitles
from inference_index.site.templating import environment, failing_override, macros
from inference_index.store.git import file_histories

# A file of the site, and the function that makes its content.
Route = tuple[str, Callable[[], bytes]]
Routes = Iterator[Route]

P = ParamSpec("P")
T = TypeVar("T")

RECORD_ROOT = "../../"
_MACRO_FILES = ("parts", "tables", "fields", "chart", "answers")


def address(collection: str, record_id: str) -> str:
    return f"{COLLECTIONS[collection].segment}/{quote(record_id, safe='')}/"


class Site:
    def __init__(self, audit: Audit, root: Path, *, preview: bool = False) -> None:
        """A preview names the registry's errors on every page."""
        self.audit, self.root = audit, root
        self.broken = audit.errors if preview else []
        self.readings, self.registry = audit.readings, audit.snapshot.registry
        self.tree, self.config = audit.snapshot.tree, audit.snapshot.config.site
        self.templates = environment(audit)
        self.documents = Documents(audit)
        self.has_style = audit.is_publishable(STYLE)
        self.pages = {
            name: {key: entries[key] for key in self.in_order(name, entries) if is_usable(key)}
            for name, entries in self.registry.by_id.items()
        }
        self.results = results_from(self.readings)
        self.catalogue = self.results.catalogue
        # The devices and models that get a page although they have no record.
        self.catalogue_pages = {
            "hardware": self.catalogue.devices.keys() - self.registry.by_id["hardware"].keys(),
            "model": self.catalogue.models.keys() - self.registry.by_id["model"].keys(),
        }
        self._shared: dict[tuple[str, str], dict[str, Any]] = {}
        self.remembered: dict[object, Any] = {}  # for `once_a_site`
        self.histories = file_histories(root)
        self.repository = find_repository(root, self.config.repository)

    def prepare(self) -> None:
        """Work out before forking what every worker would otherwise work out again."""
        _ = self.verifications, self.files_by_folder, self.subtitles, self.featured, self.leads, self.audit.by_path

    def entries(self, collection: str) -> list[Entry]:
        """The records that get a page."""
        return list(self.pages[collection].values())

    def in_order(self, collection: str, ids: Iterable[str]) -> list[str]:
        """As given, but the recipes or sweeps of one lineage stand together, from the oldest build."""
        ids, places = list(ids), self._builds.get(collection, {})
        firsts: dict[Lineage, int] = {}
        order = {}
        for position, key in enumerate(ids):
            order[key] = (position, 0)
            if key in places:
                lineage, build = places[key]
                order[key] = (firsts.setdefault(lineage, position), build)
        return sorted(ids, key=order.__getitem__)

    @cached_property
    def _builds(self) -> dict[str, dict[str, tuple[Lineage, int]]]:
        """By collection and id: the lineage, and the place of the build in it."""
        sweeps = defaultdict(list)
        for reading in self.readings.sweeps.values():
            if reading.deployment:
                sweeps[lineage_of(reading.deployment)].append(reading)
        places: dict[str, dict[str, tuple[Lineage, int]]] = {"recipe": {}, "speed-sweep": {}}
        for lineage, members in sweeps.items():
            for place, build in enumerate(builds_of(members) if len(members) > 1 else []):
                for reading in build.sweeps:
                    places["speed-sweep"][reading.id] = lineage, place
                    places["recipe"].setdefault(reading.sweep.recipe_id, (lineage, place))
        return places

    def title(self, collection: str, record_id: str) -> str:
        """A device's has its memory size, since one chip may have a page for each."""
        if collection == "hardware" and record_id in self.catalogue.devices:
            return self.catalogue.devices[record_id].name
        if collection == "model" and record_id in self.catalogue.models:
            return self.catalogue.models[record_id].name
        return title_of(self.readings, collection, record_id)

    def address(self, collection: str, record_id: str) -> str | None:
        """The page of a record or of a catalogue's entry, from the site's root; None where it has none."""
        has_page = record_id in self.pages[collection] or record_id in self.catalogue_pages.get(collection, ())
        return address(collection, record_id) if has_page else None

    def link(self, collection: str, record_id: str, text: str | None = None, root: str = RECORD_ROOT) -> Markup:
        """A link to a record's page, or plain text where it has none."""
        page = self.address(collection, record_id)
        anchor: Callable[[str | None, str], Markup] = macros(self.templates, "inline.html").anchor
        return anchor(page and root + page, text or self.title(collection, record_id))

    def render(self, template: str, path: str, title: str, *views: object, root: str | None = None) -> bytes:
        """`path` is the page's folder, such as `recipes/x/`. Links are relative, so any sub-path works.

        Each field of a view is a variable of the template.
        """
        root = root or "../" * path.count("/") or "./"
        try:
            values = self._shared_values(root, path.partition("/")[0]) | {"path": path, "title": title}
            values["url"] = self.config.url and f"{self.config.url.rstrip('/')}/{quote(path)}"
            for view in views:
                values |= vars(view)
            return self.templates.get_template(template).render(values).encode()
        except Exception as error:
            if not self.templates.sandboxed:
                raise
            place = failing_override(error) or f"The built-in {template}, with those of site/templates/"
            raise RegistryError(f"{place}: it failed on {path or 'the home page'}: {error}") from None

    def _shared_values(self, root: str, section: str) -> dict[str, Any]:
        """What all pages of a section get: the macros, the header and the footer."""
        if (root, section) not in self._shared:
            values: dict[str, Any] = {"site": self, "root": root, "section": section}
            for name in ("head", "header", "footer"):
                values[name] = Markup(self.templates.get_template(f"{name}.html").render(values))
            for name in _MACRO_FILES:
                values[name] = macros(self.templates, f"{name}.html")
            self._shared[root, section] = values
        return self._shared[root, section]

    @cached_property
    def verifications(self) -> dict[tuple[str, str], CommitCheck]:
        results = verify_sources(self.registry.entries, self.root, self.config.repository, {})
        return {(result.entry.path, result.citation.pointer): result for result in results}

    @cached_property
    def files_by_folder(self) -> dict[str, list[str]]:
        """The files under hardware/, by their deployment's folder."""
        folders = defaultdict(list)
        for path in sorted(self.tree.paths):
            if folder := folder_of(path):
                folders[folder].append(path)
        return dict(folders)

    @cached_property
    def subtitles(self) -> dict[str, dict[str, str]]:
        """What tells records of one title apart, by collection and id."""
        return subtitles(self.readings, self.title)

    @cached_property
    def featured(self) -> Featured:
        return featured_in(self.catalogue, self.readings)

    @cached_property
    def leads(self) -> dict[tuple[str, str], LeadingResult]:
        return leading_results(self.readings)

    @cached_property
    def chips(self) -> dict[str, list[Device]]:
        """The memory sizes of each chip, from the smallest."""
        sizes = defaultdict(list)
        for device in sorted(self.catalogue.devices.values(), key=lambda each: each.memory_gib):
            if device.key:
                sizes[device.key].append(device)
        return dict(sizes)

    @cached_property
    def result_form(self) -> str | None:
        """The issue form in which a result can be pasted, for a registry on GitHub."""
        return issue_form_address(self.repository) if self.repository else None

    def plain_issue(self, title: str, body: str) -> str | None:
        """A new issue with this text, on a forge that has no such form."""
        return plain_issue_address(self.repository, title, body) if self.repository else None

    @cached_property
    def record_lists(self) -> list[tuple[str, str]]:
        """The address and title of each collection that has a record."""
        filled = [each for each in COLLECTIONS.values() if self.registry.by_id[each.name] and each.name != "origin"]
        return [(f"{each.segment}/", each.title) for each in filled]

    @cached_property
    def own_pages(self) -> list[tuple[str, str]]:
        return [(f"{quote(name)}/", title) for name, title in self.documents.titles.items()]


def once_a_site(work_out: Callable[Concatenate[Site, P], T]) -> Callable[Concatenate[Site, P], T]:
    """For what several pages need. Unlike functools.cache, it lets go of a site that `serve` has replaced."""

    @wraps(work_out)
    def remembered(site: Site, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (work_out, *args, *kwargs.items())
        if key not in site.remembered:
            site.remembered[key] = work_out(site, *args, **kwargs)
        found: T = site.remembered[key]
        return found

    return remembered
