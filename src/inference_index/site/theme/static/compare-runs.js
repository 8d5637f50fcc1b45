// Choosing two to four sweeps or recipes. The chosen runs are the address's `id` parameters.
import { LETTERS } from "./compare-chart.js";
import { comparison } from "./compare-points.js";
import { siteSearch } from "./find.js";
import { $, el, fill, link, load, plural, showMore, small } from "./page.js";
import { search, words } from "./search.js";

const SEGMENTS = { recipe: "recipes", "speed-sweep": "speed-sweep" };
const [MOST, STEP] = [4, 20];

/** Returns the function that draws the page for an address. */
export async function startRuns(change) {
  const index = await load("data/compare.json");
  const runs = index.runs.map(([id, title, collection, bundle, hasSpeeds, hardware]) => ({
    id,
    title,
    collection,
    bundle,
    hasSpeeds,
    hardware,
  }));
  const texts = runs.map(({ id, title, hardware }) => words([title, id, ...(index.aliases[hardware] ?? [])].join(" ")));
  const moved = new Map(index.moved);
  let [ids, shown] = [[], STEP];

  async function sideOf(id) {
    const run = runs.find((each) => each.id === id);
    return run && (await load(`data/compare/${run.bundle}.json`)).find((side) => side.id === id);
  }

  /** With nothing typed, the other sweeps of A's model. */
  function matches(query) {
    const [hits, model] = [search(query, texts), runs.find(({ id }) => id === ids[0])?.title.split(" · ")[0]];
    const isAlike = ({ title, collection }) => collection !== "recipe" && (!model || title.startsWith(`${model} · `));
    return runs.filter(
      (run, at) => !ids.includes(run.id) && (query.trim() ? hits[at] : ids.length < 2 && isAlike(run)),
    );
  }

  function offerLine({ id, title, collection, hasSpeeds }) {
    const add = (event) => {
      if (event.detail > 1) return; // the second click of a double one may land on another run
      $("q").value = "";
      change({ id: [...ids, id], runs: null });
      $("q").focus();
    };
    const button = el("button", { type: "button", "aria-label": `Add ${id}`, onclick: add }, "Add");
    const kind = `${collection === "recipe" ? "recipe" : "sweep"} ${id}${hasSpeeds ? "" : " · no speeds"}`;
    return el("li", {}, el("span", {}, title, small(kind)), button);
  }

  function offer(count = STEP) {
    const [found, before] = [matches($("q").value), shown];
    shown = count;
    fill($("offers"), found.slice(0, shown).map(offerLine));
    const none = ["No run matches. ", el("a", { href: siteSearch($("q").value) }, "Search the whole site")];
    fill($("count"), found.length ? plural(found.length, "run") : $("q").value.trim() && none);
    showMore($("more"), found.length - shown, $("offers").children[before]?.querySelector("button"));
  }

  function chosenLine(side, id, letter) {
    const name = side ? [el("b", {}, `${letter} `), link(SEGMENTS[side.collection], id, side.title)] : "No such run";
    const remove = (event) => {
      if (event.detail > 1) return;
      change({ id: ids.filter((each) => each !== id), runs: ids.length > 1 ? null : 1 });
      $("adding").hidden = false; // or its box could not take the focus yet
      $("q").focus();
    };
    const button = el("button", { type: "button", "aria-label": `Remove ${id}`, onclick: remove }, "Remove");
    return el("li", {}, el("span", {}, name, small(id)), button);
  }

  $("q").addEventListener("input", () => offer());
  $("more").addEventListener("click", () => offer(shown + 5 * STEP));

  return async (params) => {
    const asked = [...new Set(params.getAll("id").map((id) => moved.get(id) ?? id))].slice(0, MOST);
    ids = asked;
    const loaded = await Promise.all(asked.map(sideOf));
    const sides = loaded.filter(Boolean);
    const result = sides.length > 1 && (await comparison(sides, index.rules));
    if (asked !== ids) return; // overtaken while loading
    fill(
      $("chosen"),
      loaded.map((side, at) => chosenLine(side, ids[at], LETTERS[sides.indexOf(side)])),
    );
    if (ids.length === MOST && document.activeElement === $("q")) $("chosen").lastChild.querySelector("button").focus();
    $("adding").hidden = ids.length === MOST;
    offer();
    fill($("result"), result);
  };
}
