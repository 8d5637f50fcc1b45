"""Choosing one setup as an expert would: the quant and the KV cache type together, and offload only when it pays."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from inference_index.advice.estimate import SOUND_BITS, FitEstimate, estimate_fit, or_offloaded
from inference_index.advice.options import Options
from inference_index.advice.query import Query, asked_weights, engine_for, ladder, setup_for, weights_for
from inference_index.advice.tuning import tuned
from inference_index.catalogue.weights import Weights
from inference_index.domain.engines import Engine
from inference_index.perf.inputs import SERVING_ENGINES, USUAL_CACHE

# A change that costs some quality or convenience must make generation this many times as fast.
WORTHWHILE_GAIN = 1.2
# Finer weights gain little, so they are taken only where generation stays ample, or brisk and nearly as fast.
AMPLE_TOK_S = 80
BRISK_TOK_S = 50
NEARLY_AS_FAST = 0.75


def choose(query: Query) -> FitEstimate:
    """The setup that was asked for, with whatever was left open chosen to fit."""
    engine = engine_for(query)
    if query.asks_weights:
        return tuned(query, estimate_with(query, engine, asked_weights(query, engine)))
    rungs = ladder(query, engine)
    if query.asks_offload:
        return tuned(query, estimate_with(query, engine, rungs[0]))
    return best_of(query, engine, rungs) or estimate_with(query, engine, rungs[0])


def estimate_with(query: Query, engine: Engine, weights: Weights, cache_type: str | None = None) -> FitEstimate:
    fit = estimate_fit(query.results, setup_for(query, engine, weights, cache_type))
    return fit if query.asks_offload else or_offloaded(fit)


def best_of(query: Query, engine: Engine, rungs: Sequence[Weights]) -> FitEstimate | None:
    """The first way to run the model that is fast enough."""
    for fit in _in_order_of_preference(query, engine, rungs):
        if fit and _is_fast_enough(fit, query):
            return _tuned_within_limits(query, fit)
    return None


def could_hold(query: Query, engine: Engine, rungs: Sequence[Weights]) -> bool:
    """Whether any of these weights fit with nothing in RAM. Quicker than `best_of`, which also plans offloads."""
    if any(_on_devices(query, engine, weights) for weights in rungs):
        return True
    return _with_users_waiting(query, engine, rungs) is not None


def finest(query: Query, engine: Engine, usual: FitEstimate) -> FitEstimate:
    """Where the usual weights fit with room to spare, the most exact ones that still do and are still fast."""
    if usual.verdict != "fits" or usual.decode < BRISK_TOK_S or not engine.precisions:
        return usual
    first = weights_for(query, engine, engine.precisions[0])
    if not first or first.precision != usual.setup.weights.precision:
        return usual
    least = min(AMPLE_TOK_S, max(BRISK_TOK_S, NEARLY_AS_FAST * usual.decode))
    for precision in engine.finer_precisions:
        weights = weights_for(query, engine, precision)
        if weights and _is_as_easy_to_get(weights, first):
            fit = estimate_fit(query.results, setup_for(query, engine, weights))
            if fit.verdict == "fits" and fit.decode >= least and _is_fast_enough(fit, query):
                return _tuned_within_limits(query, fit)
    return usual


def _is_as_easy_to_get(weights: Weights, usual: Weights) -> bool:
    return bool((weights.listed or not usual.listed) and (weights.repository or not usual.repository))


def _tuned_within_limits(query: Query, fit: FitEstimate) -> FitEstimate:
    faster = tuned(query, fit)
    return faster if _is_fast_enough(faster, query) else fit


def _is_fast_enough(fit: FitEstimate, query: Query) -> bool:
    return not missed_limits(fit, query.options)


def missed_limits(fit: FitEstimate, options: Options) -> list[str]:
    """The names of the options whose limits it does not meet."""
    missed = []
    if options.min_speed and fit.decode < options.min_speed:
        missed.append("min_speed")
    if options.max_ttft and fit.ttft_s > options.max_ttft:
        missed.append("max_ttft")
    return missed


def _in_order_of_preference(query: Query, engine: Engine, rungs: Sequence[Weights]) -> Iterator[FitEstimate | None]:
    sound = [weights for weights in rungs if (weights.bits or SOUND_BITS) >= SOUND_BITS]
    for weights in sound:
        yield _on_devices(query, engine, weights)
    yield _with_users_waiting(query, engine, sound or rungs)
    # Experts in RAM cost less than a coarser quant does. Whole layers there cost far more.
    if (fit := _offloaded(query, engine, rungs[0])) and fit.run_mode == "experts_in_ram":
        yield fit
    for weights in rungs:
        if weights not in sound:
            yield _on_devices(query, engine, weights)
    yield fit
    for weights in rungs[1:]:
        yield _offloaded(query, engine, weights)


def cache_types(query: Query, engine: Engine) -> tuple[str, ...]:
    if query.options.kv_dtype:
        return (query.options.kv_dtype,)
    return (USUAL_CACHE, *engine.lighter_caches[:1])


def _on_devices(query: Query, engine: Engine, weights: Weights) -> FitEstimate | None:
    """An 8-bit KV cache costs next to no quality, so it is taken wherever it betters the verdict."""
    tight = None
    for cache_type in cache_types(query, engine):
        fit = estimate_fit(query.results, setup_for(query, engine, weights, cache_type))
        if fit.queues:
            continue
        if fit.verdict in ("fits", "unknown"):
            return fit
        if fit.verdict == "tight":
            tight = tight or fit
    return tight


def _with_users_waiting(query: Query, engine: Engine, rungs: Sequence[Weights]) -> FitEstimate | None:
    """Where nothing holds every user's request, the most exact setup that is not much slower than a lighter one."""
    if engine.name not in SERVING_ENGINES:
        return None
    fits = [
        estimate_fit(query.results, setup_for(query, engine, weights, cache_type))
        for weights in rungs
        for cache_type in cache_types(query, engine)
    ]
    return _worthwhile([fit for fit in fits if fit.queues], lambda fit: fit.total)


def _offloaded(query: Query, engine: Engine, weights: Weights) -> FitEstimate | None:
    fits = [estimate_with(query, engine, weights, cache_type) for cache_type in cache_types(query, engine)]
    return _worthwhile([fit for fit in fits if fit.offload_planned and not fit.fills_ram], lambda fit: fit.decode)


def _worthwhile(fits: Iterable[FitEstimate], speed: Callable[[FitEstimate], float]) -> FitEstimate | None:
    """The first, unless a later one is enough faster to be worth what it gives up."""
    best = None
    for fit in fits:
        if best is None or speed(fit) >= WORTHWHILE_GAIN * speed(best) > 0:
            best = fit
    return best
