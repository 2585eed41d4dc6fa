"""What each method's clusters hold."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.chart import Axis, Bars, Chart, row_axis
from hypertaxa.report.colouring import categories_at, coloured_by, colouring, views
from hypertaxa.report.colours import COLOURED_CLASSES, series_style
from hypertaxa.report.lettering import shortened
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.organisms import clusters_at, marked_rows, unit_of
from hypertaxa.report.profile.phrases import percent
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import counted

_LABELLED_CLUSTERS = 30
_ROW_HEIGHT = 24


class _Plot(NamedTuple):
    marks: list[Bars]
    x: Axis
    y: Axis
    height: int


class _Majorities(NamedTuple):
    """For each cluster: its commonest class, how many members have that one, and how many have any."""

    names: NDArray[np.object_]
    largest: NDArray[np.int64]
    labelled: NDArray[np.int64]
    n_classes: int


def build(study: Study) -> Content:
    listing = _listing(study)
    return Content(
        charts={"composition": [_composition(study, method, level) for method, level in views(study)]},
        listings={"clusters": listing},
        variables={"has_stability": listing.rows["stability"].notna().any()},
    )


def _composition(study: Study, method: str, level: str) -> Chart:
    clustered = study.clustered_level(level)
    clusters = clusters_at(study, method, clustered)
    whose = "all organisms" if clusters.all() else f"{np.count_nonzero(clusters):,} organisms"
    title = f"{method}: {counted(clusters.max(), 'cluster')} of {whose}"
    facts = []
    if level == ALL:
        plot = _sizes(study, method)
    else:
        majorities = _majorities(clusters, colouring(study).classes[level])
        few = majorities.n_classes <= COLOURED_CLASSES and clusters.max() <= _LABELLED_CLUSTERS
        plot = _shares(study, level, clusters, majorities) if few else _majority_bars(majorities)
        title += f", by {coloured_by(study, level)}"
        facts.append(f"purity {majorities.largest.sum() / majorities.labelled.sum():.2f}")
    cophenetic = float(study.at(method, "scores", clustered)["cophenetic"].iloc[0])
    if np.isfinite(cophenetic):
        facts.append(f"cophenetic correlation {cophenetic:.2f}")
    return Chart(
        f"composition-{method}-{level}",
        f"{title} ({', '.join(facts)})" if facts else title,
        plot.marks,
        plot.x,
        plot.y,
        when={"method": method, "level": level},
        height=plot.height,
        saved=level in (*study.scored_levels, colouring(study).opening_level),
    )


def _majorities(clusters: NDArray[np.int64], classes: NDArray[np.object_]) -> _Majorities:
    clustered = clusters > 0
    codes, names = pd.factorize(classes[clustered], sort=True)
    known = codes >= 0
    counts = np.zeros((clusters.max(), len(names)), np.int32)
    np.add.at(counts, (clusters[clustered][known] - 1, codes[known]), 1)
    return _Majorities(names[counts.argmax(axis=1)], counts.max(axis=1), counts.sum(axis=1), len(names))


def _sizes(study: Study, method: str) -> _Plot:
    categories = categories_at(study, method, ALL)
    bars = [
        Bars(np.array([row]), np.zeros(1), np.array([len(members)]), style, horizontal=True, hover=[name])
        for row, (name, style, members) in enumerate(categories)
    ]
    x = Axis("Organisms", (0, 1.03 * max(len(members) for *_, members in categories)), whole_numbers=True)
    labels = [f"{name} ({len(members):,})" for name, _, members in categories]
    return _Plot(bars, x, row_axis(labels), _height(labels))


def _shares(study: Study, level: str, clusters: NDArray[np.int64], majorities: _Majorities) -> _Plot:
    sizes = np.bincount(clusters)[1:]
    bars = []
    bases = np.zeros(len(sizes))
    for name, style, members in colouring(study).categories[level]:
        held = np.bincount(clusters[members], minlength=len(sizes) + 1)[1:]
        if len(used := np.flatnonzero(held)):
            shares = 100 * held / sizes
            hover = [f"{name}: {held[row]:,} of cluster {row + 1}" for row in used]
            bars.append(Bars(used, bases[used], shares[used], style, name, horizontal=True, hover=hover))
            bases = bases + shares
    labels = []
    for row, size in enumerate(sizes):
        label = f"Cluster {row + 1} (n = {size:,})"
        if majorities.labelled[row]:
            purity = percent(majorities.largest[row] / majorities.labelled[row])
            label += f": {purity} {shortened(majorities.names[row], 38)}"
        labels.append(label)
    return _Plot(bars, Axis("Share of the cluster (%)", (0, 100)), row_axis(labels, opposite=True), _height(labels))


def _majority_bars(majorities: _Majorities) -> _Plot:
    names, largest, labelled, _ = majorities
    numbers = np.arange(1, len(names) + 1)
    hover = [
        f"Cluster {row + 1}: {largest[row]:,} of {labelled[row]:,} in {name}" if labelled[row] else ""
        for row, name in enumerate(names)
    ]
    bars = [
        Bars(numbers, np.zeros(len(numbers)), largest, series_style(0), "Majority class", hover=hover),
        Bars(numbers, largest, labelled - largest, series_style(1), "Other classes", hover=hover),
    ]
    x = Axis("Cluster", (0.3, len(numbers) + 0.7), whole_numbers=True)
    return _Plot(bars, x, Axis("Organisms", (0, 1.05 * labelled.max()), whole_numbers=True), 280)


def _height(labels: list[str]) -> int:
    return max(_ROW_HEIGHT * len(labels), 110)


def _listing(study: Study) -> Listing:
    cohort = study.cohort
    unit = unit_of(cohort)
    keys = ["method", "level", "cluster"]
    members = pd.concat({method: study.results[method]["clusters"] for method in study.featured}, names=["method"])
    rows = cohort.taxonomy.index.get_indexer(members["organism"])
    members = members.assign(count=unit.counts[rows], marked=np.isin(rows, marked_rows(cohort)))
    summary = members.groupby(keys).agg(median_count=("count", "median"), marked=("marked", "sum"))
    columns = [
        Column("cluster", "Cluster", "count"),
        Column("size", "Organisms", "count"),
        *([Column("marked", "Your genomes", "count")] if cohort.origin.marked else []),
        Column("median_count", f"Median {unit.plural}", "count"),
        Column("majority_class", "Majority class", "class"),
        Column("purity", "Purity", "score", "The share of the majority class"),
        Column("stability", "Stability", "score", "How well the cluster comes back in subsamples: 1 is always"),
    ]
    table = study.stacked("purity").merge(summary.reset_index(), on=keys)
    return Listing(table, columns, {"method": "method", "level": "clustered"})


SECTION = Section("clusters", "Clusters", build, "clusters", order=10)
