"""Drawing a chart with Matplotlib, as an SVG file whose text can be edited."""

import io
import threading
import warnings
from collections.abc import Iterable
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from hypertaxa.report.chart import Axis, Bars, Chart, Image, Line, Points, shortened
from hypertaxa.report.colours import NO_CLASS, SMALLER_CLASSES

_POINTS_PER_PIXEL = 0.65
_WIDTH, _FONT_SIZE, _LEGEND_ROW, _COLOUR_BAR = 270, 7.5, 11, 62  # In points.
_MARKERS, _HATCHES = "oDs", (None, "//////", "....")
_VECTOR_POINTS = 2000
_SETTINGS: dict[Any, Any] = {
    "font.size": _FONT_SIZE,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hypertaxa",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.labelspacing": 0.4,
    "legend.handlelength": 1.6,
    "hatch.linewidth": 0.5,
}
# Matplotlib's settings are global, and a worker has several threads.
_DRAWING = threading.Lock()


def svg(chart: Chart, note: str = "") -> bytes:
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        # The viewer's fonts draw the text, so a glyph that ours lack is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        file = io.BytesIO()
        _figure(chart, note).savefig(file, format="svg", dpi=300, metadata={"Date": None, "Title": chart.title})
        return file.getvalue()


def _figure(chart: Chart, note: str) -> Figure:
    """Margins are measured here, since Matplotlib's layout engines draw everything twice."""
    names = [shortened(mark.name) for mark in chart.marks if not isinstance(mark, Image) and mark.name]
    title = f"{chart.title} ({note.lower()})" if note else chart.title
    height = chart.height * _POINTS_PER_PIXEL
    width = height if chart.square else _WIDTH
    labels = _width(label for _, label in chart.y.ticks or ()) + 12
    left = 45 if chart.y.ticks is None else 20 if chart.y.opposite else max(labels, 20)
    beside = labels if chart.y.opposite else _COLOUR_BAR if isinstance(chart.marks[0], Image) else 8
    right = max(beside + (_width(names) + 36 if names else 8), 1.2 * _width([title]) - width)
    bottom = max(_width(label for _, label in chart.x.ticks or ()) + 12, 34, _LEGEND_ROW * len(names) - height + 8)
    size = np.array([left + width + right, bottom + height + 30])
    figure = Figure(figsize=tuple(size / 72))
    axes = figure.add_axes((*np.array([left, bottom]) / size, *np.array([width, height]) / size))
    handles = []
    for mark in chart.marks:
        if isinstance(mark, Image):
            corner, extent = np.array([left + width + 10, bottom + height / 2]), np.array([8, height / 2])
            _image(axes, mark, figure.add_axes((*corner / size, *extent / size)))
        else:
            handle = _bars(axes, mark) if isinstance(mark, Bars) else _series(axes, mark)
            handles += [handle] if mark.name else []
    figure.text(left / size[0], 1 - 14 / size[1], title, weight="bold", size=8)
    _axis(axes, "x", chart.x)
    _axis(axes, "y", chart.y)
    if chart.rule:
        axes.axvline(chart.rule[0], color="#222222", linestyle=":", linewidth=0.8)
        axes.text(chart.rule[0], 1.01, chart.rule[1], transform=axes.get_xaxis_transform(), ha="center", va="bottom")
    for x, y, text in chart.labels:
        axes.text(x, y, text, ha="center", va="center", size=7)
    if names:
        corner = np.array([left + width + beside, bottom + height]) / size
        legend = figure.legend(handles, names, loc="upper left", bbox_to_anchor=tuple(corner))
        for line in legend.get_lines():
            line.set(markersize=5, rasterized=False)
    return figure


def _width(labels: Iterable[str]) -> float:
    """The width of the widest, with room for a viewer's wider font."""
    font, longest = FontProperties(size=_FONT_SIZE), sorted(labels, key=len)[-4:]
    return 1.1 * max((text_to_path.get_text_width_height_descent(text, font, False)[0] for text in longest), default=0)


def _series(axes: Axes, mark: Line | Points) -> Artist:
    colour, variant = mark.style
    if isinstance(mark, Line):
        return axes.plot(mark.x, mark.y, "--" if mark.dashed else "-", color=colour, linewidth=0.6 * mark.width)[0]
    drawn = slice(None) if mark.organisms is None else mark.organisms
    return axes.plot(
        mark.x[drawn],
        mark.y[drawn],
        _MARKERS[variant],
        markersize=mark.size * _POINTS_PER_PIXEL * (0.8 if variant else 1),
        markerfacecolor="none" if mark.hollow else colour,
        markeredgecolor=colour,
        markeredgewidth=0.7 if mark.hollow else 0,
        rasterized=len(mark.x) > _VECTOR_POINTS,
        zorder=2 if mark.style in (SMALLER_CLASSES, NO_CLASS) else 3,
    )[0]


def _bars(axes: Axes, mark: Bars) -> Artist:
    across = mark.positions[:, None] + mark.thickness * np.array([-0.5, -0.5, 0.5, 0.5])
    along = mark.bases[:, None] + mark.lengths[:, None] * np.array([0, 1, 1, 0])
    corners = np.stack([along, across] if mark.horizontal else [across, along], axis=2)
    look: dict[str, Any] = {"facecolor": mark.style.colour, "hatch": _HATCHES[mark.style.variant]}
    axes.add_collection(PolyCollection(list(corners), edgecolor="white", linewidth=0, **look))
    return Patch(edgecolor="white", linewidth=0, **look)


def _image(axes: Axes, mark: Image, scale: Axes) -> None:
    (low, high), side = mark.limits, len(mark.values)
    colours = LinearSegmentedColormap.from_list("", list(mark.colours))
    extent = (0, side, side, 0)
    image = axes.imshow(mark.values, colours, vmin=low, vmax=high, extent=extent, aspect="auto", interpolation="none")
    scale.figure.colorbar(image, cax=scale, label=mark.title).outline.set_visible(False)
    for (row, column), value in np.ndenumerate(mark.values) if mark.numbered else ():
        if np.isfinite(value):
            axes.text(column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", size=6.5)


def _axis(axes: Axes, name: Literal["x", "y"], spec: Axis) -> None:
    axis = axes.xaxis if name == "x" else axes.yaxis
    axis.set_label_text(spec.title)
    if spec.limits:
        axes.set(**{f"{name}lim": spec.limits})
    if spec.log:
        axes.set(**{f"{name}scale": "log"})
        axis.set_minor_locator(NullLocator())
    elif spec.ticks is None:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=spec.whole_numbers, min_n_ticks=1))
    if spec.ticks is None:
        axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        return
    axis.set_ticks([])
    axes.spines["bottom" if name == "x" else "left"].set_visible(bool(spec.title))
    # Plain text takes a fraction of the time that ticks do.
    for position, label in spec.ticks:
        if name == "x":
            axes.text(position, -0.01, label, transform=axes.get_xaxis_transform(), rotation=90, ha="center", va="top")
        else:
            x, side = (1.01, "left") if spec.opposite else (-0.015, "right")
            axes.text(x, position, label, transform=axes.get_yaxis_transform(), ha=side, va="center")
