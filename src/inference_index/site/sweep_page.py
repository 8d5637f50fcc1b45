"""What the page of a speed sweep shows."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from inference_index.analysis.display import FIGURE_NAMES, remarks, shown
from inference_index.analysis.points import Figure, Point, by_context
from inference_index.analysis.sources import Citation
from inference_index.analysis.sweep import SweepReading, metric_text, metrics_agree
from inference_index.records.loose import mapping, text
from inference_index.site import fragments
from inference_index.site.campaign_pages import published_campaigns
from inference_index.site.chart import Mark, Series, chart, doubling_axis, value_axis
from inference_index.site.context import Site
from inference_index.site.field_tree import rows_table
from inference_index.units import number, plural

_CHARTED: tuple[Figure, ...] = ("decode_tok_s_per_stream", "ttft_ms_p50", "prefill_tok_s")
_SMALLEST = 1e-6  # below this a figure would stretch a log axis over nothing


def sweep_values(site: Site, sweep_id: str) -> dict[str, Any]:
    reading = site.readings.sweeps[sweep_id]
    headlines = [(figure, *names, reading.best(figure)) for figure, names in FIGURE_NAMES.items()]
    source = mapping(reading.sweep.source)
    engine, campaign = mapping(source.get("engine")), text(source.get("campaign"))
    rig = {**mapping(source.get("rig")), **{f"engine {key}": value for key, value in engine.items()}}
    return {
        "reading": reading,
        "headlines": [
            fragments.stat(name, Markup(fragments.figure(best, figure)), unit, best.conditions)
            for figure, name, unit, best in headlines
            if best and (figure != "decode_tok_s_total" or best.concurrency != 1)
        ],
        "charts": list(sweep_charts(reading.points)),
        "speeds": fragments.speed_table(reading, len(reading.points)),
        "remarks": remarks(reading.points),
        "rows": rows_table(reading.sweep.rows),
        "metrics": _metrics(reading),
        "campaign": campaign if campaign in {each.id for each in published_campaigns(site)} else None,
        "rig": {key: value for key, value in rig.items() if value is not None},
        "engine_commit": Citation("", None, None, text(engine.get("repository")), text(engine.get("commit")), []),
    }


def _metrics(reading: SweepReading) -> dict[str, Any]:
    """The stored block, or the derived one, with a word beside each figure that could mislead."""
    derived = reading.metrics
    metrics = {**derived, **mapping(reading.sweep.metrics)}
    warm = {point.prefill_tok_s for point in reading.points if point.cache == "warm"} - {None}
    for key, value in derived.items():
        stored = metrics[key]
        if key == "peak_prompt_tps" and any(metrics_agree(stored, speed) for speed in warm):
            metrics[key] = f"{number(stored)} (from a warm row: a prefix-cache hit, not prefill speed)"
        elif not metrics_agree(stored, value):
            metrics[key] = f"{metric_text(stored)} (the rows give {metric_text(value)})"
    return dict(sorted(metrics.items()))


def sweep_charts(points: list[Point]) -> Iterator[Markup]:
    for figure in _CHARTED if len(points) > 1 else ():
        measured = [point for point in points if (point.value(figure) or 0) > _SMALLEST]
        contexts = by_context(measured, 0.05)
        placed = [group for group in contexts if group[0].context_tokens]
        streams = {point.concurrency for point in measured if point.concurrency}
        if max(len(placed), len(streams)) > 1:
            yield _chart(figure, contexts, along_context=len(placed) > len(streams))


def _chart(figure: Figure, contexts: list[list[Point]], *, along_context: bool) -> Markup:
    lines: dict[tuple[int, bool], list[Point]] = defaultdict(list)
    unplaced = 0
    for group in contexts:
        for point in group:
            if point.context_tokens if along_context else point.concurrency:
                other = point.concurrency if along_context else group[0].context_tokens
                lines[other or 0, point.cache == "warm"].append(point)
            else:
                unplaced += 1
    series = []
    for (other, warm), line in sorted(lines.items()):
        name = "not stated" if not other else plural(other, "stream") if along_context else f"{number(other)} tokens"
        states = {point.cache for point in line}
        cache = f" · {states.pop()}" if len(states) == 1 and "unknown" not in states else ""
        series.append(
            Series(
                name + cache if other or len(lines) > 1 else "", [_mark(p, figure, along_context) for p in line], warm
            )
        )
    marks = [mark for each in series for mark in each.marks]
    title, unit = FIGURE_NAMES[figure]
    notes = ["Hollow marks do not rank."] * any(mark.hollow for mark in marks)
    notes += [f"Not drawn: {plural(unplaced, 'row')} with nothing on this axis."] * bool(unplaced)
    x = doubling_axis("Context (tokens)" if along_context else "Concurrent streams", [mark.x for mark in marks])
    return chart(title, x, value_axis(unit, [mark.y for mark in marks]), series, " ".join(notes))


def _mark(point: Point, figure: Figure, along_context: bool) -> Mark:
    x = point.context_tokens if along_context else point.concurrency
    tip = f"{shown(point, figure)} {FIGURE_NAMES[figure][1]} · {point.conditions}"
    return Mark(x or 0, point.value(figure) or 0, tip, hollow=bool(point.unranked(figure)))
