"""A predicted speed: the work of a step or a prompt, times the calibrated cost of each term, with its 80% range."""

import math
from collections.abc import Container
from functools import lru_cache
from typing import NamedTuple

from inference_index.catalogue.device import Device, DeviceKind
from inference_index.catalogue.model import Model
from inference_index.domain.engines import LLAMA_CPP
from inference_index.perf.calibration import ALL, Calibration, device_costs, kernel_of, model_factor
from inference_index.perf.costs import Phase, seconds, starting_costs
from inference_index.perf.inputs import Setup
from inference_index.perf.work import Terms, decode_work, pipeline_speedup, prefill_work

# Each layer whose experts are in RAM hands its state to the processor and back.
HANDOVER_SECONDS = 50e-6
# The card then runs a step in pieces, and not as one graph, which multiplies its fixed costs.
SPLIT_GRAPH = 1.6
# For RAM that is not stated. People who offload have DDR4-3200 (51) about as often as DDR5 (77 and more).
UNSTATED_RAM_GB_S = 60
# For each micro-batch of a prompt, llama.cpp copies the weights that are in RAM to the card. PCIe 3 gives about 11
# GB/s and PCIe 4 twice that. The link is unknown, but a host with slow RAM is an old one.
COPY_GB_S = 16
COPY_SHARE_OF_RAM = 0.35
# Under tensor parallelism the devices add up their results twice in every layer.
ALL_REDUCE_SECONDS = 30e-6
PARALLEL_PREFILL_EFFICIENCY = 0.7
# The second stream costs this many times what a token of a prompt does, where a prompt has matrix units to itself.
STREAM_COST = 5
FIXED_TERMS = ("steps", "layers", "expert_layers", "linear_layers", "sparse_layers")
MANY_STREAMS = 8
LONG_CONTEXT = 65536
# What an engine with no Vulkan backend uses instead.
MAKERS_BACKENDS = {"amd": "ROCm", "intel": "SYCL"}


class Widening(NamedTuple):
    """Why a range is wider than the left-out errors alone make it. The logarithms add as squares."""

    decode: float
    prefill: float
    reason: str


WIDENINGS = {
    "backend": Widening(0.35, 0.6, "no run on this backend is known"),
    "family": Widening(0.15, 0.45, "no device of this family has been measured"),
    "device": Widening(0.06, 0.1, "no run on this device is in the calibration"),
    "compute": Widening(0, 0.3, "the device's compute is unknown"),
    "engine": Widening(0.35, 0.5, "few runs use this engine"),
    "tensor cores": Widening(0.4, 1.0, "this engine may get far more than llama.cpp from a data-centre card"),
    "shape": Widening(0.15, 0.2, "the model's layers were guessed from its size"),
    "streams": Widening(0.22, 0, "it was fitted to single streams"),
    "many streams": Widening(0.35, 0, "it was fitted to single streams, and engines batch many in different ways"),
    "devices": Widening(0.08, 0.3, "few runs use several devices"),
    "offload": Widening(0.22, 0.55, "offload depends on the processor and the PCIe link"),
    "offload ram": Widening(0.3, 0, "the RAM's bandwidth was not given"),
    "ram": Widening(0.25, 0, "the RAM's bandwidth was not given"),
    "context": Widening(0.08, 0.12, "few runs fill so long a context"),
}
# These count by the share of the time that goes to what is in RAM.
OFFLOAD_WIDENINGS = ("offload", "offload ram")


class SpeedRange(NamedTuple):
    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> "SpeedRange":
        return SpeedRange(self.value * factor, self.low * factor, self.high * factor)

    def times(self, factor: "SpeedRange") -> "SpeedRange":
        """Their errors are independent, so the logarithms add as squares."""
        value = self.value * factor.value
        below = math.hypot(math.log(self.value / self.low), math.log(factor.value / factor.low))
        above = math.hypot(math.log(self.high / self.value), math.log(factor.high / factor.value))
        return SpeedRange(value, value / math.exp(below), value * math.exp(above))


class Prediction(NamedTuple):
    decode: SpeedRange  # tokens a second, for each stream
    prefill: SpeedRange
    backend: str
    engine: str
    widened: tuple[str, ...]  # keys of WIDENINGS


def backend_of(setup: Setup) -> str:
    backends = {device.backend for device in setup.machine.devices}
    if len(backends) > 1:  # Vulkan is the one backend that spans makers
        return "Vulkan"
    if backends == {"Vulkan"} and not setup.engine.has_backends:
        return MAKERS_BACKENDS.get(setup.device.vendor or "", "Vulkan")
    return setup.device.backend


def can_predict(setup: Setup) -> bool:
    model, has_bandwidth = setup.model, all(device.bandwidth_gb_s for device in setup.machine.devices)
    return bool(has_bandwidth and model.params and model.cache and setup.weights.size_gb and not model.is_diffusion)


def predict(
    calibration: Calibration, setup: Setup, parallel: int | None = None, build: int | None = None
) -> Prediction:
    """For a setup that `can_predict`.

    `parallel` is how many devices work at once, where only some of them do. `build` is llama.cpp's number, where it is
    not the newest.
    """
    machine, model, workload = setup.machine, setup.model, setup.workload
    backend, engine, kernel = backend_of(setup), workload.engine, kernel_of(setup.weights)
    parallel = parallel or setup.tensor_parallel
    prompt = prefill_work(model, setup.weights, workload.context, workload.ubatch)
    step_on_devices, step_in_ram = _divided(decode_work(model, setup.weights, workload), setup)

    step_s = prompt_s = least_step_s = 0.0
    for device, share in _device_shares(setup):
        step_costs = device_costs(calibration, "decode", device, backend, engine, kernel, build)
        prompt_costs = device_costs(calibration, "prefill", device, backend, engine, kernel, build)
        step_s += share * _step_seconds(step_on_devices, step_costs, prompt_costs, parallel, device.kind)
        prompt_s += share * seconds("prefill", prompt, prompt_costs)
        least_step_s += share * _gb_read(step_on_devices) / (device.bandwidth_gb_s or math.inf) / parallel
    step_s *= model_factor(calibration, "decode", model, backend)
    prompt_s *= model_factor(calibration, "prefill", model, backend)

    if parallel > 1:
        step_s += 2 * model.layers * ALL_REDUCE_SECONDS
        prompt_s /= parallel * PARALLEL_PREFILL_EFFICIENCY
    elif not setup.offloads:
        prompt_s /= pipeline_speedup(workload.context, workload.ubatch, setup.device_count)
    ram_step_s = ram_prompt_s = 0.0
    if setup.offloads:
        ram_gb_s = machine.ram_gb_s or UNSTATED_RAM_GB_S
        handovers = model.expert_layers * max(0, setup.experts_in_ram - setup.layers_in_ram)
        ram_step_s = (
            _step_seconds(step_in_ram, *_host_costs(host_of(ram_gb_s, machine.cpu_cores)), 1, "cpu")
            + handovers * HANDOVER_SECONDS
        )
        copied_gb = prompt["weights"] * setup.layers_in_ram + prompt["experts"] * setup.experts_in_ram
        ram_prompt_s = copied_gb / min(COPY_GB_S, COPY_SHARE_OF_RAM * ram_gb_s)
        least_step_s += _gb_read(step_in_ram) / ram_gb_s
    step_s, prompt_s = step_s + ram_step_s, prompt_s + ram_prompt_s

    widened = widenings(calibration.support["decode"], setup, backend)
    decode_width = spread(calibration, "decode", model, backend, widened, ram_step_s / step_s)
    prefill_width = spread(calibration, "prefill", model, backend, widened, ram_prompt_s / prompt_s)
    return Prediction(
        decode=_ranged(1 / step_s, decode_width, ceiling=1 / least_step_s),
        prefill=_ranged(workload.context / prompt_s, prefill_width),
        backend=backend,
        engine=engine,
        widened=widened,
    )


def _device_shares(setup: Setup) -> list[tuple[Device, float]]:
    """How much of a step's time is spent at each device's pace."""
    devices = setup.machine.devices
    if not setup.engine.splits_evenly:  # layers are dealt out by memory
        total = sum(device.usable_mib for device in devices)
        return [(device, device.usable_mib / total) for device in devices]
    if setup.tensor_parallel > 1:  # with equal parts, all wait for the slowest
        return [(min(devices, key=lambda device: device.bandwidth_gb_s or 0), 1)]
    return [(device, 1 / len(devices)) for device in devices]


def _divided(step: Terms, setup: Setup) -> tuple[Terms, Terms]:
    """The work of the devices, and that of the CPU."""
    in_ram = {term: amount * setup.layers_in_ram for term, amount in step.items()}
    in_ram["experts"] = step["experts"] * setup.experts_in_ram
    on_devices = {term: amount - in_ram[term] for term, amount in step.items()}
    if setup.experts_in_ram > setup.layers_in_ram:
        on_devices |= {term: on_devices[term] * SPLIT_GRAPH for term in FIXED_TERMS}
    return on_devices, in_ram


def _step_seconds(step: Terms, step_costs: Terms, prompt_costs: Terms, parallel: int, kind: DeviceKind) -> float:
    stream_cost = 1 if kind == "cpu" else STREAM_COST
    total = seconds("decode", step, step_costs) + step["batch"] * stream_cost * prompt_costs["products"]
    if parallel == 1:
        return total
    fixed = sum(step[term] * step_costs[term] for term in FIXED_TERMS)
    return fixed + (total - fixed) / parallel


def _gb_read(step: Terms) -> float:
    return step["weights"] + step["experts"] + step["cache"]


@lru_cache(maxsize=64)
def host_of(ram_gb_s: float, cores: int | None = None) -> Device:
    """A processor of which only the RAM is known, and perhaps the cores."""
    return Device(None, "the processor", None, "cpu", 0, 1, ram_gb_s, None, "CPU", cpu_cores=cores)


@lru_cache(maxsize=64)
def _host_costs(host: Device) -> tuple[Terms, Terms]:
    """Those of a decode step and of a prompt."""
    return starting_costs("decode", host, "CPU"), starting_costs("prefill", host, "CPU")


def widenings(measured: Container[str], setup: Setup, backend: str) -> tuple[str, ...]:
    """`measured` holds the calibration's groups that have runs."""
    devices, workload, offloads = setup.machine.devices, setup.workload, setup.offloads
    unmeasured = [each for each in devices if f"device:{backend}/{each.key}" not in measured]
    applies = {
        "backend": f"backend:{backend}" not in measured,
        "family": any(f"family:{backend}/{each.family}" not in measured for each in unmeasured),
        "device": bool(unmeasured),
        "compute": any(not each.teraflops for each in unmeasured),
        "engine": workload.engine != LLAMA_CPP,
        "tensor cores": devices[0].segment == "data-centre" and not setup.engine.loads_gguf,
        "shape": setup.model.guessed,
        "streams": 1 < workload.streams < MANY_STREAMS,
        "many streams": workload.streams >= MANY_STREAMS,
        "devices": len(devices) > 1,
        "offload": offloads,
        "offload ram": offloads and setup.machine.ram_gb_s is None,
        "ram": devices[0].bandwidth_assumed,
        "context": workload.context > LONG_CONTEXT,
    }
    return tuple(name for name, holds in applies.items() if holds)


def spread_group(model: Model, backend: str) -> str:
    return f"{backend}/{'moe' if model.expert_layers else 'dense'}"


def spread(
    calibration: Calibration, phase: Phase, model: Model, backend: str, widened: tuple[str, ...], in_ram: float = 0
) -> float:
    """Half of the range, as a logarithm. `in_ram` is the share of the time that goes to what is offloaded."""
    spreads = calibration.spreads[phase]
    tested = spreads.get(spread_group(model, backend), spreads[ALL])
    further = [getattr(WIDENINGS[name], phase) * (in_ram if name in OFFLOAD_WIDENINGS else 1) for name in widened]
    return math.hypot(tested, *further)


def _ranged(value: float, half_width: float, ceiling: float = math.inf) -> SpeedRange:
    value = min(value, ceiling)
    return SpeedRange(value, value / math.exp(half_width), min(value * math.exp(half_width), ceiling))
