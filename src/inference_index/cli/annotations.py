"""Findings as GitHub workflow commands, which show as annotations on a pull request."""

from pathlib import Path

from inference_index.findings import Finding
from inference_index.store.git import checkout_top

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def _data(text: str) -> str:
    # The runner also obeys its older `##[command]` form, anywhere in a line.
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A").replace("##[", "# #[")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotation(finding: Finding, root: Path) -> str:
    """GitHub wants the path from the top of the checkout, which may be above the registry's root."""
    file = (root / finding.path).relative_to(checkout_top(root) or root).as_posix()
    place = f"file={_property(file)},line={finding.line},title={_property(finding.rule)}"
    return f"::{_COMMANDS[finding.level]} {place}::{_data(f'{finding.message} {finding.waived or finding.hint}')}"
