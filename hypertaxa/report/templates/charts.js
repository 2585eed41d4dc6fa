// Draws the charts of chart.py with Plotly.

const FONT = { family: 'Arial, Helvetica, "Liberation Sans", sans-serif', size: 12, color: "#1d2430" };
const SYMBOLS = ["circle", "diamond", "square"];
const HATCHES = ["", "/", "."];
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `${FONT.size}px ${FONT.family}`;

// Plotly reads tags in its labels.
const literal = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("\n", "<br>");
const widest = (labels) => Math.max(0, ...labels.map((label) => ruler.measureText(label).width));
const brief = (label) => (label.length > 44 ? `${label.slice(0, 29)}…${label.slice(-14)}` : label);

const TRACES = {
  Line: (mark) => ({
    type: "scatter",
    mode: "lines",
    x: mark.x,
    y: mark.y,
    line: { color: mark.style[0], width: mark.width, dash: mark.dashed ? "dash" : "solid" },
    ...(mark.name ? { hovertemplate: "%{y:.3~g}" } : { hoverinfo: "skip" }),
  }),
  Points: (mark, describe) => {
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
      cliponaxis: mark.x.length > 300,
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
      hovertemplate: `%{text}<br>${mark.title} %{z:.3~r}<extra></extra>`,
      ...(mark.numbered && { texttemplate: "%{z:.2f}", textfont: { size: 11, color: "black" } }),
    };
  },
};

function axisLayout(axis, largest) {
  const numbered = axis.ticks === null;
  return {
    type: axis.log ? "log" : "linear",
    title: { text: axis.title, standoff: 8 },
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

// Margins are measured here, so that a square chart is square and Plotly lays it out once.
function chartLayout(chart, width, withLegend) {
  const names = withLegend ? chart.marks.filter((mark) => mark.name).map((mark) => brief(mark.name)) : [];
  const tickRoom = (axis) => widest((axis.ticks ?? []).map(([, label]) => label)) + 18;
  const beside = chart.y.opposite ? tickRoom(chart.y) : chart.marks[0].type === "Image" ? 85 : 10;
  const margin = {
    l: chart.y.ticks === null ? 58 : chart.y.opposite ? 12 : Math.max(tickRoom(chart.y), 28),
    r: beside + (names.length ? widest(names) + 62 : 6),
    t: 26,
    b: Math.max(tickRoom(chart.x), chart.x.title ? 46 : 0),
  };
  const room = Math.max(width - margin.l - margin.r, 160);
  const plotWidth = chart.square ? Math.min(room, chart.height) : room;
  const plotHeight = chart.square ? plotWidth : chart.height;
  const largestX = chart.x.limits?.[1] ?? Math.max(...chart.marks.map((mark) => mark.x?.at(-1) ?? Infinity));
  const [at, label] = chart.rule ?? [];
  return {
    font: FONT,
    margin: { ...margin, autoexpand: false },
    width: margin.l + plotWidth + margin.r,
    height: margin.t + plotHeight + margin.b,
    xaxis: { ...axisLayout(chart.x, largestX), ...(chart.x.ticks && { tickangle: -90 }) },
    yaxis: axisLayout(chart.y, chart.y.limits?.[1] ?? Infinity),
    showlegend: names.length > 0,
    legend: { x: 1 + beside / plotWidth, y: 1, yanchor: "top", itemsizing: "constant", traceorder: "normal" },
    barmode: "overlay",
    hovermode: chart.marks.every((mark) => mark.type === "Line") ? "x unified" : "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#8a8f98", font: FONT, align: "left", namelength: -1 },
    shapes: chart.rule
      ? [{ type: "line", x0: at, x1: at, yref: "paper", y0: 0, y1: 1, line: { width: 1, dash: "dot", color: "#222" } }]
      : [],
    annotations: [
      ...(chart.rule ? [{ x: at, yref: "paper", y: 1, yanchor: "bottom", text: label, showarrow: false }] : []),
      ...chart.labels.map(([x, y, text]) => ({ x, y, text: literal(text), showarrow: false, font: { size: 11 } })),
    ],
  };
}

function drawChart(plot, chart, { describe, withLegend, isBackground }) {
  const traces = chart.marks.map((mark, legendrank) => ({
    ...TRACES[mark.type](mark, describe),
    name: literal(brief(mark.name ?? "")),
    showlegend: Boolean(mark.name),
    legendrank,
    behind: mark.type === "Points" && isBackground(mark.style),
  }));
  traces.sort((a, b) => b.behind - a.behind);
  return Plotly.react(plot, traces, chartLayout(chart, plot.clientWidth, withLegend), {
    displaylogo: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    toImageButtonOptions: { format: "svg", filename: chart.name },
  });
}
