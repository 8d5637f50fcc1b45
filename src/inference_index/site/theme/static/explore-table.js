// The explorer's columns, as cells of its table and as CSV.
import { CACHE_TONES, FIGURES, OUTCOME_TONES } from "./domain.js";
import { el, link, number, plural, small, tag } from "./page.js";

export const NAMES = { model: "Model", hardware: "Device", engine: "Engine", precision: "Precision", cache: "Cache" };
export const NUMBERS = {
  concurrency: "Streams",
  tokens: "Context tokens",
  ...Object.fromEntries(FIGURES.map((figure) => [figure.short, figure.heading])),
  reply: "Reply tokens",
  value: "Total tok/s per 1,000",
  joule: "Tokens a joule",
  bandwidth: "Memory bandwidth per device, GB/s",
};
export const heading = (key, state) => NAMES[key] ?? NUMBERS[key] + (key === "value" ? ` ${state.currency}` : "");

export function describe(all, point) {
  const tokens = all.data.tokens[point];
  const context = tokens
    ? `${number(tokens)} tokens${all.configured(point) ? " configured" : ""}`
    : `context ${all.label("context", point)}`;
  const run = [
    all.label("model", point),
    all.label("precision", point),
    all.rig(point),
    all.label("engine", point),
    all.label("conditions", point),
    all.label("setup", point),
    all.label("labels", point),
  ];
  return `${run.filter(Boolean).join(" · ")}\n${plural(Number(all.value("concurrency", point)), "stream")} · ${context} · cache ${all.label("cache", point)}`;
}

// A phone has these columns under the model's name, which leaves the speeds on its screen.
const WIDE = { class: "wide-only" };

export function cell(all, key, point, read, state) {
  if (key === "model") return nameCell(all, point);
  if (key === "hardware") return el("td", WIDE, all.rig(point));
  const label = key in NAMES && all.label(key, point);
  if (key === "cache") return el("td", WIDE, tag(label, CACHE_TONES[label]));
  if (key === "engine") return el("td", WIDE, label ?? "—", " ", small(all.label("backend", point)));
  if (key in NAMES) return el("td", WIDE, label ?? "—");
  return numberCell(all, key, point, read(point), state);
}

function nameCell(all, point) {
  const [outcome, standing] = [all.value("outcome", point), all.label("standing", point)];
  const [person, warm] = [all.label("submitter", point), all.label("cache", point) === "warm" && "warm"];
  const folded = [all.rig(point), all.label("precision", point), all.label("engine", point), warm];
  const name = link("speed-sweep", all.sweepId(point), all.label("model", point) ?? all.sweepId(point));
  return el(
    "td",
    { class: "name" },
    el("div", {}, name),
    el("small", { class: "narrow-only" }, folded.filter(Boolean).join(" · ")),
    outcome !== "ok" && [tag(all.label("outcome", point), OUTCOME_TONES[outcome]), " "],
    standing && [tag(standing, "warn"), " "],
    all.value("devices", point) > 1 && [tag(`${all.value("devices", point)} devices`, "warn"), " "],
    all.label("conditions", point) && [tag(all.label("conditions", point), "warn"), " "],
    all.label("labels", point) && tag(all.label("labels", point), "warn"),
    small([all.label("setup", point), person && `by ${person}`].filter(Boolean).join(", ")),
  );
}

/** A 0 in the lowest band is meant; any other is unknown. */
const context = (all, point) => all.data.tokens[point] || (all.columns.context.codes[point] === 0 ? 0 : null);

function numberCell(all, key, point, value, state) {
  if (key === "tokens")
    return el("td", { class: "num" }, number(context(all, point)), small(all.configured(point) && "configured"));
  const is = (mark) => all.marked(mark, key)(point);
  if (!value && is("estimated")) return el("td", { class: "num dim", title: "An estimate, which is hidden" }, "≈");
  if (!value && is("doubted")) return el("td", { class: "num doubted", title: "Doubted, and hidden" }, "?");
  if (!value) return el("td", { class: "num" }, "—");
  const text = `${is("estimated") ? "≈ " : ""}${number(value, key === "joule" ? 2 : 1)}${is("doubted") ? " ?" : ""}`;
  let style = "num";
  if (is("doubted")) style += " doubted";
  else if (is("unranked")) style += " dim";
  const priced = key === "value" && `${all.price(point, state.currency)[1].slice(0, 7).replace("-", "‑")}\u00a0price`;
  return el("td", { class: style }, text, small(priced));
}

const WORDS = [
  "devices",
  "outcome",
  "standing",
  "backend",
  "offload",
  "speculation",
  "conditions",
  "setup",
  "labels",
  "submitter",
  "origin",
  "run",
];

export function download(all, numbers, { state, points, read }) {
  const flagged = (kind) => (point) => numbers.filter((key) => all.marked(kind, key)(point)).join(" ");
  const fields = [
    ["Sweep", all.sweepId],
    ...[...Object.keys(NAMES), ...WORDS].map((key) => [NAMES[key] ?? key, (point) => all.label(key, point)]),
    ...numbers.map((key) => [
      heading(key, state),
      (point) => (key === "tokens" ? context(all, point) : read[key](point) || null),
    ]),
    ["price date", (point) => all.price(point, state.currency)?.[1]],
    ["context configured", all.configured],
    ["estimated", flagged("estimated")],
    ["doubted", flagged("doubted")],
    ["unranked", flagged("unranked")],
  ];
  // A leading apostrophe keeps a spreadsheet from running text as a formula.
  const quoted = (value) =>
    typeof value === "string"
      ? `"${value.replace(/^(?=\s*[=+\-@]|[\t\r])/, "'").replaceAll('"', '""')}"`
      : (value ?? "");
  const rows = all
    .ordered(points, read[state.sort], state, points.length)
    .map((point) => fields.map(([, get]) => get(point)));
  const text = [fields.map(([name]) => name), ...rows].map((row) => `${row.map(quoted).join(",")}\r\n`).join("");
  el("a", {
    href: URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })),
    download: "points.csv",
  }).click();
}
