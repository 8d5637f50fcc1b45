"""The charts of a history: one for each point and figure, with a line for each rig."""

import math
from collections import defaultdict

from inference_index.domain.figures import BY_KEY
from inference_index.query.history import Document, sign_at
from inference_index.site.charts.axes import Axis, category_axis, value_axis
from inference_index.site.charts.chart import MAX_SERIES, Chart, Mark, Series, chart
from inference_index.units import number


def history_charts(history: Document, recipe_id: str) -> list[Chart]:
    """This recipe's points come first, then those with a change. A point needs two builds on one line."""
    by_point: dict[tuple[str, str], list[Document]] = defaultdict(list)
    for series in history["series"]:
        by_point[series["conditions"], series["figure"]].append(series)
    own = {place for place, build in enumerate(history["builds"]) if recipe_id in build["recipe_ids"]}
    charts = []
    for (conditions, key), lines in by_point.items():
        lines.sort(key=lambda series: -len(series["points"]))
        for start in range(0, len(lines), MAX_SERIES):
            if len(lines[start]["points"]) > 1:
                drawn = _chart(history, conditions, key, lines[start : start + MAX_SERIES])
                is_own = any(point["build"] in own for series in lines for point in series["points"])
                has_change = any(mark.flag for line in drawn.lines for _, mark in line.marks)
                charts.append((is_own, has_change, drawn))
    return [drawn for _, _, drawn in sorted(charts, key=lambda each: each[:2], reverse=True)]


def _chart(history: Document, conditions: str, key: str, lines: list[Document]) -> Chart:
    figure, builds = BY_KEY[key], history["builds"]
    places = sorted({point["build"] for series in lines for point in series["points"]})
    drawn, values, notes = [], [], []
    for series in lines:
        on_line: list[Mark] = []
        beside: list[Mark] = []
        for point in series["points"]:
            build = builds[point["build"]]
            if point["value"] is None:
                notes.append(f"{build['label']} did not run it.")
                continue
            tip = f"{build['label']} · {number(point['value'])} {figure.unit} · {series['line']}"
            altered = bool(build["patches"] or build["fork"])
            mark = Mark(places.index(point["build"]), point["value"], tip, altered, sign_at(history, series, point))
            (beside if altered else on_line).append(mark)
            values.append(point["value"])
        if beside:
            notes.append("A hollow mark ran with a patch, or on a fork.")
        drawn.append(Series(series["line"], on_line, beside=beside) if on_line else Series(series["line"], beside))
    names = ["patched" if builds[at]["base"] and builds[at]["patches"] else builds[at]["name"] for at in places]
    x = category_axis(f"{history['engine']} build", names)
    return chart(
        f"{figure.name} · {conditions}", x, _close_axis(figure.unit, values), drawn, " ".join(dict.fromkeys(notes))
    )


def _close_axis(label: str, values: list[float]) -> Axis:
    """Around the values, since a step of 5% hardly shows on an axis from zero."""
    low, high = min(values) * 0.95, max(values) * 1.05
    if high > 2 * low:
        return value_axis(label, values)
    magnitude = 10 ** math.floor(math.log10((high - low) / 5))
    step = next(magnitude * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (magnitude * factor) <= 5)
    ticks = [step * index for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Axis(label, tuple((tick, number(tick, 3)) for tick in ticks), ticks[0], ticks[-1])
