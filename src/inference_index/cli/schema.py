from pathlib import Path

import click

from inference_index.cli.options import root_option
from inference_index.cli.output import echo, say
from inference_index.errors import RegistryError
from inference_index.records.schema import schema_files
from inference_index.store.tree import find_root
from inference_index.store.write import pending, write_files


@click.command("schema")
@root_option
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if a schema is missing or out of date.")
def command(root: Path | None, check: bool) -> None:
    """Write schemas/*.schema.json, generated from the models, for editors and other languages."""
    root = find_root(root)
    paths = list(pending(root, schema_files())) if check else write_files(root, schema_files())
    for path in paths:
        echo(path)
    if check and paths:
        raise RegistryError("These schemas are missing or out of date. Run `index schema`.")
    say("The schemas are up to date.")
