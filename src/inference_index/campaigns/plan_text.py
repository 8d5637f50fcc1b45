"""Writing campaign.toml. Text is only ever added, so a person's comments and order stay."""

import json
from collections.abc import Sequence

from inference_index.campaigns.plan import Archive, Files
from inference_index.campaigns.point import short

PROTOCOL = """\
Say here what someone would need to repeat the campaign: the machine, the launch of each mode, the benchmark
tool and its options, how the cache was handled, and when a point counts as failed.
"""


def new_plan(
    title: str, modes: Sequence[tuple[str, str]], inputs: Sequence[int], outputs: Sequence[int], streams: Sequence[int]
) -> str:
    """Each mode is a name and a recipe's id."""
    folder = "{mode}/**/" if len(modes) == 1 else ""  # a run of one mode need not have a folder named after it
    files = "\n".join(f"{key} = {_string(pattern.removeprefix(folder))}" for key, pattern in Files())
    tables = "".join(f"\n[[modes]]\nname = {_string(name)}\nrecipe = {_string(id_)}\n" for name, id_ in modes)
    return f"""\
title = {_string(title)}

[matrix]
input = {_lengths(inputs)}
output = {_lengths(outputs)}
concurrency = {list(streams)}
# exclude = [{{ input = {_lengths(inputs[-1:])}, concurrency = {list(streams[-1:])} }}]

# How `index campaign ingest` finds each point's files.
[files]
{files}
{tables}"""


def with_snapshot(plan: bytes, archive: Archive) -> bytes:
    entry = f"""
[[snapshots]]
file = {_string(archive.file or "")}
time = {archive.time:%Y-%m-%dT%H:%M:%SZ}
sha256 = "{archive.sha256}"
"""
    newline = "\r\n" if b"\r\n" in plan else "\n"
    return plan.rstrip() + f"\n{entry}".replace("\n", newline).encode(errors="replace")


def _lengths(values: Sequence[int]) -> str:
    return json.dumps([value if value % 1024 else short(value) for value in values])


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # JSON's escapes are TOML's too
