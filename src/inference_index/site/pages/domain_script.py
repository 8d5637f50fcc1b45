"""static/domain.js: the tables of `domain`, as a module for the site's scripts."""

import json
from dataclasses import asdict

from inference_index.catalogue.device_names import COUNT_WORDS
from inference_index.domain.cache_states import CACHE_STATES
from inference_index.domain.figures import FIGURES
from inference_index.domain.names import FILLER_WORDS, SYNONYMS
from inference_index.domain.outcomes import OUTCOMES
from inference_index.domain.vendors import VENDOR_NAMES
from inference_index.readings.agreement import AGREEMENT
from inference_index.readings.ranking import RUN_GROUPS
from inference_index.site.charts.chart import SHAPES
from inference_index.site.context import Routes, Site
from inference_index.site.pages.answer_rows import BAR_MEDIANS
from inference_index.site.pages.explore import MARKS


def routes(site: Site) -> Routes:
    yield "static/domain.js", _script


def _script() -> bytes:
    tables = {
        "FIGURES": [asdict(figure) for figure in FIGURES],
        "OUTCOME_TONES": {outcome: ending.tone for outcome, ending in OUTCOMES.items()},
        "CACHE_TONES": CACHE_STATES,
        "SYNONYMS": SYNONYMS,
        "FILLER_WORDS": FILLER_WORDS,
        "COUNT_WORDS": COUNT_WORDS,
        "VENDOR_NAMES": VENDOR_NAMES,
        "SHAPES": SHAPES,
        "RUN_GROUPS": RUN_GROUPS,
        "MARKS": MARKS,
        "BAR_MEDIANS": BAR_MEDIANS,
        "AGREEMENT": AGREEMENT,
    }
    return "".join(f"export const {name} = {json.dumps(table)};\n" for name, table in tables.items()).encode()
