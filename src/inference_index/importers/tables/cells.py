"""Numbers as people and spreadsheets write them: `130,560`, `128k`, `3.057,9`, `1 234`, `42.7 s ± 0.3`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from inference_index import limits
from inference_index.errors import RegistryError
from inference_index.units import DIGITS, number_readings

_UNKNOWN = re.compile(r"[-–—−?.\s]*|#?n/?a|nan|null|none|nil|unknown|not measured|tbd|\\n|<na>|â€[”“]")
_SUMMARY = re.compile(r"(?i)(?:grand )?(?:totals?|sum|mean|average|avg|median):?")
_DIGITS = rf"{DIGITS}(?>\s(?=\d{{3}}(?!\d)){DIGITS})*+"  # in a cell, spaces may group the thousands
_CELL = re.compile(
    rf"['~≈+ ]*(?P<digits>{_DIGITS})\s*(?P<unit>%|[a-zμ/]*)(?:(?<=[km]) (?:tokens?|tok/s|t/s))?"
    rf"(?:\s*\(?(?:±|â±|\+/-|\+-)\s*(?P<spread>{_DIGITS})\s*(?P<late_unit>[a-zμ/]*)\)?)?[*†‡]*"
)
# After a number: words in brackets or after a dash, a count of samples, or a symbol such as a medal.
_REMARK = re.compile(
    r"\s*(?:\((.*)\)(?: n ?= ?\d+)?|\[(.*)\]|(?:\s[-–—]|[,;:])\s+([^\W\d].*)|\s(n ?= ?\d+)|[^\w\s%.,'’/+-]+)[^\w%]*"
)
RATE_UNIT = re.compile(r"tps|(?:t|tk|toks?|tokens?)/s(?:ec)?")
_SYMBOLS = re.compile(r"^[\u2580-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff\s]+")
_RATE_IN_WORDS = re.compile(r"(?:tokens?|toks?)(?: per | ?/ ?)s(?:ec(?:ond)?)?\b")


class NumberCell(NamedTuple):
    digits: str
    unit: str
    spread: str | None
    remark: str | None = None


def is_unknown(text: str) -> bool:
    return bool(_UNKNOWN.fullmatch(text.lower()))


def is_summary(cells: list[str]) -> bool:
    return bool(_SUMMARY.fullmatch(next(filter(None, cells), "")))


def split_cell(text: str) -> NumberCell | None:
    match = _CELL.fullmatch(_RATE_IN_WORDS.sub("tok/s", text.lower()[:100]))
    if not match:
        return None
    unit = (match["unit"] or match["late_unit"] or "").replace("μ", "u")
    return NumberCell(match["digits"], unit, match["spread"])


def without_symbols(text: str) -> str:
    """Without the ticks, medals and bullets that it opens with."""
    return _SYMBOLS.sub("", text)


def split_remarked(text: str) -> NumberCell | None:
    """A number that may have a remark beside it, as in `16 (best)`."""
    text = without_symbols(text[:200])
    if cell := split_cell(text):
        return cell
    for end in range(1, min(len(text), 50)):
        if (after := _REMARK.fullmatch(text, end)) and (cell := split_cell(text[:end])):
            return cell._replace(remark=after[after.lastindex] if after.lastindex else None)
    return None


def decimal_mark(figures: Iterable[str], counts: Iterable[str] = ()) -> str | None:
    """The one mark that these numbers show. In a count, a mark before three digits groups thousands."""
    marks = {mark for found in map(number_readings, figures) if len(found) == 1 for mark in found}
    if not marks:
        marks = {mark for digits in counts if (mark := _mark_of_count(digits))}
    return marks.pop() if len(marks) == 1 else None


def _mark_of_count(digits: str) -> str | None:
    """Of `8.192`, a comma: only under that decimal mark is it a whole number."""
    found = number_readings(digits)
    whole_under = [mark for mark, reading in found.items() if reading % 1 == 0]
    return whole_under[0] if len(found) == 2 and len(whole_under) == 1 else None


def value(digits: str, mark: str | None, whole: bool = False) -> float:
    found = number_readings(digits)
    if whole:
        found = {key: reading for key, reading in found.items() if reading % 1 == 0}
    values = {found[mark]} if mark and mark in found else set(found.values())
    if not values:
        raise RegistryError("is not a whole number" if whole else "is not a number")
    if len(values) > 1:
        raise RegistryError(f"could be {found['.']:g} or {found[',']:g}; say which with --decimal . or --decimal ,")
    if (reading := values.pop()) >= limits.NUMBER:
        raise RegistryError("is too large")
    return reading
