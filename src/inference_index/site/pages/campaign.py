"""The list of campaigns, and a page for each."""

import math
import shlex
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup

from inference_index.campaigns.campaign import (
    Campaign,
    ModeState,
    campaign_ids,
    plan_path,
    read_campaign,
    tally_text,
)
from inference_index.campaigns.grid import Cell, cells_of, figures_of, words_of
from inference_index.campaigns.plan import Archive
from inference_index.campaigns.point import PlannedPoint, short
from inference_index.checks.campaigns import is_placeholder
from inference_index.checks.identity import is_usable
from inference_index.domain.figures import Figure
from inference_index.domain.handles import PLACEHOLDER
from inference_index.domain.outcomes import OUTCOMES, Outcome
from inference_index.errors import RegistryError
from inference_index.findings import Finding
from inference_index.readings.sweep import Standing
from inference_index.records.text.jsontext import compact_json
from inference_index.site.charts.campaign import length_charts
from inference_index.site.charts.chart import Chart
from inference_index.site.context import Routes, Site, once_a_site
from inference_index.site.markdown import render_markdown
from inference_index.site.pages.files import FileView, file_view, published_path
from inference_index.site.pages.point_tables import point_address

# Long lists are cut here, so that a page stays small; results.csv and the repository have the rest.
_LISTED = 200
_PROTOCOL_BYTES = 60_000
_SHADES = 6
_FOOTNOTES, _OFTEN = "*†‡§", 4  # a label of so many figures becomes a footnote
_RATIOS = "compare/modes/"


@dataclass(frozen=True)
class GridCell:
    text: str  # its figure, or how it ended
    tone: str
    address: str | None
    detail: str  # the runner's marker, and the point's labels


@dataclass(frozen=True)
class ModeGrid:
    """One mode's points: a line for each pair of lengths, and a column for each concurrency."""

    state: ModeState
    streams: list[int]
    lines: dict[tuple[str, str], dict[int, GridCell]]


@dataclass(frozen=True)
class CampaignsView:
    campaigns: list[Campaign]


@dataclass(frozen=True)
class RatiosView:
    campaigns: list[Campaign]
    figures: list[Figure]


@dataclass(frozen=True)
class CampaignView:
    campaign: Campaign
    protocol: Markup
    figure: Figure
    figure_pages: dict[Figure, str]
    scale: tuple[float, float] | None  # the least and the most
    grids: list[ModeGrid]
    footnotes: dict[str, str]  # each label's sign
    charts: list[Chart]
    standings: dict[str, Standing]  # by sweep
    measure_commands: dict[str, str]  # by sweep
    findings: list[Finding]
    snapshots: list[tuple[str, Archive]]  # each with its time
    files: list[FileView]
    file_count: int
    other_outcomes: str
    other_markers: str
    tones: dict[Outcome, str]
    listed: int = _LISTED


def routes(site: Site) -> Routes:
    campaigns = published_campaigns(site)
    yield (
        "campaigns/index.html",
        partial(site.render, "campaigns.html", "campaigns/", "Campaigns", CampaignsView(campaigns)),
    )
    if any(state.sweep for campaign in campaigns for state in campaign.modes):
        yield f"{_RATIOS}index.html", partial(_ratios_page, site, campaigns)
    every_figure = figures_of(site.readings, [state for campaign in campaigns for state in campaign.modes])
    for campaign in campaigns:
        for figure, path in _figure_pages(site, campaign).items():
            yield f"{path}index.html", partial(_page, site, campaign, figure)
        for figure in every_figure if any(state.sweep for state in campaign.modes) else []:
            yield f"{campaign.folder}/{figure.short}.json", partial(_cells_data, site, campaign, figure)
        # With its plan beside its page, the built site is a whole registry.
        yield plan_path(campaign.id), partial(site.tree.read, plan_path(campaign.id))
        for path in filter(site.audit.is_publishable, _files(site, campaign)):
            yield published_path(path), partial(site.tree.read, path)


@once_a_site
def published_campaigns(site: Site) -> list[Campaign]:
    campaigns = []
    for campaign_id in filter(is_usable, campaign_ids(site.tree)):
        # A plan that holds a secret would show it on the page. A broken one is a finding.
        if site.audit.is_publishable(f"campaigns/{campaign_id}/campaign.toml") and campaign_id != "index.html":
            with suppress(RegistryError):
                campaigns.append(read_campaign(site.audit.snapshot, campaign_id))
    return campaigns


def campaigns_on(site: Site, hardware_id: str) -> list[Campaign]:
    """Those that name the device in their plan, or have a recipe for it."""
    found = []
    for campaign in published_campaigns(site):
        recipes = filter(None, (site.registry.recipes.get(mode.recipe or "") for mode in campaign.plan.modes))
        if hardware_id in (campaign.plan.hardware, *(recipe.hardware_id for recipe in recipes)):
            found.append(campaign)
    return found


def _figure_pages(site: Site, campaign: Campaign) -> dict[Figure, str]:
    """Each figure has a page of its own, so that the choice needs no script and has an address."""
    first, *others = figures_of(site.readings, campaign.modes)
    return {first: f"{campaign.folder}/"} | {figure: f"{campaign.folder}/{figure.short}/" for figure in others}


def _files(site: Site, campaign: Campaign) -> list[str]:
    paths = (path for path in site.tree.paths if path.startswith(f"{campaign.folder}/"))
    return sorted(paths, key=lambda path: (path.count("/"), path))


def _page(site: Site, campaign: Campaign, figure: Figure) -> bytes:
    files, pages = _files(site, campaign), _figure_pages(site, campaign)
    held = [state for state in campaign.modes if state.cells and not state.reported]
    modes = [(state, cells_of(site.readings, state, figure)) for state in held]
    scale = _heat_scale([cells for _, cells in modes])
    footnotes = _footnote_signs([cells for _, cells in modes])
    protocol = (site.audit.publishable(f"{campaign.folder}/protocol.md") or b"")[:_PROTOCOL_BYTES]
    readings = [site.readings.sweeps[state.sweep_id] for state in campaign.modes if state.sweep]
    view = CampaignView(
        campaign,
        protocol=Markup()
        if is_placeholder(protocol)
        else render_markdown(protocol.decode("utf-8-sig", "replace"), below=2),
        figure=figure,
        figure_pages=pages,
        scale=scale,
        grids=[_grid(state, cells, figure, scale, footnotes) for state, cells in modes],
        footnotes=footnotes,
        charts=length_charts([(state.title, cells) for state, cells in modes], figure),
        standings={reading.id: reading.standing for reading in readings if reading.standing},
        measure_commands={state.sweep_id: _measure_command(campaign, state) for state in campaign.modes},
        findings=[finding for path in files for finding in site.audit.by_path.get(path, [])],
        snapshots=[(f"{each.time:%Y-%m-%d %H:%M:%S}", each) for each in campaign.plan.snapshots],
        files=[file_view(site, path, path.removeprefix(f"{campaign.folder}/")) for path in files[:_LISTED]],
        file_count=len(files),
        other_outcomes=tally_text(campaign.outcomes, without="ok"),
        other_markers=tally_text(campaign.markers, without="pass"),
        tones={outcome: ending.tone for outcome, ending in OUTCOMES.items()},
    )
    return site.render("campaign.html", pages[figure], campaign.plan.title, view)


def _measure_command(campaign: Campaign, state: ModeState) -> str:
    options = [
        "--endpoint",
        "localhost:8080",
        "--campaign",
        campaign.id,
        "--mode",
        state.mode.name,
        "--by",
        PLACEHOLDER,
    ]
    return f"index measure {shlex.join(options)}\nindex submit --push"


def _heat_scale(modes: list[dict[PlannedPoint, Cell]]) -> tuple[float, float] | None:
    """One for all modes, so that a shade means the same in each."""
    values = [cell.value for cells in modes for cell in cells.values() if cell.value]
    return (min(values), max(values)) if values else None


def _heat(value: float, scale: tuple[float, float], figure: Figure) -> int:
    low, high = map(math.log, scale)
    share = (math.log(value) - low) / (high - low) if high > low else 0.5
    return round((_SHADES - 1) * (share if figure.higher_is_better else 1 - share))


def _footnote_signs(modes: list[dict[PlannedPoint, Cell]]) -> dict[str, str]:
    """For the commonest labels. A sign means the same in every mode."""
    counts = Counter(label for cells in modes for cell in cells.values() if cell.value for label in cell.labels)
    return dict(zip((label for label, count in counts.most_common() if count >= _OFTEN), _FOOTNOTES, strict=False))


def _grid(
    state: ModeState,
    cells: dict[PlannedPoint, Cell],
    figure: Figure,
    scale: tuple[float, float] | None,
    footnotes: dict[str, str],
) -> ModeGrid:
    lines: dict[tuple[str, str], dict[int, GridCell]] = defaultdict(dict)
    for point, cell in cells.items():
        tone = OUTCOMES[cell.result.outcome].tone
        if cell.value and scale:
            tone = f"heat{_heat(cell.value, scale, figure)}"
        elif cell.result.outcome == "ok":
            tone = "warn" if cell.conditions or cell.result.contradiction else "other"
        address = point_address(state.sweep_id, cell.row) if cell.row else None
        noted = [label for label in cell.labels if cell.value and label in footnotes]
        text = cell.text + "".join(footnotes[label] for label in noted)
        drawn = GridCell(text, tone, address, ", ".join(each for each in cell.labels if each not in noted))
        lines[short(point.input), short(point.output)][point.concurrency] = drawn
    return ModeGrid(state, sorted({point.concurrency for point in cells}), dict(lines))


def _ratios_page(site: Site, campaigns: list[Campaign]) -> bytes:
    held = [campaign for campaign in campaigns if any(state.sweep for state in campaign.modes)]
    figures = figures_of(site.readings, [state for campaign in held for state in campaign.modes])
    return site.render("campaign-ratios.html", _RATIOS, "Compare modes", RatiosView(held, figures))


def _cells_data(site: Site, campaign: Campaign, figure: Figure) -> bytes:
    """What the page of ratios reads: each mode's cells, by the name of their point."""
    return compact_json(
        {
            state.mode.name: {
                point.name: {"point": point, "words": words_of(cell), "value": cell.value}
                | {"conditions": cell.conditions, "tone": OUTCOMES[cell.result.outcome].tone}
                for point, cell in cells_of(site.readings, state, figure).items()
            }
            for state in campaign.modes
            if state.sweep
        }
    )
