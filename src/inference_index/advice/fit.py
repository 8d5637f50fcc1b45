"""The answer of `index fit`: one setup, what would help it, and the evidence and memory behind it."""

import math
from dataclasses import replace

from inference_index.advice import evidence, messages
from inference_index.advice.choice import choose, estimate_with
from inference_index.advice.document import (
    Document,
    largest_context_of,
    offload_document,
    setup_document,
    speed_document,
)
from inference_index.advice.engine_rules import is_past_limit
from inference_index.advice.estimate import FitEstimate, Speed
from inference_index.advice.faster import faster_document
from inference_index.advice.messages import message
from inference_index.advice.query import Query, engine_for, ladder, loads
from inference_index.advice.results import Measurement
from inference_index.advice.suggestions import Suggestion, suggestions
from inference_index.advice.tuning import untuned
from inference_index.catalogue.weights import Weights
from inference_index.domain.engines import LLAMA_CPP
from inference_index.perf.inputs import USUAL_CACHE, Setup
from inference_index.perf.memory import (
    SYSTEM_RAM_GIB,
    estimate_memory,
    group_mib,
    has_own_memory,
    largest_context,
    ram_gib,
    ram_suffices,
    requests_held,
)
from inference_index.perf.offload import with_offload
from inference_index.perf.serving import serving_groups
from inference_index.perf.speed import UNSTATED_RAM_GB_S, SpeedRange
from inference_index.units import number, plural


def fit_document(query: Query) -> Document:
    fit = choose(query)
    setup, model, helpful = fit.setup, fit.setup.model, suggestions(query, fit)
    document, suggested = setup_document(query, fit), [each.change.options for each in helpful]
    return {
        **document,
        "hardware": [device.id for device in setup.machine.devices],
        "summary": {
            "verdict": _verdict_words(fit, helpful),
            "setup": setup_words(setup),
            "memory": _memory_sentences(query, fit),
            "speculation": _speculation_sentences(document["speculation"]),
            "speed": _speed_sentences(fit) + _cost_sentences(document["cost"], setup),
        },
        "ways_out": [_suggestion(each) for each in helpful],
        "faster": [each for each in faster_document(query, fit) if each["options"] not in suggested],
        **_memory(fit),
        "past_model_limit": is_past_limit(setup),
        "model_max_context_tokens": model.max_context,
        "unknown_because": model.cache_unknown,
        "rests_on": rests_on(fit),
        "weights": [_weights(query, each, leads=each is fit) for each in (fit, *_other_weights(query, fit))],
        "evidence": [_run(each) for each in evidence.judged_runs(fit.results, setup)],
        "other_measurements": [_measurement(setup, each) for each in _other_measurements(fit)],
    }


def _verdict_words(fit: FitEstimate, helpful: list[Suggestion]) -> str:
    if fit.obstacle:
        return fit.verdict
    for change, after in helpful:
        if change.kind == "cache" and not fit.fits and after.setup.weights.precision == fit.setup.weights.precision:
            cache, lighter = fit.setup.workload.cache_type, after.setup.workload.cache_type
            return message("verdict.cache", cache=cache, verdict=after.verdict, lighter=lighter)
    if fit.offload_planned:
        return message("verdict.offload")
    if fit.queues:
        return message("verdict.queue", verdict=fit.verdict)
    if fit.setup.offloads:
        return message("verdict.as_split", verdict=fit.verdict)
    if fit.filling_run and fit.out_of_memory:
        return message("verdict.disagree", verdict=fit.verdict)
    if fit.verdict != fit.by_memory:
        return message("verdict.run", verdict=fit.verdict)
    return fit.verdict


def setup_words(setup: Setup) -> str:
    workload = setup.workload
    return message(
        "setup",
        weights=messages.weights_words(setup),
        machine=messages.machine_words(setup.machine),
        context=messages.tokens_words(workload.context),
        streams=messages.streams_words(workload.users),
        cache="" if workload.cache_type == USUAL_CACHE else message("setup.cache", cache=workload.cache_type),
    )


def _memory_sentences(query: Query, fit: FitEstimate) -> list[str]:
    setup = fit.setup
    if fit.obstacle:
        return [fit.obstacle]
    if not setup.weights.size_gb:
        return [message("unknown.size")]
    if fit.verdict == "unknown":
        return [message("unknown.cache", reason=setup.model.cache_unknown)]
    sentences = [_need_words(fit)]
    if fit.verdict == "tight":
        sentences.append(message("memory.tight"))
    if setup.offloads and (fit.runs or fit.is_near_miss):
        sentences.append(_offload_words(fit))
    elif fit.fits and setup.workload.is_served and setup.workload.users > 1:
        key = "memory.queue" if fit.queues else "memory.held"
        held = plural(requests_held(setup), "request")
        sentences.append(message(key, held=held, waiting=number(setup.workload.waiting)))
    elif fit.fits and (largest := largest_context_of(query, fit)):
        is_untuned = largest_context(setup) < largest_context(untuned(query, setup))
        key = "memory.context_untuned" if is_untuned else "memory.context"
        sentences.append(message(key, context=messages.tokens_words(largest)))
    elif shortage := _ram_shortage(setup):
        sentences.append(shortage)
    return sentences


def _need_words(fit: FitEstimate) -> str:
    memory, setup = fit.memory, fit.setup
    has_desktop = has_own_memory(setup.device) and setup.machine.desktop_gib is None and memory.most_of("desktop")
    return message(
        "memory.short" if memory.verdict == "no" and not fit.fits else "memory",
        least=number(math.ceil(memory.least_mib * 10 / 1024) / 10),  # upward, so that a shortfall never reads as a tie
        most=number(math.ceil(memory.most_mib * 10 / 1024) / 10),
        capacity=number(math.floor(memory.capacity_mib * 10 / 1024) / 10),
        desktop=message("memory.desktop") if has_desktop else "",
    )


def _offload_words(fit: FitEstimate) -> str:
    setup, plan = fit.setup, fit.setup.offload
    bandwidth = message("offload.usual_bandwidth", bandwidth=number(UNSTATED_RAM_GB_S))
    if setup.machine.ram_gb_s:
        bandwidth = message("offload.bandwidth", bandwidth=number(setup.machine.ram_gb_s))
    return message(
        "offload" if fit.runs else "offload.near_miss",
        what=messages.offload_words(setup.model.layers, plan),
        ram=number(ram_gib(setup)),
        bandwidth=bandwidth,
    )


def _ram_shortage(setup: Setup) -> str | None:
    """Where it is the RAM that rules an offload out, how much would do."""
    ram = setup.machine.ram_gib
    if ram is None:
        return None
    if setup.offloads:
        needed = math.ceil(ram_gib(setup) + SYSTEM_RAM_GIB)
        return None if ram_suffices(setup) else message("memory.split_short", needed=needed, ram=number(ram))
    planned = with_offload(replace(setup, machine=setup.machine._replace(ram_gib=None)))
    if planned is None:
        return None
    return message("memory.ram_short", needed=math.ceil(ram_gib(planned) + SYSTEM_RAM_GIB), ram=number(ram))


def _speed_sentences(fit: FitEstimate) -> list[str]:
    setup, speed = fit.setup, fit.speed
    if speed:
        return _rate_sentences(setup, speed)
    if not fit.runs:
        return []
    if setup.model.is_diffusion:
        return [message("speed.diffusion")]
    if not all(device.bandwidth_gb_s for device in setup.machine.devices):
        return [message("speed.no_bandwidth")]
    return [message("speed.no_shape")]


def _rate_sentences(setup: Setup, speed: Speed) -> list[str]:
    workload, several = setup.workload, setup.workload.users > 1
    each = message("speed.each_user" if workload.is_served else "speed.each") if several else ""
    engine, decode = f"{workload.engine} ({speed.backend})", messages.rate_words(speed.decode, speed.basis)
    sentences = [message("speed", basis=speed.basis.capitalize(), engine=engine, decode=decode, each=each)]
    wait = messages.wait_words(speed.ttft_s.value, speed.ttft_basis) if speed.ttft_s else None
    if wait and workload.is_served and several:
        total = messages.rate_words(speed.total, speed.total_basis)
        sentences.append(message("speed.served", wait=wait, total=total))
    elif wait and speed.prefill:
        prefill = messages.rate_words(speed.prefill, speed.prefill_basis)
        sentences.append(message("speed.prefill", prefill=prefill, wait=wait))
    if speed.reply:
        key = "speed.closed_loop" if workload.is_served and several else "speed.lengths"
        sentences.append(message(key, prompt=number(speed.prompt), reply=number(speed.reply)))
    return sentences


def _cost_sentences(cost: Document | None, setup: Setup) -> list[str]:
    """For one user's chat, what rented tokens would cost is beside the point, unless a rent was given."""
    if not cost or (cost["rent_date"] and setup.workload.users == 1):
        return []
    rent = message("cost.quoted", date=cost["rent_date"]) if cost["rent_date"] else message("cost.own")
    hour, million = (messages.dollars(cost[key]) for key in ("usd_per_hour", "usd_per_million_output_tokens"))
    return [message("cost", rent=rent, hour=hour, million=million)]


def _speculation_sentences(speculation: Document | None) -> list[str]:
    if not speculation:
        return []
    gains = {end: number(factor) for end, factor in speculation["speedup"].items()}
    method, extra = message(f"method.{speculation['method']}"), number(speculation["extra_gib"])
    sentences = [message("speed.speculation", method=method, extra=extra, **gains)]
    if plain := speculation["plain_speed"]:
        rate = messages.rate_words(SpeedRange(**plain["decode_tok_s_per_stream"]), plain["basis"])
        sentences.append(message("speed.plain", decode=rate))
    return sentences


def _suggestion(suggestion: Suggestion) -> Document:
    change, after = suggestion
    return {
        "kind": change.kind,
        "change": change.text,
        "options": change.options,
        "verdict": after.verdict,
        "precision": after.setup.weights.precision,
        "kv_cache_type": after.setup.workload.cache_type,
        "speed": speed_document(after),
        "offload": offload_document(after),
    }


def _memory(fit: FitEstimate) -> Document:
    """The parts are those of the setup as it starts. The KV cache's sizes are of every user's whole context."""
    setup, memory = fit.setup, estimate_memory(fit.setup)
    cache: float | None = None
    state: float | None = None
    if groups := setup.model.cache_groups:
        whole = setup.workload._replace(streams=setup.workload.users, input_tokens=None)
        cache = sum(group_mib(each, whole, setup.tensor_parallel) for each in groups if each.elements)
        state = sum(group_mib(each, whole) for each in groups if each.state_elements)
    breakdown = {
        "parts": [part._asdict() for part in memory.parts],
        "least_mib": memory.least_mib,
        "most_mib": memory.most_mib,
        "upper_bound_because": setup.model.cache_bound,
    }
    return {
        "memory": breakdown if groups and setup.weights.size_gb else None,
        "capacity_mib": memory.capacity_mib,
        "kv_cache_mib": cache,
        "kv_cache_mib_per_device": cache and cache / setup.device_count,
        "recurrent_state_mib": state,
    }


def rests_on(fit: FitEstimate) -> list[Document]:
    """The runs that tell most about a prediction. The wide groups, such as a whole backend's, hardly inform it."""
    if not (fit.speed and fit.speed.prediction):
        return []
    setup, backend, support = fit.setup, fit.speed.backend, fit.results.calibration.support["decode"]
    engine, groups = setup.workload.engine, {}
    if setup.workload.is_served:
        support = fit.results.serving.support
        words = {"engine": engine, "backend": backend, "device": setup.device.chip}
        groups = {group: message(f"support.{group.partition(':')[0]}", **words) for group in serving_groups(setup)}
    elif engine != LLAMA_CPP:
        groups[f"engine:{backend}/{engine}"] = message("support.engine", engine=engine, backend=backend)
    else:
        for device in setup.machine.devices:
            if f"device:{backend}/{device.key}" in support:  # the runs of all its sizes count
                groups[f"device:{backend}/{device.key}"] = message("support.device", device=device.chip)
            else:
                groups[f"family:{backend}/{device.family}"] = message("support.family", family=device.family)
        groups[f"model:{setup.model.key}"] = message("support.model")
    known = [(what, support[group]) for group, what in groups.items() if group in support]
    return [{"what": what, "runs": runs, "people": people} for what, (runs, people) in known]


def _other_weights(query: Query, fit: FitEstimate) -> list[FitEstimate]:
    """The usual weights and the recorded ones that load here, each with its engine, the smallest first."""
    if query.own_weights or query.options.weights_gb:
        return []
    chosen = fit.setup.weights
    others = [each for each in query.recorded_weights if not _is_repeat(each, chosen)]
    if query.options.precision:
        others = [each for each in others if each.precision == chosen.precision]
    elif (usual := ladder(query, fit.setup.engine)[0]).id is None and usual.precision != chosen.precision:
        others.append(usual)
    fits = []
    for weights in sorted(others, key=lambda each: each.size_gb or math.inf):
        engine = engine_for(replace(query, own_weights=weights))
        if loads(engine, weights, query.machine):
            cache_type = fit.setup.workload.cache_type if engine is fit.setup.engine else None
            fits.append(estimate_with(query, engine, weights, cache_type))
    return fits


def _is_repeat(recorded: Weights, chosen: Weights) -> bool:
    """A record that states no size of its own adds nothing to the same precision's estimate."""
    is_same_kind = (recorded.precision, recorded.format) == (chosen.precision, chosen.format)
    return recorded.id == chosen.id or (is_same_kind and recorded.size_estimated)


def _weights(query: Query, fit: FitEstimate, *, leads: bool) -> Document:
    weights = fit.setup.weights
    return {
        "id": weights.id,
        "name": weights.name,
        "precision": weights.precision,
        "format": weights.format,
        "engine": fit.setup.workload.engine,
        "size_gb": weights.size_gb,
        "size_estimated": weights.size_estimated,
        "leads": leads,
        "verdict": fit.verdict,
        "estimate": fit.by_memory,
        "largest_context": largest_context_of(query, fit),
        "speed": speed_document(fit),
        "offload": offload_document(fit),
    }


def _run(judged: evidence.JudgedRun) -> Document:
    run = {key: value for key, value in judged.run._asdict().items() if key != "trials"}
    return run | {
        "same_card": judged.same_card,
        "kind": judged.kind,
        "label": message(f"evidence.{judged.kind}"),
        "text": judged.trial.text if judged.trial else None,
    }


def _other_measurements(fit: FitEstimate) -> list[Measurement]:
    """Of this model on these devices, the nearest to what is asked first."""
    workload, used = fit.setup.workload, fit.speed.matching_runs if fit.speed else []

    def distance(each: Measurement) -> tuple[int, int, float]:
        return abs(each.streams - workload.users), abs((each.context or 0) - workload.context), -(each.decode or 0)

    found = evidence.measurements_of(fit.results, fit.setup)
    return sorted((each for each in found if each.decode and each not in used), key=distance)


def _measurement(setup: Setup, measurement: Measurement) -> Document:
    """Its `offload` is in words, and is null where nothing was in RAM."""
    plan, in_ram = measurement.offload, "some"
    if plan:
        in_ram = messages.offload_words(setup.model.layers, plan)
    return measurement._asdict() | {"offload": in_ram or None}
