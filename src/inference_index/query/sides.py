"""One side of a comparison: what a sweep or a recipe ran with, and its points, as plain data.

The compare page gets these as JSON, so that it pairs the same points as `index compare`.
"""

from collections.abc import Iterable
from typing import TypedDict, get_args

from inference_index.domain.figures import SPEEDS, TOTAL
from inference_index.domain.outcomes import OUTCOMES
from inference_index.readings.deployment import Deployment
from inference_index.readings.listing import setup_words
from inference_index.readings.noise import Spread, sample_of
from inference_index.readings.points import ContextKind, Point
from inference_index.readings.ranking import RunKind, kind_of
from inference_index.readings.registry import Readings
from inference_index.readings.sweep import SweepReading
from inference_index.readings.traits import Traits, launch_flags, traits_of
from inference_index.records.loose import count

CONTEXT_KINDS = get_args(ContextKind)


class Measure(TypedDict):
    sample: Spread
    barred: str | None  # why it gives no ratio
    ranks: bool
    labels: list[str]
    load: str | None  # the kind of load, where it is stated and the figure depends on it


class SidePoint(TypedDict):
    key: tuple[int, bool, int]  # streams, warm, and the place of its kind of context; only equal keys pair
    context: int
    depth: int  # the context before the tokens whose prefill was timed
    reply: int  # 0 where it is not stated
    load: str
    cache: str
    kind: RunKind
    run: str  # its kind's group
    age: int  # its sweep's place among the side's, from the newest
    failure: str | None
    may_wait: bool  # its decode may hold a wait for the other streams' prompts
    figures: dict[str, Measure]


class Side(TypedDict):
    id: str
    collection: str
    title: str
    facts: Traits
    flags: Traits
    points: list[SidePoint]


def sides_named(readings: Readings, names: Iterable[str]) -> list[Side]:
    """The sweeps or recipes with these ids."""
    registry = readings.registry
    entries = [registry.find(name, "speed-sweep", "recipe") for name in names]
    return [side_of(readings, each.collection, registry.find_readable(each.id, each.collection)) for each in entries]


def side_of(readings: Readings, collection: str, record_id: str) -> Side:
    """A recipe's side has the points of all its sweeps, the newest first, as those are paired first."""
    if collection == "recipe":
        sweeps = sorted(readings.sweeps_of([record_id]), key=lambda each: each.sweep.measured_at or "", reverse=True)
        deployment: Deployment | None = readings.deployments[record_id]
    else:
        sweeps, deployment = [readings.sweeps[record_id]], readings.sweeps[record_id].deployment
    newest = sweeps[0] if sweeps else None
    standings = sorted({each.standing.state for each in sweeps if each.standing})
    labels = [label for label in newest.labels if all(label in each.labels for each in sweeps)] if newest else []
    if collection == "speed-sweep":
        labels = setup_words(readings, sweeps[0])
    return {
        "id": record_id,
        "collection": collection,
        "title": " · ".join([deployment.title if deployment else record_id, *labels, *standings]),
        "facts": traits_of(deployment, newest) if deployment else {},
        "flags": launch_flags(deployment) if deployment else {},
        "points": [_side_point(each, point, age) for age, each in enumerate(sweeps) for point in each.points],
    }


def _side_point(reading: SweepReading, point: Point, age: int) -> SidePoint:
    figures: dict[str, Measure] = {}
    for figure in SPEEDS:
        repeats_decode = figure is TOTAL and point.concurrency == 1
        if not repeats_decode and (sample := sample_of(point, figure)):
            unranked = point.unranked(figure)
            # Warm points pair only with each other, and one that may be warm pairs under its label.
            barred = None if unranked in ("warm", "maybe warm") else unranked
            figures[figure.key] = {
                "sample": sample,
                "barred": barred,
                "ranks": unranked is None,
                "labels": point.labels_of(figure),
                "load": point.load_behind(figure),
            }
    context, kind = point.context_tokens or 0, kind_of(reading)
    return {
        "key": (point.concurrency or 0, point.cache == "warm", CONTEXT_KINDS.index(point.context_kind)),
        "context": context,
        "depth": context - (count(point.row.get("prefill_tokens")) or 0),
        "reply": point.output_tokens or 0,
        "load": point.workload,
        "cache": point.cache,
        "kind": kind,
        "run": kind.group,
        "age": age,
        "failure": None if point.outcome == "ok" else OUTCOMES[point.outcome].label,
        "may_wait": bool(point.waiting_remark),
        "figures": figures,
    }
