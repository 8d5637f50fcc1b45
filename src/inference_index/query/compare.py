"""Comparing sides: what differs, then ratios for the points that match."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from inference_index.domain.figures import BY_KEY
from inference_index.domain.outcomes import OUTCOMES
from inference_index.query.pairing import CAVEATS, NOT_MEASURED, Pair, PairCell, pairs
from inference_index.query.sides import Side
from inference_index.readings.lengths import LENGTH_TOLERANCE
from inference_index.readings.noise import LARGE, TEST
from inference_index.readings.traits import Traits
from inference_index.reports import Report, Section
from inference_index.units import DASH, plural

LETTERS = "ABCD"
NOT_STATED = "not stated"
_FAILURES = ("failed", "incomplete")
METHOD = (
    "Points pair when their streams and cache state match, and their contexts and replies are within"
    f" {LENGTH_TOLERANCE:.0%}. Ratios are against A, and need the same number of devices, offload and speculation."
    f" The verdict is {TEST}. A difference above {LARGE:.0%} that it cannot confirm is inconclusive."
    " Estimated (≈) and doubted (?) figures give no ratio, nor does prefill above one stream."
)


def differences(sides: Sequence[Side]) -> list[list[str]]:
    """A row for each trait and each flag that differs: its name, then its value on each side."""
    facts = _differing([side["facts"] for side in sides], NOT_STATED)
    return facts + _differing([side["flags"] for side in sides], DASH)


def _differing(sides: list[Traits], absent: str) -> list[list[str]]:
    rows = []
    for name in dict.fromkeys(name for traits in sides for name in traits):
        values = [traits.get(name, absent) for traits in sides]
        if len(set(values)) > 1:
            rows.append([name, *values])
    return rows


def regressions(found: Sequence[Pair], percent: float) -> list[Pair]:
    """Pairs in which a side fails, or is slower than A by more than this and not within noise."""
    return [pair for pair in found if any(_regressed(pair, cell, percent) for cell in pair.cells)]


def _regressed(pair: Pair, cell: PairCell, percent: float) -> bool:
    figure = BY_KEY.get(pair.figure)
    if figure is None or (pair.warm and figure.phase == "prefill"):
        return False
    if cell.value is None:
        failed = cell.text not in (NOT_MEASURED, OUTCOMES["not_run"].label)
        return failed and pair.cells[0].value is not None
    if cell.barred in _FAILURES:
        return pair.cells[0].value is not None and pair.cells[0].barred not in _FAILURES
    if cell.ratio is None or cell.verdict == "within noise":
        return False
    return figure.gain(cell.ratio) * 100 < -percent


def comparison_json(sides: Sequence[Side]) -> dict[str, Any]:
    return {
        "sides": [{"id": side["id"], "title": side["title"]} for side in sides],
        "differences": [{"name": name, "values": values} for name, *values in differences(sides)],
        "pairs": [asdict(pair) for pair in pairs(sides)],
        "method": METHOD,
    }


def comparison_report(sides: Sequence[Side]) -> Report:
    letters, found, unlike = list(LETTERS[: len(sides)]), list(pairs(sides)), differences(sides)
    runs = [[letter, side["title"], side["id"]] for letter, side in zip(letters, sides, strict=True)]
    matched = sum(any(cell.ratio for cell in pair.cells) for pair in found)
    noted = [name for name in CAVEATS if any(name in pair.caveats for pair in found)]
    signs = {name: _sign(place) for place, name in enumerate(noted)}
    caveats = [f"{sign} {CAVEATS[name]}" for name, sign in signs.items()]
    return Report(
        f"{plural(matched, 'figure')} can be compared like for like. {_summary(sides, unlike)}",
        [
            Section("Runs", ["Side", "Run", "Id"], runs),
            Section("What differs", ["", *letters], unlike),
            Section("Points", ["Conditions", "Figure", *letters], [_line(pair, signs) for pair in found]),
        ],
        [*caveats, METHOD],
    )


def _summary(sides: Sequence[Side], unlike: list[list[str]]) -> str:
    names = [name.lower() for name, *_ in unlike if any(name in side["facts"] for side in sides)]
    if len(names) < len(unlike):
        names.append("launch flags")
    return f"They differ in {', '.join(names)}." if names else "Their records state no difference."


def _sign(place: int) -> str:
    """A footnote's. As in print, the signs are doubled once each has been used."""
    return "†‡§¶"[place % 4] * (place // 4 + 1)


def _line(pair: Pair, signs: dict[str, str]) -> list[str]:
    figure = BY_KEY.get(pair.figure)
    conditions = " ".join([pair.conditions, *(sign for name, sign in signs.items() if name in pair.caveats)])
    return [conditions, figure.heading if figure else "Outcome", *(cell.text for cell in pair.cells)]
