
// Draws the listings of listings.py. Text enters the page through `element` alone, and never as HTML.

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return node;
}

const link = (text, onclick) => element("button", { className: "link", onclick }, text);
const formatted = (options) => new Intl.NumberFormat("en", options).format;
const NUMBERS = {
  count: formatted({ maximumFractionDigits: 0 }),
  number: formatted({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 }),
  seconds: formatted({ minimumFractionDigits: 2, maximumFractionDigits: 2 }),
  score: formatted({ minimumFractionDigits: 3, maximumFractionDigits: 3 }),
  share: formatted({ style: "percent" }),
};
const collator = new Intl.Collator("en", { numeric: true });

function cell(column, row, textCells) {
  const value = row[column.key];
  if (!(column.kind in NUMBERS)) return element("td", {}, value === null ? "–" : textCells[column.kind](value, column));
  if (value === null) return element("td", { className: "numeric" }, "–");
  const spread = row[`${column.key}_sd`] ?? null;
  const node = element(
    "td",
    { className: `numeric ${row[`${column.key}_standing`] ?? ""}` },
    NUMBERS[column.kind](value),
    spread !== null && element("small", {}, ` ± ${spread.toFixed(2)}`),
  );
  if (column.kind === "score" || column.kind === "share") {
    node.classList.add("bar");
    node.style.setProperty("--share", `${100 * Math.max(value, 0)}%`);
  }
  return node;
}

function download(name, columns, rows) {
  const field = (value) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run such text as a formula.
    const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const lines = [columns.map(({ label }) => label), ...rows.map((row) => columns.map(({ key }) => row[key]))];
  const text = lines.map((line) => `${line.map(field).join("\t")}\n`).join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/tab-separated-values" }));
  element("a", { href, download: `${name}.tsv` }).click();
  URL.revokeObjectURL(href);
}

// A sortable table of `rows`, which are objects. A column with no value in any of them is left out.
function drawTable(container, name, listing, rows, textCells) {
  if (!rows.length) return container.replaceChildren(element("p", { className: "how" }, listing.empty));
  const columns = listing.columns.filter(({ key }) => rows.some((row) => row[key] !== null));
  const body = element("tbody");
  const footer = element("div", { className: "footer" });
  let shown = listing.page_size;

  function fill() {
    body.replaceChildren(
      ...rows.slice(0, shown).map((row) => {
        const cells = columns.map((column) => cell(column, row, textCells));
        return element("tr", { className: row.method === "size-only" ? "baseline" : "" }, ...cells);
      }),
    );
    const more = () => {
      shown += 100;
      fill();
    };
    footer.replaceChildren(
      ...(shown < rows.length ? [`${shown} of ${NUMBERS.count(rows.length)} rows`, link("Show more", more)] : []),
      link("Download TSV", () => download(name, columns, rows)),
    );
  }

  function sort({ key, kind }, heading) {
    const descending = heading.ariaSort ? heading.ariaSort === "ascending" : kind in NUMBERS;
    for (const other of headings) other.ariaSort = null;
    heading.ariaSort = descending ? "descending" : "ascending";
    const order = kind in NUMBERS ? (a, b) => a - b : collator.compare;
    rows.sort((a, b) => (a[key] === null) - (b[key] === null) || (descending ? -1 : 1) * order(a[key], b[key]));
    fill();
  }

  const headings = columns.map((column) => {
    const className = column.kind in NUMBERS ? "numeric" : "";
    const heading = element("th", { className, title: column.help ?? "" }, element("button", {}, column.label));
    heading.onclick = () => sort(column, heading);
    return heading;
  });
  fill();
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body);
  container.replaceChildren(element("div", { className: "scroll" }, table), footer);
}
