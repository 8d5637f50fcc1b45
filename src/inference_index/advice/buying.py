"""What to buy: the setups that run a model, or for a budget the best model that each purchase runs well."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from inference_index.advice import messages
from inference_index.advice.document import Document
from inference_index.advice.estimate import FitEstimate
from inference_index.advice.messages import message
from inference_index.advice.options import BadOptions, Options
from inference_index.advice.query import Query, context_for, engine_for, ladder
from inference_index.advice.recommend import (
    Pick,
    best_fit,
    device_price,
    on_devices,
    pick_document,
    price_of,
    role_document,
    running,
    suits,
    with_long_context,
    with_task,
)
from inference_index.advice.results import Results
from inference_index.advice.shortlist import weighed
from inference_index.catalogue.device import Device, Price
from inference_index.catalogue.model import Model
from inference_index.catalogue.ram import USUAL_RAM_GIB
from inference_index.catalogue.weights import Weights
from inference_index.errors import RegistryError
from inference_index.perf.inputs import Machine
from inference_index.perf.memory import DESKTOP_RAM_GIB, ram_gib
from inference_index.units import number, plural

MOST_RIG_CARDS = 4
# Nobody buys a machine to wait for it.
WELL_TOK_S = 20
# Nobody pays more for a gain in speed that lies within a prediction's range.
NEARLY_FASTEST = 0.87
# Our allowance for the computer around a card, with the usual RAM; for each further card's slot and power; and for
# each GiB more that an offload needs. These are round figures, and no quotes.
HOST_USD = 800
FURTHER_CARD_USD = 150
RAM_USD_PER_GIB = 10


class Offer(NamedTuple):
    query: Query
    fit: FitEstimate
    price: Price | None  # of the devices

    @property
    def is_complete(self) -> bool:
        return self.fit.setup.device.kind != "discrete"

    @property
    def ram_gib(self) -> int | None:
        """What its offload needs, with the system's part."""
        return math.ceil(ram_gib(self.fit.setup) + DESKTOP_RAM_GIB) if self.fit.setup.offloads else None

    @property
    def host_usd(self) -> float:
        return _host_usd(self.query.options, self.fit.setup.device, self.fit.setup.device_count, self.ram_gib or 0)

    @property
    def total_usd(self) -> float:
        """Infinite where no current price is known."""
        return self.price.usd + self.host_usd if self.price and self.price.is_current else math.inf

    @property
    def is_affordable(self) -> bool:
        return self.total_usd <= (self.query.options.budget or math.inf)


def _host_usd(options: Options, device: Device, count: int, ram: float = 0) -> float:
    if device.kind != "discrete":
        return 0
    if options.host_usd is not None:
        return options.host_usd
    return HOST_USD + FURTHER_CARD_USD * (count - 1) + RAM_USD_PER_GIB * max(0, ram - USUAL_RAM_GIB)


def devices_document(
    results: Results, options: Options, model: Model, devices: Iterable[Device], own_weights: Weights | None = None
) -> Document:
    """The same precision on every device, so that speeds compare."""
    cards, options = _for_sale(devices), with_task(options)
    query = Query(results, options, Machine(tuple(cards[:1])), model, own_weights)
    if not query.asks_weights:
        query = replace(query, options=replace(options, precision=_usual_precision(query, cards)))
    if not (model.params and model.cache_groups):
        raise RegistryError(message("error.unsized", model=model.name))

    offers = [Offer(each, fit, price_of(options, fit)) for each, fit in _ways_to_run(query, cards)]
    offers.sort(key=_device_order)
    affordable = [offer for offer in offers if offer.is_affordable]
    summary = message("nothing")
    if affordable:
        setup = affordable[0].fit.setup
        summary = message(
            "devices",
            weights=messages.weights_words(setup),
            count=plural(len(affordable), "setup"),
            context=messages.tokens_words(setup.workload.context),
            streams=messages.streams_words(options.concurrency),
        )
    unpriced = [offer.fit.setup.device for offer in offers if offer.total_usd == math.inf]
    return _document(summary, message(f"order.{options.sort or 'speed'}"), offers, unpriced)


def _for_sale(devices: Iterable[Device]) -> list[Device]:
    cards = [device for device in devices if not (device.takes_system_ram or device.repeats)]
    return sorted(cards, key=lambda card: card.id or "")


def _usual_precision(query: Query, cards: Sequence[Device]) -> str | None:
    for card in cards:
        on_card = replace(query, machine=Machine((card,)))
        try:
            return ladder(on_card, engine_for(on_card))[0].precision
        except BadOptions:
            raise
        except RegistryError:  # the engine is for another maker's devices
            continue
    return None


def _has_price(options: Options, device: Device) -> bool:
    price = device_price(options, device)
    return bool(price and price.is_current)


def _most_cards(options: Options, device: Device) -> int:
    """More than a pair is only worth listing at a known price."""
    if device.kind != "discrete" or device.segment == "laptop":
        return 1
    return MOST_RIG_CARDS if _has_price(options, device) else 2


def _ways_to_run(query: Query, cards: Sequence[Device]) -> Iterator[Pick]:
    """Each device alone, and the fewest of a small card that hold it. A dense model is too slow with offload."""
    too_small = {card.id: card for card in cards}
    for alone, fit in running(on_devices(query, (card,)) for card in cards):
        if fit.fits:
            too_small.pop(fit.setup.device.id, None)
        if fit.run_mode != "layers_in_ram":
            yield alone, fit
    for card in too_small.values():
        for count in range(2, _most_cards(query.options, card) + 1):
            several = on_devices(query, (card,) * count)
            held = _unless_refused(several, must_hold=True)
            if held and held.fits and held.speed:
                yield several, held
                break


def _unless_refused(query: Query, *, must_hold: bool = False) -> FitEstimate | None:
    try:
        return best_fit(query, must_hold=must_hold)
    except RegistryError:
        return None


def _device_order(offer: Offer) -> tuple[bool, float, float, str]:
    fit = offer.fit
    value = fit.decode / offer.total_usd if offer.query.options.sort == "value" else 0
    return fit.setup.offloads, -value, -fit.decode, fit.setup.device.id or ""


def purchases_document(results: Results, options: Options, devices: Iterable[Device]) -> Document:
    """For a budget and no model."""
    cards, options = _for_sale(devices), with_long_context(options)
    options = replace(options, min_speed=options.min_speed or WELL_TOK_S, ram_gb=options.ram_gb or USUAL_RAM_GIB)
    models = [model for model in results.catalogue.contenders if suits(model, options)]
    offers: list[Offer] = []
    for card in cards:
        if _has_price(options, card) and card.bandwidth_gb_s:
            offers += _purchases_of(results, options, card, models)
    offers.sort(key=lambda offer: (-weighed(offer.fit), *_device_order(offer)[1:]))
    count = sum(offer.is_affordable for offer in offers)
    summary = message(
        "purchases",
        budget=number(options.budget, 0),
        count=plural(count, "setup"),
        speed=number(options.min_speed),
        context=messages.tokens_words(context_for(options)),
        streams=messages.streams_words(options.concurrency),
    )
    unpriced = [card for card in cards if not _has_price(options, card)]
    document = _document(summary if count else message("nothing"), message("order.purchases"), offers, unpriced)
    return document | {"picks": [pick | {"group": "usable"} for pick in document["picks"]]}  # one list, by score


def _purchases_of(results: Results, options: Options, card: Device, models: Sequence[Model]) -> Iterator[Offer]:
    """One of it, and more only where they run a better model. A complete machine counts even above the budget."""
    price, best = device_price(options, card), 0.0
    assert price and options.budget
    for count in range(1, _most_cards(options, card) + 1):
        if card.kind == "discrete" and price.usd * count + _host_usd(options, card, count) > options.budget:
            return
        found = None
        for model in models:  # from the best
            assert model.score
            if model.score.score - model.score.margin <= best:
                break
            query = on_devices(Query(results, options, Machine(()), model), (card,) * count)
            fit = _unless_refused(query)
            if not (fit and fit.runs) or fit.verdict == "tight" or fit.lacks_gguf or weighed(fit) <= best:
                continue
            offer = Offer(query, fit, price.times(count))
            if offer.is_affordable or offer.is_complete:
                found, best = offer, weighed(fit)
        if found:
            yield found


def _document(summary: str, order: str, offers: Sequence[Offer], unpriced: Sequence[Device]) -> Document:
    return {
        "summary": summary,
        "order": order,
        "shortlist": [
            _offer_document(offer) | role_document(role, message(f"why.{role}", speed=WELL_TOK_S))
            for role, offer in _shortlist(offers)
        ],
        "picks": [_offer_document(offer) for offer in offers if offer.is_affordable],
        "unpriced": list(dict.fromkeys(device.name for device in unpriced)),
    }


def _shortlist(offers: Sequence[Offer]) -> list[tuple[str, Offer]]:
    """The best rig and the best complete machine, and the cheapest that runs as good a model."""
    priced = [offer for offer in offers if _is_safe_to_advise(offer)]
    priced.sort(key=lambda offer: (-weighed(offer.fit), -offer.fit.decode, offer.total_usd))
    affordable = [offer for offer in priced if offer.is_affordable]
    affordable = [offer for offer in affordable if offer.fit.setup.device.segment != "data-centre"] or affordable
    rigs = [offer for offer in affordable if not offer.is_complete]
    complete = [offer for offer in affordable if offer.is_complete]

    listed = [(role, _best_buy(each)) for role, each in (("rig", rigs), ("complete", complete)) if each]
    listed.sort(key=lambda each: priced.index(each[1]))
    top = weighed(listed[-1][1].fit) if listed else 0
    as_good = [offer for offer in affordable if weighed(offer.fit) >= top and offer.fit.decode >= WELL_TOK_S]
    cheapest = min(as_good, key=_total, default=None)
    if cheapest and all(cheapest is not offer for _, offer in listed):
        listed.append(("cheapest", cheapest))
    if not complete and (dearer := [offer for offer in priced if offer.is_complete]):
        listed.append(("over_budget", min(dearer, key=_total)))
    return listed


def _best_buy(offers: Sequence[Offer]) -> Offer:
    """The cheapest that runs as good a model as the first, and nearly as fast."""
    first = offers[0].fit
    as_good = [each for each in offers if weighed(each.fit) == weighed(first)]
    return min((each for each in as_good if each.fit.decode >= NEARLY_FASTEST * first.decode), key=_total)


def _total(offer: Offer) -> float:
    return offer.total_usd


def _is_safe_to_advise(offer: Offer) -> bool:
    """Neither a tight fit nor a price that only a record states leads a list."""
    if not offer.price or not offer.price.is_current or offer.fit.verdict == "tight":
        return False
    return bool(offer.price.source or offer.price.kind == message("price.own"))


def _offer_document(offer: Offer) -> Document:
    setup, total = offer.fit.setup, offer.total_usd
    document = pick_document(*offer)
    if setup.device.segment == "data-centre":
        document["notes"].append({"kind": "server_card", "text": message("note.server_card")})
    purchase = {
        "total_usd": total if total < math.inf else None,
        "host_usd": offer.host_usd,
        "complete": offer.is_complete,
        "ram_gib": offer.ram_gib,
        "power_w": setup.device.power_w and setup.device.power_w * setup.device_count,
    }
    return document | {"purchase": purchase}
