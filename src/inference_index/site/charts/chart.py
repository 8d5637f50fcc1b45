"""A line chart laid out in its frame. A series differs from the next in shape as well as colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from inference_index.site.charts.axes import Axis

SHAPES = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5-5 5-5-5z",
    "m0 5l4.5-8h-9z",
    "m-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z",
    "m-4-4.5l8 4.5-8 4.5z",
    "m4-4.5l-8 4.5 8 4.5z",
)
MAX_SERIES = len(SHAPES)
_LABEL_HEIGHT = 15
_MOST_PARTS = 4
T = TypeVar("T")


class Mark(NamedTuple):
    x: float
    y: float
    tip: str  # empty for a corner of a guide line, which gets no mark
    hollow: bool = False  # a figure that does not rank
    flag: str = ""  # a sign drawn beside it


@dataclass
class Series:
    name: str
    marks: list[Mark]
    dashed: bool = False
    joined: bool = True
    in_order: bool = False  # the line joins its marks as they are listed, and not from left to right
    beside: Sequence[Mark] = ()  # marks that the line does not pass through


class Frame(NamedTuple):
    """The picture's size, and the edges of the plot in it."""

    width: int = 360
    height: int = 240
    left: int = 62
    right: int = 342
    top: int = 12
    bottom: int = 198


@dataclass(frozen=True)
class DrawnSeries:
    series: Series
    style: str
    shape: str
    places: list[str]  # each mark's `x y`, along the line
    marks: list[tuple[str, Mark]]
    label_at: str | None = None  # where its name stands; None leaves it to the legend


@dataclass(frozen=True)
class Chart:
    title: str
    frame: Frame
    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[DrawnSeries]
    note: str


def in_parts(title: str, lines: Sequence[T], size: int = MAX_SERIES) -> list[tuple[str, Sequence[T], str]]:
    """The title, the lines and a note for each chart that so many lines need.

    Where even a few charts cannot hold them, they are thinned evenly, from the first to the last.
    """
    note, most = "", size * _MOST_PARTS
    if len(lines) > most:
        note = f"{most} of {len(lines):,} lines are drawn, from the first to the last."
        lines = [lines[round(place * (len(lines) - 1) / (most - 1))] for place in range(most)]
    count = math.ceil(len(lines) / size)
    if count == 1:
        return [(title, lines, note)]
    ends = [round(part * len(lines) / count) for part in range(count + 1)]
    return [(f"{title} ({part + 1} of {count})", lines[ends[part] : ends[part + 1]], note) for part in range(count)]


def chart(title: str, x: Axis, y: Axis, series: Sequence[Series], note: str = "") -> Chart:
    return _laid_out(Frame(), title, x, y, series, note)


def labelled_chart(title: str, x: Axis, y: Axis, series: Sequence[Series], note: str = "") -> Chart:
    """Each line has its name at its right end."""
    frame = Frame(width=480, height=320, left=50, right=325, bottom=278)
    drawn = _laid_out(frame, title, x, y, series, note)
    heights = [(float(line.places[-1].split()[1]), line) for line in drawn.lines]
    lines, floor = [], float(frame.bottom + _LABEL_HEIGHT)
    for height, line in sorted(heights, key=lambda each: -each[0]):
        floor = min(height, floor - _LABEL_HEIGHT)
        lines.append(replace(line, label_at=f"{frame.right + 14} {floor:.1f}"))
    return replace(drawn, lines=lines)


def _laid_out(frame: Frame, title: str, x: Axis, y: Axis, series: Sequence[Series], note: str) -> Chart:

    def across(value: float) -> float:
        return round(frame.left + x.share(value) * (frame.right - frame.left), 1)

    def up(value: float) -> float:
        return round(frame.bottom - y.share(value) * (frame.bottom - frame.top), 1)

    lines = []
    for index, each in enumerate(series):
        marks = each.marks if each.in_order else sorted(each.marks)
        places = [f"{across(mark.x)} {up(mark.y)}" for mark in marks]
        style = f"s{index} dashed" if each.dashed else f"s{index}"
        beside = [(f"{across(mark.x)} {up(mark.y)}", mark) for mark in each.beside]
        lines.append(DrawnSeries(each, style, SHAPES[index], places, [*zip(places, marks, strict=True), *beside]))
    x_ticks = [(across(value), text) for value, text in x.ticks]
    y_ticks = [(up(value), text) for value, text in y.ticks]
    return Chart(title, frame, x.label, y.label, x_ticks, y_ticks, lines, note)
