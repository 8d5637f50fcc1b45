"""The compare page, the runs that it offers, and their sides in a few bundles."""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

from inference_index.domain.cache_types import CACHE_TYPES
from inference_index.query.compare import METHOD
from inference_index.query.pairing import CAVEATS
from inference_index.query.points import other_names
from inference_index.query.sides import side_of
from inference_index.readings.lengths import LENGTH_TOLERANCE
from inference_index.readings.listing import recipe_words, setup_words
from inference_index.readings.noise import LARGE, T_95
from inference_index.readings.placement import read_placement
from inference_index.readings.ranking import RunKind
from inference_index.records.moves import moved_records
from inference_index.records.text.jsontext import compact_json
from inference_index.site.context import Routes, Site
from inference_index.site.pages.point_tables import leading_figure

_RUNS = ("speed-sweep", "recipe")
_RUNS_A_BUNDLE = 32


@dataclass(frozen=True)
class CompareView:
    method: str


def routes(site: Site) -> Routes:
    runs = [(name, entry.id) for name in _RUNS for entry in site.entries(name) if entry.record]
    # A power of two, so that a new run seldom moves the others to another file.
    count = 1 << (len(runs) // _RUNS_A_BUNDLE).bit_length()
    bundles = defaultdict(list)
    for collection, run_id in runs:
        recipe_id = run_id if collection == "recipe" else site.registry.sweeps[run_id].recipe_id
        bundles[zlib.crc32(recipe_id.encode()) % count].append((collection, run_id))
    yield "compare/index.html", partial(site.render, "compare.html", "compare/", "Compare", CompareView(METHOD))
    yield "data/compare.json", partial(_index, site, dict(bundles))
    for number, bundle in bundles.items():
        yield f"data/compare/{number}.json", partial(_bundle, site, bundle)


def _index(site: Site, bundles: dict[int, list[tuple[str, str]]]) -> bytes:
    runs = [_listed(site, *run, number) for number, bundle in bundles.items() for run in bundle]
    runs.sort(key=lambda run: (not run[4], run[2] == "recipe", run[1], run[0]))
    moved = [[was[1], now[1]] for was, now in moved_records(site.registry).items() if was[0] in _RUNS]
    rules = {"tolerance": LENGTH_TOLERANCE, "t95": T_95, "large": LARGE, "kinds": RunKind._fields, "caveats": CAVEATS}
    aliases = {key: other_names(site.readings, "hardware", key) for key in site.registry.hardware}
    return compact_json({"runs": runs, "moved": moved, "rules": rules, "aliases": aliases})


def _listed(site: Site, collection: str, run_id: str, bundle: int) -> list[Any]:
    """A run as static/compare-runs.js reads it."""
    title, has_speeds = _title(site, collection, run_id), _has_speeds(site, collection, run_id)
    recipe = site.registry.recipes.get(run_id if collection == "recipe" else site.registry.sweeps[run_id].recipe_id)
    return [run_id, title, collection, bundle, has_speeds, recipe.hardware_id if recipe else None]


def _title(site: Site, collection: str, run_id: str) -> str:
    readings = site.readings
    if collection == "recipe":
        setup = recipe_words(readings.deployments[run_id])
    else:
        setup = setup_words(readings, readings.sweeps[run_id])
    return " · ".join([site.title(collection, run_id), *setup])


def _has_speeds(site: Site, collection: str, run_id: str) -> bool:
    sweeps = site.readings.sweeps_of([run_id]) if collection == "recipe" else [site.readings.sweeps[run_id]]
    return any(leading_figure(point) for reading in sweeps for point in reading.points)


def _bundle(site: Site, bundle: list[tuple[str, str]]) -> bytes:
    return compact_json([{**side_of(site.readings, *run), "setup": _setup(site, *run)} for run in bundle])


def _setup(site: Site, collection: str, run_id: str) -> dict[str, object] | None:
    """What the page needs to predict a point that the side lacks, and to say how to measure it."""
    reading = site.readings.sweeps[run_id] if collection == "speed-sweep" else None
    deployment = reading.deployment if reading else site.readings.deployments[run_id]
    if not (deployment and deployment.instance):
        return None
    recipe, facts = deployment.recipe, reading.facts if reading else deployment.facts
    placement = reading.placement if reading else read_placement(deployment, facts)
    return {
        "recipe": recipe.id,
        "hardware": recipe.hardware_id,
        "devices": recipe.hardware_count,
        "model": deployment.instance.model_id,
        "weights": deployment.instance.id,
        "engine": deployment.engine.name,
        "cache_type": facts.cache_type if facts.cache_type in CACHE_TYPES else None,
        "is_plain": not (facts.speculates or placement.offload),  # only such a run can be predicted
        "max_streams": deployment.max_concurrency,
        "max_context": deployment.max_context,
    }
