// Runs side by side: what differs, ratios for the points that match, and what is known where a side has no such point.
import { catalogue, loadCatalogue, modelQuery } from "./ask.js";
import { LETTERS, overlay } from "./compare-chart.js";
import { command } from "./copy.js";
import { FIGURES } from "./domain.js";
import { el, number, plural, root, small, table, tag } from "./page.js";
import { differences, pairs } from "./pairing.js";
import { engineOf, recordedWeights } from "./port/catalogue.js";
import { shellJoin } from "./port/commands.js";
import { estimateFit } from "./port/estimate.js";
import { durationWords, rough } from "./port/messages.js";
import { machineWith, setupFor } from "./port/query.js";
import { duration } from "./wording.js";

const TONES = { faster: "good", slower: "bad" };
const [NOT_MEASURED, NOT_RUN] = ["not measured", "not run"];
const SHORT_LIST = 6;
const WAIT = "ttft_ms_p50";

function ratioWords(ratio, figure) {
  if (figure.higher_is_better) return `${ratio.toFixed(2)} ×`;
  if (ratio >= 2) return `${number(ratio)} × as long`;
  return `${Math.round(Math.abs(ratio - 1) * 100)}% ${ratio < 1 ? "sooner" : "later"}`;
}

/** A function from a point's streams and context to the estimate for this side's setup; null where there is none. */
async function predictor({ setup }) {
  await loadCatalogue();
  const device = catalogue.device(setup?.hardware);
  if (!(device && catalogue.model(setup.model) && setup.is_plain)) return () => null;
  const query = await modelQuery("fit", new URLSearchParams({ model: setup.model }));
  const weights = recordedWeights(query.model).find((each) => each.id === setup.weights);
  const machine = machineWith(Array(setup.devices).fill(device));
  return ({ streams, context }) => {
    if (!(weights && streams)) return null;
    const asked = { ...query, machine, options: { ...query.options, concurrency: streams, context: context || 1 } };
    return estimateFit(query.results, setupFor(asked, engineOf(setup.engine), weights, setup.cache_type));
  };
}

function predicted(found, pair) {
  if (found?.verdict === "no") return found.obstacle ? null : "it would not fit";
  const { decode, prefill } = found?.speed?.prediction ?? {};
  const isColdAlone = !pair.isWarm && pair.streams === 1 && pair.context > 0;
  const value = {
    decode_tok_s_per_stream: decode?.value,
    decode_tok_s_total: decode?.value * pair.streams,
    prefill_tok_s: isColdAlone && prefill?.value,
    [WAIT]: isColdAlone && pair.context / prefill?.value,
  }[pair.figure];
  if (!value) return null;
  return `≈ ${pair.figure === WAIT ? durationWords(value) : rough(value)} predicted`;
}

/** What a side's records say of the points that it lacks, and the command that would measure them. */
function gap({ setup }, letter, missing) {
  const unique = (key) => [...new Set(missing.map((pair) => pair[key]))].filter(Boolean).sort((a, b) => a - b);
  const [streams, contexts] = [unique("streams"), unique("context")];
  const said = [
    setup.max_streams && `serves up to ${plural(setup.max_streams, "stream")}`,
    setup.max_context && `is set up for ${number(setup.max_context)} tokens`,
  ].filter(Boolean);
  const options = ["--endpoint", "localhost:8080", "--recipe", setup.recipe];
  if (contexts.length) options.push("--context", contexts.join());
  if (streams.length) options.push("--concurrency", streams.join());
  options.push("--by", "YOUR_HANDLE");
  const records = said.length
    ? `Its recipe ${said.join(", and ")}.`
    : "Its recipe states no limit on streams or context.";
  const guide = el("a", { href: `${root}contribute/` }, "a checkout of this registry");
  return [
    el("h3", {}, `${letter} lacks ${plural(new Set(missing.map((pair) => pair.conditions)).size, "point")}`),
    el("p", {}, records, " With its server running, this fills the gap, from ", guide, ":"),
    command(`index measure ${shellJoin(options)}\nindex submit --push`),
  ];
}

/** No speed is predicted for a load at least as large as one that the side could not run. */
function failedWithLess({ points }, { streams, context }) {
  const hasFailed = ({ failure }) => failure && failure !== NOT_RUN;
  return points.some((point) => hasFailed(point) && point.key[0] <= streams && point.context <= context);
}

/** A footnote's. As in print, the signs are doubled once each has been used. */
const sign = (place) => "†‡§¶"[place % 4].repeat(Math.floor(place / 4) + 1);

function pointsTable(found, sides, letters, predictors, caveats) {
  const rows = found.flatMap((pair, index) => {
    const figure = FIGURES.find((each) => each.key === pair.figure);
    const [isWait, isCacheHit] = [pair.figure === WAIT, pair.isWarm && pair.figure === "prefill_tok_s"];
    const shown = ({ text, value, ratio, verdict }, side) => {
      if (value !== null)
        return [
          isWait ? text.replace(number(value), duration(value)) : text,
          isCacheHit && small("a cache hit, not prompt processing"),
          ratio && small(ratioWords(ratio, figure), " ", tag(verdict, TONES[verdict])),
        ];
      if (text !== NOT_MEASURED) return tag(text, text === NOT_RUN ? "plain" : "bad");
      const guess = failedWithLess(sides[side], pair)
        ? "a smaller load failed"
        : predicted(predictors[side](pair), pair);
      return [el("span", { class: "dim" }, text), small(guess)];
    };
    const heading = isWait ? "First token" : (figure?.heading ?? "Outcome");
    const signs = caveats.flatMap(([name], place) => (pair.caveats.includes(name) ? sign(place) : []));
    const row = [[heading, ...signs].join(" "), ...pair.cells.map(shown)];
    return pair.conditions === found[index - 1]?.conditions ? [row] : [pair.conditions, row];
  });
  return table("Points", ["Figure", ...letters.map((letter) => `#${letter}`)], rows);
}

/** In a long list, what only some of the runs state is folded away. */
function differenceTables(sides, letters) {
  const unlike = differences(sides);
  const facts = unlike.filter(([name]) => sides.some((side) => name in side.facts));
  const isOneSided = ([name]) => new Set(sides.map((side) => side.facts[name]).filter(Boolean)).size < 2;
  const folded = facts.length > SHORT_LIST ? facts.filter(isOneSided) : [];
  const [shown, flags] = [facts.filter((row) => !folded.includes(row)), unlike.filter((row) => !facts.includes(row))];
  const fold = (label, heading, rows) =>
    rows.length > 0 &&
    el("details", {}, el("summary", {}, `${label} (${rows.length})`), table(label, [heading, ...letters], rows));
  return [
    shown.length > 0 && table("What differs", ["What", ...letters], shown),
    fold("Not stated for every run", "What", folded),
    fold("Launch flags", "Flag", flags),
    !unlike.length && el("p", {}, "Their records state no difference."),
  ];
}

function whyNoRatio(found, letters) {
  if (found.some((pair) => pair.cells.some((each) => each.ratio))) return null;
  const speedless = letters.find((_, side) => found.every(({ cells }) => cells[side].value === null));
  if (speedless) return `${speedless} has no speed, so there is no ratio.`;
  const isMatched = ({ cells: [first, ...others] }) =>
    first.value !== null && others.some((each) => each.value !== null);
  if (!found.some(isMatched)) return "No point matches one of A's, so there is no ratio.";
  return "Some points match, but give no ratio: a figure is disputed, doubted (?) or estimated (≈), or see the notes.";
}

export async function comparison(sides, rules) {
  const [letters, found] = [[...LETTERS.slice(0, sides.length)], pairs(sides, rules)];
  const missing = sides.map((_, side) => found.filter((pair) => pair.cells[side].text === NOT_MEASURED));
  const predictors = await Promise.all(sides.map((side, at) => missing[at].length && predictor(side)));
  const noRatio = whyNoRatio(found, letters);
  const caveats = Object.entries(rules.caveats).filter(([name]) => found.some((pair) => pair.caveats.includes(name)));
  return [
    el("h2", {}, "What differs"),
    differenceTables(sides, letters),
    el(
      "div",
      { class: "charts" },
      FIGURES.slice(0, 3).map((figure) => overlay(sides, figure)),
    ),
    el("h2", {}, "Points"),
    noRatio && el("p", { class: "notice warn" }, noRatio),
    pointsTable(found, sides, letters, predictors, caveats),
    caveats.map(([, text], place) => el("p", { class: "meta" }, `${sign(place)} ${text}`)),
    sides.map((side, at) => {
      const held = found.filter((pair) => !missing[at].includes(pair)).map((pair) => pair.conditions);
      const lacking = missing[at].filter((pair) => !held.includes(pair.conditions));
      return lacking.length > 0 && side.setup && gap(side, letters[at], lacking);
    }),
  ];
}
