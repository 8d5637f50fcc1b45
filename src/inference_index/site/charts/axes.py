"""The axes of a chart, with round ticks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from inference_index.units import number

_LOG_RATIO = 30
_WHOLE_TICKS = 5  # a linear axis up to less than this has ticks at parts of a stream


class Axis(NamedTuple):
    label: str
    ticks: tuple[tuple[float, str], ...]
    low: float
    high: float
    log: bool = False

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        if self.log:
            return math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def _short(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else number(value, 3)


def _log_axis(label: str, low: float, high: float, ticks: list[tuple[float, str]]) -> Axis:
    return Axis(f"{label}, log scale", tuple(ticks[:: math.ceil(len(ticks) / 7)]), low, high, log=True)


def value_axis(label: str, values: Sequence[float]) -> Axis:
    """From zero, or in powers of ten where the values lie far apart."""
    low, high = min(values), max(values)
    if high / low > _LOG_RATIO:
        powers = [10.0**power for power in range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)]
        return _log_axis(label, powers[0], powers[-1], [(power, _short(power)) for power in powers])
    magnitude = 10 ** math.floor(math.log10(high / 5))
    step = next(magnitude * factor for factor in (1, 2, 5, 10, 20) if high / (magnitude * factor) <= 5)
    return _linear_axis(label, step, math.ceil(high / step))


def close_axis(label: str, values: Sequence[float]) -> Axis:
    """As `value_axis`, but a log scale ends just beyond the values, and not at the next power of ten."""
    axis = value_axis(label, values)
    if not axis.log:
        return axis
    low, high = min(values) / 1.5, max(values) * 1.5
    return axis._replace(low=low, high=high, ticks=tuple(tick for tick in axis.ticks if low <= tick[0] <= high))


def _linear_axis(label: str, step: float, steps: int) -> Axis:
    return Axis(label, tuple((step * index, _short(step * index)) for index in range(steps + 1)), 0, step * steps)


def doubling_axis(label: str, values: Sequence[float]) -> Axis:
    """For streams and tokens, which are planned in powers of two. A 0 gets a place of its own at the left."""
    low, high = min(value for value in values if value), max(values)
    if high / low < 3 and high >= _WHOLE_TICKS:
        return value_axis(label, [low, high])
    axis = _powers_of_two(label, low, max(high, 2 * low))
    if 0 not in values:
        return axis
    zero = axis.low / max(2, (axis.high / axis.low) ** 0.15)
    return axis._replace(low=zero, ticks=((zero, "0"), *axis.ticks))


def _powers_of_two(label: str, low: float, high: float) -> Axis:
    powers = [2**power for power in range(math.floor(math.log2(low)), math.ceil(math.log2(high / 1.1)) + 1)]
    ticks = [(float(power), f"{power // 1024:,}k" if power >= 1024 else str(power)) for power in powers]
    return _log_axis(label, powers[0], max(powers[-1], high), ticks)


def category_axis(label: str, names: Sequence[str]) -> Axis:
    """Values are positions in `names`."""
    ticks = tuple((float(index), name[:10]) for index, name in enumerate(names))
    return Axis(label, ticks[:: math.ceil(len(names) / 5)], -0.5, len(names) - 0.5)
