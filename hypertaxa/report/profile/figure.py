"""The figure for the paper: genomes against modules.

The page lets the reader choose the modules, so figure.js draws the rows again, from the same levels and lengths.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.contrast import DISCOVERY
from hypertaxa.report.canvas import Canvas
from hypertaxa.report.lettering import text_width, widest
from hypertaxa.report.profile import frame
from hypertaxa.report.profile.columns import MOST_COLUMNS, View, views
from hypertaxa.report.profile.frame import CELLS_LEFT, EDGE, LEVELS, PAGE_HEIGHT, PAGE_WIDTH, SOFT_INK, TYPE
from hypertaxa.report.profile.modules import PROCESSES
from hypertaxa.report.profile.phrases import module_title
from hypertaxa.report.profile.shares import Shares, module_shares
from hypertaxa.report.profile.tracks import GROUP, Track, tracks
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study

_ROW = 7.2
_CELL = 6.5
_HEADING = 10
_STEMS = {"groups": "modules-by-group", "values": "modules-by-your-groups"}
_FIRST_KIND = "Energy metabolism"
_NEVER_WHOLE = 0.2  # The weight of a module that no genome has whole: its steps mostly serve other pathways.


@dataclass(frozen=True, eq=False)
class _Panel:
    """A view with its cells, modules × columns, in `LEVELS`. `ranked` has the modules' rows, the most telling first."""

    view: View
    tracks: list[Track]
    seen: NDArray[np.uint8]
    predicted: NDArray[np.uint8]
    ranked: NDArray[np.intp]
    head: Canvas
    foot: Canvas

    @property
    def room(self) -> float:
        """The height that the page has left for rows."""
        return PAGE_HEIGHT - self.head.height - self.foot.height


def build(study: Study) -> Content | None:
    if "modules" not in study.tables:
        return None
    shares = module_shares(study)
    rows = _module_rows(shares)
    if rows.empty:
        raise NotApplicable("No genome has a step of any module.")
    strips = tracks(study)
    panels = [_panel(study, view, shares, rows, strips) for view in views(study)]
    stems = {panels[0].view.key: "modules-by-genome", **_STEMS}
    return Content(
        how="A column is a genome or a group, and a row a module. Blue is what was seen. Orange is predicted from "
        "similar genomes, and was not seen. Point at a cell for its genes, and click it for the genome. "
        + (f"Past {MOST_COLUMNS} genomes, neighbours share a column. " if len(study.cohort) > MOST_COLUMNS else "")
        + "`figures/` has the figure for a page of 180 × 230 mm.",
        variables={
            "views": [(panel.view.key, panel.view.title) for panel in panels],
            "kinds": list(dict.fromkeys(rows["kind"])),
        },
        data={
            "rows": rows.assign(module_index=rows.index),
            "views": [_for_page(panel) for panel in panels],
            "layout": {
                "width": PAGE_WIDTH,
                "edge": EDGE,
                "left": CELLS_LEFT,
                "titlesLeft": _titles_left(rows["id"].tolist()),
                "row": _ROW,
                "cell": _CELL,
                "heading": _HEADING,
                "type": TYPE,
                "softInk": SOFT_INK,
                "shades": frame.SHADES,
                "predicted": frame.PREDICTED,
            },
        },
        drawings={stems[panel.view.key]: _whole(panel, rows) for panel in panels if panel.view.key in stems},
    )


def _module_rows(shares: Shares) -> pd.DataFrame:
    """The modules of which a step was seen, as they are drawn. The index is that of `shares.modules`."""
    modules = shares.modules[shares.modules["mean_share"] > 0]
    # KEGG numbered its modules from the central pathways outwards, so the kinds come as they are first met.
    places = np.where(modules["kind"] == _FIRST_KIND, -1, pd.factorize(modules["kind"])[0])
    modules = modules.assign(place=places).sort_values(["place", "category", "module"])
    ids = modules["module"].tolist()
    room = CELLS_LEFT - EDGE - _titles_left(ids)
    titles = [_title(name, room) for name in modules["name"]]
    return pd.DataFrame({"id": ids, "title": titles, "kind": modules["kind"]}, modules.index)


def _title(name: str, room: float) -> str:
    return frame.fitted(module_title(name, lambda title: text_width(title, TYPE) <= room), room)


def _titles_left(ids: list[str]) -> float:
    return EDGE + widest(ids, TYPE) + 3


def _panel(study: Study, view: View, shares: Shares, rows: pd.DataFrame, strips: list[Track]) -> _Panel:
    if view.pooled:
        seen = view.means(shares.present)
        predicted = view.means(shares.present_if_predicted) - seen
    else:
        seen = view.means(shares.seen)
        predicted = view.means(shares.predicted)
    seen_levels = np.rint(LEVELS * seen)
    predicted_levels = np.rint(LEVELS * predicted)
    if not view.pooled and view.count == len(study.cohort):
        # Rounding must not make a genome's module look whole or absent, or hide a prediction.
        seen_levels = np.clip(seen_levels, seen > 0, LEVELS - (seen < 1))
        predicted_levels = np.maximum(predicted_levels, predicted > 0)

    if view.pooled and view.key != "groups":
        strips = [track for track in strips if track.title != GROUP]
    title = f"Modules of {view.title}{' (simulated data)' if study.cohort.origin.simulated else ''}"
    head = Canvas(PAGE_WIDTH, 0, title)
    head.height = np.ceil(frame.draw_head(head, view, strips))
    foot = Canvas(PAGE_WIDTH, 0, title)
    foot.height = np.ceil(frame.draw_foot(foot, view, strips, 0))
    worth = _worth(study, view, shares, seen if view.pooled else shares.seen)
    return _Panel(
        view,
        strips,
        seen_levels.T[rows.index].astype(np.uint8),
        predicted_levels.T[rows.index].astype(np.uint8),
        np.argsort(-worth[rows.index], kind="stable"),
        head,
        foot,
    )


def _worth(study: Study, view: View, shares: Shares, seen: NDArray[np.float32]) -> NDArray[np.float64]:
    """How much each module varies. Well-known processes, or the contrast's discoveries, come before all others."""
    modules = shares.modules
    steps = modules["steps"].to_numpy()
    is_whole = modules["whole"].to_numpy() > 0
    worth = seen.var(axis=0) * steps / (steps + 2) * np.where(is_whole, 1, _NEVER_WHOLE)
    if view.key == "values":
        markers = study.tables["contrast_markers"]
        return worth + modules["module"].isin(markers["feature"][markers["q"] < DISCOVERY]).to_numpy()
    is_visible = view.means(shares.present).max(axis=0) >= 0.5
    return worth + (modules["module"].isin(PROCESSES).to_numpy() & is_whole & is_visible)


def _for_page(panel: _Panel) -> dict[str, Any]:
    view = panel.view
    return {
        "key": view.key,
        "title": panel.head.title,
        "pooled": view.pooled,
        "labels": list(view.labels),
        "columnOf": (view.column_of + 1).astype(np.uint16),
        "count": view.count,
        "columnWidth": frame.column_width(view),
        "cellWidth": frame.cell_width(view),
        "room": panel.room,
        "ranked": panel.ranked,
        "seen": panel.seen,
        "predicted": panel.predicted,
        "head": panel.head.svg().decode(),
        "foot": panel.foot.svg().decode(),
    }


def _fitting(panel: _Panel, kinds: list[str]) -> list[int]:
    """The most telling rows that fit the page, in the order in which they are drawn."""
    chosen: list[int] = []
    headed = set()
    for row in panel.ranked.tolist():
        headed.add(kinds[row])
        if _ROW * (len(chosen) + 1) + _HEADING * len(headed) > panel.room:
            break
        chosen.append(row)
    return sorted(chosen)


def _whole(panel: _Panel, rows: pd.DataFrame) -> bytes:
    view = panel.view
    canvas = Canvas(PAGE_WIDTH, 0, panel.head.title)
    frame.draw_head(canvas, view, panel.tracks)
    kinds = rows["kind"].tolist()
    chosen = _fitting(panel, kinds)
    titles_left = _titles_left(rows["id"].tolist())
    tops = []
    y = panel.head.height
    for index, row in enumerate(chosen):
        if not index or kinds[row] != kinds[chosen[index - 1]]:
            y += _HEADING
            canvas.text(EDGE, y - _ROW / 2, kinds[row], font_size=TYPE, font_weight="bold")
        canvas.text(EDGE, y + _CELL / 2, rows["id"].iloc[row], font_size=TYPE, fill=SOFT_INK)
        canvas.text(titles_left, y + _CELL / 2, rows["title"].iloc[row], font_size=TYPE)
        tops.append(y)
        y += _ROW
    _draw_cells(canvas, view, panel.seen[chosen], panel.predicted[chosen], np.array(tops))
    canvas.height = frame.draw_foot(canvas, view, panel.tracks, y)
    return canvas.svg()


def _draw_cells(canvas: Canvas, view: View, seen: NDArray, predicted: NDArray, tops: NDArray) -> None:
    """A prediction is a bar over the foot of its cell, so that it also stands out in grey print."""
    lefts = CELLS_LEFT + frame.column_width(view) * np.arange(view.count)
    width = frame.cell_width(view)
    for level, shade in enumerate(frame.SHADES):
        rows, columns = np.nonzero(seen == level)
        canvas.rectangles(lefts[columns], tops[rows], width, _CELL, fill=shade, **frame.SHARP)
    rows, columns = np.nonzero(predicted)
    heights = _CELL / LEVELS * predicted[rows, columns]
    bars = lefts[columns], tops[rows] + _CELL - heights, width, heights
    canvas.rectangles(*bars, fill=frame.PREDICTED, **frame.SHARP)


SECTION = Section("figure", "Genomes and modules", build, order=5, analysis="modules")
