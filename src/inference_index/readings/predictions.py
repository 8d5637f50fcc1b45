"""What would have been predicted for a recorded figure, and whether the figure lies far outside that."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from inference_index.catalogue.catalogue import Catalogue
from inference_index.catalogue.device import Device
from inference_index.domain.engines import ENGINES
from inference_index.domain.figures import DECODE, PREFILL, Figure
from inference_index.perf.calibration import Calibration, shipped_calibration
from inference_index.perf.inputs import NO_OFFLOAD, Machine, OffloadPlan, Setup
from inference_index.perf.observations import predicted_tok_s
from inference_index.perf.serving import ServingCalibration, predict_serving, shipped_serving
from inference_index.perf.speed import SpeedRange, predict
from inference_index.readings.observations import SHORTEST_PROMPT, figures_of, ram_gb_s_of, split_of
from inference_index.readings.points import Outlier, Point
from inference_index.readings.serving import burst_share, generating_share, is_served, served_setups
from inference_index.readings.sweep import SweepReading

# An outlier lies this many times beyond an end of its range.
FAR_OUTSIDE = {DECODE: 2, PREFILL: 3}
# Where the performance model knows less, the factor is multiplied by these.
UNKNOWN_RAM_ROOM = 5  # a host has anything from one channel of DDR4 to twelve of DDR5, and any number of cores
OFFLOAD_ROOM = 2
STREAMS_ROOM = 3  # engines batch some architectures badly, and a stream waits for the others' prompts
DEVICES_ROOM = 1.5
ENGINE_ROOM = 1.5
DEPTH_ROOM = 2  # attention kernels differ widely between drivers
# Beyond these speeds the host sets the pace, so a tiny model is held to no more.
HOST_BOUND_TOK_S = {DECODE: 1000, PREFILL: 20_000}

_NARROW_GROUPS = ("chip:", "device:", "model:", "port:")
# A record may state any count, and each device is summed on its own.
_MOST_DEVICES = 16

_predict = lru_cache(maxsize=4096)(predict)  # many runs have like inputs


class Expected(NamedTuple):
    point: Point
    figure: Figure
    tok_s: float
    predicted: SpeedRange
    setup: Setup
    depth: int = 0  # of prefill: the tokens of the context that were cached before


@cache
def broad_calibration() -> Calibration:
    """The shipped one without what it learnt of any one device or model, so that no figure vouches for itself.

    A CPU keeps its correction, since little else says how fast it is.
    """
    shipped = shipped_calibration()
    corrections = {
        phase: {group: each for group, each in groups.items() if _is_broad(group)}
        for phase, groups in shipped.corrections.items()
    }
    return replace(shipped, corrections=corrections)


def _is_broad(group: str) -> bool:
    return group.startswith("device:CPU/") or not group.startswith(_NARROW_GROUPS)


def expected_figures(
    calibration: Calibration,
    catalogue: Catalogue,
    reading: SweepReading,
    points: Iterable[Point],
    split: OffloadPlan = NO_OFFLOAD,
) -> Iterator[Expected]:
    """For each decode and prefill figure that ranks and is not speculative."""
    if reading.deployment is None:
        return
    if is_served(reading):
        yield from _expected_of_a_server(catalogue, reading, points)
        return
    devices = min(reading.deployment.recipe.hardware_count, _MOST_DEVICES)
    parallel = reading.deployment.parallel_devices(reading.facts)
    for seen in figures_of(catalogue, reading, points):
        device = _on(seen.device, seen.backend)
        machine = Machine((device,) * devices, ram_gb_s=ram_gb_s_of(reading))
        setup = Setup(machine, seen.model, seen.weights, seen.workload, split)
        prediction = _predict(calibration, setup, parallel, seen.build)
        point = reading.points[seen.row]
        if seen.phase == "decode":
            yield Expected(point, DECODE, seen.tok_s, prediction.decode, setup)
            continue
        # The end of a long prompt is slower than the whole of it.
        slower = 1.0
        if seen.depth:
            slower = predicted_tok_s(calibration, seen) / predicted_tok_s(calibration, replace(seen, depth=0))
        prefill = prediction.prefill.scaled(slower)
        yield Expected(point, PREFILL, seen.tok_s, prefill, setup, seen.depth)


def _expected_of_a_server(catalogue: Catalogue, reading: SweepReading, points: Iterable[Point]) -> Iterator[Expected]:
    for point, setup, parallel in served_setups(catalogue, reading, points):
        prediction = predict_serving(_broad_serving(), setup, parallel, burst_share(point))
        if decode := point.ranked(DECODE):
            expected = prediction.decode
            if decode > expected.high and setup.workload.users > 1:
                expected = expected._replace(high=_best_case(point, setup, parallel))
            yield Expected(point, DECODE, decode, expected, setup)
        prefill = point.ranked(PREFILL)
        if prefill and (point.filled_context or 0) >= SHORTEST_PROMPT:
            yield Expected(point, PREFILL, prefill, prediction.prefill, setup)


def _best_case(point: Point, setup: Setup, parallel: int) -> float:
    """A server may have let users wait, so that fewer ran at once, and may have found their prompts in its cache."""
    running = min(setup.workload.streams, math.ceil(setup.workload.users * generating_share(point)))
    fewer = replace(setup, workload=setup.workload._replace(streams=running))
    return predict_serving(_broad_serving(), fewer, parallel, warm=point.cache != "cold").decode.high


@cache
def _broad_serving() -> ServingCalibration:
    shipped = shipped_serving()
    return replace(
        shipped, corrections={group: each for group, each in shipped.corrections.items() if _is_broad(group)}
    )


@lru_cache(maxsize=1024)
def _on(device: Device, backend: str) -> Device:
    return replace(device, backend=backend)


def outliers_in(catalogue: Catalogue, reading: SweepReading) -> Iterator[tuple[Point, Figure, Outlier]]:
    """A run whose offload is not known in full may be as slow as it likes, and no faster than one without."""
    split = split_of(catalogue, reading)
    offloads = split not in (None, NO_OFFLOAD)
    expected = expected_figures(broad_calibration(), catalogue, reading, reading.points, split or NO_OFFLOAD)
    for point, figure, tok_s, predicted, setup, depth in expected:
        factor = FAR_OUTSIDE[figure] * _room_for_ram(setup.device, offloads=offloads)
        if tok_s > predicted.high * factor * _room_above(setup):
            yield point, figure, Outlier("above", predicted)
            continue
        slowest = min(predicted.low, HOST_BOUND_TOK_S[figure]) / factor / _room_below(setup, depth)
        if split is not None and tok_s < slowest:
            yield point, figure, Outlier("below", predicted)


def _room_for_ram(device: Device, *, offloads: bool) -> float:
    if device.bandwidth_assumed:
        return UNKNOWN_RAM_ROOM
    return OFFLOAD_ROOM if offloads else 1


def _room_above(setup: Setup) -> float:
    """What we know less of mostly costs speed. But an unknown engine may batch far better than llama.cpp."""
    return STREAMS_ROOM if setup.workload.users > 1 and setup.engine not in ENGINES else 1


def _room_below(setup: Setup, depth: int) -> float:
    room = 1.0
    if setup.workload.users > 1:
        room *= STREAMS_ROOM
    if setup.device_count > 1:
        room *= DEVICES_ROOM
    if not setup.engine.loads_gguf:
        room *= ENGINE_ROOM
    if depth:
        room *= DEPTH_ROOM
    return room
