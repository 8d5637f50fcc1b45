// The explorer's data: selecting and ordering points. A point is its position in the columns.

import { FIGURES, MARKS, RUN_GROUPS } from "./domain.js";
import { found } from "./find.js";
import { search, words } from "./search.js";

export const FACETS = {
  model: "Model",
  hardware: "Device",
  run: "Runs",
  vendor: "Vendor",
  memory: "Memory, GB",
  devices: "Device count",
  engine: "Engine",
  backend: "Backend",
  offload: "Offload",
  speculation: "Speculation",
  precision: "Precision",
  status: "Status",
  capability: "Capability",
  context: "Context, tokens",
  concurrency: "Streams",
  reply: "Reply, tokens",
  load: "Load",
  cache: "Cache",
  origin: "Source",
};
const SEARCHED = [
  ...["model", "hardware", "vendor", "engine", "precision", "backend"],
  ...["run", "conditions", "setup", "standing", "submitter", "origin"],
];
const MAIN = FIGURES.filter((figure) => figure.main).map((figure) => figure.short);
// These are worked out from the total, and share Python's verdicts on it.
const FROM_TOTAL = ["value", "joule"];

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
    this.figures = {};
    for (const [name, values] of Object.entries(data.figures)) this.figures[name] = new Float64Array(values);
    const { decode, total } = this.figures;
    this.figures.total = total.map((value, point) => (value < 0 ? decode[point] : value)); // below 0: at one stream
  }

  label = (name, point) => this.columns[name].labels[this.columns[name].codes[point]] ?? null;
  value = (name, point) => this.columns[name].values[this.columns[name].codes[point]] ?? null;
  sweepId = (point) => this.data.sweeps[this.sweep[point]];
  configured = (point) => Boolean(this.data.configured[point]);
  /** The point's place in RUN_GROUPS, where 0 is a plain run. */
  group = (point) => this.columns.run.codes[point];
  /** A number that the points of one model, rig and group share. */
  setupOf = (point) => {
    const { hardware, devices, model, run } = this.columns;
    const rig = (hardware.codes[point] + 1) * (devices.values.length + 1) + devices.codes[point] + 1;
    return (rig * (model.values.length + 1) + model.codes[point] + 1) * run.values.length + run.codes[point];
  };
  /** Its device, with the count where there are several. */
  rig = (point) => {
    const [count, name] = [this.value("devices", point), this.label("hardware", point) ?? "—"];
    return count > 1 ? `${count} × ${name}` : name;
  };
  price = (point, currency) => this.data.prices[currency]?.[this.value("hardware", point)];

  /** A test of whether Python gave a column's figure this mark: estimated, doubted, unranked or last. */
  marked(kind, column) {
    const marks = this.data.marks[FROM_TOTAL.includes(column) ? "total" : column];
    return (point) => Boolean(marks && marks[point] & MARKS[kind]);
  }

  /** The first `limit` points: group by group, and in each the figures that sort last after the others. */
  ordered(points, read, { sort, descending }, limit) {
    const [values, sign, isLast] = [numbers(points, read), descending ? -1 : 1, this.marked("last", sort)];
    const tiers = []; // those that lack the figure follow all that have it
    for (let index = 0; index < values.length; index++) {
      const point = points[index];
      const tier = values[index] ? 2 * this.group(point) + isLast(point) : 2 * RUN_GROUPS.length + this.group(point);
      tiers[tier] ??= [];
      tiers[tier].push(index);
    }
    const order = (a, b) => sign * (values[a] - values[b]) || a - b;
    const first = tiers.flatMap((tier) => smallest(tier, order, limit));
    return first.slice(0, limit).map((index) => points[index]);
  }

  /** The marks whose figures are switched off. */
  static hidden = (show) => (show.has("estimated") ? 0 : MARKS.estimated) | (show.has("doubted") ? 0 : MARKS.doubted);

  /** A column as a function from a point to a number; 0 is unknown or switched off. */
  reader(column, { show, currency }) {
    const hidden = Points.hidden(show);
    const figure = (name) => {
      const [values, marks] = [this.figures[name], this.data.marks[name]];
      return (point) => (marks[point] & hidden ? 0 : values[point]);
    };
    const total = figure("total");
    if (column in this.figures) return figure(column);
    if (column === "tokens") return (point) => this.data.tokens[point];
    if (column === "bandwidth") return (point) => this.data.bandwidths[this.value("hardware", point)] ?? 0;
    if (column === "joule") return (point) => total(point) && this.data.joule[point];
    if (column === "concurrency" || column === "reply") return (point) => Number(this.value(column, point));
    if (column !== "value") return (point) => this.columns[column].codes[point] + 1; // the labels are sorted
    return (point) => {
      const price = this.price(point, currency);
      return price ? (total(point) / (price[0] * this.value("devices", point))) * 1000 : 0;
    };
  }

  /** The devices or models that a query names, as { code, value, title }: the closest first, then by `counts`. */
  named(name, query, counts) {
    const column = this.columns[name];
    column.items ??= column.values.map((value, code) => {
      const [title, aliases] = [column.labels[code], column.aliases[code]];
      const text = words([title, value, ...aliases].join(" "));
      return {
        code,
        value,
        title,
        text,
        names: [title, ...aliases],
        isModel: name === "model",
        isNiche: column.niche?.[code],
      };
    });
    return found(
      column.items.toSorted((a, b) => counts[b.code] - counts[a.code]),
      query,
    );
  }

  /** The searchable text of each sweep. */
  texts() {
    const { shared, sweeps } = this.data;
    const said = ({ codes, labels, values, aliases }, sweep) => {
      const code = codes[sweep];
      return aliases ? [labels[code], values[code], aliases[code]] : labels[code];
    };
    this.sweepTexts ??= sweeps.map((id, sweep) => {
      const names = SEARCHED.map((name) => said(shared[name], sweep));
      return words([names, id, `${said(shared.devices, sweep)}x`].flat(3).join(" "));
    });
    return this.sweepTexts;
  }

  searched(query) {
    if (!query.trim()) return null;
    if (this.lastQuery !== query) [this.lastQuery, this.lastFound] = [query, search(query, this.texts())];
    return this.lastFound;
  }

  /** For each point, 2 if every speed that it has is switched off, else 0. */
  blanked(hidden) {
    if (this.lastHidden !== hidden) {
      const { marks } = this.data;
      const hidesSome = (point) => MAIN.some((name) => marks[name][point] & hidden);
      const showsSome = (point) => MAIN.some((name) => this.figures[name][point] && !(marks[name][point] & hidden));
      this.lastHidden = hidden;
      this.lastBlanked = new Uint8Array(this.count).map((_, point) => (hidesSome(point) && !showsSome(point) ? 2 : 0));
    }
    return this.lastBlanked;
  }

  /** The points that match, and for each facet how many each of its values would give. */
  select({ query, filters, show }) {
    // How many facets rule each point out. What is no facet counts as two.
    const misses = this.blanked(Points.hidden(show)).slice();
    const hits = this.searched(query);
    if (hits) addMisses(misses, this.sweep, new Uint8Array([0, ...hits.map((hit) => (hit ? 0 : 2))]));
    const facets = Object.keys(FACETS).map((name) => {
      const { values, codes } = this.columns[name];
      const wanted = filters[name];
      const fails = new Uint8Array(values.length + 1).fill(wanted.length ? 1 : 0);
      if (wanted.length)
        values.forEach((value, code) => {
          const held = name === "capability" ? value.split(" ") : [value];
          if (held.some((each) => wanted.includes(each))) fails[code + 1] = 0;
        });
      else if (name === "cache" && !show.has("warm")) fails[values.indexOf("warm") + 1] = 1;
      addMisses(misses, codes, fails);
      return { name, codes, fails };
    });
    const counts = facets.map(({ name, codes, fails }) => [name, countValues(misses, codes, fails)]);
    return { points: withoutMisses(misses), counts: Object.fromEntries(counts) };
  }
}

// Small loops over typed arrays, which the browser compiles during the first table. `fails` is indexed by code + 1,
// since the code of an unknown value is -1.
function addMisses(misses, codes, fails) {
  for (let point = 0; point < misses.length; point++) misses[point] += fails[codes[point] + 1];
}

/** A point that only this facet rules out still counts for the facet's other values. */
function countValues(misses, codes, fails) {
  const counts = new Int32Array(fails.length);
  for (let point = 0; point < misses.length; point++) {
    const slot = codes[point] + 1;
    counts[slot] += +(misses[point] === fails[slot]);
  }
  return counts.subarray(1);
}

function withoutMisses(misses) {
  const points = new Int32Array(misses.length);
  let count = 0;
  for (let point = 0; point < misses.length; point++) {
    points[count] = point;
    count += +(misses[point] === 0);
  }
  return points.subarray(0, count);
}

/** A column's numbers for these points, read once into an array that loops can take at full speed. */
export function numbers(points, read) {
  const values = new Float64Array(points.length);
  for (let index = 0; index < points.length; index++) values[index] = read(points[index]);
  return values;
}

/** The first `limit` items in order. Only those that can be among them are sorted. */
function smallest(items, order, limit) {
  let [kept, worstKept] = [[], null];
  for (const item of items) {
    if (worstKept === null || order(item, worstKept) < 0) kept.push(item);
    if (kept.length > 4 * limit) {
      kept = kept.sort(order).slice(0, limit);
      worstKept = kept.at(-1);
    }
  }
  return kept.sort(order).slice(0, limit);
}

/** The positions that rank and that no other beats on both readings, from left to right. */
export function frontier(xs, ys, ranks) {
  let front = [];
  for (let index = 0; index < xs.length; index++) {
    let at = 0;
    while (at < front.length && (xs[front[at]] < xs[index] || ys[front[at]] < ys[index])) at++;
    if (at === front.length && xs[index] && ys[index] && ranks(index))
      front = [index, ...front.filter((other) => xs[other] > xs[index] || ys[other] > ys[index])];
  }
  return front.sort((a, b) => xs[a] - xs[b]);
}
