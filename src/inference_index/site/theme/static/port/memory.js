// perf/memory.py
import { elementBytes } from "./catalogue.js";
import * as C from "./constants.js";
import { distinct, heldTokens, isServed, sum, usersOf, withWorkload } from "./inputs.js";

const part = (kind, name, least_mib, most_mib = least_mib) => ({ kind, name, least_mib, most_mib });
export const leastOf = ({ parts }, ...kinds) => sum(parts, (each) => (kinds.includes(each.kind) ? each.least_mib : 0));
export const mostOf = ({ parts }, ...kinds) => sum(parts, (each) => (kinds.includes(each.kind) ? each.most_mib : 0));
export const modelMib = (memory) => leastOf(memory, "weights", "kv_cache", "state", "draft");

function verdictFor(least, most, capacity) {
  if (most <= capacity) return "fits";
  return least <= capacity ? "tight" : "no";
}

export function estimateMemory(setup) {
  const all = [part("weights", "Weights", weightsOnDevicesMib(setup))];
  for (const group of setup.model.cache_groups) {
    const held = groupMib(group, setup, setup.tensor_parallel) * (1 - setup.layers_in_ram);
    all.push(part(group.state_elements ? "state" : "kv_cache", group.name, held));
  }
  const draft = part("draft", "Draft model", draftGb(setup.workload) * C.MIB_PER_GB);
  const parts = [...all, draft, buffers(setup), desktop(setup), reserve(setup)].filter((each) => each.most_mib);
  const [least_mib, most_mib] = [sum(parts, (each) => each.least_mib), sum(parts, (each) => each.most_mib)];
  const capacity_mib = capacityMib(setup);
  return { parts, least_mib, most_mib, capacity_mib, verdict: verdictFor(least_mib, most_mib, capacity_mib) };
}

const draftGb = ({ drafter, draft_gb, context }) =>
  drafter ? drafter.fixed_gb + drafter.token_gb * context : draft_gb;

function capacityMib({ machine, engine }) {
  const sizes = machine.devices.map((device) => device.usable_mib);
  return engine.splits_evenly ? Math.min(...sizes) * sizes.length : sum(sizes);
}

export function weightPartsMib({ weights }) {
  const size = (weights.size_gb ?? 0) * C.MIB_PER_GB;
  const [experts, lookup] = [size * weights.expert_share, size * weights.lookup_share];
  return [size - experts - lookup, experts, lookup];
}

function weightsOnDevicesMib(setup) {
  const [shared, experts, lookup] = weightPartsMib(setup);
  const held = shared * (1 - setup.layers_in_ram) + experts * (1 - setup.experts_in_ram);
  return setup.can_offload ? held : held + lookup;
}

export function groupMib(group, setup, tensorParallel = 1) {
  const copies = Math.max(1, tensorParallel / group.heads);
  const tokens = Math.min(heldTokens(setup.workload), mostTokens(group, setup));
  return mib(group, setup.workload, tokens * copies);
}

export const attendedMib = (groups, workload) =>
  sum(groups, (group) => mib(group, workload, Math.min(workload.context, group.window || Infinity) * workload.streams));

function mib(group, workload, tokens) {
  const cache = group.elements * tokens * cacheBytes(workload);
  return (cache + group.state_elements * C.STATE_BYTES * workload.streams) / C.MIB;
}

export const cacheBytes = (workload) => elementBytes(workload.cache_type);

function mostTokens(group, { engine, workload }) {
  if (group.window === null || engine.window_cache === "whole") return Infinity;
  if (engine.window_cache === "window") return group.window * workload.streams;
  if (!group.window_in_gguf) return Infinity;
  return Math.ceil((group.window * workload.streams + workload.ubatch) / C.CELL_BLOCK) * C.CELL_BLOCK;
}

function buffers({ engine, device, device_count, workload }) {
  const forGguf = (perToken, end) => workload.ubatch * (perToken + (C.MASK_BYTES[end] * workload.context) / C.MIB);
  const ends = engine.loads_gguf ? C.BUFFER_MIB_PER_TOKEN.map(forGguf) : C.OTHER_BUFFERS_MIB;
  const runtime = device.vendor === "apple" || device.kind === "cpu" ? 0 : C.GPU_RUNTIME_MIB;
  return part("buffers", "Buffers and runtime", ...ends.map((end) => (end + runtime) * device_count));
}

function desktop({ device, machine }) {
  const name = hasOwnMemory(device) ? "Desktop" : "System and desktop";
  if (machine.desktop_gib !== null) return part("desktop", name, machine.desktop_gib * 1024);
  if (device.kind === "discrete" && device.segment === "data-centre") return part("desktop", name, 0);
  return part("desktop", name, ...(hasOwnMemory(device) ? C.LIGHT_DESKTOP_MIB : C.SYSTEM_MIB));
}

export const hasOwnMemory = (device) => device.kind === "discrete" || device.vendor === "apple";

function reserve(setup) {
  const { engine } = setup;
  let free = engine.reserve_mib * setup.device_count;
  if (engine.memory_share) free = Math.max(0, (1 - C.LARGEST_SHARE) * capacityMib(setup) - desktop(setup).least_mib);
  return part("reserve", `Left free by ${engine.name}`, free);
}

export function ramGib(setup) {
  if (!setup.offloads) return 0;
  const [shared, experts, lookup] = weightPartsMib(setup);
  const cache = sum(setup.model.cache_groups, (group) => groupMib(group, setup));
  return (lookup + (shared + cache) * setup.layers_in_ram + experts * setup.experts_in_ram) / 1024;
}

export function ramSuffices(setup, systemGib = C.SYSTEM_RAM_GIB) {
  if (setup.machine.ram_gib === null || !setup.offloads) return true;
  return ramGib(setup) + systemGib <= setup.machine.ram_gib;
}

export function largestContext(setup, { surely = false } = {}) {
  const limit = contextLimit(setup) || C.LONGEST;
  const bends = setup.model.cache_groups.map((group) => mostTokens(group, setup) / setup.workload.streams);
  let [before, roomBefore] = [0, roomMib(setup, 0, surely)];
  if (roomBefore < 0) return 0;
  for (const context of distinct([...bends.filter((bend) => bend < limit), limit], Math.ceil).sort((a, b) => a - b)) {
    const room = roomMib(setup, context, surely);
    if (room < 0) return before + Math.floor(((context - before) * roomBefore) / (roomBefore - room));
    [before, roomBefore] = [context, room];
  }
  return limit;
}

function roomMib(setup, context, surely) {
  const memory = estimateMemory(withWorkload(setup, { context, input_tokens: null }));
  return memory.capacity_mib - (surely ? memory.most_mib : memory.least_mib);
}

export function requestsHeld(setup) {
  const [few, many] = [1, 2].map((times) => estimateMemory(withWorkload(setup, { streams: times * C.MANY_REQUESTS })));
  const eachMib = (many.most_mib - few.most_mib) / C.MANY_REQUESTS;
  if (!eachMib) return C.MANY_REQUESTS;
  return Math.max(1, C.MANY_REQUESTS + Math.floor((few.capacity_mib - few.most_mib) / eachMib));
}

export function withQueue(setup) {
  const users = usersOf(setup.workload);
  if (!isServed(setup.workload) || users === 1) return setup;
  const streams = Math.min(users, requestsHeld(setup));
  return withWorkload(setup, { streams, waiting: users - streams });
}

export const contextLimit = ({ engine, model }) =>
  (engine.has_yarn && model.gguf_architecture && model.scaled_context) || model.max_context;
