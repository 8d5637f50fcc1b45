// Charts drawn in the browser, in the manner of the built ones.

import { SHAPES } from "./domain.js";
import { el, number } from "./page.js";

export const STYLES = SHAPES.length;
const LEFT = 56;
const LETTER_WIDTH = 5.9;
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => from + index);
const short = (value) => (value >= 1e6 ? `${value / 1e6}M` : value < 0.01 ? String(value) : number(value, 2));

/** From zero; or on a log scale, in powers of ten or (for streams and tokens) of two, where values lie far apart. */
export function axis(label, low, high, doubling = false) {
  if (high / low < (doubling ? 3 : 30)) {
    const magnitude = 10 ** Math.floor(Math.log10(high / 5));
    const step = [1, 2, 5, 10, 20].map((factor) => factor * magnitude).find((each) => high / each <= 6);
    const ticks = range(0, Math.ceil(high / step)).map((index) => index * step);
    const top = ticks.at(-1);
    return { label, ticks: ticks.map((tick) => [tick, short(tick)]), share: (value) => value / top };
  }
  if (!doubling) return tenfoldAxis(label, low / 1.2, high * 1.2);
  const powers = range(Math.floor(Math.log2(low)), Math.ceil(Math.log2(high))).map((power) => 2 ** power);
  const text = (power) => (power >= 1024 ? `${power / 1024}k` : short(power));
  const ticks = powers
    .filter((_, index) => index % Math.ceil(powers.length / 7) === 0)
    .map((power) => [power, text(power)]);
  const [start, span] = [Math.log(powers[0]), Math.log(powers.at(-1) / powers[0])];
  return { label: `${label}, log scale`, ticks, share: (value) => (Math.log(value) - start) / span };
}

function tenfoldAxis(label, low, high) {
  const decades = range(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high)));
  const steps = high / low < 3000 ? [1, 3] : [1];
  const values = decades.flatMap((power) => steps.map((step) => step * 10 ** power));
  const inside = values.filter((value) => value >= low && value <= high);
  const ticks = inside
    .filter((_, index) => index % Math.ceil(inside.length / 7) === 0)
    .map((value) => [value, short(value)]);
  return { label: `${label}, log scale`, ticks, share: (value) => Math.log(value / low) / Math.log(high / low) };
}

/** Each label goes next to its mark, the highest first and those apart last, unless it would cover a mark or another label. */
function placeLabels(marks, width, bottom) {
  const taken = marks.map(({ x, y }) => ({ left: x - 4, right: x + 4, y }));
  const isFree = (box) =>
    box.left > LEFT &&
    box.right < width &&
    box.y > 6 &&
    box.y <= bottom &&
    !taken.some((other) => box.left < other.right && other.left < box.right && Math.abs(box.y - other.y) < 11);
  const placed = [];
  const inOrder = marks.filter((mark) => mark.label).sort((a, b) => a.apart - b.apart || a.y - b.y);
  for (const { x, y, label, apart } of inOrder) {
    const length = label.length * LETTER_WIDTH;
    const centred = Math.min(x - length / 2, width - 1 - length);
    const places = [
      { left: x + 7, y },
      { left: x - 7 - length, y, anchor: "end" },
      { left: centred, y: y + 13 },
      { left: centred, y: y - 13 },
    ];
    const box = places.map((place) => ({ ...place, right: place.left + length })).find(isFree);
    if (!box) continue;
    taken.push(box);
    placed.push({ label, apart, anchor: box.anchor ?? "start", x: box.anchor ? box.right : box.left, y: box.y + 4 });
  }
  return placed;
}

/**
 * A series is { name, style, dashed, joined, apart, marks }, and a mark { x, y, tip, hollow, href, label }.
 * One that is `apart` is grey, and lies under the others. `limit` is an { x, label }.
 */
export function chart({ title, x, y, series, guide = [], limit, note, legend = true, width = 360, height = 240 }) {
  const [right, bottom] = [width - 26, height - 42];
  const across = (value) => (LEFT + x.share(value) * (right - LEFT)).toFixed(1);
  const up = (value) => (bottom - y.share(value) * (bottom - 12)).toFixed(1);
  const at = (mark) => `${across(mark.x)} ${up(mark.y)}`;
  const text = (attributes, content, anchor = "middle") =>
    el("text", { ...attributes, "text-anchor": anchor }, content);
  const look = ({ style, dashed, apart }) => `${apart ? "apart" : `s${style}`}${dashed ? " dashed" : ""}`;
  const group = (each, ...children) => el("g", { class: look(each) }, children);
  const dot = (mark, style) => {
    const shape = el(
      "path",
      { class: mark.hollow ? "hollow" : "mark", d: `M${at(mark)}${SHAPES[style]}` },
      el("title", {}, mark.tip),
    );
    // The table has the same links, so the keyboard need not pass through every mark.
    return mark.href ? el("svg:a", { href: mark.href, tabindex: -1 }, shape) : shape;
  };
  const drawing = el(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" },
    y.ticks.map(([value, label]) => [
      el("path", { class: "grid", d: `M${LEFT} ${up(value)}H${right}` }),
      text({ x: LEFT - 6, y: up(value), dy: 4 }, label, "end"),
    ]),
    x.ticks.map(([value, label]) => [
      el("path", { class: "axis", d: `M${across(value)} ${bottom}v4` }),
      text({ x: across(value), y: bottom + 17 }, label),
    ]),
    el("path", { class: "axis", d: `M${LEFT} ${bottom}H${right}` }),
    text({ x: (LEFT + right) / 2, y: height - 5 }, x.label),
    text({ transform: `translate(10 ${bottom / 2})rotate(-90)` }, y.label),
    guide.length > 1 && el("path", { class: "frontier", d: `M${guide.map(at).join("L")}` }),
    limit && [
      el("path", { class: "frontier", d: `M${across(limit.x)} 12V${bottom}` }),
      text({ x: across(limit.x), y: 9 }, limit.label),
    ],
    series
      .toSorted((a, b) => Boolean(b.apart) - Boolean(a.apart))
      .map((each) =>
        group(
          each,
          each.joined && el("path", { class: "line", d: `M${each.marks.map(at).join("L")}` }),
          each.marks.map((mark) => dot(mark, each.style)),
        ),
      ),
    placeLabels(
      series.flatMap((each) =>
        each.marks.map((mark) => ({
          label: mark.label,
          apart: Boolean(each.apart),
          x: +across(mark.x),
          y: +up(mark.y),
        })),
      ),
      width,
      bottom,
    ).map(({ label, apart, anchor, x, y }) => text({ class: apart ? "name apart" : "name", x, y }, label, anchor)),
  );
  const key = (each) =>
    group(
      each,
      each.joined && el("path", { class: "line", d: "M0 6H26" }),
      el("path", {
        class: each.marks.every((mark) => mark.hollow) ? "hollow" : "mark",
        d: `M13 6${SHAPES[each.style]}`,
      }),
    );
  const keys = series.map((each) =>
    el("li", {}, el("svg", { viewBox: "0 0 26 12", "aria-hidden": "true" }, key(each)), each.name),
  );
  const caption = el("figcaption", {}, title);
  return el(
    "figure",
    { class: "chart" },
    caption,
    drawing,
    legend && el("ul", { class: "legend" }, keys),
    note && el("small", {}, note),
  );
}
