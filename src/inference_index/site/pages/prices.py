"""The page of prices, for a registry that has no price record: those that the answers use."""

from dataclasses import dataclass
from functools import partial

from inference_index.catalogue.device import Device
from inference_index.site.context import Routes, Site
from inference_index.site.pages.answer_rows import price_words
from inference_index.site.views import Table, TableCell, TableRow, headings
from inference_index.units import DASH


@dataclass(frozen=True)
class PricesView:
    prices: Table


def routes(site: Site) -> Routes:
    if not site.pages["price"]:
        yield "prices/index.html", partial(_page, site)


def _page(site: Site) -> bytes:
    priced = [each for each in site.catalogue.devices.values() if (each.price or each.rent) and not each.repeats]
    priced.sort(key=lambda device: (device.vendor or "", device.memory_gib, device.name))
    current = [device for device in priced if device.rent or (device.price and device.price.is_current)]
    rows: list[TableRow | str] = [_row(site, device) for device in current]
    if older := [device for device in priced if device not in current]:
        rows += ["With no current price", *(_row(site, device) for device in older)]
    table = Table("Prices", headings(["Device", "#To buy", "#To rent, an hour"]), rows)
    return site.render("prices.html", "prices/", "Prices", PricesView(table))


def _row(site: Site, device: Device) -> TableRow:
    amount, kind = price_words(device.price)
    rent = TableCell(DASH, "num")
    if device.rent:
        rent = TableCell(f"${device.rent.usd_per_hour:.2f}", "num", detail=device.rent.date[:7])
    name = TableCell(device.name, "ranked", site.address("hardware", device.id or ""))
    return [name, TableCell(amount, "num", detail=kind, hint=(device.price and device.price.trust) or ""), rent]
