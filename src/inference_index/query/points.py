"""The explorer's filters and order, for the terminal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from inference_index.catalogue.resolve import records_meant
from inference_index.domain.backends import backend_name
from inference_index.domain.engines import engine_name
from inference_index.domain.figures import BY_KEY, FIGURES, MAIN, TOTAL
from inference_index.domain.names import matches
from inference_index.domain.precisions import precision_name
from inference_index.errors import RegistryError
from inference_index.query.search import search, words
from inference_index.readings.points import Point
from inference_index.readings.prices import comparable_prices
from inference_index.readings.ranking import BANDS, RUN_GROUPS, band_of
from inference_index.readings.registry import Readings
from inference_index.readings.table import COLUMNS, points_with_rows
from inference_index.records.loose import Data
from inference_index.units import parse_tokens

Test = Callable[[Data], bool]
HIDDEN = ("estimated", "warm", "doubted")
VALUE = "tok_s_per_1000"
SORT_NAMES = {figure.short: figure.key for figure in FIGURES} | {"context": "context_tokens", "value": VALUE}
# The filters whose column has another name, and those that take a value in any spelling.
_COLUMNS = {"memory": "memory_gb", "offload": "offloaded", "speculation": "speculative"}
_SPELLINGS: dict[str, Callable[[Any], Any]] = {
    "engine": engine_name,
    "precision": precision_name,
    "backend": backend_name,
    "vendor": str.lower,
    "submitter": str.casefold,
}
_SEARCHED = (
    *("model", "hardware", "vendor", "engine", "precision", "backend", "run", "differs_by", "standing", "submitter"),
    *("origin", "model_instance_id", "hardware_id", "sweep_id"),
)


@dataclass(frozen=True)
class Query:
    text: str = ""
    filters: dict[str, Any] = field(default_factory=dict)  # by the option's name
    show: frozenset[str] = frozenset()  # of HIDDEN
    sort: str = "decode_tok_s_per_stream"
    descending: bool = True
    currency: str | None = None


class _Match(NamedTuple):
    point: Point
    row: Data


def query_of(
    text: str, filters: dict[str, Any], show: Iterable[str], sort: str, *, reverse: bool, currency: str | None
) -> Query:
    """From the options of `index query`. The order is best first, and A to Z for words."""
    column, shown = SORT_NAMES.get(sort, sort), frozenset(show)
    if column not in COLUMNS and not (column == VALUE and currency):
        raise RegistryError(f"Sort by {', '.join(SORT_NAMES)} (with --currency), or one of: {', '.join(COLUMNS)}.")
    best_is_high = BY_KEY[column].higher_is_better if column in BY_KEY else COLUMNS.get(column) != "string"
    stated = {name: value for name, value in filters.items() if value not in (None, ())}
    return Query(
        text, stated, frozenset(HIDDEN) if "all" in shown else shown, column, best_is_high != reverse, currency
    )


def run_query(readings: Readings, query: Query) -> tuple[list[Data], dict[str, int]]:
    """The matching rows in order; and if there are none, how many each relaxed option would give."""
    everything = [_Match(*each) for each in points_with_rows(readings)]
    tests = {f"--{name.replace('_', '-')}": _test(readings, name, wanted) for name, wanted in query.filters.items()}
    if query.text:
        tests["the search text"] = _search(readings, query.text, [each.row for each in everything])
    show = query.show | {"warm"} if query.filters.get("cache") == "warm" else query.show

    def select(show: frozenset[str], without: str = "") -> list[_Match]:
        kept = [test for name, test in tests.items() if name != without]
        return [each for each in _visible(everything, show) if all(test(each.row) for test in kept)]

    found = select(show)
    if not found:
        ways = {f"without {name}": len(select(show, name)) for name in tests}
        ways |= {f"with --show {kind}": len(select(show | {kind})) for kind in HIDDEN}
        return [], {way: count for way, count in ways.items() if count}
    if query.currency:
        _add_value(readings, [each.row for each in found], query.currency.upper())
    return _ordered(found, query.sort, descending=query.descending), {}


def _ordered(found: list[_Match], column: str, *, descending: bool) -> list[Data]:
    """Plain runs come first. In each group the figures that cannot rank follow the others. Unknowns are last."""
    figure = TOTAL if column in (VALUE, "tokens_per_joule") else BY_KEY.get(column)
    known = [each for each in found if each.row[column] is not None]
    known.sort(key=lambda each: each.row[column], reverse=descending)
    if figure:
        known.sort(key=lambda each: each.point.sorts_last(figure))
    unknown = [each for each in found if each.row[column] is None]
    return _by_group(known) + _by_group(unknown)


def _by_group(found: list[_Match]) -> list[Data]:
    return sorted((each.row for each in found), key=lambda row: RUN_GROUPS.index(row["run"]))


def _search(readings: Readings, query: str, rows: Sequence[Data]) -> Test:
    texts = {row["sweep_id"]: words(_searched_text(readings, row)) for row in rows if row["row"] == 1}
    kept = search(query, set(texts.values()))
    return lambda row: texts[row["sweep_id"]] in kept


def _searched_text(readings: Readings, row: Data) -> str:
    """What the explorer searches too."""
    named = [row[name] for name in _SEARCHED]
    aliases = [*other_names(readings, "hardware", row["hardware_id"]), *other_names(readings, "model", row["model_id"])]
    count = f"{row['devices']}x" if row["devices"] else None
    return " ".join(filter(None, (*named, *aliases, count)))


def other_names(readings: Readings, collection: str, record_id: str) -> list[str]:
    """What the catalogue also calls a device or a model: Strix Halo, Mac mini M4, llama3.1:8b."""
    catalogue = readings.catalogue
    if collection == "hardware" and (device := catalogue.devices.get(record_id)):
        return list(device.aliases)
    if collection == "model" and (model := catalogue.models.get(record_id)) and model.in_catalogue:
        return [name for name in model.names if name != model.name]
    return []


def records_for(readings: Readings, collection: str, typed: str) -> list[str]:
    """The devices or models of a filter: those whose names hold its words, else those that `fit` would take it for."""
    return matches(typed, readings.registry.names(collection)) or records_meant(readings.catalogue, collection, typed)


def _test(readings: Readings, name: str, wanted: Any) -> Test:
    if name in ("model", "hardware"):
        ids = set(records_for(readings, name, wanted))
        return lambda row: row[f"{name}_id"] in ids
    if name == "capability":
        return lambda row: set(wanted) <= set((row["capabilities"] or "").split())
    if name == "context":
        band = wanted if wanted in BANDS else BANDS[band_of(parse_tokens(wanted))]
        return lambda row: row["context_band"] == band
    spell, column = _SPELLINGS.get(name, lambda value: value), _COLUMNS.get(name, name)
    return lambda row: row[column] is not None and spell(row[column]) == spell(wanted)


def _visible(found: Iterable[_Match], show: frozenset[str]) -> Iterable[_Match]:
    """Warm points go whole. An estimated or doubted figure is blanked, and its point goes if no speed is left."""
    for point, row in found:
        if point.cache == "warm" and "warm" not in show:
            continue
        hidden = {key for kind in ("estimated", "doubted") if kind not in show for key in row[kind].split()}
        if TOTAL.key in hidden:
            hidden.add("tokens_per_joule")
        shown = row | dict.fromkeys(hidden)
        if not hidden or any(shown[figure.key] for figure in MAIN):
            yield _Match(point, shown)


def _add_value(readings: Readings, rows: list[Data], currency: str) -> None:
    prices = comparable_prices(readings.registry, readings.catalogue).get(currency)
    if not prices:
        raise RegistryError(f"No device has a price in {currency}.")
    for row in rows:
        row |= {"price": None, "price_date": None, VALUE: None}
        if quote := prices.get(row["hardware_id"]):
            row |= {"price": quote.amount * row["devices"], "price_date": quote.date}
            if row[TOTAL.key]:
                row[VALUE] = row[TOTAL.key] / row["price"] * 1000
