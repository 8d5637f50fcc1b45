"""What the page of a speed sweep shows."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from inference_index.domain.figures import DECODE, FIRST_TOKEN, MAIN, PREFILL, TOTAL
from inference_index.launch.command import launch_command
from inference_index.launch.invocation import observed_command
from inference_index.readings.curves import MAX_FIRST_TOKEN_MS, MIN_TOK_S, curves_of
from inference_index.readings.display import remarks
from inference_index.readings.listing import setup_words
from inference_index.readings.sources import commit_link
from inference_index.readings.sweep import CONDITION_NAMES, SweepReading, metric_text, metrics_agree
from inference_index.records.entry import Entry
from inference_index.records.loose import mapping, text
from inference_index.site.charts.chart import Chart
from inference_index.site.charts.sweep import curve_charts, sweep_charts
from inference_index.site.context import Routes, Site, once_a_site
from inference_index.site.pages.campaign import published_campaigns
from inference_index.site.pages.fields import Node, RowsTable, rows_table, tree_of
from inference_index.site.pages.peers import Peers, peers_of
from inference_index.site.pages.point_tables import ROWS_A_PAGE, limit_table, rows_path, speed_table
from inference_index.site.views import Pager, Table
from inference_index.site.wording import duration
from inference_index.units import number

_PLAIN_NAMES = {
    DECODE: "Generation (decode)",
    PREFILL: "Prompt processing (prefill)",
    FIRST_TOKEN: "Time to first token",
    TOTAL: "All streams together",
}


class Headline(NamedTuple):
    name: str
    value: str
    unit: str
    conditions: str


@dataclass(frozen=True)
class RowsView:
    """One page of a sweep's rows."""

    reading: SweepReading
    speeds: Table
    remarks: list[tuple[str, str]]
    rows: RowsTable
    pager: Pager


class Serving(NamedTuple):
    """A sweep's curves, and how far each stays within a usual limit."""

    limit: str
    table: Table
    charts: list[Chart]


@dataclass(frozen=True)
class SweepView(RowsView):
    serving: Serving | None
    headlines: list[Headline]
    conditions: dict[str, str | None]  # by their name on the page
    setup: list[str]
    charts: list[Chart]
    peers: Peers | None
    others: str | None  # the explorer, where the model has another sweep on the device
    contribute: str | None  # the page on adding a result, for this machine and model
    has_launch: bool
    metrics: Node
    campaign: str | None
    rig: Node
    engine_commit: str | None


def record_routes(site: Site, entry: Entry) -> Routes:
    if entry.collection == "speed-sweep" and entry.record:
        reading = site.readings.sweeps[entry.id]
        for page in range(2, _page_count(reading) + 1):
            yield f"{rows_path(entry.id, page)}index.html", partial(_rows_page, site, reading, page)


def _page_count(reading: SweepReading) -> int:
    return math.ceil(len(reading.points) / ROWS_A_PAGE)


def _rows_page(site: Site, reading: SweepReading, page: int) -> bytes:
    return site.render("sweep-rows.html", rows_path(reading.id, page), reading.title, _rows_view(reading, page))


def _rows_view(reading: SweepReading, page: int) -> RowsView:
    shown, pages = slice((page - 1) * ROWS_A_PAGE, page * ROWS_A_PAGE), _page_count(reading)
    points = reading.points[shown]
    before, after = (rows_path(quote(reading.id, safe=""), other) for other in (page - 1, page + 1))
    pager = Pager(page, pages, before if page > 1 else None, after if page < pages else None)
    speeds = speed_table(reading, points, anchors=True)
    below = remarks(points, with_disbelief=False)
    return RowsView(reading, speeds, below, rows_table(reading.sweep.rows[shown]), pager)


def sweep_view(site: Site, sweep_id: str) -> SweepView:
    reading = site.readings.sweeps[sweep_id]
    engine, campaign = reading.source.get("engine", {}), reading.source.get("campaign")
    rig = reading.source.get("rig", {}) | {f"engine {key}": value for key, value in engine.items()}
    recipe = reading.deployment.recipe if reading.deployment else None
    return SweepView(
        **vars(_rows_view(reading, 1)),
        serving=_serving(reading),
        headlines=_headlines(reading),
        conditions=_conditions(reading),
        setup=setup_words(site.readings, reading),
        charts=sweep_charts(reading.points),
        peers=peers_of(site, reading),
        others=_other_runs(site, reading),
        contribute=_contribute(site, reading),
        has_launch=bool(recipe and (launch_command(recipe.launch) or observed_command(recipe.metadata))),
        metrics=tree_of(_metrics(reading)),
        campaign=campaign if any(each.id == campaign for each in published_campaigns(site)) else None,
        rig=tree_of({key: value for key, value in rig.items() if value is not None}),
        engine_commit=commit_link(text(engine.get("repository")), text(engine.get("commit"))),
    )


def _other_runs(site: Site, reading: SweepReading) -> str | None:
    deployment = reading.deployment
    if not (deployment and deployment.instance):
        return None
    hardware_id, model_id = deployment.recipe.hardware_id, deployment.instance.model_id
    if _sweep_counts(site)[hardware_id, model_id] < 2:
        return None
    return f"explore/?{urlencode({'hardware': hardware_id, 'model': model_id})}"


@once_a_site
def _sweep_counts(site: Site) -> Counter[tuple[str, str]]:
    """By device and model."""
    deployments = filter(None, (reading.deployment for reading in site.readings.sweeps.values()))
    return Counter((each.recipe.hardware_id, each.instance.model_id) for each in deployments if each.instance)


def _contribute(site: Site, reading: SweepReading) -> str | None:
    deployment = reading.deployment
    if not (deployment and deployment.instance):
        return None
    recipe = deployment.recipe
    named = {"hardware": recipe.hardware_id, "model": site.title("model", deployment.instance.model_id)}
    if recipe.hardware_count > 1:
        named["devices"] = str(recipe.hardware_count)
    return f"contribute/?{urlencode(named)}"


def _serving(reading: SweepReading) -> Serving | None:
    curves = curves_of(reading.points)
    if not (curves and reading.deployment):
        return None
    devices = reading.deployment.recipe.hardware_count
    limit = f"at least {MIN_TOK_S} tok/s for each user, and the first token within {MAX_FIRST_TOKEN_MS / 1000:g} s"
    return Serving(limit, limit_table(curves, devices), curve_charts(curves, devices))


def _conditions(reading: SweepReading) -> dict[str, str | None]:
    conditions = {CONDITION_NAMES[key]: value for key, value in reading.conditions.items()}
    if reading.facts.split and reading.facts.split.label:
        conditions["Parallelism"] = reading.facts.split.label
    return conditions


def _headlines(reading: SweepReading) -> list[Headline]:
    headlines = []
    for figure in MAIN:
        best = reading.best(figure)
        if not best or (figure is TOTAL and best.concurrency == 1):  # that would repeat the speed per stream
            continue
        value, unit = number(best.figures[figure]), figure.unit
        if figure is FIRST_TOKEN:
            value, unit = duration(best.figures[figure]).split()
        headlines.append(Headline(_PLAIN_NAMES[figure], value, unit, best.conditions))
    return headlines


def _metrics(reading: SweepReading) -> dict[str, Any]:
    """The stored block, or the derived one, with a word beside each figure that could mislead."""
    derived = reading.metrics
    metrics = {**derived, **mapping(reading.sweep.metrics)}
    warm = {point.value(PREFILL) for point in reading.points if point.cache == "warm"} - {None}
    for key, value in derived.items():
        stored = metrics[key]
        if key == "peak_prompt_tps" and any(metrics_agree(stored, speed) for speed in warm):
            metrics[key] = f"{number(stored)} (from a warm row: a prefix-cache hit, not prefill speed)"
        elif not metrics_agree(stored, value):
            metrics[key] = f"{metric_text(stored)} (the rows give {metric_text(value)})"
    return dict(sorted(metrics.items()))
