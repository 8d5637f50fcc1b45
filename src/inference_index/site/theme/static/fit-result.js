// The fit page's answer: the verdict, the speed, the command and the suggestions, and then what they rest on.
import { commandBlock, contributeBlock, evidenceBlock, memoryBlock, sentences } from "./answer-details.js";
import { rateText, speedText, supportText, waitText } from "./answer-rows.js";
import { command } from "./copy.js";
import { refusal, withLabels } from "./form.js";
import { $, el, fill, link, number, plural, small, table, tag, withChanges } from "./page.js";
import { OPTIONS } from "./port/constants.js";
import { dollars, message, rough } from "./port/messages.js";
import { RegistryError } from "./port/options.js";
import { tokens } from "./wording.js";

const TONES = {
  fits: "good",
  filled: "good",
  tight: "warn",
  no: "bad",
  failed: "bad",
  normal: "good",
  slow: "bad",
  fast: "warn",
};
const OPEN_RUNS = 6;

function verdictNotice({ verdict, run_mode, summary }) {
  const tone = verdict === "no" && run_mode ? "warn" : (TONES[verdict] ?? "plain");
  const headline = summary.verdict[0].toUpperCase() + summary.verdict.slice(1);
  const words = el("p", {}, `${summary.setup} `, sentences(summary.memory));
  return el("div", { class: `notice verdict ${tone}` }, el("b", {}, headline), words);
}

function speedCards(fit) {
  const { speed } = fit;
  if (!speed) return fit.summary.speed.length > 0 && el("p", { class: "meta" }, sentences(fit.summary.speed));
  const card = (name, value, unit, detail) =>
    el("div", { class: "stat" }, el("span", {}, name), el("b", {}, value, " ", small(unit)), small(detail));
  const basis = `${speed.basis} for ${speed.engine} (${speed.backend}), ${supportText(fit)}`;
  const prefill = speed.prefill_tok_s && rateText(speed.prefill_tok_s.value, speed.prefill_basis);
  const isLoop = Boolean(fit.serving) && fit.concurrency > 1;
  const lengths = `with prompts of ${number(speed.input_tokens)} tokens and replies of ${number(speed.output_tokens)}`;
  const which = speed.output_tokens ? `a prompt of ${number(speed.input_tokens)} tokens` : "a full prompt";
  const { low, high } = speed.prefill_tok_s ?? {};
  const range = speed.prefill_basis === "predicted" ? ` (${rough(low)} to ${rough(high)})` : "";
  const prompt = `for ${which}${prefill ? `, processed at ${prefill} tok/s${range}` : ""}`;
  const rent = fit.cost && `≈ ${dollars(fit.cost.usd_per_million_output_tokens)} for a million output tokens`;
  const hasLimit = fit.largest_context > 0 && !fit.offload;
  return el(
    "div",
    { class: "stats" },
    card(fit.concurrency > 1 ? "Generation, for each user" : "Generation", speedText(fit), "tok/s", basis),
    speed.ttft_ms && card("Time to first token", waitText(fit), "", isLoop ? lengths : prompt),
    isLoop && card("All users together", rateText(speed.total_tok_s.value, speed.total_basis), "tok/s", rent),
    hasLimit &&
      !isLoop &&
      card("Largest context", tokens(fit.largest_context), "tokens", "with these weights and this KV cache"),
  );
}

const speedCell = (each) => (each.speed ? [speedText(each), small(each.offload && "with offload")] : "—");

/** One's own speed is not that of the changed setup. A change with no options is to the system, and has no address. */
function changeLink(text, options, asked) {
  const changes = Object.entries(options).map(([name, value]) => [OPTIONS[name].parameter, value]);
  const href = `?${withChanges(asked, { ...Object.fromEntries(changes), decode: null, prefill: null })}`;
  return changes.length ? el("a", { href }, text) : text;
}

function fasterBlock(changes, asked) {
  const item = ({ text, options, costs, flags, sweep_ids }) => {
    const runs = sweep_ids.map((id, at) => [at ? ", " : " See ", link("speed-sweep", id, `run ${at + 1}`)]);
    const words = el("p", {}, changeLink(text, options, asked), " ", costs.join(" "), runs, runs.length > 0 && ".");
    return el("li", {}, words, flags && command(flags));
  };
  const list = el("ol", {}, changes.map(item));
  return changes.length > 0 && el("section", { class: "card advice", id: "faster" }, el("h3", {}, "Faster"), list);
}

function speculationNote({ speculation, summary }) {
  return speculation && el("p", { class: "meta" }, sentences(summary.speculation));
}

export function showDiagnosis(found, asked) {
  if (!found) return fill($("diagnosis"));
  if (found instanceof RegistryError) return fill($("diagnosis"), refusal(found));
  const { verdict, summary, causes, expected, changes, command: launch } = found.document;
  const runs = expected.sweep_ids.map((id, at) => [
    at ? ", " : " Others' runs: ",
    link("speed-sweep", id, `run ${at + 1}`),
  ]);
  const words = el("p", {}, sentences([...summary.figures, summary.setup, ...summary.remarks]), runs);
  const cause = ({ text, check, change }) =>
    el("li", {}, el("b", {}, text), el("p", {}, "Check: ", withCode(check)), el("p", {}, "Change: ", withCode(change)));
  const listed = el(
    "section",
    { class: "card advice" },
    el("h3", {}, summary.causes),
    el("ol", {}, causes.map(cause)),
    launch && [el("p", {}, message("diagnosis.command")), command(launch)],
  );
  $("faster")?.remove();
  fill(
    $("diagnosis"),
    el("div", { class: `notice verdict ${TONES[verdict]}` }, el("b", {}, `Your speed is ${verdict}`), words),
    causes.length > 0 && listed,
    fasterBlock(changes, asked),
    el(
      "p",
      { class: "meta" },
      "This page's address holds your speed, so you can paste it into a thread. The commands under the answer below record the run.",
    ),
  );
}

const withCode = (text) => text.split("`").map((part, at) => (at % 2 ? el("code", {}, part) : withLabels(part)));

function suggestionsBlock(suggestions, asked) {
  const rows = suggestions.map((each) => [
    changeLink(each.change, each.options, asked),
    speedCell(each),
    tag(each.verdict, TONES[each.verdict]),
  ]);
  const listed = table("Suggestions", ["Suggestions: any one is enough", "#tok/s", "Verdict"], rows);
  return rows.length > 0 && el("section", { class: "block" }, listed);
}

function weightsTable(weights) {
  const row = (each) => {
    const name = each.id ? link("model-instances", each.id, each.name) : each.name;
    const size = each.size_gb ? `${each.size_estimated ? "≈ " : ""}${number(each.size_gb)} GB` : "size unknown";
    const isOffloaded = each.verdict === "no" && each.offload && each.speed;
    const verdict = isOffloaded ? tag("only with offload", "warn") : tag(each.verdict, TONES[each.verdict]);
    return [
      [name, small(`${size} · ${each.engine}`, each.leads && " · the answer above")],
      [verdict, small(each.verdict !== each.estimate && `by the memory estimate alone: ${each.estimate}`)],
      speedCell(each),
      each.largest_context && !each.offload ? tokens(each.largest_context) : "—",
    ];
  };
  return [
    el("h2", {}, "Every known set of weights"),
    table("Sets of weights", ["Weights", "Verdict", "#tok/s", "#Largest context"], weights.map(row)),
  ];
}

function memoryTable({ memory, capacity_mib, kv_cache_mib }) {
  const amount = (...ends) => [...new Set(ends.map((mib) => number(mib, 0)))].join("–");
  const rows = [
    ...memory.parts.map((part) => [part.name, amount(part.least_mib, part.most_mib)]),
    [el("b", {}, "In all"), el("b", {}, amount(memory.least_mib, memory.most_mib))],
    ["The devices can use", amount(capacity_mib)],
  ];
  return [
    table("The memory estimate", ["Part", "#MiB"], rows),
    el("p", {}, `The KV cache takes ≈ ${amount(kv_cache_mib)} MiB in all.`),
  ];
}

function runBlock(run) {
  const said = [run.text, run.caveat, run.configured && `Configured for ${number(run.configured)} tokens.`];
  const labels = run.speculative && [" ", tag("speculative", "warn")];
  return el(
    "div",
    { class: "run" },
    el("h3", {}, tag(run.label, TONES[run.kind]), " ", link("recipes", run.recipe, run.title), labels),
    el("p", {}, said.filter(Boolean).join(" "), " ", el("span", { class: "dim" }, run.description)),
  );
}

function runList(heading, runs) {
  const rest = runs.slice(OPEN_RUNS);
  const folded =
    rest.length > 0 && el("details", {}, el("summary", {}, plural(rest.length, "more run")), rest.map(runBlock));
  return runs.length > 0 && [el("h2", {}, heading), runs.slice(0, OPEN_RUNS).map(runBlock), folded];
}

export function showAnswer({ document: fit, query }, asked) {
  const runs = (isSame) => fit.evidence.filter((run) => run.same_card === isSame);
  const evidence = [evidenceBlock(fit), contributeBlock(fit, query.machine)];
  fill($("verdict"), verdictNotice(fit));
  fill(
    $("result"),
    speedCards(fit),
    speculationNote(fit),
    el("div", { class: "blocks card" }, commandBlock(fit), suggestionsBlock(fit.ways_out, asked)),
    fasterBlock(fit.faster, asked),
    el("div", { class: "blocks card" }, fit.memory && memoryBlock(fit, memoryTable(fit)), el("div", {}, evidence)),
    fit.weights.length > 1 && weightsTable(fit.weights),
    runList("Runs on this device", runs(true)),
    runList("Runs on other devices with the same memory", runs(false)),
  );
}
