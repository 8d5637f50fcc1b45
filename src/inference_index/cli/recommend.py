"""`index recommend`: its document for a terminal, within 120 columns."""

import re
import textwrap
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click

from inference_index.advice.ask import ask_recommend
from inference_index.advice.document import Document
from inference_index.advice.messages import dollars, message, rough, wait_words
from inference_index.advice.shortlist import NOTICEABLE_POINTS
from inference_index.cli.asking import WIDTH, answer, decode_cell, question_options
from inference_index.cli.options import format_option
from inference_index.cli.output import echo, echo_json, echo_table, one_line, say
from inference_index.units import DASH, number, plural

_ROWS = 15
_UNPRICED_NAMED = 8
_NAME_WIDTH = 34


@click.command("recommend")
@question_options("recommend")
@click.option(
    "--limit",
    type=click.IntRange(1),
    help=f"At most this many.  [default: {_ROWS} of each group in a table; all as JSON]",
)
@format_option("text", "json")
def command(root: Path | None, limit: int | None, output: str, **typed: Any) -> None:
    """Say which models are worth running on a device, or with --model or --budget what to buy. By default, here.

    With --model, --concurrency and a serving engine or a request's lengths, it lists the cheapest setups to rent.
    """
    found = answer(ask_recommend, "recommend", root, typed)
    if output == "json":
        echo_json(found | {"picks": found["picks"][:limit]})
    if output == "text" and found.get("nearest"):
        _paragraph(found["summary"])
        _echo_sizing(found, found["nearest"], limit or _ROWS)
    elif not (found["picks"] or found.get("shortlist")):
        say(found["summary"])
    elif output == "text":
        _paragraph(found["summary"])
        if "curves" in found:
            _echo_sizing(found, found["picks"], limit or _ROWS)
        elif "unpriced" in found:
            _echo_purchases(found, limit or _ROWS, one_model=bool(typed["model"] or typed["config"]))
        else:
            _echo_models(found, limit)
        echo("≈ marks a prediction, with its 80% range.")


def _echo_command(command: str) -> None:
    """A long line goes on after a backslash, so that it can still be pasted into a shell."""
    for whole in command.splitlines():
        first, *options = re.split(r" (?=--?[a-z])", whole)
        line = f"  {first}"
        for option in options:
            if len(line) + len(option) + 3 > WIDTH:
                echo(f"{line} \\")
                line = "   "
            line += f" {option}"
        echo(line)


def _paragraph(text: str, indent: str = "") -> None:
    echo(textwrap.fill(one_line(text), WIDTH, initial_indent=indent, subsequent_indent=indent))


def _echo_models(found: Document, limit: int | None) -> None:
    for pick in found["shortlist"]:
        context = f"up to {number(pick['largest_context'])} tokens"
        _echo_listed(pick, f"{_weights_words(pick)}, {decode_cell(pick['speed'])}", [context])
    picks = found["picks"]
    featured = [pick for pick in picks if pick["featured"]]
    shown = featured if featured and not limit else picks
    count = _echo_groups([(pick["group"], _model_cells(pick)) for pick in shown], limit or _ROWS)
    echo()
    _paragraph(f"{found['order']} Nothing here beats a model with * on both score and speed.")
    _echo_credit(picks)
    if count < len(picks):
        echo(f"This shows {count} of the {len(picks)} models; --limit {len(picks)} shows all.")
    echo("`index fit --hardware NAME --model NAME --precision NAME` gives the command for one of these.")


def _echo_purchases(found: Document, limit: int, *, one_model: bool) -> None:
    for pick in found["shortlist"]:
        purchase = pick["purchase"]
        heading = f"{pick['hardware_name']}, ${number(purchase['total_usd'], 0)}"
        runs = f"{_weights_words(pick)} at {decode_cell(pick['speed'])}"
        prefill = pick["speed"]["prefill_tok_s"] and f"prompts at {_prefill_cell(pick)} tok/s"
        ram = purchase["ram_gib"] and f"needs {purchase['ram_gib']} GiB of RAM"
        power = purchase["power_w"] and f"{number(purchase['power_w'], 0)} W"
        _echo_listed(pick, heading, [prefill, ram, power], runs, _price_sentence(pick))
    picks = found["picks"]
    rows = [(pick["run_mode"] if one_model else pick["group"], _purchase_cells(pick, one_model)) for pick in picks]
    count = _echo_groups(rows, limit)
    echo()
    _paragraph(found["order"])
    if count < len(picks):
        echo(f"This shows {count} of the {len(picks)} setups; --limit shows more.")
    _paragraph(
        "A total counts an allowance for the computer around a card; --host-usd sets it, and 0 leaves it out."
        " --price sets your own price. Watts are the devices' rated power."
    )
    if unpriced := found["unpriced"]:
        names = ", ".join(unpriced[:_UNPRICED_NAMED])
        more = " and others, which --format json names" if len(unpriced) > _UNPRICED_NAMED else ""
        _paragraph(f"No current price is known for {plural(len(unpriced), 'device')}: {names}{more}.")
    _echo_credit(found["shortlist"])


def _echo_listed(pick: Document, heading: str, facts: list[str | None], *lines: str) -> None:
    echo()
    _paragraph(f"{pick['label']}: {heading}")
    loss = pick["quant_loss"] and f"{pick['quant_loss']} quant loss"
    facts = [_score_words(pick), loss, f"{pick['kv_cache_type']} KV cache", *facts]
    if pick["verdict"] == "tight":
        facts.append("a tight fit")
    if pick["adjusted_by"]:
        facts.append(f"speed adjusted by {plural(len(pick['adjusted_by']), 'run')} here")
    notes = [note["text"] for note in pick["notes"] if note["kind"] not in ("coarse", "prompt_cache")]
    for line in (pick["why"], *lines, f"{', '.join(filter(None, facts))}.", *notes):
        _paragraph(line, "  ")
    _echo_command(pick["command"] or "")


def _echo_credit(picks: list[Document]) -> None:
    newest = dict(sorted((pick["quality"]["source"], pick["quality"]["date"]) for pick in picks if pick["quality"]))
    if newest:
        _paragraph(f"Scores: {'; '.join(f'{source} ({date})' for source, date in newest.items())}.")
    if listed := [pick["file_listed"] for pick in picks if pick["file_listed"]]:
        echo(f"Files and their sizes are as listed on {min(listed)}.")


def _weights_words(pick: Document) -> str:
    return " ".join(filter(None, (pick["model_name"], pick["precision"])))


def _price_sentence(pick: Document) -> str:
    price, host_usd = pick["price"], pick["purchase"]["host_usd"]
    amount = "–".join(dict.fromkeys(f"${number(price[end], 0)}" for end in ("low", "high")))
    source = price["source"] and (urlsplit(price["source"]).hostname or price["source"])
    known = "; ".join(filter(None, (price["date"], price["trust"], source)))
    host = f", and ${number(host_usd, 0)} for the computer" if host_usd else ""
    return f"{amount} {price['kind']}{f' ({known})' if known else ''}{host}."


def _echo_sizing(found: Document, picks: list[Document], limit: int) -> None:
    rows = [_sizing_cells(pick) for pick in picks[:limit]]
    echo()
    echo_table(list(rows[0]), [list(cells.values()) for cells in rows])
    first = picks[0]
    if first["command"]:
        where = f" on each of {first['replicas']} replicas, behind a load balancer" if first["replicas"] > 1 else ""
        echo(f"\nTo start the first{where}:")
        _echo_command(first["command"])
    for note in first["notes"]:
        _paragraph(note["text"])
    echo()
    _paragraph(found["order"])
    if limit < len(picks):
        echo(f"This shows {limit} of the {len(picks)} setups; --limit shows more.")
    quoted = [pick["cost"] for pick in picks[:limit] if pick["cost"] and pick["cost"]["rent_date"]]
    if quoted:
        months = sorted(cost["rent_date"][:7] for cost in quoted)
        dates = " to ".join(dict.fromkeys([months[0], months[-1]]))
        sources = ", ".join(dict.fromkeys(cost["rent_source"] for cost in quoted))
        _paragraph(f"Rents are on-demand medians of {dates}, from {sources}. --rent sets your own.")
    echo("--format json has every setup's command.")


def _sizing_cells(pick: Document) -> dict[str, str]:
    speed, cost = pick["speed"], pick["cost"] or {}
    split = "TP" if pick["tensor_parallel"] == pick["devices"] else "PP"
    cache = "" if pick["kv_cache_type"] == "f16" else f", {pick['kv_cache_type']} KV"
    return {
        "Device": _cut(pick["device_name"].removeprefix("NVIDIA "), 24),
        "GPUs": number(pick["total_devices"]),
        "Replicas": f"{pick['replicas']} × {split}{pick['devices']}",
        "Precision": f"{pick['precision']}{cache}",
        "Each user": decode_cell(speed),
        "First token": wait_words(speed["ttft_ms"]["value"] / 1000, speed["ttft_basis"]),
        "$/hour": dollars(cost["usd_per_hour"]) if cost else DASH,
        "$/M out": f"≈ {dollars(cost['usd_per_million_output_tokens'])}" if cost else DASH,
    }


def _echo_groups(rows: list[tuple[str, dict[str, str]]], limit: int) -> int:
    """A table for each group, without its empty columns. Returns how many rows it printed."""
    count = 0
    for group in dict.fromkeys(name for name, _ in rows):
        if shown := [cells for name, cells in rows if name == group][:limit]:
            echo(f"\n{message(f'group.{group}')}")
            headers = [name for name in shown[0] if any(cells[name] != DASH for cells in shown)]
            echo_table(headers, [[cells[name] for name in headers] for cells in shown])
            count += len(shown)
    return count


def _cut(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"


def _score_cell(pick: Document) -> str:
    quality = pick["quality"]
    if not quality:
        return DASH
    return f"≈ {quality['score']:.0f}" if quality["estimated"] else f"{quality['score']:.1f}"


def _score_words(pick: Document) -> str:
    """With the figure by which it ranks, since the reason for a pick compares those."""
    quality = pick["quality"]
    if not quality:
        return "Not scored"
    if quality["score"] - quality["weighed"] < NOTICEABLE_POINTS:
        return f"Score {_score_cell(pick)}"
    return f"Score {_score_cell(pick)} (ranked as {quality['weighed']:.1f})"


def _prefill_cell(pick: Document) -> str:
    speed = pick["speed"]
    if not speed["prefill_tok_s"]:
        return DASH
    rate = speed["prefill_tok_s"]["value"]
    return f"≈ {rough(rate)}" if speed["prefill_basis"] == "predicted" else number(rate, 0)


def _model_cells(pick: Document) -> dict[str, str]:
    offload = pick["offload"]
    scores = ", ".join(f"{each['leaderboard']} {number(each['score'])}" for each in pick["scores"])
    return {
        "Model": _cut(pick["model_name"], 28) + (" *" if pick["unbeaten"] else ""),
        "Score": _score_cell(pick),
        "Precision": pick["precision"] or DASH,
        "Quant loss": pick["quant_loss"] or DASH,
        "KV cache": DASH if pick["kv_cache_type"] == "f16" else pick["kv_cache_type"],
        "Fit": f"+{number(offload['ram_gib'], 0)} GiB RAM" if offload else pick["verdict"],
        "Generation": decode_cell(pick["speed"]),
        "Context": number(pick["largest_context"]),
        "Scores": _cut(scores, 12) or DASH,
    }


def _purchase_cells(pick: Document, one_model: bool) -> dict[str, str]:
    price, purchase = pick["price"], pick["purchase"]
    cells = {
        "Device": _cut(pick["hardware_name"].replace("GeForce ", "").replace("NVIDIA ", ""), _NAME_WIDTH),
        "Model": DASH if one_model else _cut(_weights_words(pick), 26),
        "RAM GiB": number(purchase["ram_gib"]) if purchase["ram_gib"] else DASH,
        "Generation": decode_cell(pick["speed"]) + (", tight" if one_model and pick["verdict"] == "tight" else ""),
        "Prompts": _prefill_cell(pick),
        "Watts": number(purchase["power_w"], 0) if purchase["power_w"] else DASH,
        "Total": f"${number(purchase['total_usd'], 0)}" if purchase["total_usd"] else DASH,
        "Devices' price": DASH,
    }
    if price and one_model:
        kind = price["kind"].partition(":")[0].removeprefix("approximate ").removesuffix(" price")
        cells["Devices' price"] = _cut(f"${number(price['usd'], 0)} {kind} {(price['date'] or '')[:7]}".strip(), 22)
    return cells
