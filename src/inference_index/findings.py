"""What a rule reports."""

from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from collections.abc import Iterable

Level = Literal["error", "warning", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "note")


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing wrong at one place. Rules give the first five fields; the runner adds the rest."""

    rule: str
    path: str  # relative to the root
    pointer: str  # RFC 6901; empty for the whole file
    message: str
    hint: str = ""
    line: int | None = None
    level: Level = "error"
    waived: str | None = None  # the reason that index.toml gives

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def pointer(*parts: str | int) -> str:
    return "".join("/" + str(part).replace("~", "~0").replace("/", "~1") for part in parts)


def did_you_mean(word: str, known: "Iterable[str]") -> str:
    """A sentence that offers the closest known word, or nothing."""
    # difflib is slow over thousands of long ids, and one typo leaves either end of a word intact.
    half = len(word) // 2
    known = list(known)
    if len(known) > 200:
        known = [other for other in known if other.startswith(word[:half]) or other.endswith(word[half:])][:2000]
    close = get_close_matches(word[:200], known, n=1, cutoff=0.7)
    return f"Did you mean `{close[0]}`? " if close else ""
