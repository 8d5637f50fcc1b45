// The search page: every hit, by kind.
import { $, el, fill, followUrl, number, root, showMore, small, withChanges } from "./page.js";
import { findEverything } from "./search-site.js";

const [FIRST, STEP] = [10, 100];

function section([kind, hits], query) {
  const item = (hit) => el("li", {}, el("a", { href: root + hit.address }, hit.title), small(hit.detail));
  const list = el("ul", { class: "hits" });
  const more = el("button", { type: "button", onclick: () => extend(STEP) });
  function extend(count) {
    const before = list.children.length;
    list.append(...hits.slice(before, before + count).map(item));
    showMore(more, hits.length - list.children.length, list.children[before].querySelector("a"));
  }
  extend(FIRST);
  return [
    el("h2", {}, /s$|ing$/.test(kind) ? kind : `${kind}s`, " ", small(number(hits.length))),
    list,
    el(
      "p",
      { class: "controls" },
      more,
      kind === "Result" &&
        el("a", { href: `${root}explore/?${withChanges("", { q: query })}` }, "Their speeds, in the explorer"),
    ),
  ];
}

async function draw(params) {
  const query = params.get("q") ?? "";
  if ($("q").value !== query) $("q").value = query;
  const { kinds, kept } = query.trim() ? await findEverything(query) : { kinds: [] };
  if (query !== $("q").value) return; // overtaken while loading
  const total = kinds.reduce((sum, [, hits]) => sum + hits.length, 0);
  let outcome = total ? `${number(total)} found` : "Nothing matches.";
  if (kept) outcome = `Nothing has all these words. ${outcome} for “${kept}”.`;
  fill($("count"), query.trim() ? outcome : "Devices, models, pairs of the two, results, sources, people and pages.");
  fill(
    $("result"),
    kinds.map((each) => section(each, kept ?? query)),
  );
  $("elsewhere").hidden = total > 0 && !kept;
}

$("tool").hidden = false;
$("q").addEventListener("input", () => change({ q: $("q").value }, "q"));
const change = followUrl(draw);
