"""Ranks, which hold only among like conditions."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from inference_index.domain.figures import DECODE, Figure
from inference_index.readings.points import LOAD_NAMES, Point
from inference_index.readings.sweep import SweepReading
from inference_index.records.rows import Load
from inference_index.units import plural

_BAND_TOPS = (1024, 4096, 16384, 65536, 262144)
BANDS = ("up to 1k", "1k–4k", "4k–16k", "16k–64k", "64k–256k", "over 256k", "not stated")
NO_BAND = len(BANDS) - 1
PLAIN = "plain"
# A list of mixed runs shows each of these apart, in this order, so that no other run passes for the best plain one.
RUN_GROUPS = (
    PLAIN,
    "several devices",
    "offloaded",
    "offloaded, several devices",
    "speculative",
    "speculative, several devices",
    "speculative, offloaded",
    "speculative, offloaded, several devices",
)


def band_of(context: int) -> int:
    """An index into BANDS. A prompt may overshoot its target a little and stay in its band."""
    return bisect_left(_BAND_TOPS, context / 1.1)


def context_band(point: Point) -> int:
    return band_of(point.context_tokens or 0) if point.context_kind == "filled" else NO_BAND


def context_step(point: Point) -> int:
    """Finer than a band: half a doubling, centred so that 32k and a prompt on top of it are one step, and 48k the next.

    Up to 1k the context hardly shows in a speed, so that is one step.
    """
    if context_band(point) in (0, NO_BAND):
        return 0
    return round(2 * math.log2(point.context_tokens or 1))


class RunKind(NamedTuple):
    """The conditions that all points of a sweep share. They split ranks, and must match for a ratio."""

    offload: str  # empty for a run on the devices, and for one that nothing shows to be otherwise
    speculation: bool
    devices: int
    tensor_split: bool  # its devices work at once; split by layers, they take turns
    replicas: int = 1

    @property
    def group(self) -> str:
        """One of RUN_GROUPS."""
        applies = {"speculative": self.speculation, "offloaded": self.offload, "several devices": self.devices > 1}
        return ", ".join(name for name in applies if applies[name]) or PLAIN

    def differences(self, other: "RunKind") -> list[str]:
        """Where the counts of devices differ, how they split adds nothing."""
        names = [name for name, ours, theirs in zip(self._fields, self, other, strict=True) if ours != theirs]
        return [name for name in names if name not in ("tensor_split", "replicas") or "devices" not in names]


def kind_of(reading: SweepReading) -> RunKind:
    devices = reading.deployment.recipe.hardware_count if reading.deployment else 0
    replicas = reading.facts.split.replicas if reading.facts.split else 1
    return RunKind(
        reading.placement.offload, reading.facts.speculates, devices, reading.split_mode == "tensor", replicas
    )


class Conditions(NamedTuple):
    kind: RunKind
    warm: bool
    streams: int
    band: int
    load: Load = "closed"  # also where it is not stated, or the figure does not depend on it

    @property
    def ranks(self) -> bool:
        return self.band != NO_BAND

    @property
    def label(self) -> str:
        parts = [plural(self.streams, "stream"), f"context {BANDS[self.band]}"]
        if self.load != "closed":
            parts.append(LOAD_NAMES[self.load])
        if self.warm:
            parts.append("warm cache")
        if self.kind.devices > 1:
            parts.append(f"{self.kind.devices} devices")
        if self.kind.tensor_split:
            parts.append("tensor split")
        if self.kind.replicas > 1:
            parts.append(f"{self.kind.replicas} replicas")
        if self.kind.speculation:
            parts.append("speculative")
        if self.kind.offload:
            parts.append(self.kind.offload)
        return " · ".join(parts)


def conditions_of(reading: SweepReading, point: Point, figure: Figure = DECODE) -> Conditions | None:
    if not (reading.deployment and point.concurrency):
        return None
    load = point.load_behind(figure) or "closed"
    return Conditions(kind_of(reading), point.cache == "warm", point.concurrency, context_band(point), load)


class Result(NamedTuple):
    reading: SweepReading
    point: Point


def rank(sweeps: Iterable[SweepReading], figure: Figure) -> dict[Conditions, list[Result]]:
    """For each set of conditions, the best point of every recipe at each of its tool's settings, best first."""
    entrants: dict[Conditions, list[Result]] = defaultdict(list)
    for reading in sweeps:
        for point in reading.points:
            if point.ranked(figure) and (conditions := conditions_of(reading, point, figure)):
                entrants[conditions].append(Result(reading, point))
    return {conditions: _best_first(entrants[conditions], figure) for conditions in sorted(entrants)}


def _best_first(results: list[Result], figure: Figure) -> list[Result]:
    best: dict[tuple[str, str], Result] = {}
    for result in sorted(results, key=lambda each: each.point.figures[figure], reverse=figure.higher_is_better):
        reading = result.reading
        best.setdefault((reading.sweep.recipe_id, str(reading.source.get("settings"))), result)
    return list(best.values())
