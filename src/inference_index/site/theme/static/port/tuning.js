// advice/tuning.py
import * as C from "./constants.js";
import { estimateFit, orOffloaded, phaseBasis } from "./estimate.js";
import { distinct, NO_OFFLOAD, setupOf, withWorkload } from "./inputs.js";
import { estimateMemory } from "./memory.js";
import { backendOf } from "./speed.js";

export function tuned({ options }, chosen) {
  let fit = chosen;
  if (!(fit.runs && fit.setup.engine.name === C.LLAMA_CPP && fit.setup.device.kind !== "cpu")) return fit;
  if (!options.backend)
    for (const backend of measuredBackends(fit))
      fit = better(fit, setupOf({ ...fit.setup, machine: onBackend(fit.setup.machine, backend) }));
  if (!options.ubatch && (fit.setup.model.expert_layers || fit.setup.offloads)) {
    const usual = fit;
    for (const ubatch of C.LARGER_UBATCHES) {
      const larger = better(fit, withWorkload(fit.setup, { ubatch }));
      if (gain(usual, larger, "decode") >= C.TUNING_LOSS) fit = larger;
    }
  }
  return fit;
}

export const untuned = ({ options }, setup) => withWorkload(setup, { ubatch: options.ubatch || C.USUAL_UBATCH });

function better(now, setup) {
  const other = now.offload_planned
    ? orOffloaded(estimateFit(now.results, setupOf({ ...setup, offload: NO_OFFLOAD })))
    : estimateFit(now.results, setup);
  if (other.verdict !== now.verdict || other.run_mode !== now.run_mode) return now;
  if (estimateMemory(other.setup).verdict !== "fits" || !(now.speed && other.speed)) return now;
  if (other.fills_ram && !now.fills_ram) return now;
  if (now.speed.matching_runs.length && [other.speed.basis, other.speed.prefill_basis].includes("predicted"))
    return now;
  const gains = C.PHASES.map((phase) => gain(now, other, phase));
  return Math.max(...gains) >= C.TUNING_GAIN && Math.min(...gains) >= C.TUNING_LOSS ? other : now;
}

export function gain({ speed: now }, { speed: after }, phase) {
  if (!(now?.[phase] && after?.[phase])) return 1;
  const shown = after[phase].value / now[phase].value;
  const [before, later] = [now.prediction?.[phase], after.prediction?.[phase]];
  if (phaseBasis(now, phase) === phaseBasis(after, phase) || !(before && later)) return shown;
  const predicted = later.value / before.value;
  return predicted > 1 ? Math.min(shown, predicted) : predicted;
}

export function otherBackends(setup) {
  const { machine, device, engine } = setup;
  if (distinct(machine.devices, (each) => each.vendor).length > 1 || device.kind === "cpu" || !engine.has_backends)
    return [];
  return (C.GPU_BACKENDS[device.vendor] ?? []).filter((name) => name !== backendOf(setup));
}

export function measuredBackends({ results, setup }) {
  const support = results.calibration.support.decode;
  return otherBackends(setup).filter((name) =>
    setup.machine.devices.every(({ key }) => support[`device:${name}/${key}`]),
  );
}

export const onBackend = (machine, backend) => ({
  ...machine,
  devices: machine.devices.map((device) => ({ ...device, backend })),
});
