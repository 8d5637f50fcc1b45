"""Records as rows of a table: in their collection's list, and on the pages of the records that they refer to."""

from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import quote

from inference_index.domain.vendors import vendor_name
from inference_index.readings.listing import LISTINGS, ListCell, cells_of
from inference_index.readings.sweep import SweepReading
from inference_index.records.collections import COLLECTIONS
from inference_index.records.entry import Entry
from inference_index.site.context import Site, once_a_site
from inference_index.site.views import Table, TableCell, Tag, failure_tags, headings, tags
from inference_index.site.wording import money
from inference_index.units import DASH, number

_RELATED_ROWS = 25
_UNDER_THE_TITLE = ("Setup", "Hardware")  # as columns, they would push the figures off a phone's screen
_VISITORS_WORDS = {"#Sweeps": "#Results"}


@dataclass(frozen=True)
class RelatedRecords:
    table: Table
    total: int
    all_address: str | None  # where the table is cut, the list that has them all


@dataclass(frozen=True)
class ListRow:
    id: str
    title: str
    subtitle: str
    tags: list[Tag]
    cells: list[ListCell]


def column_names(collection: str) -> list[str]:
    return [_VISITORS_WORDS.get(name, name) for name in LISTINGS[collection].headers if name not in _UNDER_THE_TITLE]


def listed_cells(site: Site, entry: Entry) -> list[ListCell]:
    cells = dict(zip(LISTINGS[entry.collection].headers, cells_of(site.readings, entry), strict=True))
    for name in _UNDER_THE_TITLE:
        cells.pop(name, None)
    if entry.collection == "price":
        return [cell._replace(text=money(cell.value)) if cell.value else cell for cell in cells.values()]
    if entry.collection == "hardware" and entry.record:
        cells["Vendor"] = ListCell(vendor_name(site.registry.hardware[entry.id].vendor) or DASH)
    if entry.collection == "speed-sweep" and entry.record:
        cells["Measured"] = cells["Measured"]._replace(detail="")  # its tags say this
    return list(cells.values())


def listed_tags(site: Site, entry: Entry) -> list[Tag]:
    if entry.record is None:
        return [Tag("unreadable", "bad")]
    if entry.collection == "finetune-run":
        return failure_tags([site.registry.finetune_runs[entry.id].outcome])
    return sweep_tags(site.readings.sweeps[entry.id]) if entry.collection == "speed-sweep" else []


def sweep_tags(reading: SweepReading) -> list[Tag]:
    """Its standing, and whatever went wrong in it."""
    found = tags(reading.standing.state) if reading.standing else []
    found += failure_tags(point.outcome for point in reading.points)
    if any(point.failed_requests for point in reading.points):
        found.append(Tag("requests failed", "warn"))
    return found


@once_a_site
def record_row(site: Site, entry: Entry) -> ListRow:
    title, subtitle = site.title(entry.collection, entry.id), site.subtitles[entry.collection][entry.id]
    return ListRow(entry.id, title, subtitle, listed_tags(site, entry), listed_cells(site, entry))


def catalogue_row(site: Site, collection: str, key: str) -> ListRow:
    """For a device or a model that has no record, with the columns that records have."""
    if collection == "hardware":
        device = site.catalogue.devices[key]
        memory = None if device.takes_system_ram else device.memory_gib
        words, figures = [vendor_name(device.vendor)], [memory, device.bandwidth_gb_s]
    else:
        model = site.catalogue.models[key]
        words, figures = [model.family, model.architecture], [model.published_params, model.shape.active_params]
    cells = [*(ListCell(word or DASH) for word in words), *(ListCell(number(each), each) for each in (*figures, 0))]
    return ListRow(key, site.title(collection, key), "", [], cells)


def records_table(site: Site, collection: str, entries: Iterable[Entry], label: str | None = None) -> Table:
    return list_table(site, collection, [record_row(site, entry) for entry in entries], label)


def list_table(site: Site, collection: str, rows: Iterable[ListRow], label: str | None = None) -> Table:
    listed = COLLECTIONS[collection]
    columns = headings([listed.noun.capitalize(), *column_names(collection)])
    lines = []
    for row in rows:
        line = [TableCell(row.title, "name record", site.address(collection, row.id), row.subtitle, tags=row.tags)]
        for column, cell in zip(columns[1:], row.cells, strict=True):
            line.append(TableCell(cell.text, "num" if column.numeric else "", detail=cell.detail))
        lines.append(line)
    return Table(label or listed.title, columns, lines)


def related_records(site: Site, record_id: str, collection: str, ids: list[str]) -> RelatedRecords | None:
    if not ids:
        return None
    entries = [site.registry.by_id[collection][key] for key in site.in_order(collection, ids)[:_RELATED_ROWS]]
    everything = f"{COLLECTIONS[collection].segment}/?of={quote(record_id, safe='')}"
    is_cut = len(ids) > _RELATED_ROWS
    return RelatedRecords(records_table(site, collection, entries), len(ids), everything if is_cut else None)
