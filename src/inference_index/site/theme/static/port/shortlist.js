// advice/shortlist.py
import { number } from "../page.js";
import * as C from "./constants.js";
import { ramGib } from "./memory.js";
import { message, offloadWords, rough } from "./messages.js";

export const byId = (a, b) => (a.id > b.id) - (a.id < b.id);

export function weighed({ setup: { model, weights } }) {
  if (!model.score) return 0;
  const points = model.score.score - model.score.margin - (C.LOSS_POINTS[weights.loss] ?? 0);
  return Math.floor(points * 10 + 0.5) / 10;
}

export function frontier(fits) {
  const order = (a, b) => weighed(b) - weighed(a) || b.decode - a.decode || byId(a.setup.model, b.setup.model);
  const unbeaten = [];
  for (const fit of fits.toSorted(order))
    if (weighed(fit) && !fit.lacks_gguf && (!unbeaten.length || fit.decode > unbeaten.at(-1).decode))
      unbeaten.push(fit);
  return unbeaten;
}

export function shortlist(fits, usable) {
  const unbeaten = frontier(fits);
  if (!unbeaten.length) return [];
  const best = bestOne(fits, unbeaten, usable);
  const at = unbeaten.indexOf(best);
  const above = unbeaten.slice(0, at).filter((fit) => fit.decode >= C.BEARABLE_TOK_S);
  let reason = "why.best";
  if (best.decode < usable) reason = "why.all_slow";
  else if (above.some((fit) => fit.decode >= usable)) reason = "why.best_held";
  const first = { role: "best", fit: best, why: message(reason, { speed: number(usable) }) };
  const others = [...faster(best, unbeaten.slice(at + 1)), ...better(best, above)];
  if (others.length) return [first, ...others];
  const quicker = unbeaten.filter((each) => each.decode >= C.NOTICEABLE_SPEED * best.decode);
  const fit = quicker.findLast((each) => weighed(best) - weighed(each) <= C.MOST_POINTS_LOST) ?? quicker[0];
  return fit ? [first, { role: "faster", fit, why: whyFaster(fit, best) }] : [first];
}

function bestOne(fits, unbeaten, usable) {
  const [held] = frontier(fits.filter((fit) => fit.decode >= usable && !fit.setup.offloads));
  return unbeaten.find((fit) => fit.decode >= (held?.decode ?? usable)) ?? unbeaten.at(-1);
}

function faster(best, unbeaten) {
  const listed = [];
  for (const fit of unbeaten) {
    const [last, lost] = [listed.at(-1)?.fit ?? best, weighed(best) - weighed(fit)];
    if (listed.length === C.MOST_FASTER || lost > C.MOST_POINTS_LOST) break;
    const muchFaster = unbeaten.find((each) => each.decode >= C.WORTHWHILE_SPEED * fit.decode);
    if (muchFaster && weighed(fit) - weighed(muchFaster) < C.WORTHWHILE_POINTS) continue;
    if (fit.decode < C.WORTHWHILE_SPEED * last.decode) continue;
    listed.push({ role: listed.length ? "fastest" : "faster", fit, why: whyFaster(fit, best) });
  }
  return listed;
}

function whyFaster(fit, best) {
  const [times, points] = [rough(fit.decode / best.decode), number(weighed(best) - weighed(fit))];
  return message("why.faster", { times, points, best: best.setup.model.name });
}

function better(best, unbeaten) {
  const roomy = unbeaten.filter((fit) => fit.verdict !== "tight");
  const listed = [];
  for (const [role, offloads] of Object.entries({ slower: false, stretch: true })) {
    const least = weighed(listed.at(-1)?.fit ?? best) + C.WORTHWHILE_POINTS;
    const fit = roomy.find((each) => each.setup.offloads === offloads && weighed(each) >= least);
    if (!fit) continue;
    const { setup } = fit;
    const why = message(`why.${role}`, {
      points: number(weighed(fit) - weighed(best)),
      best: best.setup.model.name,
      what: offloadWords(setup.model.layers, setup.offload),
      ram: number(ramGib(setup)),
    });
    listed.push({ role, fit, why });
  }
  return listed;
}
