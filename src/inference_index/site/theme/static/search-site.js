// Searching everything that the site holds, and the questions that its pages can answer.
import { SYNONYMS } from "./domain.js";
import { BETWEEN_DEVICES, closenessTo, found, HAS_WORDS, splitCount, WHOLE } from "./find.js";
import { groupBy, load, withChanges } from "./page.js";
import { terms, words } from "./search.js";
import { shortName } from "./wording.js";

const [MOST_ANSWERS, MOST_TERMS] = [3, 8];
const VERSUS = / (?:vs\.?|versus|or) /;
const TUNING = ["fine-tuning", "lora", "qlora"];
// Part of a query that names one of these is worth more than a part with one term more that does not.
const [NAMED, NAMED_BONUS] = [["Answer", "Device", "Model", "Source"], 1.5];
let index;

/**
 * pages/search.py has the fields. A result is also found by the names of its device, its model and its source.
 * Its title begins with its model's name, so it is put in order as a model is.
 */
function indexOf(kinds) {
  const items = Object.entries(kinds).flatMap(([kind, rows]) =>
    rows.map(([title, detail, address, of = [], aliases = [], also = "", isNiche]) => {
      const id = decodeURIComponent(address.split("/").at(-2) ?? "");
      return {
        kind,
        title,
        detail,
        address,
        id,
        of,
        also,
        isNiche,
        names: [title, ...aliases],
        isModel: kind !== "Device",
      };
    }),
  );
  for (const item of items) {
    const names = [item, ...item.of.map((at) => items[at])].flatMap((each) => each.names);
    // The count of a device's results is no part of its name.
    const detail = NAMED.includes(item.kind) ? "" : item.detail;
    item.text = words([...names, detail, item.also, item.id, item.kind].join(" "));
  }
  return { items, byKind: groupBy(items, (item) => item.kind) };
}

const ofKind = (kind, query) => (query ? found(index.byKind.get(kind) ?? [], query) : []);
const answer = (title, detail, page, changes) => ({ title, detail, address: `${page}?${withChanges("", changes)}` });

/** The closest device, once for each card, and how close its name is. */
function cardsOf(typed) {
  const [whole] = ofKind("Device", typed);
  if (whole) return { cards: [whole], score: closenessTo(typed)(whole) };
  const { count, name } = splitCount(typed) ?? {};
  const [device] = ofKind("Device", name);
  return device && { cards: Array(count).fill(device), score: closenessTo(name)(device) - 0.5 };
}

/** A machine, such as 2x 3090 or 3090 + 3060. */
function rigOf(typed) {
  const parts = typed.split(BETWEEN_DEVICES).map((name) => cardsOf(name.trim()));
  if (!parts.every(Boolean)) return null;
  const cards = parts.flatMap((part) => part.cards);
  const named = ({ cards: alike }) => (alike.length > 1 ? `${alike.length} × ` : "") + shortName(alike[0].title);
  const ids = cards.map((card) => card.id);
  const asked =
    parts.length > 1 ? { hardware: ids } : { hardware: ids[0], devices: ids.length > 1 ? ids.length : null };
  return { title: parts.map(named).join(" + "), score: parts[0].score, ids, asked };
}

/** Of the ways to read the terms as a device and a model, in either order, the one whose names are closest. */
function pairOf(typed) {
  if (rigOf(typed.join(" ")) || ofKind("Model", typed.join(" ")).length) return null;
  const halves = typed.slice(1).map((_, at) => [typed.slice(0, at + 1).join(" "), typed.slice(at + 1).join(" ")]);
  const readings = [...halves, ...halves.map((each) => each.toReversed())].flatMap(([device, model]) => {
    const models = ofKind("Model", model);
    const rig = models.length > 0 && rigOf(device);
    return rig ? [{ rig, models, score: rig.score + closenessTo(model)(models[0]) }] : [];
  });
  return readings.sort((a, b) => b.score - a.score)[0];
}

/** For "4090 vs 5090", where one side may name a model too. Of two models, each one's page. */
function comparisons(query) {
  const typed = query.toLowerCase().split(VERSUS).map(terms);
  if (typed.length < 2) return null;
  const models = typed.map((side) => ofKind("Model", side.join(" "))[0]);
  const sides = typed.map((side) => pairOf(side) ?? { rig: rigOf(side.join(" ")) });
  if (!sides.every(({ rig }) => rig)) return models.every(Boolean) ? models : null;
  const model = sides.find(({ models }) => models)?.models[0];
  const title = sides.map(({ rig }) => rig.title).join(" against ");
  const asked = { hardware: sides.map(({ rig }) => rig.ids.join(" ")), model: model?.id };
  return [answer(title, `Side by side, on ${model?.title ?? "any model"}`, "compare/", asked)];
}

function fineTunings(typed) {
  const others = typed.filter((term) => !TUNING.includes(SYNONYMS[term] ?? term));
  if (others.length === typed.length) return null;
  return ofKind("Model", others.join(" ")).map(({ title, address }) => ({
    title: `Fine-tuning ${title}`,
    detail: "The memory that QLoRA, LoRA and full fine-tuning take",
    address: `${address}#fine-tuning`,
  }));
}

function rigs(typed) {
  const rig = rigOf(typed.join(" "));
  if (!rig) return null;
  return rig.ids.length > 1
    ? [answer(`What runs on ${rig.title}`, "Models that fit, and their speeds", "", rig.asked)]
    : [];
}

function fits(typed) {
  const { rig, models = [] } = pairOf(typed) ?? {};
  const detail = "Whether it fits, how fast it runs, and the command";
  return models.map(({ title, id }) => answer(`${title} on ${rig.title}`, detail, "fit/", { ...rig.asked, model: id }));
}

/** Pages that answer a query which names more than one thing. They predict where nobody has measured. */
function answers(query) {
  const typed = terms(query);
  return (comparisons(query) ?? fineTunings(typed) ?? rigs(typed) ?? fits(typed)).slice(0, MOST_ANSWERS);
}

/** As [kind, hits]. A kind with a hit of just that name comes first, and then those with one whose name has the words. */
function hitsOf(query) {
  const [hits, scoreOf] = [groupBy(found(index.items, query), (item) => item.kind), closenessTo(query)];
  const strength = ([, [first]]) => (scoreOf(first) === WHOLE ? 2 : +(scoreOf(first) >= HAS_WORDS / WHOLE));
  const kinds = [...index.byKind.keys()].filter((kind) => hits.has(kind)).map((kind) => [kind, hits.get(kind)]);
  const asked = answers(query);
  return [...(asked.length ? [["Answer", asked]] : []), ...kinds.sort((a, b) => strength(b) - strength(a))];
}

/** The hits of each kind. Where nothing has all the terms, they are those of the longest run of terms that has any, `kept`. */
export async function findEverything(query) {
  const data = await load("data/search.json");
  index ??= indexOf(data);
  const kinds = hitsOf(query);
  if (kinds.length) return { kinds };
  const pieces = terms(query.replace(/[-:/]/g, " ")).slice(0, MOST_TERMS);
  let best = { kinds, score: 0 };
  for (let length = pieces.length; length > 0 && length + NAMED_BONUS > best.score; length--) {
    for (let start = 0; start + length <= pieces.length; start++) {
      const kept = pieces.slice(start, start + length).join(" ");
      const fewer = hitsOf(kept);
      const score = fewer.length && length + (NAMED.includes(fewer[0][0]) ? NAMED_BONUS : 0);
      if (score > best.score) best = { kinds: fewer, kept, score };
    }
  }
  return best;
}
