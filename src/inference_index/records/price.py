"""Shop listings of one product in one region."""

from typing import Annotated, Literal

from pydantic import with_config
from typing_extensions import TypedDict

from inference_index.records.fields import CLOSED, OPEN, Amount, Count, Pattern, PositiveAmount, Text, V1Record, about
from inference_index.records.shared import Captured

_MONEY = "the region's currency"


@with_config(OPEN)
class Product(TypedDict):
    id: Annotated[str, about("The product id, which names the folder.")]
    name: Annotated[str, about("The product's name.")]
    category: Annotated[str, about("What sort of product, such as gpu.")]


@with_config(OPEN)
class Region(TypedDict):
    code: Annotated[str, about("The country code.")]
    name: Annotated[str, about("The region's name.")]
    currency: Annotated[str, about("ISO 4217 code.")]


@with_config(OPEN)
class PricedHardware(TypedDict):
    id: Annotated[str, about("The id of the device.")]
    match_scope: Annotated[Literal["exact", "family"], about("Whether listings are of that very device.")]


@with_config(CLOSED)
class Summary(TypedDict):
    listing_count: Annotated[Count, about("Listings found.", "listings")]
    retailer_count: Annotated[Count, about("Shops found.", "shops")]
    in_stock_count: Annotated[Count, about("Listings in stock.", "listings")]
    lowest_new: Annotated[Amount | None, about("The lowest price, new.", _MONEY)]
    lowest_refurbished: Annotated[Amount | None, about("The lowest price, refurbished.", _MONEY)]
    lowest_used: Annotated[Amount | None, about("The lowest price, used.", _MONEY)]


@with_config(CLOSED)
class Observation(TypedDict):
    retailer: Annotated[Text, about("The shop.")]
    title: Annotated[str, about("The listing's title.")]
    condition: Annotated[Literal["new", "refurbished", "used", "unknown"], about("The item's condition.")]
    amount: Annotated[PositiveAmount, about("The price.", _MONEY)]
    currency: Annotated[Text, about("ISO 4217 code.")]
    in_stock: Annotated[bool | None, about("Whether it was in stock.")]
    quantity: Annotated[Count | None, about("How many were in stock.", "items")]
    url: Annotated[str, Pattern(r"^https?://[^\n]*$", "an http(s) address"), about("The listing's address.")]
    observed_at: Captured


@with_config(CLOSED)
class Verification(TypedDict):
    state: Annotated[Literal["candidate", "validated"], about("Whether the listings were checked.")]
    method: Annotated[Text, about("How they were checked.")]
    rejected_observations: Annotated[Count, about("Listings thrown out.", "listings")]


@with_config(CLOSED)
class PriceProvenance(TypedDict):
    scanner: Annotated[str, about("The address of the program that collected the listings.")]
    snapshot_generated_at: Captured
    source_error_count: Annotated[Count, about("Shops that could not be read.", "shops")]


class Price(V1Record):
    """Shop listings of one product in one region."""

    id: str = about("The record's id, by custom product--region.")
    product: Product = about("What is sold.")
    region: Region = about("Where it is sold.")
    hardware: list[PricedHardware] = about("The devices that the product stands for.")
    observed_at: Captured
    summary: Summary = about("Counts and lowest prices.")
    observations: list[Observation] = about("The listings.", min_length=1)
    verification: Verification = about("How the listings were checked.")
    provenance: PriceProvenance = about("Where the listings come from.")
