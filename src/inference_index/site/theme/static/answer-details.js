// The parts of a fit document that a row opens to and that the fit page shows: command, memory and evidence.
import { fitLink } from "./answer-rows.js";
import { askFit } from "./ask.js";
import { command } from "./copy.js";
import { withLabels } from "./form.js";
import { el, link, number, plural, root, small } from "./page.js";
import { takesSystemRam } from "./port/catalogue.js";
import { shellJoin } from "./port/commands.js";
import { distinct } from "./port/inputs.js";
import { leastOf } from "./port/memory.js";
import { measured } from "./wording.js";

const MEASUREMENTS = 5;
const ROOM_FOR_A_REPLY = 256;
const ANY_CPU = "cpu";
// The colours of the memory bar: each one's class, its words and the kinds of part that it stands for.
const SHARES = [
  ["weights", "weights", ["weights", "draft"]],
  ["cache", "KV cache", ["kv_cache", "state"]],
  ["buffers", "buffers and desktop", ["buffers", "desktop", "reserve"]],
];
const gib = (mib, round = Math.round) => number(round((mib * 10) / 1024) / 10);
const block = (title, ...content) => el("section", { class: "block" }, el("h3", {}, title), content);
export const sentences = (texts) => withLabels(texts.join(" "));

export function commandBlock({ command: text, command_recipe: recipe, notes }) {
  const tried = recipe && el("p", {}, "The same setup was measured in ", link("recipes", recipe, "a recipe"), ".");
  const remarks = notes.map((note) => el("p", { class: "note" }, withLabels(note.text)));
  return (text || notes.length > 0) && block(text ? "Run it" : "Notes", text && command(text), tried, remarks);
}

/** Each share at its least, then how much more the buffers and a desktop may take. */
export function memoryBlock({ memory, offload, capacity_mib: capacity }, ...words) {
  if (!memory) return null;
  const { least_mib: least, most_mib: most, upper_bound_because: bound } = memory;
  const scale = Math.max(capacity, least);
  const percent = (mib) => `${((100 * mib) / scale).toFixed(2)}%`;
  const shares = SHARES.map(([name, text, kinds]) => [name, leastOf(memory, ...kinds), text]);
  let start = 0;
  const pieces = [...shares, ["perhaps", Math.min(most, scale) - least]].map(([name, mib]) => {
    start += mib;
    return el("rect", { class: name, x: percent(start - mib), width: percent(mib), height: 18 });
  });
  const limit = least > capacity && el("line", { x1: percent(capacity), x2: percent(capacity), y1: -4, y2: 22 });
  const key = (name, text) => el("li", {}, el("i", { class: name }), text);
  const keys = shares.map(([name, mib, text]) => key(name, `${text} ${gib(mib)}`));
  return block(
    `Memory${offload ? " with the offload" : ""}: ${gib(least, Math.ceil)} of ${gib(capacity, Math.floor)} GiB`,
    el(
      "svg",
      { class: "memory", "aria-hidden": "true" },
      el("rect", { class: "free", width: "100%", height: 18 }),
      pieces,
      limit,
    ),
    el("ul", { class: "legend" }, keys, key("perhaps", `perhaps ${gib(most - least)} more`)),
    bound && el("p", {}, `The KV cache is an upper bound: ${bound}.`),
    words,
  );
}

function measurementLine(each, asked) {
  const words = [
    each.precision,
    each.engine,
    each.backend,
    each.context === null ? "context not stated" : plural(each.context, "token"),
    (each.streams > 1 || asked.concurrency > 1) && plural(each.streams, "user"),
    each.speculative && "speculative, or may be",
    each.offload && `${each.offload} in RAM`,
    each.split_mode && `${each.split_mode} split`,
    each.outlier && "outlier",
    each.person && `by ${each.person}`,
  ];
  const figure = link("speed-sweep", each.sweep, `${measured(each.decode)} tok/s`);
  return el("li", {}, figure, " ", small(words.filter(Boolean).join(" · ")));
}

function basisWords({ speed, rests_on }) {
  if (speed.basis === "measured") {
    const links = speed.sweep_ids.map((id, at) => [at > 0 && ", ", link("speed-sweep", id, `run ${at + 1}`)]);
    return ["This very setup was measured: ", links, "."];
  }
  const bases = rests_on.map(({ runs, what }) => `${plural(runs, "run")} ${what}`);
  return [
    "Eight runs in ten should fall in the predicted range.",
    bases.length > 0 && ` It rests on ${bases.join(" and ")}.`,
    speed.widened_because.length > 0 && ` The range is wider because ${speed.widened_because.join("; ")}.`,
  ];
}

export function evidenceBlock(fit) {
  const others = fit.other_measurements;
  const devices = distinct(others, (each) => each.hardware).map((id) => ["hardware", id]);
  const everything = `${root}explore/?${new URLSearchParams([...devices, ["model", fit.model]])}`;
  const more = others.length - MEASUREMENTS;
  const lines = others.slice(0, MEASUREMENTS).map((each) => measurementLine(each, fit));
  return block(
    "Evidence",
    fit.speed && el("p", {}, basisWords(fit)),
    others.length > 0
      ? [el("p", {}, "Measured here under other conditions:"), el("ul", { class: "measured" }, lines)]
      : fit.speed?.basis !== "measured" && el("p", {}, "Nobody has measured this model's speed on this machine."),
    more > 0 && el("p", {}, el("a", { href: everything }, `${number(more)} more in the explorer`)),
  );
}

/** The commands that would measure what is asked, and submit it. */
function measureCommand(fit, device) {
  const options = {
    "--endpoint": "localhost:8080",
    "--hardware": device.id !== ANY_CPU && device.id,
    "--devices": fit.devices > 1 && fit.devices,
    "--model": fit.model,
    "--precision": fit.precision,
    "--engine": fit.engine,
    "--context": Math.max(fit.context_tokens - ROOM_FOR_A_REPLY, Math.ceil(fit.context_tokens / 2)),
    "--concurrency": fit.concurrency,
    "--by": "YOUR_HANDLE",
  };
  const words = Object.entries(options).flatMap(([flag, value]) => (value ? [flag, value] : []));
  return command(`index measure ${shellJoin(words)}\nindex submit --push`);
}

/** Only what the visitor chose is filled in: a field of the form overrides the log that they paste. */
function resultLinks(fit, device) {
  const filled = { ...(device.id !== ANY_CPU && { hardware: device.name }), model: fit.model_name };
  if (fit.devices > 1) filled.devices = fit.devices;
  if (takesSystemRam(device)) filled.vram_gb = device.memory_gib;
  const { form } = document.body.dataset;
  const query = new URLSearchParams(filled);
  return [
    el("a", { href: `${root}contribute/?${query}` }, "Add a result"),
    " has every step",
    form && [", or you can ", el("a", { href: `${form}&${query}` }, "paste a benchmark's output into a form")],
  ];
}

/** A result is of one kind of device, which has a name. */
export function contributeBlock(fit, { devices: [device] }) {
  if (!(fit.run_mode && device.id && distinct(fit.hardware).length === 1)) return null;
  return block(
    fit.speed?.basis === "measured" ? "Reproduce it" : "Measure it, and add your result",
    measureCommand(fit, device),
    el("p", {}, "With the server running, from a checkout of this registry. ", resultLinks(fit, device), "."),
  );
}

export function details({ document: fit, query }, params, pick = fit) {
  const onward = el("p", {}, sentences(fit.summary.memory), " ", fitLink(params, "Change the options"));
  const blocks = [
    commandBlock(pick),
    memoryBlock(fit, onward),
    evidenceBlock(fit),
    contributeBlock(fit, query.machine),
  ];
  return el("div", { class: "blocks" }, blocks);
}

export const pickDetails = async (pick, params) => details(await askFit(params), params, pick);
