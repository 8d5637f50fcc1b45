"""Why a speed is not normal: what each cause would do to it, and how well that matches the figures."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from inference_index.advice import messages
from inference_index.advice.estimate import FitEstimate
from inference_index.advice.messages import message
from inference_index.advice.options import Options
from inference_index.advice.report import SHORT_CONTEXT, SLOW_ROOM, Judged, LogFacts, predicted_rate
from inference_index.advice.tuning import on_backend, other_backends
from inference_index.perf.calibration import BUILDS_A_YEAR, build_age
from inference_index.perf.inputs import NO_OFFLOAD, USUAL_UBATCH, Machine, OffloadPlan, Setup
from inference_index.perf.speed import UNSTATED_RAM_GB_S, backend_of, can_predict, host_of
from inference_index.units import number

# How often each cause is the answer, before any figure is heard. These are judgements, and only their ratios count.
RARE, COMMON, LIKELY = 0.4, 1.5, 5
# The degrees in which each cause is tried.
SPILLED_SHARES = (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1)
EXPERT_SHARES = (0.1, 0.25, 0.5, 0.75, 1)
HOST_GB_S = (25, 50, 90)
RAM_SHARES = (0.75, 0.5, 0.35, 0.2)
BUILD_YEARS = (0.5, 1, 2)
DEEP_CONTEXTS = (16384, 32768, 65536, 131072)
SHORT_PROMPTS = (16, 64)
SMALL_UBATCHES = (64, 128, 256)
# Where the performance model has no term: factors on decode and on prefill.
PAGING = ((0.5, 0.4), (0.25, 0.15), (0.1, 0.05), (0.03, 0.02))
POWER_LIMITS = ((0.9, 0.8), (0.75, 0.6), (0.55, 0.45), (0.35, 0.3))
WEAK_KERNELS = ((0.8, 0.8), (1, 0.6), (0.7, 1), (0.6, 0.45), (1, 0.3), (0.4, 0.6), (0.6, 0.2), (0.3, 0.25), (0.3, 0.08))
WEAK_BATCHES = ((1, 0.7), (1, 0.5), (1, 0.3))
NO_FLASH_ATTENTION = ((0.9, 0.9), (0.7, 0.6), (0.4, 0.4))
CACHE_HITS: tuple[float, ...] = (1.5, 2, 3, 5, 8, 15, 30, 60, 120)
SPECULATION_GAINS = (1.4, 1.9, 2.6, 3.5, 5)
# A model that takes more than this share of the memory spills when another program takes some.
NEARLY_FULL = 0.75
OLD_BUILD_YEARS = 0.2
LOW_POWER_SHARE = 0.9
# A normal range is about this many standard deviations on each side. A cause explains what lies within TOO_FAR.
RANGE_DEVIATIONS = 1.28
LEAST_DEVIATION = 0.15
TOO_FAR = 2.5
LEAST_EFFECT = 0.03
MOST_CAUSES = 4
ALWAYS_ASKED = ("cache-hit", "speculation")  # of any figure that is too fast

Effect = list[float]  # a factor on each judged figure


class Cause(NamedTuple):
    kind: str
    key: str  # of its sentences
    words: dict[str, object]
    effects: list[Effect]  # one for each degree that it may have
    weight: float = COMMON
    is_fact: bool = False  # the log, an option or the memory estimate shows that it holds


class RankedCause(NamedTuple):
    cause: Cause
    score: float
    explains: bool  # in some degree, it accounts for the figures


@dataclass(frozen=True)
class Case:
    fit: FitEstimate
    options: Options
    facts: LogFacts
    figures: list[Judged]  # at most one of each phase

    def effect(self, setup: Setup | None = None, context: int | None = None, build: int | None = None) -> Effect:
        """Of running another setup, filling another context or using another build."""
        fit, factors = self.fit, []
        for each in self.figures:
            changed = each.reported._replace(context=context, depth=0) if context else each.reported
            rate = predicted_rate(fit, setup or fit.setup, changed, build)
            factors.append(rate / predicted_rate(fit, fit.setup, each.reported))
        return factors

    def scaled(self, factors: tuple[tuple[float, float], ...]) -> list[Effect]:
        phases = [each.reported.phase for each in self.figures]
        return [[decode if phase == "decode" else prefill for phase in phases] for decode, prefill in factors]

    @property
    def states_context(self) -> bool:
        return all(each.reported.context for each in self.figures)


def ranked_causes(case: Case, leaning: str) -> list[RankedCause]:
    """Facts first, then the guesses that explain the figures, each by how well it does."""
    if leaning == "normal" or not can_predict(case.fit.setup):
        return []
    ranked = []
    for find in SLOW_CAUSES if leaning == "slow" else (_too_fast,):
        for cause in find(case):
            misses = [_miss(case, effect) for effect in cause.effects if _bears_on(case, effect, leaning)]
            explains = any(miss <= TOO_FAR**2 for miss in misses)
            if explains or (misses and (cause.is_fact or cause.kind in ALWAYS_ASKED)):
                score = cause.weight * sum(math.exp(-miss / 2) for miss in misses) / len(cause.effects)
                ranked.append(RankedCause(cause, score, explains))
    ranked.sort(key=lambda each: (not each.cause.is_fact, -each.score))
    return ranked[:MOST_CAUSES]


def _bears_on(case: Case, effect: Effect, leaning: str) -> bool:
    """Whether it moves a figure that is out of range in that direction."""
    moved = [factor for each, factor in zip(case.figures, effect, strict=True) if each.leaning == leaning]
    return min(moved) < 1 - LEAST_EFFECT if leaning == "slow" else max(moved) > 1 + LEAST_EFFECT


def _miss(case: Case, effect: Effect) -> float:
    """The squared distance between the figures and what a cause would make them, in standard deviations."""
    total = 0.0
    for each, factor in zip(case.figures, effect, strict=True):
        deviation = max(LEAST_DEVIATION, math.log(each.normal.value / each.normal.low / SLOW_ROOM) / RANGE_DEVIATIONS)
        total += (math.log(each.ratio / factor) / deviation) ** 2
    return total


def _offload(case: Case) -> Iterator[Cause]:
    fit, facts, setup = case.fit, case.facts, case.fit.setup
    if facts.no_gpu:
        return
    if plan := facts.offload:
        what = messages.offload_words(setup.model.layers, plan)
        effects = [case.effect(replace(setup, offload=plan))]
        yield Cause("offload", "offload.logged", {"what": what}, effects, LIKELY, is_fact=True)
        return
    if setup.device.kind != "discrete":
        if fit.by_memory != "fits":
            yield Cause("offload", "swap", {}, case.scaled(PAGING), LIKELY, is_fact=fit.by_memory == "no")
        return
    effects = [case.effect(replace(setup, offload=plan)) for plan in _larger_offloads(setup)]
    if facts.in_ram:
        yield Cause("offload", "offload.logged", {"what": facts.in_ram}, effects, LIKELY, is_fact=True)
        return
    if facts.all_on_gpu:
        effects = []
    effects += case.scaled(PAGING)  # a driver that has run out of memory moves it to RAM unasked
    if setup.offloads or fit.verdict == "no":
        yield Cause(
            "offload", "offload.more" if fit.verdict == "no" else "offload.split", {}, effects, LIKELY, is_fact=True
        )
    elif fit.memory.most_mib > NEARLY_FULL * fit.memory.capacity_mib:
        yield Cause("offload", "offload", {}, effects, LIKELY)
    else:
        yield Cause("offload", "offload", {}, effects, RARE if facts.all_on_gpu else COMMON)


def _larger_offloads(setup: Setup) -> list[OffloadPlan]:
    layers, plan = setup.model.layers, setup.offload
    if not setup.can_offload:
        return []
    on_gpu = layers if plan.gpu_layers is None else plan.gpu_layers
    plans = [OffloadPlan(plan.n_cpu_moe, math.floor(on_gpu * (1 - share))) for share in SPILLED_SHARES]
    if setup.model.expert_layers and setup.engine.keeps_in_ram == "experts":
        moved = [plan.n_cpu_moe + math.ceil((layers - plan.n_cpu_moe) * share) for share in EXPERT_SHARES]
        plans += [OffloadPlan(count, plan.gpu_layers) for count in moved]
    return plans


def _no_gpu(case: Case) -> Iterator[Cause]:
    setup, facts = case.fit.setup, case.facts
    if setup.device.kind == "cpu" or facts.all_on_gpu or facts.offload or not setup.engine.loads_gguf:
        return
    known = setup.machine.ram_gb_s if setup.device.kind == "discrete" else setup.device.bandwidth_gb_s
    hosts = [host_of(gb_s, setup.machine.cpu_cores) for gb_s in ((known, known / 2) if known else HOST_GB_S)]
    workload = setup.workload._replace(split_mode="layer")
    effects = [case.effect(Setup(Machine((host,)), setup.model, setup.weights, workload)) for host in hosts]
    if facts.no_gpu:
        if setup.can_offload:  # with -ngl 0, a card still reads the prompt
            effects.append(case.effect(replace(setup, offload=OffloadPlan(gpu_layers=0))))
        yield Cause("no-gpu", "no-gpu.logged", {}, effects, LIKELY, is_fact=True)
    else:
        yield Cause("no-gpu", "no-gpu", {}, effects)


def _old_build(case: Case) -> Iterator[Cause]:
    setup, build, builds = case.fit.setup, case.options.build, case.fit.results.calibration.newest_builds
    newest = builds.get(backend_of(setup))
    if not (newest and setup.engine.loads_gguf):
        return
    if not build:
        effects = [case.effect(build=math.floor(newest - years * BUILDS_A_YEAR)) for years in BUILD_YEARS]
        yield Cause("old-build", "old-build", {}, effects, RARE)
    elif build_age(builds, backend_of(setup), build) >= OLD_BUILD_YEARS:
        # The trend is that of all models. Any one of them may have had slow kernels then.
        effects = [case.effect(build=build), *case.scaled(WEAK_KERNELS)]
        yield Cause("old-build", "old-build.logged", {"build": build, "newest": newest}, effects, is_fact=True)


def _backend(case: Case) -> Iterator[Cause]:
    setup, backend, is_stated = case.fit.setup, backend_of(case.fit.setup), bool(case.options.backend)
    if case.facts.no_gpu:
        return
    for other in other_backends(setup):
        if is_stated and backend != "CUDA":
            words: dict[str, object] = {"backend": backend, "other": other}
            yield Cause("backend", "backend.logged", words, case.scaled(WEAK_KERNELS), LIKELY)
        elif not is_stated:
            effects = [case.effect(replace(setup, machine=on_backend(setup.machine, other)))]
            words = {"backend": backend, "other": other}
            weight = RARE if backend == "CUDA" else LIKELY
            yield Cause("backend", "backend", words, effects + case.scaled(WEAK_KERNELS), weight)


def _deep_context(case: Case) -> Iterator[Cause]:
    if case.facts.no_flash_attention:
        yield Cause("context", "flash", {}, case.scaled(NO_FLASH_ATTENTION), is_fact=True)
    if case.states_context:
        return
    limit = case.fit.setup.model.max_context or math.inf
    yield Cause("context", "context", {}, [case.effect(context=each) for each in DEEP_CONTEXTS if each <= limit])
    if all(each.leaning != "slow" for each in case.figures if each.reported.phase == "decode"):
        yield Cause("context", "prompt", {}, [case.effect(context=each) for each in SHORT_PROMPTS])


def _ubatch(case: Case) -> Iterator[Cause]:
    setup, logged = case.fit.setup, case.facts.small_ubatch
    if not setup.engine.loads_gguf:
        return

    def effect(ubatch: int) -> Effect:
        return case.effect(replace(setup, workload=setup.workload._replace(ubatch=ubatch)))

    if logged:
        yield Cause(
            "ubatch",
            "ubatch.logged",
            {"ubatch": logged},
            [effect(logged), *case.scaled(WEAK_BATCHES)],
            LIKELY,
            is_fact=True,
        )
    elif not case.options.ubatch:
        yield Cause("ubatch", "ubatch", {}, [effect(each) for each in SMALL_UBATCHES], LIKELY)
    elif (stated := case.options.ubatch) != USUAL_UBATCH:  # some backends lose more by either than is predicted
        is_small = stated < USUAL_UBATCH
        key = "ubatch.logged" if is_small else "ubatch.large"
        yield Cause("ubatch", key, {"ubatch": stated}, case.scaled(WEAK_BATCHES), LIKELY, is_fact=is_small)


def _power(case: Case) -> Iterator[Cause]:
    device, watts = case.fit.setup.device, case.options.power_limit
    if not (watts and device.power_w):
        weight = COMMON if device.segment in ("laptop", "embedded") else RARE
        yield Cause("power", "power", {}, case.scaled(POWER_LIMITS), weight)
    elif watts < LOW_POWER_SHARE * device.power_w:
        words: dict[str, object] = {"watts": number(watts), "stock": number(device.power_w)}
        yield Cause("power", "power.logged", words, case.scaled(POWER_LIMITS), LIKELY, is_fact=True)


def _slow_ram(case: Case) -> Iterator[Cause]:
    if effects := _ram_effects(case, RAM_SHARES):
        yield Cause("ram", "ram", {}, effects, COMMON if case.options.ram_bandwidth else LIKELY)


def _ram_effects(case: Case, shares: tuple[float, ...]) -> list[Effect]:
    setup, machine, device = case.fit.setup, case.fit.setup.machine, case.fit.setup.device
    if setup.offloads:
        machines = [machine._replace(ram_gb_s=share * (machine.ram_gb_s or UNSTATED_RAM_GB_S)) for share in shares]
    elif device.takes_system_ram:
        hosts = [device.on_ram(None, share * (device.bandwidth_gb_s or 0)) for share in shares]
        machines = [machine._replace(devices=(host,)) for host in hosts]
    else:
        return []
    return [case.effect(replace(setup, machine=each)) for each in machines]


def _too_fast(case: Case) -> Iterator[Cause]:
    setup, facts = case.fit.setup, case.facts
    for at, figure in enumerate(case.figures):
        if figure.verdict != "fast":
            continue
        kind, is_fact, gains = "cache-hit", facts.cached, CACHE_HITS
        if figure.reported.phase == "decode":
            kind, is_fact, gains = "speculation", facts.speculates, SPECULATION_GAINS
        # It bears on one phase, and the other says nothing against it.
        effects = [[gain if place == at else each.ratio for place, each in enumerate(case.figures)] for gain in gains]
        yield Cause(kind, f"{kind}.logged" if is_fact else kind, {}, effects, LIKELY, is_fact)
    if case.options.context and not case.options.input_tokens:
        yield Cause("context", "shallow", {}, [case.effect(context=SHORT_CONTEXT)])
    if case.fit.offload_planned:
        yield Cause("offload", "offload.less", {}, [case.effect(replace(setup, offload=NO_OFFLOAD))])
    if not case.options.ram_bandwidth:
        yield Cause("ram", "fast-ram", {}, _ram_effects(case, (1.5, 2.5, 4)))


Finder = Callable[[Case], Iterator[Cause]]
SLOW_CAUSES: tuple[Finder, ...] = (_offload, _no_gpu, _old_build, _backend, _deep_context, _ubatch, _power, _slow_ram)


def cause_sentences(cause: Cause, engine: str) -> dict[str, str]:
    """What it is, how to check it and what to change. A variant of a cause, or an engine, may have its own."""
    sentences = {}
    for part in ("text", "check", "change"):
        keys = [f"cause.{key}.{part}" for key in (cause.key, cause.key.partition(".")[0])]
        keys = [each for key in keys for each in (f"{key}.{engine}", key) if each in messages.MESSAGES]
        sentences[part] = message(keys[0], **cause.words)
    return sentences
