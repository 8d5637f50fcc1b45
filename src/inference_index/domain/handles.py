"""The public handles by which submitters are credited."""

import re

PLACEHOLDER = "YOUR_HANDLE"  # what the commands that we show have after --by
_HANDLE = re.compile(r"(?:@|/?u/|https://github\.com/)?(\w[\w.-]{0,63})/?")


def handle_in(text: str | None) -> str | None:
    """`ada` from `ada`, `@ada`, `u/ada` or a GitHub profile. An e-mail address, a full name or a list is none."""
    match = _HANDLE.fullmatch((text or "").strip())
    return match[1] if match else None
