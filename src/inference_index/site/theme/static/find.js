// Finding a device or a model by name, and putting the closest names first.
import { COUNT_WORDS } from "./domain.js";
import { root } from "./page.js";
import { close, search, terms, words } from "./search.js";

// As catalogue/device_names.py reads them: 2x 3090, 2 3090s, dual 3090, 3090 x2, and 3090 + 3060.
const COUNTS = Object.keys(COUNT_WORDS).join("|");
const COUNT_FIRST = new RegExp(`^(?<count>[1-9]\\d?(?= ?[x×* ])|(?:${COUNTS})\\b)[ -]?[x×*]? ?(?<name>.+?)(?:'?s)?$`);
const COUNT_LAST = /^(?<name>.+?) ?[x×*] ?(?<count>[1-9]\d?)$/;
export const BETWEEN_DEVICES = /(?<!max ?)\+|[&,]|\band\b/;

// How close a name is to what was typed.
export const [HAS_WORDS, LIKELY, WHOLE] = [1, 2, 3];

export const siteSearch = (query) => `${root}search/?${new URLSearchParams({ q: query })}`;

/** The count and the name of several cards; null where the text gives no count. */
export function splitCount(typed) {
  const counted = (COUNT_FIRST.exec(typed) ?? COUNT_LAST.exec(typed))?.groups;
  return counted ? { count: COUNT_WORDS[counted.count] ?? Number(counted.count), name: counted.name } : null;
}

const wordList = (text) => words(text).trim().split(" ");

/**
 * A device's name is likely where it ends in the query, as "RTX 4070" does and "RTX 4070 Ti" does not. A model's is where
 * it begins as the query does, as "Llama-3.1-8B" does and "Hermes-3-Llama-3.1-8B" does not.
 */
function closeness(name, typed, isModel) {
  const hasAll = (fits) => typed.every((part) => name.some((word) => fits(part, word)));
  if (!hasAll((part, word) => word.startsWith(part) || close(part, word))) return 0;
  const unsized = name.at(-1) === "gb" && !typed.includes("gb") ? name.slice(0, -2) : name;
  if (unsized.length === typed.length && hasAll(close)) return WHOLE;
  if (isModel) return close(typed[0], name[0]) ? LIKELY : HAS_WORDS;
  return typed.every((part, at) => close(part, unsized.at(at - typed.length) ?? "")) ? LIKELY : HAS_WORDS;
}

/** An item is { names, isModel, isNiche }. The name on a device's box may be followed by its memory's size. */
export function closenessTo(query) {
  const spellings = [query, terms(query).join(" ")].map(wordList);
  return (item) => {
    const size = /\d+GB$/.exec(item.names[0]) ?? "";
    item.wordLists ??= item.names.map((name, at) => wordList(at ? `${name} ${size}` : name));
    const each = item.wordLists.flatMap((name) => spellings.map((typed) => closeness(name, typed, item.isModel)));
    const closest = Math.max(...each);
    // A fine-tune that few people run follows the model itself, unless it is asked for by its whole name.
    return item.isNiche && closest < WHOLE ? closest / WHOLE : closest;
  };
}

function closestFirst(items, query) {
  if (!query.trim()) return items;
  const scoreOf = closenessTo(query);
  const scored = items.map((item) => [scoreOf(item), item]);
  return scored.sort(([a], [b]) => b - a).map(([, item]) => item);
}

const textsOf = new WeakMap();

/** The items, each with a `text` from `words`, that match a query: the closest first. */
export function found(items, query) {
  if (!textsOf.has(items))
    textsOf.set(
      items,
      items.map((item) => item.text),
    );
  const hits = search(query, textsOf.get(items));
  return closestFirst(
    items.filter((_, at) => hits[at]),
    query,
  );
}

const findables = new WeakMap();

/** A device or a model of the catalogue, as an item to find. */
function findable(entry) {
  if (!findables.has(entry)) {
    const names = [entry.name, entry.chip, ...(entry.aliases ?? [])].filter(Boolean);
    const text = words([...names, entry.vendor, entry.memory_gib && `${entry.memory_gib}GB`].join(" "));
    findables.set(entry, { entry, names, text, isModel: !entry.memory_gib });
  }
  return findables.get(entry);
}

export const isWholeName = (device, query) => closenessTo(query)(findable(device)) >= LIKELY;

/** The catalogue's devices or models that a query names, the closest first. */
export const matching = (entries, query) => found(entries.map(findable), query).map(({ entry }) => entry);
