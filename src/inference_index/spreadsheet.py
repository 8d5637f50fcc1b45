"""CSV for a spreadsheet, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

# What a spreadsheet would run as a formula.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


@lru_cache(maxsize=4096)  # a sweep's rows repeat most of their words
def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def spreadsheet_csv(columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    out, columns = io.BytesIO(), list(columns)
    # Without the byte order mark, Excel reads it in the local code page.
    with io.TextIOWrapper(out, "utf-8-sig", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(columns)
        writer.writerows([_inert(v) if isinstance(v, str) else v for v in map(row.get, columns)] for row in rows)
        text.flush()
        return out.getvalue()
