"""The home page's grid: popular devices by popular models."""

from dataclasses import dataclass
from urllib.parse import urlencode

from inference_index.advice.options import Options
from inference_index.catalogue.device import Device
from inference_index.catalogue.model import Model
from inference_index.catalogue.ram import USUAL_RAM_GIB
from inference_index.perf.inputs import Machine
from inference_index.site.context import Site
from inference_index.site.pages.answer_rows import decode_of, fit_address, pick_for, speed_text, usual_precision

SHORT_CONTEXT = 512
_MODELS = 6
_SHADES = (25, 50, 100, 200)  # tokens a second


@dataclass(frozen=True)
class GlanceCell:
    text: str
    style: str
    address: str
    caveat: str = ""


@dataclass(frozen=True)
class Glance:
    models: list[Model]
    rows: list[tuple[Device, list[GlanceCell]]]


def glance(site: Site) -> Glance:
    models = sorted(site.featured.models[:_MODELS], key=lambda model: model.params or 0)
    devices = sorted(site.featured.shortlist, key=lambda device: -(device.bandwidth_gb_s or 0))
    return Glance(models, [(device, [_cell(site, device, model) for model in models]) for device in devices])


def _cell(site: Site, device: Device, model: Model) -> GlanceCell:
    """In the setup that the list above the grid would choose, so that the two tell one story."""
    pick = pick_for(site, Machine((device,), USUAL_RAM_GIB), model, Options(context=SHORT_CONTEXT))
    if not (pick["run_mode"] and pick["speed"]) or any(note["kind"] == "fills_ram" for note in pick["notes"]):
        return GlanceCell("too large", "none", fit_address(pick))
    caveat = ""
    if pick["offload"]:
        caveat = "partly in RAM"
    elif pick["precision"] != usual_precision(site, model):
        caveat = pick["precision"]
    if pick["speed"]["basis"] == "predicted":
        return GlanceCell(speed_text(pick), "guessed", fit_address(pick), caveat)
    shade = sum(decode_of(pick) >= step for step in _SHADES)
    recipes = [site.registry.sweeps[sweep].recipe_id for sweep in pick["speed"]["sweep_ids"]]
    sizes = sorted({site.registry.recipes[recipe].hardware_id for recipe in recipes})
    runs = urlencode({"hardware": sizes, "model": model.id}, doseq=True)
    return GlanceCell(speed_text(pick), f"shade{shade}", f"explore/?{runs}", caveat)
