"""A paged list for every collection, and the data that its search box and sorting use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar
from urllib.parse import urlencode

from inference_index.launch.command import launch_command
from inference_index.launch.invocation import observed_command
from inference_index.query.points import other_names
from inference_index.readings.ranking import kind_of
from inference_index.records.collections import COLLECTIONS, Collection
from inference_index.records.entry import Entry
from inference_index.records.recipe import Recipe
from inference_index.records.registry import references
from inference_index.records.text.jsontext import compact_json
from inference_index.site.context import Routes, Site, once_a_site
from inference_index.site.pages.coverage import most_measured
from inference_index.site.pages.finetune import overview
from inference_index.site.pages.record_tables import ListRow, catalogue_row, list_table, record_row
from inference_index.site.views import Pager, Table, Tag

PAGE_ROWS = 100
# What `?of=` takes besides an id, which has no space.
WITH_A_COMMAND = "with a launch command"
WITH_NO_ORIGIN = "added one at a time"
T = TypeVar("T")


@dataclass(frozen=True)
class ListView:
    collection: Collection
    total: int
    listing: Table
    pager: Pager
    subset: tuple[str, str] | None  # the words and the address of a part that visitors look for


def list_address(collection: str, of: str) -> str:
    return f"{COLLECTIONS[collection].segment}/?{urlencode({'of': of})}"


def has_command(recipe: Recipe) -> bool:
    """Its own, or the one that its source reported."""
    return bool(launch_command(recipe.launch) or observed_command(recipe.metadata))


@once_a_site
def _recipes_with_commands(site: Site) -> set[str]:
    return {key for key, recipe in site.registry.recipes.items() if has_command(recipe)}


def paged(first: str, items: Sequence[T]) -> list[tuple[str, Sequence[T], Pager]]:
    """Each page's path, items and pager. Later pages lie under lists/, where no record's id can collide."""
    count = max(1, math.ceil(len(items) / PAGE_ROWS))
    paths = {page: f"lists/{first}{page}/" for page in range(1, count + 1)} | {1: first}
    pages = []
    for page, path in paths.items():
        shown = items[(page - 1) * PAGE_ROWS : page * PAGE_ROWS]
        pages.append((path, shown, Pager(page, count, paths.get(page - 1), paths.get(page + 1))))
    return pages


def routes(site: Site) -> Routes:
    for collection in COLLECTIONS.values():
        ids = _ordered_ids(site, collection.name)
        yield f"lists/{collection.segment}.json", partial(_data, site, collection.name, ids)
        for path, shown, pager in paged(f"{collection.segment}/", ids):
            yield f"{path}index.html", partial(_page, site, collection, path, shown, pager, len(ids))


def _ordered_ids(site: Site, collection: str) -> list[str]:
    """Devices and models go by their results, and those that only the catalogue knows follow by name."""
    ids = list(site.pages[collection])
    if collection == "recipe":
        return sorted(ids, key=lambda key: key not in _recipes_with_commands(site))
    if collection not in site.catalogue_pages:
        return ids
    sweeps = dict(most_measured(site, collection))
    unrecorded = sorted(site.catalogue_pages[collection], key=lambda key: (site.title(collection, key).lower(), key))
    return sorted(ids, key=lambda key: -sweeps.get(key, 0)) + unrecorded


def _row(site: Site, collection: str, key: str) -> ListRow:
    entry = site.pages[collection].get(key)
    row = record_row(site, entry) if entry else catalogue_row(site, collection, key)
    if collection == "recipe" and key in _recipes_with_commands(site):
        return replace(row, tags=[*row.tags, Tag("launch command", "good")])
    return row


def _page(site: Site, collection: Collection, path: str, ids: Sequence[str], pager: Pager, total: int) -> bytes:
    table = list_table(site, collection.name, [_row(site, collection.name, key) for key in ids])
    subset = None
    if collection.name == "recipe" and (count := len(_recipes_with_commands(site))):
        subset = f"Only the {count:,} {WITH_A_COMMAND}", list_address("recipe", WITH_A_COMMAND)
    view = ListView(collection, total, table, pager, subset)
    if collection.name == "finetune-run":
        runs = [site.registry.finetune_runs[key] for key in ids if key in site.registry.finetune_runs]
        return site.render("finetune-list.html", path, collection.title, view, overview(site, runs))
    return site.render("list.html", path, "Devices" if collection.name == "hardware" else collection.title, view)


def _data(site: Site, collection: str, ids: Sequence[str]) -> bytes:
    rows = []
    for key in ids:
        entry = site.pages[collection].get(key)
        row: dict[str, Any] = vars(_row(site, collection, key)) | {"of": _related_ids(site, entry) if entry else []}
        if aliases := other_names(site.readings, collection, key):
            row["aliases"] = aliases
        if collection == "speed-sweep" and key in site.readings.sweeps:
            row["run"] = kind_of(site.readings.sweeps[key]).group
        rows.append(row)
    return compact_json(rows)


def _related_ids(site: Site, entry: Entry) -> list[str]:
    """What `?of=` matches: the records that this one names, and for a result its device, weights and model."""
    ids = [target for _, collection, target in references(entry.record) if collection != "speed-sweep"]
    if entry.collection == "speed-sweep" and entry.record:
        ids.append(site.readings.sweeps[entry.id].origin or WITH_NO_ORIGIN)
    if entry.collection == "recipe" and entry.id in _recipes_with_commands(site):
        ids.append(WITH_A_COMMAND)
    recipe_id = entry.id if entry.collection == "recipe" else getattr(entry.record, "recipe_id", "")
    if deployment := site.readings.deployments.get(recipe_id):
        ids += [deployment.recipe.hardware_id, deployment.recipe.model_instance_id]
        ids += [deployment.instance.model_id] if deployment.instance else []
    return sorted(set(ids))
