"""A record's fields as they were submitted: a tree, and a table for rows."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from markupsafe import Markup

from inference_index.site.fragments import escape, outlink, table

_COLUMNS = 60


@lru_cache(maxsize=4096)
def _term(key: str) -> str:
    return f"<dt>{escape(key.replace('_', ' '))}</dt><dd>"


@lru_cache(maxsize=8192, typed=True)
def _scalar(value: str | float | None) -> str:
    if isinstance(value, str):
        return str(outlink(value)) if value.startswith("http") else escape(value)
    if value is None:
        return '<span class="dim">Unknown</span>'
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value + 0:,}".removesuffix(".0")  # + 0: the cache takes -0.0 for 0.0, so both must read alike


def _value(value: Any, key: str = "") -> str:
    kind = type(value)
    if kind is not dict and kind is not list:
        return str(value) if kind is int and key.endswith(("port", "_id")) else _scalar(value)
    if not value:
        return '<span class="dim">None</span>'
    if kind is dict:
        return _fields(value)
    return _value(value[0]) if len(value) == 1 else f"<ol><li>{'</li><li>'.join(map(_value, value))}</li></ol>"


def _fields(fields: Mapping[str, Any]) -> str:
    parts = ["<dl>"]
    for key, value in fields.items():
        parts += _term(key), _scalar(value) if type(value) is str else _value(value, key), "</dd>"
    return "".join(parts) + "</dl>"


def field_tree(fields: Mapping[str, Any], without: Sequence[str] = ()) -> Markup:
    kept = {key: value for key, value in fields.items() if key not in without} if without else fields
    return Markup(f'<div class="fields">{_fields(kept)}</div>')


def _folded(value: Any) -> str:
    if not (isinstance(value, (dict, list)) and value):
        return _value(value)
    return f'<details><summary>{len(value)} entries</summary><div class="fields">{_value(value)}</div></details>'


def rows_table(rows: Sequence[Mapping[str, Any]]) -> Markup:
    """Long lists inside a row stay folded."""
    headers, columns = [], []
    for key in list(dict.fromkeys(chain.from_iterable(rows)))[:_COLUMNS]:
        values = [row.get(key) for row in rows]
        numeric = {str, list, dict}.isdisjoint(map(type, values))
        headers.append("#" * numeric + key.replace("_", " ").lstrip("#"))
        opening, shown = ('<td class="num">', _scalar) if numeric else ("<td>", _folded)
        columns.append([f"{opening}{cell}</td>" for cell in map(shown, values)])
    return table(headers, [f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True)], "Rows as submitted")
