"""The explorer's page, its data in columns, and the CSV of every point."""

from collections import defaultdict
from functools import partial
from typing import Any

from inference_index.checks.identity import is_usable
from inference_index.domain.cache_states import CACHE_STATES
from inference_index.domain.figures import DECODE, TOTAL, Figure
from inference_index.domain.outcomes import OUTCOMES
from inference_index.domain.vendors import vendor_name
from inference_index.perf.ceilings import best_bandwidth
from inference_index.query.points import other_names
from inference_index.readings.display import columns_for
from inference_index.readings.points import LOAD_NAMES, Point
from inference_index.readings.prices import comparable_prices
from inference_index.readings.ranking import BANDS, PLAIN, RUN_GROUPS, context_band, kind_of
from inference_index.readings.sweep import SweepReading
from inference_index.readings.table import COLUMNS, point_rows, sweep_columns, tokens_per_joule
from inference_index.records.text.jsontext import compact_json
from inference_index.site.context import Routes, Site
from inference_index.site.pages.peers import explorer_filters
from inference_index.site.pages.search import is_niche
from inference_index.spreadsheet import spreadsheet_csv
from inference_index.units import half_up

# Python's verdicts on a figure, as the bits of one number for each figure of each point.
MARKS = {"estimated": 1, "doubted": 2, "unranked": 4, "last": 8}
_FEW_DEVICES = 3
_MAKE_A_GROUP = ("devices", "offload", "speculation")
_SAME_AS_PER_STREAM = -1  # in place of a total at one stream, which halves that column's share of the file
Coded = tuple[Any, Any]  # a value as the address has it, and its label
# What a sweep's points share: the export's column for each one's value in the address, and for its label.
_SHARED = {
    "model": ("model_id", "model"),
    "hardware": ("hardware_id", "hardware"),
    "vendor": ("vendor", "vendor_name"),
    "memory": ("memory_gb", "memory_gb"),
    "devices": ("devices", "devices"),
    "engine": ("engine", "engine"),
    "backend": ("backend", "backend"),
    "offload": ("offloaded", "offloaded"),
    "speculation": ("speculative", "speculative"),
    "precision": ("precision", "precision"),
    "status": ("status", "status"),
    "capability": ("capabilities", "capabilities"),
    "standing": ("standing", "standing"),
    "setup": ("setup", "setup"),
    "submitter": ("submitter", "submitter"),
    "origin": ("origin", "origin_name"),
    "conditions": ("conditions", "conditions"),
}


def routes(site: Site) -> Routes:
    yield "explore/index.html", partial(site.render, "explore.html", "explore/", "Explore")
    yield "data/points.json", partial(_points, site)
    yield "data/points.csv", lambda: spreadsheet_csv(COLUMNS, point_rows(site.readings))


def _points(site: Site) -> bytes:
    sweeps = [reading for reading in site.readings.sweeps.values() if is_usable(reading.id)]
    points = [point for reading in sweeps for point in reading.points]
    shared = [_shared(site, reading) for reading in sweeps]
    columns = {name: _coded([row[name] for row in shared]) for name in _SHARED}
    columns["run"] = _among({group: group for group in RUN_GROUPS}, [kind_of(reading).group for reading in sweeps])
    for name in ("hardware", "model"):
        columns[name]["aliases"] = [other_names(site.readings, name, key) for key in columns[name]["values"]]
    columns["model"]["niche"] = [int(is_niche(site, key)) for key in columns["model"]["values"]]
    figures = columns_for(points)
    data = {
        "sweeps": [reading.id for reading in sweeps],
        "sizes": [len(reading.points) for reading in sweeps],
        "shared": columns,
        "own": {
            "concurrency": _plain([point.concurrency for point in points]),
            "reply": _plain([point.output_tokens for point in points]),
            "load": _coded([(point.load, point.load and LOAD_NAMES[point.load]) for point in points]),
            "labels": _plain([", ".join(point.labels) or None for point in points]),
            "context": {"values": BANDS, "labels": BANDS, "codes": [context_band(point) for point in points]},
            "cache": _among({state: state for state in CACHE_STATES}, [point.cache for point in points]),
            "outcome": _among({key: ending.label for key, ending in OUTCOMES.items()}, [p.outcome for p in points]),
        },
        "tokens": [point.context_tokens or 0 for point in points],
        "configured": [int(point.reads_configured) for point in points],
        "figures": {figure.short: [_compact(point, figure) for point in points] for figure in figures},
        "marks": {figure.short: [_marks(point, figure) for point in points] for figure in figures},
        "joule": [round(tokens_per_joule(point) or 0, 3) or 0 for point in points],
        "prices": _prices(site),
        "bandwidths": _bandwidths(site),
        "opening": _opening(site),
    }
    return compact_json(data)


def _shared(site: Site, reading: SweepReading) -> dict[str, Coded]:
    row = sweep_columns(site.readings, reading)
    row |= {"setup": row["differs_by"], "conditions": ", ".join(reading.labels) or None}
    row["origin_name"] = site.title("origin", reading.origin) if reading.origin else None
    row["vendor_name"] = vendor_name(row["vendor"])
    if row["hardware_id"]:
        row["hardware"] = site.title("hardware", row["hardware_id"])
    for key in ("offloaded", "speculative"):
        row[key] = "yes" if row[key] else "no"
    return {name: (row[value], row[label]) for name, (value, label) in _SHARED.items()}


def _coded(pairs: list[Coded]) -> dict[str, Any]:
    """A column as sorted values and labels, and each row's position among them; -1 is unknown."""
    labels = {value: label for value, label in pairs if value is not None}
    order = sorted(labels, key=lambda value: (labels[value].lower() if isinstance(value, str) else value, value))
    position = {value: index for index, value in enumerate(order)}

    def written(value: Any) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    codes = [position.get(value, -1) for value, _ in pairs]
    return {"values": list(map(written, order)), "labels": [written(labels[value]) for value in order], "codes": codes}


def _plain(column: list[Any]) -> dict[str, Any]:
    """A column whose values are their own labels."""
    return _coded([(value, value) for value in column])


def _among(labels: dict[str, str], column: list[str]) -> dict[str, Any]:
    values = list(labels)
    return {"values": values, "labels": list(labels.values()), "codes": [values.index(value) for value in column]}


def _compact(point: Point, figure: Figure) -> float:
    """As the tables show it, with 0 for unknown."""
    value = point.value(figure)
    if not value:
        return 0
    if figure is TOTAL and point.concurrency == 1:
        return _SAME_AS_PER_STREAM
    rounded = round(half_up(value), 1) if value >= 1 else float(f"{value:.3g}")
    return rounded if rounded % 1 else int(rounded)


def _marks(point: Point, figure: Figure) -> int:
    if figure not in point.figures or not point.unranked(figure):
        return 0
    verdicts = {
        "estimated": figure in point.estimated,
        "doubted": point.is_doubted(figure),
        "unranked": True,
        "last": point.sorts_last(figure),
    }
    return sum(MARKS[name] for name, holds in verdicts.items() if holds)


def _prices(site: Site) -> dict[str, dict[str, tuple[float, str]]]:
    """Each device's price and its date, by currency; the currency with the most prices comes first."""
    prices = comparable_prices(site.registry, site.readings.catalogue)
    currencies = sorted(prices, key=lambda code: (-len(prices[code]), code))
    return {code: {key: (quote.amount, quote.date) for key, quote in prices[code].items()} for code in currencies}


def _bandwidths(site: Site) -> dict[str, float]:
    speeds = {key: best_bandwidth(site.readings.catalogue.devices[key]) for key in site.registry.hardware}
    return {key: speed for key, speed in speeds.items() if speed}


def _opening(site: Site) -> dict[str, str]:
    """The filters of the like-for-like view with the most devices; none where no view has a few."""
    devices = defaultdict(set)
    for key in site.readings.agreement.groups(DECODE):
        if key.conditions.ranks and key.precision:
            devices[key.model_id, key.precision, key.conditions].add(key.hardware_id)
    widest = max(devices, key=lambda view: len(devices[view]), default=None)
    if widest is None or len(devices[widest]) < _FEW_DEVICES:
        return {}
    model_id, precision, conditions = widest
    filters = {"model": model_id, "precision": precision, **explorer_filters(conditions)}
    if conditions.kind.group == PLAIN:  # one filter in place of three
        return {name: filters[name] for name in filters if name not in _MAKE_A_GROUP} | {"run": PLAIN}
    return filters
