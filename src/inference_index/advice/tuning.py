"""The backend and the micro-batch that an expert would take for a setup, where the question leaves them open."""

from dataclasses import replace
from functools import lru_cache

from inference_index.advice.estimate import FitEstimate, estimate_fit, or_offloaded
from inference_index.advice.query import Query
from inference_index.catalogue.device import Device
from inference_index.domain.engines import LLAMA_CPP
from inference_index.perf.costs import Phase
from inference_index.perf.inputs import NO_OFFLOAD, USUAL_UBATCH, Machine, Setup
from inference_index.perf.memory import estimate_memory
from inference_index.perf.speed import backend_of

LARGER_UBATCHES = (1024, 2048)
# A default departs from the engine's own for this gain in one phase, at no more than this loss in the other.
TUNING_GAIN = 1.15
TUNING_LOSS = 0.95
# Those that are worth trying on each maker's GPUs.
GPU_BACKENDS = {
    "nvidia": ("CUDA", "Vulkan"),
    "amd": ("ROCm", "Vulkan"),
    "intel": ("SYCL", "Vulkan"),
    "apple": ("Metal",),
}


def tuned(query: Query, fit: FitEstimate) -> FitEstimate:
    if not (fit.runs and fit.setup.engine.name == LLAMA_CPP and fit.setup.device.kind != "cpu"):
        return fit
    if not query.options.backend:
        for backend in measured_backends(fit):
            fit = _better(fit, replace(fit.setup, machine=on_backend(fit.setup.machine, backend)))
    # A dense model that is all on its devices gains next to nothing.
    if not query.options.ubatch and (fit.setup.model.expert_layers or fit.setup.offloads):
        usual = fit
        for ubatch in LARGER_UBATCHES:
            larger = _better(fit, replace(fit.setup, workload=fit.setup.workload._replace(ubatch=ubatch)))
            if gain(usual, larger, "decode") >= TUNING_LOSS:
                fit = larger
    return fit


def untuned(query: Query, setup: Setup) -> Setup:
    """With the micro-batch that an answer falls back to where memory is short."""
    return replace(setup, workload=setup.workload._replace(ubatch=query.options.ubatch or USUAL_UBATCH))


def _better(now: FitEstimate, setup: Setup) -> FitEstimate:
    """The other setup, if it is faster, sure to fit, and leaves no measurement for a prediction."""
    if now.offload_planned:
        other = or_offloaded(estimate_fit(now.results, replace(setup, offload=NO_OFFLOAD)))
    else:
        other = estimate_fit(now.results, setup)
    if (other.verdict, other.run_mode) != (now.verdict, now.run_mode) or estimate_memory(other.setup).verdict != "fits":
        return now
    if not (now.speed and other.speed) or (other.fills_ram and not now.fills_ram):
        return now
    if now.speed.matching_runs and "predicted" in (other.speed.basis, other.speed.prefill_basis):
        return now
    gains = gain(now, other, "decode"), gain(now, other, "prefill")
    return other if max(gains) >= TUNING_GAIN and min(gains) >= TUNING_LOSS else now


def gain(now: FitEstimate, after: FitEstimate, phase: Phase) -> float:
    """Where only one of the two was measured, the rig would count as a gain, so the predictions must agree."""
    if not (now.speed and after.speed and getattr(now.speed, phase) and getattr(after.speed, phase)):
        return 1
    shown: float = getattr(after.speed, phase).value / getattr(now.speed, phase).value
    before, later = getattr(now.speed.prediction, phase, None), getattr(after.speed.prediction, phase, None)
    if now.speed.basis_of(phase) == after.speed.basis_of(phase) or not (before and later):
        return shown
    predicted: float = later.value / before.value
    return min(shown, predicted) if predicted > 1 else predicted


def other_backends(setup: Setup) -> list[str]:
    vendors = {device.vendor for device in setup.machine.devices}
    if len(vendors) > 1 or setup.device.kind == "cpu" or not setup.engine.has_backends:
        return []
    return [name for name in GPU_BACKENDS.get(setup.device.vendor or "", ()) if name != backend_of(setup)]


def measured_backends(fit: FitEstimate) -> list[str]:
    """The other backends that people have run on these very devices."""
    support, devices = fit.results.calibration.support["decode"], fit.setup.machine.devices
    others = other_backends(fit.setup)
    return [name for name in others if all(f"device:{name}/{device.key}" in support for device in devices)]


def on_backend(machine: Machine, backend: str) -> Machine:
    return machine._replace(devices=tuple(device_on(device, backend) for device in machine.devices))


@lru_cache(maxsize=1024)  # costs are remembered for each device object
def device_on(device: Device, backend: str) -> Device:
    return replace(device, backend=backend)
