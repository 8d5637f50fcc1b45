"""The serving model: an engine that batches continuously, under a steady closed loop of users.

docs/prediction.md has the method. perf/serving_fit.py fits the constants, and says what each one means.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from inference_index.catalogue.device import Device
from inference_index.catalogue.model import Model
from inference_index.perf.inputs import Setup
from inference_index.perf.memory import MIB_PER_GB, attended_mib
from inference_index.perf.speed import SpeedRange, backend_of
from inference_index.perf.work import Terms, attended_groups, attention_gflop, linear_layers, woken_share

SERVING_FILE = Path(__file__).with_name("serving.json")

# Where the catalogue has no tensor rate: the 16-bit rate as a multiple of the 32-bit one, and for each GB/s.
TENSOR_GAIN = {"consumer": 2, "laptop": 2}
USUAL_TENSOR_GAIN = 4
TFLOPS_PER_GB_S = 0.12
# The architectures that multiply at 8 and at 4 bits. Elsewhere such weights are widened to 16 as they are read.
NARROW_ARCHITECTURES = {
    "fp8": ("Ada", "Hopper", "Blackwell", "CDNA 3", "CDNA 4", "RDNA 4"),
    "fp4": ("Blackwell", "CDNA 4"),
}
NARROW_GAIN = {"bf16": 1, "fp8": 2, "fp4": 4}
# Cards with no stated link are taken to sit on PCIe 4.0 x16.
PCIE_GB_S = 32
# A prompt is read in chunks of this many tokens, and each chunk reads the weights.
CHUNK_TOKENS = 8192

WELL_MEASURED_ENGINES = ("vLLM", "TensorRT-LLM")  # on CUDA
# Why a range is wider than the left-out errors make it, and by how much. The logarithms add as squares.
SERVING_WIDENINGS = {
    "device": (0.12, "no serving run on this device is known"),
    "tensor rate": (0.1, "the device's tensor rate is unknown"),
    "engine": (0.4, "few serving runs use this engine on this kind of device"),
    "shape": (0.15, "the model's layers were guessed from its size"),
    "queue": (0.12, "users wait for room in the KV cache"),
}


@dataclass(frozen=True, eq=False)
class ServingCalibration:
    constants: dict[str, float]
    # By group of runs, as `device:nvidia-h100`: logarithms of factors on a step, a prompt and the crowding.
    corrections: dict[str, list[float]]
    spreads: dict[str, float]  # half of the 80% range of `decode` and of `ttft`, as a logarithm
    support: dict[str, list[int]]  # for each group, how many runs and how many publishers
    made_on: str | None = None


@cache
def shipped_serving() -> ServingCalibration:
    return ServingCalibration(**json.loads(SERVING_FILE.read_text(encoding="utf-8")))


class ServingPrediction(NamedTuple):
    decode: SpeedRange  # tokens a second, for each user
    prefill: SpeedRange  # of one prompt alone
    ttft_s: SpeedRange
    widened: tuple[str, ...]  # keys of SERVING_WIDENINGS


@dataclass(frozen=True, eq=False)
class ServingObservation:
    """One measured point, with the setup of one replica that would predict it."""

    setup: Setup
    parallel: int
    burst: float  # the share of its requests that came all at once
    decode: float
    ttft_s: float | None
    sweep: str
    row: int
    publisher: str


def tensor_tflops(device: Device, arithmetic: str) -> float:
    """Dense, at `bf16`, `fp8` or `fp4`."""
    if stated := device.tensor_tflops.get(arithmetic):
        return stated
    wide = device.tensor_tflops.get("bf16")
    if not wide:
        by_bandwidth = TFLOPS_PER_GB_S * (device.bandwidth_gb_s or 0)
        wide = (device.teraflops or 0) * TENSOR_GAIN.get(device.segment or "", USUAL_TENSOR_GAIN)
        if not wide or device.segment == "data-centre":  # these have far more tensor cores than shaders
            wide = max(wide, by_bandwidth)
    return wide * NARROW_GAIN[arithmetic]


def arithmetic_of(device: Device, precision: str | None) -> str:
    """What the weights are multiplied at. AWQ and GPTQ are read at their own size, and multiplied at 16 bits."""
    for name, architectures in NARROW_ARCHITECTURES.items():
        if name.upper() in (precision or "") and device.architecture in architectures:
            return name
    return "bf16"


def slowest_device(setup: Setup) -> Device:
    """Each card has an equal part, so all wait for this one."""
    return min(setup.machine.devices, key=lambda device: device.bandwidth_gb_s or 0)


def serving_groups(setup: Setup) -> list[str]:
    return [
        f"engine:{backend_of(setup)}/{setup.workload.engine}",
        f"device:{slowest_device(setup).key}",
        f"model:{setup.model.key}",
    ]


def serving_work(setup: Setup, parallel: int, burst: float = 0) -> Terms:
    """Counts, and the seconds that each part would take at the devices' rated speeds.

    `parallel` devices work at once, and the others are further stages of a pipeline. `burst` is the share of the
    requests that all users sent at one moment. Answers never ask for that, but a short benchmark begins with it.
    """
    model, weights, workload, device = setup.model, setup.weights, setup.workload, slowest_device(setup)
    prompt, reply, streams = workload.prompt, workload.reply, workload.streams
    stages = setup.device_count / parallel
    batch, context = max(1, streams / stages), prompt + reply // 2
    gb_s, arithmetic = (device.bandwidth_gb_s or 0) * parallel, arithmetic_of(device, weights.precision)
    gflops = tensor_tflops(device, arithmetic) * 1000 * parallel
    wide_gflops = tensor_tflops(device, "bf16") * 1000 * parallel

    size = weights.size_gb or 0
    shared_s = size * (1 - weights.expert_share - weights.lookup_share) / gb_s
    experts_s = size * weights.expert_share / gb_s
    cache_mib, one = 0.0, workload._replace(context=context, streams=1)
    for group in attended_groups(model):  # a head or a latent is not cut, so devices beyond the heads read a copy
        cache_mib += attended_mib([group], one) * (max(1, parallel / group.heads) if group.elements else 1)
    expert_params = model.expert_params * model.expert_share
    dense_params = max(model.active_params - model.head_params - expert_params, model.active_params / 20)
    # One token's activations, through all layers.
    token_gb = 2 * width_of(model) * model.layers / 1e9
    link_gb_s = device.link_gb_s or PCIE_GB_S
    link_s = 4 * token_gb * (parallel - 1) / parallel / link_gb_s
    chunks = max(1, prompt / CHUNK_TOKENS)
    ahead = (streams - 1) / stages
    return {
        "layers": model.layers,
        "expert_layers": model.expert_layers,
        "linear_layers": linear_layers(model),
        "halvings": math.log2(parallel),
        "off_cuda": float(backend_of(setup) != "CUDA"),
        "on_pcie": float(device.link in (None, "pcie")),
        "narrowing": math.log2(NARROW_GAIN[arithmetic]),
        "is_desktop": float(device.segment != "data-centre"),
        "is_widened": float(arithmetic == "bf16" and (weights.bits or 16) < 16),
        "batch": batch,
        "shared_s": shared_s,
        "experts_s": experts_s * woken_share(model, batch),
        "cache_s": batch * cache_mib * model.cache_readers / MIB_PER_GB / gb_s,
        "dense_token_s": 2 * dense_params / gflops,
        "expert_token_s": 2 * expert_params / gflops,
        "activations_token_s": token_gb / (device.bandwidth_gb_s or 0),
        "link_token_s": link_s,
        "step_attention_s": batch * attention_gflop(model, context, context) / wide_gflops,
        "prompt": prompt,
        "prompt_weights_s": chunks * (shared_s + experts_s * woken_share(model, prompt / chunks)),
        "prompt_attention_s": prompt * attention_gflop(model, 0, prompt) / wide_gflops,
        "reply": reply,
        # The other users' prompts that interrupt one reply, and those that a new prompt finds before it.
        "interruptions": ahead * (1 - burst / 2),
        "burst_ahead": ahead * burst / 2,
        "doublings": math.log2(batch) * (1 - burst),
        "queue": workload.waiting / streams,
    }


def width_of(model: Model) -> float:
    """Where its shape does not say, a layer holds about 12 × width² of the parameters that a token uses."""
    return model.shape.hidden_size or math.sqrt(model.active_params * 1e9 / model.layers / 12)


def timings(work: Mapping[str, Any], constants: Mapping[str, Any], factors: Any) -> Any:
    """The seconds of one prompt alone, between two tokens of a user, and to a user's first token.

    It is plain arithmetic, so that the fitting can pass arrays.
    """
    w, c, (step_factor, prompt_factor, crowding_factor) = work, constants, factors
    narrow = c["narrow_products"] * c["narrow_desktop"] ** w["is_desktop"]
    products_s = w["dense_token_s"] * c["products"] + w["expert_token_s"] * c["expert_products"]
    products_s = products_s * narrow ** w["narrowing"] * c["widened_products"] ** w["is_widened"]
    activations_s = w["activations_token_s"] * (c["activations"] + w["linear_layers"] / w["layers"] * c["recurrence"])
    token_s = products_s + activations_s + w["link_token_s"] * c["link"]
    fixed_s = c["other_backend"] ** w["off_cuda"] * (
        w["layers"] * c["layer_s"]
        + w["expert_layers"] * c["expert_layer_s"]
        + w["linear_layers"] * c["linear_layer_s"]
        + w["layers"] * w["halvings"] * c["hop_s"] * c["pcie_hop"] ** w["on_pcie"]
    )
    read_s = w["shared_s"] * c["weights"] + w["experts_s"] * c["experts"] * c["cut_experts"] ** w["halvings"]
    step_s = step_factor * (
        fixed_s
        + read_s
        + w["cache_s"] * c["cache"]
        + w["step_attention_s"] * c["step_attention"]
        + w["batch"] * (token_s * c["step_products"] + c["stream_s"])
    )
    compute_s = prompt_factor * (w["prompt"] * token_s + w["prompt_attention_s"] * c["attention"])
    prompt_s = compute_s + w["prompt_weights_s"] * c["prompt_weights"] + fixed_s * c["prompt_layers"]

    between_s = step_s + w["interruptions"] * (compute_s + (prompt_s - compute_s) * c["unshared"]) / w["reply"]
    # Short prompts that come together share a step and wait for each other. Long ones take turns, and drift apart.
    shared_step_s = prompt_s * c["crowding"] / (1 + prompt_s / c["crowded_s"]) + step_s * c["crowded_steps"]
    crowding_s = crowding_factor * ((1 + c["crowd_growth"]) ** w["doublings"] - 1) / c["crowd_growth"] * shared_step_s
    first_s = c["request_s"] + prompt_s + crowding_s + w["burst_ahead"] * compute_s
    # Little's law: those who wait are served at the rate at which the running requests end.
    return prompt_s, between_s, first_s + w["queue"] * (first_s + w["reply"] * between_s)


def predict_serving(
    calibration: ServingCalibration, setup: Setup, parallel: int | None = None, burst: float = 0, *, warm: bool = False
) -> ServingPrediction:
    """For a setup that `can_predict`, as `with_queue` gives it. Cached prompts, as when `warm`, interrupt nobody."""
    work = serving_work(setup, parallel or setup.tensor_parallel, burst)
    if warm:
        work["interruptions"] = 0
    known = [calibration.corrections[group] for group in serving_groups(setup) if group in calibration.corrections]
    factors = [math.exp(sum(each[part] for each in known)) for part in range(3)]
    prompt_s, between_s, first_s = timings(work, calibration.constants, factors)
    # Whatever the corrections, nothing beats the rated bandwidth or the rated tensor rate.
    fastest_decode = 1 / (work["shared_s"] + work["experts_s"] + work["cache_s"])
    fastest_prefill = 1 / (work["dense_token_s"] + work["expert_token_s"])

    widened = serving_widenings(calibration.support, setup)
    decode_width, first_width = (serving_spread(calibration.spreads[name], widened) for name in ("decode", "ttft"))
    decode = _around(1 / between_s, decode_width, fastest_decode)
    prefill = _around(work["prompt"] / prompt_s, first_width, fastest_prefill)
    return ServingPrediction(decode, prefill, _around(first_s, first_width), widened)


def serving_widenings(measured: Mapping[str, object], setup: Setup) -> tuple[str, ...]:
    device = slowest_device(setup)
    is_new = f"device:{device.key}" not in measured
    applies = {
        "device": is_new,
        "tensor rate": is_new and not device.tensor_tflops,
        "engine": setup.workload.engine not in WELL_MEASURED_ENGINES or backend_of(setup) != "CUDA",
        "shape": setup.model.guessed,
        "queue": setup.workload.waiting > 0,
    }
    return tuple(name for name, holds in applies.items() if holds)


def serving_spread(tested: float, widened: tuple[str, ...]) -> float:
    return math.hypot(tested, *(SERVING_WIDENINGS[name][0] for name in widened))


def _around(value: float, half_width: float, ceiling: float = math.inf) -> SpeedRange:
    value = min(value, ceiling)
    return SpeedRange(value, value / math.exp(half_width), min(value * math.exp(half_width), ceiling))
