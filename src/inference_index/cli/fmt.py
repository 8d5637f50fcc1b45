from contextlib import nullcontext
from pathlib import Path

import click

from inference_index.cli.options import root_option, select_paths
from inference_index.cli.output import echo, say
from inference_index.store.fmt import plan_formatting
from inference_index.store.load import load
from inference_index.store.tree import FolderTree, find_root
from inference_index.store.write import locked, write_files
from inference_index.units import plural


@click.command("fmt")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@root_option
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a file would change.")
def command(paths: tuple[Path, ...], root: Path | None, check: bool) -> None:
    """Write records in their canonical form.

    Also derives a sweep's missing metrics, and upgrades older spellings where that invents and loses nothing.
    Asset blobs are never touched.
    """
    root = find_root(root)
    with nullcontext() if check else locked(root):
        tree = FolderTree(root)
        plan = plan_formatting(load(tree), select_paths(root, tree, paths))
        if not check:
            write_files(root, plan.changes)
    changed = [path for path, content in plan.changes.items() if content is not None]
    for path in changed:
        echo(path)
    for path, why in plan.skipped.items():
        say(f"{path} was left as it is: {why}")
    say(f"{plural(len(changed), 'file')} {'would be ' if check else ''}rewritten.")
    if plan.skipped or (check and changed):
        raise SystemExit(1)
