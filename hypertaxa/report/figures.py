"""Every chart of the report, by its place in the page, and as SVG files."""

import re

from hypertaxa.report import method_charts
from hypertaxa.report.chart import Chart
from hypertaxa.report.organism_charts import OrganismCharts
from hypertaxa.study.study import Study


def method_figures(study: Study) -> dict[str, list[Chart]]:
    makers = method_charts.ranks, method_charts.curves, method_charts.agreement, method_charts.training
    return {make.__name__: list(make(study)) for make in makers}


def organism_figures(study: Study) -> dict[str, list[Chart]]:
    charts = OrganismCharts(study)
    makers = charts.class_sizes, charts.hyperedge_counts, charts.composition, charts.umap, charts.heat_map, charts.tree
    return {make.__name__: list(make()) for make in makers}


def method_files(study: Study) -> dict[str, bytes]:
    return _files(study, method_figures(study))


def organism_files(study: Study) -> dict[str, bytes]:
    return _files(study, organism_figures(study))


def _files(study: Study, figures: dict[str, list[Chart]]) -> dict[str, bytes]:
    from hypertaxa.report.svg import svg

    files: dict[str, bytes] = {}
    for chart in (chart for charts in figures.values() for chart in charts if chart.saved):
        # Users name the levels: keep slashes out, and two names apart on file systems that ignore letter case.
        stem = re.sub(r"[^\w-]+", "_", chart.name)[:60]
        while f"figures/{stem}.svg".casefold() in map(str.casefold, files):
            stem += "_"
        files[f"figures/{stem}.svg"] = svg(chart, "Simulated data" if study.cohort.origin.simulated else "")
    return files
