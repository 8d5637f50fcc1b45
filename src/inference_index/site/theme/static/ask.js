// The site's door, as advice/ask.py is the terminal's: an address becomes typed values, and port/ answers.
import { matching } from "./find.js";
import { load, number } from "./page.js";
import { recordOf, withMemory } from "./port/catalogue.js";
import { ANY_CARD, PRECISIONS, USUAL_RAM_GIB } from "./port/constants.js";
import { BadOptions, named, readOptions } from "./port/options.js";
import { asksServing, machineOf } from "./port/query.js";
import { modelsDocument } from "./port/recommend.js";

/** Filled by `loadCatalogue`. `device(id)` and `model(id)` also know an entry's id where a record stands for it. */
export const catalogue = {};

export async function loadCatalogue() {
  const data = await load("data/catalogue.json");
  if (catalogue.devices) return;
  const renamed = new Map(data.renamed);
  const [devices, models] = [data.devices, data.models].map(({ fields, rows }) =>
    rows.map((row) => recordOf(fields, row)),
  );
  const [device, model] = [devices, models].map((items) => {
    const byId = new Map(items.map((item) => [item.id, item]));
    return (id) => byId.get(id) ?? byId.get(renamed.get(id));
  });
  Object.assign(catalogue, data, { devices: devices.filter((each) => !each.repeats), models, device, model });
}

async function resultsOf({ runs, measurements, leads }, needsServing = true) {
  const { calibration, featured_models, contenders } = catalogue;
  return {
    calibration,
    serving: needsServing ? await load("data/serving.json") : null,
    featured_models,
    contenders,
    runs: new Map(runs),
    measurements: new Map(measurements),
    leads: new Map(leads),
  };
}

function known(noun, id) {
  const found = catalogue[noun](id);
  if (found) return found;
  throw new BadOptions(`There is no ${noun} “${id}” here.`);
}

/** One for each card. A name is an id, or several with a plus sign between them. */
export const namedDevices = (names) =>
  names.flatMap((name) => (catalogue.device(name) ? [name] : name.split(/[ +]+/))).map((id) => known("device", id));

function namedMachine(options) {
  const { hardware, memory_gb } = options;
  if (!(hardware.length || memory_gb))
    throw new BadOptions("Choose a device, or give a card's memory under More options.");
  const card = () => ({ ...withMemory(ANY_CARD, memory_gb), name: `a ${number(memory_gb)} GiB card` });
  const sized = (device) => (memory_gb && memory_gb !== device.memory_gib ? withMemory(device, memory_gb) : device);
  return machineOf(hardware.length ? namedDevices(hardware).map(sized) : [card()], options);
}

function withPrecision(options, offered) {
  const precision = options.precision && named(offered, options.precision);
  if (precision !== undefined) return { ...options, precision };
  throw new BadOptions(
    `This page has no precision “${options.precision}”. The command \`index fit\` knows more of them.`,
  );
}

export const loadModel = (id) => load(`data/models/${encodeURIComponent(id)}.json`);
export const loadModels = (which) => load(`data/${which}-models.json`);
export const precisionsOf = (model) => model.weights_at.map(([precision]) => precision);

/** The query of an address, without its machine. */
export async function modelQuery(command, params) {
  const options = optionsOf(command, params);
  const { model, ...results } = await loadModel(known("model", options.model).id);
  return { results: await resultsOf(results), options: withPrecision(options, precisionsOf(model)), model };
}

/** As [id, dollars]. People type these, so a name will do. */
function byDeviceId(prices) {
  const device = (name) => catalogue.device(name) ?? matching(catalogue.devices, name)[0] ?? known("device", name);
  return prices.map(([name, usd]) => [device(name).id, usd]);
}

export const ownPrices = (params) => byDeviceId(readOptions("recommend", params).prices);

function optionsOf(command, params) {
  const options = readOptions(command, params);
  return { ...options, rents: byDeviceId(options.rents) };
}

/** Each of these gives { document, query }. */
export async function askFit(params) {
  const [query, { fitDocument }] = await Promise.all([modelQuery("fit", params), import("./port/fit.js")]);
  query.machine = namedMachine(query.options);
  return { document: fitDocument(query), query };
}

export async function askDiagnosis(params) {
  const [query, { diagnosisDocument }] = await Promise.all([
    modelQuery("diagnose", params),
    import("./port/diagnose.js"),
  ]);
  query.machine = namedMachine(query.options);
  return { document: diagnosisDocument(query), query };
}

export async function askModels(params, models) {
  const options = withPrecision(optionsOf("recommend", params), PRECISIONS);
  const machine = namedMachine(options);
  const [{ id, has_results, kind }] = machine.devices;
  if (kind === "discrete") machine.ram_gib ??= USUAL_RAM_GIB;
  const runs = has_results ? await load(`data/devices/${encodeURIComponent(id)}.json`) : {};
  // With nothing asked the engine is llama.cpp, and the home page is spared the serving model's data.
  const results = await resultsOf(
    runs,
    Boolean(options.engine || options.precision || options.kv_dtype || asksServing(options)),
  );
  return { document: modelsDocument(results, options, machine, models), query: { results, options, machine } };
}

export async function askDevices(params, devices) {
  const [query, { devicesDocument }] = await Promise.all([modelQuery("recommend", params), import("./port/buying.js")]);
  const options = { ...query.options, prices: ownPrices(params) };
  return { document: devicesDocument(query.results, options, query.model, devices), query };
}

export async function askPurchases(params) {
  const [models, runs, { purchasesDocument }] = await Promise.all([
    loadModels("featured"),
    load("data/contenders.json"),
    import("./port/buying.js"),
  ]);
  const options = { ...withPrecision(optionsOf("recommend", params), PRECISIONS), prices: ownPrices(params) };
  const results = await resultsOf(runs);
  const contenders = models.filter((model) => catalogue.contenders.includes(model.id));
  return { document: purchasesDocument(results, options, catalogue.devices, contenders), query: { results, options } };
}

export async function askSizing(params) {
  const [query, { sizingDocument }] = await Promise.all([modelQuery("recommend", params), import("./port/sizing.js")]);
  const options = { ...query.options, prices: ownPrices(params) };
  const devices = options.hardware.length ? namedDevices(options.hardware) : catalogue.devices;
  return { document: sizingDocument(query.results, options, query.model, devices), query };
}
