// advice/recommend.py. A pick is { query, fit }.
import { plural } from "../page.js";
import { bestOf, finest } from "./choice.js";
import * as C from "./constants.js";
import { setupDocument } from "./document.js";
import { distinct, sum } from "./inputs.js";
import { machineWords, message, streamsWords, tokensWords } from "./messages.js";
import { BadOptions, RegistryError, unlessRefused } from "./options.js";
import { askedWeights, asksWeights, contextFor, engineFor, ladder, machineWith } from "./query.js";
import { byId, frontier, shortlist, weighed } from "./shortlist.js";
import { hasBandwidth } from "./speed.js";

export function modelsDocument(results, asked, machine, models) {
  if (!hasBandwidth(machine)) throw new RegistryError(message("error.no_bandwidth"));
  const options = withTask(asked);
  const usable = options.min_speed || C.USABLE_TOK_S;
  const suited = models.filter((model) => suits(model, options));
  const picks = running(suited.map((model) => forTask({ results, options, machine, model })));
  for (const each of picks)
    if (!asksWeights(each.query)) each.fit = finest(each.query, each.fit.setup.engine, each.fit);
  picks.sort((a, b) => modelOrder(a.fit, b.fit, usable));
  const fits = picks.map(({ fit }) => fit);
  const unbeaten = frontier(fits);
  const document = (fit) => ({
    ...pickDocument(picks[fits.indexOf(fit)]),
    group: group(fit, usable),
    unbeaten: unbeaten.includes(fit),
  });
  const summary = message("models", {
    machine: machineWords(machine),
    count: plural(picks.length, "model"),
    context: tokensWords(contextFor(options)),
    streams: streamsWords(options.concurrency),
  });
  const contenders = fits.filter((fit) => results.contenders.includes(fit.setup.model.id));
  const listed = ({ role, fit, why }) => ({ ...document(fit), ...roleDocument(role, why) });
  return {
    summary: picks.length ? summary : message("nothing"),
    order: message("order.models"),
    shortlist: shortlist(contenders, usable).map(listed),
    picks: fits.map(document),
  };
}

export const withTask = (options) => (options.task === "code" ? withLongContext(options) : options);

export const withLongContext = (options) =>
  options.context || options.input_tokens ? options : { ...options, context: C.AGENT_CONTEXT };

export const suits = (model, { task }) => (task === "code" ? model.tools : task !== "vision" || model.images);

function forTask(query) {
  const { options, model, machine } = query;
  if (options.task !== "vision" || !model.images) return query;
  const [first, ...others] = machine.devices;
  const devices = [{ ...first, usable_mib: first.usable_mib - model.projector_gb * C.MIB_PER_GB }, ...others];
  return { ...query, machine: { ...machine, devices }, model: { ...model, has_projector: false } };
}

export function running(queries) {
  const refusals = [];
  const picks = queries.map((query) => ({
    query,
    fit: unlessRefused(
      () => bestFit(query),
      (error) => refusals.push(error),
    ),
  }));
  if (refusals.length && refusals.length === queries.length) throw refusals[0];
  return picks.filter(({ fit }) => fit?.runs && fit.speed);
}

export function bestFit(query, mustHold = false) {
  const engine = engineFor(query);
  const rungs = asksWeights(query) ? [askedWeights(query, engine)] : ladder(query, engine);
  const roomGb = roomMib(query.machine, mustHold) / C.MIB_PER_GB;
  if (rungs.every((weights) => weights.size_gb * (1 - weights.lookup_share) > roomGb)) return null;
  const fit = bestOf(query, engine, rungs);
  if (fit?.verdict === "tight" && (fit.setup.device.kind !== "discrete" || query.options.budget)) {
    const smaller = rungs.slice(rungs.indexOf(fit.setup.weights) + 1);
    const roomy = smaller.length ? bestOf(query, engine, smaller) : null;
    if (roomy?.verdict === "fits") return roomy;
  }
  return fit;
}

function roomMib({ devices, ram_gib }, mustHold) {
  const room = sum(devices, (device) => device.usable_mib);
  return mustHold || devices[0].kind !== "discrete" ? room : room + (ram_gib || Infinity) * 1024;
}

function group(fit, usable) {
  if (!fit.setup.model.score) return "unscored";
  if (fit.lacks_gguf) return "no_gguf";
  return fit.decode >= usable ? "usable" : "slow";
}

function modelOrder(a, b, usable) {
  const [first, second] = [a.setup.model, b.setup.model];
  const rank = (fit) => C.MODEL_GROUPS.indexOf(group(fit, usable));
  const bySize = (a.decode < usable) - (b.decode < usable) || second.params - first.params;
  return rank(a) - rank(b) || weighed(b) - weighed(a) || bySize || byId(first, second);
}

export const onDevices = (query, devices) => forTask({ ...query, machine: machineWith(devices, query.options) });

export function usualPrecision(query, cards) {
  for (const card of cards) {
    const onCard = { ...query, machine: machineWith([card]) };
    const rungs = unlessRefused(
      () => ladder(onCard, engineFor(onCard)),
      (error) => {
        if (error instanceof BadOptions) throw error;
      },
    );
    if (rungs) return rungs[0].precision;
  }
  return null;
}

export function devicePrice(options, { id, price }) {
  const usd = new Map(options.prices).get(id);
  if (usd) return { ...C.NO_PRICE, usd, low: usd, high: usd, kind: message("price.own") };
  return price && (price.is_current || !options.budget) ? price : null;
}

export function priceOf(options, { device, device_count: count }) {
  const price = devicePrice(options, device);
  return price && { ...price, usd: price.usd * count, low: price.low * count, high: price.high * count };
}

export const roleDocument = (role, why) => ({ role, label: message(`role.${role}`), why });

export function pickDocument({ query, fit, price = null }) {
  const [{ model, results }, { weights, machine }] = [query, fit.setup];
  return {
    ...setupDocument(query, fit),
    hardware: distinct(machine.devices, (device) => device.id || device.name).join(" + "),
    group: fit.run_mode === "on_device" && fit.is_coarse ? "coarse" : fit.run_mode,
    featured: results.featured_models.includes(model.id) || results.contenders.includes(model.id),
    price,
    quality: quality(fit),
    quant_loss: weights.loss,
    file_listed: weights.listed,
    abilities: { tools: model.tools, reasoning: model.reasoning, images: model.images },
    released: model.released,
    adjusted_by: fit.speed?.adjusted_by ?? [],
    scores: model.scores,
  };
}

function quality(fit) {
  if (!fit.setup.model.score) return null;
  const { margin, ...score } = fit.setup.model.score;
  return { ...score, estimated: margin > 0, weighed: weighed(fit) };
}
