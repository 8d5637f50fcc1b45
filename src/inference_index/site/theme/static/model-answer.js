// What runs a model: on its page.
import {
  answerTable,
  decodeOf,
  detailText,
  devicesText,
  fitLink,
  moreButton,
  priceCell,
  purchaseLink,
  purchaseWords,
  shortlistCards,
  speedText,
  unpricedList,
} from "./answer-rows.js";
import { askDevices, askFit, catalogue, loadCatalogue, loadModel, precisionsOf } from "./ask.js";
import { axis, chart } from "./chart.js";
import { VENDOR_NAMES } from "./domain.js";
import { matching } from "./find.js";
import { orRefusal, parametersOf, questionForm, refusal, withAssumed, withLabels } from "./form.js";
import { CARDS, cleared, recallMachine } from "./machine.js";
import { $, address, el, fill, followUrl, link, number, patiently, plural, withChanges } from "./page.js";
import { takesSystemRam } from "./port/catalogue.js";
import { USUAL_CONTEXT, USUAL_RAM_GIB } from "./port/constants.js";
import { shortName } from "./wording.js";

const VENDORS = { "": "All", ...VENDOR_NAMES };
const [STEP, CHARTED] = [30, 24];
const [, { model, measurements }] = await patiently(() =>
  Promise.all([loadCatalogue(), loadModel($("ask").dataset.model)]),
);
const withResults = new Set(measurements.filter(([, found]) => found.length).map(([pair]) => pair.split(" ")[0]));

/** The devices that the filters leave; null where there is no filter. */
function filtered(params) {
  const [vendor, query, isMeasured] = [params.get("vendor"), params.get("q") ?? "", params.has("measured")];
  if (!(vendor || query.trim() || isMeasured || params.get("budget") || params.has("rows"))) return null;
  const isLeft = (each) => (!vendor || each.vendor === vendor) && (!isMeasured || withResults.has(each.id));
  return matching(catalogue.devices, query).filter(isLeft);
}

/** The featured devices; where none of those runs it, the largest, and then all. */
async function askSelection(params) {
  for (const ids of [catalogue.featured_devices, catalogue.largest_devices]) {
    const found = await askDevices(params, ids.map(catalogue.device).filter(Boolean)).catch(orRefusal);
    if (found.document?.picks.length) return { ...found, isSelection: true };
  }
  return askDevices(params, catalogue.devices);
}

function priceChart(picks) {
  const priced = picks.filter((pick) => pick.purchase.total_usd).slice(0, CHARTED);
  if (priced.length < 3) return null;
  const marks = priced.map((pick) => ({
    x: pick.purchase.total_usd,
    y: decodeOf(pick).value,
    hollow: pick.speed.basis === "predicted",
    label: shortName(pick.hardware_name) + (pick.offload ? " + RAM" : ""),
    tip: `${pick.hardware_name}: ${speedText(pick)} tok/s, $${number(pick.purchase.total_usd, 0)}`,
    href: address("hardware", pick.hardware),
  }));
  const over = (label, key) =>
    axis(label, ...[Math.min, Math.max].map((end) => end(...marks.map((mark) => mark[key]))));
  const drawn = chart({
    title: "Speed for the price",
    x: over("US dollars", "x"),
    y: over("tok/s", "y"),
    series: [{ name: "", marks, style: 0 }],
    legend: false,
    note: `${plural(marks.length, "device")} of the table. A card's price counts the computer around it.`,
    width: innerWidth > 640 ? 480 : 320,
    height: 320,
  });
  return Object.assign(drawn, { id: "price-chart", className: "chart wide" });
}

const totalOf = (pick) => pick.purchase.total_usd;

/** `dearer` are the picks that there would be with no budget. */
function nothingRuns(asked, devices, dearer) {
  const [query, onward] = [asked.get("q") ?? "", fitLink(asked, "Fit")];
  if (!matching(catalogue.devices, query).length) return `No device has the name “${query}”.`;
  if (devices?.length === 0) return "No device passes these filters.";
  if (devices?.every(takesSystemRam))
    return ["This list leaves out CPUs and integrated GPUs. ", onward, " answers for them."];
  const [cheapest] = dearer.filter(totalOf).sort((a, b) => totalOf(a) - totalOf(b));
  if (cheapest) return `The cheapest that runs it is ${cheapest.hardware_name}, at $${number(totalOf(cheapest), 0)}.`;
  if (dearer.length) return "None of the devices that run it has a known price. Choose “any price” to see them.";
  return ["No device runs it alone or in a pair with these choices. ", onward, " works out what it takes."];
}

function naming(pick, listed) {
  const detail = detailText(pick, devicesText(Array(pick.devices).fill(catalogue.device(pick.hardware))));
  const asked = withChanges(listed, { hardware: pick.hardware, devices: pick.devices });
  return {
    name: link("hardware", pick.hardware, pick.hardware_name),
    detail,
    extra: priceCell(pick.price, pick.purchase.host_usd),
    asked,
  };
}

const cardNaming = (pick) => [purchaseLink(pick), ...purchaseWords(pick)];

function drawRows(
  { document: { shortlist, picks, order, unpriced }, query, isSelection, dearer },
  asked,
  listed,
  devices,
) {
  const shown = picks.slice(0, Number(asked.get("rows")) || STEP);
  const weights = picks.length > 0 && `, for ${picks[0].precision} weights of ${number(picks[0].size_gb)} GB`;
  const left = asked.get("budget") && unpricedList(unpriced);
  fill($("count"), isSelection ? "A selection" : plural(picks.length, "setup"), weights, ".", left);
  fill($("order"), order);
  if (asked.get("budget")) fill($("picks"), shortlistCards(shortlist, cardNaming));
  const everything = isSelection && "Go through every device that runs it";
  fill(
    $("rows"),
    shown.length
      ? answerTable(shown, query.results, (pick) => naming(pick, listed), ["Device", "Price"])
      : el("p", { class: "notice plain" }, nothingRuns(asked, devices, dearer)),
    moreButton({ everything, shown: shown.length, total: picks.length, step: STEP }, form.change),
  );
  $("charts").prepend(priceChart(shown) ?? "");
}

/** The answer for the machine that the address holds. */
function ownMachine(found, asked) {
  if (found instanceof Error) return refusal(found);
  const { verdict, setup, speed } = found.document.summary;
  const words = withLabels(`${setup} ${speed[0] ?? ""} `);
  return el(
    "p",
    { class: "notice cool" },
    el("b", {}, `On your machine: ${verdict}. `),
    words,
    fitLink(asked, "See how"),
  );
}

async function draw(params) {
  const device = catalogue.device(params.get("hardware"));
  const assumed = device && takesSystemRam(device) ? {} : { ram: USUAL_RAM_GIB };
  const asked = withChanges(withAssumed(params, assumed), { model: model.id });
  const listed = withAssumed(withChanges(asked, cleared(CARDS)), { ram: USUAL_RAM_GIB });
  const usual = { context: Math.min(USUAL_CONTEXT, model.max_context ?? Infinity), ram: USUAL_RAM_GIB };
  form.show({ asked, assumed, usual, precisions: precisionsOf(model) });
  if (form.field("q").value !== (params.get("q") ?? "")) form.field("q").value = params.get("q") ?? "";
  for (const chip of $("vendors").children) chip.ariaPressed = String(chip.value === (params.get(chip.name) ?? ""));

  const devices = filtered(params);
  async function ask() {
    const found = await (devices ? askDevices(listed, devices) : askSelection(listed));
    const unlimited = params.get("budget") && (await askDevices(withChanges(listed, { budget: null }), devices));
    const own = (params.get("hardware") || params.get("memory")) && (await askFit(asked).catch(orRefusal));
    return { ...found, own, dearer: unlimited?.document?.picks ?? [] };
  }
  function reset(own) {
    $("price-chart")?.remove();
    for (const id of ["count", "order", "picks"]) fill($(id));
    fill($("own"), own && ownMachine(own, asked));
  }
  const drawAnswer = (found) => [reset(found.own), drawRows(found, asked, listed, devices)];
  await form.answer(ask, drawAnswer, (notice) => [reset(), fill($("rows"), notice)]);
  $("narrow").hidden = false;
}

const chip = (name, value, text, onclick) =>
  el("button", { type: "button", class: "chip", name, value, onclick }, text);
const narrow = (changes, typed) => form.change({ ...changes, rows: null }, typed);
fill(
  $("vendors"),
  Object.entries(VENDORS).map(([vendor, text]) => chip("vendor", vendor, text, () => narrow({ vendor }))),
  chip("measured", "1", "With a result", ({ target }) =>
    narrow({ measured: target.ariaPressed === "true" ? null : 1 }),
  ),
);
recallMachine();
if (new URLSearchParams(location.search).get("budget") === "0")
  history.replaceState(history.state, "", `?${withChanges(location.search, { budget: null })}`); // it means any price
const parameters = parametersOf("recommend").filter((name) => !CARDS.includes(name));
const form = questionForm(parameters, followUrl(draw));
form.field("q").addEventListener("input", () => narrow({ q: form.field("q").value }, "q"));
