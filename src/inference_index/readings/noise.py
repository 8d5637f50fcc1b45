"""Whether two figures differ by more than their spread: Welch's t-test, two-sided, at 95%."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from inference_index.domain.figures import Figure
from inference_index.readings.points import Point

TEST = "Welch's t-test at 95%, on each row's recorded standard deviation and sample count (two where it has none)"
LARGE = 0.1  # a larger difference that the test cannot confirm is inconclusive
# Student's t for 1 to 20 degrees of freedom; beyond that the last stands in, which errs towards "within noise".
T_95 = (
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228,
    2.201, 2.179, 2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093, 2.086,
)  # fmt: skip


class Spread(NamedTuple):
    value: float
    stddev: float | None
    size: int | None


def sample_of(point: Point, figure: Figure) -> Spread | None:
    """A deviation with no count, as llama-bench's tables give it, stands for the fewest samples that have one."""
    value, stddev, samples = point.value(figure), point.stddev(figure), point.samples
    if samples is None and stddev:
        samples = 2
    return Spread(value, stddev, samples) if value else None


def over_runs(runs: Sequence[Spread]) -> Spread:
    """Repeated runs as one figure. Each counts as one sample, as they differ by more than the samples of one do."""
    if len(runs) == 1:
        return runs[0]
    values = [run.value for run in runs]
    return Spread(statistics.fmean(values), statistics.stdev(values), len(values))


def differ(base: Spread, other: Spread) -> bool | None:
    """None where either has too few samples."""
    errors = []
    for _, stddev, count in (base, other):
        if stddev is None or count is None or count < 2:
            return None
        errors.append((stddev**2 / count, count - 1))
    variance = sum(error for error, _ in errors)
    freedom = 1 / sum((error / variance) ** 2 / degrees for error, degrees in errors) if variance else 1
    return abs(other.value - base.value) > critical_t(freedom) * math.sqrt(variance)


def critical_t(freedom: float) -> float:
    """Welch's degrees of freedom are seldom whole. Between two entries, log t is nearly linear in their inverse."""
    if freedom >= len(T_95):
        return T_95[-1]
    below = max(1, int(freedom))
    share = (1 - below / freedom) * (below + 1)
    return T_95[below - 1] * math.pow(T_95[below] / T_95[below - 1], share)


def verdict(base: Spread, other: Spread, figure: Figure) -> str:
    """How `other` stands to `base`: faster, slower, within noise, inconclusive, or too few samples."""
    confirmed = differ(base, other)
    if confirmed is None:
        return "too few samples"
    if not confirmed:
        return "inconclusive" if abs(other.value - base.value) > LARGE * base.value else "within noise"
    return "faster" if figure.gain(other.value / base.value) > 0 else "slower"
