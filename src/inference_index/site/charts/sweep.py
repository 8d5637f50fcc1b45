"""The charts of one sweep."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from inference_index.domain.figures import DECODE, FIRST_TOKEN, PREFILL, TOTAL, Figure
from inference_index.readings.curves import MIN_TOK_S, Curve
from inference_index.readings.display import shown
from inference_index.readings.lengths import LENGTH_TOLERANCE, by_context, by_reply
from inference_index.readings.points import LOAD_NAMES, Point, reply_label
from inference_index.site.charts.axes import Axis, doubling_axis, value_axis
from inference_index.site.charts.chart import MAX_SERIES, Chart, Mark, Series, chart, in_parts
from inference_index.units import number, plural

_MARKS_A_LINE = 60
_FLAG_SIZE = 0.08  # as a share of an axis
_SMALLEST = 1e-6  # below this a figure would stretch a log axis over nothing


class _LineKey(NamedTuple):
    held: int  # the streams or the context that stays the same along the line; 0 if it is not stated
    warm: bool
    reply: int  # 0 unless the reply's length is all that tells points of this line apart
    load: str  # empty unless the sweep has several kinds


def sweep_charts(points: list[Point]) -> list[Chart]:
    charts = []
    for figure in (DECODE, FIRST_TOKEN, PREFILL):
        measured = [point for point in points if (point.value(figure) or 0) > _SMALLEST]
        contexts = by_context(measured, LENGTH_TOLERANCE)
        stated_contexts = [group for group in contexts if group[0].context_tokens or group[0].starts_empty]
        streams = {point.concurrency for point in measured if point.concurrency}
        if max(len(stated_contexts), len(streams)) > 1:
            charts += _charts(figure, contexts, along_context=len(stated_contexts) > len(streams))
    return charts


def curve_charts(curves: list[Curve], devices: int) -> list[Chart]:
    """Throughput for each GPU against speed for each user, with the limit on that speed."""
    one_kind = len({tuple(curve.conditions) for curve in curves}) == 1
    parts = in_parts("Throughput against speed", curves, MAX_SERIES - 1)
    return [_curve_chart(title, drawn, note, devices, one_kind) for title, drawn, note in parts]


def _curve_chart(title: str, drawn: Sequence[Curve], note: str, devices: int, one_kind: bool) -> Chart:
    series = []
    for curve in drawn:
        name = curve.lengths if one_kind else " · ".join([curve.lengths, *curve.conditions])
        points = curve.points[:: math.ceil(len(curve.points) / _MARKS_A_LINE)]
        series.append(Series(name, [_curve_mark(point, devices) for point in points], in_order=True))
    marks = [mark for each in series for mark in each.marks]
    x_axis = value_axis("tok/s for each user", [MIN_TOK_S, *(mark.x for mark in marks)])
    y_axis = value_axis("tok/s for each GPU", [mark.y for mark in marks])
    _thin_flags(series, x_axis, y_axis)
    limit = [Mark(MIN_TOK_S, y_axis.low, ""), Mark(MIN_TOK_S, y_axis.high, "")]
    series.append(Series(f"Limit of {MIN_TOK_S} tok/s", limit, dashed=True))
    notes = ["The numbers are users."]
    if any(mark.hollow for mark in marks):
        notes.append("A hollow mark has a figure that is derived (≈) or does not rank.")
    return chart(title, x_axis, y_axis, series, " ".join([*notes, note]).strip())


def _curve_mark(point: Point, devices: int) -> Mark:
    per_device = max(point.figures[TOTAL] / devices, _SMALLEST)
    tip = f"{shown(point, DECODE)} tok/s each, {shown(point, TOTAL)} in all · {point.conditions}"
    hollow = bool(point.unranked(DECODE) or point.unranked(TOTAL))
    return Mark(max(point.figures[DECODE], _SMALLEST), per_device, tip, hollow, flag=number(point.concurrency))


def _thin_flags(series: list[Series], x_axis: Axis, y_axis: Axis) -> None:
    """Drop each number that would be printed over an earlier one."""
    taken: list[tuple[float, float]] = []
    for each in series:
        for index, mark in enumerate(each.marks):
            x, y = x_axis.share(mark.x), y_axis.share(mark.y)
            if any(abs(x - other_x) < _FLAG_SIZE and abs(y - other_y) < _FLAG_SIZE for other_x, other_y in taken):
                each.marks[index] = mark._replace(flag="")
            else:
                taken.append((x, y))


def _charts(figure: Figure, contexts: list[list[Point]], *, along_context: bool) -> list[Chart]:
    lines: dict[_LineKey, list[tuple[Point, int]]] = defaultdict(list)
    replies, unplaced = _replies(contexts), 0
    has_loads = len({point.load for group in contexts for point in group} - {None}) > 1
    for group in contexts:
        for point in group:
            if along_context:
                x, held = 0 if point.starts_empty else point.context_tokens, point.concurrency
            else:
                x, held = point.concurrency, group[0].context_tokens
            load = LOAD_NAMES[point.load] if has_loads and point.load else ""
            if x is not None:
                lines[_LineKey(held or 0, point.cache == "warm", replies.get(point.index, 0), load)].append((point, x))
            else:
                unplaced += 1

    series, left_out = [], 0
    for key, line in sorted(lines.items(), key=lambda item: (item[0].load, item[0].reply, item[0])):
        named = key.held or len(lines) > 1
        name = _line_name(key, [point for point, _ in line], along_context) if named else ""
        drawn = line[:: math.ceil(len(line) / _MARKS_A_LINE)]
        left_out += len(line) - len(drawn)
        series.append(Series(name, [_mark(point, x, figure) for point, x in drawn], dashed=key.warm))
    if len(series) > MAX_SERIES:  # lone marks come after the lines
        series.sort(key=lambda each: len(each.marks) == 1)
    marks = [mark for each in series for mark in each.marks]
    notes = []
    if any(mark.hollow for mark in marks):
        notes.append("Hollow marks do not rank.")
    if left_out:
        notes.append(f"Long lines are thinned by {plural(left_out, 'row')}.")
    if unplaced:
        notes.append(f"Not drawn: {plural(unplaced, 'row')} with nothing on this axis.")
    x_axis = doubling_axis("Context (tokens)" if along_context else "Concurrent streams", [mark.x for mark in marks])
    y_axis = value_axis(figure.unit, [mark.y for mark in marks])
    parts = in_parts(figure.name, series)
    return [chart(title, x_axis, y_axis, drawn, " ".join([*notes, note]).strip()) for title, drawn, note in parts]


def _replies(contexts: list[list[Point]]) -> dict[int, int]:
    """By row, where replies tell lines apart: one length for all replies that are about as long as its own."""
    if not any(map(_has_several_replies, contexts)):
        return {}
    groups = by_reply([point for group in contexts for point in group])
    return {point.index: group[0].output_tokens or 0 for group in groups for point in group}


def _has_several_replies(points: list[Point]) -> bool:
    """Whether points of one context, streams and cache state were run with replies of quite other lengths."""
    replies: dict[tuple[int | None, str], list[int]] = defaultdict(list)
    for point in points:
        if point.output_tokens:
            replies[point.concurrency, point.cache].append(point.output_tokens)
    return any(max(lengths) >= 2 * min(lengths) for lengths in replies.values())


def _line_name(key: _LineKey, points: list[Point], along_context: bool) -> str:
    if not key.held:
        words = ["not stated"]
    elif along_context:
        words = [plural(key.held, "stream")]
    else:
        words = [f"{number(points[0].context_tokens)} tokens"]
    states = {point.cache for point in points}
    if len(states) == 1 and "unknown" not in states:
        words.append(states.pop())
    return " · ".join(filter(None, (*words, reply_label(key.reply and points[0].output_tokens), key.load)))


def _mark(point: Point, x: int, figure: Figure) -> Mark:
    tip = f"{shown(point, figure)} {figure.unit} · {point.conditions}"
    return Mark(x, point.figures[figure], tip, hollow=bool(point.unranked(figure)))
