// Searches and sorts a collection's list, over all of its pages.

import { RUN_GROUPS } from "./domain.js";
import { siteSearch } from "./find.js";
import { $, el, fill, followUrl, groupBy, groupRow, link, load, number, showMore, small, sortBy, tag } from "./page.js";
import { groupHeading, PLAIN } from "./runs.js";
import { search, words } from "./search.js";

const STEP = 100;
const list = document.querySelector("#list");

/** All the words that a row shows, but for its figures and their conditions. */
function searchText({ id, title, subtitle, tags, cells, aliases = [] }) {
  const worded = cells.filter(([, value]) => value === null).flatMap(([text, , detail]) => [text, detail]);
  return words([id, title, subtitle, ...aliases, ...tags.map(([word]) => word), ...worded].join(" "));
}

function enhance() {
  const { segment } = list.dataset;
  const [input, status, body, pager] = ["input", "[role=status]", "tbody", ".pager"].map((q) => list.querySelector(q));
  const headers = [...list.querySelectorAll("th")];
  const numeric = headers.map((header) => header.classList.contains("num"));
  const original = { rows: [...body.children], status: status.textContent };
  const links = () => body.querySelectorAll("td.record > a");
  const more = el(
    "button",
    { type: "button", hidden: true, onclick: () => change({ rows: links().length + STEP }, "rows") },
    "Show more",
  );
  let texts;

  // A cell is [text, value, detail].
  const cell = ([text, , detail], index) => el("td", { class: numeric[index + 1] && "num" }, text, small(detail));
  const row = ({ id, title, subtitle, tags, cells }) => {
    const labels = tags.map(([word, tone]) => [" ", tag(word, tone)]);
    return el(
      "tr",
      {},
      el("td", { class: "name record" }, link(segment, id, title), labels, small(subtitle)),
      cells.map(cell),
    );
  };
  const sortKey = (column) => (each) => {
    const [text, value] = column ? each.cells[column - 1] : [each.title];
    return numeric[column] ? value : text === "—" ? null : text.toLowerCase();
  };

  /** Results in order of a figure are a rank, so plain runs come first and the others apart. */
  const byGroup = (rows) => sortBy(rows, (each) => RUN_GROUPS.indexOf(each.run), false);
  const underHeadings = (rows) =>
    [...groupBy(rows, (each) => each.run)].map(([run, own]) => [
      run && groupRow(groupHeading(run), headers.length),
      own.map(row),
    ]);

  function outcome(count, query, of) {
    const among = of && `, ${of.includes(" ") ? of : `for ${of}`}`;
    return [
      count ? `${number(count)} of ${original.status}` : "Nothing in this list matches",
      among,
      of && [". ", el("a", { href: location.pathname }, "Show all")],
      !count && query && [". ", el("a", { href: siteSearch(query) }, "Search the whole site")],
    ];
  }

  async function draw(params) {
    const [query, of, sort] = ["q", "of", "sort"].map((key) => params.get(key) ?? "");
    const column = /^-?\d+$/.test(sort) && Math.abs(sort) < headers.length ? Math.abs(sort) : null;
    const descending = sort.startsWith("-");
    if (input.value !== query) input.value = query;
    for (const header of headers) header.removeAttribute("aria-sort");
    const untouched = !query && !of && column === null;
    if (pager) pager.hidden = !untouched;
    if ($("subset")) $("subset").hidden = Boolean(of);
    if (untouched) {
      more.hidden = true;
      fill(body, original.rows);
      fill(status, original.status);
      return;
    }
    const all = await load(`lists/${segment}.json`);
    if (String(params) !== String(new URLSearchParams(location.search))) return; // overtaken while loading
    texts ??= all.map(searchText);
    const hits = search(query, texts);
    let rows = all.filter((each, index) => hits[index] && (!of || each.of.includes(of)));
    if (column !== null) {
      rows = sortBy(rows, sortKey(column), descending);
      headers[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    }
    const isRank = numeric[column] && rows.some(({ run }) => run && run !== PLAIN);
    const shown = (isRank ? byGroup(rows) : rows).slice(0, Number(params.get("rows")) || STEP);
    const before = links().length;
    fill(body, isRank ? underHeadings(shown) : shown.map(row));
    showMore(more, rows.length - shown.length, links()[before]);
    fill(status, outcome(rows.length, query, of));
  }

  const change = followUrl(draw);
  input.hidden = false;
  input.addEventListener("input", () => change({ q: input.value, rows: null }, "q"));
  headers.forEach((header, column) => {
    const descending = () => (header.ariaSort ? header.ariaSort === "ascending" : numeric[column]);
    fill(
      header,
      el(
        "button",
        { type: "button", onclick: () => change({ sort: `${descending() ? "-" : ""}${column}` }) },
        header.textContent,
      ),
    );
  });
  list.append(el("p", {}, more));
}

if (list) enhance();
