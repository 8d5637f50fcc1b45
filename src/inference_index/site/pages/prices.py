"""The page of prices, for a registry that has no price record: those that the answers use."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby

from inference_index.catalogue.device import Device
from inference_index.domain.vendors import vendor_name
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
    priced = [each for each in site.catalogue.devices.values() if _has_current_price(each) and not each.repeats]
    priced.sort(key=lambda device: (device.vendor != "nvidia", device.vendor or "", device.memory_gib, device.name))
    rows: list[TableRow | str] = []
    for vendor, devices in groupby(priced, key=lambda device: device.vendor):
        rows += [vendor_name(vendor) or "Others", *(_row(site, device) for device in devices)]
    table = Table("Prices", headings(["Device", "#To buy", "#To rent, an hour"]), rows)
    return site.render("prices.html", "prices/", "Prices", PricesView(table))


def _has_current_price(device: Device) -> bool:
    return bool(device.rent or (device.price and device.price.is_current))


def _row(site: Site, device: Device) -> TableRow:
    amount, kind = price_words(device.price)
    rent = TableCell(DASH, "num")
    if device.rent:
        rent = TableCell(f"${device.rent.usd_per_hour:.2f}", "num", detail=device.rent.date[:7])
    name = TableCell(device.name, "ranked", site.address("hardware", device.id or ""))
    return [name, TableCell(amount, "num", detail=kind, hint=(device.price and device.price.trust) or ""), rent]
