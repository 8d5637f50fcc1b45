from pathlib import Path

import click

from inference_index.analysis.sweep import STANDINGS
from inference_index.cli.options import load_root, root_option
from inference_index.cli.output import echo
from inference_index.contribute.mark import mark_sweep
from inference_index.store.tree import find_root
from inference_index.store.write import locked, write_files


@click.command("mark")
@click.argument("sweep")
@click.argument("state", type=click.Choice([*STANDINGS, "current"]))
@root_option
@click.option("--reason", help="Why; the sweep's page shows it.")
@click.option("--link", metavar="URL", help="The discussion, or the result that replaces it.")
def command(sweep: str, state: str, root: Path | None, reason: str | None, link: str | None) -> None:
    """Mark a sweep disputed, superseded or historical; `current` takes the mark away.

    It keeps its page and its figures. Historical results still rank, labelled; the other two do not.
    """
    if state != "current" and not reason:
        raise click.UsageError("Say why with --reason.")
    root = find_root(root)
    with locked(root):
        registry = load_root(root).registry
        sweep_id = registry.find_readable(sweep, "speed-sweep")
        write_files(root, mark_sweep(registry, sweep_id, None if state == "current" else state, reason, link))
    echo(f"`{sweep_id}` is {state}.")
