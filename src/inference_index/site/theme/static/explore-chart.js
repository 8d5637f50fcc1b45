// The explorer's scatter chart.

import { axis, chart, STYLES } from "./chart.js";
import { RUN_GROUPS } from "./domain.js";
import { address, el, groupBy, number } from "./page.js";
import { frontier, numbers } from "./points.js";
import { groupName, PLAIN, SEVERAL } from "./runs.js";
import { shortName } from "./wording.js";

const MARKS = 400; // more would overlap, and slow every filter
const FEW = 12;
const [COLUMNS, ROWS] = [30, 12];

function axisOver({ key, label }, values, drawn) {
  let [low, high] = [Infinity, 0];
  for (let at = 0; at < drawn.length; at++) {
    low = Math.min(low, values[drawn[at]]);
    high = Math.max(high, values[drawn[at]]);
  }
  return axis(label, low, high, ["tokens", "concurrency"].includes(key));
}

/** The last position in each cell of a grid over the chart. */
function thinned(drawn, xs, ys, xAxis, yAxis) {
  const cells = new Int32Array((COLUMNS + 1) * (ROWS + 1)).fill(-1);
  for (let at = 0; at < drawn.length; at++) {
    const index = drawn[at];
    const column = Math.round(xAxis.share(xs[index]) * COLUMNS);
    cells[column * (ROWS + 1) + Math.round(yAxis.share(ys[index]) * ROWS)] = index;
  }
  return cells.filter((index) => index >= 0);
}

function split(indices, isFirst) {
  const [first, others] = [[], []];
  for (const index of indices) (isFirst(index) ? first : others).push(index);
  return [first, others];
}

function bestOfEach(indices, keyOf, order) {
  const best = new Map();
  for (const index of indices) {
    const key = keyOf(index);
    if (!best.has(key) || order(index, best.get(key)) < 0) best.set(key, index);
  }
  return [...best.values()];
}

/** What a mark's label and its colour say: the rig, or the model where there is one rig, or of many rigs the vendor. */
function naming(all, points, leading) {
  const labelOf = (name) => (point) => all.label(name, point) ?? "unknown";
  const rigsOf = (some) => new Set(some.map(all.rig)).size;
  if (rigsOf(points) === 1) return { label: labelOf("model"), colour: labelOf("model"), rig: all.rig(points[0]) };
  return { label: all.rig, colour: rigsOf(leading) > STYLES ? labelOf("vendor") : all.rig };
}

/** What a group's name says that the name of a rig does not. */
const beyondRig = (group) => group.split(", ").filter((word) => word !== PLAIN && word !== SEVERAL);

/** The largest series each get a style of their own. */
function coloured(marks) {
  const largest = [...groupBy(marks, (mark) => mark.series)].sort((a, b) => b[1].length - a[1].length);
  if (largest.length > STYLES) largest.push(["Others", largest.splice(STYLES - 1).flatMap(([, own]) => own)]);
  return largest.map(([name, own], style) => ({ name, marks: own, style }));
}

/** The first group of runs that the points have gets the colours, the frontier and the first labels. */
export function scatter(all, points, [x, y], describe, width) {
  const [xs, ys, drawn] = [numbers(points, x.read), numbers(points, y.read), []];
  for (let index = 0; index < points.length; index++) if (xs[index] && ys[index]) drawn.push(index);
  if (drawn.length < 2)
    return points.length > 1 && el("p", { class: "meta" }, "Too few of these points have both figures to chart.");
  const [xAxis, yAxis] = [axisOver(x, xs, drawn), axisOver(y, ys, drawn)];
  const [xUnranked, yUnranked] = [all.marked("unranked", x.key), all.marked("unranked", y.key)];
  const unranked = (index) => xUnranked(points[index]) || yUnranked(points[index]);
  const groupOf = (index) => all.group(points[index]);
  const order = (a, b) => unranked(a) - unranked(b) || (y.isLowBest ? ys[a] - ys[b] : ys[b] - ys[a]);
  // The best point of each setup stands for all that have its names.
  const tops = bestOfEach(drawn, (index) => all.setupOf(points[index]), order).sort(order);
  const first = tops.reduce((least, index) => Math.min(least, groupOf(index)), Infinity);
  const isLeading = (index) => groupOf(index) === first;
  const [[leading, apart], [leadingTops, topsApart]] = [split(drawn, isLeading), split(tops, isLeading)];
  const pareto = [x.key, y.key].sort().join() === "decode,total";
  const front = pareto ? frontier(xs, ys, (index) => isLeading(index) && !unranked(index)) : [];

  const pointsAt = (indices) => indices.map((index) => points[index]);
  const { label, colour, rig } = naming(all, pointsAt(tops), pointsAt(leadingTops));
  // The best point of each name is labelled, and of the runs apart only the first few.
  const bests = (indices) => bestOfEach(indices, (index) => `${groupOf(index)} ${label(points[index])}`, order);
  const [leadingBests, bestsApart] = [bests(leadingTops), bests(topsApart).slice(0, FEW)];
  const labelled = new Set([...leadingBests, ...bestsApart]);
  const kept = drawn.length > MARKS ? thinned(apart.concat(leading), xs, ys, xAxis, yAxis) : drawn;
  const shown = [...new Set([...leadingBests.slice(0, FEW), ...bestsApart, ...front, ...kept])];
  const markAt = (index) => {
    const [point, run] = [points[index], all.label("run", points[index])];
    return {
      x: xs[index],
      y: ys[index],
      tip: `${describe(point)}\n${x.label}: ${number(xs[index], 2)}\n${y.label}: ${number(ys[index], 2)}`,
      label: labelled.has(index) && [shortName(label(point)), ...beyondRig(run)].join(", "),
      hollow: unranked(index) || run !== PLAIN,
      href: address("speed-sweep", all.sweepId(point)),
      series: isLeading(index) ? colour(point) : run,
    };
  };
  const others = groupBy(shown.filter((index) => !isLeading(index)).map(markAt), (mark) => mark.series);
  const models = new Set(tops.map((index) => all.columns.model.codes[points[index]])).size;
  const notes = [
    front.length > 1 &&
      "The dashed line is the Pareto frontier: no coloured point that ranks is faster on both axes. Contexts differ unless you filter them.",
    !rig && models > 1 && `These are ${models} different models; add one to compare devices.`,
    apart.length > 0 && "Grey marks are other kinds of run, which do not compare with the coloured ones.",
    shown.some((index) => unranked(index) || groupOf(index)) && "Hollow marks are not plain runs, or do not rank.",
    shown.length < drawn.length && "Of points that overlap, one is drawn.",
  ];
  const title = `${y.label} against ${x.label[0].toLowerCase()}${x.label.slice(1)}`;
  return chart({
    title: [title, rig, ...beyondRig(RUN_GROUPS[first])].filter(Boolean).join(" · "),
    x: xAxis,
    y: yAxis,
    series: [
      ...coloured(shown.filter(isLeading).map(markAt)),
      ...RUN_GROUPS.filter((run) => others.has(run)).map((run, at) => ({
        name: groupName(run),
        marks: others.get(run),
        style: STYLES - 1 - at, // the shapes that the others are least likely to have
        apart: true,
      })),
    ],
    guide: front.map((index) => ({ x: xs[index], y: ys[index] })),
    note: notes.filter(Boolean).join(" "),
    width,
    height: width > 600 ? 380 : 300,
  });
}
