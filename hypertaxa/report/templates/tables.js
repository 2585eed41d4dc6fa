// Draws the tables of listing.py, and downloads them.

const MORE_ROWS = 100;
const FIRST_ITEMS = 2;
const KEGG_ID = /(?<![:\w])((?:cpd:C|gl:G|rn:R|[RKM])\d{5})\b/;
const STANDINGS = { best: "best", equal: "tied with the best" };
const CHOICE_HEADINGS = { clustered: "Level" };
const collator = new Intl.Collator("en", { numeric: true });
const summaries = new Map(data.summaries);

const keggLink = (id) =>
  element("a", { href: `https://www.kegg.jp/entry/${id.slice(-6)}`, target: "_blank", rel: "noreferrer" }, id);

function classLabel(name, level) {
  const [colour, variant] = levels.get(level)?.styles.get(name) ?? data.plainStyles.smaller;
  const swatch = element("i", { className: `swatch variant-${variant}` });
  swatch.style.background = colour;
  return element("span", { className: "taxon" }, swatch, name);
}

function withLinks(text) {
  // Ids of simulated data may look like KEGG's, and are not.
  const parts = data.simulated ? [text] : text.split(KEGG_ID);
  return element("span", { className: "lines" }, ...parts.map((part, index) => (index % 2 ? keggLink(part) : part)));
}

// A reaction may have dozens of KOs and pathways, with which one row would fill the window.
function foldedList(text) {
  const items = text.split("\n").map((item) => element("div", {}, withLinks(item)));
  const list = element("div", { className: "list", tabIndex: -1 }, ...items.slice(0, FIRST_ITEMS));
  const unfold = () => {
    list.replaceChildren(...items);
    list.focus({ preventScroll: true });
  };
  if (items.length > FIRST_ITEMS) list.append(link(`and ${items.length - FIRST_ITEMS} more`, unfold));
  return list;
}

const asText = (value) => (typeof value === "boolean" ? yesOrNo(value) : String(value));
const TEXT_CELLS = {
  text: (text) => text,
  method: (method) => element("span", { className: "whole", title: summaries.get(method) ?? "" }, method),
  organism: (id) => (positions.has(id) ? link(label(positions.get(id)), () => visit(id)) : id),
  class: (name, column) => classLabel(name, column.level ?? choice.level),
  ids: withLinks,
  list: foldedList,
};

function cell(column, row) {
  const { key, kind = "text" } = column;
  const value = row[key] ?? null;
  if (!(kind in NUMBERS)) return element("td", {}, value === null ? "–" : TEXT_CELLS[kind](asText(value), column));
  if (value === null) return element("td", { className: "numeric" }, "–");
  const deviation = row[`${key}_sd`] ?? null;
  const node = element(
    "td",
    { className: `numeric ${row[`${key}_standing`] ?? ""}` },
    NUMBERS[kind](value),
    deviation !== null && element("small", {}, ` ± ${NUMBERS[kind](deviation)}`),
  );
  if (kind === "score" || kind === "share") {
    node.classList.add("filled");
    node.style.setProperty("--share", `${100 * Math.max(value, 0)}%`);
  }
  return node;
}

// What a column shows on screen, as [heading, value of a row] for each column of a file.
function fileColumns({ key, label, kind }, rows) {
  const companions = [
    [`${label} SD`, (row) => row[`${key}_sd`]],
    [`${label} standing`, (row) => STANDINGS[row[`${key}_standing`]]],
  ];
  if (kind === "organism") {
    companions.push([`${label} name`, (row) => data.names[positions.get(row[key])] || null]);
    companions.push([`${label} is yours`, (row) => (marked.has(positions.get(row[key])) ? "yes" : null)]);
  }
  const filled = companions.filter(([, valueOf]) => rows.some((row) => isPresent(valueOf(row))));
  const value = (row) => (typeof row[key] === "string" ? row[key].replaceAll("\n", "; ") : row[key]);
  return [[label, value], ...filled];
}

// `context` says whose rows these are. It goes into the file's name, and with `more` into its last columns.
function downloadTable({ name, columns, context = {}, more = {} }, rows) {
  const constants = Object.entries({ ...context, ...more, ...(data.simulated && { Data: "simulated" }) });
  const written = [
    ...columns.flatMap((column) => fileColumns(column, rows)),
    ...constants.map(([heading, value]) => [heading, () => value]),
  ];
  const lines = rows.map((row) => written.map(([, valueOf]) => valueOf(row)));
  saveTsv(fileStem(name, ...Object.values(context)), [written.map(([heading]) => heading), ...lines]);
}

function holdsWords(row, columns, words) {
  const shown = ({ key, kind }) =>
    kind === "organism" && positions.has(row[key]) ? label(positions.get(row[key])) : row[key];
  const textColumns = columns.filter(({ kind }) => !(kind in NUMBERS));
  const text = textColumns.map(shown).join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

// A table of `rows`, which are objects. `listing` has a name and columns, and may have page_size, empty and context.
function drawTable(container, listing, rows) {
  if (!rows.length) return container.replaceChildren(element("p", { className: "how" }, listing.empty ?? "None."));
  const columns = listing.columns.filter(({ key }) => rows.some((row) => isPresent(row[key]) || row[key] === false));
  const pageSize = listing.page_size ?? 20;
  const body = element("tbody");
  const status = element("span", { role: "status" });
  const filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the rows", oninput: refill });
  const more = link("Show more", showMore);
  const download = link("Download TSV", () => downloadTable({ ...listing, columns }, matching));
  const headings = columns.map(heading);
  const sorted = [...rows];
  let matching = sorted;

  function addRows(count) {
    const start = body.children.length;
    for (const row of matching.slice(start, start + count)) {
      const className = row.method === data.baseline ? "baseline" : "";
      body.append(element("tr", { className }, ...columns.map((column) => cell(column, row))));
    }
    const shown = body.children.length;
    more.hidden = shown === matching.length;
    const total = `${counted(matching.length, "row")}${matching.length < rows.length ? " with these words" : ""}`;
    status.textContent = more.hidden ? total : `${NUMBERS.count(shown)} of ${total}`;
  }

  function refill() {
    const count = Math.max(body.children.length, pageSize);
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    matching = words.length ? sorted.filter((row) => holdsWords(row, columns, words)) : sorted;
    body.replaceChildren();
    addRows(count);
  }

  // The reader goes on at the first new row, which comes where the button was.
  function showMore() {
    const last = body.lastChild;
    const { scrollX, scrollY } = window;
    addRows(MORE_ROWS);
    last.nextSibling.tabIndex = -1;
    last.nextSibling.focus({ preventScroll: true });
    scrollTo(scrollX, scrollY);
  }

  function heading(column) {
    const className = column.kind in NUMBERS ? "numeric" : "";
    const node = element("th", { className, title: column.help ?? "" }, element("button", {}, column.label));
    node.onclick = () => sort(column, node);
    return node;
  }

  function sort({ key, kind }, clicked) {
    const descending = clicked.ariaSort ? clicked.ariaSort === "ascending" : kind in NUMBERS && kind !== "p";
    for (const other of headings) other.ariaSort = null;
    clicked.ariaSort = descending ? "descending" : "ascending";
    const order = kind in NUMBERS ? (a, b) => a - b : collator.compare;
    const shown = (row) => (kind === "organism" && data.names[positions.get(row[key])]) || (row[key] ?? null);
    const isMissing = (row) => shown(row) === null;
    sorted.sort((a, b) => isMissing(a) - isMissing(b) || (descending ? -1 : 1) * order(shown(a), shown(b)));
    refill();
  }

  refill();
  const isLong = rows.length > pageSize;
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  container.replaceChildren(
    ...(isLong ? [element("div", { className: "footer" }, filter)] : []),
    element("div", { className: "scroll" }, table),
    element("div", { className: "footer" }, isLong && status, more, download),
  );
}

function chosenRows({ rows, chosen_by }) {
  const filters = Object.entries(chosen_by);
  return records(rows, (index) => filters.every(([key, name]) => String(rows[key][index]) === choice[name]));
}

function namedListing(name) {
  const listing = data.listings[name];
  const heading = (chosen) => CHOICE_HEADINGS[chosen] ?? chosen[0].toUpperCase() + chosen.slice(1).replaceAll("_", " ");
  const context = Object.values(listing.chosen_by).map((chosen) => [heading(chosen), choice[chosen]]);
  return { ...listing, name, context: Object.fromEntries(context) };
}

// <div data-listing="NAME">
function connectListing(container) {
  const name = container.dataset.listing;
  const { chosen_by, columns } = data.listings[name];
  const coloursFollowLevel = columns.some(({ kind, level }) => kind === "class" && level === null);
  follow([...Object.values(chosen_by), ...(coloursFollowLevel ? ["level"] : [])], () =>
    drawTable(container, namedListing(name), chosenRows(data.listings[name])),
  );
}

// <button data-download="NAME">, for a listing that the template shows in its own way.
function connectDownload(button) {
  const name = button.dataset.download;
  button.onclick = () => downloadTable(namedListing(name), chosenRows(data.listings[name]));
}
