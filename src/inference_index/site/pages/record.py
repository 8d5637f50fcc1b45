"""A page for every record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import quote

from inference_index.checks.provenance import CommitCheck
from inference_index.domain.weight_formats import GGUF, format_in
from inference_index.findings import Finding
from inference_index.readings.sources import Citation, citations, commit_link
from inference_index.records.collections import COLLECTIONS, Collection
from inference_index.records.entry import Entry
from inference_index.records.fields import Record
from inference_index.records.loose import items, mapping, strings
from inference_index.site.context import Routes, Site
from inference_index.site.pages.device import device_view
from inference_index.site.pages.fields import Node, tree_of
from inference_index.site.pages.finetune import finetune_view
from inference_index.site.pages.model import model_view
from inference_index.site.pages.recipe import asset_view, recipe_view
from inference_index.site.pages.record_tables import RelatedRecords, related_records
from inference_index.site.pages.results import device_results, model_results
from inference_index.site.pages.sources import origin_view
from inference_index.site.pages.static_api import record_address
from inference_index.site.pages.sweep import sweep_view
from inference_index.store.git import Commit, FileHistory
from inference_index.store.load import blob_path

_FINDINGS = 100


@dataclass(frozen=True)
class _Kind:
    """What the page of one collection's records has beyond what every record's has."""

    view: Callable[[Site, str], object] | None = None
    answer: Callable[[Site, str], object] | None = None  # a second view, which a page with no record has too
    citing: tuple[str, ...] = ()  # the collections whose records it lists, where they refer to it
    shown_apart: tuple[str, ...] = ()  # the fields that it leaves out of the field tree


@dataclass(frozen=True)
class GeometryView:
    layer_groups: list[tuple[str, Node]]


def _geometry_view(site: Site, model_id: str) -> GeometryView:
    groups = []
    for group in site.registry.geometries[model_id].layers:
        sizes = {key: value for key, value in group.items() if value is not None}
        groups.append((f"{group['count']} {group['kind']} layers", tree_of(sizes, without=("kind", "count"))))
    return GeometryView(groups)


@dataclass(frozen=True)
class WeightsView:
    source_is_stated: bool  # else its repository is only that of the model


def _weights_view(site: Site, instance_id: str) -> WeightsView:
    """An import that is told no source of a converted file records the model's own repository, as v1 needs one."""
    instance = site.registry.instances[instance_id]
    record, model = site.registry.models.get(instance.model_id), site.readings.catalogue.models.get(instance.model_id)
    repository = instance.repository
    weight_format = format_in(instance.weights["format"], instance.precision)
    if weight_format == GGUF:
        return WeightsView("gguf" in repository.lower())
    own = [model.repository] if model else []
    if record and record.huggingface:
        own.append(record.huggingface["repository"])
    is_native = model is not None and instance.precision == model.native_precision
    is_converted = instance.kind == "quant" and not is_native and weight_format != format_in(repository)
    return WeightsView(not (is_converted and repository in own))


@dataclass(frozen=True)
class PriceView:
    sold_out_below: dict[str, float | None]  # by condition: the lowest price that could not be had, if it is lower


def _price_view(site: Site, price_id: str) -> PriceView:
    price, below = site.registry.prices[price_id], {}
    for condition in ("new", "refurbished", "used"):
        lowest = mapping(price.summary).get(f"lowest_{condition}") or 0
        gone = [each for each in price.observations if each["condition"] == condition and each["in_stock"] is False]
        below[condition] = min((each["amount"] for each in gone if each["amount"] < lowest), default=None)
    return PriceView(below)


_KINDS = {
    "origin": _Kind(origin_view),
    "speed-sweep": _Kind(sweep_view, shown_apart=("metrics", "rows")),
    "recipe": _Kind(recipe_view),
    "hardware": _Kind(device_results, answer=device_view, citing=("recipe", "finetune-run", "price")),
    "model": _Kind(model_results, answer=model_view, citing=("model-instance", "finetune-run", "model-geometry")),
    "model-instance": _Kind(_weights_view, citing=("recipe",)),
    "asset": _Kind(asset_view, citing=("recipe",)),
    "price": _Kind(_price_view, shown_apart=("observations",)),
    "benchmark": _Kind(shown_apart=("rows",)),
    "finetune-run": _Kind(finetune_view),
    "model-geometry": _Kind(_geometry_view),
}


@dataclass(frozen=True)
class RecordView:
    collection: Collection
    entry: Entry
    record: Record | None
    field_tree: Node
    json_address: str | None
    errors: list[Finding]
    findings: list[Finding]
    more_findings: int
    raw_files: list[str]  # the names of the files that it was imported from
    tool: str
    sources: list[tuple[Citation, CommitCheck | None]]
    history_of_file: FileHistory | None
    commit_links: dict[Commit, str | None]
    related: dict[str, RelatedRecords | None]  # by collection


def record_routes(site: Site, entry: Entry) -> Routes:
    yield f"{COLLECTIONS[entry.collection].segment}/{entry.id}/index.html", partial(record_page, site, entry)


def record_page(site: Site, entry: Entry) -> bytes:
    kind = _KINDS[entry.collection] if entry.record else _Kind()
    views: list[object] = [_record_view(site, entry, kind)]
    views += [view(site, entry.id) for view in (kind.view, kind.answer) if view]
    template = f"{entry.collection}.html" if entry.record else "record.html"
    path = f"{COLLECTIONS[entry.collection].segment}/{entry.id}/"
    return site.render(template, path, site.title(entry.collection, entry.id), *views)


def _record_view(site: Site, entry: Entry, kind: _Kind) -> RecordView:
    record, data = entry.record, entry.public()
    findings = site.audit.by_path.get(entry.path, [])
    if record and entry.collection == "asset":
        findings = findings + site.audit.by_path.get(blob_path(site.registry.assets[entry.id]), [])
    history = site.histories.get(entry.path)
    commits = [commit for commit in (history.added, history.changed) if commit] if history else []
    sources = citations(record, site.repository) if record else []
    citing = {name: site.registry.citing(entry.collection, entry.id, name) for name in kind.citing}
    own_source = mapping(getattr(record, "source", None))
    return RecordView(
        COLLECTIONS[entry.collection],
        entry,
        record,
        field_tree=tree_of(data or {}, without=kind.shown_apart),
        json_address=None if data is None else quote(record_address(entry)),
        errors=[each for each in findings[:_FINDINGS] if each.level == "error"],
        findings=[each for each in findings[:_FINDINGS] if each.level != "error"],
        more_findings=len(findings[_FINDINGS:]),
        raw_files=strings([mapping(file).get("name") for file in items(own_source.get("files"))]),
        tool=_tool(own_source),
        sources=[(each, site.verifications.get((entry.path, each.pointer))) for each in sources],
        history_of_file=history,
        commit_links={commit: commit_link(site.repository, commit.sha) for commit in commits},
        related={name: related_records(site, entry.id, name, ids) for name, ids in citing.items()},
    )


def _tool(source: Mapping[str, Any]) -> str:
    """A table is how the figures were written down, and not what measured them."""
    return "" if source.get("tool") == "table" else " ".join(strings([source.get("tool"), source.get("tool_version")]))
