// Pairs the points of several sides, exactly as query/pairing.py does. `rules` comes from Python.

import { FIGURES } from "./domain.js";
import { number } from "./page.js";
import { PLAIN } from "./runs.js";

export const [FILLED, UNSTATED] = [0, 2]; // kinds of context
const SPEEDS = FIGURES.filter((figure) => figure.phase);

export function differences(sides) {
  return [
    ["facts", "not stated"],
    ["flags", "—"],
  ].flatMap(([block, absent]) =>
    [...new Set(sides.flatMap((side) => Object.keys(side[block])))]
      .map((name) => [name, ...sides.map((side) => side[block][name] ?? absent)])
      .filter(([, ...stated]) => new Set(stated).size > 1),
  );
}

export function pairs(sides, rules) {
  const points = sides.flatMap((side, number) =>
    side.points.map((point, position) => ({ ...point, side: number, position })),
  );
  const failures = points.filter((point) => point.failure && !hasFigures(point));
  const groups = byContext(points, rules).flatMap((sameContext) =>
    byReply(sameContext, rules).map((alike, _, replies) => {
      const group = alike.toSorted((a, b) => a.side - b.side || a.position - b.position);
      return { group, nameReply: replies.length > 1, found: standIns(group, failures, rules) };
    }),
  );
  const shownBeside = new Set(groups.flatMap(({ found }) => found));
  return groups.flatMap(({ group, nameReply, found }) => {
    if (group.every((point) => shownBeside.has(point))) return [];
    const bySide = sides.map((_, side) => [...group, ...found].filter((point) => point.side === side));
    return pairsIn(group, bySide, nameReply, rules);
  });
}

const hasFigures = (point) => Object.keys(point.figures).length > 0;
const isVague = (point) => !point.key[0] || point.key[2] === UNSTATED;

/** Whether a failed run may have been an attempt at this point. What it does not state goes with any. */
function standsFor(failure, point, rules) {
  const isNear = (a, b) => near(Math.min(a, b), Math.max(a, b), rules);
  const streams = !failure.key[0] || failure.key[0] === point.key[0];
  const context =
    failure.key[2] === UNSTATED || isNear(failure.context, point.context) || isNear(failure.context, point.depth);
  const reply = !failure.reply || !point.reply || isNear(failure.reply, point.reply);
  const cache = failure.cache === "unknown" || failure.key[1] === point.key[1];
  return streams && context && reply && cache;
}

/** The failed runs that stand for a figure of a group, from the sides that have no point in it. */
function standIns(group, failures, rules) {
  const measured = group.filter(hasFigures);
  const absent = failures.filter((failure) => !group.some((point) => point.side === failure.side));
  return absent.filter((failure) => measured.some((point) => standsFor(failure, point, rules)));
}

/** Sorted points in runs, where each is `alike` the first of its run. */
function runs(sorted, alike) {
  const groups = [];
  for (const point of sorted) {
    const first = groups.at(-1)?.[0];
    if (first && alike(first, point)) groups.at(-1).push(point);
    else groups.push([point]);
  }
  return groups;
}

const near = (low, high, rules) => high - low <= rules.tolerance * high;

function byContext(points, rules) {
  const byKey = (a, b) => a.key[0] - b.key[0] || a.key[1] - b.key[1] || a.key[2] - b.key[2];
  const sorted = points.toSorted((a, b) => byKey(a, b) || a.context - b.context);
  return runs(sorted, (first, point) => !byKey(first, point) && near(first.context, point.context, rules));
}

/** Points that state no reply length join the others, if those all have one length. */
function byReply(points, rules) {
  const sorted = points.toSorted((a, b) => a.reply - b.reply);
  const groups = runs(sorted, (first, point) => near(first.reply, point.reply, rules));
  return groups.length === 2 && !groups[0][0].reply ? [points] : groups;
}

function pairsIn(points, bySide, nameReply, rules) {
  function asked(figure) {
    const [{ side }] = points;
    const first = points.find((point) => point.side === side && point.figures[figure]) ?? points[0];
    const { key, context } = first;
    return { conditions: conditionsOf(first, points, nameReply), streams: key[0], isWarm: key[1], context, figure };
  }
  const figures = SPEEDS.filter((figure) => points.some((point) => point.figures[figure.key]));
  if (!figures.length && points.some((point) => point.failure))
    return [{ ...asked("outcome"), cells: bySide.map(absent), caveats: [] }];
  return figures.map((figure) => ({ ...asked(figure.key), ...compare(bySide, figure, rules) }));
}

function conditionsOf(first, points, nameReply) {
  const notWarm = points.some((point) => point.cache === "cold") ? "cold" : "cache unknown";
  const words = [first.load, first.cache === "warm" ? "warm" : notWarm];
  if (nameReply) words.push(first.reply ? `reply of ${number(first.reply)}` : "reply not stated");
  return words.join(" · ");
}

/** Where the counts of devices differ, how they split adds nothing. A load that is not stated goes with any. */
function unlike(a, b, figure, rules) {
  const names = rules.kinds.filter((_, index) => a.kind[index] !== b.kind[index]);
  const [ours, theirs] = [a, b].map((point) => point.figures[figure.key].load);
  if (ours && theirs && ours !== theirs) names.push("load");
  return names.filter((name) => !["tensor_split", "replicas"].includes(name) || !names.includes("devices"));
}

function compare(bySide, figure, rules) {
  const [cells, doubts, mismatches] = [[], [], []];
  let base = null;
  bySide.forEach((own, side) => {
    const candidates = rivals(own, figure, base, rules);
    if (!candidates.length) {
      cells.push(absent(own));
      if (own.some((point) => point.failure && isVague(point))) mismatches.push("vague failure");
      return;
    }
    const point = candidates[(candidates.length - 1) >> 1];
    const differing = base ? unlike(base, point, figure, rules) : [];
    cells.push(cell(point, differing.length ? null : base, figure, rules));
    mismatches.push(...differing);
    if (point.figures[figure.key].barred) mismatches.push(point.figures[figure.key].barred);
    if (point.may_wait && figure.phase === "decode") doubts.push("may wait");
    if (point.cache === "unknown") doubts.push("cache");
    if (point.key[2] !== FILLED) doubts.push("context");
    if (candidates.length > 1) doubts.push("repeats");
    if (side === 0) base = point;
  });
  const named = cells.some((each) => each.ratio) ? [...mismatches, ...doubts] : mismatches;
  return { cells, caveats: Object.keys(rules.caveats).filter((name) => named.includes(name)) };
}

/** Rows of A's kind of run come first (for A, plain ones), then unbarred ones, then the newest sweep's. */
function rivals(points, figure, base, rules) {
  const isUnlike = (point) => (base ? unlike(base, point, figure, rules).length > 0 : point.run !== PLAIN);
  const isBarred = (point) => Boolean(point.figures[figure.key].barred);
  const order = (a, b) => isUnlike(a) - isUnlike(b) || isBarred(a) - isBarred(b) || a.age - b.age;
  const having = points.filter((point) => point.figures[figure.key]).sort(order);
  const value = (point) => point.figures[figure.key].sample[0];
  return having.filter((point) => !order(point, having[0])).sort((a, b) => value(a) - value(b));
}

function absent(points) {
  const text = points.find((point) => point.failure)?.failure ?? "not measured";
  return { text, value: null, ratio: null, verdict: null };
}

function cell(point, base, figure, rules) {
  const { sample, barred, labels } = point.figures[figure.key];
  const [value] = sample;
  let text = number(value);
  if (barred === "estimated") text = `≈ ${text}`;
  if (barred === "doubted") text = `${text} ?`;
  if (barred === "failed") text += ` (${point.failure})`;
  else if (labels.length) text += ` (${labels.join(", ")})`;
  const against = base?.figures[figure.key];
  if (!against || against.barred || barred) return { text, value, ratio: null, verdict: null };
  return { text, value, ratio: value / against.sample[0], verdict: verdict(against.sample, sample, figure, rules) };
}

/** Welch's t-test. A sample is [value, standard deviation, count]. */
function verdict(base, other, figure, rules) {
  if ([base, other].some(([, stddev, count]) => stddev === null || !(count >= 2))) return "too few samples";
  const errors = [base, other].map(([, stddev, count]) => [stddev ** 2 / count, count - 1]);
  const variance = errors[0][0] + errors[1][0];
  const freedom = variance
    ? 1 / errors.reduce((sum, [error, degrees]) => sum + (error / variance) ** 2 / degrees, 0)
    : 1;
  const difference = Math.abs(other[0] - base[0]);
  if (difference <= criticalT(freedom, rules.t95) * Math.sqrt(variance))
    return difference > rules.large * base[0] ? "inconclusive" : "within noise";
  const isHigher = other[0] > base[0];
  return isHigher === figure.higher_is_better ? "faster" : "slower";
}

function criticalT(freedom, table) {
  if (freedom >= table.length) return table.at(-1);
  const below = Math.max(1, Math.floor(freedom));
  const share = (1 - below / freedom) * (below + 1);
  return table[below - 1] * (table[below] / table[below - 1]) ** share;
}
