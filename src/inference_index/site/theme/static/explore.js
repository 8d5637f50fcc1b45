// The explorer's controls. All state is in the URL.

import { FIGURES } from "./domain.js";
import { scatter } from "./explore-chart.js";
import { drawFilters, OPENING, setUpFilters, waysOut } from "./explore-filters.js";
import { cell, describe, download, heading, NAMES, NUMBERS } from "./explore-table.js";
import { siteSearch } from "./find.js";
import {
  $,
  el,
  fill,
  followUrl,
  groupRow,
  link,
  load,
  number,
  patiently,
  plural,
  showMore,
  withChanges,
} from "./page.js";
import { FACETS, Points } from "./points.js";
import { groupHeading } from "./runs.js";

const STEP = 30;
const all = new Points(await patiently(() => load("data/points.json")));
const currencies = Object.keys(all.data.prices);
const absent = { value: !currencies.length, joule: !all.data.joule.some(Boolean) };
absent.bandwidth = !Object.keys(all.data.bandwidths).length;
for (const { short } of FIGURES) absent[short] = !(short in all.figures);
const numbers = Object.keys(NUMBERS).filter((key) => !absent[key]);
// The table has the speeds; memory and power are for the chart and the download.
const untabled = ["bandwidth", ...FIGURES.filter((figure) => !figure.phase).map((figure) => figure.short)];
const columns = [...Object.keys(NAMES), ...numbers.filter((key) => !untabled.includes(key))];
const HIGHER_IS_BETTER = [
  ...FIGURES.filter((figure) => figure.higher_is_better).map((figure) => figure.short),
  "value",
  "joule",
];
const LOWER_IS_BETTER = FIGURES.filter((figure) => !figure.higher_is_better).map((figure) => figure.short);
const hasOpening = Object.keys(all.data.opening).length > 0;
const opening = new URLSearchParams(hasOpening ? { ...all.data.opening, [OPENING]: 1 } : {});
let view, width;

/** `sort=KEY` puts the best first, `sort=-KEY` the highest, and `order=ascending` the lowest. */
function isDescending(sort, order) {
  return sort.startsWith("-") || (HIGHER_IS_BETTER.includes(sort) && order !== "ascending");
}

function stateOf(params) {
  const among = (key, known, fallback) => (known.includes(params.get(key)) ? params.get(key) : fallback);
  const sort = among(
    "sort",
    columns.flatMap((key) => [key, `-${key}`]),
    "-decode",
  );
  return {
    query: params.get("q") ?? "",
    filters: Object.fromEntries(Object.keys(FACETS).map((name) => [name, params.getAll(name).filter(Boolean)])),
    show: new Set((params.get("show") ?? "").split(",").filter(Boolean)),
    currency: among("currency", currencies, currencies[0]),
    x: among("x", numbers, null),
    y: among("y", numbers, null),
    sort: sort.replace("-", ""),
    descending: isDescending(sort, params.get("order")),
    rows: Number(params.get("rows")) || STEP,
  };
}

/** At one stream the total is the speed per stream. Where nearly all points have one, the chart takes what explains that speed instead. */
function usualAxes(points) {
  const streams = all.reader("concurrency", { show: new Set() });
  if (points.filter((point) => streams(point) > 1).length > points.length / 10) return { x: "decode", y: "total" };
  const devices = new Set(points.map((point) => all.columns.hardware.codes[point]));
  return { x: devices.size > 2 && !absent.bandwidth ? "bandwidth" : "tokens", y: "decode" };
}

/** The pages of devices and models that the search names. */
function pages({ state, counts }) {
  if (!state.query.trim()) return [];
  const everywhere = el("a", { href: siteSearch(state.query) }, "Search the whole site");
  const named = Object.entries({ hardware: "hardware", model: "models" }).flatMap(([name, segment]) =>
    all
      .named(name, state.query, counts[name])
      .slice(0, 3)
      .map(({ value, title }) => link(segment, value, title)),
  );
  return [...named, everywhere];
}

function drawSelection(state) {
  const read = Object.fromEntries([...Object.keys(NAMES), ...numbers].map((key) => [key, all.reader(key, state)]));
  view = { state, read, ...all.select(state) };
  const usual = usualAxes(view.points);
  state.x ??= usual.x;
  state.y ??= usual.y;
  if ($("q").value !== state.query) $("q").value = state.query;
  for (const box of $("show").elements) box.checked = state.show.has(box.value);
  for (const key of ["x", "y", "currency"]) if ($(key)) $(key).value = state[key];
  drawFilters(all, view, change);
  fill($("pages"), pages(view));
  fill($("count"), `${number(view.points.length)} of ${plural(all.count, "point")}`);
  $("axes").hidden = view.points.length < 2;
  fill($("none"), !view.points.length && waysOut(all, state, change));
  const axes = [state.x, state.y].map((key) => ({
    key,
    label: heading(key, state),
    read: read[key],
    isLowBest: LOWER_IS_BETTER.includes(key),
  }));
  fill(
    $("chart"),
    scatter(all, view.points, axes, (point) => describe(all, point), width),
  );
}

function drawTable({ state, points, read }) {
  columns.forEach((key, index) => {
    const header = $("table").querySelectorAll("th")[index];
    fill(header.firstChild, heading(key, state));
    header.ariaSort = key === state.sort ? (state.descending ? "descending" : "ascending") : null;
  });
  const shown = all.ordered(points, read[state.sort], state, state.rows);
  const row = (point) =>
    el(
      "tr",
      {},
      columns.map((key) => cell(all, key, point, read[key], state)),
    );
  // A table of nothing but plain runs needs no headings.
  const hasGroups = points.some(all.group);
  const section = (point) => {
    if (read[state.sort](point)) return groupHeading(all.label("run", point));
    return `With no figure for “${heading(state.sort, state)}”`;
  };
  const opens = (point, at) => hasGroups && (at === 0 || section(point) !== section(shown[at - 1]));
  const body = $("table").querySelector("tbody");
  const before = body.querySelectorAll("td.name").length;
  fill(
    body,
    shown.map((point, at) => [opens(point, at) && groupRow(section(point), columns.length), row(point)]),
  );
  $("table").hidden = !points.length;
  showMore($("more"), points.length - shown.length, body.querySelectorAll("td.name a")[before]);
}

function draw(params) {
  $("opening").hidden = String(params) !== String(opening) || !opening.size;
  if (opening.size && !params.size) history.replaceState(null, "", "?all=1"); // or a reload would bring the opening view
  const state = stateOf(params);
  const selection = String([...params].filter(([key]) => !["sort", "order", "rows"].includes(key)));
  if (selection !== view?.selection) drawSelection(state);
  drawTable(Object.assign(view, { state, selection }));
}

function chooser(id, label, key, options = []) {
  const select = el(
    "select",
    { id, "aria-label": label, onchange: () => change({ [key]: select.value, rows: null }) },
    options.map(([value, text]) => new Option(text, value)),
  );
  return el("label", {}, `${label} `, select);
}

function sortBy(key) {
  const descending = view.state.sort === key ? !view.state.descending : HIGHER_IS_BETTER.includes(key);
  const order = !descending && HIGHER_IS_BETTER.includes(key) ? "ascending" : null;
  change({ sort: descending ? `-${key}` : key, order });
}

const axisOptions = numbers.map((key) => [key, key === "value" ? "Speed for the price" : NUMBERS[key]]);
fill(
  $("axes"),
  chooser("x", "Across", "x", axisOptions),
  chooser("y", "Up", "y", axisOptions),
  currencies.length > 0 &&
    chooser(
      "currency",
      "Prices in",
      "currency",
      currencies.map((code) => [code, code]),
    ),
);
fill(
  $("table").querySelector("tr"),
  columns.map((key) =>
    el(
      "th",
      { class: key in NUMBERS ? "num" : key !== "model" && "wide-only" },
      el("button", { type: "button", onclick: () => sortBy(key) }),
    ),
  ),
);
$("q").addEventListener("input", () => change({ q: $("q").value, rows: null }, "q"));
$("show").addEventListener("change", () =>
  change({
    show: [...$("show").elements]
      .filter((box) => box.checked)
      .map((box) => box.value)
      .join(),
  }),
);
$("more").addEventListener("click", () => change({ rows: view.state.rows + STEP }, "rows"));
$("csv").addEventListener("click", () => download(all, numbers, view));
$("tool").hidden = false;
// Asking for the width at each filter would cost a layout.
const measure = () => (width = Math.max($("chart").clientWidth - 36, 300));
addEventListener("resize", measure);
measure();
if (!location.search && opening.size) history.replaceState(null, "", `?${opening}`);
const changeUrl = followUrl(draw);

/** The changes that take away what is left of the opening view. */
function leavingOpening() {
  const params = new URLSearchParams(location.search);
  if (!params.has(OPENING)) return {};
  const isUntouched = (key) => String(params.getAll(key)) === opening.get(key);
  return Object.fromEntries([...opening.keys()].filter(isUntouched).map((key) => [key, null]));
}

const selectionWith = (changes) => all.select(stateOf(withChanges(location.search, changes)));

/** The opening view's filters suit its own model. They go at a search, another model, or a choice that they empty. */
function change(changes, typed) {
  const leaving = leavingOpening();
  if (!(OPENING in leaving)) return changeUrl(changes, typed);
  const added = [changes.model ?? []].flat().filter((model) => model !== opening.get("model"));
  if (added.length) return changeUrl({ ...leaving, ...changes, model: added }, typed);
  const startsAfresh = changes.q || !selectionWith(changes).points.length;
  changeUrl(startsAfresh ? { ...leaving, ...changes } : changes, typed);
}

/** How many points each device or model would give, if it were chosen now. */
function countsOf(name) {
  const [now, afresh] = [view.counts[name], selectionWith(leavingOpening()).counts[name]];
  return name === "model" ? afresh : now.map((count, code) => count || afresh[code]);
}

setUpFilters(all, () => view.state, countsOf, change);
setTimeout(() => all.searched("b 1"), 300); // readies the search, after the first table
