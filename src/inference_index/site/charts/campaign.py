"""A campaign's small charts: one for each pair of lengths, with a line for each mode."""

from collections import defaultdict

from inference_index.campaigns.grid import Cell
from inference_index.campaigns.point import PlannedPoint, short
from inference_index.domain.figures import Figure
from inference_index.site.charts.axes import Axis, doubling_axis, value_axis
from inference_index.site.charts.chart import MAX_SERIES, Chart, Mark, Series, chart
from inference_index.units import plural

_SMALLEST = 1e-6  # below this a figure would stretch a log axis over nothing


def length_charts(modes: list[tuple[str, dict[PlannedPoint, Cell]]], figure: Figure) -> list[Chart]:
    """Along the streams; or along the prompt's length, where the campaign has one number of streams."""
    points = sorted({point for _, cells in modes for point in cells})
    along_streams = len({point.concurrency for point in points}) > 1
    groups: dict[str, list[PlannedPoint]] = defaultdict(list)
    for point in points:
        held = f"{short(point.input)} in" if along_streams else plural(point.concurrency, "stream")
        groups[f"{held}, {short(point.output)} out"].append(point)
    places = {point: point.concurrency if along_streams else point.input for point in points}
    if not places:
        return []
    x = doubling_axis("Streams" if along_streams else "Prompt (tokens)", list(places.values()))
    charts = []
    for title, group in groups.items():
        for start in range(0, len(modes), MAX_SERIES):
            charts.append(_chart(title, modes[start : start + MAX_SERIES], group, figure, places, x))
    return [each for each in charts if each]


def _chart(
    title: str,
    modes: list[tuple[str, dict[PlannedPoint, Cell]]],
    points: list[PlannedPoint],
    figure: Figure,
    places: dict[PlannedPoint, int],
    x: Axis,
) -> Chart | None:
    series, notes = [], []
    for name, cells in modes:
        marks, failed = [], defaultdict(list)
        for point in filter(cells.__contains__, points):
            cell = cells[point]
            value = cell.row.value(figure) if cell.row and cell.result.outcome == "ok" else None
            if value and value > _SMALLEST:
                marks.append(Mark(places[point], value, f"{name}: {cell.text}", hollow=cell.value is None))
            elif cell.result.outcome not in ("ok", "not_run"):
                failed[cell.text].append(f"{places[point]:,}")
        notes += [f"{name}: {how} at {', '.join(where)}." for how, where in failed.items()]
        series.append(Series(name, marks))
    values = [mark.y for line in series for mark in line.marks]
    if not values:
        return None
    if any(mark.hollow for line in series for mark in line.marks):
        notes.append("A hollow mark is doubted, or not the point that was planned.")
    drawn = chart(title, x, value_axis(figure.unit, values), series, " ".join(notes))
    # An empty line is taken out only now, so that a mode has one colour and shape in every chart.
    drawn.lines[:] = [line for line in drawn.lines if line.marks]
    return drawn
