"""What the pages of a device and of a model show: ranks within like conditions, and what nobody has measured."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from html import escape
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from inference_index.analysis.deployment import Deployment
from inference_index.analysis.points import OUTCOMES, Figure
from inference_index.analysis.prices import quotes
from inference_index.analysis.ranking import BANDS, context_band, rank
from inference_index.analysis.sweep import SweepReading
from inference_index.records.loose import text
from inference_index.site.context import RECORD_ROOT, Site
from inference_index.site.fragments import context_cell, figure, table, tag

_GROUPS, _PLACES, _GRID_ROWS = 10, 6, 14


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
    return {
        "decode_ranks": _ranks(site, sweeps, "decode_tok_s_per_stream", "#Decode tok/s per stream", name),
        "prefill_ranks": _ranks(site, sweeps, "prefill_tok_s", "#Prefill tok/s", name),
        "coverage": _coverage(site, sweeps, {collection: record_id}, other) if sweeps else None,
        "sweep_ids": [each.id for each in sweeps],
    }


def _ranks(
    site: Site, sweeps: list[SweepReading], by: Figure, header: str, name: Callable[[Deployment], list[str | None]]
) -> Markup | None:
    groups = rank(sweeps, by)
    # Where there are too many, one stream comes first, then the most contested.
    kept = sorted(groups, key=lambda each: (each.streams > 1, each.warm, -len(groups[each])))[:_GROUPS]
    rows = []
    for conditions in sorted(kept):
        unranked = "" if conditions.ranks else " · not ranked, as the contexts may differ"
        rows.append(f'<tr class="group"><th colspan="5" scope="rowgroup">{conditions.label}{unranked}</th></tr>')
        for place, result in enumerate(groups[conditions][:_PLACES], 1):
            reading, point = result.reading, result.point
            title = " · ".join(filter(None, name(reading.deployment))) if reading.deployment else None
            labels: list[str] = [point.cache if point.cache != "unknown" else "cache unknown"]
            labels += [reading.standing.state] if reading.standing else []
            labels += ["speculative"] if reading.bounds and reading.bounds.speculation else []
            rows.append(
                f'<tr><td class="num dim">{place if conditions.ranks else "–"}</td>'
                f'<td class="name">{site.link("speed-sweep", reading.id, title)}{_build(reading)}</td>'
                f'<td class="num"><b>{figure(point, by)}</b></td>{context_cell(point)}'
                f'<td class="labels">{" ".join(map(tag, labels))}</td></tr>'
            )
    return table(["#Rank", "Run", header, "#Context", "Notes"], rows, header[1:]) if rows else None


def _build(reading: SweepReading) -> str:
    """What tells two runs of one title apart."""
    variant = text(reading.deployment.recipe.metadata.get("variant")) if reading.deployment else None
    words = [(reading.engine_version or "")[:24], variant, (reading.sweep.measured_at or "")[:10]]
    return f"<small>{escape(' · '.join(filter(None, words)))}</small>"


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


def _coverage(site: Site, sweeps: list[SweepReading], fixed: dict[str, str], other: str) -> Markup:
    outcomes: dict[str, dict[int, Counter[str]]] = {}
    for reading in sweeps:
        bands = outcomes.setdefault(_key(reading, other), {})
        for point in reading.points:
            bands.setdefault(context_band(point), Counter())[point.outcome] += 1
    popular = [key for key, _ in most_measured(site, other)[:_GRID_ROWS]]
    measured = sorted(filter(None, outcomes), key=lambda key: (-len(outcomes[key]), key))[: _GRID_ROWS - 4]
    rows = []
    for key in list(dict.fromkeys(measured + popular))[: min(len(measured) + 4, _GRID_ROWS)]:
        cells = []
        for band in range(len(BANDS)):
            seen = outcomes.get(key, {}).get(band, Counter())
            if seen["ok"]:
                query = escape(
                    urlencode(fixed | {other: key, "context": BANDS[band], "show": "warm,estimated,doubted"})
                )
                cells.append(f'<td class="num have"><a href="{RECORD_ROOT}explore/?{query}">{seen["ok"]}</a></td>')
            else:
                cells.append(f'<td class="num dim">{tag(OUTCOMES[min(seen)], "bad") if seen else "—"}</td>')
        rows.append(f'<tr><td class="name">{site.link(other, key)}</td>{"".join(cells)}</tr>')
    return table([other.capitalize(), *(f"#{band}" for band in BANDS)], rows, "Coverage")
