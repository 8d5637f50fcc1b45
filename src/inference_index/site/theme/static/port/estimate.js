// advice/estimate.py
import { DESKTOP_RAM_GIB, LIKE_DECODE_TOKENS, SOUND_BITS } from "./constants.js";
import { obstacle } from "./engine_rules.js";
import * as evidence from "./evidence.js";
import { isServed, mapValues, promptOf, replyOf, usersOf, withWorkload } from "./inputs.js";
import { estimateMemory, modelMib, ramSuffices, withQueue } from "./memory.js";
import { withOffload } from "./offload.js";
import { predictServing } from "./serving.js";
import { speculate } from "./speculation.js";
import { backendOf, canPredict, predict, times } from "./speed.js";

class FitEstimate {
  #speed;

  constructor(fields) {
    Object.assign(this, fields);
    this.fits = this.verdict === "fits" || this.verdict === "tight";
    this.runs = this.fits || this.offload_planned === true;
    this.queues = this.fits && this.setup.workload.waiting > 0;
  }

  get run_mode() {
    if (!this.runs) return null;
    if (this.setup.layers_in_ram) return "layers_in_ram";
    return this.setup.experts_in_ram ? "experts_in_ram" : "on_device";
  }

  get is_coarse() {
    const { weights, model } = this.setup;
    return (weights.bits || SOUND_BITS) < SOUND_BITS && weights.precision !== model.native_precision;
  }

  get fills_ram() {
    return !ramSuffices(this.setup, DESKTOP_RAM_GIB);
  }

  get lacks_gguf() {
    return this.setup.engine.loads_gguf && !this.setup.model.gguf_repository;
  }

  get is_near_miss() {
    const hasRoom = modelMib(this.memory) <= this.memory.capacity_mib && ramSuffices(this.setup);
    return this.setup.offloads && hasRoom && !(this.runs || this.obstacle);
  }

  get speed() {
    if (this.verdict === "no" && !(this.runs || this.is_near_miss)) return null;
    this.#speed ??= speedOf(this.results, this.setup);
    return this.#speed;
  }

  get decode() {
    return this.speed?.decode.value ?? 0;
  }

  get total() {
    return this.speed?.total.value ?? 0;
  }

  get ttft_s() {
    return this.speed?.ttft_s?.value ?? Infinity;
  }
}

export function estimateFit(results, asked) {
  const setup = withQueue(asked);
  const memory = estimateMemory(setup);
  const byMemory = memoryVerdict(setup, memory);
  const [known, reason] = [{ results, setup, memory, by_memory: byMemory }, obstacle(setup)];
  if (reason) return new FitEstimate({ ...known, verdict: "no", obstacle: reason });
  if (setup.offloads) return new FitEstimate({ ...known, verdict: byMemory });

  const failed = evidence.outOfMemory(results, setup);
  let filled = evidence.fillingRun(results, setup);
  if (failed && !filled && evidence.hasFilled(failed[0], setup.workload)) filled = failed[0];
  if (modelMib(memory) > memory.capacity_mib && !setup.model.cache_bound) filled = null;
  let verdict = byMemory;
  if (filled) verdict = failed || byMemory === "no" ? "tight" : "fits";
  else if (failed) verdict = "no";
  return new FitEstimate({ ...known, verdict, filling_run: filled, out_of_memory: failed });
}

function memoryVerdict(setup, memory) {
  if (!setup.weights.size_gb) return "unknown";
  if (memory.verdict === "no" || !ramSuffices(setup)) return "no";
  return setup.model.cache_groups.length ? memory.verdict : "unknown";
}

export function orOffloaded(fit) {
  const planned = fit.verdict === "no" && !fit.obstacle && withOffload(fit.setup);
  return planned ? new FitEstimate({ ...fit, setup: planned, offload_planned: true }) : fit;
}

export const phaseBasis = (speed, phase) => (phase === "decode" ? speed.basis : speed.prefill_basis);

export function speedOf(results, setup) {
  const [speed, { drafter }] = [plainSpeed(results, setup), setup.workload];
  if (!(speed?.prediction && drafter)) return speed;
  const { speedup } = speculate(results.calibration, setup, drafter.method, drafter.tokens);
  const decode = times(plainSpeed(results, withWorkload(setup, { drafter: null })).decode, speedup);
  const prediction = { ...speed.prediction, decode: times(speed.prediction.decode, speedup) };
  return { ...speed, decode, total: totalOf(setup.workload, decode, speed.prefill, speed.ttft_s), prediction };
}

function plainSpeed(results, setup) {
  let { workload } = setup;
  const several = usersOf(workload) > 1;
  const like = evidence.likeMeasurements(results, setup).filter((each) => !each.outlier);
  const decodes = evidence.nearLengths(like, workload, LIKE_DECODE_TOKENS).filter((each) => each.decode);
  const near = evidence.nearLengths(like, workload).filter((each) => each.ubatch === workload.ubatch);
  const prefills = near.filter((each) => each.prefill);
  let firsts = near.filter((each) => each.ttft_s);
  const totals = near.filter((each) => each.total && several);
  if (decodes.length && isServed(workload) && several)
    workload = { ...workload, input_tokens: decodes[0].context, output_tokens: decodes[0].output_tokens };

  const prediction = predictionOf(results, withWorkload(setup, workload));
  let decode = evidence.agreed(decodes, "decode") ?? prediction?.decode;
  if (!decode) return null;
  const ownRuns = decodes.length ? [] : evidence.ownRuns(results, setup);
  if (ownRuns.length) {
    const factor = evidence.adjustment(ownRuns);
    decode = { value: decode.value * factor, low: decode.low * factor, high: decode.high * factor };
  }
  const prefill = evidence.agreed(prefills, "prefill") ?? prediction?.prefill ?? null;
  let ttft = evidence.agreed(firsts, "ttft_s");
  if (!ttft && prediction?.ttft_s && !prefills.length) ttft = prediction.ttft_s;
  else if (!ttft && prefill) [ttft, firsts] = [burstTtftS(workload, prefill), several ? [] : prefills];
  return {
    basis: basisOf(decodes),
    decode,
    prefill,
    prefill_basis: prefill && basisOf(prefills),
    ttft_s: ttft,
    ttft_basis: ttft && basisOf(firsts),
    total: evidence.agreed(totals, "total") ?? totalOf(workload, decode, prefill, ttft),
    total_basis: basisOf(totals),
    prompt: promptOf(workload),
    reply: isServed(workload) || workload.output_tokens ? replyOf(workload) : null,
    backend: backendOf(setup),
    prediction,
    adjusted_by: [...new Set(ownRuns.map((each) => each.sweep))],
    matching_runs: [...decodes, ...prefills, ...firsts],
  };
}

const basisOf = (measurements) => (measurements.length ? "measured" : "predicted");

function predictionOf(results, setup) {
  const { workload } = setup;
  if (!canPredict(setup)) return null;
  if (isServed(workload)) return predictServing(results.serving, setup);
  const context = workload.input_tokens ? workload.input_tokens + Math.floor(replyOf(workload) / 2) : workload.context;
  return predict(results.calibration, withWorkload(setup, { context }));
}

function burstTtftS(workload, prefill) {
  const tokens = (promptOf(workload) * (workload.streams + 1)) / 2;
  return { value: tokens / prefill.value, low: tokens / prefill.high, high: tokens / prefill.low };
}

function totalOf(workload, decode, prefill, ttft) {
  let beforeS = 0;
  if (isServed(workload) && ttft) beforeS = ttft.value;
  else if (workload.output_tokens && prefill) beforeS = (workload.streams * promptOf(workload)) / prefill.value;
  const generating = usersOf(workload) / (1 + (beforeS * decode.value) / replyOf(workload));
  return mapValues(decode, (rate) => generating * rate);
}
