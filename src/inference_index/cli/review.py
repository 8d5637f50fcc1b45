from pathlib import Path

import click

from inference_index.cli.options import format_option, root_option
from inference_index.cli.output import echo, echo_annotations, echo_json, echo_report
from inference_index.reports import to_markdown
from inference_index.review.changes import read_change
from inference_index.review.report import review_json, review_report
from inference_index.store.tree import find_root


@click.command("review")
@root_option
@click.option("--base", required=True, metavar="REF", help="The branch that the change is for, such as origin/main.")
@format_option("text", "markdown", "json", "github")
def command(root: Path | None, base: str, output: str) -> None:
    """Report what the working tree changes since its merge base with REF. Exits 1 on a new error."""
    root = find_root(root)
    change = read_change(root, base)
    if output == "json":
        echo_json(review_json(change))
    elif output == "markdown":
        echo(to_markdown(review_report(change)))
    else:
        echo_report(review_report(change))
    if output == "github":
        echo_annotations(change.findings, root)
    if change.errors:
        raise SystemExit(1)
