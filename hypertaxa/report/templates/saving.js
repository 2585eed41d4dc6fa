// Files that the reader takes away. Each must make sense without the page.

const TITLE_FONT = "bold 14px";
const TITLE_HEIGHT = 30;
const TITLE_INSET = 10;

const fileStem = (...parts) => parts.join("-").replace(/[^\p{L}\p{N}._-]+/gu, "_").slice(0, 120);

function saveFile(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// `lines` are arrays of cells, the headings first.
function saveTsv(stem, lines) {
  const field = (value) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run such text as a formula.
    const text = /^[=+\-@\t\r]/.test(value) ? `'${value}` : value;
    return /["\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const text = lines.map((line) => `${line.map(field).join("\t")}\n`).join("");
  saveFile(`${stem}.tsv`, text, "text/tab-separated-values");
}

// Saves an <svg> under a title. It has a width and a height in pixels, or a viewBox, and needs no style of the page.
function saveDrawing(drawing, stem, title) {
  const heading = data.simulated ? `${title} (simulated data)` : title;
  const box = drawing.viewBox.baseVal;
  const drawnWidth = box?.width || drawing.width.baseVal.value;
  const drawnHeight = box?.height || drawing.height.baseVal.value;
  const copy = drawing.cloneNode(true);
  copy.removeAttribute("style");
  copy.setAttribute("y", TITLE_HEIGHT);
  copy.setAttribute("width", drawnWidth);
  copy.setAttribute("height", drawnHeight);
  const width = Math.ceil(Math.max(drawnWidth, widest([heading], TITLE_FONT) + 2 * TITLE_INSET));
  const height = Math.ceil(drawnHeight + TITLE_HEIGHT);
  const picture = svgElement(
    "svg",
    { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT_FAMILY },
    svgElement("title", {}, heading),
    svgElement("rect", { width, height, fill: "white" }),
    svgElement("text", { x: TITLE_INSET, y: 20, style: `font: ${TITLE_FONT} ${FONT_FAMILY}` }, heading),
    copy,
  );
  saveFile(`${fileStem(stem)}.svg`, new XMLSerializer().serializeToString(picture), "image/svg+xml");
}
