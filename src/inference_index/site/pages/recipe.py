"""What the pages of a recipe and of an asset show."""

from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from inference_index.findings import Finding
from inference_index.launch.command import launch_command
from inference_index.launch.invocation import observed_command
from inference_index.launch.needs import launch_needs
from inference_index.launch.patches import base_commit
from inference_index.query import history
from inference_index.query.history import Document
from inference_index.readings.deployment import Deployment
from inference_index.readings.folders import folders_of
from inference_index.readings.history import Lineage, lineage_of, sweeps_in
from inference_index.readings.listing import recipe_words, setup_words
from inference_index.readings.sources import citations
from inference_index.readings.status import Status
from inference_index.readings.sweep import SweepReading
from inference_index.records.asset import Asset
from inference_index.records.loose import Data, items, mapping, text
from inference_index.records.recipe import Recipe
from inference_index.site.charts.chart import Chart
from inference_index.site.charts.history import history_charts
from inference_index.site.context import Site, once_a_site
from inference_index.site.pages.files import FileView, file_view, published_path
from inference_index.site.pages.point_tables import speed_table
from inference_index.site.pages.record_tables import RelatedRecords, related_records
from inference_index.site.views import Table
from inference_index.store.load import blob_path

_SWEEPS_IN_FULL, _ROWS, _FILES = 4, 24, 12
_HISTORY_CHARTS, _HISTORY_ROWS = 6, 30
_STOPS_A_LAUNCH = ("asset-blob", "patch-hash", "patch-malformed")


class ChangeRow(NamedTuple):
    words: str
    point: str


class BuildChanges(NamedTuple):
    """What one build changed against one other."""

    build: Document
    since: str
    url: str | None  # of the commits between them
    also_differs: tuple[str, ...]
    marked: list[ChangeRow]
    quiet: list[ChangeRow]  # those that show no change, or cannot tell


@dataclass(frozen=True)
class HistoryView:
    summary: str
    charts: list[Chart]
    changes: list[BuildChanges]
    is_cut: bool
    notes: list[str]


@dataclass(frozen=True)
class RecipeView:
    deployment: Deployment
    status: Status
    setup: list[str]
    command: str | None
    needs: list[str]  # what the command needs before it can run
    command_faults: list[Finding]  # why it will not run as it stands
    draft: str | None
    draft_needs: list[str]
    observed: str | None
    sweeps: list[tuple[SweepReading, list[str], Table]]  # each with its setup and its first rows
    more_sweeps: RelatedRecords | None
    history: HistoryView | None
    assets: list[tuple[Asset, FileView, str | None]]  # each with the commit that it was made against
    files: list[FileView]  # without those that an asset above shows
    more_files: list[tuple[str, str]]  # names and addresses
    shown_rows: int
    absent_patches: list[tuple[Data, str | None]]  # each with a link to where its source keeps it


@dataclass(frozen=True)
class AssetView:
    view: FileView


def recipe_view(site: Site, recipe_id: str) -> RecipeView:
    readings = site.readings
    deployment = readings.deployments[recipe_id]
    recipe = deployment.recipe
    sweeps = sorted(readings.sweeps_of([recipe_id]), key=lambda each: each.sweep.measured_at or "", reverse=True)
    assets = [(asset, _asset_file(site, asset, [recipe]), base_commit(recipe, asset)) for asset in deployment.assets]
    patched = [path for asset, view, _ in assets if asset.is_patch for path in _changed_files(view)]
    asset_hashes = {view.sha256 for _, view, _ in assets}
    paths = [path for folder in folders_of(deployment) for path in site.files_by_folder.get(folder, ())]
    files = [file_view(site, path, _name_in_folder(path)) for path in paths[:_FILES]]
    more_files = [path for path in paths[_FILES:] if site.audit.is_publishable(path)]
    held = {asset.filename for asset, view, _ in assets if view.download} | {path.rpartition("/")[2] for path in paths}
    command = launch_command(recipe.launch)
    draft = launch_command(recipe.draft_launch) if recipe.draft_launch else None
    return RecipeView(
        deployment,
        readings.status(recipe_id),
        setup=recipe_words(deployment),
        command=command,
        needs=launch_needs(recipe.launch, command, _build_name(deployment), patched) if command else [],
        command_faults=_command_faults(site, deployment),
        draft=draft,
        draft_needs=launch_needs(recipe.draft_launch or {}, draft, _build_name(deployment), patched) if draft else [],
        observed=observed_command(recipe.metadata),
        sweeps=[
            (each, setup_words(readings, each), speed_table(each, each.points[:_ROWS]))
            for each in sweeps[:_SWEEPS_IN_FULL]
        ],
        more_sweeps=related_records(site, recipe_id, "speed-sweep", [each.id for each in sweeps[_SWEEPS_IN_FULL:]]),
        history=_history_view(site, deployment),
        assets=assets,
        files=[view for view in files if not view.sha256 or view.sha256 not in asset_hashes],
        more_files=[(_name_in_folder(path), quote(published_path(path))) for path in more_files],
        shown_rows=_ROWS,
        absent_patches=_absent_patches(recipe.metadata, held, sweeps),
    )


@once_a_site
def _history(site: Site, lineage: Lineage) -> Document | None:
    sweeps = sweeps_in(site.readings, lineage)
    if len(sweeps) < 2 or not sweeps[0].deployment:
        return None
    document = history.history_document(site.readings, sweeps[0].deployment)
    return document if history.can_compare(document) else None


def _history_view(site: Site, deployment: Deployment) -> HistoryView | None:
    document, recipe_id = _history(site, lineage_of(deployment)), deployment.recipe.id
    if document is None:
        return None
    charts = history_charts(document, recipe_id)
    changes = [
        (build, change)
        for build, change in history.findings(document)
        if change in build["changes"] or recipe_id in build["recipe_ids"]
    ]
    return HistoryView(
        history.summary(document),
        charts[:_HISTORY_CHARTS],
        _by_build(document, changes[-_HISTORY_ROWS:]),
        is_cut=len(charts) > _HISTORY_CHARTS or len(changes) > _HISTORY_ROWS,
        notes=history.notes(document),
    )


def _by_build(document: Document, changes: list[tuple[Document, Document]]) -> list[BuildChanges]:
    groups: dict[object, BuildChanges] = {}
    for build, change in changes:
        pair = change["since"], change["url"], tuple(change["also_differs"])
        group = groups.setdefault((build["label"], pair), BuildChanges(build, *pair, marked=[], quiet=[]))
        has_failed = change["after"] is None
        rows = group.marked if has_failed or change["kind"] in history.SIGNS else group.quiet
        rows.append(ChangeRow(history.change_words(change), history.point_words(document, change)))
    return list(groups.values())


def _build_name(deployment: Deployment) -> str:
    recipe = deployment.recipe
    version = text(recipe.launch.get("source_commit")) or recipe.engine["version"]
    return deployment.engine.name if version in (None, "", "unknown") else f"{deployment.engine.name} `{version}`"


def _changed_files(patch: FileView) -> list[str]:
    """A patch that cannot be read is taken to change the engine."""
    return [change.path for change in patch.changes] or [patch.name]


def _command_faults(site: Site, deployment: Deployment) -> list[Finding]:
    paths = [site.registry.path("recipe", deployment.recipe.id)]
    paths += [site.registry.path("asset", asset.id) for asset in deployment.assets]
    return [each for path in paths for each in site.audit.by_path.get(path, []) if each.rule in _STOPS_A_LAUNCH]


def _name_in_folder(path: str) -> str:
    """Without `hardware/DEVICE/MODEL/PRECISION/ENGINE/tpN/`."""
    return path.split("/", 6)[6]


def _absent_patches(metadata: Data, held: set[str], sweeps: list[SweepReading]) -> list[tuple[Data, str | None]]:
    """The patches of `metadata.patches` that are known only by path and hash. `held` has the names of the others."""
    absent = []
    for patch in items(metadata.get("patches")):
        path = text(mapping(patch).get("path"))
        if path and path.rpartition("/")[2] not in held:
            sources = [source for each in sweeps for source in citations(each.sweep) if path in source.paths]
            absent.append((patch, sources[-1].path_link(path) if sources else None))
    return absent


def _asset_file(site: Site, asset: Asset, recipes: list[Recipe]) -> FileView:
    """It is saved under the name that its author gave it, unless a launch calls it by that of its blob."""
    is_called_by_blob = any(f"asset/{asset.file}" in str(recipe.launch) for recipe in recipes)
    return file_view(
        site, blob_path(asset), asset.file if is_called_by_blob else asset.filename, is_patch=asset.is_patch
    )


def asset_view(site: Site, asset_id: str) -> AssetView:
    recipes = [site.registry.recipes[key] for key in site.registry.citing("asset", asset_id, "recipe")]
    return AssetView(_asset_file(site, site.registry.assets[asset_id], recipes))
