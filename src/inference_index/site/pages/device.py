"""What a device runs: the answer that opens the home page and each device's page, and what follows it there."""

from dataclasses import dataclass
from functools import partial

from inference_index.advice.document import NOTES_ON_THE_COMMAND, Document
from inference_index.advice.messages import machine_words
from inference_index.advice.options import Options
from inference_index.advice.recommend import FIRST_ROWS, models_document
from inference_index.campaigns.campaign import Campaign
from inference_index.catalogue.device import Device
from inference_index.catalogue.devices import device_by_id
from inference_index.catalogue.quality import Score
from inference_index.catalogue.ram import USUAL_RAM_GIB
from inference_index.perf.inputs import Machine
from inference_index.site.charts.chart import Chart
from inference_index.site.charts.context import context_chart
from inference_index.site.context import Routes, Site
from inference_index.site.pages.answer_rows import (
    AnswerRow,
    caveats_of,
    detail_text,
    model_rows,
    price_words,
    ranked_text,
    speed_text,
    support_text,
)
from inference_index.site.pages.campaign import campaigns_on
from inference_index.site.pages.rivals import Rivals, rivals_of
from inference_index.site.pages.serving import DeviceServing, device_serving
from inference_index.site.wording import tokens

_CHARTED = 3


@dataclass(frozen=True)
class ModelPick:
    label: str
    name: str
    address: str | None
    speed: str
    detail: str
    caveats: list[str]
    why: str
    command: str | None
    notes: list[str]


@dataclass(frozen=True)
class DeviceAnswer:
    device: Device
    machine: str  # in words
    picks: list[ModelPick]
    rows: list[AnswerRow]
    scores: list[Score]  # the newest of each source
    files_listed: str  # the oldest list's date


@dataclass(frozen=True)
class DeviceView:
    answer: DeviceAnswer
    entry_of_catalogue: Device | None
    price: tuple[str, str] | None
    context_chart: Chart | None
    rivals: Rivals | None
    other_sizes: list[Device]
    campaigns: list[Campaign]
    serving: DeviceServing | None


def routes(site: Site) -> Routes:
    for key in sorted(site.catalogue_pages["hardware"]):
        yield f"hardware/{key}/index.html", partial(_catalogue_page, site, key)


def _catalogue_page(site: Site, key: str) -> bytes:
    return site.render("catalogue-device.html", f"hardware/{key}/", site.title("hardware", key), device_view(site, key))


def device_view(site: Site, key: str) -> DeviceView:
    device = site.catalogue.devices[key]
    found = _featured_models(site, device)
    return DeviceView(
        answer=_answer(site, device, found),
        entry_of_catalogue=site.readings.known_devices[key] if key in site.registry.hardware else device_by_id(key),
        price=price_words(device.price) if device.price else None,
        context_chart=context_chart(site, {pick["model_name"]: pick for pick in found["shortlist"][:_CHARTED]}),
        campaigns=campaigns_on(site, key),
        rivals=rivals_of(site, device),
        other_sizes=[each for each in site.chips.get(device.key or "", ()) if each is not device],
        serving=device_serving(site, device),
    )


def device_answer(site: Site, device: Device) -> DeviceAnswer:
    return _answer(site, device, _featured_models(site, device))


def _featured_models(site: Site, device: Device) -> Document:
    if not device.bandwidth_gb_s:
        return {"shortlist": [], "picks": []}
    machine = Machine((device,), USUAL_RAM_GIB)
    return models_document(site.results, Options(), machine, site.featured.listed_models, FIRST_ROWS)


def _answer(site: Site, device: Device, found: Document) -> DeviceAnswer:
    picks = [_pick(site, pick) for pick in found["shortlist"]]
    models = site.catalogue.contenders
    scores = sorted((model.score for model in models if model.score), key=lambda score: (score.margin, score.date))
    return DeviceAnswer(
        device,
        machine_words(Machine((device,))),
        picks,
        model_rows(site, found["picks"]),
        scores=list({score.source: score for score in scores}.values()),
        files_listed=min((each.date for model in models for each in model.file_lists), default=""),
    )


def _pick(site: Site, pick: Document) -> ModelPick:
    trust = support_text(pick["speed"])
    if pick["speed"]["basis"] == "measured":
        trust = f"measured, {trust}"
    limit = f"up to {tokens(pick['largest_context'])} of context"
    name, address = f"{pick['model_name']} · {pick['precision']}", site.address("model", pick["model"])
    loss = pick["quant_loss"] and f"{pick['quant_loss']} quant loss"
    detail = detail_text(pick, trust, ranked_text(pick), loss, limit)
    notes = [note["text"] for note in pick["notes"] if note["kind"] in NOTES_ON_THE_COMMAND]
    return ModelPick(
        pick["label"], name, address, speed_text(pick), detail, caveats_of(pick), pick["why"], pick["command"], notes
    )
