"""A raw file taken apart into the JSON objects in it and the lines of text around them."""

import gzip
import io
import json
import math
import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import charset_normalizer

from inference_index import limits
from inference_index.errors import RegistryError

# Per-token timings and generated text are nearly all of a large result, and no row needs them.
_BULK = re.compile(
    rb'"(?:itls|(?:requests_)?throughput_over_time)": ?\[[][\d\s.,eE+-]*\]'
    rb'|"generated_texts": ?\[(?>\s*+"(?>[^"\\]++|\\.)*+",?)*+\s*+\]'
)
_CONTROL = re.compile(
    r"(?>\x1b\[[0-9;?]*[ -/]*[@-~]|\x1b\][^\x07\n]{0,200}\x07|[\0-\x08\x0b\x0c\x0e-\x1f\ufeff]|```)++"
)
# Quote marks, comment marks, and the clock and level that llama.cpp puts before a line of its log.
_MARKS = re.compile(r"(?> *+(?:>+(?![\d=])|#+|//))*+ *(?:\d+\.\d\d\.\d{3}\.\d{3} [DIWE] +)?")
# A table drawn in box characters reads as one drawn in ASCII.
_CORNERS = "┌┬┐├┼┤└┴┘┏┳┓┡╇┩╭╮╰╯╞╪╡"
_BOX = str.maketrans("│┃║─━═" + _CORNERS, "|||---" + "+" * len(_CORNERS))
_OBJECT = re.compile(r'\{\s*+"[^"]')
_BROKEN_JSON = 100
_LINE_CHARS = 20_000


class Line(NamedTuple):
    number: int
    text: str
    level: int = 0  # how many `#` it opened with, as a comment or a Markdown heading

    @property
    def commented(self) -> bool:
        return self.level > 0


class Document(NamedTuple):
    line: int
    data: dict[str, Any]


@dataclass(frozen=True)
class Matches:
    """The lines that match one pattern, to look up by position."""

    lines: list[int]
    found: list[re.Match[str]]

    def __iter__(self) -> Iterator[tuple[int, re.Match[str]]]:
        return zip(self.lines, self.found, strict=True)

    def before(self, line: int) -> re.Match[str] | None:
        index = bisect_right(self.lines, line)
        return self.found[index - 1] if index else None

    def after(self, line: int) -> re.Match[str] | None:
        index = bisect_left(self.lines, line)
        return self.found[index] if index < len(self.found) else None

    def span(self, line: int) -> tuple[int, float]:
        """The stretch of the file around a line, from the match above it to just before the match below."""
        index = bisect_right(self.lines, line)
        first = self.lines[index - 1] if index else 0
        return first, self.lines[index] - 1 if index < len(self.lines) else math.inf

    def between(self, first: int, last: float) -> list[re.Match[str]]:
        return self.found[bisect_left(self.lines, first) : bisect_right(self.lines, last)]

    def text_before(self, line: int) -> str | None:
        match = self.before(line)
        return match[match.lastindex or 0] if match else None


@dataclass
class RawText:
    lines: list[Line]
    documents: list[Document]
    warnings: list[str]
    taken_tables: set[int] = field(default_factory=set)  # by the header's line
    read_by: set[str] = field(default_factory=set)  # the importers that have found something so far

    def take(self, wanted: Callable[[dict[str, Any]], object]) -> list[Document]:
        """Remove and return an importer's own objects, so that those left over can be reported."""
        taken = [document for document in self.documents if wanted(document.data)]
        self.documents = [document for document in self.documents if not wanted(document.data)]
        return taken

    @cached_property
    def lowered(self) -> str:
        return "\n".join(line.text for line in self.lines).lower()

    def holding(self, *words: str) -> "RawText":
        """The lines that hold one of these lower-case words. On a long log, this is far quicker than a pattern."""
        present = [word for word in words if word in self.lowered]
        if not present:
            return replace(self, lines=[])
        is_held = re.compile("|".join(map(re.escape, present))).search
        return replace(self, lines=[line for line in self.lines if is_held(line.text.lower())])

    def find(self, pattern: str) -> Matches:
        search = re.compile(pattern).search
        hits = [(line.number, match) for line in self.lines if (match := search(line.text))]
        return Matches([number for number, _ in hits], [match for _, match in hits])

    def headings(self) -> Matches:
        """Markdown headings. Where most lines are marked, the marks are a pasted comment instead."""
        marked = [line for line in self.lines if line.commented]
        if len(marked) * 2 >= len(self.lines):
            marked = []
        return replace(self, lines=marked).find(r"^\w.{0,79}$")


def open_source(data: bytes) -> RawText:
    text = _CONTROL.sub("", _decode(data))
    text = re.sub(r"\r++\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")  # as copied from a web page
    if text.count("\n") > limits.IMPORT_LINES:
        raise RegistryError(f"more than the limit of {limits.IMPORT_LINES:,} lines; import it in parts")
    if text.count(",") + text.count("[") + text.count("{") > limits.IMPORT_VALUES:
        raise RegistryError(f"more than the limit of {limits.IMPORT_VALUES:,} values; import it in parts")
    text, levels = _without_marks(text.translate(_BOX))
    documents, rest, warnings = _split_json(text)
    lines = [
        Line(number, line[-_LINE_CHARS:].strip(" "), levels.get(number, 0))
        for number, line in enumerate(rest.split("\n"), 1)
        if line.strip()
    ]
    return RawText(lines, documents, warnings)


def _decode(data: bytes) -> str:
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.IMPORT_BYTES + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise RegistryError(f"the gzip data is damaged or cut short ({error})") from None
    if len(data) > limits.IMPORT_BYTES:
        raise RegistryError(f"larger than the limit of {limits.IMPORT_BYTES // limits.MIB} MiB for a raw result")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise RegistryError("this is a workbook or a zip archive; save the sheet as CSV, or unpack the archive")
    data = _BULK.sub(lambda bulk: b'"omitted": null' + b"\n" * bulk[0].count(b"\n"), data)
    with suppress(UnicodeDecodeError):  # valid UTF-8 is UTF-8, however odd its letters
        return data.decode()
    # No bound on "mess": logs are full of escape codes and progress bars.
    encodings = ["utf_16", "utf_32", "cp1252", "latin_1"]
    return str(charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=float("inf")).best() or "")


def _without_marks(text: str) -> tuple[str, dict[int, int]]:
    """Text without indentation, quote marks and comment marks, and the number of `#` that opened each line."""
    lines = text.split("\n")
    levels = {}
    for index, line in enumerate(lines):
        if marks := _MARKS.match(line):
            lines[index] = line[marks.end() :]
            if "#" in marks[0]:
                levels[index + 1] = marks[0].count("#")
    return "\n".join(lines), levels


def _split_json(text: str) -> tuple[list[Document], str, list[str]]:
    """Lift out each outermost object, so that JSON Lines, arrays and the unclosed array of a killed run read alike."""
    documents, rest, warnings = [], [], list[str]()
    decoder = json.JSONDecoder(strict=False)
    kept = position = 0
    line = 1
    while opening := _OBJECT.search(text, position):
        start = opening.start()
        line += text.count("\n", position, start)
        try:
            data, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            warnings.append(f"line {line}: skipped JSON that is broken or cut short (see line {error.lineno})")
            if len(warnings) > _BROKEN_JSON:
                raise RegistryError(f"more than {_BROKEN_JSON} broken JSON objects; {warnings[0]}") from None
            # In JSON Lines, the fault of one line shows on the next, which may be sound.
            position = text.rfind("\n", start, error.pos) + 1 or max(opening.end(), error.pos)
        except (RecursionError, ValueError):
            raise RegistryError(f"line {line}: the JSON is nested too deeply or holds an endless number") from None
        else:
            documents.append(Document(line, data))
            rest += [text[kept:start], "\n" * text.count("\n", start, position)]
            kept = position
        line += text.count("\n", start, position)
    return documents, "".join([*rest, text[kept:]]), warnings
