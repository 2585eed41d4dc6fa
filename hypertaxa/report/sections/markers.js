const { features, ofReactions, shareSteps, opening, methods } = data.sections.markers;
const markersByMethod = new Map(methods);

const clusterRows = () => chosenRows(data.listings.clusters);
const clusterContext = () => ({ Method: choice.method, Level: choice.clustered, Cluster: Number(choice.cluster) });

defineChoice("cluster", {
  initial: () => "1",
  allows: (value) => clusterRows().some(({ cluster }) => String(cluster) === value),
  resetBy: ["method", "clustered"],
});

function offerClusters() {
  const options = clusterRows().map(({ cluster, size, majority_class, purity }) => {
    const majority = majority_class === null ? "" : `, ${NUMBERS.share(purity)} ${majority_class}`;
    return new Option(`${cluster}: ${counted(size, "organism")}${majority}`, cluster);
  });
  byId("cluster").replaceChildren(...options);
}

function markerRows(markers, { start, count }) {
  const rows = Array.from({ length: count }, (_, offset) => {
    const marker = record(features, markers.features[start + offset]);
    const inside = markers.inside[start + offset] / shareSteps;
    const outside = markers.outside[start + offset] / shareSteps;
    const direction = inside > outside ? "More common" : "Rarer";
    return { ...marker, title: marker.description ?? marker.id, direction, inside, outside };
  });
  const commoner = rows.filter(({ inside, outside }) => inside > outside);
  const rarer = rows.filter(({ inside, outside }) => inside <= outside);
  const first = [...commoner.splice(0, opening.commoner), ...rarer.splice(0, opening.rarer)];
  const difference = ({ inside, outside }) => Math.abs(inside - outside);
  return [...first, ...[...commoner, ...rarer].sort((a, b) => difference(b) - difference(a))];
}

const REACTION_COLUMNS = [
  { key: "title", label: "Reaction", kind: "ids", help: "Its equation where that is known, and otherwise its compounds" },
  { key: "reactions", label: "Ids", kind: "ids" },
  { key: "kos", label: "KOs behind it", kind: "list", help: "Any one of them gives an organism the reaction" },
];
const KO_COLUMNS = [
  { key: "id", label: "KO", kind: "ids" },
  { key: "description", label: "Name", kind: "text" },
];

function showMarkers() {
  const markers = markersByMethod.get(choice.method);
  const isChosen = ({ level, cluster }) => level === choice.clustered && String(cluster) === choice.cluster;
  const span = records(markers.clusters).find(isChosen) ?? { start: 0, count: 0, total: 0 };
  const columns = [
    { key: "direction", label: "In the cluster", kind: "text" },
    ...(ofReactions ? REACTION_COLUMNS : KO_COLUMNS),
    { key: "pathways", label: "Pathways", kind: "list" },
    { key: "inside", label: "Inside", kind: "share", help: "The share of the cluster's organisms that have it" },
    { key: "outside", label: "Outside", kind: "share", help: "The share of the other clusters' organisms that have it" },
  ];
  const listing = {
    name: "markers",
    columns,
    page_size: opening.commoner + opening.rarer,
    empty: `No ${ofReactions ? "reaction" : "KO"} sets this cluster apart.`,
    context: clusterContext(),
  };
  drawTable(byId("marker-table"), listing, markerRows(markers, span));
  byId("markers-cut").hidden = span.count === span.total;
  byId("markers-cut").textContent =
    `To stay small, this page holds the strongest ${NUMBERS.count(span.count)} of this cluster's ` +
    `${counted(span.total, "marker")}. The table all_markers of results.duckdb has them all.`;
}

function showMembers() {
  const clusters = chosenClusters();
  const members = [...data.organisms.keys()].filter((row) => clusters[row] === Number(choice.cluster));
  const rows = members.sort((a, b) => marked.has(b) - marked.has(a)).map(organismRecord);
  const columns = [{ key: "organism", label: "Organism", kind: "organism" }, ...ORGANISM_COLUMNS];
  drawTable(byId("members"), { name: "members", columns, page_size: 15, context: clusterContext() }, rows);
}

follow(["method", "clustered"], offerClusters);
follow(["method", "clustered", "cluster"], showMarkers);
follow(["method", "clustered", "cluster"], showMembers);
