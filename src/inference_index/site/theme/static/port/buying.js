// advice/buying.py. An offer is { query, fit, price } and what follows from them.
import { number, plural } from "../page.js";
import { takesSystemRam } from "./catalogue.js";
import * as C from "./constants.js";
import { distinct } from "./inputs.js";
import { ramGib } from "./memory.js";
import { message, streamsWords, tokensWords, weightsWords } from "./messages.js";
import { RegistryError, unlessRefused } from "./options.js";
import { asksWeights, contextFor } from "./query.js";
import {
  bestFit,
  devicePrice,
  onDevices,
  pickDocument,
  priceOf,
  roleDocument,
  running,
  suits,
  usualPrecision,
  withLongContext,
  withTask,
} from "./recommend.js";
import { byId, weighed } from "./shortlist.js";

function offerOf({ query, fit }) {
  const [{ options }, { setup }] = [query, fit];
  const price = priceOf(options, setup);
  const ram_gib = setup.offloads ? Math.ceil(ramGib(setup) + C.DESKTOP_RAM_GIB) : null;
  const host_usd = hostUsd(options, setup.device, setup.device_count, ram_gib ?? 0);
  const total_usd = price?.is_current ? price.usd + host_usd : Infinity;
  const [is_complete, is_affordable] = [setup.device.kind !== "discrete", total_usd <= (options.budget || Infinity)];
  return { query, fit, price, ram_gib, host_usd, total_usd, is_complete, is_affordable };
}

function hostUsd(options, device, count, ram = 0) {
  if (device.kind !== "discrete") return 0;
  const more = C.FURTHER_CARD_USD * (count - 1) + C.RAM_USD_PER_GIB * Math.max(0, ram - C.USUAL_RAM_GIB);
  return options.host_usd ?? C.HOST_USD + more;
}

export function devicesDocument(results, asked, model, devices) {
  const [cards, options] = [forSale(devices), withTask(asked)];
  const query = { results, options, model };
  if (!asksWeights(query)) query.options = { ...options, precision: usualPrecision(query, cards) };
  if (!(model.params && model.cache_groups.length))
    throw new RegistryError(message("error.unsized", { model: model.name }));

  const offers = waysToRun(query, cards).map(offerOf).sort(deviceOrder);
  const affordable = offers.filter((offer) => offer.is_affordable);
  let summary = message("nothing");
  if (affordable.length) {
    const { setup } = affordable[0].fit;
    summary = message("devices", {
      weights: weightsWords(setup),
      count: plural(affordable.length, "setup"),
      context: tokensWords(setup.workload.context),
      streams: streamsWords(options.concurrency),
    });
  }
  const unpriced = offers.filter((offer) => offer.total_usd === Infinity).map(({ fit }) => fit.setup.device);
  return document(summary, message(`order.${options.sort ?? "speed"}`), offers, unpriced);
}

const forSale = (devices) => devices.filter((device) => !(takesSystemRam(device) || device.repeats)).sort(byId);
const hasPrice = (options, device) => devicePrice(options, device)?.is_current;

function mostCards(options, device) {
  if (device.kind !== "discrete" || device.segment === "laptop") return 1;
  return hasPrice(options, device) ? C.MOST_RIG_CARDS : 2;
}

function waysToRun(query, cards) {
  const alone = running(cards.map((card) => onDevices(query, [card])));
  const holding = new Set(alone.filter(({ fit }) => fit.fits).map(({ fit }) => fit.setup.device.id));
  const ways = alone.filter(({ fit }) => fit.run_mode !== "layers_in_ram");
  for (const card of cards.filter((each) => !holding.has(each.id))) {
    for (let count = 2; count <= mostCards(query.options, card); count++) {
      const several = onDevices(query, Array(count).fill(card));
      const fit = unlessRefused(() => bestFit(several, true));
      if (!(fit?.fits && fit.speed)) continue;
      ways.push({ query: several, fit });
      break;
    }
  }
  return ways;
}

const deviceOrder = (a, b) => a.fit.setup.offloads - b.fit.setup.offloads || speedOrder(a, b);

function speedOrder(a, b) {
  const value = ({ query, fit, total_usd }) => (query.options.sort === "value" ? fit.decode / total_usd : 0);
  return value(b) - value(a) || b.fit.decode - a.fit.decode || byId(a.fit.setup.device, b.fit.setup.device);
}

/** `contenders` are the catalogue's, from the best. */
export function purchasesDocument(results, asked, devices, contenders) {
  const cards = forSale(devices);
  const usual = { min_speed: asked.min_speed || C.WELL_TOK_S, ram_gb: asked.ram_gb || C.USUAL_RAM_GIB };
  const options = { ...withLongContext(asked), ...usual };
  const models = contenders.filter((model) => suits(model, options));
  const offers = cards
    .filter((card) => hasPrice(options, card) && card.bandwidth_gb_s)
    .flatMap((card) => purchasesOf(results, options, card, models));
  offers.sort((a, b) => weighed(b.fit) - weighed(a.fit) || speedOrder(a, b));
  const count = offers.filter((offer) => offer.is_affordable).length;
  const summary = message("purchases", {
    budget: number(options.budget, 0),
    count: plural(count, "setup"),
    speed: number(options.min_speed),
    context: tokensWords(contextFor(options)),
    streams: streamsWords(options.concurrency),
  });
  const unpriced = cards.filter((card) => !hasPrice(options, card));
  const found = document(count ? summary : message("nothing"), message("order.purchases"), offers, unpriced);
  return { ...found, picks: found.picks.map((pick) => ({ ...pick, group: "usable" })) };
}

function purchasesOf(results, options, card, models) {
  const [price, offers] = [devicePrice(options, card), []];
  let best = 0;
  for (let count = 1; count <= mostCards(options, card); count++) {
    if (card.kind === "discrete" && price.usd * count + hostUsd(options, card, count) > options.budget) break;
    let found = null;
    for (const model of models) {
      if (model.score.score - model.score.margin <= best) break;
      const query = onDevices({ results, options, model }, Array(count).fill(card));
      const fit = unlessRefused(() => bestFit(query));
      if (!fit?.runs || fit.verdict === "tight" || fit.lacks_gguf || weighed(fit) <= best) continue;
      const offer = offerOf({ query, fit });
      if (offer.is_affordable || offer.is_complete) [found, best] = [offer, weighed(fit)];
    }
    if (found) offers.push(found);
  }
  return offers;
}

function document(summary, order, offers, unpriced) {
  const why = (role) => message(`why.${role}`, { speed: C.WELL_TOK_S });
  const listed = ([role, offer]) => ({ ...offerDocument(offer), ...roleDocument(role, why(role)) });
  return {
    summary,
    order,
    shortlist: shortlist(offers).map(listed),
    picks: offers.filter((offer) => offer.is_affordable).map(offerDocument),
    unpriced: distinct(unpriced, (device) => device.name),
  };
}

function shortlist(offers) {
  const priced = offers.filter(isSafeToAdvise);
  priced.sort((a, b) => weighed(b.fit) - weighed(a.fit) || b.fit.decode - a.fit.decode || byTotal(a, b));
  const within = priced.filter((offer) => offer.is_affordable);
  const forDesks = within.filter(({ fit }) => fit.setup.device.segment !== "data-centre");
  const affordable = forDesks.length ? forDesks : within;
  const rig = bestBuy(affordable.filter((offer) => !offer.is_complete));
  const complete = bestBuy(affordable.filter((offer) => offer.is_complete));

  const listed = Object.entries({ rig, complete }).filter(([, offer]) => offer);
  listed.sort(([, a], [, b]) => priced.indexOf(a) - priced.indexOf(b));
  const top = listed.length ? weighed(listed.at(-1)[1].fit) : 0;
  const [cheapest] = affordable.filter(({ fit }) => weighed(fit) >= top && fit.decode >= C.WELL_TOK_S).sort(byTotal);
  if (cheapest && cheapest !== rig && cheapest !== complete) listed.push(["cheapest", cheapest]);
  const [dearer] = priced.filter((offer) => offer.is_complete).sort(byTotal);
  if (!complete && dearer) listed.push(["over_budget", dearer]);
  return listed;
}

const byTotal = (a, b) => a.total_usd - b.total_usd;

function bestBuy(offers) {
  const first = offers[0]?.fit;
  const isAsGood = ({ fit }) => weighed(fit) === weighed(first) && fit.decode >= C.NEARLY_FASTEST * first.decode;
  return offers.filter(isAsGood).sort(byTotal)[0];
}

const isSafeToAdvise = ({ price, fit }) =>
  price?.is_current && fit.verdict !== "tight" && (price.source || price.kind === message("price.own"));

function offerDocument(offer) {
  const [{ device, device_count }, document] = [offer.fit.setup, pickDocument(offer)];
  if (device.segment === "data-centre") document.notes.push({ kind: "server_card", text: message("note.server_card") });
  const purchase = {
    total_usd: offer.total_usd < Infinity ? offer.total_usd : null,
    host_usd: offer.host_usd,
    complete: offer.is_complete,
    ram_gib: offer.ram_gib,
    power_w: device.power_w && device.power_w * device_count,
  };
  return { ...document, purchase };
}
