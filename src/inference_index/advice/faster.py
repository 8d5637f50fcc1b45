"""Changes that make a running setup faster, each with its flags, its speed and its cost."""

from collections.abc import Iterator
from typing import NamedTuple

from inference_index.advice import evidence, messages
from inference_index.advice.choice import WORTHWHILE_GAIN
from inference_index.advice.commands import new_flags
from inference_index.advice.document import Document, speculation_caveats, speed_document
from inference_index.advice.estimate import FitEstimate
from inference_index.advice.messages import message
from inference_index.advice.query import Query
from inference_index.advice.results import Measurement
from inference_index.advice.suggestions import Change, answer_with, cache_changes, weights_changes
from inference_index.advice.tuning import LARGER_UBATCHES, TUNING_GAIN, gain, measured_backends, on_backend
from inference_index.domain.engines import LLAMA_CPP
from inference_index.perf.costs import PHASES, Phase
from inference_index.perf.inputs import Setup
from inference_index.perf.memory import estimate_memory
from inference_index.perf.speculation import DRAFTING, lacks_support
from inference_index.perf.speed import backend_of
from inference_index.units import number

LARGEST_UBATCH = 4096
# A change may slow the other phase down to this share, and says so below NOTED_LOSS.
WORST_LOSS = 0.7
NOTED_LOSS = 0.95
# These cost quality, so the mildest that is worth it is shown. Of any other kind, the fastest is.
COSTS_QUALITY = ("weights", "cache")
NOTED_GIB = 0.1
MOST_RUNS = 5


class Speedup(NamedTuple):
    change: Change
    fit: FitEstimate
    phase: Phase  # that gains most
    gain: float


def faster_document(query: Query, now: FitEstimate) -> list[Document]:
    """One change of each kind, the largest gain first."""
    if not (now.runs and now.speed):
        return []
    found: dict[str, Speedup] = {}
    for change in _changes(query, now):
        best = found.get(change.kind)
        if best and change.kind in COSTS_QUALITY:
            continue
        speedup = _speedup(query, now, change)
        if speedup and (best is None or speedup.gain > best.gain):
            found[change.kind] = speedup
    return [_document(now, each) for each in sorted(found.values(), key=lambda each: -each.gain)]


def _changes(query: Query, now: FitEstimate) -> Iterator[Change]:
    setup, workload = now.setup, now.setup.workload
    for method in DRAFTING:
        if not (workload.drafter or workload.draft_gb or lacks_support(setup, method)):
            text = message("change.speculation", method=message(f"method.{method}"))
            yield Change("speculation", text, {"speculation": method})
    if workload.engine == LLAMA_CPP:
        for ubatch in (*LARGER_UBATCHES, LARGEST_UBATCH):
            if workload.ubatch < ubatch <= workload.context:
                yield Change("ubatch", message("change.larger_ubatch", ubatch=number(ubatch)), {"ubatch": ubatch})
        for backend in measured_backends(now):
            text = message("change.backend", backend=backend)
            yield Change("backend", text, {"backend": backend}, on_backend(query.machine, backend))
        if setup.device_count > 1 and setup.tensor_parallel == 1 and not setup.offloads:
            yield Change("split", message("change.tensor"), {"split_mode": "tensor"})
    elif setup.offloads:
        yield Change("engine", message("change.engine", engine=LLAMA_CPP), {"engine": LLAMA_CPP})
    if query.asks_offload and setup.offloads:
        yield Change("offload", message("change.offload"), {"n_cpu_moe": None, "gpu_layers": None})
    yield from cache_changes(query, now)
    yield from weights_changes(query, now)


def _speedup(query: Query, now: FitEstimate, change: Change) -> Speedup | None:
    after = answer_with(query, change)
    if not (after and after.runs and after.speed):
        return None
    if after.is_coarse and not _may_be_coarse(now, after, change):
        return None
    gains = {phase: gain(now, after, phase) for phase in PHASES}
    phase: Phase = "prefill" if gains["prefill"] > gains["decode"] else "decode"
    if change.kind in ("speculation", *COSTS_QUALITY):  # what else changes with them is not their gain
        phase = "decode"
    least = WORTHWHILE_GAIN if change.kind in ("speculation", *COSTS_QUALITY) else TUNING_GAIN
    if gains[phase] < least or min(gains.values()) < WORST_LOSS:
        return None
    return Speedup(change, after, phase, gains[phase])


def _may_be_coarse(now: FitEstimate, after: FitEstimate, change: Change) -> bool:
    """Below four bits is too dear for speed alone, unless it ends an offload. No other change may bring it along."""
    if change.kind != "weights":
        return after.setup.weights.precision == now.setup.weights.precision
    return now.is_coarse or (now.setup.offloads and after.fits)


def _document(now: FitEstimate, speedup: Speedup) -> Document:
    change, after, phase, factor = speedup
    assert after.speed
    rate = messages.rate_words(getattr(after.speed, phase), after.speed.basis_of(phase))
    extra_gib = (estimate_memory(after.setup).most_mib - estimate_memory(now.setup).most_mib) / 1024
    runs = [each.sweep for each in evidence.measurements_of(now.results, after.setup) if _shows(each, speedup)]
    return {
        "kind": change.kind,
        "text": message("faster", change=change.text, phase=message(f"phase.{phase}"), rate=rate, gain=number(factor)),
        "options": change.options,
        "flags": new_flags(now.setup, after.setup),
        "phase": phase,
        "gain": factor,
        "speed": speed_document(after),
        "verdict": after.verdict,
        "extra_gib": extra_gib,
        "costs": _costs(now, after, extra_gib),
        "sweep_ids": list(dict.fromkeys(runs))[:MOST_RUNS],
    }


def _shows(measurement: Measurement, speedup: Speedup) -> bool:
    """Whether a run of this model on these devices had what the change brings."""
    setup, kind = speedup.fit.setup, speedup.change.kind
    if measurement.outlier or measurement.engine != setup.workload.engine or not getattr(measurement, speedup.phase):
        return False
    if measurement.speculative or kind == "speculation":
        return measurement.speculative and kind == "speculation"
    has = {
        "ubatch": measurement.ubatch == setup.workload.ubatch,
        "backend": measurement.backend == backend_of(setup),
        "split": measurement.split_mode == "tensor",
        "cache": measurement.cache_type == setup.workload.cache_type,
        "weights": measurement.precision == setup.weights.precision,
    }
    return has.get(kind, measurement.offload == setup.offload)


def _costs(now: FitEstimate, after: FitEstimate, extra_gib: float) -> list[str]:
    costs = _quality_costs(now.setup, after)
    plan = after.setup.offload
    if plan != now.setup.offload and after.setup.offloads:
        what = messages.offload_words(after.setup.model.layers, plan)
        costs.append(message("cost.offload", what=what))
        if estimate_memory(after.setup).verdict == "tight":
            costs.append(message("cost.full"))
    elif extra_gib >= NOTED_GIB:
        costs.append(message("cost.tight" if after.verdict == "tight" else "cost.memory", extra=number(extra_gib)))
    for phase in PHASES:
        if (kept := gain(now, after, phase)) < NOTED_LOSS:
            costs.append(message("cost.slower", phase=message(f"phase.{phase}"), loss=number(100 * (1 - kept), 0)))
    if after.setup.tensor_parallel > now.setup.tensor_parallel:
        costs.append(message("note.tensor"))
    if not now.setup.workload.drafter:
        costs += speculation_caveats(after.setup).values()
    return costs


def _quality_costs(before: Setup, after: FitEstimate) -> list[str]:
    costs, weights, cache_type = [], after.setup.weights, after.setup.workload.cache_type
    if (weights.size_gb or 0) < (before.weights.size_gb or 0):
        costs.append(message("note.coarse" if after.is_coarse else "cost.weights", precision=weights.precision))
    if cache_type != before.workload.cache_type and cache_type in before.engine.lighter_caches:
        costs.append(message("cost.cache", cache=cache_type))
    return costs
