"""Reading and writing numbers the same way on every surface."""

import math
import re
from collections.abc import Iterable
from functools import lru_cache

from inference_index import limits
from inference_index.errors import RegistryError

DASH = "—"
GIB = 1 << 30

# The digits of one number, with any marks between them. Spaces are left to readers that know where a number ends.
# A group that repeats possessively must be atomic: before Python 3.11.5, a failed turn of any other kept what it took.
DIGITS = r"(?:[0-9]|[.,](?=[0-9]))(?>[0-9]|[.,_'’](?=[0-9]))*+(?:[eE][-+]?[0-9]{1,3})?"
_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{3}})+|[1-9]\d?(?:{0}\d\d)+{0}\d{{3}}"  # in threes, or the Indian way
_BY_DECIMAL_MARK = {
    mark: re.compile(rf"(?=[.,]?\d)(?:{_GROUPED.format(group)}|\d*)(?:[{mark}]\d+)?(?:[eE][-+]?\d{{1,3}})?")
    for mark, group in ((".", "[,_]"), (",", "[._]"))
}
_TOKENS = re.compile(rf"(?P<digits>{DIGITS}) ?(?P<unit>[km]?)")
TOKEN_UNITS = {"": 1, "k": 1024, "m": 1024**2}


def number_readings(digits: str) -> dict[str, float]:
    """The value under each decimal mark that makes a well-formed number of these digits: `1,234` has two."""
    digits = re.sub(r"[\s'’]", "_", digits)
    found = {}
    for mark, pattern in _BY_DECIMAL_MARK.items():
        if pattern.fullmatch(digits):
            found[mark] = float(re.sub(rf"[^\d{mark}eE+-]", "", digits).replace(",", "."))
    return found


def parse_number(digits: str, mark: str = ".") -> float | None:
    """`1,234.5`, `1.234,5` or `0,5`. `mark` is the decimal mark where the digits allow either."""
    found = number_readings(digits)
    return found.get(mark, next(iter(found.values()), None))


def parse_tokens(text: str) -> int:
    """A token count such as `4096`, `130,560` or `128k`, where k is 1,024."""
    match = _TOKENS.fullmatch(text.strip().lower())
    amount = parse_number(match["digits"]) if match else None
    if match and amount is not None and amount < limits.NUMBER:
        is_whole = amount.is_integer() and "." not in text  # 4.000 may be 4 or 4,000
        if match["unit"] or is_whole:
            return round(amount * TOKEN_UNITS[match["unit"]])
    raise RegistryError(f"{text!r} is not a token count; write it like 4096 or 128k")


def half_up(value: float) -> float:
    """Nudged so that 20.25 rounds to 20.3, as it does in a browser and by hand."""
    return math.nextafter(value, math.inf) if value % 1 else value


@lru_cache(maxsize=4096)  # a page shows each figure several times
def number(value: float | None, decimals: int = 1) -> str:
    """v1's table format: thousands separators, at most one decimal, and a dash for unknown."""
    if value is None:
        return DASH
    text = f"{half_up(value) + 0:,.{decimals}f}"
    if "." in text:
        text = text.rstrip("0").rstrip(".")
    return f"{value:.1g}" if text == "0" and value else text  # a slow run is not a zero


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_backticks(names: Iterable[str]) -> str:
    """Names as a message lists them; empty where there are none."""
    return ", ".join(f"`{name}`" for name in names)
