// What the interactive pages share: elements, numbers, data, and state in the URL.

export const root = document.body.dataset.root;
export const $ = (id) => document.getElementById(id);

const SVG = new Set(["svg", "g", "path", "text", "title", "rect", "line"]);

/** An element. Children that are strings become text, never markup. */
export function el(name, attributes = {}, ...children) {
  const namespace = SVG.has(name) || name === "svg:a" ? "http://www.w3.org/2000/svg" : "http://www.w3.org/1999/xhtml";
  const node = document.createElementNS(namespace, name.replace("svg:", ""));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

export const small = (...content) => content.some(Boolean) && el("small", {}, content);
export const tag = (word, tone = "plain") => el("span", { class: `tag ${tone}` }, word);
export const address = (segment, id) => `${root}${segment}/${encodeURIComponent(id)}/`;
export const link = (segment, id, text) => el("a", { href: address(segment, id) }, text);

const formats = [0, 1, 2, 3].map((digits) => new Intl.NumberFormat("en-US", { maximumFractionDigits: digits }));

export function number(value, digits = 1) {
  if (value == null) return "—";
  const text = formats[digits].format(value);
  return text === "0" && value ? String(Number(value.toPrecision(1))) : text; // a slow run is not a zero
}

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A row that heads those below it. */
export const groupRow = (text, columns) =>
  el("tr", { class: "group" }, el("th", { colspan: columns, scope: "rowgroup" }, el("p", {}, text)));

/** A header with a leading # is numeric, and a row that is a string heads those below it. */
export function table(label, headers, rows) {
  const cell = (name, index, content) => el(name, { class: headers[index].startsWith("#") && "num" }, content);
  const head = el(
    "tr",
    {},
    headers.map((header, index) => cell("th", index, header.replace(/^#/, ""))),
  );
  const body = rows.map((row) =>
    typeof row === "string"
      ? groupRow(row, headers.length)
      : el(
          "tr",
          {},
          row.map((content, index) => cell("td", index, content)),
        ),
  );
  const grid = el("table", {}, el("thead", {}, head), el("tbody", {}, body));
  return el("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, grid);
}

class LoadError extends Error {}

const loaded = new Map();

/** A data file. One that failed is fetched again the next time. */
export function load(path) {
  if (!loaded.has(path)) {
    const data = fetch(root + path)
      .then((response) => (response.ok ? response.json() : Promise.reject()))
      .catch(() => {
        loaded.delete(path);
        throw new LoadError(path);
      });
    loaded.set(path, data);
  }
  return loaded.get(path);
}

let attempts = 0;

/** Does some work that loads data. Where a download fails it says so, and offers to try again. */
export async function patiently(work) {
  const attempt = ++attempts;
  $("trouble")?.remove();
  try {
    const result = await work();
    document.body.classList.remove("failed");
    return result;
  } catch (error) {
    if (!(error instanceof LoadError)) throw error;
    if (attempt === attempts) await offerRetry(error.message);
    else return null; // a later choice has taken its place
    return patiently(work);
  }
}

function offerRetry(path) {
  document.body.classList.add("failed");
  return new Promise((retry) => {
    const button = el("button", { type: "button", onclick: retry }, "Try again");
    const words = `The data for this page (${path}) could not be downloaded.`;
    document
      .querySelector("h1")
      .after(el("p", { id: "trouble", class: "notice bad controls", role: "alert" }, words, button));
  });
}

/** A "Show more" button says how many are left. With none left it hides, and hands its focus on. */
export function showMore(button, left, next) {
  if (left <= 0 && document.activeElement === button) next?.focus();
  fill(button, `Show more (${number(left)} left)`).hidden = left <= 0;
}

/** A copy of the parameters. A change may be a list, and one with no value removes its parameter. */
export function withChanges(before, changes) {
  const params = new URLSearchParams(before);
  for (const [key, value] of Object.entries(changes)) {
    const [first, ...others] = [value].flat().filter((each) => each != null && each !== "");
    if (first === undefined) params.delete(key);
    else params.set(key, first);
    for (const each of others) params.append(key, each);
  }
  return params;
}

/** Calls `draw` with the URL's parameters now and after each change. Returns the function that changes them. */
export function followUrl(draw) {
  const redraw = () => patiently(() => draw(new URLSearchParams(location.search)));
  let lastTyped = null;
  addEventListener("popstate", () => {
    lastTyped = null;
    redraw();
  });
  queueMicrotask(redraw);
  // A run of keystrokes in one field, named by `typed`, is one step of the back button.
  return (changes, typed = null) => {
    const params = withChanges(location.search, changes);
    history[typed && typed === lastTyped ? "replaceState" : "pushState"](
      null,
      "",
      `?${params}`.replace(/^\?$/, location.pathname),
    );
    lastTyped = typed;
    redraw();
  };
}

/** Orders by `value`, with unknowns last in either direction. */
export function sortBy(items, value, descending) {
  const keyed = items.map((item) => [value(item), item]);
  const known = keyed.filter(([key]) => key != null);
  const sign = descending ? -1 : 1;
  known.sort(([a], [b]) => (a < b ? -sign : a > b ? sign : 0));
  return known.concat(keyed.filter(([key]) => key == null)).map(([, item]) => item);
}

/** As Map.groupBy, which older phones lack. */
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
