from collections import Counter
from pathlib import Path

import click

from inference_index.checks.own_pages import TEMPLATES
from inference_index.checks.run import audit, summary
from inference_index.cli.options import format_option, root_option, select_paths
from inference_index.cli.output import echo, echo_annotations, echo_findings, echo_json, progress, say
from inference_index.findings import Finding
from inference_index.store.load import load
from inference_index.store.tree import FolderTree, find_root


@click.command("validate")
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path))
@root_option
@format_option("text", "json", "github")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@click.option("--json-schema", is_flag=True, help="Also run the records through jsonschema, as other clients do.")
def command(paths: tuple[Path, ...], root: Path | None, output: str, strict: bool, json_schema: bool) -> None:
    """Check every record, and report all findings in one run.

    If you have changes of your own, uncommitted or not merged yet, the warnings and notes about other files are only
    counted.
    With PATHS, report only on those files and folders; references still resolve against the whole registry.
    """
    tree = FolderTree(find_root(root))
    chosen = select_paths(tree.root, tree, paths)
    with progress("Validating"):
        result = audit(load(tree), json_schema=json_schema)
    findings = [finding for finding in result.findings if not paths or finding.path in chosen]
    templates = sorted(path for path in chosen if path.startswith(TEMPLATES))
    if templates:
        from inference_index.site.build.trial import template_failures  # slow to import, and seldom needed

        with progress("Trying the templates"):
            findings += template_failures(result, tree.root, templates[0])
    records = sum(entry.path in chosen for entry in result.snapshot.registry.entries)
    if output == "json":
        echo_json({"records": records, "findings": [finding.to_json() for finding in findings]})
    elif output == "github":
        echo_annotations(findings, tree.root)
    elif paths or strict or not findings:
        echo_findings(findings)
    else:
        from inference_index.contribute.submit import own_changes  # slow to import

        _echo_own_first(findings, own_changes(tree.root) & chosen)
    (echo if output == "text" else say)(summary(records, findings))
    if any(finding.level == "error" or (strict and finding.level == "warning") for finding in findings):
        raise SystemExit(1)


def _echo_own_first(findings: list[Finding], own_paths: set[str]) -> None:
    """Someone who adds one result should not have to read every doubt about other people's."""
    if not own_paths:
        echo_findings(findings)
        return
    others = [finding for finding in findings if finding.path not in own_paths]
    echo_findings(finding for finding in findings if finding.path in own_paths)
    echo_findings(finding for finding in others if finding.level == "error")
    if rules := Counter(finding.rule for finding in others if finding.level != "error"):
        counts = ", ".join(f"{count} {rule}" for rule, count in rules.most_common())
        echo(f"In files that you have not changed: {counts}. `index validate .` lists them.")
