"""A pick of an answer's document as a row with a bar. static/answer-rows.js draws the same rows for any choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from urllib.parse import urlencode

from inference_index.advice.choice import choose
from inference_index.advice.document import Document, setup_document
from inference_index.advice.messages import message, rough, wait_words
from inference_index.advice.options import Options
from inference_index.advice.query import Query, engine_for, ladder
from inference_index.advice.shortlist import NOTICEABLE_POINTS
from inference_index.catalogue.device import Device, Price
from inference_index.catalogue.model import Model
from inference_index.catalogue.ram import USUAL_RAM_GIB
from inference_index.domain.engines import LLAMA_CPP
from inference_index.perf.inputs import USUAL_CACHE, USUAL_CONTEXT, Machine
from inference_index.readings.agreement import AGREEMENT
from inference_index.site import wording
from inference_index.site.context import Site
from inference_index.site.leads import LeadingResult
from inference_index.units import DASH, number

BAR_MEDIANS = 3
_ROUGH = "approximate "


@dataclass(frozen=True)
class Bar:
    """In percent of the longest."""

    value: float
    low: float
    high: float
    is_cut: bool  # the speed is beyond the scale


@dataclass(frozen=True)
class AnswerRow:
    name: str
    address: str | None
    detail: str
    caveats: list[str]
    bar: Bar
    speed: str
    extra: str  # the time to first token, or the price
    extra_detail: str
    basis: str
    support: str
    lead: LeadingResult | None  # a measurement under other conditions
    fit_address: str
    heading: str  # of the rows of its group; empty for those that simply fit


def usual_precision(site: Site, model: Model) -> str | None:
    query = Query(site.results, Options(), Machine((site.catalogue.devices["cpu"],)), model)
    return ladder(query, engine_for(query))[0].precision


def pick_for(site: Site, machine: Machine, model: Model, options: Options) -> Document:
    query = Query(site.results, options, machine, model)
    return setup_document(query, choose(query)) | {"hardware": machine.devices[0].id}


def usual_pick(site: Site, device: Device, model: Model) -> Document:
    return pick_for(site, Machine((device,)), model, Options(precision=usual_precision(site, model)))


def decode_of(pick: Document) -> float:
    value: float = pick["speed"]["decode_tok_s_per_stream"]["value"]
    return value


def speed_text(pick: Document) -> str:
    return f"≈ {rough(decode_of(pick))}" if pick["speed"]["basis"] == "predicted" else wording.speed(decode_of(pick))


def support_text(speed: Document) -> str:
    decode, people = speed["decode_tok_s_per_stream"], speed["people"]
    if speed["basis"] == "predicted":
        return f"{rough(decode['low'])} to {rough(decode['high'])}"
    if people < 2:
        return "by one person"
    if decode["high"] <= decode["low"] * (1 + AGREEMENT):
        return f"reproduced by {people}"
    return f"by {people} people, {wording.speed(decode['low'])} to {wording.speed(decode['high'])}"


def fit_address(pick: Document) -> str:
    """It states the number of cards, so that the visitor's own does not take its place."""
    asked = {name: pick[name] for name in ("hardware", "devices", "model", "precision") if pick[name]}
    asked |= {"kv": pick["kv_cache_type"], "context": pick["context_tokens"]}
    if pick["offload"]:
        asked["ram"] = USUAL_RAM_GIB
    return f"fit/?{urlencode(asked)}"


def caveats_of(pick: Document) -> list[str]:
    caveats = []
    if pick["offload"]:
        caveats.append("experts in RAM" if pick["run_mode"] == "experts_in_ram" else "layers in RAM")
    elif pick["verdict"] == "tight":
        caveats.append("tight")
    if any(note["kind"] == "coarse" for note in pick["notes"]):
        caveats.append("below four bits")
    if any(note["kind"] == "unchecked" for note in pick["notes"]):
        caveats.append("file unchecked")
    return caveats


def score_text(pick: Document) -> str:
    quality = pick["quality"]
    if not quality:
        return "not scored"
    return f"score ≈ {number(quality['score'], 0)}" if quality["estimated"] else f"score {number(quality['score'])}"


def ranked_text(pick: Document) -> str:
    """With the figure by which it ranks, since the reason for a pick compares those."""
    quality = pick["quality"]
    if quality["score"] - quality["weighed"] < NOTICEABLE_POINTS:
        return score_text(pick)
    return f"{score_text(pick)}, ranked as {number(quality['weighed'])}"


def detail_text(pick: Document, *words: str | None) -> str:
    """The words, and after them whatever of the setup is not the usual."""
    details = [each for each in words if each]
    if pick["engine"] != LLAMA_CPP:
        details.append(pick["engine"])
    if pick["kv_cache_type"] != USUAL_CACHE:
        details.append(f"{pick['kv_cache_type']} KV cache")
    return " · ".join(details)


def model_rows(site: Site, picks: Sequence[Document]) -> list[AnswerRow]:
    rows, longest = [], _longest(picks)
    for pick in picks:
        context = pick["context_tokens"]
        limit = f"at its limit of {wording.tokens(context)}" if context < USUAL_CONTEXT else None
        detail = detail_text(pick, score_text(pick), pick["precision"], f"{number(pick['size_gb'])} GB", limit)
        naming = pick["model_name"], site.address("model", pick["model"]), detail
        rows.append(_row(site, pick, longest, naming, (_wait(pick["speed"]), "")))
    return rows


def device_rows(site: Site, picks: Sequence[Document]) -> list[AnswerRow]:
    rows, longest = [], _longest(picks)
    for pick in picks:
        device = site.catalogue.devices[pick["hardware"]]
        bandwidth = device.bandwidth_gb_s and f"{number(device.bandwidth_gb_s, 0)} GB/s"
        detail = detail_text(pick, f"{number(device.memory_gib * pick['devices'])} GB", bandwidth or None)
        naming = pick["hardware_name"], site.address("hardware", pick["hardware"]), detail
        price = price_words(pick["price"] and Price(**pick["price"]), pick["purchase"]["host_usd"])
        rows.append(_row(site, pick, longest, naming, price))
    return rows


def price_words(price: Price | None, host_usd: float = 0) -> tuple[str, str]:
    """The amount or its range, and its kind and month, with any allowance for the computer."""
    if price is None:
        return DASH, ""
    kind = price.kind.partition(":")[0]
    mark, kind = "≈ " if kind.startswith(_ROUGH) else "", kind.removeprefix(_ROUGH)
    amount = "–".join(dict.fromkeys(f"${number(usd, 0)}" for usd in (price.low, price.high)))
    words = " ".join(filter(None, (kind, (price.date or "")[:7])))
    if host_usd and price.is_current:
        words += f", + ${number(host_usd, 0)} computer"
    return mark + amount, words


def _longest(picks: Sequence[Document]) -> float:
    """The speed of a full bar. One tiny model would otherwise leave every other bar a stub."""
    if not picks:
        return 1
    highest: float = max(pick["speed"]["decode_tok_s_per_stream"]["high"] for pick in picks)
    return min(highest, BAR_MEDIANS * median_high(map(decode_of, picks)))


def _wait(speed: Document) -> str:
    if not speed["ttft_ms"]:
        return DASH
    return wait_words(speed["ttft_ms"]["value"] / 1000, speed["ttft_basis"])


def _row(
    site: Site, pick: Document, longest: float, naming: tuple[str, str | None, str], extra: tuple[str, str]
) -> AnswerRow:
    speed = pick["speed"]
    value, low, high = (min(100, round(100 * each / longest, 1)) for each in speed["decode_tok_s_per_stream"].values())
    is_lone_prediction = speed["basis"] == "predicted" and pick["devices"] == 1
    return AnswerRow(
        *naming,
        caveats=caveats_of(pick),
        bar=Bar(value, low, high, is_cut=decode_of(pick) > longest),
        speed=speed_text(pick),
        extra=extra[0],
        extra_detail=extra[1],
        basis=speed["basis"],
        support=support_text(speed),
        lead=site.leads.get((pick["hardware"], pick["model"])) if is_lone_prediction else None,
        fit_address=fit_address(pick),
        heading="" if pick["group"] in ("on_device", "usable") else message(f"group.{pick['group']}"),
    )
