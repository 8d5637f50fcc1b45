// advice/choice.py
import {
  AMPLE_TOK_S,
  BRISK_TOK_S,
  NEARLY_AS_FAST,
  SERVING_ENGINES,
  SOUND_BITS,
  USUAL_CACHE,
  WORTHWHILE_GAIN,
} from "./constants.js";
import { estimateFit, orOffloaded } from "./estimate.js";
import { askedWeights, asksOffload, asksWeights, engineFor, ladder, setupFor, weightsFor } from "./query.js";
import { tuned } from "./tuning.js";

export function choose(query) {
  const engine = engineFor(query);
  if (asksWeights(query)) return tuned(query, estimateWith(query, engine, askedWeights(query, engine)));
  const rungs = ladder(query, engine);
  if (asksOffload(query)) return tuned(query, estimateWith(query, engine, rungs[0]));
  return bestOf(query, engine, rungs) ?? estimateWith(query, engine, rungs[0]);
}

export function estimateWith(query, engine, weights, cacheType) {
  const fit = estimateFit(query.results, setupFor(query, engine, weights, cacheType));
  return asksOffload(query) ? fit : orOffloaded(fit);
}

export function bestOf(query, engine, rungs) {
  for (const fit of inOrderOfPreference(query, engine, rungs))
    if (fit && isFastEnough(fit, query)) return tunedWithinLimits(query, fit);
  return null;
}

export function finest(query, engine, usual) {
  if (usual.verdict !== "fits" || usual.decode < BRISK_TOK_S || !engine.precisions.length) return usual;
  const first = weightsFor(query, engine, engine.precisions[0]);
  if (!first || first.precision !== usual.setup.weights.precision) return usual;
  const least = Math.min(AMPLE_TOK_S, Math.max(BRISK_TOK_S, NEARLY_AS_FAST * usual.decode));
  for (const precision of engine.finer_precisions) {
    const weights = weightsFor(query, engine, precision);
    if (!weights || !isAsEasyToGet(weights, first)) continue;
    const fit = estimateFit(query.results, setupFor(query, engine, weights));
    if (fit.verdict === "fits" && fit.decode >= least && isFastEnough(fit, query)) return tunedWithinLimits(query, fit);
  }
  return usual;
}

const isAsEasyToGet = (weights, usual) =>
  (weights.listed || !usual.listed) && (weights.repository || !usual.repository);

function tunedWithinLimits(query, fit) {
  const faster = tuned(query, fit);
  return isFastEnough(faster, query) ? faster : fit;
}

const isFastEnough = (fit, { options }) => !missedLimits(fit, options).length;

export function missedLimits(fit, { min_speed, max_ttft }) {
  const missed = [min_speed && fit.decode < min_speed && "min_speed", max_ttft && fit.ttft_s > max_ttft && "max_ttft"];
  return missed.filter(Boolean);
}

function* inOrderOfPreference(query, engine, rungs) {
  const isSound = (weights) => (weights.bits || SOUND_BITS) >= SOUND_BITS;
  for (const weights of rungs) if (isSound(weights)) yield onDevices(query, engine, weights);
  yield withUsersWaiting(query, engine, rungs.some(isSound) ? rungs.filter(isSound) : rungs);
  const fit = offloaded(query, engine, rungs[0]);
  if (fit?.run_mode === "experts_in_ram") yield fit;
  for (const weights of rungs) if (!isSound(weights)) yield onDevices(query, engine, weights);
  yield fit;
  for (const weights of rungs.slice(1)) yield offloaded(query, engine, weights);
}

export const cacheTypes = ({ options }, engine) =>
  options.kv_dtype ? [options.kv_dtype] : [USUAL_CACHE, ...engine.lighter_caches.slice(0, 1)];

function onDevices(query, engine, weights) {
  let tight = null;
  for (const cacheType of cacheTypes(query, engine)) {
    const fit = estimateFit(query.results, setupFor(query, engine, weights, cacheType));
    if (fit.queues) continue;
    if (fit.verdict === "fits" || fit.verdict === "unknown") return fit;
    if (fit.verdict === "tight") tight ??= fit;
  }
  return tight;
}

function withUsersWaiting(query, engine, rungs) {
  if (!SERVING_ENGINES.includes(engine.name)) return null;
  const fits = rungs.flatMap((weights) =>
    cacheTypes(query, engine).map((type) => estimateFit(query.results, setupFor(query, engine, weights, type))),
  );
  const queueing = fits.filter((fit) => fit.queues);
  return worthwhile(queueing, (fit) => fit.total);
}

function offloaded(query, engine, weights) {
  const fits = cacheTypes(query, engine).map((type) => estimateWith(query, engine, weights, type));
  const roomy = fits.filter((fit) => fit.offload_planned && !fit.fills_ram);
  return worthwhile(roomy, (fit) => fit.decode);
}

function worthwhile(fits, speed) {
  let best = null;
  for (const fit of fits) if (!best || (speed(best) > 0 && speed(fit) >= WORTHWHILE_GAIN * speed(best))) best = fit;
  return best;
}
