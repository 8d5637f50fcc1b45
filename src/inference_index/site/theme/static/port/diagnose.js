// advice/diagnose.py, for a typed speed.
import { number } from "../page.js";
import { causeSentences, rankedCauses } from "./causes.js";
import { estimateWith } from "./choice.js";
import { launchOf } from "./commands.js";
import { VERDICTS } from "./constants.js";
import { offloadDocument, speedDocument } from "./document.js";
import { speedOf } from "./estimate.js";
import { fasterDocument } from "./faster.js";
import { restsOn, setupWords } from "./fit.js";
import { distinct } from "./inputs.js";
import { message, offloadWords, rough, tokensWords } from "./messages.js";
import { BadOptions, RegistryError } from "./options.js";
import { askedWeights, asksOffload, asksWeights, engineFor, ladder } from "./query.js";
import { filledTo, judge, typedFigures } from "./report.js";
import { backendOf } from "./speed.js";

function asRun(query) {
  const engine = engineFor(query);
  return estimateWith(query, engine, asksWeights(query) ? askedWeights(query, engine) : ladder(query, engine)[0]);
}

export function diagnosisDocument(query) {
  const [{ options }, reported] = [query, typedFigures(query.options)];
  if (!reported.length) throw new BadOptions(message("error.no_figure"));
  const fit = asRun(query);
  const figures = reported.map((each) => judge(fit, options, each)).filter(Boolean);
  if (!figures.length) throw new RegistryError(message("error.no_expectation"));
  const first = (key) => VERDICTS.find((word) => figures.some((each) => each[key] === word));
  const [verdict, { setup }] = [first("verdict"), fit];
  const causes = rankedCauses({ fit, options, figures }, verdict === "fast" ? verdict : first("leaning"));
  return {
    verdict,
    summary: {
      setup: setupWords(setup),
      figures: figures.map(figureWords),
      causes: message(`diagnosis.causes_${verdict}`),
      remarks: remarks(query, fit, figures, verdict, causes),
    },
    hardware: setup.machine.devices.map((device) => device.id),
    model: setup.model.id,
    precision: setup.weights.precision,
    engine: setup.workload.engine,
    offload: offloadDocument(fit),
    expected: expected(fit, figures),
    figures: figures.map(figure),
    causes: causes.map(({ cause, explains }) => ({
      kind: cause.kind,
      ...causeSentences(cause, setup.workload.engine),
      is_fact: cause.is_fact,
      explains,
    })),
    command: commandAgainstASpill(query, fit, causes),
    changes: fasterDocument(pinned(query, fit), fit),
    rests_on: restsOn(fit),
  };
}

function pinned(query, { setup }) {
  const { engine, cache_type: kv_dtype, ubatch } = setup.workload;
  const options = { ...query.options, backend: backendOf(setup), engine, kv_dtype, ubatch };
  return { ...query, options, own_weights: setup.weights };
}

function expected(fit, figures) {
  const setup = filledTo(fit.setup, figures[0].reported.context);
  const speed = speedDocument({ setup, speed: speedOf(fit.results, setup) });
  for (const { reported, normal, basis } of figures)
    if (reported.phase === "decode") Object.assign(speed, { decode_tok_s_per_stream: normal, basis });
    else Object.assign(speed, { prefill_tok_s: normal, prefill_basis: basis });
  const runs = figures.flatMap((each) => each.speed.matching_runs);
  return { ...speed, sweep_ids: distinct(runs, (run) => run.sweep) };
}

function figure({ reported: { phase, tok_s, context }, verdict, normal, basis }) {
  return { phase, tok_s, context_tokens: context, verdict, expected: normal, basis };
}

function figureWords({ reported, normal, basis, verdict }) {
  const phase = message(`phase.${reported.phase}`);
  return message(`diagnosis.${basis}`, {
    phase: phase[0].toUpperCase() + phase.slice(1),
    rate: number(reported.tok_s, reported.tok_s < 1 ? 2 : 1),
    at: reported.context ? message("diagnosis.at", { context: tokensWords(reported.context) }) : "",
    verdict,
    expected: basis === "predicted" ? rough(normal.value) : number(normal.value),
    low: rough(normal.low),
    high: rough(normal.high),
  });
}

function remarks(query, { setup, offload_planned, obstacle }, figures, verdict, causes) {
  const what = offloadWords(setup.model.layers, setup.offload);
  const isExplained = verdict === "normal" || causes.some((each) => each.explains);
  return [
    message("diagnosis.engine", { engine: setup.workload.engine, backend: backendOf(setup) }),
    setup.offloads && message(offload_planned ? "diagnosis.needs_offload" : "diagnosis.offload", { what }),
    obstacle,
    query.options.speculation && !setup.workload.drafter && message("diagnosis.plain"),
    !(asksWeights(query) || setup.weights.precision === setup.model.native_precision) && message("diagnosis.precision"),
    !figures.every((each) => each.reported.context) && message("diagnosis.context"),
    !isExplained && message(causes.length ? "diagnosis.partly" : "diagnosis.unexplained"),
  ].filter(Boolean);
}

function commandAgainstASpill(query, fit, causes) {
  const mayHaveSpilled = causes.some(({ cause }) => cause.kind === "offload");
  return mayHaveSpilled && fit.runs && !asksOffload(query) ? (launchOf(fit.setup).command ?? null) : null;
}
