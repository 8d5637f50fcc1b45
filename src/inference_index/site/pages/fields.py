"""A record's fields as they were submitted: a tree, and a table for rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from inference_index.readings.sources import web_url
from inference_index.site.views import Heading

_COLUMNS = 60
_FOLDED = 3  # so many unknown fields of one object are folded away


class Node(NamedTuple):
    """A value that is more than plain text. It has fields, entries or a url, or none for an empty list or object."""

    fields: Sequence[tuple[str, "Shown"]] = ()
    unknown: Sequence[str] = ()  # the names of the fields that are folded away
    entries: Sequence["Shown"] = ()
    url: str = ""


Shown = Node | str | None


@dataclass(frozen=True)
class RowsTable:
    headings: list[Heading]
    rows: list[list[tuple[Shown, bool]]]  # each value, with whether its column is numeric
    unknown: list[str]  # the columns that no row fills


def tree_of(fields: Mapping[str, Any], without: Sequence[str] = ()) -> Node:
    kept = [(key.replace("_", " "), _value(value, key)) for key, value in fields.items() if key not in without]
    unknown = [name for name, value in kept if value is None]
    if len(unknown) < _FOLDED:
        return Node(fields=kept)
    return Node(fields=[(name, value) for name, value in kept if value is not None], unknown=unknown)


def rows_table(rows: Sequence[Mapping[str, Any]]) -> RowsTable:
    named = dict.fromkeys(chain.from_iterable(rows))
    filled = {key for row in rows for key, value in row.items() if value is not None}
    keys = [key for key in named if key in filled][:_COLUMNS]
    wordy = {key for row in rows for key, value in row.items() if isinstance(value, (str, list, dict))}
    headings = [Heading(key.replace("_", " "), key not in wordy) for key in keys]
    cells = [[(_value(row.get(key)), key not in wordy) for key in keys] for row in rows]
    return RowsTable(headings, cells, [key.replace("_", " ") for key in named if key not in filled])


def _value(value: Any, key: str = "") -> Shown:
    if isinstance(value, str):
        return Node(url=value) if web_url(value) else value
    if value is None:
        return None
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, (int, float)):
        return str(value) if key.endswith(("port", "_id")) else f"{value + 0:,}".removesuffix(".0")  # + 0: -0.0 is 0
    if isinstance(value, dict):
        return tree_of(value)
    return _value(value[0]) if len(value) == 1 else Node(entries=[_value(each) for each in value])
