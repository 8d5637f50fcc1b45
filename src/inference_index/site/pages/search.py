"""The search page, and the index of everything that it and the header's box search."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from textwrap import shorten
from typing import Any, NamedTuple
from urllib.parse import quote

from inference_index.query.points import other_names
from inference_index.records.text.jsontext import compact_json
from inference_index.site.context import Routes, Site, address
from inference_index.site.markdown import page_summary
from inference_index.site.pages.campaign import published_campaigns
from inference_index.site.pages.coverage import most_measured
from inference_index.site.pages.lists import WITH_A_COMMAND, has_command, list_address
from inference_index.site.pages.record_tables import listed_tags
from inference_index.units import plural

# Each page's title, what it is for, and what else people call that.
_TOOLS = {
    "": (
        "What runs on my machine?",
        "The best models for a device, for chat, coding or vision",
        "recommend, recommendations, coding, code, agent, chat, vision, home",
    ),
    "fit/": (
        "Will it fit?",
        "Memory, speed and offload for one model on one machine",
        "vram, vram calculator, ram, memory requirements, kv cache, context length, quantization, quantisation, quant,"
        " offload, out of memory, slow, diagnose, speculative decoding, multi-gpu, tensor parallel, flash attention",
    ),
    "serving/": (
        "Serving",
        "How many GPUs serve your users, at what cost, and with what time to first token",
        "ttft, tpot, itl, latency, throughput, concurrency, concurrent users, batching, cost per million tokens, rent,"
        " cloud, sizing, production",
    ),
    "compare/": ("Compare", "Devices or runs side by side", "comparison, versus, vs, upgrade, regression"),
    "explore/": (
        "Explore",
        "Filter and chart every result: decode, prefill and time to first token",
        "explorer, benchmarks, leaderboard, fastest, ttft, tokens per second, tok/s, t/s, tps, prompt processing,"
        " pp512, generation, tg128, bandwidth, roofline, power, watts, efficiency",
    ),
    "buy/": (
        "What should I buy?",
        "The cards, Macs and mini PCs that a budget buys, each with the best model that it runs",
        "buy, best gpu, budget, cheap, cheapest, price, prices, value",
    ),
    "finetune-runs/": (
        "Fine-tuning",
        "The memory that it takes, and what each card can fine-tune",
        "qlora, lora, peft, unsloth, training memory",
    ),
    "contribute/": ("Add a result", "Measure, import, submit, contribute", "upload, share, llama-bench"),
    "accuracy/": ("How good the predictions are", "Accuracy and error, tested on left-out runs", "accuracy, method"),
    "sources/": ("Sources", "Where the results come from, with their terms and credit", "license, licence, credits"),
    "findings/": ("Findings", "What the audit doubts", "audit, warnings"),
    "campaigns/": ("Campaigns", "Planned matrices of runs", "plans"),
    "data/points.csv": ("All results as CSV", "One row a point", "download, export, csv, data, dataset, api, pandas"),
    list_address("recipe", WITH_A_COMMAND): (
        "Recipes with a launch command",
        "Setups that you can run as their submitters did",
        "launch command, command, docker, docker compose, flags",
    ),
}
_RECORD_KINDS = {
    "finetune-run": "Fine-tuning",
    "speed-sweep": "Result",
    "recipe": "Recipe",
    "model-instance": "Weights",
    "benchmark": "Leaderboard",
    "price": "Prices",
    "asset": "Asset",
}


class Findable(NamedTuple):
    title: str
    detail: str
    address: str
    of: Sequence[int] = ()  # the places in the index of those whose names find it too
    aliases: Sequence[str] = ()
    also: str = ""  # words that find it, but are no name of it
    is_niche: bool = False


def routes(site: Site) -> Routes:
    yield "search/index.html", partial(site.render, "search.html", "search/", "Search")
    yield "data/search.json", partial(_index, site)


def _index(site: Site) -> bytes:
    """By kind, in the order in which hits are shown."""
    kinds = {"Device": list(_devices(site)), "Model": list(_models(site)), "Source": list(_sources(site))}
    places = {each.address: place for place, each in enumerate(each for named in kinds.values() for each in named)}
    kinds |= {"Page": list(_pages(site)), "Campaign": list(_campaigns(site))}
    kinds |= {kind: list(_records(site, name, places)) for name, kind in _RECORD_KINDS.items()}
    return compact_json({kind: list(map(_trimmed, found)) for kind, found in kinds.items()})


def _trimmed(findable: Findable) -> list[Any]:
    """Without the empty fields at its end."""
    fields: list[Any] = list(findable)
    while len(fields) > 3 and not fields[-1]:
        fields.pop()
    return fields


def _devices(site: Site) -> Iterator[Findable]:
    results = dict(most_measured(site, "hardware"))
    for key, device in sorted(site.catalogue.devices.items(), key=lambda item: -results.get(item[0], 0)):
        if page := site.address("hardware", key):
            yield Findable(device.name, _count(results.get(key, 0)), page, (), device.aliases, device.vendor or "")


def _models(site: Site) -> Iterator[Findable]:
    results = dict(most_measured(site, "model"))
    for key, model in sorted(site.catalogue.models.items(), key=lambda item: -results.get(item[0], 0)):
        if page := site.address("model", key):
            aliases = other_names(site.readings, "model", key)
            traits = {"MoE": model.expert_layers, "vision": model.images, "reasoning": model.reasoning}
            also = " ".join(word for word in traits if traits[word])
            yield Findable(model.name, _count(results.get(key, 0)), page, (), aliases, also, is_niche(site, key))


def is_niche(site: Site, model_id: str) -> bool:
    model = site.readings.catalogue.models.get(model_id)
    return model is None or model.niche or not model.in_catalogue


def _count(results: int) -> str:
    return plural(results, "result") if results else "predicted speeds"


def _sources(site: Site) -> Iterator[Findable]:
    results = Counter(reading.origin for reading in site.readings.sweeps.values())
    for key, origin in site.registry.origins.items():
        if page := site.address("origin", key):
            yield Findable(origin.name, plural(results[key], "result"), page, aliases=[key])


def _records(site: Site, collection: str, places: dict[str, int]) -> Iterator[Findable]:
    for entry in site.entries(collection):
        if collection == "recipe" and entry.record and _is_only_its_result(site, entry.id):
            continue
        words = [site.subtitles[collection][entry.id], *(tag.word for tag in listed_tags(site, entry))]
        title, detail = site.title(collection, entry.id), ", ".join(filter(None, words))
        of = [places[page] for page in _named_by(site, collection, entry.id) if page in places]
        yield Findable(title, detail, address(collection, entry.id), of)


def _is_only_its_result(site: Site, recipe_id: str) -> bool:
    """Most recipes have one result and no command. That result stands for them, and leads to them."""
    return len(site.readings.sweeps_of([recipe_id])) == 1 and not has_command(site.registry.recipes[recipe_id])


def _named_by(site: Site, collection: str, record_id: str) -> Iterator[str]:
    """The pages of a result's or a recipe's device, model and source."""
    deployment = site.readings.deployments.get(record_id) if collection == "recipe" else None
    if collection == "speed-sweep" and (reading := site.readings.sweeps.get(record_id)):
        deployment = reading.deployment
        if reading.origin:
            yield address("origin", reading.origin)
    if deployment:
        yield address("hardware", deployment.recipe.hardware_id)
        if deployment.instance:
            yield address("model", deployment.instance.model_id)


def _pages(site: Site) -> Iterator[Findable]:
    for page, (title, detail, aliases) in _TOOLS.items():
        yield Findable(title, detail, page, aliases=aliases.split(", "))
    for page, title in site.record_lists:
        if page != "finetune-runs/":
            yield Findable("Devices" if page == "hardware/" else title, "The whole list", page)
    for name, title in site.documents.titles.items():
        text = site.documents.texts[name]
        words = " ".join(dict.fromkeys(text.lower().split()))
        yield Findable(title, shorten(page_summary(text), 120, placeholder="…"), f"{quote(name)}/", also=words)


def _campaigns(site: Site) -> Iterator[Findable]:
    for campaign in published_campaigns(site):
        modes = " ".join(state.title for state in campaign.modes)
        detail = f"{campaign.finished:,} of {campaign.planned:,} points"
        page = f"campaigns/{quote(campaign.id, safe='')}/"
        yield Findable(campaign.plan.title, detail, page, also=f"{campaign.plan.description or ''} {modes}")
