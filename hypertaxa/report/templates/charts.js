// Turns a chart of chart.py into the traces and the layout that Plotly takes. Lengths are in pixels.

const FONT = { family: FONT_FAMILY, size: 12, color: "#1d2430" };
const SYMBOLS = ["circle", "diamond", "square"];
const HATCHES = ["", "/", "."];
const LEGEND_ROW = 19;
const LEGEND_KEY = 46;
const COLOUR_BAR = 85;
const NARROWEST_PLOT = 160;
const ROOMY_PLOT = 260; // The legend goes below a plot that would be narrower than this beside it.
const UNCLIPPED_POINTS = 300;

// Plotly reads tags in its labels.
const literal = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("\n", "<br>");

const TRACES = {
  Line: (mark) => ({
    type: "scatter",
    mode: "lines",
    x: mark.x,
    y: mark.y,
    line: { color: mark.style[0], width: mark.width, dash: mark.dashed ? "dash" : "solid" },
    ...(mark.name ? { hovertemplate: "%{y:.3~g}" } : { hoverinfo: "skip" }),
  }),
  Points: (mark) => {
    const organisms = mark.organisms && Array.from(mark.organisms);
    const text = (organisms ? organisms.map(describe) : mark.hover).map(literal);
    const symbol = SYMBOLS[mark.style[1]] + (mark.hollow ? "-open" : "");
    return {
      type: "scatter",
      mode: "markers",
      x: organisms ? organisms.map((row) => mark.x[row]) : mark.x,
      y: organisms ? organisms.map((row) => mark.y[row]) : mark.y,
      customdata: organisms,
      text,
      hoverinfo: text.length ? "text" : "x+y",
      marker: { color: mark.style[0], symbol, size: mark.size, line: { width: mark.hollow ? 1.2 : 0 } },
      cliponaxis: mark.x.length > UNCLIPPED_POINTS && !mark.hollow,
    };
  },
  Bars: (mark) => ({
    type: "bar",
    orientation: mark.horizontal ? "h" : "v",
    x: mark.horizontal ? mark.lengths : mark.positions,
    y: mark.horizontal ? mark.positions : mark.lengths,
    base: mark.bases,
    width: mark.thickness,
    hovertext: mark.hover.map(literal),
    hoverinfo: "text",
    marker: {
      color: mark.style[0],
      line: { width: 0 },
      pattern: { shape: HATCHES[mark.style[1]], fillmode: "overlay", fgcolor: "white", size: 6, solidity: 0.25 },
    },
  }),
  Image: (mark) => {
    const labels = mark.labels.map(literal);
    const side = labels.length;
    return {
      type: "heatmap",
      z: labels.map((_, row) => mark.values.subarray(row * side, (row + 1) * side)),
      text: labels.map((row) => labels.map((column) => `${row}<br>${column}`)),
      x0: 0.5,
      y0: 0.5,
      zmin: mark.limits[0],
      zmax: mark.limits[1],
      colorscale: mark.colours.map((colour, index) => [index / (mark.colours.length - 1), colour]),
      colorbar: { title: { text: mark.title, side: "right" }, thickness: 12, len: 0.6, y: 1, yanchor: "top", ypad: 0 },
      hovertemplate: `%{text}<br>${literal(mark.title)} %{z:.3~r}<extra></extra>`,
      ...(mark.numbered && { texttemplate: "%{z:.2f}", textfont: { size: 11, color: "black" } }),
    };
  },
};

function chartTraces(chart) {
  const isBackground = ({ type, style }) =>
    type === "Points" && Object.values(data.plainStyles).some(([colour]) => colour === style[0]);
  const behindFirst = [...chart.marks].sort((a, b) => isBackground(b) - isBackground(a));
  return behindFirst.map((mark) => ({
    ...TRACES[mark.type](mark),
    name: literal(brief(mark.name ?? "")),
    showlegend: Boolean(mark.name),
    legendrank: chart.marks.indexOf(mark),
  }));
}

function axisLayout(axis, largest) {
  const numbered = axis.ticks === null;
  return {
    type: axis.log ? "log" : "linear",
    ...(axis.limits && { range: [...axis.limits] }),
    ...(axis.opposite && { side: "right" }),
    ...(numbered
      ? { ticks: "outside", nticks: 9, tickformat: ",~g", ...(axis.whole_numbers && largest <= 8 && { dtick: 1 }) }
      : { tickvals: axis.ticks.map(([at]) => at), ticktext: axis.ticks.map(([, label]) => literal(label)), ticks: "" }),
    ...(axis.log && { dtick: 1 }),
    ticklabelstandoff: numbered ? 0 : 5,
    showgrid: numbered,
    gridcolor: "#eef0f4",
    showline: numbered || axis.title !== "",
    linecolor: "#8a8f98",
    zeroline: false,
  };
}

// Everything is measured here, so that the legend is whole and covers nothing, and the page can keep the chart's room.
function chartFrame(chart, width, withLegend) {
  const names = withLegend ? chart.marks.filter((mark) => mark.name).map((mark) => brief(mark.name)) : [];
  const tickRoom = (axis) => widest((axis.ticks ?? []).map(([, label]) => label)) + 18;
  const hasImage = chart.marks.some((mark) => mark.type === "Image");
  const left = chart.y.ticks === null ? 58 : chart.y.opposite ? 12 : Math.max(tickRoom(chart.y), 28);
  const beside = chart.y.opposite ? tickRoom(chart.y) : hasImage ? COLOUR_BAR : 14;
  const top = 26;
  const below = Math.max(tickRoom(chart.x), chart.x.title ? 46 : 0);
  const legendWidth = names.length ? widest(names) + LEGEND_KEY + 10 : 0;
  const room = width - left - beside;
  const legendBeside = room - legendWidth >= (chart.square ? 0.9 * chart.height : ROOMY_PLOT);
  const plotRoom = Math.max(legendBeside ? room - legendWidth : room, NARROWEST_PLOT);
  const plotWidth = chart.square ? Math.min(plotRoom, chart.height) : plotRoom;
  const plotHeight = chart.square ? plotWidth : chart.height;
  const drawnWidth = left + plotWidth + beside;
  const drawnHeight = top + plotHeight + below;
  const perRow = legendBeside ? 1 : Math.max(Math.floor(Math.max(drawnWidth, width) / legendWidth), 1);
  const legend = {
    names,
    x: legendBeside ? drawnWidth : 0,
    y: legendBeside ? top : drawnHeight,
    columnWidth: legendWidth,
    rows: Math.ceil(names.length / perRow),
  };
  const columns = Math.ceil(names.length / (legend.rows || 1));
  return {
    left,
    top,
    plotWidth,
    plotHeight,
    legend,
    width: Math.ceil(Math.max(drawnWidth, legend.x + columns * legendWidth)),
    height: Math.ceil(Math.max(drawnHeight, legend.y + LEGEND_ROW * legend.rows + 16)),
  };
}

// Each column is a legend of its own: Plotly would wrap a single one at the width of the plot.
function legendLayouts({ legend, width, height }, traces) {
  const entries = traces.filter((trace) => trace.showlegend).sort((a, b) => a.legendrank - b.legendrank);
  const layouts = {};
  entries.slice(0, legend.names.length).forEach((trace, index) => {
    const column = Math.floor(index / legend.rows);
    trace.legend = column ? `legend${column + 1}` : "legend";
    layouts[trace.legend] = {
      xref: "container",
      yref: "container",
      x: (legend.x + column * legend.columnWidth) / width,
      y: 1 - legend.y / height,
      xanchor: "left",
      yanchor: "top",
      maxheight: height,
      itemsizing: "constant",
      traceorder: "normal",
      bgcolor: "rgba(0, 0, 0, 0)",
    };
  });
  return layouts;
}

const labelText = ({ x, y, text, centre }) => ({
  x,
  y,
  text: literal(text),
  xshift: centre[0],
  yshift: centre[1],
  xanchor: "center",
  yanchor: "middle",
  showarrow: false,
  font: { size: 11 },
  borderpad: 0,
  bgcolor: "rgba(255, 255, 255, 0.8)",
});

// Not the annotation's own arrow, which Plotly drops at some angles.
const labelLine = ({ x, y, line_end }, width = 0.7) => ({
  type: "line",
  xsizemode: "pixel",
  ysizemode: "pixel",
  xanchor: x,
  yanchor: y,
  x0: 0,
  y0: 0,
  x1: line_end[0],
  y1: line_end[1],
  line: { width, color: "#222" },
});

// Not the axis's own title, which Plotly sometimes moves into the middle of the plot.
const uprightTitle = (axis) => ({
  text: literal(axis.title),
  textangle: -90,
  xref: "paper",
  yref: "paper",
  x: 0,
  y: 0.5,
  xanchor: "center",
  xshift: axis.ticks === null ? -48 : -16,
  showarrow: false,
  font: { size: 14 },
});

function chartFigure(chart, frame) {
  const traces = chartTraces(chart);
  const { left, top, plotWidth, plotHeight, width, height } = frame;
  const largestX = chart.x.limits?.[1] ?? Math.max(...chart.marks.map((mark) => mark.x?.at(-1) ?? Infinity));
  const [at, ruleLabel] = chart.rule ?? [];
  const rule = { type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line: { width: 1, dash: "dot", color: "#222" } };
  const ruleAnnotation = { x: at, yref: "paper", y: 1, yanchor: "bottom", text: literal(ruleLabel), showarrow: false };
  const layout = {
    font: FONT,
    width,
    height,
    margin: { l: left, t: top, r: width - left - plotWidth, b: height - top - plotHeight, autoexpand: false },
    xaxis: {
      ...axisLayout(chart.x, Math.abs(largestX)),
      title: { text: literal(chart.x.title), standoff: 8 },
      ...(chart.x.ticks && { tickangle: -90 }),
    },
    yaxis: axisLayout(chart.y, chart.y.limits?.[1] ?? Infinity),
    showlegend: frame.legend.names.length > 0,
    ...legendLayouts(frame, traces),
    barmode: "overlay",
    hovermode: chart.marks.every((mark) => mark.type === "Line") ? "x unified" : "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#8a8f98", font: FONT, align: "left", namelength: -1 },
    shapes: [...(chart.rule ? [rule] : []), ...chart.labels.map((label) => labelLine(label))],
    annotations: [
      ...(chart.rule ? [ruleAnnotation] : []),
      ...chart.labels.map(labelText),
      ...(chart.y.title ? [uprightTitle(chart.y)] : []),
    ],
  };
  return { data: traces, layout };
}
