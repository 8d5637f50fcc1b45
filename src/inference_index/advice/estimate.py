"""The estimate for one setup: whether it fits, whether it runs with offload, and how fast it goes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from inference_index.advice import evidence
from inference_index.advice.engine_rules import obstacle
from inference_index.advice.results import Measurement, Results, Run
from inference_index.perf.costs import Phase
from inference_index.perf.inputs import Setup, Workload
from inference_index.perf.memory import (
    DESKTOP_RAM_GIB,
    MemoryEstimate,
    Verdict,
    estimate_memory,
    ram_suffices,
    with_queue,
)
from inference_index.perf.offload import with_offload
from inference_index.perf.serving import ServingPrediction, predict_serving
from inference_index.perf.speculation import speculate
from inference_index.perf.speed import Prediction, SpeedRange, backend_of, can_predict, predict

Basis = Literal["measured", "predicted"]
RunMode = Literal["on_device", "experts_in_ram", "layers_in_ram"]

# Below this, a model is noticeably worse.
SOUND_BITS = 4


class Speed(NamedTuple):
    basis: Basis  # of the decode figure
    decode: SpeedRange
    prefill: SpeedRange | None
    prefill_basis: Basis | None
    ttft_s: SpeedRange | None
    ttft_basis: Basis | None
    total: SpeedRange  # output tokens a second, over all users
    total_basis: Basis
    prompt: int  # the lengths that it is for
    reply: int | None
    backend: str
    prediction: Prediction | ServingPrediction | None
    matching_runs: list[Measurement]
    adjusted_by: list[str]  # the sweeps under other conditions that a predicted decode starts from

    def basis_of(self, phase: Phase) -> Basis | None:
        return self.basis if phase == "decode" else self.prefill_basis


@dataclass(frozen=True)
class FitEstimate:
    results: Results
    setup: Setup  # as it would be started, with any offload that was planned for it
    verdict: Verdict  # with nothing in RAM but what the question put there
    memory: MemoryEstimate  # what the verdict rests on
    by_memory: Verdict  # before any run is heard
    obstacle: str | None = None
    filling_run: Run | None = None
    out_of_memory: tuple[Run, int] | None = None
    offload_planned: bool = False

    @property
    def fits(self) -> bool:
        return self.verdict in ("fits", "tight")

    @property
    def runs(self) -> bool:
        return self.fits or self.offload_planned

    @property
    def queues(self) -> bool:
        return self.fits and self.setup.workload.waiting > 0

    @property
    def run_mode(self) -> RunMode | None:
        if not self.runs:
            return None
        if self.setup.layers_in_ram:
            return "layers_in_ram"
        return "experts_in_ram" if self.setup.experts_in_ram else "on_device"

    @property
    def is_coarse(self) -> bool:
        weights = self.setup.weights
        return (weights.bits or SOUND_BITS) < SOUND_BITS and weights.precision != self.setup.model.native_precision

    @property
    def fills_ram(self) -> bool:
        """Whether its offload leaves too little RAM to work beside it."""
        return not ram_suffices(self.setup, DESKTOP_RAM_GIB)

    @property
    def lacks_gguf(self) -> bool:
        """Nobody is known to have converted the model, so the engine may not even support it."""
        return self.setup.engine.loads_gguf and not self.setup.model.gguf_repository

    @property
    def is_near_miss(self) -> bool:
        """A split that only the buffers rule out. They are an estimate, and people do fill a card to the brim."""
        has_room = self.memory.model_mib <= self.memory.capacity_mib and ram_suffices(self.setup)
        return self.setup.offloads and has_room and not (self.runs or self.obstacle)

    @cached_property
    def speed(self) -> Speed | None:
        if self.verdict == "no" and not (self.runs or self.is_near_miss):
            return None
        return speed_of(self.results, self.setup)

    @property
    def decode(self) -> float:
        return self.speed.decode.value if self.speed else 0

    @property
    def total(self) -> float:
        return self.speed.total.value if self.speed else 0

    @property
    def ttft_s(self) -> float:
        return self.speed.ttft_s.value if self.speed and self.speed.ttft_s else math.inf


def estimate_fit(results: Results, setup: Setup) -> FitEstimate:
    """As the setup stands. `or_offloaded` looks for an offload where that fails."""
    setup = with_queue(setup)
    memory = estimate_memory(setup)
    by_memory = _memory_verdict(setup, memory)
    if reason := obstacle(setup):
        return FitEstimate(results, setup, "no", memory, by_memory, obstacle=reason)
    if setup.offloads:  # runs tell only of the whole model on the devices
        return FitEstimate(results, setup, by_memory, memory, by_memory)

    filled, failed = evidence.filling_run(results, setup), evidence.out_of_memory(results, setup)
    if failed and not filled and evidence.has_filled(failed[0], setup.workload):
        filled = failed[0]  # one person's failure does not hide another's success with the same recipe
    if memory.model_mib > memory.capacity_mib and not setup.model.cache_bound:
        filled = None  # no report makes room where the weights and the cache alone have none
    verdict = by_memory
    if filled and (failed or by_memory == "no"):
        verdict = "tight"
    elif filled:
        verdict = "fits"
    elif failed:
        verdict = "no"
    return FitEstimate(results, setup, verdict, memory, by_memory, filling_run=filled, out_of_memory=failed)


def _memory_verdict(setup: Setup, memory: MemoryEstimate) -> Verdict:
    if not setup.weights.size_gb:
        return "unknown"
    if memory.verdict == "no" or not ram_suffices(setup):  # the weights alone can settle it
        return "no"
    return memory.verdict if setup.model.cache_groups else "unknown"


def or_offloaded(fit: FitEstimate) -> FitEstimate:
    """With the offload that makes it run, where it needs one and one will do."""
    if fit.verdict != "no" or fit.obstacle:
        return fit
    planned = with_offload(fit.setup)
    return replace(fit, setup=planned, offload_planned=True) if planned else fit


def speed_of(results: Results, setup: Setup) -> Speed | None:
    """Speculation is always predicted: as a factor on the plain speed, which may itself be measured."""
    speed, drafter = _plain_speed(results, setup), setup.workload.drafter
    if not (speed and speed.prediction and drafter):
        return speed
    plain = _plain_speed(results, replace(setup, workload=setup.workload._replace(drafter=None)))
    speculation = speculate(results.calibration, setup, drafter.method, drafter.tokens)
    assert plain and speculation
    decode = plain.decode.times(speculation.speedup)
    prediction = speed.prediction._replace(decode=speed.prediction.decode.times(speculation.speedup))
    total = _total(setup.workload, decode, speed.prefill, speed.ttft_s)
    return speed._replace(decode=decode, total=total, prediction=prediction)


def _plain_speed(results: Results, setup: Setup) -> Speed | None:
    """A like measurement comes first, figure by figure."""
    workload = setup.workload
    like = [each for each in evidence.like_measurements(results, setup) if not each.outlier]
    decodes = [each for each in evidence.near_lengths(like, workload, evidence.LIKE_DECODE_TOKENS) if each.decode]
    near = [each for each in evidence.near_lengths(like, workload) if each.ubatch == workload.ubatch]
    prefills = [each for each in near if each.prefill]
    firsts = [each for each in near if each.ttft_s]
    totals = [each for each in near if each.total and workload.users > 1]
    if decodes and workload.is_served and workload.users > 1:  # what is still predicted is for the same lengths
        workload = workload._replace(input_tokens=decodes[0].context, output_tokens=decodes[0].output_tokens)

    prediction = _prediction(results, replace(setup, workload=workload))
    decode = evidence.agreed((each.person, each.decode) for each in decodes) or (prediction and prediction.decode)
    if decode is None:
        return None
    own_runs = [] if decodes else evidence.own_runs(results, setup)
    if own_runs:
        decode = decode.scaled(evidence.adjustment(own_runs))
    prefill = evidence.agreed((each.person, each.prefill) for each in prefills) or (prediction and prediction.prefill)
    ttft = evidence.agreed((each.person, each.ttft_s) for each in firsts)
    if not ttft and isinstance(prediction, ServingPrediction) and not prefills:
        ttft = prediction.ttft_s
    elif not ttft and prefill:
        ttft = _burst_ttft_s(workload, prefill)
        firsts = prefills if workload.users == 1 else []  # one prompt's measured rate is its measured time
    total = evidence.agreed((each.person, each.total) for each in totals) or _total(workload, decode, prefill, ttft)
    return Speed(
        basis="measured" if decodes else "predicted",
        decode=decode,
        prefill=prefill,
        prefill_basis=_basis(prefills) if prefill else None,
        ttft_s=ttft,
        ttft_basis=_basis(firsts) if ttft else None,
        total=total,
        total_basis=_basis(totals),
        prompt=workload.prompt,
        reply=workload.reply if workload.is_served or workload.output_tokens else None,
        backend=backend_of(setup),
        prediction=prediction,
        matching_runs=list(dict.fromkeys([*decodes, *prefills, *firsts])),
        adjusted_by=list(dict.fromkeys(each.sweep for each in own_runs)),
    )


def _basis(measurements: list[Measurement]) -> Basis:
    return "measured" if measurements else "predicted"


def _prediction(results: Results, setup: Setup) -> Prediction | ServingPrediction | None:
    workload = setup.workload
    if not can_predict(setup):
        return None
    if workload.is_served:
        return predict_serving(results.serving, setup)
    if workload.input_tokens:  # a request may fill less than the context that is set aside for it
        setup = replace(setup, workload=workload._replace(context=workload.prompt + workload.reply // 2))
    return predict(results.calibration, setup)


def _burst_ttft_s(workload: Workload, prefill: SpeedRange) -> SpeedRange:
    """The mean, when every stream sends its whole prompt at once and the prompts are read one after another."""
    tokens = workload.prompt * (workload.streams + 1) / 2
    return SpeedRange(tokens / prefill.value, tokens / prefill.high, tokens / prefill.low)


def _total(workload: Workload, decode: SpeedRange, prefill: SpeedRange | None, ttft: SpeedRange | None) -> SpeedRange:
    """Each user gets one reply in the time that a request takes. With no reply's length, only generation counts."""
    before_s = 0.0
    if workload.is_served and ttft:
        before_s = ttft.value
    elif workload.output_tokens and prefill:
        before_s = workload.streams * workload.prompt / prefill.value
    generating = workload.users / (1 + before_s * decode.value / workload.reply)
    return decode.scaled(generating)
