// What every page has: Copy buttons, and the search box, which the / key reaches.
import { addCopyButton } from "./copy.js";
import { number, root } from "./page.js";
import { suggest } from "./suggest.js";

const A_KIND = 4;

// Most visitors never search, so its script loads with its data.
const findEverything = async (query) => (await import("./search-site.js")).findEverything(query);

async function offers(query) {
  if (!query.trim()) return [];
  const everything = { address: `search/?${new URLSearchParams({ q: query })}` };
  const { kinds, kept } = await findEverything(query).catch(() => ({}));
  if (!kinds) return [{ ...everything, title: "The search index could not be downloaded", detail: "Try again" }];
  if (!kinds.length) return [{ ...everything, title: "Nothing matches", detail: "See where else to look" }];
  const only = kept && `for “${kept}” alone`;
  const first = kinds.flatMap(([kind, hits]) =>
    hits.slice(0, A_KIND).map((hit) => ({ ...hit, detail: [kind, hit.detail, only].filter(Boolean).join(" · ") })),
  );
  const total = kinds.reduce((sum, [, hits]) => sum + hits.length, 0);
  const shown = first.slice(0, 3 * A_KIND);
  return total > shown.length ? [...shown, { ...everything, title: `All ${number(total)} matches` }] : shown;
}

for (const block of document.querySelectorAll(".command:not(:has(button))")) addCopyButton(block);

const box = document.querySelector("[role=search] input");
if (box) {
  suggest(box, { find: offers, choose: ({ address }) => location.assign(root + address), submits: true });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select, textarea")) return;
    event.preventDefault();
    box.focus();
  });
}
