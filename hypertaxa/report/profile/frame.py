"""What stands above and below the figure's cells. The page and the files show the same drawings of it.

Lengths are in points, on a journal's page of 180 × 230 mm. No type is smaller than 6 points.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hypertaxa.analysis.features import MODULE_PRESENT
from hypertaxa.phylogeny import Phylogeny
from hypertaxa.report.canvas import Canvas, painted
from hypertaxa.report.lettering import shortened, text_width, widest
from hypertaxa.report.profile.columns import View
from hypertaxa.report.profile.tracks import Classes, Numbers, Track

PAGE_WIDTH = 510
PAGE_HEIGHT = 652
EDGE = 4
CELLS_LEFT = 192
TYPE = 6
SOFT_INK = "#68717F"
SHARP = {"shape_rendering": "crispEdges"}  # Or seams would show between cells.
LEVELS = 10  # Shares are drawn in tenths.
PREDICTED = "#F5921E"
_RAMP = ("#F2F4F7", "#D3E3EE", "#A3C6DD", "#5C9AC4", "#16497C")
SHADES = [f"#{rgb.tobytes().hex()}" for rgb in painted(np.arange(LEVELS + 1.0), (0, LEVELS), _RAMP)]

_WIDEST_COLUMN = 40
_TITLE_HEIGHT = 20
_TREE_HEIGHT = 54
_KEY_HEIGHT = 44
_KEY_STEP = 8
_TRACK = 7
_BAR_TRACK = 11
_GAP = 1.5
_LINE = 8.5
_SWATCH = 6
_ENTRIES_LEFT = 62
_LONGEST_TITLE = 30
_BRANCH = "#39414D"
_BAR = "#7D8794"


def column_width(view: View) -> float:
    return min((PAGE_WIDTH - EDGE - CELLS_LEFT) / view.count, _WIDEST_COLUMN)


def draw_head(canvas: Canvas, view: View, tracks: Sequence[Track]) -> float:
    """The title, the key, the tree, the columns' names and the tracks. Returns where they end."""
    canvas.text(EDGE, 9, canvas.title, font_size=8, font_weight="bold")
    _draw_key(canvas, view, _TITLE_HEIGHT + 4)
    y: float = _TITLE_HEIGHT
    if view.tree is not None:
        _draw_tree(canvas, view, view.tree, y)
        y += _TREE_HEIGHT + _GAP
    y += widest(view.labels, TYPE) + 2 * _GAP if view.labels else 0
    # The tracks' names stand under the key.
    y = max(y, _TITLE_HEIGHT + _KEY_HEIGHT)
    for column, label in enumerate(view.labels):
        canvas.text(_middle(view, column), y - 2, label, angle=-90, font_size=TYPE)
    for track in tracks:
        height = _TRACK if isinstance(track, Classes) else _BAR_TRACK
        canvas.text(CELLS_LEFT - EDGE, y + height / 2, _track_title(track), text_anchor="end", font_size=TYPE)
        if isinstance(track, Classes):
            _draw_classes(canvas, view, track, y)
        else:
            _draw_numbers(canvas, view, track, y)
        y += height + _GAP
    return y


def draw_foot(canvas: Canvas, view: View, tracks: Sequence[Track], top: float) -> float:
    """The tracks' legends, and the notes. Returns where they end."""
    y = top + _LINE + EDGE
    for track in tracks:
        if isinstance(track, Classes):
            y = _draw_legend(canvas, track, y) + _LINE + _GAP
    line = ""
    for word in " ".join(view.notes).split():
        if text_width(f"{line} {word}", TYPE) > PAGE_WIDTH - 2 * EDGE:
            canvas.text(EDGE, y, line, font_size=TYPE, fill=SOFT_INK)
            line = ""
            y += _LINE
        line = f"{line} {word}".lstrip()
    if line:
        canvas.text(EDGE, y, line, font_size=TYPE, fill=SOFT_INK)
        y += _LINE
    return y


def fitted(text: str, width: float, size: float = TYPE) -> str:
    """The text, cut at its end if it is wider than that."""
    if text_width(text, size) <= width:
        return text
    while text_width(f"{text}…", size) > width:
        text = text[:-1]
    return f"{text.rstrip(' ,(…')}…"


def _middle(view: View, column: float) -> float:
    return CELLS_LEFT + (column + 0.5) * column_width(view)


def _draw_key(canvas: Canvas, view: View, top: float) -> None:
    seen = f"Genomes with {MODULE_PRESENT:.0%} of the steps or more" if view.pooled else "Steps seen"
    predicted = "Further genomes, if predictions are right" if view.pooled else "Further steps predicted, not seen"
    canvas.text(EDGE, top, seen, font_size=TYPE)
    for level, shade in enumerate(SHADES):
        canvas.rectangles(EDGE + level * _KEY_STEP, top + 5, _KEY_STEP, _SWATCH, fill=shade, **SHARP)
    for share, anchor in (0, "start"), (0.5, "middle"), (1, "end"):
        x = EDGE + share * len(SHADES) * _KEY_STEP
        canvas.text(x, top + 16, f"{share:.0%}", text_anchor=anchor, font_size=TYPE, fill=SOFT_INK)
    y = top + 25
    lefts = EDGE + np.arange(3) * _KEY_STEP
    heights = _SWATCH * np.array([0.2, 0.5, 1])
    canvas.rectangles(lefts, y, _KEY_STEP - 1, _SWATCH, fill=SHADES[0])
    canvas.rectangles(lefts, y + _SWATCH - heights, _KEY_STEP - 1, heights, fill=PREDICTED)
    canvas.text(EDGE + 3 * _KEY_STEP + 2, y + _SWATCH / 2, predicted, font_size=TYPE)


def _draw_tree(canvas: Canvas, view: View, tree: Phylogeny, top: float) -> None:
    parents = tree.parents
    depths = (tree if tree.lengths.any() else replace(tree, lengths=np.ones(len(parents)))).depths()
    x = tree.positions([_middle(view, int(label)) for label in tree.organisms])
    y = top + _TREE_HEIGHT * depths / (max(depths) or 1)

    bottom = top + _TREE_HEIGHT
    tips = tree.tips
    thickness = float(np.clip(column_width(view) / 5, 0.3, 0.6))
    leaders = map("M{:.2f} {:.1f}V{:.1f}".format, x[tips], y[tips], np.full(len(tips), bottom))
    canvas.path("".join(leaders), fill="none", stroke="#DDE1E7", stroke_width=f"{thickness:.2f}")
    branches = map("M{:.2f} {:.1f}V{:.1f}H{:.2f}".format, x[1:], y[1:], y[parents[1:]], x[parents[1:]])
    canvas.path("".join(branches), fill="none", stroke=_BRANCH, stroke_width=f"{thickness:.2f}")
    _note(canvas, bottom - 4, fitted(view.tree_title, CELLS_LEFT - 2 * EDGE))
    if tree.lengths.any():
        _draw_scale(canvas, max(depths), bottom - 12)


def _draw_scale(canvas: Canvas, depth: float, bottom: float) -> None:
    """A bar of a round length, up to a third of the tree's depth."""
    magnitude = 10 ** np.floor(np.log10(depth / 3))
    length = max(factor * magnitude for factor in (1, 2, 5) if factor == 1 or factor * magnitude <= depth / 3)
    top = bottom - _TREE_HEIGHT * length / depth
    x = CELLS_LEFT - EDGE
    canvas.line([x - 2, x, x, x - 2], [top, top, bottom, bottom], stroke=SOFT_INK, stroke_width=0.5)
    _note(canvas, (top + bottom) / 2, f"{length:g}", x - EDGE)


def _note(canvas: Canvas, y: float, text: str, right: float = CELLS_LEFT - EDGE) -> None:
    canvas.text(right, y, text, text_anchor="end", font_size=TYPE, fill=SOFT_INK)


def _track_title(track: Track) -> str:
    title = shortened(track.title, _LONGEST_TITLE)
    if isinstance(track, Classes):
        return title
    low, high = (f"{limit:,.0f}" if abs(limit) >= 100 else f"{limit:.3g}" for limit in track.limits)
    return f"{title} ({low} to {high}{track.unit})"


def _draw_classes(canvas: Canvas, view: View, track: Classes, top: float) -> None:
    """A column of several genomes is divided among their classes."""
    shares = view.means(track.codes[:, None] == np.arange(len(track.entries)))
    tops = top + _TRACK * (shares.cumsum(axis=1) - shares)
    width = column_width(view)
    for code, (_, style) in enumerate(track.entries):
        columns = np.flatnonzero(shares[:, code])
        heights = _TRACK * shares[columns, code]
        fill = canvas.fill(*style)
        canvas.rectangles(CELLS_LEFT + width * columns, tops[columns, code], cell_width(view), heights, fill=fill)


def _draw_numbers(canvas: Canvas, view: View, track: Numbers, top: float) -> None:
    is_known = ~np.isnan(track.values)
    low, high = track.limits
    sums, known = view.means(np.column_stack([np.where(is_known, track.values - low, 0), is_known])).T
    columns = np.flatnonzero(known)
    heights = _BAR_TRACK * np.clip(sums[columns] / known[columns] / (high - low), 0, 1)
    lefts = CELLS_LEFT + column_width(view) * columns
    canvas.rectangles(lefts, top, cell_width(view), _BAR_TRACK, fill=SHADES[0])
    canvas.rectangles(lefts, top + _BAR_TRACK - heights, cell_width(view), heights, fill=_BAR)


def cell_width(view: View) -> float:
    """Columns that are wide enough to be named have a gap between them."""
    return column_width(view) - (0.8 if view.labels else 0)


def _draw_legend(canvas: Canvas, track: Classes, y: float) -> float:
    """Returns the height of its last line on the canvas."""
    canvas.text(EDGE, y, fitted(track.title, (_ENTRIES_LEFT - 2 * EDGE) / 1.1), font_size=TYPE, font_weight="bold")
    x: float = _ENTRIES_LEFT
    for name, style in track.entries:
        text = shortened(name, _LONGEST_TITLE)
        width = _SWATCH + 2 + text_width(text, TYPE)
        if x + width > PAGE_WIDTH - EDGE:
            x = _ENTRIES_LEFT
            y += _LINE
        canvas.rectangles(x, y - _SWATCH / 2, _SWATCH, _SWATCH, fill=canvas.fill(*style))
        canvas.text(x + _SWATCH + 2, y, text, font_size=TYPE)
        x += width + _SWATCH + 1
    return y
