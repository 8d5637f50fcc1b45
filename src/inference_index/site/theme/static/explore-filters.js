// The explorer's filters. Devices and models are typed, and add up; the others are chosen from a list.
import { siteSearch } from "./find.js";
import { $, el, fill, number, plural, root, withChanges } from "./page.js";
import { FACETS } from "./points.js";
import { groupName } from "./runs.js";
import { suggest } from "./suggest.js";

// In the address while the filters that the page opened with are in force.
export const OPENING = "opening";
const TYPED = ["hardware", "model"];
const LISTED = Object.keys(FACETS).filter((name) => ![...TYPED, "run"].includes(name));
const CLEARED = Object.fromEntries([...Object.keys(FACETS), "q", "rows", OPENING].map((name) => [name, null]));

export function setUpFilters(all, currentState, countsOf, change) {
  const list = (name) => {
    const select = el("select", { id: `by-${name}`, "aria-label": FACETS[name] });
    select.addEventListener("change", () => change({ [name]: select.value, rows: null }));
    return el("label", {}, `${FACETS[name]} `, select);
  };
  fill($("filters"), LISTED.map(list));
  for (const name of TYPED) {
    const input = $(`add-${name}`);
    suggest(input, {
      find: (query) => offers(all, name, query, currentState().filters[name], countsOf(name)),
      choose: ({ value }) => {
        input.value = "";
        change({ [name]: [...currentState().filters[name], value], rows: null });
      },
    });
  }
}

/** The closest names come first, and of those the ones with the most points. */
function offers(all, name, query, chosen, counts) {
  return all
    .named(name, query, counts)
    .filter((offer) => !chosen.includes(offer.value))
    .map((offer) => ({ ...offer, detail: plural(counts[offer.code], "point") }));
}

/** A button for each group of runs, since those that are listed apart may lie far down the table. */
function drawGroups({ values }, chosen, counts, change) {
  const button = (text, group) => {
    const onclick = () => {
      change({ run: group, rows: null });
      queueMicrotask(() => $("groups").querySelector("[aria-pressed=true]")?.focus());
    };
    const isPressed = group ? chosen.includes(group) : !chosen.length;
    return el("button", { type: "button", class: "chip", "aria-pressed": String(isPressed), onclick }, text);
  };
  const present = values.filter((_, code) => counts[code]);
  const counted = (group) => button(`${groupName(group)} (${number(counts[values.indexOf(group)])})`, group);
  fill($("groups"), present.length > 1 && [button("All runs", null), present.map(counted)]);
}

export function drawFilters(all, { state, counts }, change) {
  for (const name of LISTED) drawList(all.columns[name], name, state.filters[name], counts[name]);
  drawGroups(all.columns.run, state.filters.run, counts.run, change);
  const chip = (text, label, changes, style) => {
    const onclick = () => {
      change({ rows: null, ...changes });
      $("set").focus();
    };
    return el("button", { type: "button", class: `chip ${style}`, "aria-label": label, onclick }, text);
  };
  const chips = Object.entries(state.filters).flatMap(([name, chosen]) =>
    chosen.map((value) => {
      const { values, labels } = all.columns[name];
      const text = `${FACETS[name]}: ${labels[values.indexOf(value)] ?? value}`;
      return chip(`${text} ×`, `Remove ${text}`, { [name]: chosen.filter((each) => each !== value) }, "set");
    }),
  );
  fill($("set"), chips, chips.length > 1 && chip("Clear all", null, CLEARED, ""));
}

function drawList({ values, labels }, name, chosen, counts) {
  const options = new Map(chosen.map((value) => [value, { label: labels[values.indexOf(value)] ?? value, count: 0 }]));
  values.forEach((value, code) => {
    if (!counts[code]) return;
    const held = name === "capability" ? value.split(" ").filter(Boolean) : [value];
    for (const each of held) {
      const count = (options.get(each)?.count ?? 0) + counts[code];
      options.delete(each); // so that it takes its place in the column's order
      options.set(each, { label: name === "capability" ? each : labels[code], count });
    }
  });
  const select = $(`by-${name}`);
  const counted = [...options].map(([value, { label, count }]) => new Option(`${label} (${number(count)})`, value));
  fill(select, new Option("Any", ""), counted);
  select.value = chosen[0] ?? "";
  select.parentNode.classList.toggle("set", chosen.length > 0);
}

const predictable = ({ hardware, model }) => withChanges("", { hardware: hardware[0], model: model[0] });

/** With no match: each single change that would bring some. */
export function waysOut(all, state, change) {
  const ways = Object.keys(FACETS)
    .filter((name) => state.filters[name].length)
    .map((name) => [`Clear the ${name} filter`, { filters: { ...state.filters, [name]: [] } }, { [name]: null }]);
  if (state.query) ways.push(["Clear the search", { query: "" }, { q: null }]);
  for (const kind of ["estimated", "warm", "doubted"]) {
    const show = new Set([...state.show, kind]);
    ways.push([`Show ${kind} figures`, { show }, { show: [...show].join() }]);
  }
  const button = (text, changes) => el("button", { type: "button", onclick: () => change(changes) }, text);
  const buttons = ways.flatMap(([text, relaxed, changes]) => {
    const count = all.select({ ...state, ...relaxed }).points.length;
    return count ? [button(`${text} (${plural(count, "point")})`, changes)] : [];
  });
  const notice = (...content) => el("p", { class: "controls notice plain" }, content);
  if (!all.count) return notice("This registry has no points yet.");
  const elsewhere = state.query
    ? el("a", { href: siteSearch(state.query) }, "Search the site, which also has predictions")
    : el("a", { href: `${root}fit/?${predictable(state.filters)}` }, "Get a prediction");
  if (buttons.length) return notice("No point matches. Relax one filter:", buttons, elsewhere);
  return notice("No point matches, even with one filter fewer.", button("Clear all", CLEARED), elsewhere);
}
