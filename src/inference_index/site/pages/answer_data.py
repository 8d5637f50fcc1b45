"""What the scripts under static/port/ answer from: Python's constants and tables, the catalogue and the results."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, fields, is_dataclass
from functools import partial
from typing import Any

from inference_index.advice import (
    buying,
    causes,
    choice,
    commands,
    diagnose,
    document,
    engine_rules,
    estimate,
    evidence,
    faster,
    messages,
    options,
    query,
    recommend,
    report,
    shortlist,
    sizing,
    suggestions,
    tuning,
)
from inference_index.catalogue import device, ram
from inference_index.catalogue.device import Device, Price
from inference_index.catalogue.model import Model
from inference_index.catalogue.weights import Weights, weights_at
from inference_index.domain.backends import BACKENDS
from inference_index.domain.cache_types import CACHE_TYPES
from inference_index.domain.engines import ENGINES, engine_of
from inference_index.domain.weight_formats import WEIGHT_FORMATS, engine_loads, engine_runs_on
from inference_index.perf import calibration, costs, inputs, memory, serving, speculation, speed, work
from inference_index.records.text.jsontext import compact_json
from inference_index.site.context import Routes, Site, once_a_site

# The scripts get every constant of these modules that is plain data, under its own name.
_MODULES = (
    *(shortlist, buying),
    *(device, ram, inputs, memory, work, costs, calibration, speed, serving, speculation, sizing),
    *(tuning, faster, report, causes, diagnose),
    *(options, messages, query, engine_rules, evidence, estimate, choice, suggestions, commands, document, recommend),
)
# What a page offers for every model. It adds those that the model is published or recorded in.
PRECISIONS = tuple(
    dict.fromkeys(
        name
        for engine in map(engine_of, (*query.USUAL_ENGINES, *(each.name for each in ENGINES)))
        for name in (*engine.finer_precisions, *engine.precisions, suggestions.LAST_RESORT)
    )
)
# Fields that no answer reads.
_UNREAD = {"flags", "programs", "sources", "shape", "cache", "memory_type", "released", "graphics", "file_lists"}
_UNREAD |= {"quantised_repositories", "published_params", "recorded_active", "pretrained"}
_UNREAD |= {"reported_mib", "top_bandwidth_gb_s", "tensor_teraflops"}
_WEIGHTS_FIELDS = [each.name for each in fields(Weights)]

Pair = tuple[str, str]  # the ids of a device and a model


def routes(site: Site) -> Routes:
    yield "static/port/constants.js", partial(_constants, site)
    yield "data/catalogue.json", partial(_catalogue, site)
    yield "data/serving.json", partial(_serving, site)
    yield "data/featured-models.json", partial(_featured_models, site)
    yield "data/recommendable-models.json", partial(_models, site, site.catalogue.recommendable_models)
    contenders = {model.id for model in site.catalogue.contenders}
    yield "data/contenders.json", partial(_results_file, site, [pair for pair in _pairs(site) if pair[1] in contenders])
    by_device, by_model = defaultdict(list), defaultdict(list)
    for pair in _pairs(site):
        by_device[pair[0]].append(pair)
        by_model[pair[1]].append(pair)
    for key, pairs in by_device.items():
        if site.address("hardware", key):
            yield f"data/devices/{key}.json", partial(_results_file, site, pairs)
    for key, model in site.catalogue.models.items():
        if site.address("model", key):
            yield f"data/models/{key}.json", partial(_model_file, site, model, by_model[key])


def _plain(value: Any) -> Any:
    """With each named tuple and dataclass as a mapping. Raises TypeError for what is no data."""
    if is_dataclass(value):
        return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.name not in _UNREAD}
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(each) for each in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"{value!r} is not plain data")


def _constants(site: Site) -> bytes:
    constants = {}
    for module in _MODULES:
        for name, value in vars(module).items():
            if name.isupper() and not name.startswith("_") and name != "CACHE_TYPES":
                try:
                    constants[name] = _plain(value)
                except TypeError:  # a table of functions, which the port has for itself
                    continue
    usual = options.Options()
    constants |= {
        "OPTIONS": {
            name: row._asdict() | {"default": getattr(usual, name), "flag": options.flag(name)}
            for name, row in options.OPTIONS.items()
        },
        "BACKENDS": {name: {"vendor": each.vendor} for name, each in BACKENDS.items()},
        "CACHE_BYTES": {name: each.element_bytes for name, each in CACHE_TYPES.items()},
        "ENGINES": _engines(site),
        "PRECISIONS": PRECISIONS,
        "RAM_KINDS": {kind.name: kind.bandwidth_gb_s for kind in ram.ram_kinds()},
        "NO_PRICE": Price.single(0, "")._asdict(),
        "NO_WEIGHTS": asdict(Weights("", None, None, None)),
        "ANY_CARD": _plain(Device.from_facts(None, "a card", None, "discrete")) | {"key": None},
    }
    return "".join(f"export const {name} = {json.dumps(value)};\n" for name, value in constants.items()).encode()


def _engines(site: Site) -> list[dict[str, Any]]:
    """Those of the table and of the registry, each with the formats that it loads and the makers that it runs on."""
    recorded = {each.engine.name for each in site.readings.deployments.values()}
    vendors = dict.fromkeys([None, *(each.vendor for each in site.catalogue.devices.values())])
    engines = []
    for name in sorted({engine.name for engine in ENGINES} | recorded, key=str.lower):
        facts = {
            "is_known": engine_of(name) in ENGINES,
            "formats": [each for each in WEIGHT_FORMATS if engine_loads(name, each)],
            "vendors": [each for each in vendors if engine_runs_on(name, each)],
        }
        engines.append(_plain(engine_of(name)) | facts)
    return engines


def _pairs(site: Site) -> list[Pair]:
    """Those with a run, or with a measurement on another memory size of the same chip."""
    with_runs = [(run.hardware, model) for model, runs in site.results.runs.items() for run in runs]
    measured = [(key, model) for key, model in site.results.measurements if key and model]
    return list(dict.fromkeys([*with_runs, *measured]))


def _catalogue(site: Site) -> bytes:
    """Every device whole, and of every model what a picker needs. Both are in the order that it offers them."""
    catalogue, featured, measured = site.catalogue, site.featured, {key for key, _ in _pairs(site)}
    devices = [
        _plain(each) | {"has_results": key in measured, "aliases": _chip_aliases(site, each)}
        for key, each in sorted(catalogue.devices.items(), key=lambda item: _picker_order(site, item[1]))
        if site.address("hardware", key)
    ]
    models = [
        {"id": each.id, "name": each.name, "params": each.params, "is_moe": each.expert_layers > 0}
        for each in dict.fromkeys([*featured.models, *catalogue.models.values()])
        if site.address("model", each.id)
    ]
    fitted = site.results.calibration
    records = catalogue.device_records | catalogue.model_records
    return compact_json(
        {
            "devices": _table(devices),
            "models": _table(models),
            "calibration": {
                "corrections": fitted.corrections,
                "spreads": fitted.spreads,
                "newest_builds": fitted.newest_builds,
                "support": {"decode": fitted.support["decode"]},
            },
            "featured_devices": [each.id for each in featured.devices],
            "largest_devices": [each.id for each in featured.largest],
            "featured_models": [each.id for each in featured.models],
            "contenders": [each.id for each in catalogue.contenders],
            "renamed": [(key, record) for key, record in records.items() if key != record],
        }
    )


def _serving(site: Site) -> bytes:
    return compact_json(_plain(site.results.serving))


def _chip_aliases(site: Site, variant: Device) -> list[str]:
    """The catalogue gives a chip's other names to one of its sizes."""
    sizes = site.chips.get(variant.key or "", [variant])
    return list(dict.fromkeys(alias for each in sizes for alias in each.aliases))


def _picker_order(site: Site, each: Device) -> tuple[int, bool, float, int]:
    """The most measured chips first, and of each the variant that the terminal takes its name for."""
    return -site.featured.people[each.id or ""], not each.is_usual, each.memory_gib, -(each.gpu_cores or 0)


def _table(records: list[dict[str, Any]]) -> dict[str, Any]:
    return {"fields": list(records[0]) if records else [], "rows": [list(each.values()) for each in records]}


def _models(site: Site, models: Iterable[Model]) -> bytes:
    return compact_json([_model(site, each) for each in models if site.address("model", each.id)])


def _featured_models(site: Site) -> bytes:
    """The home page opens on these, so they leave out the weights that only a named engine or a model's page reads."""
    models = []
    for model in site.featured.listed_models:
        if site.address("model", model.id):
            whole = _model(site, model)
            offered = [each for each in whole["weights_at"] if each[0] in (*PRECISIONS, model.native_precision)]
            models.append(whole | {"recorded": [], "weights_at": offered})
    return compact_json(models)


@once_a_site
def _model(site: Site, model: Model) -> dict[str, Any]:
    recorded = tuple(site.catalogue.weights.get(model.id, ()))
    precisions = dict.fromkeys([*PRECISIONS, model.native_precision, *(each.precision for each in recorded)])
    offered = {name: weights_at(model, name, recorded) for name in precisions if name}
    mixes = {each.precision for weights in offered.values() for each in weights if each.listed} - offered.keys()
    offered |= {name: weights_at(model, name, recorded) for name in sorted(filter(None, mixes))}
    derived = {
        "released": model.released,
        "projector_gb": model.projector_gb,
        "cache_groups": _plain(model.cache_groups),
        "shared_params": model.shared_params,
        "active_params": model.active_params,
        "width": serving.width_of(model),
        "recorded": _rows(recorded),
        "weights_at": [(name, _rows(weights)) for name, weights in offered.items() if weights],
        "scores": _plain(site.results.scores.get(model.id, ())),
    }
    return dict(_plain(model)) | derived


def _rows(weights: Iterable[Weights]) -> list[list[Any]]:
    return [[getattr(each, name) for name in _WEIGHTS_FIELDS] for each in weights]


def _results(site: Site, pairs: list[Pair]) -> dict[str, Any]:
    """As the entries of maps: the runs by model, and the measurements and the leading result by `device model`."""
    results, wanted = site.results, set(pairs)
    return {
        "runs": [
            (model, _plain([run for run in results.runs.get(model, ()) if (run.hardware, model) in wanted]))
            for model in dict.fromkeys(model for _, model in pairs)
        ],
        "measurements": [(" ".join(pair), _plain(results.measurements.get(pair, ()))) for pair in pairs],
        "leads": [(" ".join(pair), site.leads[pair]._asdict()) for pair in pairs if pair in site.leads],
    }


def _results_file(site: Site, pairs: list[Pair]) -> bytes:
    return compact_json(_results(site, pairs))


def _model_file(site: Site, model: Model, pairs: list[Pair]) -> bytes:
    return compact_json(_results(site, pairs) | {"model": _model(site, model)})
