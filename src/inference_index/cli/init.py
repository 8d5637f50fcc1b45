from pathlib import Path

import click

from inference_index.cli.output import echo, say
from inference_index.contribute.forge import NO_REPOSITORY, find_repository
from inference_index.contribute.init import init_registry, installed_from
from inference_index.units import plural


@click.command("init")
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--root", type=click.Path(file_okay=False, path_type=Path), help="The same as DIR.")
@click.option(
    "--tool-url", metavar="GIT_URL", help="Where the workflows install this tool from; end it in @TAG to pin it."
)
@click.option("--title", help="The site's title.")
def command(folder: Path | None, root: Path | None, tool_url: str | None, title: str | None) -> None:
    """Make a new, empty registry in DIR, with schemas, GitHub workflows and editor settings."""
    folder = folder or root or Path()
    tool_url = tool_url or installed_from()
    written = init_registry(folder, tool_url, title)
    echo(f"Made a registry in {folder} ({plural(len(written), 'file')}).")
    if not tool_url:
        say("With no --tool-url, the workflows need the repository variable INDEX_TOOL_URL: this tool's git address.")
    if not find_repository(folder, None):
        say(NO_REPOSITORY)
    say("Next: commit it, then add a result with `index import` and look at it with `index serve`.")
