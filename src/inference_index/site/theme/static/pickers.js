// The boxes that pick a model, or the devices of a machine.
import { catalogue } from "./ask.js";
import { BETWEEN_DEVICES, isWholeName, matching, splitCount } from "./find.js";
import { number } from "./page.js";
import { takesSystemRam } from "./port/catalogue.js";
import { suggest } from "./suggest.js";

export function devicesWords(devices) {
  const isAlike = devices.length > 1 && devices.every((each) => each === devices[0]);
  return isAlike ? `${devices.length} × ${devices[0].name}` : devices.map((each) => each.name).join(" + ");
}

function describeDevice(device) {
  const memory = takesSystemRam(device) ? "Uses the system's RAM" : `${number(device.memory_gib)} GB`;
  const bandwidth = !device.bandwidth_assumed && device.bandwidth_gb_s && `${number(device.bandwidth_gb_s, 0)} GB/s`;
  return [memory, bandwidth, device.has_results && "measured"].filter(Boolean).join(" · ");
}

function describeModel({ params, is_moe }) {
  return [params && `${number(params)}B parameters`, is_moe && "MoE model"].filter(Boolean).join(" · ");
}

/** Each is a device, or several of a card. */
function countedDevices(typed) {
  const found = matching(catalogue.devices, typed);
  const counted = splitCount(typed);
  if (!counted || (found.length && isWholeName(found[0], typed))) return found.map((device) => [device]);
  return matching(catalogue.devices, counted.name).map((each) =>
    Array(each.kind === "discrete" ? counted.count : 1).fill(each),
  );
}

/** Of several names, the last is being typed, and each of the others means its closest device. */
function machines(query) {
  const names = query.toLowerCase().split(BETWEEN_DEVICES);
  const [typing = "", ...others] = names
    .map((name) => name.trim())
    .filter(Boolean)
    .reverse();
  const first = others.reverse().map((name) => countedDevices(name)[0]);
  return first.includes(undefined) ? [] : countedDevices(typing).map((last) => [...first.flat(), ...last]);
}

/** Returns the function that shows a name in the box. Text that is typed and not chosen is dropped. */
function picker(input, find, choose, none) {
  let shown = input.value;
  const show = (name) => {
    shown = name;
    input.value = shown;
    input.size = Math.max(14, shown.length);
  };
  const take = ({ item, title }) => {
    show(title);
    choose(item);
    input.select();
  };
  suggest(input, { find, choose: take, none });
  input.addEventListener("focus", () => input.select());
  input.addEventListener("blur", () => (input.value = shown));
  input.disabled = false;
  return show;
}

/** `choose` gets one device for each card. */
export function devicePicker(input, choose) {
  const offer = (devices) => ({ item: devices, title: devicesWords(devices), detail: describeDevice(devices.at(-1)) });
  const none =
    "No device matches. Try its chip alone, such as 4070 or M4 Pro, or 2x 3090, 3090 + 3060 or CPU. More options takes a card that is not listed.";
  return picker(input, (query) => machines(query).map(offer), choose, none);
}

export function modelPicker(input, choose) {
  const offer = (model) => ({ item: model, title: model.name, detail: describeModel(model) });
  const none = "No model matches. Try its family alone, such as qwen.";
  return picker(input, (query) => matching(catalogue.models, query).map(offer), choose, none);
}
