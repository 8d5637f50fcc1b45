"""What a device costs, as far as the records and the catalogue say."""

from collections import defaultdict
from dataclasses import dataclass

from inference_index.catalogue.catalogue import Catalogue
from inference_index.records.hardware import Hardware
from inference_index.records.registry import Registry


@dataclass(frozen=True)
class Quote:
    amount: float
    currency: str
    date: str
    what: str
    price_id: str | None = None
    url: str | None = None
    buys_device: bool = True  # a product line's starting price is not the price of this memory size

    @property
    def is_launch_price(self) -> bool:
        return self.what.lower().startswith(("msrp", "launch"))


def quotes(registry: Registry, device: Hardware) -> list[Quote]:
    """Newest first."""
    found = []
    for listed in device.commercial["prices"] if device.commercial else ():
        starting = "starting" in listed.get("scope", "")
        what = listed.get("kind", "price").replace("_", " ") + (", the product's starting price" if starting else "")
        if configuration := listed.get("configuration"):
            what = f"{what}: {configuration}"
        day, url = (listed.get("as_of") or listed["captured_at"])[:10], listed["source"]["url"]
        whole = not starting and listed["unit"] in ("one_time", "each", "unit")
        found.append(Quote(listed["amount"], listed["currency"], day, what, url=url, buys_device=whole))
    for price_id in registry.citing("hardware", device.id, "price"):
        price = registry.prices[price_id]
        family = any(each["id"] == device.id and each["match_scope"] == "family" for each in price.hardware)
        summary = price.summary
        lowest = {
            "new": summary["lowest_new"],
            "refurbished": summary["lowest_refurbished"],
            "used": summary["lowest_used"],
        }
        for condition, amount in lowest.items():
            if amount:
                what = f"lowest {condition} in {price.region['name']}{', any of the family' if family else ''}"
                whole = not (family and device.kind == "unified")
                found.append(
                    Quote(amount, price.region["currency"], price.observed_at[:10], what, price.id, None, whole)
                )
    return sorted(found, key=lambda quote: quote.date, reverse=True)


def newest_usd_quote(registry: Registry, device: Hardware) -> Quote | None:
    """Of the device itself."""
    return next((each for each in quotes(registry, device) if each.buys_device and each.currency == "USD"), None)


def comparable_prices(registry: Registry, catalogue: Catalogue) -> dict[str, dict[str, Quote]]:
    """By currency and device: the newest of the records' prices and the catalogue's street price.

    A launch price is left out, since a card may sell for a third of it or for three times as much.
    """
    prices: dict[str, dict[str, Quote]] = defaultdict(dict)
    for key, device in registry.hardware.items():
        found = [quote for quote in quotes(registry, device) if quote.buys_device and not quote.is_launch_price]
        street = catalogue.devices[key].price
        if street and street.is_current and street.source:
            found.append(Quote(street.usd, "USD", street.date or "", street.kind))
        for quote in sorted(found, key=lambda quote: quote.date, reverse=True):
            prices[quote.currency].setdefault(key, quote)
    return dict(prices)
