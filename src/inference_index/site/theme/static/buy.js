// What a budget buys: each purchase with the best model that it runs well.
import {
  answerTable,
  detailText,
  moreButton,
  priceCell,
  purchaseLink,
  purchaseWords,
  rankedText,
  scoreText,
  shortlistCards,
  unpricedList,
} from "./answer-rows.js";
import { askPurchases, loadCatalogue } from "./ask.js";
import { questionForm, withAssumed, withLabels } from "./form.js";
import { $, el, fill, followUrl, link, patiently, withChanges } from "./page.js";
import { AGENT_CONTEXT, USUAL_RAM_GIB, WELL_TOK_S } from "./port/constants.js";

const STEP = 20;
const assumed = { budget: 2000 };
const usual = { task: "general", context: AGENT_CONTEXT, ram: USUAL_RAM_GIB };
await patiently(loadCatalogue);

const weightsText = (pick) => `${pick.model_name} ${pick.precision}`;

function cardNaming(pick) {
  const name = el("div", { class: "purchase" }, purchaseLink(pick), link("models", pick.model, weightsText(pick)));
  return [name, rankedText(pick), ...purchaseWords(pick)];
}

function naming(pick, asked) {
  return {
    name: link("hardware", pick.hardware, pick.hardware_name),
    detail: detailText(pick, weightsText(pick), scoreText(pick)),
    extra: priceCell(pick.price, pick.purchase.host_usd),
    asked: withChanges(withAssumed(asked, { ram: USUAL_RAM_GIB }), { hardware: pick.hardware, devices: pick.devices }),
  };
}

function drawAnswer({ document: { summary, order, shortlist, picks, unpriced }, query }, asked) {
  const shown = picks.slice(0, Number(asked.get("rows")) || STEP);
  const hint = " Raise the budget, or set the computer's price to 0 under More options if you have one.";
  fill(
    $("verdict"),
    el("p", { class: picks.length ? "meta" : "notice plain" }, withLabels(summary), !picks.length && hint),
  );
  fill($("picks"), shortlistCards(shortlist, cardNaming));
  fill(
    $("rows"),
    shown.length > 0 && [
      el("h2", {}, "Every purchase"),
      el("p", { class: "meta", id: "count" }, order),
      answerTable(shown, query.results, (pick) => naming(pick, asked), ["Device and its best model", "Price"]),
    ],
    moreButton({ shown: shown.length, total: picks.length, step: STEP }, form.change),
    unpricedList(unpriced),
  );
}

function drawRefusal(notice) {
  fill($("verdict"), notice);
  for (const id of ["picks", "rows"]) fill($(id));
}

async function draw(params) {
  const asked = withAssumed(params, assumed);
  form.show({ asked, usual });
  await form.answer(
    () => askPurchases(asked),
    (found) => drawAnswer(found, asked),
    drawRefusal,
  );
}

const parameters = ["budget", "task", "context", "min_speed", "ram", "ram_bandwidth", "host", "price", "engine"];
const form = questionForm(parameters, followUrl(draw), { isOfOwnMachine: false });
form.field("budget").placeholder = assumed.budget;
form.field("min_speed").placeholder = WELL_TOK_S;
$("tool").hidden = false;
