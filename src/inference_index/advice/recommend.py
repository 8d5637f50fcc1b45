"""The models that a machine runs, and what every answer of `index recommend` says of a pick."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from inference_index.advice import messages
from inference_index.advice.choice import best_of, could_hold, finest
from inference_index.advice.document import Document, setup_document
from inference_index.advice.estimate import FitEstimate
from inference_index.advice.messages import message
from inference_index.advice.options import Options
from inference_index.advice.query import Query, asked_weights, context_for, engine_for, ladder
from inference_index.advice.results import Results
from inference_index.advice.shortlist import USABLE_TOK_S, frontier, shortlist, weighed
from inference_index.catalogue.device import Device, Price
from inference_index.catalogue.model import Model
from inference_index.errors import RegistryError
from inference_index.perf.inputs import Machine
from inference_index.perf.memory import MIB_PER_GB
from inference_index.units import plural

MODEL_GROUPS = ("usable", "slow", "unscored", "no_gguf")
# A coding agent's instructions, tools and a few files take about this much. A purchase should hold it too.
AGENT_CONTEXT = 32768
# Of the full list, a page opens with this many.
FIRST_ROWS = 16

Pick = tuple[Query, FitEstimate]


def models_document(
    results: Results, options: Options, machine: Machine, models: Iterable[Model], limit: int | None = None
) -> Document:
    """The shortlist, and each model in its best setup, the best first. `limit` cuts the latter short."""
    if not all(device.bandwidth_gb_s for device in machine.devices):
        raise RegistryError(message("error.no_bandwidth"))
    options = with_task(options)
    usable = options.min_speed or USABLE_TOK_S
    queries = [for_task(Query(results, options, machine, model)) for model in models if suits(model, options)]
    picks = [(query, _at_its_finest(query, fit)) for query, fit in running(queries)]
    picks.sort(key=lambda pick: _model_order(pick[1], usable))
    fits = [fit for _, fit in picks]
    unbeaten = {fit.setup.model.id for fit in frontier(fits)}
    query_of = {query.model.id: query for query, _ in picks}

    def document(fit: FitEstimate) -> Document:
        key = fit.setup.model.id
        return pick_document(query_of[key], fit, None) | {"group": _group(fit, usable), "unbeaten": key in unbeaten}

    summary = message(
        "models",
        machine=messages.machine_words(machine),
        count=plural(len(picks), "model"),
        context=messages.tokens_words(context_for(options)),
        streams=messages.streams_words(options.concurrency),
    )
    listed = shortlist([fit for fit in fits if fit.setup.model.id in results.contenders], usable)
    return {
        "summary": summary if picks else message("nothing"),
        "order": message("order.models"),
        "shortlist": [document(fit) | role_document(role, why) for role, fit, why in listed],
        "picks": [document(fit) for fit in fits[:limit]],
    }


def with_task(options: Options) -> Options:
    return with_long_context(options) if options.task == "code" else options


def with_long_context(options: Options) -> Options:
    return options if options.context or options.input_tokens else replace(options, context=AGENT_CONTEXT)


def suits(model: Model, options: Options) -> bool:
    if options.task == "code":
        return bool(model.tools)
    return options.task != "vision" or bool(model.images)


def for_task(query: Query) -> Query:
    """To read images, the projector takes its room on the first device, and the command does not leave it out."""
    if query.options.task != "vision" or not query.model.images:
        return query
    first, *others = query.machine.devices
    first = replace(first, usable_mib=first.usable_mib - query.model.projector_gb * MIB_PER_GB)
    machine = query.machine._replace(devices=(first, *others))
    return replace(query, machine=machine, model=replace(query.model, has_projector=False))


def running(queries: Iterable[Query]) -> Iterator[Pick]:
    """Those that run. A query that cannot be answered is passed over, unless none can."""
    refusal, answered = None, False
    for query in queries:
        try:
            fit = best_fit(query)
        except RegistryError as error:
            refusal = refusal or error
            continue
        answered = True
        if fit and fit.runs and fit.speed:
            yield query, fit
    if refusal and not answered:
        raise refusal


def best_fit(query: Query, *, must_hold: bool = False) -> FitEstimate | None:
    engine = engine_for(query)
    rungs = [asked_weights(query, engine)] if query.asks_weights else ladder(query, engine)
    room_gb = _room_mib(query.machine, must_hold=must_hold) / MIB_PER_GB
    if all((weights.size_gb or 0) * (1 - weights.lookup_share) > room_gb for weights in rungs):  # most large models
        return None
    if must_hold and not could_hold(query, engine, rungs):
        return None
    fit = best_of(query, engine, rungs)
    # A card can be kept free of other programs. Shared memory cannot, and nobody buys for a tight fit.
    if fit and fit.verdict == "tight" and (fit.setup.device.kind != "discrete" or query.options.budget):
        smaller = rungs[rungs.index(fit.setup.weights) + 1 :]
        roomy = best_of(query, engine, smaller) if smaller else None
        if roomy and roomy.verdict == "fits":
            return roomy
    return fit


def _room_mib(machine: Machine, *, must_hold: bool) -> float:
    room = sum(device.usable_mib for device in machine.devices)
    if must_hold or machine.devices[0].kind != "discrete":
        return room
    return room + (machine.ram_gib or float("inf")) * 1024


def _at_its_finest(query: Query, fit: FitEstimate) -> FitEstimate:
    return fit if query.asks_weights else finest(query, fit.setup.engine, fit)


def _group(fit: FitEstimate, usable: float) -> str:
    if fit.setup.model.score is None:
        return "unscored"
    if fit.lacks_gguf:
        return "no_gguf"
    return "usable" if fit.decode >= usable else "slow"


def _model_order(fit: FitEstimate, usable: float) -> tuple[int, float, bool, float, str]:
    model = fit.setup.model
    return MODEL_GROUPS.index(_group(fit, usable)), -weighed(fit), fit.decode < usable, -(model.params or 0), model.id


def on_devices(query: Query, devices: tuple[Device, ...]) -> Query:
    options = query.options
    machine = Machine(devices, options.ram_gb, options.ram_bandwidth, options.desktop_gb, options.cpu_cores)
    return for_task(replace(query, machine=machine))


def device_price(options: Options, device: Device) -> Price | None:
    """`options.prices` names devices by their ids. Against a budget, only a current price counts."""
    own = dict(options.prices).get(device.id or "")
    if own:
        return Price.single(own, message("price.own"))
    return device.price if device.price and (device.price.is_current or options.budget is None) else None


def price_of(options: Options, fit: FitEstimate) -> Price | None:
    """Of all the devices."""
    price = device_price(options, fit.setup.device)
    return price and price.times(fit.setup.device_count)


def role_document(role: str, why: str) -> Document:
    return {"role": role, "label": message(f"role.{role}"), "why": why}


def pick_document(query: Query, fit: FitEstimate, price: Price | None) -> Document:
    model, weights, devices = query.model, fit.setup.weights, fit.setup.machine.devices
    return setup_document(query, fit) | {
        "hardware": " + ".join(dict.fromkeys(device.id or device.name for device in devices)),
        "group": "coarse" if fit.run_mode == "on_device" and fit.is_coarse else fit.run_mode,
        "featured": model.id in query.results.featured_models or model.id in query.results.contenders,
        "price": price._asdict() if price else None,
        "quality": _quality(fit),
        "quant_loss": weights.loss,
        "file_listed": weights.listed,
        "abilities": {"tools": model.tools, "reasoning": model.reasoning, "images": model.images},
        "released": model.released,
        "adjusted_by": fit.speed.adjusted_by if fit.speed else [],
        "scores": [score._asdict() for score in query.results.scores.get(model.id, ())],
    }


def _quality(fit: FitEstimate) -> Document | None:
    score = fit.setup.model.score
    if score is None:
        return None
    credit = {"source": score.source, "date": score.date, "url": score.url}
    return {"score": score.score, **credit, "estimated": score.margin > 0, "weighed": weighed(fit)}
