// advice/document.py
import { number } from "../page.js";
import { choose } from "./choice.js";
import { launchOf, ollamaRun, shellJoin } from "./commands.js";
import * as C from "./constants.js";
import * as evidence from "./evidence.js";
import { distinct, isServed, mapValues, sum, usersOf, withWorkload } from "./inputs.js";
import { estimateMemory, largestContext, modelMib, mostOf, ramGib, requestsHeld } from "./memory.js";
import { machineWords, message, offloadWords } from "./messages.js";
import { asksWeights, ladder } from "./query.js";
import { lacksSupport, risks, speculate, speculatorOf } from "./speculation.js";
import { untuned } from "./tuning.js";

export function setupDocument(query, fit) {
  const { machine, model, weights, workload, device_count } = fit.setup;
  const launch = fit.runs ? launchOf(fit.setup) : {};
  return {
    verdict: fit.verdict,
    run_mode: fit.run_mode,
    hardware_name: machineWords(machine),
    devices: device_count,
    split_mode: device_count > 1 ? workload.split_mode : null,
    tensor_parallel: fit.setup.tensor_parallel,
    model: model.id,
    model_name: model.name,
    engine: workload.engine,
    precision: weights.precision,
    size_gb: weights.size_gb,
    kv_cache_type: workload.cache_type,
    context_tokens: workload.context,
    concurrency: query.options.concurrency,
    replicas: replicasOf(query, fit),
    serving: serving(fit),
    ubatch: fit.setup.engine.loads_gguf ? workload.ubatch : null,
    largest_context: largestContextOf(query, fit),
    offload: offloadDocument(fit),
    speed: speedDocument(fit, query.options.concurrency),
    speculation: speculation(query, fit),
    cost: cost(query, fit),
    command: launch.command ?? null,
    command_recipe: launch.command ? evidence.sameRecipe(fit.results, fit.setup) : null,
    ollama: fit.runs ? ollamaRun(fit.setup) : null,
    notes: notes(query, fit, launch),
  };
}

export function largestContextOf(query, { setup, runs, out_of_memory }) {
  if (!(setup.weights.size_gb && setup.model.cache_groups.length)) return null;
  const largest = largestContext(untuned(query, setup));
  if (runs) return Math.max(largest, setup.workload.context);
  return out_of_memory ? Math.min(largest, out_of_memory[1] - 1) : largest;
}

export function offloadDocument({ setup }) {
  if (!setup.offloads) return null;
  const [{ n_cpu_moe, gpu_layers }, text] = [setup.offload, offloadWords(setup.model.layers, setup.offload)];
  return { n_cpu_moe: n_cpu_moe || null, gpu_layers, ram_gib: ramGib(setup), text };
}

export function speedDocument({ setup, speed }, users = usersOf(setup.workload)) {
  if (!speed) return null;
  const people = speed.matching_runs.filter((each) => each.decode && each.person).map((each) => each.person);
  const scale = users / usersOf(setup.workload);
  return {
    basis: speed.basis,
    decode_tok_s_per_stream: speed.decode,
    prefill_tok_s: speed.prefill,
    prefill_basis: speed.prefill_basis,
    ttft_ms: speed.ttft_s && mapValues(speed.ttft_s, (seconds) => seconds * 1000),
    ttft_basis: speed.ttft_basis,
    total_tok_s: mapValues(speed.total, (rate) => rate * scale),
    total_basis: scale === 1 ? speed.total_basis : "predicted",
    input_tokens: speed.prompt,
    output_tokens: speed.reply,
    engine: setup.workload.engine,
    backend: speed.backend,
    widened_because: whyWider(speed),
    sweep_ids: distinct(speed.matching_runs, (each) => each.sweep),
    people: distinct(people).length,
  };
}

export const replicasOf = ({ options }, { setup }) => Math.ceil(options.concurrency / usersOf(setup.workload));

export function hourlyUsd(query, fit) {
  const own = new Map(query.options.rents);
  const rents = fit.setup.machine.devices.map((device) => own.get(device.id) || device.rent?.usd_per_hour);
  return rents.every(Boolean) ? sum(rents) * replicasOf(query, fit) : null;
}

function cost(query, fit) {
  const [usd, { device, workload }] = [hourlyUsd(query, fit), fit.setup];
  if (!(usd && fit.runs && fit.total)) return null;
  const total = (fit.total * query.options.concurrency) / usersOf(workload);
  const quoted = new Map(query.options.rents).has(device.id) ? null : device.rent;
  return {
    usd_per_hour: usd,
    usd_per_million_output_tokens: (usd / (total * 3600)) * 1e6,
    rent_date: quoted?.date ?? null,
    rent_source: quoted?.source ?? null,
  };
}

function serving({ setup, fits }) {
  const { workload, model } = setup;
  if (!(isServed(workload) && fits && model.cache_groups.length)) return null;
  return { users: usersOf(workload), requests_held: requestsHeld(setup), waiting: workload.waiting };
}

function plainOf(query, { setup }) {
  const { cache_type: kv_dtype, engine } = setup.workload;
  return choose({
    ...query,
    options: { ...query.options, speculation: null, kv_dtype, engine },
    own_weights: setup.weights,
  });
}

function speculation(query, fit) {
  const { setup, speed, results } = fit;
  const { drafter } = setup.workload;
  if (!(drafter && speed?.prediction)) return null;
  const { method, speedup, draft_tokens, flags } = speculate(
    results.calibration,
    setup,
    drafter.method,
    drafter.tokens,
  );
  return {
    method,
    speedup,
    draft_tokens,
    extra_gib: mostOf(estimateMemory(setup), "draft") / 1024,
    flags: shellJoin(flags),
    plain_speed: speedDocument(plainOf(query, fit), query.options.concurrency),
  };
}

export function speculationCaveats(setup) {
  const method = setup.workload.drafter?.method;
  if (!method) return [];
  const { weights_repository, repository } = speculatorOf(setup, method);
  const reasons = risks(setup, method).map((name) => message(`risk.${name}`));
  const caveats = [];
  if (weights_repository) caveats.push(note("speculation_weights", { repository: weights_repository }, "head_weights"));
  else if (!repository) caveats.push(note("speculation_weights", {}, "head_inside"));
  if (reasons.length) caveats.push(note("speculation_risk", { reasons: reasons.join("; ") }, "may_lose"));
  return caveats;
}

function tuningNotes({ options: { speculation: method }, machine }, setup) {
  const [lacking, backend, usual] = [
    method && lacksSupport(setup, method),
    setup.device.backend,
    machine.devices[0].backend,
  ];
  const words = lacking && { method: message(`method.${method}`), engine: setup.engine.name, model: setup.model.name };
  return [
    ...speculationCaveats(setup),
    lacking && note("no_speculation", words, `unsupported_${lacking}`),
    backend !== usual && note("backend", { backend, usual }),
  ];
}

function whyWider({ prediction, basis, prefill_basis }) {
  if (!(prediction && [basis, prefill_basis].includes("predicted"))) return [];
  if (prediction.ttft_s) return prediction.widened.map((name) => C.SERVING_WIDENINGS[name][1]);
  const implied = ["backend", "family", "device"].filter((name) => prediction.widened.includes(name)).slice(1);
  return prediction.widened.filter((name) => !implied.includes(name)).map((name) => C.WIDENINGS[name].reason);
}

function notes(query, fit, launch) {
  const found = resultNotes(fit);
  if (fit.runs)
    found.push(
      memoryNote(fit),
      qualityNote(query, fit),
      ...tuningNotes(query, fit.setup),
      ...splitNotes(query, fit.setup),
      ...commandNotes(fit.setup, launch),
    );
  return found.filter(Boolean);
}

const note = (kind, values, key = kind) => ({ kind, text: message(`note.${key}`, values) });

function resultNotes({ results, setup, out_of_memory }) {
  const heavier = () => evidence.outOfMemory(results, withWorkload(setup, { cache_type: C.USUAL_CACHE }));
  const [run, tokens] = out_of_memory || (!setup.offloads && heavier()) || [];
  const key = out_of_memory ? "out_of_memory" : "heavier_out_of_memory";
  const like = evidence.likeMeasurements(results, setup);
  const near = evidence.nearLengths(like, setup.workload, C.LIKE_DECODE_TOKENS);
  const outlier = near.findLast((each) => each.outlier && each.decode);
  return [
    run && note("out_of_memory", { context: number(tokens), recipe: run.recipe }, key),
    outlier && note("outlier", { decode: number(outlier.decode) }),
  ];
}

function memoryNote({ fills_ram, memory, setup: { device, device_count } }) {
  if (fills_ram) return note("fills_ram");
  const isAmdApu = device.vendor === "amd" && device.kind === "unified";
  const isLarge = modelMib(memory) > C.USUAL_APU_SHARE * device.memory_gib * 1024 * device_count;
  const mib = Math.ceil(Math.min(memory.most_mib / device_count, device.usable_mib));
  return isAmdApu && isLarge && note("gpu_share", { mib });
}

function qualityNote(query, { is_coarse, setup }) {
  if (!is_coarse) return null;
  const [precision, usual] = [setup.weights.precision, ladder(query, setup.engine)[0].precision];
  const isAsked = asksWeights(query) || query.options.min_speed || usual === precision;
  return note("coarse", { precision, usual }, isAsked ? "coarse" : "coarse_chosen");
}

function splitNotes({ options }, { engine, machine: { devices }, tensor_parallel }) {
  const [words, differ] = [
    { engine: engine.name, count: devices.length },
    (key) => devices.some((each) => each[key] !== devices[0][key]),
  ];
  return [
    differ("vendor") && note("vulkan", words),
    engine.splits_evenly && differ("usable_mib") && note("even_split", words),
    engine.splits_evenly && devices.length > tensor_parallel && !options.split_mode && note("pipeline", words),
    engine.name === C.LLAMA_CPP && tensor_parallel > 1 && note("tensor"),
  ];
}

function commandNotes({ workload, device, machine, weights, offloads }, launch) {
  if (launch.why_none) return [{ kind: "no_command", text: launch.why_none }];
  const { engine, draft_gb, streams, cache_type: cache } = workload;
  const isLlama = engine === C.LLAMA_CPP;
  return [
    launch.command.includes(C.PLACEHOLDER) && note("placeholder"),
    launch.command.split(" ").includes("-hf") && !weights.listed && note("unchecked"),
    draft_gb && note("draft"),
    draft_gb && !isLlama && note("draft_flags", { engine }),
    isLlama && device.backend === "CUDA" && !C.FAST_CUDA_CACHES.includes(cache) && note("slow_cache", { cache }),
    isLlama && offloads && machine.ram_gib === null && note("prompt_cache"),
    engine === "Ollama" && note("ollama"),
    engine === "MLX" && streams > 1 && cache !== C.USUAL_CACHE && note("mlx_batching"),
    engine === "vLLM" && weights.format === "bitsandbytes" && note("bitsandbytes"),
  ];
}
