"""What the pages of fine-tuning runs show, and the ready-made tables of estimates."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from inference_index.advice.finetune import gib_words
from inference_index.catalogue.device import Device
from inference_index.catalogue.model import Model
from inference_index.perf.finetune import METHODS, Room, Training, can_estimate, estimate_peak, room_on
from inference_index.perf.inputs import Machine
from inference_index.readings.finetune import CARD_SIZES_GIB, OUTSIDE_GIB, card_verdicts, underestimated
from inference_index.records.finetune import FinetuneRun
from inference_index.site.charts.chart import Chart
from inference_index.site.charts.finetune import against_estimate, against_length
from inference_index.site.context import Site, once_a_site
from inference_index.site.pages.fields import Node, tree_of
from inference_index.site.views import Table, TableCell, headings, tags

_SEQUENCES = (1024, 2048, 8192, 32768)


@dataclass(frozen=True)
class FinetuneOverview:
    charts: list[Chart]
    cards: list[tuple[FinetuneRun, dict[int, str]]]  # each run's verdict by card size
    by_card: Table | None  # the estimates, on the list's page
    card_sizes: Sequence[int] = CARD_SIZES_GIB
    outside_gib: Sequence[float] = OUTSIDE_GIB


@dataclass(frozen=True, kw_only=True)
class FinetuneView(FinetuneOverview):
    under: bool  # its estimate was too low
    environment: Node


def finetune_view(site: Site, run_id: str) -> FinetuneView:
    run = site.registry.finetune_runs[run_id]
    siblings = [other for other in site.registry.finetune_runs.values() if other.model == run.model]
    charts, cards = overview(site, siblings).charts, overview(site, [run]).cards
    return FinetuneView(charts, cards, None, under=underestimated(run), environment=tree_of(run.environment))


def overview(site: Site, runs: Iterable[FinetuneRun]) -> FinetuneOverview:
    finished = [run for run in runs if (run.measured_gib or 0) > 0.001 and run.outcome == "ok"]
    real = [run for run in finished if not run.smoke]
    charts = [each for each in (against_estimate(real), *against_length(real, site.subtitles["finetune-run"])) if each]
    return FinetuneOverview(charts, [(run, card_verdicts(run, _memory(site, run))) for run in finished], _by_card(site))


def _memory(site: Site, run: FinetuneRun) -> float:
    device = site.registry.hardware.get(run.hardware_id or "")
    return device.memory["vram_gb"] if device else math.inf


def by_sequence(model: Model) -> Table | None:
    """For a model's page: each method's peak at a few sequence lengths, with the smallest card that holds it."""
    if not can_estimate(model):
        return None
    lengths = [length for length in _SEQUENCES if length <= (model.max_context or math.inf)] or [model.max_context or 0]
    rooms = _rooms(model)
    rows = [
        [TableCell(name, "ranked"), *(_peak_cell(Training(model, method, length), rooms) for length in lengths)]
        for method, name in METHODS.items()
    ]
    fused = [_peak_cell(Training(model, "qlora", length).with_fused_loss(), rooms) for length in lengths]
    rows.insert(list(METHODS).index("qlora") + 1, [TableCell("QLoRA, fused loss", "ranked"), *fused])
    return Table("Memory to fine-tune it", headings(["GiB at tokens", *(f"#{length:,}" for length in lengths)]), rows)


def _rooms(model: Model) -> dict[int, Room]:
    cards = {size: Device.from_facts(None, "a card", "nvidia", "discrete", size) for size in CARD_SIZES_GIB}
    return {size: room_on(Machine((card,)), model) for size, card in cards.items()}


def _peak_cell(training: Training, rooms: dict[int, Room]) -> TableCell:
    peak = estimate_peak(training)
    holding = [(size, room.verdict(peak)) for size, room in rooms.items() if room.verdict(peak) != "no"]
    card = ""
    if holding:
        size, verdict = holding[0]
        card = f"{'fits' if verdict == 'fits' else 'tight on'} {size}\N{NO-BREAK SPACE}GB"
    spread = f"{gib_words(peak.low)} to {gib_words(peak.high)} GiB"
    return TableCell(f"≈ {gib_words(peak.value)}", "num", detail=card, hint=spread)


@once_a_site
def _by_card(site: Site) -> Table | None:
    """The most thorough method that each size of card holds, for well-known models."""
    rows = []
    for model in sorted(filter(can_estimate, site.featured.models), key=lambda model: model.params or 0):
        page = site.address("model", model.id)
        name = TableCell(model.name, "ranked", page and f"{page}#fine-tuning")
        cells = [_method_cell(model, room) for room in _rooms(model).values()]
        if cells[-1].detail:  # the largest card holds it
            rows.append([name, *cells])
    columns = headings(["Model", *(f"{size} GB" for size in CARD_SIZES_GIB)])
    return Table("What each card can fine-tune", columns, rows) if rows else None


def _method_cell(model: Model, room: Room) -> TableCell:
    choices = {
        "Full": Training(model, "full"),
        "LoRA": Training(model, "lora"),
        "QLoRA": Training(model, "qlora"),
        "QLoRA, fused loss": Training(model, "qlora").with_fused_loss(),
    }
    for name, training in choices.items():
        peak = estimate_peak(training)
        if (verdict := room.verdict(peak)) != "no":
            tight = tags("tight") if verdict == "tight" else []
            return TableCell(name, detail=f"≈ {gib_words(peak.value)} GiB", tags=tight)
    return TableCell("no", "dim")
