from collections import Counter
from pathlib import Path
from typing import Any

import click

from inference_index.checks.run import read
from inference_index.cli.options import MEMORY, TOKENS, format_option, load_root, root_option
from inference_index.cli.output import echo_json, echo_table, say, warn_of_unreadable
from inference_index.domain.cache_states import CACHE_STATES
from inference_index.domain.figures import FIGURES, Figure
from inference_index.domain.names import taken
from inference_index.domain.outcomes import OUTCOMES
from inference_index.errors import RegistryError
from inference_index.query.points import HIDDEN, SORT_NAMES, VALUE, query_of, records_for, run_query
from inference_index.readings.display import marked
from inference_index.readings.ranking import PLAIN, RUN_GROUPS
from inference_index.readings.table import COLUMNS
from inference_index.records.loose import Data
from inference_index.spreadsheet import spreadsheet_csv
from inference_index.units import DASH, number, plural

_CONDITIONS = ("Run", "Model", "Precision", "Hardware", "Engine", "Streams", "Context", "Reply", "Cache")


@click.command("query")
@click.argument("text", nargs=-1)
@root_option
@click.option("--model", help="A model's id or name.")
@click.option("--hardware", help="A device's id or name.")
@click.option("--vendor", help="Such as nvidia or apple.")
@click.option("--memory", type=MEMORY, metavar="GB", help="The memory of one device.")
@click.option("--devices", type=int, help="How many devices.")
@click.option("--engine", help="Such as llama.cpp or vllm.")
@click.option("--backend", help="Such as CUDA, ROCm, Vulkan, Metal or CPU.")
@click.option("--offload", type=click.BOOL, metavar="yes|no", help="Whether part of the model was off the devices.")
@click.option("--speculation", type=click.BOOL, metavar="yes|no", help="Whether decoding was speculative.")
@click.option("--precision", help="Such as Q4_K_M.")
@click.option("--submitter", metavar="HANDLE", help="Who ran it.")
@click.option("--origin", metavar="ID", help="The result set that it came from.")
@click.option("--status", type=click.Choice(["validated", "candidate"]), help="The recipe's status.")
@click.option("--capability", multiple=True, help="chat, reasoning, tools, vision or video.")
@click.option("--context", metavar="TOKENS", help="The band of contexts that holds this one, such as 32k.")
@click.option("--concurrency", type=int, help="How many streams.")
@click.option("--output-tokens", type=TOKENS, help="The reply's length.")
@click.option("--cache", type=click.Choice(list(CACHE_STATES)), help="The cache state.")
@click.option("--show", multiple=True, type=click.Choice([*HIDDEN, "all"]), help="Figures that are off by default.")
@click.option("--currency", metavar="CODE", help="Add total decode for each 1,000 of this currency, such as USD.")
@click.option(
    "--sort", default="decode", help=f"{', '.join(SORT_NAMES)} or a column of `index export`.  [default: decode]"
)
@click.option("--reverse", is_flag=True, help="Turn the order round. Unknowns stay last.")
@click.option("--limit", type=click.IntRange(1), help="At most this many points.  [default: 40 as text, else all]")
@format_option("text", "json", "csv")
def command(
    text: tuple[str, ...],
    root: Path | None,
    show: tuple[str, ...],
    currency: str | None,
    sort: str,
    reverse: bool,
    limit: int | None,
    output: str,
    **filters: Any,
) -> None:
    """Filter and sort measured points, as the explorer does. TEXT is a search, such as 4090 qwen 27b.

    Plain runs come first, and then those on several devices, offloaded or speculative.
    """
    try:
        query = query_of(" ".join(text), filters, show, sort, reverse=reverse, currency=currency)
    except RegistryError as error:
        raise click.BadParameter(str(error), param_hint="--sort") from None
    stated, column = query.filters, query.sort
    readings = read(load_root(root))
    warn_of_unreadable(readings.registry)
    for name, noun in (("hardware", "device"), ("model", "model")):
        ids = records_for(readings, name, stated[name]) if name in stated else []
        if ids and ids != [stated[name]]:
            say(taken(stated[name], "`, `".join(ids), noun))
    rows, ways = run_query(readings, query)
    shown = rows[: limit or (40 if output == "text" else None)]
    if output == "json":
        echo_json(shown)
    elif output == "csv":
        click.echo(spreadsheet_csv(rows[0] if rows else COLUMNS, shown), nl=False)
    elif rows:
        _echo_rows(shown, [each for each in FIGURES if each.main or each.key == column], currency)
    if rows:
        say(f"{len(shown):,} of {plural(len(rows), 'point')}.{_not_shown(rows[len(shown) :])}")
    else:
        say(" ".join(["No point matches.", *(f"There are {count:,} {way}." for way, count in ways.items())]))


def _not_shown(rows: list[Data]) -> str:
    """The runs that are listed apart may all lie beyond the limit."""
    counts = Counter(row["run"] for row in rows)
    if not counts.keys() - {PLAIN}:
        return ""
    left = "; ".join(f"{counts[group]:,} {group}" for group in RUN_GROUPS if counts[group])
    return f" Not shown: {left}. --devices, --offload and --speculation pick them."


def _echo_rows(rows: list[Data], figures: list[Figure], currency: str | None) -> None:
    value = [f"tok/s per 1,000 {currency.upper()}", "Priced"] if currency else []
    headers = [*_CONDITIONS, *(figure.heading for figure in figures), *value, "Setup", "Sweep"]
    echo_table(headers, [_line(row, figures) for row in rows])


def _line(row: Data, figures: list[Figure]) -> list[str]:
    hardware, context = row["hardware"] or DASH, number(row["context_tokens"])
    cells = [
        row["run"],
        row["model"] or DASH,
        row["precision"] or DASH,
        f"{row['devices']} × {hardware}" if (row["devices"] or 1) > 1 else hardware,
        " ".join(filter(None, (row["engine"], row["backend"]))) or DASH,
        number(row["concurrency"]),
        f"{context} configured" if row["context_configured"] else context,
        number(row["output_tokens"]),
        row["cache"] if row["outcome"] == "ok" else OUTCOMES[row["outcome"]].label,
    ]
    for figure in figures:
        estimated, doubted = figure.key in row["estimated"].split(), figure.key in row["doubted"].split()
        cells.append(marked(row[figure.key], estimated=estimated, doubted=doubted))
    if "price" in row:
        cells += [number(row[VALUE]), row["price_date"] or DASH]
    setup = ", ".join(filter(None, (row["standing"], row["labels"], row["differs_by"])))
    return [*cells, setup or DASH, row["sweep_id"]]
