
// The reader's choices, and what follows them.

const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

async function unpack() {
  const stream = new Blob([bytesOf(byId("data").textContent)]).stream().pipeThrough(new DecompressionStream("gzip"));
  const [pool, described] = (await new Response(stream).text()).split("\n");
  const arrays = JSON.parse(pool).map((base64) => new Float32Array(bytesOf(base64).buffer));
  const revive = (value) => {
    if (value?.$array !== undefined) return arrays[value.$array];
    for (const key of Object.keys(value)) if (value[key] instanceof Object) value[key] = revive(value[key]);
    return value;
  };
  return revive(JSON.parse(described));
}

const data = await unpack();
const positions = new Map(data.organisms.map((organism, row) => [organism, row]));
const marked = new Set(data.marked);
const levels = new Map(data.levels.map((level) => [level.name, { ...level, styles: new Map(level.styles) }]));
const taxonomy = [...levels.values()].filter((level) => level.classes.length);
const featured = new Map(data.featured);
const summaries = new Map(data.summaries);
const choice = {
  ...data.opening,
  cluster: null,
  organism: null,
  get clustered() {
    return levels.get(this.level).clustered;
  },
};

function label(row) {
  const [organism, name] = [data.organisms[row], data.names[row]];
  return (marked.has(organism) ? "★\u00a0" : "") + (name && name !== organism ? `${name} [${organism}]` : organism);
}

const classesOf = (row) => taxonomy.map((level) => level.classes[row]);
const lineage = (row) => classesOf(row).filter((name) => name !== null);
const describe = (row) => [label(row), ...lineage(row).map((name) => `› ${name}`)].join("\n");

function classLabel(name, level) {
  const [colour, variant] = levels.get(level).styles.get(name) ?? data.plainStyles.smaller;
  const swatch = element("i", { className: `swatch variant-${variant}` });
  swatch.style.background = colour;
  return element("span", { className: "taxon" }, swatch, name);
}

const KEGG_ID = /\b((?:cpd:C|gl:G|rn:R)\d{5}|(?<![:\w])R\d{5})\b/;
const keggLink = (id) =>
  element("a", { href: `https://www.kegg.jp/entry/${id.slice(-6)}`, target: "_blank", rel: "noreferrer" }, id);

const textCells = {
  text: (text) => text,
  method: (method) => element("span", { className: "whole", title: summaries.get(method) }, method),
  organism: (organism) => link(label(positions.get(organism)), () => visit(positions.get(organism))),
  class: (name, column) => classLabel(name, column.level ?? choice.level),
  ids: (text) => element("span", {}, ...text.split(KEGG_ID).map((part, index) => (index % 2 ? keggLink(part) : part))),
};

function chosenRows({ rows, chosen_by }) {
  const filters = Object.entries(chosen_by);
  const keys = Object.keys(rows);
  return [...rows.method.keys()]
    .filter((index) => filters.every(([key, what]) => rows[key][index] === choice[what]))
    .map((index) => Object.fromEntries(keys.map((key) => [key, rows[key][index]])));
}

function showListing(container) {
  const name = container.dataset.listing;
  const listing = data.listings[name];
  const showing = JSON.stringify([Object.values(listing.chosen_by).map((what) => choice[what])]);
  if (container.dataset.showing !== showing) drawTable(container, name, listing, chosenRows(listing), textCells);
  container.dataset.showing = showing;
}

function offerClusters() {
  const clusters = chosenRows(data.listings.clusters);
  byId("cluster").replaceChildren(
    ...clusters.map(({ cluster, size, majority_class, purity }) => {
      const majority = majority_class === null ? "" : `, ${NUMBERS.share(purity)} ${majority_class}`;
      return new Option(`${cluster}: ${NUMBERS.count(size)} organism${size > 1 ? "s" : ""}${majority}`, cluster);
    }),
  );
  choice.cluster = clusters[0]?.cluster;
}

// Charts are drawn one at a time, the visible ones first, so that the page answers meanwhile.
const undrawn = new Set();

function placeCharts(container) {
  const level = choice[container.dataset.level ?? "level"];
  const charts = data.charts[container.dataset.charts].filter(
    (chart) => (chart.method ?? choice.method) === choice.method && (chart.level ?? level) === level,
  );
  for (const figure of [...container.children].slice(charts.length)) {
    undrawn.delete(figure.lastChild);
    window.Plotly?.purge(figure.lastChild);
    figure.remove();
  }
  charts.forEach((chart, index) => {
    if (!container.children[index]) container.append(element("figure", {}, element("figcaption"), element("div")));
    const [caption, plot] = container.children[index].children;
    caption.textContent = chart.title;
    if (plot.chart !== chart) undrawn.add(plot);
    plot.chart = chart;
    plot.style.minHeight = `${chart.square ? Math.min(chart.height, 300) : chart.height + 72}px`;
  });
}

async function drawPending() {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  const offScreen = (plot) => Math.abs(plot.getBoundingClientRect().top - innerHeight / 3);
  while (undrawn.size) {
    await new Promise((resolve) => setTimeout(resolve, window.Plotly ? 0 : 100));
    // Plotly takes longer to start than all the rest, so the tables come first.
    if (!window.Plotly) document.head.append(element("script", { text: byId("plotly").textContent }));
    const [plot] = [...undrawn].sort((a, b) => offScreen(a) - offScreen(b));
    if (!undrawn.delete(plot)) continue;
    const { legend, charts } = plot.closest("[data-charts]").dataset;
    const isBackground = ([colour]) => Object.values(data.plainStyles).some((style) => style[0] === colour);
    const isNew = !plot.layout;
    await drawChart(plot, plot.chart, { describe, withLegend: legend !== "no", isBackground });
    if (charts !== "umap" && charts !== "tree") continue;
    if (isNew) plot.on("plotly_click", ({ points: [{ customdata }] }) => customdata !== undefined && visit(customdata));
    if (isNew) plot.on("plotly_relayout", nameOnMap);
    nameOnMap();
  }
  document.body.ariaBusy = "false";
}

// The name lies over the map, since an annotation would make Plotly draw every point again at each keystroke.
function nameOnMap() {
  const plot = document.querySelector("[data-charts=umap] .js-plotly-plot");
  const [row, pin] = [choice.organism, byId("pin")];
  pin.hidden = true;
  if (!plot || row === null) return;
  const { xaxis, yaxis, margin, width, height } = plot.layout;
  const share = (value, [low, high]) => (value - low) / (high - low);
  const [across, up] = [share(plot.chart.marks[0].x[row], xaxis.range), share(plot.chart.marks[0].y[row], yaxis.range)];
  pin.hidden = Math.min(across, up) < 0 || Math.max(across, up) > 1;
  pin.textContent = brief(label(row));
  pin.style.left = `${plot.offsetLeft + margin.l + across * (width - margin.l - margin.r)}px`;
  pin.style.top = `${plot.offsetTop + height - margin.b - up * (height - margin.t - margin.b)}px`;
}

const classColumns = taxonomy.map(({ name }, key) => ({ key, label: name, kind: "class", level: name }));
const clusterOf = () => new Map(featured.get(choice.method).clusters).get(choice.clustered);

function showMembers() {
  const clusters = clusterOf();
  const rows = [...data.organisms.keys()]
    .filter((row) => clusters[row] === choice.cluster)
    .map((row) => ({ organism: data.organisms[row], hyperedges: data.hyperedges[row], ...classesOf(row) }))
    .sort((a, b) => marked.has(b.organism) - marked.has(a.organism));
  const columns = [
    { key: "organism", label: "Organism", kind: "organism" },
    { key: "hyperedges", label: "Hyperedges", kind: "count" },
    ...classColumns,
  ];
  drawTable(byId("members"), "members", { columns, page_size: 15, empty: "None." }, rows, textCells);
}

function neighbourTable({ neighbours, distances }, index, count) {
  const k = neighbours.length / count;
  const rows = Array.from(neighbours.subarray(index * k, (index + 1) * k), (row, rank) => ({
    rank: rank + 1,
    neighbour: data.organisms[row],
    distance: Number(distances[index * k + rank].toPrecision(6)),
    hyperedges: data.hyperedges[row],
    ...classesOf(row),
  }));
  const columns = [
    { key: "rank", label: "#", kind: "count" },
    { key: "neighbour", label: "Neighbour", kind: "organism" },
    { key: "distance", label: "Distance", kind: "number" },
    { key: "hyperedges", label: "Hyperedges", kind: "count" },
    ...classColumns,
  ];
  const container = element("div");
  drawTable(container, "neighbours", { columns, page_size: k, empty: "None." }, rows, textCells);
  return container;
}

function showOrganism() {
  const row = choice.organism;
  for (const button of all("#matches button")) button.ariaPressed = Number(button.value) === row;
  if (row === null) return byId("organism").replaceChildren();
  const { neighbours, references } = featured.get(choice.method);
  const cluster = clusterOf()[row];
  const facts = [
    lineage(row).join(" › "),
    `${NUMBERS.count(data.hyperedges[row])} hyperedges`,
    `${Number.isNaN(cluster) ? "not scored" : `cluster ${cluster}`} at level ${choice.clustered}`,
  ];
  const own = references.organisms.indexOf(row);
  byId("organism").replaceChildren(
    element("h3", {}, label(row)),
    element("p", {}, facts.filter(Boolean).join(" · ")),
    neighbourTable(neighbours, row, data.organisms.length),
    ...(own < 0
      ? []
      : [element("h3", {}, "Among the reference organisms"), neighbourTable(references, own, references.organisms.length)]),
  );
}

function pick(row) {
  choice.organism = row;
  showOrganism();
  nameOnMap();
}

function visit(row) {
  byId("query").value = data.organisms[row];
  byId("matches").replaceChildren();
  pick(row);
  byId("search").scrollIntoView({ block: "nearest" });
}

const searched = data.organisms.map((organism, row) =>
  [organism, data.names[row], lineage(row).join(" ")].map((text) => text.toLowerCase()),
);

function search(typed) {
  const query = typed.trim().toLowerCase();
  const words = query.split(/\s+/);
  const holdsAll = (text) => words.every((word) => text.includes(word));
  const tests = [
    (row) => data.organisms[row] === typed.trim(),
    (row) => searched[row][0] === query || searched[row][1] === query,
    (row) => searched[row][1].startsWith(query) || searched[row][0].startsWith(query),
    (row) => holdsAll(`${searched[row][0]} ${searched[row][1]}`),
    (row) => holdsAll(searched[row].join(" ")),
  ];
  const ownFirst = [...data.marked.map((organism) => positions.get(organism)), ...searched.keys()];
  const rows = query ? [...new Set(tests.flatMap((test) => ownFirst.filter(test)))] : [];
  const buttons = rows.slice(0, 8).map((row) => element("button", { value: row, onclick: () => pick(row) }, label(row)));
  const rest = rows.length > 8 ? `and ${NUMBERS.count(rows.length - 8)} more` : "";
  byId("matches").replaceChildren(...buttons, element("small", {}, query && !rows.length ? "No organism matches." : rest));
  pick(rows[0] ?? null);
}

function show() {
  for (const button of all("[data-choice]")) button.ariaPressed = button.value === choice[button.dataset.choice];
  for (const node of all("[data-chosen]")) node.textContent = choice[node.dataset.chosen];
  const [scored, classes] = [choice.clustered !== "all", choice.level !== "all"];
  const holds = { scored, unscored: !scored, classes, classless: !classes };
  for (const node of all("[data-when]")) node.hidden = !holds[node.dataset.when];
  offerClusters();
  all("[data-listing]").forEach(showListing);
  all("[data-charts]").forEach(placeCharts);
  showMembers();
  showOrganism();
  drawPending();
}

for (const button of all("[data-choice]")) {
  button.onclick = () => {
    choice[button.dataset.choice] = button.value;
    show();
  };
}
byId("cluster").onchange = ({ target }) => {
  choice.cluster = Number(target.value);
  all("[data-listing]").forEach(showListing);
  showMembers();
};
byId("query").oninput = ({ target }) => search(target.value);

addEventListener("resize", () => {
  for (const plot of all("figure > div")) undrawn.add(plot);
  drawPending();
});
addEventListener("scroll", () => {
  const current = all("section").findLast((section) => section.getBoundingClientRect().top < innerHeight / 3);
  for (const anchor of all("nav a")) anchor.classList.toggle("current", anchor.hash === `#${current?.id}`);
});

show();
search(byId("query").value);
