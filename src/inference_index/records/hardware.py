"""A device at one memory size."""

from typing import Annotated, Literal, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from inference_index.records.fields import (
    CLOSED,
    OPEN,
    Amount,
    NeverNull,
    PositiveAmount,
    Slug,
    Text,
    UniqueTexts,
    V1Record,
    about,
    with_rules,
)
from inference_index.records.shared import (
    NOT_KNOWN,
    AsOf,
    Captured,
    Facts,
    Knowledge,
    Note,
    OlderValue,
    OptionalProvenance,
    Provenance,
    Reason,
    Scope,
    Source,
    Url,
    needs_reason,
)

V1_VENDORS = ("nvidia", "amd", "intel", "apple")
V1_BACKENDS = ("nvidia", "amd-rocm", "amd-npu", "intel-xpu", "metal")


@with_config(CLOSED)
class BandwidthRange(TypedDict):
    min: Annotated[PositiveAmount, about("The slowest variant.", "GB/s")]
    max: Annotated[PositiveAmount, about("The fastest variant.", "GB/s")]


@with_config(OPEN)
class Memory(TypedDict):
    vram_gb: Annotated[PositiveAmount, about("Memory of one device; the whole pool if unified.", "GiB")]
    vram_type: Annotated[str | None, about("The memory technology.")]
    cpu_memory_gb: Annotated[PositiveAmount | None, about("System memory that comes with the device.", "GiB")]
    bandwidth_gb_per_s: Annotated[PositiveAmount | BandwidthRange | None, about("Memory bandwidth.", "GB/s")]


@with_config(OPEN)
class HardwareSource(TypedDict):
    kind: Annotated[str, about("What sort of source this is.")]
    url: Url


_UNEXPLAINED = ["unknown", "not_applicable"]


@with_config(with_rules(CLOSED, ("state", _UNEXPLAINED, {"required": ["reason"]})))
class Availability(TypedDict):
    state: Annotated[
        Literal["available", "unavailable", "unknown", "not_applicable", "known"],
        about("Whether it is on sale. Only older trees say known."),
    ]
    value: NotRequired[OlderValue]
    provenance: Provenance
    reason: NotRequired[Reason]
    note: NotRequired[Note]
    scope: NotRequired[Scope]


Price = Annotated[PositiveAmount, about("The price.", "the stated currency")]


@with_config(CLOSED)
class ListPrice(TypedDict):
    amount: Price
    currency: Annotated[str, about("ISO 4217 code.", min_length=3, max_length=3)]
    unit: Annotated[Text, about("What the price buys, such as one_time.")]
    source: Annotated[Source, about("Where the price was read.")]
    captured_at: Captured
    region: NotRequired[Annotated[str | None, about("Where the price applies.")]]
    kind: NotRequired[Annotated[Text, about("What sort of price, such as MSRP.")]]
    scope: NotRequired[Scope]
    configuration: NotRequired[Annotated[Text, about("The configuration that was priced.")]]
    as_of: NotRequired[AsOf]


@with_config(CLOSED)
class Money(TypedDict):
    amount: Price
    currency: Annotated[Text, about("ISO 4217 code.")]


@with_config(CLOSED)
class Commercial(TypedDict):
    availability: Annotated[Availability, needs_reason(_UNEXPLAINED), about("Whether it can be bought.")]
    prices: Annotated[list[ListPrice], about("Dated prices.")]
    msrp: NotRequired[Annotated[Money | None, about("The maker's launch price.")]]
    current_street_price: NotRequired[Annotated[Money | None, about("The latest shop price.")]]
    exact_configuration_price: NotRequired[Annotated[Money | None, about("The price at this memory size.")]]
    current_system_price: NotRequired[Annotated[Money | None, about("The price of the whole system.")]]
    channel_status: NotRequired[Annotated[str | None, about("How it is sold.")]]
    current_stock: NotRequired[Annotated[str | bool | None, about("Whether it is in stock.")]]


@with_config(with_rules(CLOSED, ("state", NOT_KNOWN, {"required": ["reason"]})))
class ComputeStat(TypedDict):
    state: Knowledge
    provenance: Provenance
    unit: Annotated[Literal["tflops"], about("The unit of the value.")]
    value: NotRequired[Annotated[Amount | None, about("Peak throughput.", "TFLOPS")]]
    reason: NotRequired[Reason]


Stat = Annotated[ComputeStat, needs_reason(NOT_KNOWN), about("Peak compute at this sparsity.")]


@with_config(OPEN)
class BySparsity(TypedDict, total=False):
    dense: Stat
    structured_2_4: Stat
    unstructured: Stat
    unknown: Stat


Stats = Annotated[BySparsity, about("Peak compute at this precision.")]


@with_config(OPEN)
class ByPrecision(TypedDict, total=False):
    fp32: Stats
    tf32: Stats
    fp16: Stats
    bf16: Stats
    fp8: Stats
    fp4: Stats
    int8: Stats
    int4: Stats


@with_config(OPEN)
class Compute(TypedDict):
    stats: Annotated[ByPrecision, about("Peak compute by precision, then by sparsity.")]


class Hardware(V1Record):
    """One device at one memory size."""

    model_config = OPEN

    id: Slug = about("The record's id, which is also its file name.")
    name: Text = about("The device's name.")
    vendor: Text = about(f"The maker. Strict v1 knows {', '.join(V1_VENDORS)}.")
    kind: Literal["discrete", "integrated", "unified"] = about("How the device relates to system memory.")
    accelerator_backend: Text = about(f"The compute stack. Strict v1 knows {', '.join(V1_BACKENDS)}.")
    memory: Memory = about("The device's memory.")
    sources: list[HardwareSource] = about("Where the specifications come from.")
    family: str | None = about("The product family.", default=None)
    aliases: UniqueTexts = about("Other names of the device.", default_factory=list)
    products: UniqueTexts = about("Product ids of the price records that cite it.", default_factory=list)
    product_names: list[str] = about("Products that it ships in.", default_factory=list)
    commercial: Annotated[Commercial | None, NeverNull()] = about("Availability and list prices.", default=None)
    compute: Annotated[Compute | None, NeverNull()] = about("Peak compute.", default=None)
    provenance: OptionalProvenance = None
    facts: Facts
