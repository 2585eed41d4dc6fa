"""The map of the organisms."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hypertaxa.analysis.umap import MIN_DIST, N_NEIGHBOURS
from hypertaxa.errors import listed
from hypertaxa.report.chart import Axis, Chart, Points
from hypertaxa.report.colouring import categories_at, coloured_by, colouring
from hypertaxa.report.colours import BACKGROUND_STYLES, INK
from hypertaxa.report.labels import place_labels
from hypertaxa.report.neighbourhoods import adrift_rows
from hypertaxa.report.organisms import NAMED_ORGANISMS, map_positions, marked_rows, short_names
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study

NAMED_GENOMES = 12  # Up to this many of the user's own are named in a large cohort.
_FILLED_SHARE = 0.9
_RING_SIZE = 13
_LONGEST_NAME = 30
_NAMED_ADRIFT = 5
_ADRIFT_SIGN = "(?)"


def build(study: Study) -> Content:
    n = len(study.cohort)
    marked = marked_rows(study.cohort)
    how = "UMAP: each point is an organism, and near points have a similar metabolism. Gaps between islands mean little"
    how += ", and with so few organisms the tree is the better guide." if n <= NAMED_ORGANISMS else "."
    how += " Hover for a name, click for its neighbours, and drag to zoom."
    if n <= NAMED_ORGANISMS:
        named_rows = np.arange(n)
    elif len(marked) <= NAMED_GENOMES:
        named_rows = marked
    else:
        named_rows = marked[:0]
        how += " Your genomes have a ring, and are too many to name."
    settings = f"{min(N_NEIGHBOURS, n)} neighbours, minimum distance {MIN_DIST}, seed {study.provenance.get('seed', 0)}"
    return Content(
        how + _on_those_adrift(study),
        methods=[f"Distances were drawn with UMAP ({settings})."],
        charts={"umap": [chart for method in study.featured for chart in _charts(study, method, named_rows)]},
    )


def _on_those_adrift(study: Study) -> str:
    rows = np.unique(np.concatenate([adrift_rows(study, method) for method in study.featured]))
    if not len(rows):
        return ""
    names = listed((study.display_name(study.cohort.organisms[row]) for row in rows), _NAMED_ADRIFT)
    return (
        " An organism with too few genes, or near to no other, still gets a place, which means nothing. A label then "
        f"ends in “{_ADRIFT_SIGN}”. By one method or more, that holds for {names}."
    )


def _labelled(study: Study, method: str, rows: NDArray[np.intp]) -> list[tuple[str, int]]:
    names = short_names(study, _LONGEST_NAME)
    for row in adrift_rows(study, method):
        names[row] += f" {_ADRIFT_SIGN}"
    return [(names[row], row) for row in rows.tolist()]


def _charts(study: Study, method: str, named_rows: NDArray[np.intp]) -> Iterator[Chart]:
    n = len(study.cohort)
    named = _labelled(study, method, named_rows)
    point_size = float(np.clip(28 / n**0.2, 4, 11))
    # The map grows with its points, and with the names that need room on it.
    side = int(np.clip(300 + 25 * max(n**0.5, len(named)), 380, 640))
    # In pixels, where labels are measured.
    points = side * (0.5 + _FILLED_SHARE * (map_positions(study, method) - 0.5))
    x, y = points.T
    rings = []
    if len(marked := marked_rows(study.cohort)):
        rings.append(Points(x, y, INK, "Your genomes", max(point_size + 6, _RING_SIZE), hollow=True, organisms=marked))
    every_name = place_labels(points, named, {}, side) if n <= NAMED_ORGANISMS else []
    for level in colouring(study).levels:
        categories = categories_at(study, method, level)
        dots = [Points(x, y, style, name, point_size, organisms=members) for name, style, members in categories]
        classes = {name: members for name, style, members in categories if style not in BACKGROUND_STYLES}
        yield Chart(
            f"umap-{method}-{level}",
            f"{method}: UMAP of {n:,} organisms, coloured by {coloured_by(study, level)}",
            dots + rings,
            Axis("UMAP 1", (0, side), ()),
            Axis("UMAP 2", (0, side), ()),
            when={"method": method, "level": level},
            height=side,
            square=True,
            labels=every_name or place_labels(points, named, classes, side),
            pinned=True,
            saved=level in (*study.scored_levels, colouring(study).opening_level),
        )


SECTION = Section("umap", "Map of the organisms", build, "organisms", order=10)
