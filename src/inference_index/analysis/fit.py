"""Will it fit: what runs have shown, then the estimate. A measurement outranks an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from inference_index.analysis import memory
from inference_index.analysis.deployment import Deployment
from inference_index.analysis.launch import launch_command
from inference_index.analysis.listing import title_of
from inference_index.analysis.memory import KV_BYTES, Need, Verdict
from inference_index.analysis.points import OUTCOMES, Point
from inference_index.analysis.readings import Readings
from inference_index.records.geometry import Layers
from inference_index.units import number, plural

# A prompt and its reply stop a little short of the context that they were meant to fill.
FILLED_SHARE = 0.97
# What a run says of the asked context, the strongest first.
KINDS = {
    "filled": "Filled this context",
    "failed": "Failed",
    "reported": "Reported to run, with no speeds",
    "configured": "Only configured for it",
    "smaller": "A smaller or unstated context",
}
VERDICTS: tuple[Verdict, ...] = ("fits", "tight", "no", "unknown")
_KV_SPELLINGS = {"fp16": "f16", "q8": "q8_0", "q4": "q4_0", "fp8_e4m3": "fp8", "fp8_e5m2": "fp8", "fp32": "f32"}


class Trial(TypedDict):
    outcome: str  # measured, reported, or how it failed
    tokens: int | None
    streams: int
    text: str


class Run(TypedDict):
    """A recipe's evidence as plain data, which the fit page gets as JSON."""

    recipe: str
    title: str
    description: str | None
    hardware: str
    memory_gib: float | None
    devices: int
    weights: str
    engine: str
    kv_bytes: float | None
    offloads: bool
    configured: int | None
    command: str | None
    trials: list[Trial]


class WeightSet(TypedDict):
    id: str | None
    name: str
    size_gb: float | None


def kv_dtype(name: str) -> str:
    return _KV_SPELLINGS.get(name.lower(), name.lower())


def _trial(point: Point, longest: int | None) -> Trial:
    measured = point.decode_tok_s_per_stream or point.prefill_tok_s or point.ttft_ms_p50
    outcome = point.outcome if point.outcome != "ok" else "measured" if measured else "reported"
    tokens = point.context_tokens if outcome != "measured" else point.filled_context
    if tokens and outcome == "measured":
        tokens = min(tokens + (point.output_tokens or 0), longest or memory.LONGEST)  # no run fills more than it serves
    speed = point.ranked("decode_tok_s_per_stream")
    words = [OUTCOMES[point.outcome].capitalize(), f"at {number(point.context_tokens)} tokens" if tokens else ""]
    words += [f"with {plural(point.concurrency, 'stream')}" if point.concurrency else ""]
    said = " ".join(filter(None, words)) + (f", {number(speed)} tok/s per stream." if speed else ".")
    # Warm streams share one cached prompt, so they show nothing of what several would need.
    streams = 1 if point.cache == "warm" else point.concurrency or 1
    return {"outcome": outcome, "tokens": tokens, "streams": streams, "text": f"{said} {point.note or ''}".strip()}


def _has_room(deployment: Deployment) -> bool:
    """A layer count such as `-ngl 28` may be all the layers. With weights this small, it is taken to be."""
    size = deployment.instance.weights["size_gb"] if deployment.instance else None
    return bool(size and deployment.memory_gib and size < deployment.memory_gib / 2)


def run_of(readings: Readings, deployment: Deployment) -> Run:
    recipe = deployment.recipe
    points = [point for reading in readings.sweeps_of([recipe.id]) for point in reading.points if not point.withdrawn]
    limits = [point.context_tokens or 0 for point in points if point.outcome == "ok" and not point.filled_context]
    trials = {
        (t["outcome"], t["tokens"], t["streams"]): t
        for t in (_trial(point, deployment.max_context) for point in reversed(points))
        if t["outcome"] != "not_run"
    }
    return {
        "recipe": recipe.id,
        "title": deployment.title,
        "description": recipe.description,
        "hardware": recipe.hardware_id,
        "memory_gib": deployment.hardware.memory["vram_gb"] if deployment.hardware else None,
        "devices": recipe.hardware_count,
        "weights": recipe.model_instance_id,
        "engine": deployment.engine,
        "kv_bytes": KV_BYTES.get(kv_dtype(deployment.kv_type or "")),
        "offloads": deployment.offloads and not _has_room(deployment),
        "configured": max([deployment.max_context or 0, *limits]) or None,
        "command": launch_command(recipe.launch),
        "trials": sorted(trials.values(), key=lambda trial: (-(trial["tokens"] or 0), trial["streams"])),
    }


def model_runs(readings: Readings, model_id: str) -> list[Run]:
    return [run_of(readings, readings.deployments[key]) for key in readings.recipes_of("model", model_id)]


def weight_sets(readings: Readings, model_id: str) -> list[WeightSet]:
    """Smallest first, and unknown sizes last."""
    registry = readings.registry
    sets: list[WeightSet] = [
        {
            "id": key,
            "name": title_of(readings, "model-instance", key),
            "size_gb": registry.instances[key].weights["size_gb"] or None,
        }
        for key in registry.citing("model", model_id, "model-instance")
    ]
    return sorted(sets, key=lambda each: (each["size_gb"] is None, each["size_gb"] or 0))


def judge(run: Run, need: Need) -> tuple[str, Trial | None]:
    """One of KINDS, with the trial that shows it."""
    enough = [
        t
        for t in run["trials"]
        if (t["tokens"] or 0) >= FILLED_SHARE * need.context and t["streams"] >= need.concurrency
    ]
    within = [t for t in run["trials"] if (t["tokens"] or 0) <= need.context and t["streams"] <= need.concurrency]
    for kind, trials in (
        ("filled", [trial for trial in enough if trial["outcome"] == "measured"]),
        ("failed", [trial for trial in within if trial["outcome"] not in ("measured", "reported")]),
        ("reported", [trial for trial in enough if trial["outcome"] == "reported"]),
    ):
        if trials:
            return kind, trials[0]
    longest = run["trials"][0] if run["trials"] else None
    return "configured" if (run["configured"] or 0) >= need.context else "smaller", longest


@dataclass(frozen=True)
class Evidence:
    run: Run
    same_card: bool
    kind: str
    trial: Trial | None


def evidence(runs: Sequence[Run], hardware_id: str | None, need: Need) -> list[Evidence]:
    """This card first, then other cards with the same memory."""
    found = [
        Evidence(run, run["hardware"] == hardware_id, *judge(run, need))
        for run in runs
        if run["devices"] == need.devices and (run["hardware"] == hardware_id or run["memory_gib"] == need.memory_gib)
    ]
    return sorted(found, key=lambda each: (not each.same_card, list(KINDS).index(each.kind)))


def measured_verdict(
    found: Sequence[Evidence], weights_id: str | None, need: Need, *, dtype_asked: bool
) -> Verdict | None:
    """What runs of these weights on this card settle, where they ran no lighter (or no heavier) than is asked."""
    asked = KV_BYTES[need.kv_dtype]
    for each in found:
        run, trial = each.run, each.trial
        if not (each.same_card and trial and run["weights"] == weights_id and need.engine in (None, run["engine"])):
            continue
        heavier = run["kv_bytes"] - asked if dtype_asked and run["kv_bytes"] else 0
        if each.kind == "filled" and heavier >= 0 and not (run["offloads"] or need.draft_gb):
            return "fits"
        if each.kind == "failed" and heavier <= 0 and trial["outcome"] == "oom" and trial["tokens"]:
            return "no"
    return None


@dataclass(frozen=True)
class Shape:
    """What is known of the model's cache."""

    layers: Sequence[Layers]
    unsupported: str | None
    longest: int | None


def shape_of(readings: Readings, model_id: str) -> Shape:
    if geometry := readings.registry.geometries.get(model_id):
        return Shape(geometry.layers, geometry.unsupported, geometry.max_context_tokens)
    return Shape([], "the registry has no geometry record for this model", None)


def answer(
    shape: Shape, sets: Sequence[WeightSet], found: Sequence[Evidence], need: Need, *, dtype_asked: bool
) -> dict[str, Any]:
    """The whole answer, as `index fit --format json` prints it."""
    layers, weights = shape.layers, []
    for each in sets:
        estimated = memory.estimate(layers, each["size_gb"], need)
        measured = measured_verdict(found, each["id"], need, dtype_asked=dtype_asked)
        result: dict[str, Any] = {
            **each,
            "verdict": measured or estimated,
            "estimate": estimated,
            "measured": bool(measured),
        }
        if layers and (size := each["size_gb"]):
            result["parts"] = [part._asdict() for part in memory.parts(layers, size, need)]
            result["least_mib"], result["most_mib"] = memory.totals(layers, size, need)
            for key, surely in (("largest_context", True), ("largest_tight_context", False)):
                result[key] = memory.largest_context(layers, size, need, shape.longest, surely=surely)
        weights.append(result)
    cache = memory.kv_cache_mib(layers, need) if layers else None
    state = sum(memory.layer_mib(group, need) for group in layers if group["kind"] == "linear")
    return {
        "verdict": min((each["verdict"] for each in weights), key=VERDICTS.index, default="unknown"),
        "context_tokens": need.context,
        "capacity_mib": memory.capacity_mib(need),
        "kv_cache_mib": cache,
        "kv_cache_mib_per_device": cache and cache / need.devices,
        "recurrent_state_mib": state if layers else None,
        "unknown_because": None if layers else shape.unsupported or "its geometry lists no layer",
        "model_max_context_tokens": shape.longest,
        "weights": weights,
        "ways_out": [{"change": name, "saves_mib": saved} for name, saved in memory.ways_out(layers, need)]
        if layers
        else [],
        "evidence": [
            {key: value for key, value in each.run.items() if key != "trials"}
            | {"same_card": each.same_card, "kind": each.kind, "text": each.trial["text"] if each.trial else None}
            for each in found
        ],
    }
