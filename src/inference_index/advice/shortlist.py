"""The few models that are worth running on a machine: those that nothing beats on both quality and speed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from inference_index.advice.estimate import FitEstimate
from inference_index.advice.messages import message, offload_words, rough
from inference_index.catalogue.quality import GRADES
from inference_index.perf.memory import ram_gib
from inference_index.units import number

# In tok/s: a little faster than people read, and what is still worth a wait.
USABLE_TOK_S = 10
BEARABLE_TOK_S = 5
# A slower pick must score this much more, and a faster one must be this many times as fast.
WORTHWHILE_POINTS = 1.5
WORTHWHILE_SPEED = 1.5
NOTICEABLE_SPEED = 1.1
# A pick also shows the score by which it ranks, where that is this much lower than its own.
NOTICEABLE_POINTS = 1
# A faster pick is left out if it scores this far below the best.
MOST_POINTS_LOST = 12
MOST_FASTER = 2
LOSS_POINTS = {grade.name: grade.points for grade in GRADES}


class Listed(NamedTuple):
    role: str
    fit: FitEstimate
    why: str


def weighed(fit: FitEstimate) -> float:
    """The model's score, less what its quant costs and the margin of an estimate. 0 where it is not scored."""
    score = fit.setup.model.score
    if score is None:
        return 0
    points = score.score - score.margin - LOSS_POINTS.get(fit.setup.weights.loss or "", 0)
    return math.floor(points * 10 + 0.5) / 10


def frontier(fits: Sequence[FitEstimate]) -> list[FitEstimate]:
    """The scored ones that can be downloaded and that nothing beats on both counts, from the best and slowest."""
    unbeaten: list[FitEstimate] = []
    for fit in sorted(fits, key=lambda fit: (-weighed(fit), -fit.decode, fit.setup.model.id)):
        if weighed(fit) and not fit.lacks_gguf and (not unbeaten or fit.decode > unbeaten[-1].decode):
            unbeaten.append(fit)
    return unbeaten


def shortlist(fits: Sequence[FitEstimate], usable: float) -> list[Listed]:
    """The best at a `usable` speed, then faster ones, then better ones that cost speed or RAM."""
    unbeaten = frontier(fits)
    if not unbeaten:
        return []
    best = _best(fits, unbeaten, usable)
    at = unbeaten.index(best)
    better = [fit for fit in unbeaten[:at] if fit.decode >= BEARABLE_TOK_S]
    reason = "why.best"
    if best.decode < usable:
        reason = "why.all_slow"
    elif any(fit.decode >= usable for fit in better):
        reason = "why.best_held"
    first = Listed("best", best, message(reason, speed=number(usable)))
    others = [*_faster(best, unbeaten[at + 1 :]), *_better(best, better)]
    if not others:  # a single pick is no choice, so a smaller gain will do
        quicker = [fit for fit in unbeaten if fit.decode >= NOTICEABLE_SPEED * best.decode]
        near = [fit for fit in quicker if weighed(best) - weighed(fit) <= MOST_POINTS_LOST]
        others = [Listed("faster", fit, _why_faster(fit, best)) for fit in near[-1:] or quicker[:1]]
    return [first, *others]


def _best(fits: Sequence[FitEstimate], unbeaten: list[FitEstimate], usable: float) -> FitEstimate:
    """The best that the devices hold, unless one with offload is both better and faster."""
    held = frontier([fit for fit in fits if fit.decode >= usable and not fit.setup.offloads])
    least = held[0].decode if held else usable
    return next((fit for fit in unbeaten if fit.decode >= least), unbeaten[-1])


def _faster(best: FitEstimate, unbeaten: list[FitEstimate]) -> list[Listed]:
    listed: list[Listed] = []
    for fit in unbeaten:
        last, lost = listed[-1].fit if listed else best, weighed(best) - weighed(fit)
        if len(listed) == MOST_FASTER or lost > MOST_POINTS_LOST:
            break
        much_faster = [each for each in unbeaten if each.decode >= WORTHWHILE_SPEED * fit.decode]
        if much_faster and weighed(fit) - weighed(much_faster[0]) < WORTHWHILE_POINTS:  # it gains too little over that
            continue
        if fit.decode >= WORTHWHILE_SPEED * last.decode:
            listed.append(Listed("fastest" if listed else "faster", fit, _why_faster(fit, best)))
    return listed


def _why_faster(fit: FitEstimate, best: FitEstimate) -> str:
    times, points = rough(fit.decode / best.decode), number(weighed(best) - weighed(fit))
    return message("why.faster", times=times, points=points, best=best.setup.model.name)


def _better(best: FitEstimate, unbeaten: list[FitEstimate]) -> list[Listed]:
    """One that the devices hold with room to spare, and one with offload where that scores higher still."""
    roomy = [fit for fit in unbeaten if fit.verdict != "tight"]
    listed: list[Listed] = []
    for role, offloads in (("slower", False), ("stretch", True)):
        least = weighed(listed[-1].fit if listed else best) + WORTHWHILE_POINTS
        fit = next((each for each in roomy if each.setup.offloads == offloads and weighed(each) >= least), None)
        if fit is None:
            continue
        setup = fit.setup
        why = message(
            f"why.{role}",
            points=number(weighed(fit) - weighed(best)),
            best=best.setup.model.name,
            what=offload_words(setup.model.layers, setup.offload),
            ram=number(ram_gib(setup)),
        )
        listed.append(Listed(role, fit, why))
    return listed
