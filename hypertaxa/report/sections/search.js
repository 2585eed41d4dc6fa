const neighboursByMethod = new Map(data.sections.search.neighbours);
const { reference, unplaceable } = data.sections.search;

const NEIGHBOUR_COLUMNS = [
  { key: "rank", label: "Rank", kind: "count" },
  { key: "organism", label: "Neighbour", kind: "organism" },
  { key: "distance", label: "Distance", kind: "number" },
  ...ORGANISM_COLUMNS,
];

// `neighbours` are [row, distance], nearest first.
function neighbourTable(name, row, method, neighbours) {
  const rows = neighbours.map(([other, distance], index) => ({ rank: index + 1, distance, ...organismRecord(other) }));
  const context = { "Neighbour of": data.organisms[row], Method: method };
  const more = data.names[row] ? { "Neighbour of (name)": data.names[row] } : {};
  const container = element("div");
  drawTable(container, { name, columns: NEIGHBOUR_COLUMNS, page_size: rows.length, context, more }, rows);
  return container;
}

const warning = (text) => element("p", { className: "alert" }, text);

// The neighbours that the page holds and that mean something, and how many there would be with room for all.
function nearest(row) {
  const { rows, distances, trueCounts } = neighboursByMethod.get(choice.method);
  const held = rows.length / data.organisms.length;
  const start = row * held;
  const others = rows.subarray(start, start + Math.min(held, trueCounts[row]));
  const neighbours = Array.from(others, (other, rank) => [other, tidy(distances[start + rank])]);
  return { neighbours, total: trueCounts[row] };
}

function amongAll(row, { neighbours, total }) {
  if (!total) return [warning("No organism is nearest: even the closest all lie at the greatest distance.")];
  const doubt = "It has too few genes, or none in common with the reference. These distances say nothing of its lineage.";
  const abridged =
    `To stay small, this page holds the nearest ${neighbours.length}. ` +
    `The table neighbours of results.duckdb has ${total}.`;
  return [
    unplaceable.includes(row) && warning(doubt),
    neighbourTable("neighbours", row, choice.method, neighbours),
    neighbours.length < total && element("p", { className: "how" }, abridged),
  ].filter(isPresent);
}

function amongReference(row, shown) {
  if (!marked.has(row) || !reference.rows) return [];
  const found = records(reference.rows).filter(({ organism }) => organism === data.organisms[row]);
  const neighbours = found.map(({ neighbour, distance }) => [positions.get(neighbour), distance]);
  if (!neighbours.length || String(neighbours) === String(shown)) return [];
  return [
    element("h3", {}, `Among the reference organisms, by ${reference.method}`),
    neighbourTable("reference-neighbours", row, reference.method, neighbours),
  ];
}

function showOrganism() {
  if (choice.organism === null) return byId("organism").replaceChildren();
  const row = positions.get(choice.organism);
  const found = nearest(row);
  const cluster = chosenClusters()[row];
  const ofAll = chosenClusters("all")[row];
  const facts = [
    lineage(row).join(" › "),
    counted(data.unit.counts[row], data.unit.noun),
    cluster && choice.clustered !== "all" && `cluster ${cluster} at level ${choice.clustered}`,
    `cluster ${ofAll} of all organisms`,
  ];
  byId("organism").replaceChildren(
    element("h3", { tabIndex: -1 }, label(row)),
    element("p", {}, facts.filter(Boolean).join(" · ")),
    ...amongAll(row, found),
    ...amongReference(row, found.neighbours),
  );
}

follow(["organism", "method", "clustered"], showOrganism);
