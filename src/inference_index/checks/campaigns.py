"""Rules on campaign plans."""

from collections.abc import Iterator
from contextlib import suppress

from inference_index.campaigns.campaign import Campaign, campaign_ids, plan_path, read_campaign, rows_by_point
from inference_index.campaigns.plan import PlanError
from inference_index.campaigns.plan_text import PROTOCOL
from inference_index.checks.rule import Fault, Subject, rule
from inference_index.errors import RegistryError
from inference_index.findings import Finding, did_you_mean
from inference_index.records.registry import Registry
from inference_index.units import plural

_HINT = "docs/measuring.md lists the keys of a plan."


@rule("campaign-plan", "error")
def campaign_plan(subject: Subject) -> Iterator[Fault]:
    """A folder under campaigns/ lacks a readable campaign.toml, or its plan names a recipe that is not there.

    A campaign with a broken plan gets no page, and takes in no results.
    """
    for campaign_id in campaign_ids(subject.tree):
        path = plan_path(campaign_id)
        try:
            campaign = read_campaign(subject.snapshot, campaign_id)
        except PlanError as error:
            yield from (Finding("campaign-plan", path, at, wrong, _HINT, error.line) for at, wrong in error.faults)
        except RegistryError as error:
            yield path, "", str(error), "`index campaign new` writes a plan."
        else:
            yield from ((path, *fault) for fault in recipe_faults(campaign, subject.registry))


def recipe_faults(campaign: Campaign, registry: Registry) -> Iterator[tuple[str, str, str]]:
    for index, state in enumerate(campaign.modes):
        at, recipe = f"/modes/{index}/recipe", state.mode.recipe
        if recipe and not registry.entry("recipe", recipe):
            hint = f"{did_you_mean(recipe, registry.recipes)}`index new recipe` adds one."
            yield at, f"There is no recipe `{recipe}`.", hint
        elif state.sweep and state.sweep.recipe_id != recipe:
            message = f"The results of this mode were measured with `{state.sweep.recipe_id}`."
            yield at, message, "Give another recipe a mode of its own."


@rule("campaign-unplanned", "warning")
def campaign_unplanned(subject: Subject) -> Iterator[Fault]:
    """A campaign's sweep holds points that its plan no longer has, so the campaign's page and totals leave them out."""
    for campaign in _readable_campaigns(subject):
        for index, state in enumerate(campaign.modes):
            held = rows_by_point(state.sweep.rows if state.sweep else [])
            if extra := sorted(map(str, held.keys() - {cell.point.name for cell in state.cells})):
                message = (
                    f"`{state.sweep_id}` holds {plural(len(extra), 'point')} outside the plan, such as {extra[0]}."
                )
                yield plan_path(campaign.id), f"/modes/{index}", message, "Put them back in the matrix."


@rule("campaign-totals", "warning")
def campaign_totals(subject: Subject) -> Iterator[Fault]:
    """A campaign's reported markers add up to more points than it planned."""
    for campaign in _readable_campaigns(subject):
        marked = sum(campaign.markers.values())
        if campaign.reported and marked > campaign.planned:
            message = f"The reported markers add up to {marked:,} points, but {campaign.planned:,} were planned."
            yield plan_path(campaign.id), "/reported/markers", message, "Check both against their source."


@rule("campaign-protocol", "warning")
def campaign_protocol(subject: Subject) -> Iterator[Fault]:
    """A campaign has results, but its protocol.md is still the text that `index campaign new` wrote."""
    for campaign in _readable_campaigns(subject):
        path = f"{campaign.folder}/protocol.md"
        if not (campaign.finished and path in subject.tree.paths):
            continue
        with suppress(RegistryError):  # the rule `limit` or `unreadable` says why
            if is_placeholder(subject.tree.read(path)):
                yield path, "", "The protocol is still the placeholder.", "Say how the points were run."


def _readable_campaigns(subject: Subject) -> Iterator[Campaign]:
    for campaign_id in campaign_ids(subject.tree):
        with suppress(RegistryError):  # campaign-plan says why
            yield read_campaign(subject.snapshot, campaign_id)


def is_placeholder(protocol: bytes) -> bool:
    return protocol.decode("utf-8-sig", "replace").split() == PROTOCOL.split()
