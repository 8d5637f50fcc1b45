"""results.csv: every planned point of a campaign, for a spreadsheet or for the table importer."""

import csv
import io
import re

from inference_index.campaigns.campaign import Campaign
from inference_index.campaigns.evidence import Evidence
from inference_index.records.rows import RowFields

_FIRST = ("mode", "planned_point", "outcome", "marker", "cache_state")
COLUMNS = (*_FIRST, *(key for key in RowFields.__annotations__ if key not in _FIRST))

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(r"(?i)[\s=+\-@']|(?:[\d.:/, -]+(?:e\d+)?|true|false)$")


def results_csv(campaign: Campaign) -> bytes:
    out = io.StringIO()
    writer = csv.DictWriter(out, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for state in campaign.modes:
        for cell in state.cells:
            for row in cell.rows or [Evidence().row(cell.point)]:
                writer.writerow({key: _cell(value) for key, value in {**row, "mode": state.mode.name}.items()})
    return out.getvalue().encode("utf-8-sig")  # without the mark, Excel reads it in the local code page


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _NOT_TEXT.match(value) else value
