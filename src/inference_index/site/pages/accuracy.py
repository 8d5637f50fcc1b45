"""The page on how far predictions miss results that were left out of them."""

import math
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from inference_index.advice.messages import rough
from inference_index.catalogue.device import Device
from inference_index.catalogue.model import Model
from inference_index.domain.vendors import VENDOR_NAMES
from inference_index.site.charts.axes import close_axis
from inference_index.site.charts.chart import Chart, Mark, Series, chart
from inference_index.site.context import Routes, Site
from inference_index.site.views import Table, TableCell, TableRow, headings
from inference_index.site.wording import short_name, speed, tokens
from inference_index.units import DASH, number, plural

if TYPE_CHECKING:
    from inference_index.perf.accuracy import Miss
    from inference_index.perf.serving_fit import ServingMiss
    from inference_index.readings.accuracy import ErrorSummary, ServingSummary

_PHASES = {"decode": "Generation (decode)", "prefill": "Prompt processing (prefill)"}
_MARKS = 1500
_WILD, _WILD_ROWS = 3, 6  # a miss by this factor is listed, for so many sweeps of each figure
_HEADINGS = ["Runs", "#Median error", "#90th percentile", "#Range held", "#Top ÷ bottom", "#Figures"]


@dataclass(frozen=True)
class AccuracyView:
    headline: "ErrorSummary | None"  # of all decode figures, with each device left out
    charts: list[Chart]
    tests: dict[str, Table]  # by what was left out
    wild: Table | None
    method: str
    serving: "ServingSummary | None"  # of all serving points, with each device left out
    serving_charts: list[Chart]
    serving_tests: dict[str, Table]
    serving_wild: Table | None
    serving_method: str
    wild_factor: int = _WILD


class _Pair(NamedTuple):
    model: Model
    device: Device
    measured: float
    predicted: float
    sweep_id: str
    conditions: str

    @property
    def factor(self) -> float:
        return max(self.predicted / self.measured, self.measured / self.predicted)


class _Figure(NamedTuple):
    name: str
    unit: str
    pairs: list[_Pair]


def routes(site: Site) -> Routes:
    yield "accuracy/index.html", partial(_page, site)


def _page(site: Site) -> bytes:
    from inference_index.readings import accuracy  # numpy is slow to import

    report, serving = accuracy.accuracy_report(site.readings), accuracy.serving_report(site.readings)
    summaries, misses = report.summaries, report.assessment.misses.get("device", [])
    figures = [_Figure(name, "tok/s", _pairs(misses, phase)) for phase, name in _PHASES.items()]
    serving_figures = _serving_figures(serving.assessment.misses.get("device", []))
    view = AccuracyView(
        headline=next((each for each in summaries if (each.phase, each.left_out) == ("decode", "device")), None),
        charts=[_plot(each) for each in figures if len(each.pairs) > 1],
        wild=_wild_misses(site, figures),
        tests={name: _table(name, summaries) for name in dict.fromkeys(each.left_out for each in summaries)},
        method=accuracy.METHOD,
        serving=next(iter(serving.summaries), None),
        serving_charts=[_plot(each) for each in serving_figures if len(each.pairs) > 1],
        serving_wild=_wild_misses(site, serving_figures),
        serving_tests={name: _serving_table(name, serving.summaries) for name in serving.assessment.misses},
        serving_method=accuracy.SERVING_METHOD,
    )
    return site.render("accuracy.html", "accuracy/", "How good the predictions are", view)


def _table(left_out: str, summaries: list["ErrorSummary"]) -> Table:
    rows: list[TableRow | str] = []
    for phase, name in _PHASES.items():
        tested = [each for each in summaries if (each.phase, each.left_out) == (phase, left_out)]
        rows += [name, *map(_row, tested)] if tested else []
    return Table(f"With each {left_out} left out", headings(_HEADINGS), rows)


def _row(each: "ErrorSummary") -> TableRow:
    others = [f"{each.p90_error:.0%}", f"{each.range_held:.0%}", f"{each.range_ratio:.2f}", number(each.figures)]
    median = TableCell(f"{each.median_error:.1%}", "num ranked")
    return [TableCell(each.group, "name"), median, *(TableCell(text, "num") for text in others)]


def _serving_table(left_out: str, summaries: list["ServingSummary"]) -> Table:
    rows: list[TableRow | str] = []
    for each in summaries:
        if each.left_out == left_out:
            within = TableCell(DASH if each.ttft_within_2x is None else f"{each.ttft_within_2x:.0%}", "num")
            rows.append([*_row(each), within])
    return Table(f"Serving, with each {left_out} left out", headings([*_HEADINGS, "#First token within 2×"]), rows)


def _pairs(misses: list["Miss"], phase: str) -> list[_Pair]:
    pairs = []
    for miss in misses:
        seen = miss.seen
        if seen.phase == phase:
            words = [seen.weights.precision, seen.engine, seen.backend, f"{tokens(seen.workload.context)} tokens"]
            words += [plural(seen.devices, "device") if seen.devices > 1 else None, *seen.covariates]
            conditions = ", ".join(word for word in words if word and word != "unknown")
            pairs.append(_Pair(seen.model, seen.device, seen.tok_s, miss.predicted, seen.sweep, conditions))
    return pairs


def _serving_figures(misses: list["ServingMiss"]) -> list[_Figure]:
    decodes, firsts = [], []
    for miss in misses:
        seen, setup, load = miss.seen, miss.seen.setup, miss.seen.setup.workload
        conditions = f"{load.engine}, {plural(load.users, 'user')}, {tokens(load.context)} tokens"
        decodes.append(_Pair(setup.model, setup.device, seen.decode, miss.decode, seen.sweep, conditions))
        if seen.ttft_s:
            firsts.append(decodes[-1]._replace(measured=seen.ttft_s, predicted=miss.ttft_s))
    return [_Figure("Generation for each user", "tok/s", decodes), _Figure("Time to first token", "seconds", firsts)]


def _plot(figure: _Figure) -> Chart:
    """Both axes span what was measured, so that no prediction can stretch them."""
    x = close_axis(f"Measured {figure.unit}", [pair.measured for pair in figure.pairs])
    beyond = [pair for pair in figure.pairs if not x.low <= pair.predicted <= x.high]
    step = math.ceil(len(figure.pairs) / _MARKS)
    marks: dict[str, list[Mark]] = {name: [] for name in (*VENDOR_NAMES.values(), "Others")}
    for place, pair in enumerate(figure.pairs):
        if place % step and pair.factor < _WILD and pair not in beyond:
            continue
        tip = f"{pair.model.name} on {pair.device.name}: {_measured(pair)}, predicted ≈ {rough(pair.predicted)}"
        height = min(max(pair.predicted, x.low), x.high)
        vendor = VENDOR_NAMES.get(pair.device.vendor or "", "Others")
        marks[vendor].append(Mark(pair.measured, height, tip, hollow=height != pair.predicted))
    series = [Series(name, own, joined=False) for name, own in marks.items() if own]
    exact = Series("exact", [Mark(value, value, "") for value in (x.low, x.high)], dashed=True)
    notes = (
        [f"One in {step} of the {len(figure.pairs):,} figures is drawn, and every miss of {_WILD}× or more."]
        if step > 1
        else []
    )
    if beyond:
        notes.append(f"Hollow marks at the edge: {plural(len(beyond), 'prediction')} beyond the axis.")
    y = x._replace(label=x.label.replace("Measured", "Predicted"))
    return chart(figure.name, x, y, [*series, exact], " ".join(notes))


def _measured(pair: _Pair) -> str:
    return speed(pair.measured) if pair.measured >= 1 else number(pair.measured, 2)


def _wild_misses(site: Site, figures: list[_Figure]) -> Table | None:
    """The worst figure of each of the worst sweeps."""
    rows: list[TableRow | str] = []
    for figure in figures:
        wild = sorted((pair for pair in figure.pairs if pair.factor >= _WILD), key=lambda pair: -pair.factor)
        if not wild:
            continue
        too_high = sum(pair.predicted > pair.measured for pair in wild)
        counts = f"{too_high:,} too high and {len(wild) - too_high:,} too low, of {len(figure.pairs):,}"
        rows.append(f"{figure.name}, in {figure.unit}: {counts}")
        worst: dict[str, _Pair] = {}
        for pair in wild:
            worst.setdefault(pair.sweep_id, pair)
        rows += [_wild_row(site, pair) for pair in list(worst.values())[:_WILD_ROWS]]
    return Table("The largest misses", headings(["Run", "#Measured", "#Predicted"]), rows) if rows else None


def _wild_row(site: Site, pair: _Pair) -> TableRow:
    name = f"{pair.model.name} on {short_name(pair.device.name)}"
    way = "high" if pair.predicted > pair.measured else "low"
    return [
        TableCell(name, "name", site.address("speed-sweep", pair.sweep_id), pair.conditions),
        TableCell(_measured(pair), "num"),
        TableCell(f"≈ {rough(pair.predicted)}", "num", detail=f"{rough(pair.factor)}× too {way}"),
    ]
