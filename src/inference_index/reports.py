"""A report as headed tables, and its Markdown form, in which records' text stays text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_MARKDOWN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|!(?=\[)")
# A zero-width space keeps a forge from making a mention, a reference, a link or an emoji, and CI a command.
_ACTIVE = re.compile(r"[@#]|:(?=[/:\w])|(?<=www)\.|(?<=GH)-", re.IGNORECASE)


@dataclass(frozen=True)
class Section:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Report:
    lead: str
    sections: Sequence[Section]
    notes: Sequence[str] = ()


def markdown_text(text: str) -> str:
    text = "".join(character for character in " ".join(text.split()) if character.isprintable())
    text = _ACTIVE.sub("\\g<0>\u200b", _MARKDOWN.sub(r"\\\g<0>", text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def to_markdown(report: Report, rows: int | None = 60) -> str:
    """`rows` bounds each table, since forges cut a comment off at 65,536 characters."""

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(markdown_text, cells))} |"

    blocks = [f"**{markdown_text(report.lead)}**"]
    for section in report.sections:
        if section.rows:
            lines = [line(section.headers), "|---" * len(section.headers) + "|", *map(line, section.rows[:rows])]
            blocks += [f"### {markdown_text(section.title)}", "\n".join(lines)]
            if rows and len(section.rows) > rows:
                blocks.append(f"And {len(section.rows) - rows:,} more.")
    return "\n\n".join([*blocks, *map(markdown_text, report.notes)])
