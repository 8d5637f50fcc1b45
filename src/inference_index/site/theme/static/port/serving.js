// perf/serving.py
import * as C from "./constants.js";
import { promptOf, replyOf, sum } from "./inputs.js";
import { attendedMib } from "./memory.js";
import { backendOf } from "./speed.js";
import { attendedGroups, attentionGflop, linearLayers, wokenShare } from "./work.js";

function tensorTflops(device, arithmetic) {
  if (device.tensor_tflops[arithmetic]) return device.tensor_tflops[arithmetic];
  let wide = device.tensor_tflops.bf16;
  if (!wide) {
    wide = device.teraflops * (C.TENSOR_GAIN[device.segment] ?? C.USUAL_TENSOR_GAIN);
    if (!wide || device.segment === "data-centre") wide = Math.max(wide, C.TFLOPS_PER_GB_S * device.bandwidth_gb_s);
  }
  return wide * C.NARROW_GAIN[arithmetic];
}

export function arithmeticOf(device, precision) {
  for (const [name, architectures] of Object.entries(C.NARROW_ARCHITECTURES))
    if (precision?.includes(name.toUpperCase()) && architectures.includes(device.architecture)) return name;
  return "bf16";
}

const slowestDevice = ({ machine }) => machine.devices.reduce((a, b) => (b.bandwidth_gb_s < a.bandwidth_gb_s ? b : a));

export const servingGroups = (setup) => [
  `engine:${backendOf(setup)}/${setup.workload.engine}`,
  `device:${slowestDevice(setup).key}`,
  `model:${setup.model.key}`,
];

function servingWork(setup) {
  const [{ model, weights, workload, tensor_parallel: parallel }, device] = [setup, slowestDevice(setup)];
  const [prompt, reply, stages] = [promptOf(workload), replyOf(workload), setup.device_count / parallel];
  const [batch, context] = [Math.max(1, workload.streams / stages), prompt + Math.floor(reply / 2)];
  const [gbS, arithmetic] = [device.bandwidth_gb_s * parallel, arithmeticOf(device, weights.precision)];
  const [gflops, wideGflops] = [arithmetic, "bf16"].map((name) => tensorTflops(device, name) * 1000 * parallel);

  const sharedS = (weights.size_gb * (1 - weights.expert_share - weights.lookup_share)) / gbS;
  const expertsS = (weights.size_gb * weights.expert_share) / gbS;
  const one = { ...workload, context, streams: 1 };
  const copies = (group) => (group.elements ? Math.max(1, parallel / group.heads) : 1);
  const cacheMib = sum(attendedGroups(model), (group) => attendedMib([group], one) * copies(group));
  const expertParams = model.expert_params * model.expert_share;
  const denseParams = Math.max(model.active_params - model.head_params - expertParams, model.active_params / 20);
  const [tokenGb, chunks] = [(2 * model.width * model.layers) / 1e9, Math.max(1, prompt / C.CHUNK_TOKENS)];
  return {
    layers: model.layers,
    expert_layers: model.expert_layers,
    linear_layers: linearLayers(model),
    halvings: Math.log2(parallel),
    off_cuda: Number(backendOf(setup) !== "CUDA"),
    on_pcie: Number([null, "pcie"].includes(device.link)),
    narrowing: Math.log2(C.NARROW_GAIN[arithmetic]),
    is_desktop: Number(device.segment !== "data-centre"),
    is_widened: Number(arithmetic === "bf16" && (weights.bits || 16) < 16),
    batch,
    shared_s: sharedS,
    experts_s: expertsS * wokenShare(model, batch),
    cache_s: (batch * cacheMib * model.cache_readers) / C.MIB_PER_GB / gbS,
    dense_token_s: (2 * denseParams) / gflops,
    expert_token_s: (2 * expertParams) / gflops,
    activations_token_s: tokenGb / device.bandwidth_gb_s,
    link_token_s: (4 * tokenGb * (parallel - 1)) / parallel / (device.link_gb_s || C.PCIE_GB_S),
    step_attention_s: (batch * attentionGflop(model, context, context)) / wideGflops,
    prompt,
    prompt_weights_s: chunks * (sharedS + expertsS * wokenShare(model, prompt / chunks)),
    prompt_attention_s: (prompt * attentionGflop(model, 0, prompt)) / wideGflops,
    reply,
    interruptions: (workload.streams - 1) / stages,
    doublings: Math.log2(batch),
    queue: workload.waiting / workload.streams,
  };
}

function timings(w, c, [stepFactor, promptFactor, crowdingFactor]) {
  const narrow = c.narrow_products * c.narrow_desktop ** w.is_desktop;
  const ratedS = w.dense_token_s * c.products + w.expert_token_s * c.expert_products;
  const productsS = ratedS * narrow ** w.narrowing * c.widened_products ** w.is_widened;
  const activationsS = w.activations_token_s * (c.activations + (w.linear_layers / w.layers) * c.recurrence);
  const tokenS = productsS + activationsS + w.link_token_s * c.link;
  const fixedS =
    c.other_backend ** w.off_cuda *
    (w.layers * c.layer_s +
      w.expert_layers * c.expert_layer_s +
      w.linear_layers * c.linear_layer_s +
      w.layers * w.halvings * c.hop_s * c.pcie_hop ** w.on_pcie);
  const readS = w.shared_s * c.weights + w.experts_s * c.experts * c.cut_experts ** w.halvings;
  const attendS = w.cache_s * c.cache + w.step_attention_s * c.step_attention;
  const stepS = stepFactor * (fixedS + readS + attendS + w.batch * (tokenS * c.step_products + c.stream_s));
  const computeS = promptFactor * (w.prompt * tokenS + w.prompt_attention_s * c.attention);
  const promptS = computeS + w.prompt_weights_s * c.prompt_weights + fixedS * c.prompt_layers;

  const betweenS = stepS + (w.interruptions * (computeS + (promptS - computeS) * c.unshared)) / w.reply;
  const sharedStepS = (promptS * c.crowding) / (1 + promptS / c.crowded_s) + stepS * c.crowded_steps;
  const crowdingS = ((crowdingFactor * ((1 + c.crowd_growth) ** w.doublings - 1)) / c.crowd_growth) * sharedStepS;
  const firstS = c.request_s + promptS + crowdingS;
  return [promptS, betweenS, firstS + w.queue * (firstS + w.reply * betweenS)];
}

export function predictServing(calibration, setup) {
  const [work, known] = [servingWork(setup), servingGroups(setup).map((group) => calibration.corrections[group])];
  const factors = [0, 1, 2].map((part) => Math.exp(sum(known, (each) => each?.[part] ?? 0)));
  const [promptS, betweenS, firstS] = timings(work, calibration.constants, factors);
  const widened = servingWidenings(calibration.support, setup);
  const width = (name) => Math.hypot(calibration.spreads[name], ...widened.map((key) => C.SERVING_WIDENINGS[key][0]));
  return {
    decode: around(1 / betweenS, width("decode"), 1 / (work.shared_s + work.experts_s + work.cache_s)),
    prefill: around(work.prompt / promptS, width("ttft"), 1 / (work.dense_token_s + work.expert_token_s)),
    ttft_s: around(firstS, width("ttft")),
    widened,
  };
}

function servingWidenings(measured, setup) {
  const device = slowestDevice(setup);
  const isNew = !measured[`device:${device.key}`];
  const applies = {
    device: isNew,
    "tensor rate": isNew && !Object.keys(device.tensor_tflops).length,
    engine: !C.WELL_MEASURED_ENGINES.includes(setup.workload.engine) || backendOf(setup) !== "CUDA",
    shape: setup.model.guessed,
    queue: setup.workload.waiting > 0,
  };
  return Object.keys(applies).filter((name) => applies[name]);
}

function around(predicted, halfWidth, ceiling = Infinity) {
  const value = Math.min(predicted, ceiling);
  return { value, low: value / Math.exp(halfWidth), high: Math.min(value * Math.exp(halfWidth), ceiling) };
}
