// A document's picks as rows with bars, in the markup of templates/answers.html and the words of pages/answer_rows.py.
import { command } from "./copy.js";
import { AGREEMENT, BAR_MEDIANS } from "./domain.js";
import { parametersOf } from "./form.js";
import { only } from "./machine.js";
import { $, el, fill, link, number, patiently, root, small, tag, withChanges } from "./page.js";
import { LLAMA_CPP, NOTES_ON_THE_COMMAND, NOTICEABLE_POINTS, USUAL_CACHE } from "./port/constants.js";
import { sum } from "./port/inputs.js";
import { message, rough, waitWords } from "./port/messages.js";
import { measured, shortName } from "./wording.js";

export const decodeOf = ({ speed }) => speed.decode_tok_s_per_stream;
export const rateText = (value, basis) => (basis === "predicted" ? `≈ ${rough(value)}` : measured(value));
export const speedText = (pick) => rateText(decodeOf(pick).value, pick.speed.basis);

export const rateUnit = (pick) => (pick.concurrency > 1 ? "tok/s each" : "tok/s");

export function supportText(pick) {
  const [{ basis, people }, { low, high }] = [pick.speed, decodeOf(pick)];
  if (basis === "predicted") return `${rough(low)} to ${rough(high)}`;
  if (people < 2) return "by one person";
  return high <= low * (1 + AGREEMENT)
    ? `reproduced by ${people}`
    : `by ${people} people, ${measured(low)} to ${measured(high)}`;
}

export const waitText = ({ speed }) => (speed.ttft_ms ? waitWords(speed.ttft_ms.value / 1000, speed.ttft_basis) : "—");

export function caveatTags({ offload, run_mode, verdict, notes, serving }) {
  const inRam = offload && (run_mode === "experts_in_ram" ? "experts in RAM" : "layers in RAM");
  const isCoarse = notes.some((note) => note.kind === "coarse");
  const caveats = [
    inRam || (verdict === "tight" && "tight"),
    isCoarse && "below four bits",
    serving?.waiting && "users wait",
  ];
  if (notes.some((note) => note.kind === "unchecked")) caveats.push("file unchecked");
  return caveats.filter(Boolean).map((caveat) => [" ", tag(caveat, "warn")]);
}

/** The words, and after them whatever of the setup is not the usual. */
export function detailText({ engine, kv_cache_type: cache }, ...words) {
  return [...words, engine !== LLAMA_CPP && engine, cache !== USUAL_CACHE && `${cache} KV cache`]
    .filter(Boolean)
    .join(" · ");
}

export function devicesText(devices) {
  const [{ bandwidth_gb_s: bandwidth, bandwidth_assumed }] = devices;
  const isAlike = bandwidth && devices.every((each) => each.bandwidth_gb_s === bandwidth);
  const memory = `${number(sum(devices, (each) => each.memory_gib))} GB`;
  return isAlike ? `${memory} · ${number(bandwidth, 0)} GB/s${bandwidth_assumed ? ", assumed" : ""}` : memory;
}

export function priceCell(price, hostUsd = 0) {
  if (!price) return "—";
  const [, isRough, kind] = /^(approximate )?(.*?)(?::.*)?$/.exec(price.kind);
  const ends = price.usd <= price.high ? [price.low, price.high] : [price.usd]; // a sum of prices has no range
  const amount = [...new Set(ends.map((usd) => `$${number(usd, 0)}`))].join("–");
  const host = hostUsd && price.is_current ? `, + $${number(hostUsd, 0)} computer` : "";
  const words = small([kind, price.date?.slice(0, 7)].filter(Boolean).join(" ") + host);
  if (words) words.title = [price.trust, price.source].filter(Boolean).join("; ");
  return [(isRough ? "≈ " : "") + amount, words];
}

export function scoreText({ quality }) {
  if (!quality) return "not scored";
  return quality.estimated ? `score ≈ ${number(quality.score, 0)}` : `score ${number(quality.score)}`;
}

/** With the figure by which it ranks, since the reason for a pick compares those. */
export function rankedText(pick) {
  const { weighed, score } = pick.quality;
  return score - weighed < NOTICEABLE_POINTS ? scoreText(pick) : `${scoreText(pick)}, ranked as ${number(weighed)}`;
}

/** What a purchase's card says besides its speed. */
export function purchaseWords({ price, purchase: { host_usd, ram_gib, power_w }, speed }) {
  const { prefill_tok_s: prefill, prefill_basis } = speed;
  return [
    `$${number(price.usd, 0)} ${price.kind}${host_usd ? ` and $${number(host_usd, 0)} for the computer` : ""}`,
    prefill && `prompts at ${rateText(prefill.value, prefill_basis)} tok/s`,
    ram_gib && `needs ${ram_gib} GiB of RAM`,
    power_w && `${number(power_w, 0)} W`,
  ];
}

export const purchaseLink = ({ hardware, hardware_name, purchase }) =>
  link("hardware", hardware, `${shortName(hardware_name)} · $${number(purchase.total_usd, 0)}`);

export function unpricedList(names) {
  const summary = `The budget leaves out ${number(names.length)} whose price is not known.`;
  return names.length > 0 && el("details", {}, el("summary", {}, summary), names.join(", "));
}

/** `naming(pick)` gives a card's name, and then the words of its detail. */
export function shortlistCards(shortlist, naming) {
  function card(pick) {
    const [name, ...words] = naming(pick);
    const notes = pick.notes
      .filter(({ kind }) => NOTES_ON_THE_COMMAND.includes(kind))
      .map(({ text }) => el("p", {}, text));
    const trust = `${pick.speed.basis === "measured" ? "measured, " : ""}${supportText(pick)}`;
    return el(
      "div",
      { class: "stat" },
      el("span", {}, pick.label),
      name,
      el("b", {}, `${speedText(pick)} `, small(rateUnit(pick))),
      small(detailText(pick, trust, ...words), caveatTags(pick)),
      el("p", {}, pick.why),
      pick.command && el("details", {}, el("summary", {}, "Command"), command(pick.command), notes),
    );
  }
  return el("div", { class: "stats picks" }, shortlist.map(card));
}

/** The question for the fit page that has this pick as its answer. `asked` names its machine. */
export function fitParams({ model, precision, kv_cache_type, context_tokens }, asked) {
  return withChanges(only(asked, parametersOf("fit")), {
    model,
    precision,
    kv: kv_cache_type,
    context: context_tokens,
  });
}

export const fitLink = (params, text) => el("a", { href: `${root}fit/?${only(params, parametersOf("fit"))}` }, text);

export function bar(pick, longest) {
  const percent = (value) => `${Math.min(100, (100 * value) / longest).toFixed(1)}%`;
  const [{ value, low, high }, kind] = [decodeOf(pick), pick.speed.basis === "measured" ? "solid" : "hatched"];
  return el(
    "svg",
    { class: value > longest ? "bar cut" : "bar", "aria-hidden": "true" },
    el("rect", { class: kind, width: percent(value), height: 14, rx: 2 }),
    low < high && el("line", { x1: percent(low), x2: percent(high), y1: 7, y2: 7 }),
  );
}

/** Beside a prediction stands a measurement under other conditions, which is always one of a single user. */
export function basisCell(pick, results) {
  const { basis } = pick.speed;
  const lead = basis === "predicted" && pick.devices === 1 && results.leads.get(`${pick.hardware} ${pick.model}`);
  const users = pick.concurrency > 1 ? " for 1 user" : "";
  return [
    tag(basis, basis === "measured" ? "good" : "plain"),
    ` ${supportText(pick)}`,
    lead && small("Measured ", link("speed-sweep", lead.sweep_id, lead.figure), `${users}: ${lead.conditions}`),
  ];
}

function row(pick, { name, detail, extra, asked }, results, longest) {
  const label = `Details of ${name.textContent}`;
  const button = el("button", { type: "button", "aria-expanded": "false", "aria-label": label }, "›");
  const line = el(
    "tr",
    { class: "answer", onclick: (event) => event.target.closest("a") || toggle() },
    el("td", { class: "name" }, name, small(detail, caveatTags(pick))),
    el("td", { class: "drawn" }, bar(pick, longest)),
    el("td", { class: "num speed" }, el("b", {}, speedText(pick)), " ", el("span", {}, rateUnit(pick))),
    el("td", { class: "num extra" }, extra),
    el("td", { class: "basis" }, basisCell(pick, results)),
    el("td", { class: "more" }, button),
  );
  const key = [pick.model, pick.hardware, pick.devices].join(" ");
  const cell = el("td", { colspan: 6 });
  const opened = el("tr", { class: "opened" }, cell);
  async function open() {
    button.ariaExpanded = "true";
    const { pickDetails } = await import("./answer-details.js");
    fill(cell, await patiently(() => pickDetails(pick, fitParams(pick, asked))));
  }
  function toggle() {
    const others = openRows().filter((each) => each !== key);
    if (opened.isConnected) {
      button.ariaExpanded = "false";
      opened.remove();
      return keepOpen(others);
    }
    line.after(opened);
    keepOpen([...others, key]);
    return open();
  }
  if (!openRows().includes(key)) return line;
  open();
  return [line, opened];
}

// The address holds the opened rows, so that a reload, Back and a shared link all show them.
const openRows = () => new URLSearchParams(location.search).getAll("open");
const keepOpen = (open) => history.replaceState(history.state, "", `?${withChanges(location.search, { open })}`);

/** `naming(pick)` gives a row's { name, detail, extra, asked }. `headings` are those of its name and its extra column. */
export function answerTable(picks, results, naming, [first, extra]) {
  const speeds = picks.map(decodeOf).sort((a, b) => a.value - b.value);
  const highest = Math.max(...speeds.map((each) => each.high));
  const longest = Math.min(highest, BAR_MEDIANS * speeds[speeds.length >> 1].value);
  const head = el(
    "tr",
    {},
    el("th", {}, first),
    el("th", { colspan: 2 }, "Generation: solid is measured, hatched predicted"),
    el("th", { class: "num" }, extra),
    el("th", { colspan: 2 }, "Basis"),
  );
  const rows = picks.map((pick, at) => {
    const opens = !["on_device", "usable"].includes(pick.group) && pick.group !== picks[at - 1]?.group;
    const heading = opens && el("th", { colspan: 6, scope: "rowgroup" }, message(`group.${pick.group}`));
    return [opens && el("tr", { class: "group" }, heading), row(pick, naming(pick), results, longest)];
  });
  return el("table", { class: "answers", "data-extra": extra }, el("thead", {}, head), el("tbody", {}, rows));
}

/** A list opens on a selection, where `everything` is its button's text, and then grows by a step at a time. */
export function moreButton({ everything, shown, total, step }, change) {
  function onclick() {
    change({ rows: everything ? step : shown + step }, "rows");
    $("rows").focus({ preventScroll: true });
    if (everything) $("count").scrollIntoView({ block: "center" });
  }
  const text = everything || (shown < total && `Show more (${number(total - shown)} left)`);
  return text && el("p", {}, el("button", { type: "button", onclick }, text));
}
