"""A chart as an SVG file whose text can be edited. Lengths are in points."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hypertaxa.report.canvas import FONT_SIZE, INK, Canvas, painted
from hypertaxa.report.chart import Axis, Bars, Chart, Image, Label, Line, Points
from hypertaxa.report.colours import BACKGROUND_STYLES
from hypertaxa.report.labels import LABEL_SIZE
from hypertaxa.report.lettering import shortened, text_width, widest

_POINTS_PER_PIXEL = 0.65
_PAGE_WIDTH = 510  # 180 mm, which fits a journal's page.
_PLOT_WIDTH = 270
_LEAST_PLOT_WIDTH = 120
_TITLE_SIZE = 8
_TOP_MARGIN = 32
_EDGE = 8  # The margin of a side that holds nothing.
_NUMBERS_LEFT = 45
_NUMBERS_BELOW = 34
_TICK = 3
_LEGEND_ROW = 11
_LEGEND_KEY = 20
_COLOUR_BAR = 56
_MOST_TICKS = 6


@dataclass(frozen=True)
class _Scale:
    """Maps an axis's `limits` to its `ends` on the canvas."""

    limits: tuple[float, float]
    ends: tuple[float, float]
    log: bool = False

    def __call__(self, values: ArrayLike) -> NDArray[np.float64]:
        given = np.asarray(values, float)
        first, last = self.limits
        if self.log:
            shares = np.log(np.where(given > 0, given, np.nan) / first) / math.log(last / first)
        else:
            shares = (given - first) / (last - first)
        return self.ends[0] + shares * (self.ends[1] - self.ends[0])


def svg(chart: Chart, *, simulated: bool = False) -> bytes:
    """The chart with its title and its legend, no wider than a journal's page."""
    caveat = " (simulated data)" if simulated else ""
    named = [mark for mark in chart.marks if not isinstance(mark, Image) and mark.name]
    height = chart.height * _POINTS_PER_PIXEL
    left, beside, below = _margins(chart)
    legend_width = widest((shortened(mark.name) for mark in named), FONT_SIZE) + _LEGEND_KEY if named else 0
    room = max(_PAGE_WIDTH - left - beside - _EDGE, _LEAST_PLOT_WIDTH)
    width = min(height if chart.square else _PLOT_WIDTH, room)
    if chart.square:
        height = width
    right = left + width + beside
    bottom = _TOP_MARGIN + height + below
    keys = _legend_positions(len(named), legend_width, right, bottom)
    heading = _fitted(chart.title, caveat)
    canvas = Canvas(
        max(right, _EDGE + _bold_width(heading), *(key_left + legend_width for key_left, _ in keys)) + _EDGE,
        max([bottom, *(middle + _LEGEND_ROW / 2 + _EDGE for _, middle in keys)]),
        chart.title + caveat,
    )
    x = _Scale(_limits(chart, "x"), (left, left + width), chart.x.log)
    y = _Scale(_limits(chart, "y"), (_TOP_MARGIN + height, _TOP_MARGIN), chart.y.log)

    canvas.text(_EDGE, 11, heading, font_weight="bold", font_size=_TITLE_SIZE)
    for mark in sorted(chart.marks, key=lambda mark: not _is_background(mark)):
        _draw_mark(canvas, mark, x, y)
    _draw_x_axis(canvas, chart.x, x, y)
    _draw_y_axis(canvas, chart.y, x, y)
    if chart.rule:
        position = float(x(chart.rule[0]))
        canvas.line(position, y.ends, stroke_dasharray="1 2")
        canvas.text(position, _TOP_MARGIN - 6, chart.rule[1], text_anchor="middle")
    for label in chart.labels:
        _draw_label(canvas, label, x, y)
    for mark, key in zip(named, keys, strict=True):
        _draw_legend_entry(canvas, mark, *key)
    return canvas.svg()


def _legend_positions(count: int, entry_width: float, right: float, bottom: float) -> list[tuple[float, float]]:
    """Each entry's left end and middle: to the right of the chart if the page has room, and else in rows below it."""
    if not count or right + entry_width + _EDGE <= _PAGE_WIDTH:
        return [(right, _TOP_MARGIN + _LEGEND_ROW * (row + 0.5)) for row in range(count)]
    columns = int((_PAGE_WIDTH - 2 * _EDGE) // entry_width)
    places = (divmod(entry, columns) for entry in range(count))
    return [(_EDGE + entry_width * column, bottom + _LEGEND_ROW * (row + 0.5)) for row, column in places]


def _bold_width(title: str) -> float:
    return 1.1 * text_width(title, _TITLE_SIZE)


def _fitted(title: str, caveat: str) -> str:
    """A title may hold the user's names, which can be of any length. The caveat after it is never cut."""
    fitted = title
    while _bold_width(fitted + caveat) > _PAGE_WIDTH - 2 * _EDGE:
        fitted = shortened(title, int(0.95 * len(fitted)))
    return fitted + caveat


def _margins(chart: Chart) -> tuple[float, float, float]:
    """To the left of the plotting area, between it and the legend, and below it."""
    row_labels = widest((label for _, label in chart.y.ticks or ()), FONT_SIZE) + 2 * _EDGE
    column_labels = widest((label for _, label in chart.x.ticks or ()), FONT_SIZE) + 2 * _EDGE
    below = max(column_labels, _NUMBERS_BELOW)
    beside = _COLOUR_BAR if any(isinstance(mark, Image) for mark in chart.marks) else 2 * _EDGE
    if chart.y.ticks is None:
        return _NUMBERS_LEFT, beside, below
    if chart.y.opposite:
        return 2 * _EDGE, row_labels, below
    return row_labels + (_EDGE if chart.y.title else 0), beside, below


def _limits(chart: Chart, direction: str) -> tuple[float, float]:
    """The axis's own, or else those that hold every mark."""
    axis: Axis = getattr(chart, direction)
    if axis.limits and axis.limits[0] != axis.limits[1]:
        return axis.limits
    values = np.concatenate([np.empty(0), *(_extent(mark, direction) for mark in chart.marks)])
    values = values[np.isfinite(values) & ((values > 0) | (not axis.log))]
    low, high = (values.min(), values.max()) if len(values) else (1.0, 1.0)
    if axis.log:
        return 10.0 ** math.floor(math.log10(low)), 10.0 ** (math.floor(math.log10(high)) + 1)
    padding = 0.04 * (high - low) or 0.5
    return low - padding, high + padding


def _extent(mark: Line | Points | Bars | Image, direction: str) -> NDArray[np.float64]:
    if isinstance(mark, Image):
        return np.array([0.0, len(mark.values)])
    if not isinstance(mark, Bars):
        return getattr(mark, direction)
    if mark.horizontal == (direction == "x"):
        return np.append(mark.bases, mark.bases + mark.lengths)
    return np.append(mark.positions - mark.thickness / 2, mark.positions + mark.thickness / 2)


def _is_background(mark: Line | Points | Bars | Image) -> bool:
    return isinstance(mark, Points) and mark.style in BACKGROUND_STYLES


def _draw_mark(canvas: Canvas, mark: Line | Points | Bars | Image, x: _Scale, y: _Scale) -> None:
    if isinstance(mark, Line):
        _draw_line(canvas, mark, x(mark.x), y(mark.y))
    elif isinstance(mark, Points):
        drawn = np.flatnonzero(np.isfinite(mark.x + mark.y)) if mark.organisms is None else mark.organisms
        _draw_points(canvas, mark, x(mark.x[drawn]), y(mark.y[drawn]), mark.size * _POINTS_PER_PIXEL)
    elif isinstance(mark, Bars):
        _draw_bars(canvas, mark, x, y)
    else:
        _draw_image(canvas, mark, x, y)


def _draw_line(canvas: Canvas, mark: Line, x: ArrayLike, y: ArrayLike) -> None:
    dashes = "4 2" if mark.dashed else "none"
    canvas.line(x, y, stroke=mark.style.colour, stroke_width=f"{0.6 * mark.width:.2f}", stroke_dasharray=dashes)


def _draw_points(canvas: Canvas, mark: Points, x: ArrayLike, y: ArrayLike, size: float) -> None:
    colour, variant = mark.style
    if mark.hollow:
        canvas.shapes(x, y, size, variant, fill="none", stroke=colour, stroke_width=0.8)
    else:
        canvas.dots(x, y, size, variant, colour)


def _draw_bars(canvas: Canvas, mark: Bars, x: _Scale, y: _Scale) -> None:
    across = [mark.positions - mark.thickness / 2, mark.positions + mark.thickness / 2]
    along = [mark.bases, mark.bases + mark.lengths]
    left, right = x(along if mark.horizontal else across)
    bottom, top = y(across if mark.horizontal else along)
    canvas.rectangles(left, top, right - left, bottom - top, fill=canvas.fill(*mark.style))


def _draw_image(canvas: Canvas, mark: Image, x: _Scale, y: _Scale) -> None:
    side = len(mark.values)
    left, right = x([0, side])
    top, bottom = y([0, side])
    canvas.image(left, top, right - left, bottom - top, painted(mark.values, mark.limits, mark.colours))
    if mark.numbered:
        columns = x(np.arange(side) + 0.5)
        rows = y(np.arange(side) + 0.5)
        for row, column in np.argwhere(np.isfinite(mark.values)):
            number = f"{mark.values[row, column]:.2f}"
            canvas.text(columns[column], rows[row], number, text_anchor="middle", font_size=6.5)
    _draw_colour_bar(canvas, mark, x.ends[1] + _EDGE, top, (bottom - top) / 2)


def _draw_colour_bar(canvas: Canvas, mark: Image, left: float, top: float, height: float) -> None:
    low, high = mark.limits
    shades = np.linspace(high, low, 64)[:, None]
    canvas.image(left, top, _EDGE, height, painted(shades, mark.limits, mark.colours))
    scale = _Scale(mark.limits, (top + height, top))
    for value in _round_numbers(scale, whole=False):
        canvas.text(left + _EDGE + _TICK, float(scale(value)), f"{value:,g}")
    canvas.text(left + _COLOUR_BAR - 2 * _EDGE, top + height / 2, mark.title, angle=-90, text_anchor="middle")


def _draw_x_axis(canvas: Canvas, axis: Axis, x: _Scale, y: _Scale) -> None:
    bottom = y.ends[0]
    if axis.ticks is None:
        for value in _round_numbers(x, axis.whole_numbers):
            canvas.line(x(value), [bottom, bottom + _TICK])
            canvas.text(float(x(value)), bottom + _TICK + 6, f"{value:,g}", text_anchor="middle")
    for position, label in axis.ticks or ():
        canvas.text(float(x(position)), bottom + _TICK, label, angle=-90, text_anchor="end")
    if axis.ticks is None or axis.title:
        canvas.line(x.ends, bottom)
    if axis.title:
        drop = 22 if axis.ticks is None else widest((label for _, label in axis.ticks), FONT_SIZE) + 10
        canvas.text(sum(x.ends) / 2, bottom + drop, axis.title, text_anchor="middle")


def _draw_y_axis(canvas: Canvas, axis: Axis, x: _Scale, y: _Scale) -> None:
    left, right = x.ends
    if axis.ticks is None:
        for value in _round_numbers(y, axis.whole_numbers):
            canvas.line([left - _TICK, left], y(value))
            canvas.text(left - _TICK - 2, float(y(value)), f"{value:,g}", text_anchor="end")
    for position, label in axis.ticks or ():
        if axis.opposite:
            canvas.text(right + _TICK, float(y(position)), label)
        else:
            canvas.text(left - _TICK, float(y(position)), label, text_anchor="end")
    if axis.ticks is None or axis.title:
        canvas.line(left, y.ends)
    if axis.title:
        canvas.text(_EDGE + 2, sum(y.ends) / 2, axis.title, angle=-90, text_anchor="middle")


def _round_numbers(scale: _Scale, whole: bool) -> list[float]:
    """Where ticks go: at powers of ten, or at a few multiples of 1, 2 or 5 times such a power."""
    low, high = sorted(scale.limits)
    if scale.log:
        return [10.0**power for power in range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)]
    least_step = max((high - low) / _MOST_TICKS, 1 if whole else 0)
    magnitude = 10.0 ** math.floor(math.log10(least_step))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= least_step)
    slack = 1e-9  # 0.3 / 0.1 is not quite 3.
    return [step * count for count in range(math.ceil(low / step - slack), math.floor(high / step + slack) + 1)]


def _draw_label(canvas: Canvas, label: Label, x: _Scale, y: _Scale) -> None:
    point = np.array([x(label.x), y(label.y)])
    to_points = _POINTS_PER_PIXEL * np.array([1, -1])
    centre = point + to_points * label.centre
    end = point + to_points * label.line_end
    size = _POINTS_PER_PIXEL * LABEL_SIZE
    width = text_width(label.text, size)
    canvas.line([point[0], end[0]], [point[1], end[1]], stroke=INK, stroke_width=0.45)
    canvas.rectangles(centre[0] - width / 2, centre[1] - size / 2, width, size, fill="white", fill_opacity=0.8)
    canvas.text(centre[0], centre[1], label.text, text_anchor="middle", font_size=round(size, 1))


def _draw_legend_entry(canvas: Canvas, mark: Line | Points | Bars, left: float, middle: float) -> None:
    key_width = _LEGEND_KEY - _EDGE
    if isinstance(mark, Line):
        _draw_line(canvas, mark, [left, left + key_width], middle)
    elif isinstance(mark, Points):
        _draw_points(canvas, mark, left + key_width / 2, middle, 6)
    else:
        canvas.rectangles(left, middle - 3.5, key_width, 7, fill=canvas.fill(*mark.style))
    canvas.text(left + key_width + 4, middle, shortened(mark.name))
