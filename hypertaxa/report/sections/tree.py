"""Ward's dendrogram."""

import numpy as np

from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.heat_map import leaf_positions
from hypertaxa.phylogeny import Phylogeny
from hypertaxa.report.chart import Axis, Chart, Line, Mark, Points
from hypertaxa.report.colouring import categories_at, coloured_by, colouring
from hypertaxa.report.colours import INK
from hypertaxa.report.lettering import shortened
from hypertaxa.report.organisms import marked_rows, short_names
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study

MOST_LEAVES = 300
_ROW_HEIGHT = 14


def build(study: Study) -> Content:
    if len(study.cohort) > MOST_LEAVES:
        raise NotApplicable(
            f"A tree of more than {MOST_LEAVES} organisms is too long to read here. The folder trees/ has each "
            "method's tree in Newick, for a viewer such as iTOL."
        )
    return Content(charts={"tree": [chart for method in study.featured for chart in _charts(study, method)]})


def _charts(study: Study, method: str) -> list[Chart]:
    n = len(study.cohort)
    linkage = study.results[method]["linkage"]
    rows = leaf_positions(linkage).astype(float)
    branches = _branches(Phylogeny.from_linkage(linkage, study.cohort.organisms))
    top = float(linkage["height"].max()) or 1.0
    tips = np.zeros(n)
    names = short_names(study)
    charts = []
    for level in colouring(study).levels:
        marks: list[Mark] = [branches]
        for name, style, members in categories_at(study, method, level):
            marks.append(Points(tips, rows, style, name, organisms=members))
        if len(marked := marked_rows(study.cohort)):
            marks.append(Points(tips, rows, INK, "Your genomes", size=13, hollow=True, organisms=marked))
        classes = colouring(study).classes.get(level, np.full(n, None))
        ticks = [
            (row, f"{name} · {shortened(taxon, 32)}" if taxon else name)
            for row, name, taxon in zip(rows.tolist(), names, classes, strict=True)
        ]
        charts.append(
            Chart(
                f"tree-{method}",
                f"{method}: Ward's tree, coloured by {coloured_by(study, level)}",
                marks,
                Axis("Height of the merge", (1.03 * top, -0.025 * top)),
                Axis(limits=(n - 0.3, -0.7), ticks=ticks, opposite=True),
                when={"method": method, "level": level},
                height=max(_ROW_HEIGHT * n, 170),
                saved=level == colouring(study).saved_level,
            )
        )
    return charts


def _branches(tree: Phylogeny) -> Line:
    """The dendrogram as one broken line: an elbow from each node to its parent."""
    depths = tree.depths()
    heights = depths.max() - depths
    rows = tree.positions(np.arange(len(tree.tips)))
    parents = tree.parents[1:]
    gap = np.full(len(parents), np.nan)
    x = np.column_stack([heights[1:], heights[parents], heights[parents], gap])
    y = np.column_stack([rows[1:], rows[1:], rows[parents], gap])
    return Line(x.ravel(), y.ravel(), INK, width=1)


SECTION = Section("tree", "Tree", build, "organisms", order=50)
