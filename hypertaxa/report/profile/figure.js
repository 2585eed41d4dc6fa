// Draws the rows between the head and the foot that frame.py drew. Lengths are in points.

const { rows, views, layout } = data.sections.figure;
const LISTED_GENES = 8;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
const kinds = [...new Set(rows.kind)];
const levelCount = layout.shades.length - 1;
const details = byId("cell-details");
const boxes = all("#kinds input");
let shown = null; // The view, its rows with their tops, its <svg>, and the cell that the reader is at.

// The numbers of the chosen kinds, such as "0.3". With none, all kinds are shown.
defineChoice("kinds", { allows: (value) => value.split(".").every((number) => kinds[number] && /^\d+$/.test(number)) });
byId("kinds").onchange = () => {
  const checked = boxes.filter((box) => box.checked).map((box) => box.value);
  choose({ kinds: checked.join(".") || null });
};

// As `_fitting` in figure.py.
function chosenModules(view, wanted) {
  const chosen = [];
  const headed = new Set();
  for (const row of view.ranked.filter((row) => !wanted.length || wanted.includes(rows.kind[row]))) {
    headed.add(rows.kind[row]);
    if (choice.rows === "page" && layout.row * (chosen.length + 1) + layout.heading * headed.size > view.room) break;
    chosen.push(row);
  }
  return chosen.sort((a, b) => a - b);
}

// canvas.py has escaped the text of these drawings.
const parsed = (drawing) => new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement;

function lettered(x, middle, text, attributes = {}) {
  const y = (middle + 0.35 * layout.type).toFixed(1);
  return svgElement("text", { x, y, "font-size": layout.type, ...attributes }, text);
}

function cellPaths(view, modules, tops) {
  const outlines = layout.shades.map(() => []);
  const predictions = [];
  const width = view.cellWidth.toFixed(2);
  const box = (x, y, height) => `M${x.toFixed(2)} ${y.toFixed(2)}h${width}v${height.toFixed(2)}h-${width}z`;
  modules.forEach((row, index) => {
    for (let column = 0; column < view.count; column++) {
      const x = layout.left + column * view.columnWidth;
      const height = (layout.cell / levelCount) * view.predicted[row * view.count + column];
      outlines[view.seen[row * view.count + column]].push(box(x, tops[index], layout.cell));
      if (height) predictions.push(box(x, tops[index] + layout.cell - height, height));
    }
  });
  const path = (boxes, fill) => svgElement("path", { d: boxes.join(""), fill, "shape-rendering": "crispEdges" });
  return [...outlines.map((boxes, level) => path(boxes, layout.shades[level])), path(predictions, layout.predicted)];
}

function drawFigure() {
  const view = views.find(({ key }) => key === choice.columns);
  const numbers = choice.kinds?.split(".") ?? [];
  for (const box of boxes) box.checked = numbers.includes(box.value);
  byId("kinds-chosen").textContent = numbers.length ? `${numbers.length} of ${kinds.length}` : "all";
  const modules = chosenModules(view, numbers.map((number) => kinds[number]));
  const drawing = parsed(view.head);
  const tops = [];
  let y = drawing.viewBox.baseVal.height;
  modules.forEach((row, index) => {
    if (rows.kind[row] !== rows.kind[modules[index - 1]]) {
      y += layout.heading;
      drawing.append(lettered(layout.edge, y - layout.row / 2, rows.kind[row], { "font-weight": "bold" }));
    }
    drawing.append(
      lettered(layout.edge, y + layout.cell / 2, rows.id[row], { fill: layout.softInk }),
      lettered(layout.titlesLeft, y + layout.cell / 2, rows.title[row]),
    );
    tops.push(y);
    y += layout.row;
  });
  const foot = parsed(view.foot);
  const height = Math.round(y + foot.viewBox.baseVal.height);
  const legends = svgElement("g", { transform: `translate(0 ${y.toFixed(1)})` });
  legends.append(...foot.querySelectorAll("defs, svg > path, text"));
  drawing.append(...cellPaths(view, modules, tops), legends);
  drawing.querySelector("svg > rect").setAttribute("height", height);
  drawing.setAttribute("height", `${height}pt`);
  drawing.setAttribute("viewBox", `0 0 ${layout.width} ${height}`);
  const file = new XMLSerializer().serializeToString(drawing);

  // The browser would show the title over the details of a cell.
  drawing.querySelector("title").remove();
  const cursor = svgElement("rect", { fill: "none", stroke: "#222", "stroke-width": 0.8, "pointer-events": "none" });
  drawing.append(cursor);
  shown = { view, modules, tops, drawing, cursor, file, at: null };
  byId("module-figure").replaceChildren(drawing);
  connectPointing(drawing, view);
  showCell(null);
}

function connectPointing(drawing, view) {
  drawing.setAttribute("tabindex", 0);
  drawing.setAttribute("role", "application");
  drawing.setAttribute("aria-label", `${view.title}. The arrow keys move between cells, and Enter opens the genome.`);
  drawing.onpointermove = (event) => showCell(cellAt(event));
  drawing.onpointerleave = drawing.onblur = () => showCell(null);
  drawing.onclick = (event) => openGenome(cellAt(event));
  drawing.onkeydown = onFigureKey;
}

function cellAt({ clientX, clientY }) {
  const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(shown.drawing.getScreenCTM().inverse());
  const index = shown.tops.findIndex((top) => y >= top && y < top + layout.row);
  const column = Math.floor((x - layout.left) / shown.view.columnWidth);
  return index >= 0 && column >= 0 && column < shown.view.count ? { index, column } : null;
}

function onFigureKey(event) {
  if (event.key === "Enter") openGenome(shown.at);
  if (event.key === "Escape") showCell(null);
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const [down, across] = shown.at ? ARROWS[event.key] : [0, 0];
  const { index, column } = shown.at ?? { index: 0, column: 0 };
  const within = (value, count) => Math.min(Math.max(value, 0), count - 1);
  showCell({ index: within(index + down, shown.modules.length), column: within(column + across, shown.view.count) });
  shown.cursor.scrollIntoView({ block: "nearest", inline: "nearest" });
}

const membersOf = (column) => [...shown.view.columnOf.keys()].filter((row) => shown.view.columnOf[row] === column + 1);

function columnName(column, members) {
  if (shown.view.pooled) return shown.view.labels[column];
  const others = members.length > 1 ? ` and ${counted(members.length - 1, "neighbour")}` : "";
  return label(members[0]) + others;
}

function openGenome(cell) {
  if (!cell || shown.view.pooled) return;
  const [row] = membersOf(cell.column);
  choose({ genome: data.organisms[row] }, { section: "genome" });
  showSection("genome");
}

function geneList(className, heading, lines) {
  const rest = lines.length > LISTED_GENES ? [`and ${lines.length - LISTED_GENES} more`] : [];
  const text = [...lines.slice(0, LISTED_GENES), ...rest].join("\n");
  return lines.length > 0 && element("p", { className }, element("b", {}, heading), `\n${text}`);
}

function ofOneGenome(row, module) {
  const state = genes.moduleState(row, module);
  const chances = genes.predictions(row);
  const isOpen = state.seen < state.steps && state.chance > 0;
  const chance = isOpen ? ` The chance that it is whole is ${state.chance}%.` : "";
  return [
    element("p", {}, `${state.seen} of ${counted(state.steps, "step")} seen.${chance}`),
    geneList("", "Seen", state.present.map(genes.named)),
    geneList("predicted", "Predicted, not seen", state.predicted.map((ko) => `${genes.named(ko)}, ${chances.get(ko)}%`)),
    geneList("lacking", "Lacking, alternatives included", state.lacking.map(genes.named)),
  ];
}

function ofSeveralGenomes(members, module) {
  const holders = (ko) => members.filter((row) => genes.has(row, ko)).length;
  const counts = genes.kosOf(module).map((ko) => [ko, holders(ko)]).filter(([, count]) => count > 0);
  const lines = counts.sort((a, b) => b[1] - a[1]).map(([ko, count]) => `${NUMBERS.count(count)} × ${genes.named(ko)}`);
  const seen = members.map((row) => genes.stepsSeen(row, module) / genes.stepCount(module));
  const whole = NUMBERS.count(seen.filter((share) => share === 1).length);
  const most = NUMBERS.count(seen.filter((share) => share >= genes.modulePresent).length);
  const threshold = NUMBERS.share(genes.modulePresent);
  const summary = `Of ${counted(members.length, "genome")}, ${most} with ${threshold} of the steps or more, and ${whole} with all.`;
  return [element("p", {}, summary), geneList("", "Seen", lines)];
}

function cellDetails({ index, column }) {
  const module = rows.module_index[shown.modules[index]];
  const members = membersOf(column);
  const held = members.filter(genes.isHeld);
  const heading = [
    element("b", {}, columnName(column, members)),
    members.length === 1 && lineage(members[0]).length > 0 && ` · ${lineage(members[0]).at(-1)}`,
    element("p", {}, element("b", {}, `${genes.modules.id[module]} ${genes.modules.name[module]}`)),
    held.length < members.length && element("p", {}, `This page holds the genes of ${held.length} of them.`),
  ];
  if (!held.length) return heading;
  return [...heading, ...(members.length === 1 ? ofOneGenome(members[0], module) : ofSeveralGenomes(held, module))];
}

function showCell(cell) {
  const { view, tops, cursor, at } = shown;
  if (cell && cell.index === at?.index && cell.column === at?.column) return;
  shown.at = cell;
  details.hidden = !cell;
  cursor.style.display = cell ? "" : "none";
  if (!cell) return;
  const box = { x: layout.left + cell.column * view.columnWidth, y: tops[cell.index], width: view.cellWidth, height: layout.cell };
  for (const [name, value] of Object.entries(box)) cursor.setAttribute(name, value);
  details.replaceChildren(...cellDetails(cell).filter(isPresent));
  placeDetails(cursor.getBoundingClientRect());
}

// To the left of the cell, where the rows' names are, and below it if the window has room.
function placeDetails(cell) {
  const section = byId("figure").getBoundingClientRect();
  const below = cell.bottom + details.offsetHeight + 12 < innerHeight;
  details.style.left = `${Math.max(cell.left - section.left - details.offsetWidth - 6, 0)}px`;
  details.style.top = `${(below ? cell.bottom + 6 : cell.top - details.offsetHeight - 6) - section.top}px`;
}

function downloadCells() {
  const { view, modules } = shown;
  const what = view.pooled ? "genomes" : "steps";
  const columns = [
    { key: "column", label: "Column" },
    { key: "members", label: "Genomes" },
    { key: "module", label: "Module" },
    { key: "name", label: "Name" },
    { key: "seen", label: `Share of ${what} seen, as drawn` },
    { key: "predicted", label: "Further share predicted, as drawn" },
  ];
  const lines = Array.from({ length: view.count }, (_, column) => {
    const members = membersOf(column);
    return modules.map((row) => ({
      column: columnName(column, members),
      members: members.length,
      module: rows.id[row],
      name: genes.modules.name[rows.module_index[row]],
      seen: view.seen[row * view.count + column] / levelCount,
      predicted: view.predicted[row * view.count + column] / levelCount,
    }));
  });
  downloadTable({ name: "modules", columns, context: { View: view.key } }, lines.flat());
}

byId("download-cells").onclick = downloadCells;
byId("save-figure").onclick = () => saveFile(`${fileStem("modules", choice.columns)}.svg`, shown.file, "image/svg+xml");
follow(["columns", "rows", "kinds"], drawFigure);
