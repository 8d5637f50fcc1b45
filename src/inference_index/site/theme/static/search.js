// Search that forgives order, punctuation and one typo in a word: "4090 qwen 27b" finds Qwen3.8-27B on an RTX 4090.
// query/search.py searches the same way.

import { FILLER_WORDS, SYNONYMS } from "./domain.js";

// "qwen27b" may mean "qwen 27b", "2x3090s" may mean "2x 3090", but "int8" is no "int" and "8".
const JOINT = /(?<=[a-z]{3})(?=[\d.]+b$|\d{3})|(?<=\dx)(?=\d{3}|[a-z])|(?<=\d{3})(?:'?s$|(?=x\d$))|[-:/]/;
const SIZE_OR_COUNT = /^[\d.]+[bx]$/;
const DECIMAL_SIZE = /\d+\.\d+(?=b\b)/g;
const WORD = new RegExp(`\\p{L}+|${DECIMAL_SIZE.source}|\\d+`, "gu");

/** In lower case, with one spelling for a count of devices, and a Mac as one word: its "Pro" is not its chip's. */
const tidied = (text) =>
  text
    .toLowerCase()
    .replace(/\b(\d\d?) ?(?:[×*]|x\b)/g, "$1x ")
    .replace(/\bmac ?(book)? ?(pro|air|mini|studio)\b/g, "mac$1$2");

/** Runs of letters, and numbers, each after a space. A size of 0.8B is one number, also where an id has "0-8b". */
export function words(typed) {
  let text = tidied(typed);
  for (const size of text.match(DECIMAL_SIZE) ?? []) text = text.replaceAll(`${size.replace(".", "-")}b`, `${size}b`);
  return ["", ...(text.match(WORD) ?? []), ""].join(" ");
}

export function terms(query) {
  const typed = tidied(query).split(/\s+/).filter(Boolean);
  const telling = typed.filter((term) => !FILLER_WORDS.includes(term));
  return telling.length ? telling : typed;
}

/** For each of `texts` (from `words`), whether it matches every term of the query. */
export const search = (query, texts) => allOf(terms(query), texts);

// A term is looked up once, as each keystroke repeats all the terms before it.
const lookedUp = new WeakMap();

function allOf(wanted, texts) {
  if (!lookedUp.has(texts)) lookedUp.set(texts, new Map());
  const byTerm = lookedUp.get(texts);
  for (const term of wanted) if (!byTerm.has(term)) byTerm.set(term, termHits(term, texts));
  const matched = wanted.map((term) => byTerm.get(term));
  return texts.map((_, index) => matched.every((hits) => hits[index]));
}

function termHits(term, texts) {
  let found = exactHits(term, texts);
  if (Object.hasOwn(SYNONYMS, term)) return exactHits(SYNONYMS[term], texts).map((hit, index) => hit || found[index]);
  const parts = term.split(JOINT);
  if (!found.includes(true) && parts.length > 1) found = allOf(parts, texts);
  if (found.includes(true) || SIZE_OR_COUNT.test(term)) return found;
  const typed = words(term).trim().split(" ");
  return texts.map((text) => loosely(typed, text.trim().split(" ")));
}

function exactHits(typed, texts) {
  const term = words(typed);
  // A number, a size or a count must be whole; a word may be only begun.
  const needle = /\d( [bx])? $/.test(term) ? term : term.trimEnd();
  return texts.map((text) => text.includes(needle));
}

/** Whether, from the start of some word, the text reads like the parts run together or with a typo in each. */
function loosely(parts, known) {
  const runTogether = (some) => some.join("").replaceAll(".", "");
  const joined = runTogether(parts);
  return known.some(
    (word, start) =>
      (word[0] === joined[0] && runTogether(known.slice(start)).startsWith(joined)) ||
      parts.every((part, index) => close(part, known[start + index] ?? "")),
  );
}

/** Whether they are one typo apart. In three letters, another letter makes another word, as in "gtx" and "rtx". */
export function close(typed, word) {
  if (typed === word) return true;
  if (typed.length < 3 || Math.abs(typed.length - word.length) > 1 || /\d/.test(typed)) return false;
  let same = 0;
  while (same < typed.length && typed[same] === word[same]) same++;
  const [a, b] = [typed.slice(same), word.slice(same)];
  const replaced = a.slice(1) === b.slice(1);
  const added = a.slice(1) === b;
  const leftOut = a === b.slice(1);
  const swapped = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
  return leftOut || swapped || (typed.length > 3 && (replaced || added));
}
