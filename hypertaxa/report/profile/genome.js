const { opening, completeness, isEstimated } = data.sections.genome;

const MODULE_COLUMNS = [
  { key: "module", label: "Module", kind: "ids" },
  { key: "name", label: "Name", kind: "text" },
  { key: "steps", label: "Steps", kind: "count" },
  { key: "seen", label: "Seen", kind: "count" },
  { key: "gained", label: "Predicted", kind: "count", help: "Further steps that predicted KOs would give" },
  { key: "chance", label: "Chance that it is whole", kind: "share", help: "100% only if every step was seen" },
  { key: "present", label: "KOs seen", kind: "ids" },
  { key: "predicted", label: "KOs predicted", kind: "ids" },
  { key: "lacking", label: "Other KOs lacking", kind: "ids", help: "Alternatives included" },
];
const PREDICTION_COLUMNS = [
  { key: "ko", label: "Predicted KO", kind: "ids" },
  { key: "name", label: "Name", kind: "text" },
  { key: "chance", label: "Chance", kind: "share", help: "That the organism has it, although it was not seen" },
];

defineChoice("genome", { initial: () => opening, allows: (organism) => positions.has(organism) });

function moduleRows(row) {
  const listed = (kos) => kos.map((ko) => genes.ids[ko]).join(" ") || null;
  const states = genes.modules.id.map((id, module) => ({
    module: id,
    name: genes.modules.name[module],
    ...genes.moduleState(row, module),
  }));
  return states
    .filter(({ present, gained }) => present.length || gained)
    .sort((a, b) => b.seen / b.steps - a.seen / a.steps || b.steps - a.steps)
    .map((state) => ({
      ...state,
      chance: state.seen === state.steps ? 1 : state.chance / 100,
      present: listed(state.present),
      predicted: listed(state.predicted),
      lacking: listed(state.lacking),
    }));
}

function showGenome() {
  const row = positions.get(choice.genome);
  byId("genome-tables").hidden = !genes.isHeld(row);
  if (!genes.isHeld(row)) {
    return byId("genome-facts").replaceChildren(`${genes.whyNotHeld(row)} modules.tsv and missing.tsv have it.`);
  }
  const context = { Genome: choice.genome };
  const more = data.names[row] ? { "Genome name": data.names[row] } : {};
  const modules = moduleRows(row);
  const predictions = Array.from(genes.predictions(row), ([ko, chance]) => ({
    ko: genes.ids[ko],
    name: genes.names[ko] || null,
    chance: chance / 100,
  }));
  const facts = [
    lineage(row).at(-1),
    `${NUMBERS.count(completeness[row])}% complete${isEstimated[row] ? " (estimated)" : ""}`,
    genes.modules.id.length > 0 && counted(modules.filter(({ seen, steps }) => seen === steps).length, "whole module"),
    counted(predictions.length, "predicted KO"),
  ];
  byId("genome-facts").replaceChildren(element("b", {}, label(row)), ` · ${facts.filter(Boolean).join(" · ")}`);
  const listing = { page_size: 8, context, more };
  if (byId("genome-modules")) {
    const empty = "It has no KO of any module.";
    drawTable(byId("genome-modules"), { ...listing, name: "modules", columns: MODULE_COLUMNS, empty }, modules);
  }
  predictions.sort((a, b) => b.chance - a.chance);
  const empty = "No KO is predicted.";
  drawTable(byId("genome-predicted"), { ...listing, name: "predicted", columns: PREDICTION_COLUMNS, empty }, predictions);
}

follow(["genome"], showGenome);
