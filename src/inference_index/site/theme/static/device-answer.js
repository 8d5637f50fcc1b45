// What a machine runs: on the home page for any device, and on a device's page for that one.
import {
  answerTable,
  detailText,
  fitLink,
  moreButton,
  rankedText,
  scoreText,
  shortlistCards,
  waitText,
} from "./answer-rows.js";
import { askModels, catalogue, loadCatalogue, loadModels, namedDevices } from "./ask.js";
import { matching } from "./find.js";
import { parametersOf, questionForm, withAssumed, withLabels } from "./form.js";
import { cleared, deviceChanges, recallMachine } from "./machine.js";
import { $, address, el, fill, followUrl, link, number, patiently, plural, withChanges } from "./page.js";
import { devicePicker, devicesWords } from "./pickers.js";
import { takesSystemRam } from "./port/catalogue.js";
import { AGENT_CONTEXT, FIRST_ROWS, USUAL_CONTEXT, USUAL_RAM_GIB } from "./port/constants.js";
import { machineWords } from "./port/messages.js";
import { unlessRefused } from "./port/options.js";
import { tokens } from "./wording.js";

const STEP = 40;
const OF_A_PURCHASE = ["budget", "host", "price", "sort"];
const isHome = Boolean($("shortlist"));
await patiently(() => Promise.all([loadCatalogue(), loadModels("featured")]));

function cardNaming(pick) {
  const name = link("models", pick.model, `${pick.model_name} · ${pick.precision}`);
  const loss = pick.quant_loss && `${pick.quant_loss} quant loss`;
  return [name, rankedText(pick), loss, `up to ${tokens(pick.largest_context)} of context`];
}

async function drawFrontier(picks) {
  const { frontierChart } = await import("./frontier-chart.js");
  fill($("frontier"), frontierChart(picks));
}

function naming(pick, asked) {
  const isCut = !asked.get("context") && pick.context_tokens < USUAL_CONTEXT;
  const limit = isCut && `at its limit of ${tokens(pick.context_tokens)}`;
  const detail = detailText(pick, scoreText(pick), pick.precision, `${number(pick.size_gb)} GB`, limit);
  return { name: link("models", pick.model, pick.model_name), detail, extra: waitText(pick), asked };
}

function nothingRuns(summary, asked, [model]) {
  if (!asked.get("q")?.trim()) return withLabels(summary);
  if (!model) return "No model has that name. Try its family alone, such as qwen.";
  const fit = fitLink(withChanges(asked, { model: model.id }), `See what ${model.name} takes`);
  return ["No model of that name is recommended here with these choices. ", fit];
}

function drawAnswer({ document: { shortlist, picks, summary, order }, query }, asked, named) {
  fill($("picks"), shortlistCards(shortlist, cardNaming));
  drawFrontier(picks.filter((pick) => pick.featured));
  if (isHome) fill($("device-link"), machineWords(query.machine));
  const ids = new Set(named?.map((model) => model.id));
  const all = picks.filter((pick) => (named ? ids.has(pick.model) : pick.featured));
  const shown = all.slice(0, Number(asked.get("rows")) || FIRST_ROWS);
  const everything = !named && "Go through every model that it runs";
  fill($("count"), `${named ? plural(all.length, "model") : "The best-scoring and the most measured models"}.`);
  fill($("order"), order);
  fill(
    $("rows"),
    shown.length
      ? answerTable(shown, query.results, (pick) => naming(pick, asked), ["Model and weights", "First token"])
      : el("p", { class: "notice plain" }, nothingRuns(summary, asked, named ?? [])),
    moreButton({ everything, shown: shown.length, total: all.length, step: STEP }, form.change),
  );
}

function drawRefusal(notice) {
  for (const id of ["picks", "count", "order", "frontier"]) fill($(id));
  if (isHome) fill($("device-link"), "your machine");
  fill($("rows"), notice);
}

function showDevices(devices, typed) {
  showInBox(devices.length ? devicesWords(devices) : typed.join(" + "));
  $("device-link").href = devices.length ? address("hardware", devices[0].id) : "#ask";
  const isChosen = (chip) => devices.length > 0 && devices.every((each) => each.id === chip.dataset.device);
  for (const chip of $("shortlist").children) chip.ariaCurrent = isChosen(chip) ? "true" : null;
}

async function draw(params) {
  const own = { hardware: $("ask").dataset.device };
  const assumed = isHome && !params.has("memory") ? own : {};
  const named = isHome ? withAssumed(params, assumed) : withChanges(params, own);
  const devices = unlessRefused(() => namedDevices(named.getAll("hardware"))) ?? [];
  const [device = { kind: "discrete" }] = devices;
  const context = params.get("task") === "code" ? AGENT_CONTEXT : USUAL_CONTEXT;
  const usual = { context, task: "general", ram: takesSystemRam(device) ? device.memory_gib : USUAL_RAM_GIB };
  if (device.kind === "discrete") assumed.ram = USUAL_RAM_GIB;
  const asked = withAssumed(named, assumed);
  if (isHome) showDevices(devices, named.getAll("hardware"));
  form.show({ asked, assumed, usual });
  form.field("devices").hidden = (device.kind !== "discrete" || devices.length > 1) && !params.has("devices");
  $("ram").hidden = device.kind === "unified";
  const query = params.get("q") ?? "";
  if (form.field("q").value !== query) form.field("q").value = query;

  const wanted = query.trim() || params.has("rows") ? matching(catalogue.models, query) : null;
  async function ask() {
    const ids = new Set([
      ...catalogue.featured_models,
      ...catalogue.contenders,
      ...(wanted ?? []).map((model) => model.id),
    ]);
    const models = await loadModels(wanted || asked.get("engine") ? "recommendable" : "featured");
    return askModels(
      withChanges(asked, cleared(OF_A_PURCHASE)),
      models.filter((model) => ids.has(model.id)),
    );
  }
  await form.answer(ask, (found) => drawAnswer(found, asked, wanted), drawRefusal);
  $("narrow").hidden = false;
}

recallMachine();
const parameters = parametersOf("recommend").filter((name) => !OF_A_PURCHASE.includes(name));
const form = questionForm(parameters, followUrl(draw));
const chooseDevices = (devices) => form.change(deviceChanges(devices));
const showInBox = isHome && devicePicker(form.field("hardware"), chooseDevices);
form.field("q").addEventListener("input", () => form.change({ q: form.field("q").value }, "q"));
// The whole list is fetched once a visitor makes for it. A failure is told when it is needed.
for (const type of ["pointerover", "focusin"])
  $("result").addEventListener(type, ({ target }) => {
    if (target.matches("[name=q], #rows > p > button")) loadModels("recommendable").catch(() => null);
  });
for (const chip of document.querySelectorAll("#shortlist [data-device]"))
  chip.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    chooseDevices([catalogue.device(chip.dataset.device)]);
  });
