"""What an answer says of one setup, as JSON. `fit` and each of `recommend`'s picks are this, and add to it."""

import math
import shlex
from dataclasses import replace
from typing import Any

from inference_index.advice import evidence
from inference_index.advice.choice import choose
from inference_index.advice.commands import PLACEHOLDER, Launch, launch_of, ollama_run
from inference_index.advice.estimate import FitEstimate, Speed
from inference_index.advice.messages import machine_words, message, offload_words
from inference_index.advice.query import Query, ladder
from inference_index.advice.tuning import untuned
from inference_index.domain.engines import LLAMA_CPP
from inference_index.perf.inputs import USUAL_CACHE, Setup
from inference_index.perf.memory import estimate_memory, largest_context, ram_gib, requests_held
from inference_index.perf.serving import SERVING_WIDENINGS, ServingPrediction
from inference_index.perf.speculation import lacks_support, risks, speculate, speculator_of
from inference_index.perf.speed import WIDENINGS
from inference_index.units import number

Document = dict[str, Any]

# The KV cache types for which llama.cpp's stock CUDA build has flash attention kernels.
FAST_CUDA_CACHES = ("f16", "bf16", "q8_0", "q4_0")
# The kinds of note without which a copied command would not work.
NOTES_ON_THE_COMMAND = ("ollama", "placeholder", "gpu_share")
# Beyond this share of an AMD APU's memory, the GPU's limit has to be raised.
USUAL_APU_SHARE = 0.75


def setup_document(query: Query, fit: FitEstimate) -> Document:
    setup, workload = fit.setup, fit.setup.workload
    launch = launch_of(setup) if fit.runs else Launch(None)
    return {
        "verdict": fit.verdict,
        "run_mode": fit.run_mode,
        "hardware_name": machine_words(setup.machine),
        "devices": setup.device_count,
        "split_mode": workload.split_mode if setup.device_count > 1 else None,
        "tensor_parallel": setup.tensor_parallel,
        "model": setup.model.id,
        "model_name": setup.model.name,
        "engine": workload.engine,
        "precision": setup.weights.precision,
        "size_gb": setup.weights.size_gb,
        "kv_cache_type": workload.cache_type,
        "context_tokens": workload.context,
        "concurrency": query.options.concurrency,
        "replicas": replicas_of(query, fit),
        "serving": _serving(fit),
        "ubatch": workload.ubatch if setup.engine.loads_gguf else None,
        "largest_context": largest_context_of(query, fit),
        "offload": offload_document(fit),
        "speed": speed_document(fit, query.options.concurrency),
        "speculation": _speculation(query, fit),
        "cost": _cost(query, fit),
        "command": launch.command,
        "command_recipe": evidence.same_recipe(fit.results, setup) if launch.command else None,
        "ollama": ollama_run(setup) if fit.runs else None,
        "notes": _notes(query, fit, launch),
    }


def largest_context_of(query: Query, fit: FitEstimate) -> int | None:
    """The longest at which this setup still starts, if only tightly. None where its memory is unknown."""
    setup = untuned(query, fit.setup)
    if not (setup.weights.size_gb and setup.model.cache_groups):
        return None
    largest = largest_context(setup)
    if fit.runs:  # a run may have shown more than the estimate allows
        return max(largest, setup.workload.context)
    return min(largest, fit.out_of_memory[1] - 1) if fit.out_of_memory else largest


def offload_document(fit: FitEstimate) -> Document | None:
    setup, plan = fit.setup, fit.setup.offload
    if not setup.offloads:
        return None
    return {
        "n_cpu_moe": plan.n_cpu_moe or None,
        "gpu_layers": plan.gpu_layers,
        "ram_gib": ram_gib(setup),
        "text": offload_words(setup.model.layers, plan),
    }


def speed_document(fit: FitEstimate, users: int | None = None) -> Document | None:
    """`users` are those of all replicas, where there are several."""
    speed, workload = fit.speed, fit.setup.workload
    if speed is None:
        return None
    wait, scale = speed.ttft_s, (users or workload.users) / workload.users
    return {
        "basis": speed.basis,
        "decode_tok_s_per_stream": speed.decode._asdict(),
        "prefill_tok_s": speed.prefill._asdict() if speed.prefill else None,
        "prefill_basis": speed.prefill_basis,
        "ttft_ms": {key: seconds * 1000 for key, seconds in wait._asdict().items()} if wait else None,
        "ttft_basis": speed.ttft_basis,
        "total_tok_s": {key: rate * scale for key, rate in speed.total._asdict().items()},
        "total_basis": speed.total_basis if scale == 1 else "predicted",
        "input_tokens": speed.prompt,
        "output_tokens": speed.reply,
        "engine": workload.engine,
        "backend": speed.backend,
        "widened_because": _why_wider(speed),
        "sweep_ids": list(dict.fromkeys(each.sweep for each in speed.matching_runs)),
        "people": len({each.person for each in speed.matching_runs if each.decode and each.person}),
    }


def replicas_of(query: Query, fit: FitEstimate) -> int:
    """A setup is one server. Where it takes only some of the users, like servers take the others."""
    return math.ceil(query.options.concurrency / fit.setup.workload.users)


def hourly_usd(query: Query, fit: FitEstimate) -> float | None:
    """The rent of every device of every replica. `options.rents` names devices by their ids."""
    own, usd = dict(query.options.rents), 0.0
    for device in fit.setup.machine.devices:
        rent = own.get(device.id or "") or (device.rent and device.rent.usd_per_hour)
        if not rent:
            return None
        usd += rent
    return usd * replicas_of(query, fit)


def _cost(query: Query, fit: FitEstimate) -> Document | None:
    usd, device = hourly_usd(query, fit), fit.setup.device
    if not (usd and fit.runs and fit.total):
        return None
    total = fit.total * query.options.concurrency / fit.setup.workload.users
    quoted = None if device.id in dict(query.options.rents) else device.rent
    return {
        "usd_per_hour": usd,
        "usd_per_million_output_tokens": usd / (total * 3600) * 1e6,
        "rent_date": quoted and quoted.date,
        "rent_source": quoted and quoted.source,
    }


def _serving(fit: FitEstimate) -> Document | None:
    """Of one replica. Queueing begins above `requests_held` users."""
    workload = fit.setup.workload
    if not (workload.is_served and fit.fits and fit.setup.model.cache_groups):
        return None
    return {"users": workload.users, "requests_held": requests_held(fit.setup), "waiting": workload.waiting}


def plain_of(query: Query, fit: FitEstimate) -> FitEstimate:
    """The answer for the same weights and KV cache without speculation."""
    options = replace(
        query.options, speculation=None, kv_dtype=fit.setup.workload.cache_type, engine=fit.setup.engine.name
    )
    return choose(replace(query, options=options, own_weights=fit.setup.weights))


def _speculation(query: Query, fit: FitEstimate) -> Document | None:
    setup, drafter = fit.setup, fit.setup.workload.drafter
    if not (drafter and fit.speed and fit.speed.prediction):
        return None
    speculation = speculate(fit.results.calibration, setup, drafter.method, drafter.tokens)
    assert speculation
    return {
        "method": drafter.method,
        "speedup": speculation.speedup._asdict(),
        "draft_tokens": speculation.draft_tokens,
        "extra_gib": estimate_memory(setup).most_of("draft") / 1024,
        "flags": shlex.join(speculation.flags),
        "plain_speed": speed_document(plain_of(query, fit), query.options.concurrency),
    }


def speculation_caveats(setup: Setup) -> dict[str, str]:
    """Where the head must come from, and why it may lose here."""
    drafter, caveats = setup.workload.drafter, {}
    if not (drafter and (speculator := speculator_of(setup, drafter.method))):
        return {}
    if speculator.weights_repository:
        caveats["speculation_weights"] = message("note.head_weights", repository=speculator.weights_repository)
    elif not speculator.repository:
        caveats["speculation_weights"] = message("note.head_inside")
    if reasons := [message(f"risk.{name}") for name in risks(setup, drafter.method)]:
        caveats["speculation_risk"] = message("note.may_lose", reasons="; ".join(reasons))
    return caveats


def _tuning_notes(query: Query, setup: Setup) -> dict[str, str]:
    notes, method = speculation_caveats(setup), query.options.speculation
    if method and (lacking := lacks_support(setup, method)):
        words = {"method": message(f"method.{method}"), "engine": setup.engine.name, "model": setup.model.name}
        notes["no_speculation"] = message(f"note.unsupported_{lacking}", **words)
    if setup.device.backend != query.machine.devices[0].backend:
        notes["backend"] = message("note.backend", backend=setup.device.backend, usual=query.machine.devices[0].backend)
    return notes


def _why_wider(speed: Speed) -> list[str]:
    if not (speed.prediction and "predicted" in (speed.basis, speed.prefill_basis)):
        return []
    widened = speed.prediction.widened
    if isinstance(speed.prediction, ServingPrediction):
        return [SERVING_WIDENINGS[name][1] for name in widened]
    implied = [name for name in ("backend", "family", "device") if name in widened][1:]
    return [WIDENINGS[name].reason for name in widened if name not in implied]


def _notes(query: Query, fit: FitEstimate, launch: Launch) -> list[Document]:
    """What a reader must know besides, the weightiest first."""
    notes = _result_notes(fit)
    if fit.runs:
        notes |= _memory_notes(fit) | _quality_notes(query, fit) | _tuning_notes(query, fit.setup)
        notes |= _split_notes(query, fit.setup) | _command_notes(fit.setup, launch)
    return [{"kind": kind, "text": text} for kind, text in notes.items()]


def _result_notes(fit: FitEstimate) -> dict[str, str]:
    notes = {}
    if fit.out_of_memory:
        run, tokens = fit.out_of_memory
        notes["out_of_memory"] = message("note.out_of_memory", context=number(tokens), recipe=run.recipe)
    elif not fit.setup.offloads and (failed := evidence.out_of_memory(fit.results, _with_usual_cache(fit.setup))):
        run, tokens = failed
        notes["out_of_memory"] = message("note.heavier_out_of_memory", context=number(tokens), recipe=run.recipe)
    like = evidence.like_measurements(fit.results, fit.setup)
    for each in evidence.near_lengths(like, fit.setup.workload, evidence.LIKE_DECODE_TOKENS):
        if each.outlier and each.decode:
            notes["outlier"] = message("note.outlier", decode=number(each.decode))
    return notes


def _memory_notes(fit: FitEstimate) -> dict[str, str]:
    device = fit.setup.device
    if fit.fills_ram:
        return {"fills_ram": message("note.fills_ram")}
    is_amd_apu = (device.vendor, device.kind) == ("amd", "unified")
    if is_amd_apu and fit.memory.model_mib > USUAL_APU_SHARE * device.memory_gib * 1024 * fit.setup.device_count:
        most_mib = min(fit.memory.most_mib / fit.setup.device_count, device.usable_mib)
        return {"gpu_share": message("note.gpu_share", mib=math.ceil(most_mib))}
    return {}


def _with_usual_cache(setup: Setup) -> Setup:
    return replace(setup, workload=setup.workload._replace(cache_type=USUAL_CACHE))


def _quality_notes(query: Query, fit: FitEstimate) -> dict[str, str]:
    if not fit.is_coarse:
        return {}
    precision, usual = fit.setup.weights.precision, ladder(query, fit.setup.engine)[0].precision
    if query.asks_weights or query.options.min_speed or usual == precision:
        return {"coarse": message("note.coarse", precision=precision)}
    return {"coarse": message("note.coarse_chosen", precision=precision, usual=usual)}


def _split_notes(query: Query, setup: Setup) -> dict[str, str]:
    engine, devices, notes = setup.engine, setup.machine.devices, {}
    if len({device.vendor for device in devices}) > 1:
        notes["vulkan"] = message("note.vulkan", engine=engine.name)
    if engine.splits_evenly and len({device.usable_mib for device in devices}) > 1:
        notes["even_split"] = message("note.even_split", engine=engine.name)
    if engine.splits_evenly and len(devices) > setup.tensor_parallel and not query.options.split_mode:
        notes["pipeline"] = message("note.pipeline", count=len(devices))
    if engine.name == LLAMA_CPP and setup.tensor_parallel > 1:
        notes["tensor"] = message("note.tensor")
    return notes


def _command_notes(setup: Setup, launch: Launch) -> dict[str, str]:
    workload, notes = setup.workload, {}
    if launch.why_none:
        return {"no_command": launch.why_none}
    if PLACEHOLDER in (launch.command or ""):
        notes["placeholder"] = message("note.placeholder")
    if "-hf" in (launch.command or "").split() and not setup.weights.listed:
        notes["unchecked"] = message("note.unchecked")
    if workload.draft_gb:
        notes["draft"] = message("note.draft")
    if workload.draft_gb and workload.engine != LLAMA_CPP:
        notes["draft_flags"] = message("note.draft_flags", engine=workload.engine)
    if workload.engine == LLAMA_CPP and setup.device.backend == "CUDA" and workload.cache_type not in FAST_CUDA_CACHES:
        notes["slow_cache"] = message("note.slow_cache", cache=workload.cache_type)
    if workload.engine == LLAMA_CPP and setup.offloads and setup.machine.ram_gib is None:
        notes["prompt_cache"] = message("note.prompt_cache")
    if workload.engine == "Ollama":
        notes["ollama"] = message("note.ollama")
    if workload.engine == "MLX" and workload.streams > 1 and workload.cache_type != USUAL_CACHE:
        notes["mlx_batching"] = message("note.mlx_batching")
    if workload.engine == "vLLM" and setup.weights.format == "bitsandbytes":
        notes["bitsandbytes"] = message("note.bitsandbytes")
    return notes
