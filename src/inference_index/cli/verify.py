from collections import Counter
from pathlib import Path

import click

from inference_index.checks.provenance import verify_sources
from inference_index.cli.options import format_option, load_root, root_option
from inference_index.cli.output import echo, echo_json, one_line, say
from inference_index.store.tree import find_root


@click.command("verify")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@root_option
@click.option("--repo", "repos", multiple=True, metavar="URL=DIR", help="A local clone of a cited repository.")
@format_option("text", "json")
def command(ids: tuple[str, ...], root: Path | None, repos: tuple[str, ...], output: str) -> None:
    """Check with git that each cited commit exists and holds the cited paths. Nothing is fetched."""
    clones = {}
    for url, _, folder in (repo.partition("=") for repo in repos):
        clones[url] = Path(folder).expanduser()
        if not (url and folder and clones[url].is_dir()):
            raise click.BadParameter(f"write URL=DIR, where DIR is a clone of {url or 'URL'}.", param_hint="--repo")
    root = find_root(root)
    snapshot = load_root(root)
    entries = [snapshot.registry.find(typed) for typed in ids] or snapshot.registry.entries
    results = verify_sources(entries, root, snapshot.config.site.repository, clones)
    if output == "json":
        sources = [
            {"id": each.entry.id, "path": each.entry.path, "pointer": each.citation.pointer}
            | {"repository": each.citation.repository, "commit": each.citation.commit}
            | {"state": each.state, "reason": each.reason}
            for each in results
        ]
        echo_json({"sources": sources})
    for each in results if output == "text" else ():
        echo(f"{each.state:<12} " + one_line(f"{each.entry.path} @ {(each.citation.commit or '')[:10]}: {each.reason}"))
    counts = Counter(each.state for each in results)
    say(", ".join(f"{count} {state}" for state, count in sorted(counts.items())) or "No source cites a commit.")
    if counts["failed"]:
        raise SystemExit(1)
