// Puts the chosen charts into the page, and saves them. A `plot` is the element that Plotly draws a chart in.

const PIN_HEIGHT = 22;
const SAVED_WIDTH = 900;
const undrawn = new Set();

// <div data-charts="NAME">
function connectCharts(container) {
  const charts = data.charts[container.dataset.charts];
  follow(charts.flatMap((chart) => Object.keys(chart.when)), () => {
    const isChosen = (chart) => Object.entries(chart.when).every(([name, value]) => choice[name] === String(value));
    placeCharts(container, charts.filter(isChosen));
  });
}

function placeCharts(container, charts) {
  for (const figure of [...container.children].slice(charts.length)) {
    undrawn.delete(figure.plot);
    window.Plotly?.purge(figure.plot);
    figure.remove();
  }
  while (container.children.length < charts.length) container.append(emptyFigure());
  charts.forEach((chart, index) => {
    const figure = container.children[index];
    figure.querySelector("figcaption span").textContent = chart.title;
    figure.plot.chart = chart;
  });
  // Once every container has its figures, and so its width.
  queueMicrotask(fitPlots);
}

function emptyFigure() {
  const plot = element("div", { className: "plot" });
  const caption = element("figcaption", {}, element("span"), " ", link("Save SVG", () => saveChart(plot)));
  const pin = element("div", { className: "pin", hidden: true });
  return element("figure", { plot }, caption, element("div", { className: "canvas" }, plot, pin));
}

// Each plot gets its final size at once, so that nothing moves while the charts are drawn.
function fitPlots() {
  for (const plot of all(".plot")) {
    const width = plot.parentNode.clientWidth;
    if (!width || (plot.fitted?.chart === plot.chart && plot.fitted.width === width)) continue;
    plot.fitted = { chart: plot.chart, width };
    plot.frame = chartFrame(plot.chart, width, plot.closest("[data-charts]").dataset.legend !== "no");
    plot.style.height = `${plot.frame.height}px`;
    plot.style.width = `${plot.frame.width}px`;
    undrawn.add(plot);
  }
  drawPending();
}

let plotlyStarted = null;

function startPlotly() {
  const run = (text) => document.head.append(element("script", { text }));
  plotlyStarted ??= decompressed("plotly").text().then(run);
  return plotlyStarted;
}

// Charts are drawn one at a time, the visible ones first, so that the page answers meanwhile.
async function drawPending() {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  const offScreen = (plot) => Math.abs(plot.getBoundingClientRect().top - innerHeight / 3);
  while (undrawn.size) {
    // Plotly takes longer to start than all the rest, so the tables come first.
    await new Promise((resolve) => setTimeout(resolve, window.Plotly ? 0 : 100));
    await startPlotly();
    const [plot] = [...undrawn].sort((a, b) => offScreen(a) - offScreen(b));
    if (undrawn.delete(plot)) await drawPlot(plot);
  }
  document.body.ariaBusy = "false";
}

async function drawPlot(plot) {
  const { data: traces, layout } = chartFigure(plot.chart, plot.frame);
  const save = { name: "save", title: "Save as SVG", icon: Plotly.Icons.camera, click: () => saveChart(plot) };
  // Not Plotly.react, after which "Reset axes" would go back to the axes of the chart before.
  Plotly.purge(plot);
  await Plotly.newPlot(plot, traces, layout, {
    displaylogo: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", save]],
  });
  plot.on("plotly_click", ({ points: [{ customdata }] }) => isPresent(customdata) && visit(data.organisms[customdata]));
  plot.on("plotly_relayout", () => placePin(plot));
  placePin(plot);
}

// Where the chosen organism is in a chart that names it: its values, and its shares of the axes in view.
function pinnedPoint(plot) {
  if (!plot.chart.pinned || !plot.layout || undrawn.has(plot) || choice.organism === null) return null;
  const row = positions.get(choice.organism);
  const x = plot.chart.marks[0].x[row];
  const y = plot.chart.marks[0].y[row];
  const share = (value, [low, high]) => (value - low) / (high - low);
  const across = share(x, plot.layout.xaxis.range);
  const up = share(y, plot.layout.yaxis.range);
  const inView = Math.min(across, up) >= 0 && Math.max(across, up) <= 1;
  return inView ? { x, y, across, up, text: brief(label(row)) } : null;
}

// The name lies over the plot, since an annotation would make Plotly draw every point again at each keystroke.
function placePin(plot) {
  const pin = plot.nextSibling;
  const point = pinnedPoint(plot);
  pin.hidden = !point;
  if (!point) return;
  const { left, top, plotWidth, plotHeight } = plot.frame;
  pin.textContent = point.text;
  pin.classList.toggle("leftward", point.across > 0.5);
  pin.style.left = `${left + point.across * plotWidth}px`;
  pin.style.top = `${top + (1 - point.up) * plotHeight}px`;
}

function addPin(layout, { x, y, across, text }) {
  const pin = { x, y, text, centre: [0, PIN_HEIGHT], line_end: [0, PIN_HEIGHT] };
  layout.shapes.push(labelLine(pin, 2));
  layout.annotations.push({
    ...labelText(pin),
    xanchor: across > 0.5 ? "right" : "left",
    yanchor: "bottom",
    font: { size: 12 },
    borderpad: 2,
    bordercolor: "#222",
    bgcolor: "#fff5dc",
  });
}

// The view on screen, with its legend and the chosen organism, however narrow the window is.
async function saveChart(plot) {
  await startPlotly();
  const { chart } = plot;
  const figure = chartFigure(chart, chartFrame(chart, Math.max(plot.fitted.width, SAVED_WIDTH), true));
  if (plot.layout && !undrawn.has(plot)) {
    for (const axis of ["xaxis", "yaxis"]) figure.layout[axis].range = [...plot.layout[axis].range];
    figure.data.forEach((trace, index) => (trace.visible = plot.data[index].visible));
  }
  const point = pinnedPoint(plot);
  if (point) addPin(figure.layout, point);
  const { width, height } = figure.layout;
  const text = await Plotly.toImage(figure, { format: "svg", width, height, imageDataOnly: true });
  const unnamed = Object.values(chart.when).filter((value) => !chart.name.includes(value));
  const drawing = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  saveDrawing(drawing, fileStem(chart.name, ...unnamed), chart.title);
}

function connectPlots() {
  all("[data-charts]").forEach(connectCharts);
  follow(["organism"], () => all(".plot").forEach(placePin));
  // A chart gets a width when the window changes, and when what hid it is opened.
  const observer = new ResizeObserver(() => requestAnimationFrame(fitPlots));
  for (const container of all("[data-charts]")) observer.observe(container);
}
