// advice/faster.py
import { number } from "../page.js";
import { newFlags } from "./commands.js";
import * as C from "./constants.js";
import { speculationCaveats, speedDocument } from "./document.js";
import { phaseBasis } from "./estimate.js";
import { measurementsOf } from "./evidence.js";
import { distinct } from "./inputs.js";
import { estimateMemory } from "./memory.js";
import { message, offloadWords, rateWords } from "./messages.js";
import { asksOffload } from "./query.js";
import { lacksSupport } from "./speculation.js";
import { backendOf } from "./speed.js";
import { answerWith, cacheChanges, changeOf, weightsChanges } from "./suggestions.js";
import { gain, measuredBackends, onBackend } from "./tuning.js";

const isSamePlan = (a, b) => a?.n_cpu_moe === b.n_cpu_moe && a.gpu_layers === b.gpu_layers;

export function fasterDocument(query, now) {
  if (!(now.runs && now.speed)) return [];
  const found = new Map();
  for (const change of changes(query, now)) {
    const best = found.get(change.kind);
    if (best && C.COSTS_QUALITY.includes(change.kind)) continue;
    const speedup = speedupOf(query, now, change);
    if (speedup && (!best || speedup.gain > best.gain)) found.set(change.kind, speedup);
  }
  return [...found.values()].sort((a, b) => b.gain - a.gain).map((each) => documentOf(now, each));
}

function* changes(query, now) {
  const { setup } = now;
  const { workload } = setup;
  for (const method of Object.keys(C.DRAFTING))
    if (!(workload.drafter || workload.draft_gb || lacksSupport(setup, method)))
      yield changeOf("speculation", { method: message(`method.${method}`) }, { speculation: method });
  if (workload.engine === C.LLAMA_CPP) {
    for (const ubatch of [...C.LARGER_UBATCHES, C.LARGEST_UBATCH])
      if (workload.ubatch < ubatch && ubatch <= workload.context)
        yield { ...changeOf("larger_ubatch", { ubatch: number(ubatch) }, { ubatch }), kind: "ubatch" };
    for (const backend of measuredBackends(now))
      yield changeOf("backend", { backend }, { backend }, onBackend(query.machine, backend));
    if (setup.device_count > 1 && setup.tensor_parallel === 1 && !setup.offloads)
      yield { ...changeOf("tensor", {}, { split_mode: "tensor" }), kind: "split" };
  } else if (setup.offloads) yield changeOf("engine", { engine: C.LLAMA_CPP }, { engine: C.LLAMA_CPP });
  if (asksOffload(query) && setup.offloads) yield changeOf("offload", {}, { n_cpu_moe: null, gpu_layers: null });
  yield* cacheChanges(now);
  yield* weightsChanges(query, now);
}

function speedupOf(query, now, change) {
  const after = answerWith(query, change);
  if (!(after?.runs && after.speed)) return null;
  if (after.is_coarse && !mayBeCoarse(now, after, change)) return null;
  const gains = { decode: gain(now, after, "decode"), prefill: gain(now, after, "prefill") };
  const isForDecode = ["speculation", ...C.COSTS_QUALITY].includes(change.kind);
  const phase = !isForDecode && gains.prefill > gains.decode ? "prefill" : "decode";
  const least = isForDecode ? C.WORTHWHILE_GAIN : C.TUNING_GAIN;
  if (gains[phase] < least || Math.min(gains.decode, gains.prefill) < C.WORST_LOSS) return null;
  return { change, fit: after, phase, gain: gains[phase] };
}

function mayBeCoarse(now, after, change) {
  if (change.kind !== "weights") return after.setup.weights.precision === now.setup.weights.precision;
  return now.is_coarse || (now.setup.offloads && after.fits);
}

function documentOf(now, speedup) {
  const { change, fit: after, phase } = speedup;
  const rate = rateWords(after.speed[phase], phaseBasis(after.speed, phase));
  const extraGib = (estimateMemory(after.setup).most_mib - estimateMemory(now.setup).most_mib) / 1024;
  const runs = measurementsOf(now.results, after.setup).filter((each) => shows(each, speedup));
  return {
    kind: change.kind,
    text: message("faster", {
      change: change.text,
      phase: message(`phase.${phase}`),
      rate,
      gain: number(speedup.gain),
    }),
    options: change.options,
    flags: newFlags(now.setup, after.setup),
    phase,
    gain: speedup.gain,
    speed: speedDocument(after),
    verdict: after.verdict,
    extra_gib: extraGib,
    costs: costs(now, after, extraGib),
    sweep_ids: distinct(runs, (each) => each.sweep).slice(0, C.MOST_RUNS),
  };
}

function shows(measurement, { fit: { setup }, change: { kind }, phase }) {
  if (measurement.outlier || measurement.engine !== setup.workload.engine || !measurement[phase]) return false;
  if (measurement.speculative || kind === "speculation") return measurement.speculative && kind === "speculation";
  const has = {
    ubatch: measurement.ubatch === setup.workload.ubatch,
    backend: measurement.backend === backendOf(setup),
    split: measurement.split_mode === "tensor",
    cache: measurement.cache_type === setup.workload.cache_type,
    weights: measurement.precision === setup.weights.precision,
  };
  return has[kind] ?? isSamePlan(measurement.offload, setup.offload);
}

function costs(now, after, extraGib) {
  const [found, { setup }] = [qualityCosts(now.setup, after), after];
  if (!isSamePlan(setup.offload, now.setup.offload) && setup.offloads) {
    found.push(message("cost.offload", { what: offloadWords(setup.model.layers, setup.offload) }));
    if (estimateMemory(setup).verdict === "tight") found.push(message("cost.full"));
  } else if (extraGib >= C.NOTED_GIB)
    found.push(message(after.verdict === "tight" ? "cost.tight" : "cost.memory", { extra: number(extraGib) }));
  for (const phase of C.PHASES) {
    const kept = gain(now, after, phase);
    if (kept < C.NOTED_LOSS)
      found.push(message("cost.slower", { phase: message(`phase.${phase}`), loss: number(100 * (1 - kept), 0) }));
  }
  if (setup.tensor_parallel > now.setup.tensor_parallel) found.push(message("note.tensor"));
  if (!now.setup.workload.drafter) found.push(...speculationCaveats(setup).map((each) => each.text));
  return found;
}

function qualityCosts(before, after) {
  const [found, { precision, size_gb }, cache] = [[], after.setup.weights, after.setup.workload.cache_type];
  if (size_gb < before.weights.size_gb)
    found.push(message(after.is_coarse ? "note.coarse" : "cost.weights", { precision }));
  if (cache !== before.workload.cache_type && before.engine.lighter_caches.includes(cache))
    found.push(message("cost.cache", { cache }));
  return found;
}
