"""One cell of a benchmark matrix."""

from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

from inference_index.units import plural


class Point(NamedTuple):
    input: int
    output: int
    concurrency: int

    def __str__(self) -> str:
        return f"{self.input:,} in, {self.output:,} out, {plural(self.concurrency, 'stream')}"


def grid(inputs: Iterable[int], outputs: Iterable[int], concurrencies: Iterable[int]) -> list[Point]:
    """Every combination once, the lightest first, so that a point which kills the server comes late."""
    return sorted({Point(*values) for values in product(inputs, outputs, concurrencies)})
