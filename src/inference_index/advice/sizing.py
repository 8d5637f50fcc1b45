"""Sizing: how many of which GPU serve a model to so many users within the limits, and at what rent."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from inference_index.advice import evidence, messages
from inference_index.advice.choice import cache_types, missed_limits
from inference_index.advice.document import Document, hourly_usd, replicas_of
from inference_index.advice.engine_rules import splits_heads
from inference_index.advice.estimate import FitEstimate, estimate_fit
from inference_index.advice.messages import message
from inference_index.advice.options import BadOptions, Options
from inference_index.advice.query import (
    USUAL_SERVER,
    Query,
    asked_weights,
    asks_serving,
    context_for,
    engine_for,
    ladder,
    setup_for,
    weights_for,
)
from inference_index.advice.recommend import on_devices, pick_document, price_of
from inference_index.advice.results import Results
from inference_index.catalogue.device import Device, Price
from inference_index.catalogue.model import Model
from inference_index.catalogue.weights import Weights
from inference_index.domain.engines import Engine
from inference_index.errors import RegistryError
from inference_index.perf.inputs import SERVING_ENGINES, Machine, Setup
from inference_index.perf.memory import requests_held
from inference_index.perf.serving import arithmetic_of
from inference_index.units import number, plural

# The cards of one replica, which are those of one machine.
SERVER_SIZES = (1, 2, 4, 8)
MOST_NEAREST = 3
# The cheapest setups get a curve, and so does the most measured server of a few devices.
CHEAPEST_CURVES = 4
MEASURED_CURVES = 3
CURVE_USERS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)


class Sized(NamedTuple):
    query: Query  # with all the users
    fit: FitEstimate  # of one replica, with its share of them

    @property
    def gpus(self) -> int:
        return self.fit.setup.device_count * replicas_of(self.query, self.fit)


def asks_sizing(options: Options) -> bool:
    """Whether a question about a model is one of renting servers, and not of buying a card."""
    if options.engine not in SERVING_ENGINES:
        return options.engine is None and asks_serving(options)
    if options.input_tokens or options.output_tokens or options.max_ttft or options.rents:
        return True
    return options.concurrency > 1 and not (options.budget or options.sort or options.prices)


def sizing_document(
    results: Results, options: Options, model: Model, devices: Iterable[Device], own_weights: Weights | None = None
) -> Document:
    """Of the devices that have a rent, or of all of them where the asker named them."""
    if not (model.params and model.cache_groups):
        raise RegistryError(message("error.unsized", model=model.name))
    options = replace(options, engine=options.engine or USUAL_SERVER)
    cards = [each for each in devices if options.hardware or each.rent or each.id in dict(options.rents)]
    cards = sorted(set(cards), key=lambda card: card.id or "")
    query = Query(results, options, Machine(()), model, own_weights)
    groups = [servers for card in cards for servers in _servers_by_precision(query, card)]
    servers = [server for group in groups for server in group]

    meeting = sorted(filter(None, map(_fewest_gpus, groups)), key=_by_cost)
    picks = [each for each in meeting if _is_within_budget(each)]
    nearest = [] if meeting else _nearest(groups)
    summary = message("sizing.over_budget") if meeting and not picks else _summary(query, picks, nearest)
    return {
        "summary": summary,
        "order": message("order.nearest" if nearest else "order.cost"),
        "shortlist": [],
        "limits": {"min_speed": options.min_speed or None, "max_ttft": options.max_ttft},
        "picks": [_pick(each) for each in picks],
        "nearest": [_pick(each) for each in nearest],
        "curves": _curves(picks or nearest, servers),
    }


def cheapest_on(results: Results, options: Options, model: Model, card: Device) -> Document | None:
    """The pick that sizing on this one device would put first."""
    groups = _servers_by_precision(Query(results, options, Machine(()), model), card)
    best = min(filter(None, map(_fewest_gpus, groups)), key=_by_cost, default=None)
    return _pick(best) if best else None


def _servers_by_precision(query: Query, card: Device) -> Iterator[list[Sized]]:
    """For each precision, every server that holds the model, as one user finds it. The plainest come first."""
    alone = on_devices(query, (card,))
    try:
        engine = engine_for(alone)
        offered = [asked_weights(alone, engine)] if query.asks_weights else _offered_weights(alone, engine)
    except BadOptions:
        raise
    except RegistryError:  # the engine or the weights are for another maker's devices
        return
    sizes = [count for count in SERVER_SIZES if count == 1 or _can_join(card, query.model, count)]
    for weights in offered:
        servers = []
        for cache_type in cache_types(query, engine):
            for count in sizes:
                server = on_devices(query, (card,) * count)
                fit = _with_users(query.results, setup_for(server, engine, weights, cache_type), 1)
                if fit.verdict == "fits" and fit.speed and fit.speed.ttft_s:
                    servers.append(Sized(server, fit))
        if servers:
            yield servers


def _can_join(card: Device, model: Model, count: int) -> bool:
    return card.kind == "discrete" and splits_heads(model, count)


def _offered_weights(query: Query, engine: Engine) -> list[Weights]:
    """The engine's usual precisions, and NVFP4 where the card multiplies at it; of those, what can be downloaded."""
    rungs, narrow = ladder(query, engine), weights_for(query, engine, "NVFP4")
    is_native = arithmetic_of(query.machine.devices[0], "NVFP4") == "fp4"
    if narrow and is_native and all(each.precision != narrow.precision for each in rungs):
        rungs.append(narrow)
    return [each for each in rungs if each.repository] or rungs


def _with_users(results: Results, setup: Setup, users: int) -> FitEstimate:
    return estimate_fit(results, replace(setup, workload=setup.workload._replace(streams=users, waiting=0)))


def _serves(fit: FitEstimate, options: Options) -> bool:
    """Users may wait only where a limit on the first token says for how long."""
    return fit.fits and not missed_limits(fit, options) and (not fit.queues or options.max_ttft is not None)


def _fewest_gpus(servers: Sequence[Sized]) -> Sized | None:
    best: Sized | None = None
    for server in servers:
        most = server.query.options.concurrency
        if best:
            most = min(most, (best.gpus - 1) // server.fit.setup.device_count)
        best = _fewest_replicas(server, most) or best
    return best


def _fewest_replicas(server: Sized, most: int) -> Sized | None:
    """By bisection, since fewer users on a server never make it slower."""
    query, found = server.query, None
    low, high, replicas = 1, most, most
    while low <= high:
        fit = _with_users(query.results, server.fit.setup, math.ceil(query.options.concurrency / replicas))
        if _serves(fit, query.options):
            found, high = Sized(query, fit), replicas - 1
        else:
            low = replicas + 1
        replicas = (low + high) // 2
    return found


def _by_cost(sized: Sized) -> tuple[float, float, float]:
    """Of those that cost the same, the fastest comes first."""
    cents = math.floor((hourly_usd(*sized) or 1e12) * 100 + 0.5)
    return cents, sized.gpus, -sized.fit.decode


def _price(sized: Sized) -> Price | None:
    price = price_of(sized.query.options, sized.fit)
    return price and price.times(replicas_of(*sized))


def _is_within_budget(sized: Sized) -> bool:
    budget, price = sized.query.options.budget, _price(sized)
    return budget is None or (price is not None and price.usd <= budget)


def _shortfall(server: Sized) -> float:
    """How many times too slow it is, by the limit that it misses most."""
    options, fit = server.query.options, server.fit
    return max(options.min_speed / fit.decode, fit.ttft_s / (options.max_ttft or math.inf))


def _nearest(groups: Sequence[Sequence[Sized]]) -> list[Sized]:
    return sorted((min(servers, key=_shortfall) for servers in groups), key=_shortfall)[:MOST_NEAREST]


def _pick(sized: Sized) -> Document:
    query, fit = sized
    return pick_document(query, fit, _price(sized)) | {
        "device_name": fit.setup.device.name,
        "total_devices": sized.gpus,
        "missed": missed_limits(fit, query.options),
    }


def _summary(query: Query, picks: Sequence[Sized], nearest: Sequence[Sized]) -> str:
    options, model = query.options, query.model
    words = {"model": model.name, "engine": options.engine}
    if not (picks or nearest):
        context = messages.tokens_words(context_for(options, model.max_context))
        return message("sizing.no_room", **words, context=context, most=SERVER_SIZES[-1])
    first = (picks or nearest)[0]
    workload, speed = first.fit.setup.workload, first.fit.speed
    assert speed
    lengths = {"prompt": number(workload.prompt), "reply": number(workload.reply)}
    words["load"] = message("sizing.load", users=plural(options.concurrency, "user"), **lengths)
    limits = {"min_speed": options.min_speed, "max_ttft": options.max_ttft}
    words["limits"] = "".join(message(f"sizing.{key}", limit=number(each, 3)) for key, each in limits.items() if each)
    if picks:
        cheapest = message("sizing", **words, count=plural(len(picks), "setup"), **_setup_words(first))
        return " ".join([cheapest, *_margin_sentences(picks, options.min_speed)])
    figures = {
        "decode": messages.rate_words(speed.decode, speed.basis),
        "wait": messages.wait_words(first.fit.ttft_s, speed.ttft_basis),
    }
    reasons = [message(f"sizing.missed.{key}", **figures) for key in missed_limits(first.fit, options)]
    return " ".join([message("sizing.missed", **words), *reasons])


def _margin_sentences(picks: Sequence[Sized], min_speed: float) -> list[str]:
    """The cheapest setup meets the limit with the middle of its range, which may be a coin toss."""
    lows = [each.fit.speed.decode.low if each.fit.speed else 0 for each in picks]
    if lows[0] >= min_speed:
        return []
    sure = [each for each, low in zip(picks, lows, strict=True) if low >= min_speed]
    return [
        message("sizing.may_miss", low=messages.rough(lows[0])),
        *(message("sizing.surely", **_setup_words(each)) for each in sure[:1]),
    ]


def _setup_words(sized: Sized) -> dict[str, str]:
    setup, replicas, usd = sized.fit.setup, replicas_of(*sized), hourly_usd(*sized)
    words = {"devices": messages.machine_words(setup.machine), "precision": setup.weights.precision}
    return {
        "setup": message("sizing.replicas" if replicas > 1 else "sizing.setup", replicas=number(replicas), **words),
        "cost": message("sizing.cost", hour=messages.dollars(usd)) if usd else "",
    }


def _curves(picks: Sequence[Sized], servers: Sequence[Sized]) -> list[Document]:
    chosen = list(picks[:CHEAPEST_CURVES])
    others = [each for each in servers if not any(_is_same_server(each.fit, pick.fit) for pick in chosen)]
    counted = [(len(_measured_users(each.fit)), each) for each in others]
    by_device: dict[str | None, Sized] = {}
    for count, each in sorted(counted, key=lambda pair: -pair[0]):
        if count > 1 and len(by_device) < MEASURED_CURVES:
            by_device.setdefault(each.fit.setup.device.id, each)
    return [_curve(each.fit) for each in (*chosen, *by_device.values())]


def _is_same_server(one: FitEstimate, other: FitEstimate) -> bool:
    a, b = one.setup, other.setup
    return a.machine is b.machine and a.weights is b.weights and a.workload.cache_type == b.workload.cache_type


def _measured_users(fit: FitEstimate) -> list[int]:
    """The numbers of users at which this server was measured with these lengths."""
    found = evidence.near_context(evidence.measurements_of(fit.results, fit.setup), fit.setup.workload.prompt)
    counts = sorted({each.streams for each in found if each.precision == fit.setup.weights.precision})
    speeds = {users: _with_users(fit.results, fit.setup, users).speed for users in counts}
    return [users for users, speed in speeds.items() if speed and speed.basis == "measured"]


def _curve(fit: FitEstimate) -> Document:
    """One server, from one user to as many as its KV cache holds."""
    setup, held = fit.setup, min(requests_held(fit.setup), CURVE_USERS[-1])
    counts = {users for users in CURVE_USERS if users < held} | {held, setup.workload.users, *_measured_users(fit)}
    points = []
    for users in sorted(counts):
        loaded = _with_users(fit.results, setup, users)
        if loaded.speed:
            points.append(
                {
                    "users": users,
                    "basis": loaded.speed.basis,
                    "decode_tok_s_per_stream": loaded.decode,
                    "total_tok_s_per_device": loaded.total / setup.device_count,
                    "ttft_ms": loaded.ttft_s * 1000,
                }
            )
    return {
        "hardware_name": messages.machine_words(setup.machine),
        "precision": setup.weights.precision,
        "kv_cache_type": setup.workload.cache_type,
        "points": points,
    }
