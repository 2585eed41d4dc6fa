const neighboursByMethod = new Map(data.sections.search.neighbours);
const { reference } = data.sections.search;

const NEIGHBOUR_COLUMNS = [
  { key: "rank", label: "#", kind: "count" },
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

function nearest(row) {
  const { rows, distances } = neighboursByMethod.get(choice.method);
  const count = rows.length / data.organisms.length;
  const others = rows.subarray(row * count, (row + 1) * count);
  return Array.from(others, (other, rank) => [other, tidy(distances[row * count + rank])]);
}

// Neighbours that are all equally far away come in the order of their ids, which would pass for a result.
function nearestOrWhyNot(row) {
  const neighbours = nearest(row);
  const [, least] = neighbours[0];
  const tied = neighbours.length > 1 && least > 0 && neighbours.every(([, distance]) => distance === least);
  if (!tied) return neighbourTable("neighbours", row, choice.method, neighbours);
  const text = `No organism is nearest: at least ${neighbours.length} lie at the same distance, ${NUMBERS.number(least)}.`;
  return element("p", { className: "alert" }, text);
}

function amongReference(row) {
  if (!marked.has(row) || !reference.rows) return [];
  const found = records(reference.rows).filter(({ organism }) => organism === data.organisms[row]);
  const neighbours = found.map(({ neighbour, distance }) => [positions.get(neighbour), distance]);
  return [
    element("h3", {}, `Among the reference organisms, by ${reference.method}`),
    neighbours.length
      ? neighbourTable("reference-neighbours", row, reference.method, neighbours)
      : element("p", { className: "alert" }, "It shares too little with any of them to have a nearest one."),
  ];
}

function showOrganism() {
  if (choice.organism === null) return byId("organism").replaceChildren();
  const row = positions.get(choice.organism);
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
    nearestOrWhyNot(row),
    ...amongReference(row),
  );
}

follow(["organism", "method", "clustered"], showOrganism);
