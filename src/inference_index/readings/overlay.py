"""A registry's records, laid over the built-in catalogue.

A record is evidence, never advice. Where the catalogue knows a device or a model, a record only fills what the
catalogue lacks, unless a maintainer has confirmed that it differs.
"""

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from inference_index.catalogue.catalogue import ANY_CPU, Catalogue, built_in_catalogue
from inference_index.catalogue.device import Device, DeviceKind, Price
from inference_index.catalogue.devices import match_device
from inference_index.catalogue.model import Model
from inference_index.catalogue.model_shape import ModelShape
from inference_index.catalogue.models import all_models, exactly_named
from inference_index.catalogue.weights import Weights, weights_of
from inference_index.domain.backends import CPU, backend_in
from inference_index.domain.engines import engine_of
from inference_index.domain.precisions import nominal_bits
from inference_index.domain.weight_formats import GGUF, format_in
from inference_index.readings.contradictions import namesake
from inference_index.readings.prices import newest_usd_quote
from inference_index.records.geometry import ModelGeometry
from inference_index.records.hardware import BySparsity, Hardware
from inference_index.records.loose import amount, mapping
from inference_index.records.model import Model as ModelRecord
from inference_index.records.model import ModelInstance

if TYPE_CHECKING:
    from inference_index.readings.registry import Readings

# Smaller counts and sizes are slips, and would leave nothing to divide by.
_FEWEST_PARAMS = 1e-4
_SMALLEST_GB = 1e-6
_TENSOR_BITS = {"fp16": 16, "bf16": 16, "fp8": 8, "int8": 8, "fp4": 4, "int4": 4}
_ACTIVE_IN_NAME = re.compile(r"(?<![a-z0-9])[ae](\d+(?:\.\d+)?)b(?![a-z])")
# Records often call these dense, though the family is not.
_HAS_EXPERTS = re.compile(
    r"moe|mixtral|gpt-?oss|deepseek-?(?:v\d|r1(?!.*(?:distill|qwen)))|kimi|minimax|scout|maverick|next|flash|-air"
)
_DIFFUSION = re.compile(r"diffusion|llada|dllm")
# With no architecture stated, only a model below this many billions is taken for dense.
_SMALL_MODEL = 15


def overlay(readings: "Readings") -> Catalogue:
    registry, built_in = readings.registry, built_in_catalogue()
    device_records = _records_for_entries(readings, "hardware", readings.known_devices)
    model_records = _records_for_entries(readings, "model", readings.known_models)

    devices = {key: device for key, device in built_in.devices.items() if key not in device_records}
    devices |= {key: _device(readings, record, device_records) for key, record in registry.hardware.items()}
    devices["cpu"] = ANY_CPU  # it stands for anyone's processor
    models = {key: model for key, model in built_in.models.items() if key not in model_records}
    models |= {key: _model(readings, record, model_records) for key, record in registry.models.items()}

    weights = defaultdict(list)
    for key, instance in registry.instances.items():
        if instance.model_id in registry.models and ("model-instance", key) not in readings.contradictions:
            weights[instance.model_id].append(_weights(readings, instance, models[instance.model_id]))
    device_names, model_names = _names(readings, "hardware"), _names(readings, "model")
    return Catalogue(devices, models, dict(weights), device_records, model_records, device_names, model_names)


def _records_for_entries(
    readings: "Readings", collection: str, entries: dict[str, Device | None] | dict[str, Model | None]
) -> dict[str, str]:
    """The record that stands for each entry: the one with the entry's id, else the first that agrees with it."""
    records = {key: key for key in entries}
    for key, entry in entries.items():
        if entry and (collection, key) not in readings.all_contradictions:
            records.setdefault(entry.id or "", key)
    return records


def _names(readings: "Readings", collection: str) -> dict[str, list[str]]:
    names = readings.registry.names(collection)
    return {key: each for key, each in names.items() if (collection, key) not in readings.contradictions}


def _device(readings: "Readings", record: Hardware, standing_for: dict[str, str]) -> Device:
    entry, key = namesake(record, readings.known_devices[record.id]), ("hardware", record.id)
    if entry and key not in readings.confirmed and not entry.takes_system_ram:
        entry = replace(entry, repeats=standing_for.get(entry.id or "") != record.id)
    if entry and key in readings.contradictions:
        return replace(entry, id=record.id, repeats=entry.id != record.id)
    if not entry:
        device = _unlisted_device(record)
    elif key in readings.confirmed:
        device = _as_recorded(replace(entry, aliases=()).with_memory(record.memory["vram_gb"]), record)
    else:
        device = _filled_in(entry, record)
    quote = newest_usd_quote(readings.registry, record)
    if quote and not (device.price and device.price.is_current):
        # Where the catalogue knows the device, a record's price is only shown, so that it moves nobody's budget.
        is_current = not entry or key in readings.confirmed
        device = replace(device, price=Price.single(quote.amount, quote.what, quote.date, is_current=is_current))
    return replace(device, id=record.id, tensor_teraflops=_tensor_teraflops(record))


def _filled_in(entry: Device, record: Hardware) -> Device:
    """The catalogue lacks the RAM that a processor is fitted with, and what ECC takes of some cards' memory."""
    device = entry.with_memory(record.memory["vram_gb"]) if entry.memory_assumed else entry
    if entry.bandwidth_assumed:
        device = _with_bandwidth(device, record)
    else:  # a range covers the chip's other variants, which a result may have run on
        device = replace(device, top_bandwidth_gb_s=_with_bandwidth(device, record).top_bandwidth_gb_s)
    may_have_ecc = entry.kind == "discrete" and entry.segment in ("workstation", "data-centre")
    if entry.takes_system_ram or (may_have_ecc and not entry.reported_mib):
        device = device.reporting(_reported_mib(record) or device.usable_mib)
    return device


def _as_recorded(device: Device, record: Hardware) -> Device:
    device = _with_bandwidth(device, record)
    if reported_mib := _reported_mib(record):
        device = device.reporting(reported_mib)
    return device


def _unlisted_device(record: Hardware) -> Device:
    kind: DeviceKind = "cpu" if backend_in(record.accelerator_backend) == CPU else record.kind
    single = record.compute["stats"].get("fp32", {}).get("dense") if record.compute else None
    device = Device.from_facts(
        record.id,
        record.name,
        record.vendor,
        kind,
        record.memory["vram_gb"],
        teraflops=single.get("value") if single else None,
        aliases=tuple(alias for alias in record.aliases if not match_device(alias).device),
    )
    return _as_recorded(replace(device, name=record.name, key=record.id), record)


def _with_bandwidth(device: Device, record: Hardware) -> Device:
    stated = record.memory["bandwidth_gb_per_s"]
    if isinstance(stated, dict):
        return replace(device, bandwidth_gb_s=stated["min"], top_bandwidth_gb_s=stated["max"], bandwidth_assumed=False)
    return replace(device, bandwidth_gb_s=stated, bandwidth_assumed=False) if stated else device


def _tensor_teraflops(record: Hardware) -> float | None:
    """Records list few precisions, so each is scaled to the 4-bit rate that the card may also have."""
    stats = mapping(record.compute["stats"] if record.compute else None)
    peaks = [
        (stat.get("value") or 0) * bits / 4
        for precision, bits in _TENSOR_BITS.items()
        for sparsity, stat in stats.get(precision, {}).items()
        if sparsity in BySparsity.__annotations__
    ]
    return max(peaks, default=0) or None


def _reported_mib(record: Hardware) -> float | None:
    return amount(mapping(record.memory).get("reported_mib"))


def _model(readings: "Readings", record: ModelRecord, standing_for: dict[str, str]) -> Model:
    entry, geometry = readings.known_models[record.id], readings.registry.geometries.get(record.id)
    base = all_models().get(geometry.shaped_like or "") if geometry else None
    name = f"{record.name} ({record.id})" if exactly_named(record.name) else record.name  # never as another model
    if entry:
        model = replace(entry, id=record.id, niche=entry.niche or standing_for.get(entry.id) != record.id)
    elif base:
        model = Model.from_shape(record.id, name, base.shape, base=base.key, niche=True)
        model = replace(model, native_precision=base.native_precision, published_params=base.published_params)
    else:
        unknown = ModelShape(cache_unknown="neither the registry nor the catalogue has its geometry")
        model = Model.from_shape(record.id, name, unknown)

    if geometry:
        is_its_own = not entry or ("model-geometry", record.id) in readings.confirmed
        model = model.with_shape(_with_geometry(model.shape, geometry, is_its_own=is_its_own))
    if not (entry or base) or ("model", record.id) in readings.confirmed:
        model = _with_recorded_size(readings, model, record)
    return model


def _with_geometry(shape: ModelShape, geometry: ModelGeometry, *, is_its_own: bool) -> ModelShape:
    if geometry.max_context_tokens and (is_its_own or not shape.max_context_tokens):
        shape = replace(shape, max_context_tokens=geometry.max_context_tokens)
    if (is_its_own and geometry.layers) or not shape.cache:
        return replace(
            shape, cache=geometry.layers, cache_unknown=geometry.unsupported, cache_bound=geometry.upper_bound
        )
    return shape


def _with_recorded_size(readings: "Readings", model: Model, record: ModelRecord) -> Model:
    registry = readings.registry
    repositories = [registry.instances[key].repository for key in registry.citing("model", record.id, "model-instance")]
    names = " ".join([record.name, record.architecture or "", *repositories]).lower()
    params, active = record.params and max(record.params, _FEWEST_PARAMS), _active_params(record, names)
    # The sizes of its experts and tables went with the catalogue's count.
    shape = replace(model.shape, params=params, experts=None, vocabulary=None, per_layer_embedding=0)
    return replace(
        model.with_shape(shape, active),
        params=params if active else None,  # an MoE model of unknown share has no speed
        published_params=params,
        recorded_active=active,
        is_diffusion=model.is_diffusion or bool(_DIFFUSION.search(names)),
    )


def _active_params(record: ModelRecord, names: str) -> float | None:
    """None where it may be an MoE model of any share."""
    if record.active_params:
        return max(record.active_params, _FEWEST_PARAMS)
    if (named := _ACTIVE_IN_NAME.search(names)) and float(named[1]):
        return float(named[1])
    if not record.params or _HAS_EXPERTS.search(names):
        return None
    is_dense = "dense" in record.architecture.lower() if record.architecture else record.params < _SMALL_MODEL
    return max(record.params, _FEWEST_PARAMS) if is_dense else None


def _weights(readings: "Readings", instance: ModelInstance, model: Model) -> Weights:
    recipes = readings.recipes_of("model-instance", instance.id)
    engines = list(dict.fromkeys(engine_of(readings.registry.recipes[key].engine["name"]) for key in recipes))
    stated = instance.weights["format"]
    weight_format = format_in(stated, instance.repository, instance.precision)
    if not stated and engines and all(engine.loads_gguf for engine in engines) and weight_format != "MLX":
        weight_format = GGUF

    size_gb, is_confirmed = instance.weights["size_gb"], ("model-instance", instance.id) in readings.confirmed
    if size_gb and (size_gb <= _SMALLEST_GB or (not is_confirmed and _is_several_files(size_gb, instance, model))):
        size_gb = None
    weights = weights_of(model, instance.precision, weight_format, size_gb)
    return replace(
        weights,
        id=instance.id,
        name=" · ".join(filter(None, (instance.repository, instance.precision))),
        engines=tuple(engine.name for engine in engines),
        confirmed=is_confirmed,
    )


def _is_several_files(size_gb: float, instance: ModelInstance, model: Model) -> bool:
    """A size far above what the precision implies is that of a whole repository."""
    params, bits = model.published_params, nominal_bits(instance.precision or "")
    return bool(params and bits and size_gb > 2 * params * bits / 8)
