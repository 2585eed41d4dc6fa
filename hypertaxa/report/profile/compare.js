const { opening } = data.sections.compare;
const noun = genes.kind === "ko" ? "KO" : "hyperedge";

const ONLY_IN = { key: "only_in", label: "Only in", kind: "organism" };
const MISSED = {
  key: "missed",
  label: "Chance of a mere gap",
  kind: "share",
  help:
    "The chance that incompleteness alone would leave this gap in the other one, if it really had it. " +
    "Neighbouring genes go missing together, so it is a lower bound",
};
const MODULE_COLUMNS = [
  { ...ONLY_IN, label: "More complete in" },
  { key: "id", label: "Module", kind: "ids" },
  { key: "name", label: "Name", kind: "text" },
  { key: "steps", label: "Steps", kind: "count" },
  { key: "a", label: "In A", kind: "count" },
  { key: "b", label: "In B", kind: "count" },
  MISSED,
];
const GENE_COLUMNS = [
  ONLY_IN,
  { key: "id", label: noun[0].toUpperCase() + noun.slice(1), kind: "ids" },
  { key: "name", label: "Name", kind: "ids" },
  { key: "predicted", label: "Predicted in the other", kind: "share", help: "The chance that the other has it, unseen" },
];

["a", "b"].forEach((name, index) =>
  defineChoice(name, { initial: () => opening[index], allows: (organism) => positions.has(organism) }),
);

function moduleDifferences(holder, other) {
  const lost = Math.max(1 - genes.completeness[other] / 100, 0);
  const rows = genes.modules.id.flatMap((id, module) => {
    const steps = genes.stepCount(module);
    const more = genes.stepsSeen(holder, module);
    const fewer = genes.stepsSeen(other, module);
    const crosses = (bound) => more >= bound && fewer < bound;
    if (!crosses(steps) && !crosses(genes.modulePresent * steps)) return [];
    const [a, b] = data.organisms[holder] === choice.a ? [more, fewer] : [fewer, more];
    const missed = Number.isNaN(lost) ? null : tidy(lost ** (more - fewer));
    return { only_in: data.organisms[holder], id, name: genes.modules.name[module], steps, a, b, missed };
  });
  const gap = ({ a, b }) => Math.abs(a - b);
  return rows.sort((one, another) => gap(another) - gap(one));
}

function geneDifferences(holder, other) {
  const chances = genes.predictions(other);
  const only = [...genes.ids.keys()].filter((gene) => genes.has(holder, gene) && !genes.has(other, gene));
  return only.map((gene) => ({
    only_in: data.organisms[holder],
    id: genes.ids[gene],
    name: genes.names[gene] || null,
    predicted: chances.has(gene) ? chances.get(gene) / 100 : null,
  }));
}

function ownShare(letter, row, only) {
  const completeness = genes.completeness[row];
  const quality = Number.isNaN(completeness) ? "" : `, ${NUMBERS.count(completeness)}% complete`;
  return ` ${letter} (${label(row)}${quality}) has ${NUMBERS.count(only.length)} that the other lacks.`;
}

function showComparison() {
  const a = positions.get(choice.a);
  const b = positions.get(choice.b);
  const absent = [a, b].find((row) => !genes.isHeld(row));
  byId("compare-tables").hidden = absent !== undefined;
  if (absent !== undefined) return byId("compare-facts").replaceChildren(genes.whyNotHeld(absent));
  const onlyA = geneDifferences(a, b);
  const onlyB = geneDifferences(b, a);
  const shared = [...genes.ids.keys()].filter((gene) => genes.has(a, gene) && genes.has(b, gene)).length;
  byId("compare-facts").replaceChildren(`They share ${counted(shared, noun)}.`, ownShare("A", a, onlyA), ownShare("B", b, onlyB));
  const listing = { page_size: 10, empty: "There is no difference.", context: { A: choice.a, B: choice.b } };
  if (byId("compare-modules")) {
    const rows = [...moduleDifferences(a, b), ...moduleDifferences(b, a)];
    drawTable(byId("compare-modules"), { ...listing, name: "compared_modules", columns: MODULE_COLUMNS }, rows);
  }
  drawTable(byId("compare-genes"), { ...listing, name: `compared_${noun}s`, columns: GENE_COLUMNS }, [...onlyA, ...onlyB]);
}

follow(["a", "b"], showComparison);
