// The serving page: the cheapest setups for a load, and each one's throughput against its users' speed.
import { commandBlock } from "./answer-details.js";
import { fitLink, rateText, speedText, supportText, waitText } from "./answer-rows.js";
import { askSizing, catalogue, loadCatalogue, loadModel, precisionsOf } from "./ask.js";
import { axis, chart, STYLES } from "./chart.js";
import { questionForm, withAssumed, withLabels } from "./form.js";
import { $, el, fill, followUrl, number, patiently, plural, root, small, table, tag, withChanges } from "./page.js";
import { modelPicker } from "./pickers.js";
import { CURVE_USERS, SERVING_ENGINES, USUAL_CACHE } from "./port/constants.js";
import { dollars, waitWords } from "./port/messages.js";

const TYPED = ["concurrency", "input", "output", "min_speed", "max_ttft"];
const ROWS = 12;
const assumed = Object.fromEntries(new URLSearchParams($("ask").dataset.assumed));
await patiently(loadCatalogue);

const shortName = ({ hardware_name }) => hardware_name.replace(/NVIDIA |GeForce |Instinct /, "");
const weightsText = ({ precision, kv_cache_type: cache }) =>
  cache === USUAL_CACHE ? precision : `${precision}, ${cache} KV cache`;
const hourText = ({ cost }) => (cost ? dollars(cost.usd_per_hour) : "—");
const millionText = ({ cost }) => (cost ? `≈ ${dollars(cost.usd_per_million_output_tokens)}` : "—");

function cards(pick) {
  const card = (name, value, unit, detail) =>
    el("div", { class: "stat" }, el("span", {}, name), el("b", {}, value, " ", small(unit)), small(detail));
  return el(
    "div",
    { class: "stats" },
    pick.cost && card("Rent", hourText(pick), "an hour", `${millionText(pick)} for a million output tokens`),
    card("Generation, for each user", speedText(pick), "tok/s", `${pick.speed.basis}, ${supportText(pick)}`),
    card(
      "Time to first token",
      waitText(pick),
      "",
      `the KV cache holds ${plural(pick.serving.requests_held, "request")}`,
    ),
  );
}

function seriesOf(curve, at, { max_ttft }) {
  const name = `${shortName(curve)} ${weightsText(curve)}`;
  const isInTime = (point) => !max_ttft || point.ttft_ms <= max_ttft * 1000;
  const lastInTime = curve.points.findLast(isInTime);
  const marks = curve.points.map((point) => {
    const [x, y] = [point.decode_tok_s_per_stream, point.total_tok_s_per_device];
    const figures = `${rateText(x, point.basis)} tok/s each, first token ${waitWords(point.ttft_ms / 1000, point.basis)}`;
    const isCut = point === lastInTime && point !== curve.points.at(-1);
    const label = point === curve.points.at(-1) ? shortName(curve) : isCut && `${max_ttft} s`;
    return {
      x,
      y,
      label,
      hollow: point.basis === "predicted",
      tip: `${name}, ${plural(point.users, "user")}: ${figures}`,
    };
  });
  return { name, style: at % STYLES, joined: true, dashed: marks.every((mark) => mark.hollow), marks };
}

function curvesChart({ curves, limits }) {
  const series = curves.map((curve, at) => seriesOf(curve, at, limits));
  const marks = series.flatMap((each) => each.marks);
  const speeds = [...marks.map((mark) => mark.x), limits.min_speed].filter(Boolean);
  const totals = marks.map((mark) => mark.y);
  const width = Math.max(330, Math.min(1000, $("result").clientWidth - 40));
  const late = limits.max_ttft ? ` Above a mark labelled ${limits.max_ttft} s, the first token comes too late.` : "";
  return chart({
    title: "Throughput for each GPU against speed for each user",
    x: axis("tok/s for each user", Math.min(...speeds), Math.max(...speeds)),
    y: axis("Output tok/s for each GPU", Math.min(...totals), Math.max(...totals)),
    series,
    limit: limits.min_speed && { x: limits.min_speed, label: `at least ${number(limits.min_speed)}` },
    note: `Each line is one server, from one user at the right to as many as ${CURVE_USERS.at(-1)} at the top, or to a full KV cache. Solid marks are measured, and hollow ones predicted.${late}`,
    width,
    height: Math.max(280, width * 0.45),
  });
}

function setupRow(pick, asked) {
  const { hardware, devices, precision, kv_cache_type: kv, replicas, serving, speed } = pick;
  const server = withChanges(asked, { hardware, devices, precision, kv, concurrency: serving.users });
  const layout = `${plural(replicas, "replica")} · ${weightsText(pick)}`;
  return [
    [fitLink(server, shortName(pick)), small(layout)],
    hourText(pick),
    number(pick.total_devices),
    millionText(pick),
    [speedText(pick), small(supportText(pick))],
    waitText(pick),
    tag(speed.basis, speed.basis === "measured" ? "good" : "plain"),
  ];
}

function rentsNote(picks) {
  const quoted = picks.map((pick) => pick.cost).filter((cost) => cost?.rent_date);
  const months = [...new Set(quoted.map((cost) => cost.rent_date.slice(0, 7)))].sort();
  const sources = [...new Set(quoted.map((cost) => cost.rent_source))];
  const links = sources.map((href, at) => [at > 0 && ", ", el("a", { href }, new URL(href).host)]);
  const own = ". Give your own under More options.";
  return (
    quoted.length > 0 && [
      ` Rents are on-demand medians of ${[...new Set([months[0], months.at(-1)])].join(" to ")}, from `,
      links,
      own,
    ]
  );
}

function runsLink({ results, model }) {
  const isServed = (each) => SERVING_ENGINES.includes(each.engine);
  if (![...results.measurements.values()].flat().some(isServed))
    return "Nobody has measured this model on a serving engine.";
  const runs = withChanges({}, { model: model.id, engine: SERVING_ENGINES });
  return el("a", { href: `${root}explore/?${runs}` }, `The measured runs of ${model.name}`);
}

function drawAnswer({ document: found, query }, asked) {
  const picks = [...found.picks, ...found.nearest];
  const everyDevice = el("a", { href: `?${withChanges(asked, { hardware: null })}` }, "Try every device.");
  const words = el("p", {}, withLabels(found.summary), asked.has("hardware") && [" ", everyDevice]);
  fill($("verdict"), el("div", { class: `notice verdict ${found.picks.length ? "good" : "warn"}` }, words));
  if (!picks.length) return fill($("result"));

  const headers = [
    "Each replica",
    "#$ an hour",
    "#GPUs",
    "#$ a million tokens",
    "#tok/s each",
    "#First token",
    "Basis",
  ];
  const listed = (label, some) =>
    table(
      label,
      headers,
      some.map((pick) => setupRow(pick, asked)),
    );
  const rest = picks.slice(ROWS);
  fill(
    $("result"),
    cards(picks[0]),
    el("div", { id: "curves", class: "charts" }, curvesChart(found)),
    el("p", { class: "meta" }, runsLink(query)),
    el("h2", {}, found.picks.length ? "Setups that meet the limits" : "The nearest setups"),
    el(
      "div",
      { id: "setups" },
      listed("Setups", picks.slice(0, ROWS)),
      rest.length > 0 &&
        el("details", {}, el("summary", {}, plural(rest.length, "dearer setup")), listed("Dearer setups", rest)),
    ),
    el("p", { class: "meta" }, found.order, " Each name leads to its command.", rentsNote(picks)),
    el("div", { class: "blocks card" }, commandBlock(picks[0])),
  );
}

async function draw(params) {
  const asked = withAssumed(params, assumed);
  const listed = catalogue.model(asked.get("model"));
  showModel(listed?.name ?? asked.get("model") ?? "");
  async function ask() {
    const { model } = listed ? await loadModel(listed.id) : {};
    if (String(params) === String(new URLSearchParams(location.search)))
      form.show({ asked, usual: assumed, precisions: model && precisionsOf(model), engines: SERVING_ENGINES });
    return askSizing(asked);
  }
  await form.answer(
    ask,
    (found) => drawAnswer(found, asked),
    (notice) => [fill($("verdict"), notice), fill($("result"))],
  );
}

const form = questionForm([...TYPED, "engine", "precision", "kv", "context", "rent"], followUrl(draw), {
  isOfOwnMachine: false,
});
for (const name of TYPED) form.field(name).placeholder = assumed[name];
const showModel = modelPicker(form.field("model"), ({ id }) => form.change({ model: id, precision: null }));
$("tool").hidden = false;
