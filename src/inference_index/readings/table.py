"""One tidy row a point: the table behind `index query`, `index export`, the DataFrame and the explorer."""

from collections.abc import Iterator
from typing import Any

from inference_index.domain.figures import BY_KEY, DECODE, FIGURES, FIRST_TOKEN, PEAK_MEMORY, POWER, PREFILL, TOTAL
from inference_index.perf.ceilings import best_bandwidth
from inference_index.readings.deployment import Deployment
from inference_index.readings.points import Point
from inference_index.readings.ranking import BANDS, context_band, kind_of
from inference_index.readings.registry import Readings
from inference_index.readings.sweep import SweepReading

# Each column with its pandas type. Programs may count columns, so a new one goes at the end.
COLUMNS = {
    **dict.fromkeys(("sweep_id", "recipe_id", "model_id", "model", "model_instance_id", "precision"), "string"),
    **dict.fromkeys(("hardware_id", "hardware", "vendor", "engine", "engine_version", "status"), "string"),
    "capabilities": "string",
    "speculative": "boolean",
    "memory_gb": "Float64",
    "devices": "Int64",
    **dict.fromkeys(("row", "concurrency", "context_tokens", "output_tokens", "samples"), "Int64"),
    "context_band": "string",
    "context_configured": "boolean",
    "cache": "string",
    "outcome": "string",
    **{figure.key: "Float64" for figure in (DECODE, TOTAL, PREFILL, FIRST_TOKEN, PEAK_MEMORY, POWER)},
    "tokens_per_joule": "Float64",
    **dict.fromkeys(("estimated", "doubted", "standing", "note", "measured_at"), "string"),
    **dict.fromkeys(("source_url", "source_repository", "source_commit"), "string"),
    **dict.fromkeys(
        ("backend", "offload", "speculation", "kv_cache_type", "labels", "settings", "differs_by"), "string"
    ),
    "offloaded": "boolean",
    "unranked": "string",
    "failed_requests": "Int64",
}
COLUMNS |= {figure.key: "Float64" for figure in FIGURES}
COLUMNS |= {"submitter": "string", "origin": "string", "reproduced_by": "Int64"}
COLUMNS |= {"load": "string", "request_rate": "Float64", "statistic": "string"}
COLUMNS |= {"run": "string", "params_b": "Float64", "active_params_b": "Float64", "weights_gb": "Float64"}
COLUMNS |= {"weights_gb_estimated": "boolean", "bandwidth_gb_s": "Float64"}
_FIGURE_COLUMNS = [BY_KEY[name] for name in COLUMNS if name in BY_KEY]


def sweep_columns(readings: Readings, reading: SweepReading) -> dict[str, Any]:
    """The columns that all points of a sweep share."""
    source = reading.source
    columns = dict.fromkeys(COLUMNS) | {
        "sweep_id": reading.id,
        "recipe_id": reading.sweep.recipe_id,
        "engine_version": reading.engine_version,
        "speculative": reading.facts.speculates,
        "run": kind_of(reading).group,
        **reading.conditions,
        "submitter": reading.submitter,
        "origin": reading.origin,
        "offloaded": bool(reading.placement.offload),
        "settings": " ".join(f"{key}={value}" for key, value in source.get("settings", {}).items()) or None,
        "differs_by": readings.distinction(reading.id) or None,
        "standing": reading.standing.state if reading.standing else None,
        "measured_at": reading.sweep.measured_at,
        **{f"source_{key}": source.get(key) for key in ("url", "repository", "commit")},
    }
    if deployment := reading.deployment:
        recipe, device = deployment.recipe, deployment.hardware
        columns |= {
            "model_id": deployment.instance.model_id if deployment.instance else None,
            "model": deployment.model_name,
            "model_instance_id": recipe.model_instance_id,
            "precision": deployment.precision,
            "hardware_id": recipe.hardware_id,
            "hardware": device.name if device else recipe.hardware_id,
            "vendor": device.vendor if device else None,
            "memory_gb": device.memory["vram_gb"] if device else None,
            "devices": recipe.hardware_count,
            "engine": deployment.engine.name,
            "status": readings.status(recipe.id).shown,
            "capabilities": " ".join(deployment.capabilities),
            "bandwidth_gb_s": best_bandwidth(deployment.device),
            **_sizes(deployment),
        }
    return columns


def _sizes(deployment: Deployment) -> dict[str, Any]:
    """Parameters in billions, and the weights' size. A dense model's are all active, but for per-layer embeddings."""
    sizes: dict[str, Any] = {}
    model, weights = deployment.known_model, deployment.weights
    if model and model.shape.params:
        active = model.recorded_active or model.shape.active_params or model.params
        if active and not model.expert_layers:
            active -= model.shape.per_layer_embedding
        sizes |= {"params_b": round(model.shape.params, 4), "active_params_b": active and round(active, 4)}
    if weights and weights.size_gb:
        sizes |= {"weights_gb": round(weights.size_gb, 4), "weights_gb_estimated": weights.size_estimated}
    return sizes


def tokens_per_joule(point: Point) -> float | None:
    total, watts = point.value(TOTAL), point.value(POWER)
    return total / watts if total and watts and watts > 0.01 else None


def point_columns(readings: Readings, reading: SweepReading, point: Point) -> dict[str, Any]:
    present = [figure for figure in _FIGURE_COLUMNS if figure in point.figures]
    return {
        "row": point.index + 1,
        "concurrency": point.concurrency,
        "context_tokens": 0 if point.starts_empty else point.context_tokens,
        "output_tokens": point.output_tokens,
        "samples": point.samples,
        "context_band": BANDS[context_band(point)],
        "context_configured": point.reads_configured,
        "cache": point.cache,
        "outcome": point.outcome,
        **{figure.key: value for figure, value in point.figures.items()},
        "tokens_per_joule": tokens_per_joule(point),
        "estimated": " ".join(figure.key for figure in point.estimated),
        "doubted": " ".join(figure.key for figure in present if point.is_doubted(figure)),
        "unranked": " ".join(figure.key for figure in present if point.unranked(figure)),
        "failed_requests": point.failed_requests,
        "labels": ", ".join([*reading.labels, *point.labels]) or None,
        "reproduced_by": readings.agreement.reproduced_by(reading, point),
        "note": point.note,
        "load": point.load,
        "request_rate": point.request_rate,
        "statistic": point.statistic,
    }


def points_with_rows(readings: Readings) -> Iterator[tuple[Point, dict[str, Any]]]:
    for reading in readings.sweeps.values():
        shared = sweep_columns(readings, reading)
        for point in reading.points:
            yield point, shared | point_columns(readings, reading, point)


def point_rows(readings: Readings) -> Iterator[dict[str, Any]]:
    return (row for _, row in points_with_rows(readings))
