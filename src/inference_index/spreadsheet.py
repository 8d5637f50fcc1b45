"""CSV for a spreadsheet, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping

# What a spreadsheet would run as a formula.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def spreadsheet_csv(columns: Iterable[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    out, columns = io.StringIO(), list(columns)
    writer = csv.writer(out)
    writer.writerow(columns)
    for row in rows:
        writer.writerow([f"'{v}" if isinstance(v, str) and _FORMULA.match(v) else v for v in map(row.get, columns)])
    return out.getvalue().encode("utf-8-sig")  # without the mark, Excel reads it in the local code page
