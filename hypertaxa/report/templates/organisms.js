// The organisms, their classes and their clusters. An organism's `row` is its position in `data.organisms`.

const positions = new Map(data.organisms.map((organism, row) => [organism, row]));
const marked = new Set(data.marked);
const levels = new Map(data.levels.map((level) => [level.name, { ...level, styles: new Map(level.styles) }]));
const classifying = [...levels.values()].filter((level) => level.classes);
const clustersByMethod = new Map(data.clusters.map(([method, byLevel]) => [method, new Map(byLevel)]));

defineChoice("level", { initial: () => data.opening.level, allows: (level) => levels.has(level) });
defineChoice("method", { initial: () => data.opening.method, allows: (method) => clustersByMethod.has(method) });
// The level whose clusters are shown, and whether the chosen one belongs to the taxonomy.
deriveChoice("clustered", () => levels.get(choice.level).clustered);
deriveChoice("rank", () => yesOrNo(levels.get(choice.level).isRank));

// Each organism's cluster, or 0 where the level leaves it out.
const chosenClusters = (level = choice.clustered) => clustersByMethod.get(choice.method).get(level);

function label(row) {
  const organism = data.organisms[row];
  const name = data.names[row];
  return (marked.has(row) ? "★\u00a0" : "") + (name && name !== organism ? `${name} [${organism}]` : organism);
}

function lineage(row) {
  const ranks = classifying.filter((level) => level.isRank);
  return ranks.map((level) => level.classes[row]).filter(isPresent);
}

const describe = (row) => [label(row), ...lineage(row).map((name) => `› ${name}`)].join("\n");

// A row for `drawTable`, with the keys `organism` and those of `ORGANISM_COLUMNS`.
function organismRecord(row) {
  const classes = classifying.map((level, index) => [`class${index}`, level.classes[row]]);
  return { organism: data.organisms[row], size: data.unit.counts[row], ...Object.fromEntries(classes) };
}

const ORGANISM_COLUMNS = [
  { key: "size", label: data.unit.heading, kind: "count" },
  ...classifying.map(({ name }, index) => ({ key: `class${index}`, label: name, kind: "class", level: name })),
];

// Takes the reader to an organism's neighbours.
function visit(organism) {
  choose({ organism }, { section: "search" });
  showSection("search");
  document.querySelector("#organism h3").focus({ preventScroll: true });
}
