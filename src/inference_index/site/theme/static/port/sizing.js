// advice/sizing.py. A server is { query, fit }: the query has all the users, and the fit is of one replica.
import { number, plural } from "../page.js";
import { cacheTypes, missedLimits } from "./choice.js";
import * as C from "./constants.js";
import { hourlyUsd, replicasOf } from "./document.js";
import { splitsHeads } from "./engine_rules.js";
import { estimateFit } from "./estimate.js";
import { measurementsOf, nearContext } from "./evidence.js";
import { distinct, promptOf, replyOf, usersOf, withWorkload } from "./inputs.js";
import { requestsHeld } from "./memory.js";
import { dollars, machineWords, message, rateWords, rough, tokensWords, waitWords } from "./messages.js";
import { BadOptions, RegistryError, unlessRefused } from "./options.js";
import {
  askedWeights,
  asksWeights,
  contextFor,
  engineFor,
  ladder,
  machineWith,
  setupFor,
  weightsFor,
} from "./query.js";
import { pickDocument, priceOf } from "./recommend.js";
import { arithmeticOf } from "./serving.js";

const gpus = ({ query, fit }) => fit.setup.device_count * replicasOf(query, fit);
const ascending = (a, b) => a - b;

export function sizingDocument(results, asked, model, devices) {
  if (!(model.params && model.cache_groups.length))
    throw new RegistryError(message("error.unsized", { model: model.name }));
  if (asked.engine && !C.SERVING_ENGINES.includes(asked.engine))
    throw new BadOptions(message("error.not_served", { engines: C.SERVING_ENGINES.join(", ") }));
  const [options, own] = [{ ...asked, engine: asked.engine || C.USUAL_SERVER }, new Map(asked.rents)];
  const cards = distinct(devices).filter((each) => options.hardware.length || each.rent || own.has(each.id));
  cards.sort((a, b) => (a.id > b.id) - (a.id < b.id));
  const query = { results, options, model };
  const groups = cards.flatMap((card) => serversByPrecision(query, card));

  const meeting = groups.map(fewestGpus).filter(Boolean).sort(byCost);
  const picks = meeting.filter((each) => options.budget === null || price(each)?.usd <= options.budget);
  const nearest = meeting.length ? [] : nearestOf(groups);
  return {
    summary: meeting.length && !picks.length ? message("sizing.over_budget") : summary(query, picks, nearest),
    order: message(nearest.length ? "order.nearest" : "order.cost"),
    shortlist: [],
    limits: { min_speed: options.min_speed || null, max_ttft: options.max_ttft },
    picks: picks.map(pick),
    nearest: nearest.map(pick),
    curves: curves([...picks, ...nearest], groups.flat()),
  };
}

function serversByPrecision(query, card) {
  const on = (count) => ({ ...query, machine: machineWith(Array(count).fill(card), query.options) });
  const offers = () => {
    const engine = engineFor(on(1));
    return [engine, asksWeights(query) ? [askedWeights(on(1), engine)] : offeredWeights(on(1), engine)];
  };
  const [engine, offered = []] =
    unlessRefused(offers, (error) => {
      if (error instanceof BadOptions) throw error;
    }) ?? [];
  const canJoin = (count) => count === 1 || (card.kind === "discrete" && splitsHeads(query.model, count));
  const serversOf = (weights) =>
    cacheTypes(query, engine).flatMap((cacheType) =>
      C.SERVER_SIZES.filter(canJoin)
        .map(on)
        .map((each) => ({ query: each, fit: withUsers(query.results, setupFor(each, engine, weights, cacheType), 1) }))
        .filter(({ fit }) => fit.verdict === "fits" && fit.speed?.ttft_s),
    );
  return offered.map(serversOf).filter((servers) => servers.length);
}

function offeredWeights(query, engine) {
  const [rungs, narrow] = [ladder(query, engine), weightsFor(query, engine, "NVFP4")];
  const isNative = arithmeticOf(query.machine.devices[0], "NVFP4") === "fp4";
  if (narrow && isNative && rungs.every((each) => each.precision !== narrow.precision)) rungs.push(narrow);
  const published = rungs.filter((each) => each.repository);
  return published.length ? published : rungs;
}

const withUsers = (results, setup, streams) => estimateFit(results, withWorkload(setup, { streams, waiting: 0 }));

const serves = (fit, options) =>
  fit.fits && !missedLimits(fit, options).length && (!fit.queues || options.max_ttft !== null);

function fewestGpus(servers) {
  let best = null;
  for (const server of servers) {
    const fewer = best ? Math.floor((gpus(best) - 1) / server.fit.setup.device_count) : Infinity;
    best = fewestReplicas(server, Math.min(server.query.options.concurrency, fewer)) ?? best;
  }
  return best;
}

function fewestReplicas({ query, fit: { setup } }, most) {
  let [low, high, replicas, found] = [1, most, most, null];
  while (low <= high) {
    const fit = withUsers(query.results, setup, Math.ceil(query.options.concurrency / replicas));
    if (serves(fit, query.options)) [found, high] = [{ query, fit }, replicas - 1];
    else low = replicas + 1;
    replicas = Math.floor((low + high) / 2);
  }
  return found;
}

function byCost(a, b) {
  const cents = ({ query, fit }) => Math.floor((hourlyUsd(query, fit) || 1e12) * 100 + 0.5);
  return cents(a) - cents(b) || gpus(a) - gpus(b) || b.fit.decode - a.fit.decode;
}

function price({ query, fit }) {
  const one = priceOf(query.options, fit.setup);
  const count = replicasOf(query, fit);
  return one && { ...one, usd: one.usd * count, low: one.low * count, high: one.high * count };
}

const shortfall = ({ query: { options }, fit }) =>
  Math.max(options.min_speed / fit.decode, fit.ttft_s / (options.max_ttft || Infinity));

function nearestOf(groups) {
  const nearestFirst = (servers) => servers.toSorted((a, b) => shortfall(a) - shortfall(b));
  return nearestFirst(groups.map((servers) => nearestFirst(servers)[0])).slice(0, C.MOST_NEAREST);
}

const pick = (sized) => ({
  ...pickDocument({ ...sized, price: price(sized) }),
  device_name: sized.fit.setup.device.name,
  total_devices: gpus(sized),
  missed: missedLimits(sized.fit, sized.query.options),
});

function summary({ options, model }, picks, nearest) {
  const [words, first] = [{ model: model.name, engine: options.engine }, picks[0] ?? nearest[0]];
  if (!first) {
    const context = tokensWords(contextFor(options, model.max_context));
    return message("sizing.no_room", { ...words, context, most: C.SERVER_SIZES.at(-1) });
  }
  const { setup, speed, ttft_s } = first.fit;
  const lengths = { prompt: number(promptOf(setup.workload)), reply: number(replyOf(setup.workload)) };
  words.load = message("sizing.load", { users: plural(options.concurrency, "user"), ...lengths });
  const limit = (key) => (options[key] ? message(`sizing.${key}`, { limit: number(options[key], 3) }) : "");
  words.limits = limit("min_speed") + limit("max_ttft");
  if (picks.length) {
    const cheapest = message("sizing", { ...words, count: plural(picks.length, "setup"), ...setupWords(first) });
    return [cheapest, ...marginSentences(picks, options.min_speed)].join(" ");
  }
  const figures = { decode: rateWords(speed.decode, speed.basis), wait: waitWords(ttft_s, speed.ttft_basis) };
  const reasons = missedLimits(first.fit, options).map((key) => message(`sizing.missed.${key}`, figures));
  return [message("sizing.missed", words), ...reasons].join(" ");
}

function marginSentences(picks, minSpeed) {
  const low = ({ fit }) => fit.speed.decode.low;
  if (low(picks[0]) >= minSpeed) return [];
  const sure = picks.filter((each) => low(each) >= minSpeed).slice(0, 1);
  const doubt = message("sizing.may_miss", { low: rough(low(picks[0])) });
  return [doubt, ...sure.map((each) => message("sizing.surely", setupWords(each)))];
}

function setupWords({ query, fit }) {
  const [{ machine, weights }, replicas] = [fit.setup, replicasOf(query, fit)];
  const words = { devices: machineWords(machine), precision: weights.precision, replicas: number(replicas) };
  const usd = hourlyUsd(query, fit);
  return {
    setup: message(replicas > 1 ? "sizing.replicas" : "sizing.setup", words),
    cost: usd ? message("sizing.cost", { hour: dollars(usd) }) : "",
  };
}

function curves(picks, servers) {
  const chosen = picks.slice(0, C.CHEAPEST_CURVES);
  const mostMeasured = servers
    .filter((each) => !chosen.some(({ fit }) => isSameServer(each.fit.setup, fit.setup)))
    .map((each) => ({ ...each, count: measuredUsers(each.fit).length }))
    .filter(({ count }) => count > 1)
    .sort((a, b) => b.count - a.count)
    .filter(({ fit }, at, all) => all.findIndex((each) => each.fit.setup.device.id === fit.setup.device.id) === at);
  return [...chosen, ...mostMeasured.slice(0, C.MEASURED_CURVES)].map(({ fit }) => curve(fit));
}

const isSameServer = (a, b) =>
  a.machine === b.machine && a.weights === b.weights && a.workload.cache_type === b.workload.cache_type;

function measuredUsers({ results, setup }) {
  const found = nearContext(measurementsOf(results, setup), promptOf(setup.workload));
  const alike = found.filter((each) => each.precision === setup.weights.precision);
  return distinct(alike, (each) => each.streams).filter(
    (users) => withUsers(results, setup, users).speed?.basis === "measured",
  );
}

function curve(fit) {
  const [{ results, setup }, held] = [fit, Math.min(requestsHeld(fit.setup), C.CURVE_USERS.at(-1))];
  const usual = C.CURVE_USERS.filter((users) => users < held);
  const points = distinct([...usual, held, usersOf(setup.workload), ...measuredUsers(fit)])
    .sort(ascending)
    .map((users) => [users, withUsers(results, setup, users)])
    .filter(([, loaded]) => loaded.speed)
    .map(([users, loaded]) => ({
      users,
      basis: loaded.speed.basis,
      decode_tok_s_per_stream: loaded.decode,
      total_tok_s_per_device: loaded.total / setup.device_count,
      ttft_ms: loaded.ttft_s * 1000,
    }));
  return {
    hardware_name: machineWords(setup.machine),
    precision: setup.weights.precision,
    kv_cache_type: setup.workload.cache_type,
    points,
  };
}
