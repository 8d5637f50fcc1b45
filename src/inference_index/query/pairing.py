"""Pairing the points of several sides, and their ratios against the first. pairing.js pairs the same way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inference_index import limits
from inference_index.domain.figures import SPEEDS, Figure
from inference_index.query.sides import CONTEXT_KINDS, Side, SidePoint
from inference_index.readings.display import marked
from inference_index.readings.doubts import FAILED_SHARE
from inference_index.readings.lengths import LENGTH_TOLERANCE, near
from inference_index.readings.noise import verdict
from inference_index.readings.points import reply_label
from inference_index.readings.ranking import PLAIN

NOT_MEASURED = "not measured"
_UNSTATED = CONTEXT_KINDS.index("unstated")
CAVEATS = {
    "cache": "A row whose cache state is unknown is paired as cold; it may have been warm.",
    "context": "The prompts' real lengths are not stated, so they may have differed.",
    "repeats": "Where a side has several rows for the same conditions, the median one stands for it.",
    "may wait": "A side's prompts take longer than its replies, so its decode may hold a wait for the other prompts.",
    "vague failure": "A failed run does not state its streams or its context, so it stands beside each point that it"
    " may have been.",
    "incomplete": f"No ratio: over {FAILED_SHARE:.0%} of a side's requests failed, which flatters the rest.",
    "waiting": "No ratio: a side's cold decode is under half of its warm twin's, so it is mostly a wait for the other"
    " streams' prompts. The warm rows show the speed of decoding itself.",
    "offload": "No ratio: the runs differ in what they offloaded.",
    "speculation": "No ratio: only one of the runs decoded speculatively.",
    "devices": "No ratio: the runs used different numbers of devices.",
    "tensor_split": "No ratio: only one of the runs split the model by tensors.",
    "replicas": "No ratio: the runs had different numbers of replicas.",
    "load": "No ratio: the requests were sent in different ways (a closed loop, one burst or an open loop).",
}


@dataclass(frozen=True)
class PairCell:
    text: str
    value: float | None = None
    ratio: float | None = None
    verdict: str | None = None
    barred: str | None = None  # why its figure gives no ratio


@dataclass(frozen=True)
class Pair:
    """One figure under one set of conditions, on every side."""

    conditions: str
    figure: str  # a figure's key, or "outcome" where no side has a figure
    cells: list[PairCell]
    caveats: list[str]
    warm: bool


class _Placed(NamedTuple):
    side: int
    position: int  # among that side's points
    point: SidePoint


def pairs(sides: Sequence[Side]) -> Iterator[Pair]:
    placed = [
        _Placed(number, position, point)
        for number, side in enumerate(sides)
        for position, point in enumerate(side["points"])
    ]
    failures = [each for each in placed if each.point["failure"] and not each.point["figures"]]
    groups = []
    for same_context in _by_context(placed):
        by_reply = _by_reply(same_context)
        groups += [(sorted(group), len(by_reply) > 1) for group in by_reply]
    stand_ins = [_stand_ins(group, failures) for group, _ in groups]
    shown_beside = [failure for found in stand_ins for failure in found]
    for (group, name_reply), found in zip(groups, stand_ins, strict=True):
        if not all(each in shown_beside for each in group):
            by_side = [[each.point for each in group + found if each.side == side] for side in range(len(sides))]
            yield from _pairs_in(group, by_side, name_reply=name_reply)


def _is_vague(point: SidePoint) -> bool:
    """A run that crashed before its first result leaves no word of its streams, or of its context."""
    return not point["key"][0] or point["key"][2] == _UNSTATED


def _stand_ins(group: list[_Placed], failures: list[_Placed]) -> list[_Placed]:
    """The failed runs that stand for a figure of a group, from the sides that have no point in it."""
    present, measured = {each.side for each in group}, [each.point for each in group if each.point["figures"]]
    absent = [each for each in failures if each.side not in present]
    return [each for each in absent if any(_stands_for(each.point, point) for point in measured)]


def _stands_for(failure: SidePoint, point: SidePoint) -> bool:
    """Whether a failed run may have been an attempt at this point. What it does not state goes with any."""
    streams, warm, context_kind = failure["key"]
    if streams and streams != point["key"][0]:
        return False
    if failure["cache"] != "unknown" and warm != point["key"][1]:
        return False
    if failure["reply"] and point["reply"] and not near(failure["reply"], point["reply"], LENGTH_TOLERANCE):
        return False
    contexts = point["context"], point["depth"]
    return context_kind == _UNSTATED or any(near(failure["context"], each, LENGTH_TOLERANCE) for each in contexts)


def _by_context(placed: list[_Placed]) -> list[list[_Placed]]:
    groups: list[list[_Placed]] = []
    for each in sorted(placed, key=lambda each: (each.point["key"], each.point["context"])):
        first, point = groups[-1][0].point if groups else None, each.point
        if first and first["key"] == point["key"] and near(first["context"], point["context"], LENGTH_TOLERANCE):
            groups[-1].append(each)
        else:
            groups.append([each])
    return groups


def _by_reply(placed: list[_Placed]) -> list[list[_Placed]]:
    """Points that state no reply length join the others, if those all have one length."""
    groups: list[list[_Placed]] = []
    for each in sorted(placed, key=lambda each: each.point["reply"]):
        if groups and near(groups[-1][0].point["reply"], each.point["reply"], LENGTH_TOLERANCE):
            groups[-1].append(each)
        else:
            groups.append([each])
    if len(groups) == 2 and not groups[0][0].point["reply"]:
        return [placed]
    return groups


def _pairs_in(group: list[_Placed], by_side: list[list[SidePoint]], *, name_reply: bool) -> Iterator[Pair]:
    points, naming = [each.point for each in group], by_side[group[0].side]
    warm = points[0]["key"][1]
    figures = [figure for figure in SPEEDS if any(figure.key in point["figures"] for point in points)]
    for figure in figures:
        first = next((point for point in naming if figure.key in point["figures"]), points[0])
        cells, caveats = _compare(by_side, figure)
        yield Pair(_conditions(first, points, name_reply=name_reply), figure.key, cells, caveats, warm)
    if not figures and any(point["failure"] for point in points):
        conditions = _conditions(points[0], points, name_reply=name_reply)
        yield Pair(conditions, "outcome", [_absent(own) for own in by_side], [], warm)


def _conditions(first: SidePoint, points: list[SidePoint], *, name_reply: bool) -> str:
    if first["cache"] == "warm":
        cache = "warm"
    else:
        cache = "cold" if any(point["cache"] == "cold" for point in points) else "cache unknown"
    words = [first["load"], cache]
    if name_reply:
        words.append(reply_label(first["reply"]) or "reply not stated")
    return " · ".join(words)


def _compare(by_side: list[list[SidePoint]], figure: Figure) -> tuple[list[PairCell], list[str]]:
    cells: list[PairCell] = []
    base: SidePoint | None = None
    doubts, mismatches = set(), set()
    for side, own in enumerate(by_side):
        rivals = _rivals(own, figure, base)
        if not rivals:
            cells.append(_absent(own))
            if any(point["failure"] and _is_vague(point) for point in own):
                mismatches.add("vague failure")
            continue
        point = rivals[(len(rivals) - 1) // 2]
        unlike = _differences(base, point, figure) if base else []
        cells.append(_cell(point, None if unlike else base, figure))
        mismatches.update(unlike)
        if barred := point["figures"][figure.key]["barred"]:
            mismatches.add(barred)
        doubts.update(_doubts(point, figure, len(rivals)))
        if side == 0:
            base = point
    named = mismatches | doubts if any(cell.ratio for cell in cells) else mismatches
    return cells, [name for name in CAVEATS if name in named]


def _differences(base: SidePoint, point: SidePoint, figure: Figure) -> list[str]:
    """The conditions that rule a ratio out. A load that is not stated goes with any."""
    loads = {each["figures"][figure.key]["load"] for each in (base, point)} - {None}
    return base["kind"].differences(point["kind"]) + (["load"] if len(loads) > 1 else [])


def _rivals(points: list[SidePoint], figure: Figure, base: SidePoint | None) -> list[SidePoint]:
    """The rows that may stand for one side, in order of the figure.

    Rows of A's kind of run come first (for A, plain ones), then unbarred ones, then the newest sweep's.
    """

    def demerits(point: SidePoint) -> tuple[bool, bool, int]:
        unlike = bool(_differences(base, point, figure)) if base else point["run"] != PLAIN
        return unlike, bool(point["figures"][figure.key]["barred"]), point["age"]

    having = [point for point in points if figure.key in point["figures"]]
    fewest = min(map(demerits, having), default=None)
    rivals = [point for point in having if demerits(point) == fewest]
    return sorted(rivals, key=lambda point: point["figures"][figure.key]["sample"].value)


def _doubts(point: SidePoint, figure: Figure, rivals: int) -> list[str]:
    applies = {
        "cache": point["cache"] == "unknown",
        "context": CONTEXT_KINDS[point["key"][2]] != "filled",
        "repeats": rivals > 1,
        "may wait": point["may_wait"] and figure.phase == "decode",
    }
    return [name for name in applies if applies[name]]


def _absent(points: list[SidePoint]) -> PairCell:
    return PairCell(next((point["failure"] for point in points if point["failure"]), NOT_MEASURED))


def _cell(point: SidePoint, base: SidePoint | None, figure: Figure) -> PairCell:
    measure = point["figures"][figure.key]
    value, barred = measure["sample"].value, measure["barred"]
    shown = marked(value, estimated=barred == "estimated", doubted=barred == "doubted")
    if barred == "failed":
        shown += f" ({point['failure']})"
    elif measure["labels"]:
        shown += f" ({', '.join(measure['labels'])})"
    if base is None or barred or base["figures"][figure.key]["barred"]:
        return PairCell(shown, value, barred=barred)
    against = base["figures"][figure.key]["sample"]
    ratio = min(value / against.value, limits.NUMBER)
    reads = verdict(against, measure["sample"], figure)
    return PairCell(f"{shown} ({ratio:.2f} ×, {reads})", value, ratio, reads)
