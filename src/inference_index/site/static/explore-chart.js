// The explorer's scatter chart.

import { axis, chart, STYLES } from "./chart.js";
import { address, el, number } from "./page.js";
import { frontier } from "./points.js";

const MARKS = 400; // more would overlap, and slow every filter

export function scatter(all, points, [x, y], describe, width) {
  const drawn = points.filter((point) => x.read(point) && y.read(point));
  if (drawn.length < 2)
    return points.length > 1 && el("p", { class: "meta" }, "Too few of these points have both figures to chart.");
  const [xAxis, yAxis] = [x, y].map(({ key, label, read }) => {
    let [low, high] = [Infinity, 0];
    for (const point of drawn) {
      low = Math.min(low, read(point));
      high = Math.max(high, read(point));
    }
    return axis(label, low, high, ["tokens", "concurrency"].includes(key));
  });
  const marks = [x, y].flatMap(({ key }) => [all.marked("estimated", key), all.marked("doubted", key)]);
  const { codes, values } = all.columns.cache;
  const unranked = (point) => values[codes[point]] === "warm" || marks.some((marked) => marked(point));
  const pareto = [x.key, y.key].sort().join() === "decode,total";
  const front = pareto
    ? frontier(
        drawn.filter((point) => !unranked(point)),
        x.read,
        y.read,
      )
    : [];

  let kept = drawn;
  if (drawn.length > MARKS) {
    const cell = (point) =>
      Math.round(xAxis.share(x.read(point)) * 30) * 100 + Math.round(yAxis.share(y.read(point)) * 12);
    const cells = new Map();
    for (const point of drawn) cells.set(cell(point), point);
    kept = [...new Set([...cells.values(), ...front.map((each) => each.point)])];
  }

  // Colour and shape follow the hardware, or the model where there is only one device.
  const by = new Set(kept.map((point) => all.label("hardware", point))).size > 1 ? "hardware" : "model";
  const groups = new Map();
  for (const point of kept) {
    const name = all.label(by, point) ?? "unknown";
    const tip = `${describe(point)}\n${x.label}: ${number(x.read(point), 2)}\n${y.label}: ${number(y.read(point), 2)}`;
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push({
      x: x.read(point),
      y: y.read(point),
      tip,
      hollow: unranked(point),
      href: address("speed-sweep", all.sweepId(point)),
    });
  }
  const largest = [...groups].sort((a, b) => b[1].length - a[1].length);
  if (largest.length > STYLES) largest.push(["Others", largest.splice(STYLES - 1).flatMap(([, marks]) => marks)]);
  const notes = [
    front.length > 1 &&
      "The dashed line is the Pareto frontier: no point that ranks is faster on both axes. Models and contexts differ unless you filter them.",
    kept.some(unranked) && "Hollow marks are warm, estimated or doubted.",
    kept.length < drawn.length && "Of points that overlap, one is drawn.",
  ];
  return chart({
    title: `${y.label} against ${x.label[0].toLowerCase()}${x.label.slice(1)}`,
    x: xAxis,
    y: yAxis,
    series: largest.map(([name, marks], style) => ({ name, marks, style })),
    guide: front,
    note: notes.filter(Boolean).join(" "),
    width,
    height: width > 600 ? 320 : 260,
  });
}
