"""What the pages of a device and of a model show: ranks within like conditions, and what nobody has measured."""

from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any
from urllib.parse import quote_plus

from markupsafe import Markup

from inference_index.analysis.deployment import Deployment
from inference_index.analysis.points import OUTCOMES, Figure
from inference_index.analysis.prices import quotes
from inference_index.analysis.ranking import BANDS, Conditions, context_band, rank
from inference_index.analysis.sweep import SweepReading
from inference_index.records.loose import text
from inference_index.site.context import RECORD_ROOT, Site
from inference_index.site.fragments import context_cell, escape, figure, table, tag

_GROUPS, _PLACES, _GRID_ROWS = 10, 6, 14
_CACHE_TAGS = {"cold": str(tag("cold")), "warm": str(tag("warm")), "unknown": str(tag("cache unknown"))}
_quoted = lru_cache(maxsize=1024)(quote_plus)


def hardware_values(site: Site, hardware_id: str) -> dict[str, Any]:
    def name(each: Deployment) -> list[str | None]:
        return [each.model_name, each.precision, each.engine]

    prices = quotes(site.registry, site.registry.hardware[hardware_id])
    return _results(site, "hardware", hardware_id, "model", name) | {"quotes": prices[:20]}


def model_values(site: Site, model_id: str) -> dict[str, Any]:
    def name(each: Deployment) -> list[str | None]:
        return [each.devices, each.precision, each.engine]

    boards = [site.registry.benchmarks[key] for key in site.registry.citing("model", model_id, "benchmark")]
    scores = [(board, row) for board in boards for row in board.rows if row["model_id"] == model_id]
    return _results(site, "model", model_id, "hardware", name) | {"scores": scores[:200]}


def _results(
    site: Site, collection: str, record_id: str, other: str, name: Callable[[Deployment], list[str | None]]
) -> dict[str, Any]:
    sweeps = site.readings.sweeps_of(site.readings.recipes_of(collection, record_id))
    run_cell = cache(partial(_run_cell, site, name))  # a run has a place under many conditions
    return {
        "decode_ranks": _ranks(sweeps, "decode_tok_s_per_stream", "#Decode tok/s per stream", run_cell),
        "prefill_ranks": _ranks(sweeps, "prefill_tok_s", "#Prefill tok/s", run_cell),
        "coverage": _coverage(site, sweeps, f"{collection}={_quoted(record_id)}", other) if sweeps else None,
        "sweep_ids": [each.id for each in sweeps],
    }


def _ranks(
    sweeps: list[SweepReading], by: Figure, header: str, run_cell: Callable[[SweepReading], tuple[str, str]]
) -> Markup | None:
    groups = rank(sweeps, by)
    # Where there are too many, one stream comes first, then the most contested.
    kept = sorted(groups, key=lambda each: (each.streams > 1, each.warm, -len(groups[each])))[:_GROUPS]
    rows = []
    for conditions in sorted(kept):
        rows.append(_group_row(conditions))
        for place, (reading, point) in enumerate(groups[conditions][:_PLACES], 1):
            run, labels = run_cell(reading)
            rows.append(
                f'<tr><td class="num dim">{place if conditions.ranks else "–"}</td><td class="name">{run}</td>'
                f'<td class="num"><b>{figure(point, by)}</b></td>{context_cell(point)}'
                f'<td class="labels">{_CACHE_TAGS[point.cache]}{labels}</td></tr>'
            )
    return table(["#Rank", "Run", header, "#Context", "Notes"], rows, header[1:]) if rows else None


@lru_cache(maxsize=1024)
def _group_row(conditions: Conditions) -> str:
    unranked = "" if conditions.ranks else " · not ranked, as the contexts may differ"
    return f'<tr class="group"><th colspan="5" scope="rowgroup">{conditions.label}{unranked}</th></tr>'


def _run_cell(site: Site, name: Callable[[Deployment], list[str | None]], reading: SweepReading) -> tuple[str, str]:
    """A run's link with what tells two of one title apart, and its labels."""
    deployment = reading.deployment
    title = " · ".join(filter(None, name(deployment))) if deployment else None
    variant = text(deployment.recipe.metadata.get("variant")) if deployment else None
    words = filter(None, [(reading.engine_version or "")[:24], variant, (reading.sweep.measured_at or "")[:10]])
    labels = [reading.standing.state] if reading.standing else []
    labels += ["speculative"] if reading.bounds and reading.bounds.speculation else []
    run = f"{site.anchor('speed-sweep', reading.id, title)}<small>{escape(' · '.join(words))}</small>"
    return run, "".join(f" {tag(label)}" for label in labels)


def _key(reading: SweepReading, collection: str) -> str:
    deployment = reading.deployment
    if deployment and collection == "hardware":
        return deployment.recipe.hardware_id
    return deployment.instance.model_id if deployment and deployment.instance else ""


@lru_cache(maxsize=2)
def most_measured(site: Site, collection: str) -> list[tuple[str, int]]:
    """The ids of devices or models, with their sweep counts."""
    counts = Counter(_key(reading, collection) for reading in site.readings.sweeps.values())
    known = site.registry.by_id[collection]
    return sorted(((key, total) for key, total in counts.items() if key in known), key=lambda pair: (-pair[1], pair[0]))


def _coverage(site: Site, sweeps: list[SweepReading], query: str, other: str) -> Markup:
    """`query` selects the page's own record in the explorer."""
    outcomes: dict[str, dict[int, list[str]]] = {}
    for reading in sweeps:
        bands = outcomes.setdefault(_key(reading, other), {})
        for point in reading.points:
            bands.setdefault(context_band(point), []).append(point.outcome)
    popular = [key for key, _ in most_measured(site, other)[:_GRID_ROWS]]
    measured = sorted(filter(None, outcomes), key=lambda key: (-len(outcomes[key]), key))[: _GRID_ROWS - 4]
    rows = []
    for key in list(dict.fromkeys(measured + popular))[: min(len(measured) + 4, _GRID_ROWS)]:
        cells = ['<td class="num dim">—</td>'] * len(BANDS)
        for band, seen in outcomes.get(key, {}).items():
            if "ok" in seen:
                narrowed = f"{other}={_quoted(key)}&amp;context={_quoted(BANDS[band])}"
                address = f"{RECORD_ROOT}explore/?{query}&amp;{narrowed}&amp;show=warm%2Cestimated%2Cdoubted"
                cells[band] = f'<td class="num have"><a href="{address}">{seen.count("ok")}</a></td>'
            else:
                cells[band] = f'<td class="num dim">{tag(OUTCOMES[min(seen)], "bad")}</td>'
        rows.append(f'<tr><td class="name">{site.anchor(other, key)}</td>{"".join(cells)}</tr>')
    return table([other.capitalize(), *(f"#{band}" for band in BANDS)], rows, "Coverage")
