// Fills in the commands and the issue with the machine and the model that the link to this page named.
import { command } from "./copy.js";
import { $, el, fill } from "./page.js";
import { shellJoin } from "./port/commands.js";

// Each is a field of the issue form, and an option of `index import` and `index measure`.
const LABELS = { hardware: "Device", devices: "Number of devices", vram_gb: "Memory in GiB", model: "Model" };
const ANY_MODEL = "OWNER/NAME";

const params = new URLSearchParams(location.search);
const named = Object.keys(LABELS)
  .map((field) => [field, (params.get(field) ?? "").replace(/[\s\p{Cc}]+/gu, " ").trim()])
  .filter(([, value]) => value);

function fillCommands() {
  const values = Object.fromEntries(named);
  values.model ??= ANY_MODEL;
  const options = Object.entries(values).flatMap(([field, value]) => [`--${field.replace("_", "-")}`, value]);
  for (const block of document.querySelectorAll(".command")) {
    const text = block.querySelector("code").textContent;
    block.replaceWith(command(text.replace(`--model ${ANY_MODEL}`, () => shellJoin(options))));
  }
}

/** GitHub's form has a field for each. Elsewhere they open the issue's text, which is the last part of the query. */
function fillIssue(link) {
  const address = new URL(link.href);
  if (document.body.dataset.form) {
    for (const [field, value] of named) address.searchParams.set(field, value);
  } else {
    const [key, text] = [...address.searchParams].at(-1);
    const lines = named.map(([field, value]) => `- ${LABELS[field]}: ${value}\n`);
    address.searchParams.set(key, `${lines.join("")}\n${text}`);
  }
  link.href = address;
}

if (named.length) {
  const facts = named.map(([field, value]) => el("div", {}, el("dt", {}, LABELS[field]), el("dd", {}, value)));
  fill($("named"), facts).hidden = false;
  fillCommands();
  if ($("issue")) fillIssue($("issue"));
}
