from pathlib import Path

import click

from inference_index.checks.run import audit, summary
from inference_index.cli.options import root_option
from inference_index.cli.output import echo, echo_findings, progress, say
from inference_index.contribute.forge import NO_REPOSITORY
from inference_index.errors import RegistryError
from inference_index.site.build.write import build, one_at_a_time
from inference_index.site.context import Site
from inference_index.store.load import load
from inference_index.store.tree import FolderTree, find_root
from inference_index.units import plural


@click.command("build")
@root_option
@click.option("--out", type=click.Path(path_type=Path), help="Where to write the site.  [default: _site in the root]")
@click.option("--keep-going", is_flag=True, help="Publish all that can be read, with each error on its record's page.")
@click.option(
    "--jobs", type=click.IntRange(1, 60), help="How many processes to use.  [default: by the cores and the size]"
)
def command(root: Path | None, out: Path | None, keep_going: bool, jobs: int | None) -> None:
    """Write the static site. With errors in the records it stops, and the last site stays as it was."""
    root = find_root(root)
    out = out or root / "_site"
    with one_at_a_time(out, lambda: say(f"Waiting for another build of {out}.")):
        _build(root, out, keep_going, jobs)


def _build(root: Path, out: Path, keep_going: bool, jobs: int | None) -> None:
    with progress("Reading"):
        result = audit(load(FolderTree(root)))
    echo_findings(result.errors, err=True)
    if result.errors and not keep_going:
        raise RegistryError(
            f"{plural(len(result.errors), 'error')}, so nothing was written. Mend them, or use --keep-going."
        )
    with progress("Building") as advance:
        site = Site(result, root)
        built = build(site, out, jobs, advance)
    if not site.repository:
        say(NO_REPOSITORY)
    say(summary(len(result.snapshot.registry.entries), result.findings))
    echo(
        f"{plural(built.pages, 'page')} in {out} ({plural(built.written, 'file')} written, {built.removed:,} removed)."
    )
