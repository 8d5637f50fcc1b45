"""The HTML that every page repeats many times, built without Jinja because that is three times as quick."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from html import escape
from typing import Any

from markupsafe import Markup

from inference_index.analysis.display import shown_status
from inference_index.analysis.listing import Cell
from inference_index.analysis.points import Figure, Point
from inference_index.analysis.sources import web_url
from inference_index.analysis.sweep import SweepReading
from inference_index.units import DASH, number

_UNKNOWN = '<span class="dim">Unknown</span>'
_TONES = {
    **dict.fromkeys(("validated", "verified", "fits"), "good"),
    **dict.fromkeys(("warm", "warning", "tight", "superseded", "doubted"), "warn"),
    **dict.fromkeys(("error", "failed", "no", "disputed"), "bad"),
    "cold": "cool",
}


def tag(word: str, tone: str | None = None) -> Markup:
    return Markup(f'<span class="tag {tone or _TONES.get(word, "plain")}">{escape(word)}</span>')


def outlink(url: object, text: object = None) -> Markup:
    """A link where the address is http(s), else text."""
    label = escape(str(text or url or DASH))
    return Markup(f'<a href="{escape(str(url))}" rel="nofollow">{label}</a>' if web_url(url) else label)


def ticks(message: str) -> Markup:
    """A finding's words, with what stands in backticks as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(message)))


def table(headers: Iterable[str], rows: Iterable[str], label: str) -> Markup:
    """`rows` are HTML. A header with a leading # is numeric."""
    head = "".join(
        f'<th class="num">{escape(name[1:])}</th>' if name.startswith("#") else f"<th>{escape(name)}</th>"
        for name in headers
    )
    return Markup(
        f'<div class="scroll" tabindex="0" role="group" aria-label="{escape(label)}"><table>'
        f"<thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table></div>"
    )


def listing_row(link: Markup, record_id: str, headers: Sequence[str], cells: Sequence[Cell]) -> str:
    parts = [f'<tr><td class="name">{link}<small class="id">{escape(record_id)}</small></td>']
    for header, cell in zip(headers, cells, strict=True):
        opening = '<td class="num">' if header.startswith("#") else "<td>"
        detail = f"<small>{escape(cell.detail)}</small>" if cell.detail else ""
        parts.append(f"{opening}{escape(cell.text)}{detail}</td>")
    return "".join(parts) + "</tr>"


def figure(point: Point, name: Figure) -> Markup:
    """A figure with its mark: ≈ for an estimate, ? for a doubt, and grey for one that does not rank."""
    text = number(point.value(name))
    if doubt := point.doubt(name):
        return Markup(f'<span class="doubted" title="{escape(doubt.message)}">{text} ?</span>')
    if name in point.estimated:
        return Markup(f'<span class="dim">≈ {text}</span>')
    return Markup(
        f'<span class="dim">{text}</span>' if point.cache == "warm" and point.unranked(name) == "warm" else text
    )


def context_cell(point: Point) -> str:
    configured = "<small>configured</small>" if point.reads_configured else ""
    return f'<td class="num">{0 if point.starts_empty else figure(point, "context_tokens")}{configured}</td>'


def speed_table(reading: SweepReading, limit: int | None = None) -> Markup:
    """The measured-speed table, with only the optional columns that this sweep fills."""
    points = reading.points[:limit]
    shares = [reading.ceiling_share(point) for point in points]
    optional: dict[str, list[Any]] = {
        "#Total decode tok/s": [
            figure(point, "decode_tok_s_total") if (point.concurrency or 1) > 1 else None for point in points
        ],
        "#Share of ceiling": [share and f"{share:.0%}" for share in shares],
        "#Peak GiB": [point.peak_vram_gb and figure(point, "peak_vram_gb") for point in points],
        "#Draw W": [point.power_w and number(point.power_w) for point in points],
    }
    filled = {header: cells for header, cells in optional.items() if any(cells)}
    if totals := filled.get("#Total decode tok/s"):
        totals[:] = [figure(point, "decode_tok_s_total") for point in points]
    rows = []
    for index, point in enumerate(points):
        cells = [figure(point, name) for name in ("prefill_tok_s", "decode_tok_s_per_stream", "ttft_ms_p50")]
        numbers = "".join(
            f'<td class="num">{cell or DASH}</td>' for cell in (*cells, *(c[index] for c in filled.values()))
        )
        status = shown_status(point)
        rows.append(
            f'<tr><td class="num dim">{index + 1}</td><td class="num">{number(point.concurrency)}</td>'
            f"{context_cell(point)}<td>{tag(point.cache)}</td>{numbers}"
            f"<td>{escape(status) if point.outcome == 'ok' else tag(status, 'bad')}</td></tr>"
        )
    headers = ["#Row", "#Concurrency", "#Context", "Cache", "#Prefill tok/s", "#Decode tok/s per stream", "#TTFT ms"]
    return table([*headers, *filled, "Status"], rows, "Measured speed")


@lru_cache(maxsize=4096)
def _label(key: str) -> str:
    return escape(key.replace("_", " "))


@lru_cache(maxsize=4096)
def _text(value: str) -> str:
    return str(outlink(value)) if value.startswith("http") else escape(value)


def _value(value: Any, key: str = "") -> str:
    if isinstance(value, str):
        return _text(value)
    if value is None:
        return _UNKNOWN
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return str(value) if key.endswith(("port", "_id")) else f"{value:,}".removesuffix(".0")
    if not value:
        return '<span class="dim">None</span>'
    if isinstance(value, dict):
        return _fields(value)
    if len(value) == 1:
        return _value(value[0])
    return f"<ol>{''.join(f'<li>{_value(item)}</li>' for item in value)}</ol>"


def _fields(fields: Mapping[str, Any]) -> str:
    return (
        f"<dl>{''.join([f'<dt>{_label(key)}</dt><dd>{_value(value, key)}</dd>' for key, value in fields.items()])}</dl>"
    )


def field_tree(fields: Mapping[str, Any], without: Sequence[str] = ()) -> Markup:
    kept = {key: value for key, value in fields.items() if key not in without}
    return Markup(f'<div class="fields">{_fields(kept)}</div>')


def rows_table(rows: Sequence[Mapping[str, Any]]) -> Markup:
    """Rows as they were submitted. Long lists inside a row stay folded."""

    def cell(row: Mapping[str, Any], key: str) -> str:
        value = row.get(key)
        if isinstance(value, dict | list) and value:
            folded = f'<summary>{len(value)} entries</summary><div class="fields">{_value(value)}</div>'
            return f"<td><details>{folded}</details></td>"
        return f"<td>{_value(value)}</td>" if key in words else f'<td class="num">{_value(value)}</td>'

    keys = list(dict.fromkeys(key for row in rows for key in row))[:60]
    words = {key for row in rows for key, value in row.items() if isinstance(value, str | list | dict)}
    headers = [("" if key in words else "#") + key.replace("_", " ").lstrip("#") for key in keys]
    return table(
        headers, (f"<tr>{''.join([cell(row, key) for key in keys])}</tr>" for row in rows), "Rows as submitted"
    )
