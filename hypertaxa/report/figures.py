"""The folder figures/: the sections' charts and drawings, as SVG files."""

import re
from collections.abc import Iterator

from hypertaxa.report.outline import Outline
from hypertaxa.report.svg import svg
from hypertaxa.study.study import Study

_LONGEST_STEM = 60


def figure_files(study: Study, outline: Outline) -> dict[str, bytes]:
    files = {}
    taken = set()
    for name, drawing in _drawings(study, outline):
        # Users name the levels: keep slashes out, and two names apart on file systems that ignore letter case.
        stem = re.sub(r"[^\w-]+", "_", name)[:_LONGEST_STEM]
        while stem.casefold() in taken:
            stem += "_"
        taken.add(stem.casefold())
        files[f"figures/{stem}.svg"] = drawing
    return files


def _drawings(study: Study, outline: Outline) -> Iterator[tuple[str, bytes]]:
    for shown in outline.shown:
        yield from shown.content.drawings.items()
        for charts in shown.content.charts.values():
            for chart in charts:
                if chart.saved:
                    yield chart.name, svg(chart, simulated=study.cohort.origin.simulated)
