// The explorer's data: selecting and ordering points. A point is its position in the columns.

import { search, words } from "./search.js";

export const FACETS = {
  model: "Model",
  hardware: "Hardware",
  vendor: "Vendor",
  memory: "Memory, GB",
  devices: "Devices",
  engine: "Engine",
  precision: "Precision",
  status: "Status",
  capability: "Capability",
  context: "Context, tokens",
  concurrency: "Streams",
  cache: "Cache",
};
const FIGURES = { decode: 0, total: 1, prefill: 2, ttft: 3, peak: 4 };
const SPEEDS = [0, 1, 2, 3];
const [DOUBTED, CONFIGURED] = [5, 1 << 10];

export class Points {
  constructor(data) {
    this.data = data;
    this.count = data.tokens.length;
    this.sweep = new Int32Array(data.sizes.flatMap((size, sweep) => Array(size).fill(sweep)));
    this.columns = {};
    for (const [name, column] of Object.entries(data.own)) {
      this.columns[name] = { ...column, codes: new Int32Array(column.codes) };
    }
    for (const [name, column] of Object.entries(data.shared)) {
      this.columns[name] = { ...column, codes: this.sweep.map((sweep) => column.codes[sweep]) };
    }
    this.figures = Object.values(data.figures).map((values) => new Float64Array(values));
    this.figures[1] = this.figures[1].map((total, point) => (total < 0 ? this.figures[0][point] : total));
  }

  label = (name, point) => this.columns[name].labels[this.columns[name].codes[point]] ?? null;
  value = (name, point) => this.columns[name].values[this.columns[name].codes[point]] ?? null;
  sweepId = (point) => this.data.sweeps[this.sweep[point]];
  configured = (point) => Boolean(this.data.marks[point] & CONFIGURED);
  price = (point, currency) => this.data.prices[currency]?.[this.value("hardware", point)];

  /** A test of whether a column's figure is "estimated" or "doubted". Value and tokens a joule follow the total. */
  marked(kind, column) {
    const bit = FIGURES[["value", "joule"].includes(column) ? "total" : column];
    const mask = bit === undefined ? 0 : 1 << (bit + (kind === "doubted" ? DOUBTED : 0));
    return (point) => Boolean(this.data.marks[point] & mask);
  }

  /** The bits of `marks` whose figures are switched off. */
  static hidden = (show) => (show.has("estimated") ? 0 : 31) | (show.has("doubted") ? 0 : 31 << DOUBTED);

  /** A column as a function from a point to a number; 0 is unknown or switched off. */
  reader(column, { show, currency }) {
    const hidden = Points.hidden(show);
    const figure = (bit) => {
      const [values, marks, mask] = [
        this.figures[bit],
        this.data.marks,
        hidden & ((1 << bit) | (1 << (bit + DOUBTED))),
      ];
      return (point) => (marks[point] & mask ? 0 : values[point]);
    };
    const total = figure(FIGURES.total);
    if (column in FIGURES) return figure(FIGURES[column]);
    if (column === "tokens") return (point) => this.data.tokens[point];
    if (column === "joule") return (point) => total(point) && this.data.joule[point];
    if (column === "concurrency") return (point) => Number(this.value(column, point));
    if (column !== "value") return (point) => this.columns[column].codes[point] + 1; // the labels are sorted
    return (point) => {
      const price = this.price(point, currency);
      return price ? (total(point) / (price[0] * this.value("devices", point))) * 1000 : 0;
    };
  }

  /** The searchable text of each of a column's values. */
  words(name) {
    const column = this.columns[name];
    column.words ??= column.labels.map((label, code) => words(`${label} ${column.values[code]}`));
    return column.words;
  }

  /** The searchable text of each sweep. */
  texts() {
    const { shared, sweeps } = this.data;
    const parts = ["model", "hardware", "vendor", "engine", "precision"].map((name) => [
      this.words(name),
      shared[name].codes,
    ]);
    this.sweepTexts ??= sweeps.map(
      (id, sweep) => parts.map(([texts, codes]) => texts[codes[sweep]] ?? "").join("") + words(id),
    );
    return this.sweepTexts;
  }

  found(query) {
    if (!query.trim()) return null;
    if (this.lastQuery !== query) [this.lastQuery, this.lastFound] = [query, search(query, this.texts())];
    return this.lastFound;
  }

  /** The points that match, and for each facet how many each of its values would give. */
  select({ query, filters, show }) {
    const found = this.found(query);
    const hidden = Points.hidden(show);
    const warm = show.has("warm") || filters.cache === "warm" ? -1 : this.columns.cache.values.indexOf("warm");
    const facets = Object.keys(FACETS).map((name) => {
      const { values, codes } = this.columns[name];
      const wanted = filters[name];
      const passes =
        wanted && values.map((value) => (name === "capability" ? value.split(" ") : [value]).includes(wanted));
      return { name, codes, passes, counts: new Int32Array(values.length) };
    });
    const active = facets.filter((facet) => facet.passes);
    const cache = facets.at(-1);
    const points = [];
    for (let point = 0; point < this.count; point++) {
      if (found && !found[this.sweep[point]]) continue;
      const off = this.data.marks[point] & hidden;
      if (off && !SPEEDS.some((bit) => this.figures[bit][point] && !((off | (off >> DOUBTED)) & (1 << bit)))) continue;
      let failed = cache.codes[point] === warm ? cache : null;
      for (const facet of active) {
        if (!facet.passes[facet.codes[point]] && failed !== facet) failed = failed ? true : facet;
      }
      // A point that only one facet rules out still counts for that facet's other values.
      if (!failed) points.push(point);
      else if (failed !== true && failed.codes[point] >= 0) failed.counts[failed.codes[point]]++;
    }
    for (const { codes, counts } of facets) {
      for (let index = 0; index < points.length; index++) if (codes[points[index]] >= 0) counts[codes[points[index]]]++;
    }
    return { points, counts: Object.fromEntries(facets.map((facet) => [facet.name, facet.counts])) };
  }
}

/** The first `limit` points in order, unknowns last. Only those that can be among them are sorted. */
export function ordered(points, read, descending, limit) {
  const keys = new Float64Array(points.map((point) => (descending ? -read(point) : read(point)) || Infinity));
  const bar = limit < keys.length ? keys.slice().sort()[limit - 1] : Infinity;
  const [ahead, level] = [[], []];
  keys.forEach((key, index) => {
    if (key <= bar) (key < bar ? ahead : level).push(index);
  });
  ahead.sort((a, b) => keys[a] - keys[b]);
  return ahead
    .concat(level)
    .slice(0, limit)
    .map((index) => points[index]);
}

/** The points that no other beats on both readings, from left to right. */
export function frontier(points, x, y) {
  let front = [];
  for (const point of points) {
    const [px, py] = [x(point), y(point)];
    if (front.some((other) => other.x >= px && other.y >= py)) continue;
    front = [{ point, x: px, y: py }, ...front.filter((other) => other.x > px || other.y > py)];
  }
  return front.sort((a, b) => a.x - b.x);
}
