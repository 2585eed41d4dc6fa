"""The charts that show organisms, in the colours of their classes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.heat_map import leaf_positions
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report import tables
from hypertaxa.report.chart import Axis, Bars, Chart, Image, Line, Mark, Points, shortened
from hypertaxa.report.colours import (
    COLOURED_CLASSES,
    GREY,
    INK,
    NEAR_TO_FAR,
    NO_CLASS,
    SMALLER_CLASSES,
    Style,
    series_style,
    taxon_styles,
)
from hypertaxa.report.labels import place_labels
from hypertaxa.study.study import Study

TREE_LIMIT = 300
_LABELLED_CLUSTERS = 30
_NAMED_ORGANISMS = 30  # Up to this many, charts name each organism.
_NAMED_GENOMES = 10  # And up to this many of the user's own in a larger cohort.


class Group(NamedTuple):
    name: str
    style: Style
    members: NDArray[np.intp]


class OrganismCharts:
    def __init__(self, study: Study) -> None:
        self.study, self.cohort = study, study.cohort
        self.classes = tables.classes(study.cohort)
        self.styles = taxon_styles(self.classes, study.levels)
        self.marked = np.flatnonzero(self.cohort.taxonomy.index.isin(self.cohort.origin.marked))
        self.levels = [*study.levels, ALL]
        self._groups = {level: self._class_groups(level) for level in study.levels}

    def class_sizes(self) -> Iterator[Chart]:
        for level in self.study.levels:
            groups = self._groups[level]
            sizes = np.array([len(group.members) for group in groups])
            bars = [
                Bars(
                    np.array([row]),
                    np.zeros(1),
                    sizes[[row]],
                    style,
                    horizontal=True,
                    hover=[f"{name}: {sizes[row]:,}"],
                )
                for row, (name, style, _) in enumerate(groups)
            ]
            ticks = [(row, f"{shortened(group.name, 38)} ({sizes[row]:,})") for row, group in enumerate(groups)]
            yield Chart(
                "class-sizes",
                f"Class sizes at level {level}",
                bars,
                Axis("Organisms", (0, 1.03 * sizes.max()), whole_numbers=True),
                Axis(limits=(len(groups) - 0.4, -0.6), ticks=ticks),
                level=level,
                height=max(17 * len(groups), 170),
                saved=level == self.study.opening_level,
            )

    def hyperedge_counts(self) -> Iterator[Chart]:
        return self._count_histograms() if len(self.cohort) > _NAMED_ORGANISMS else self._count_bars()

    def _count_bars(self) -> Iterator[Chart]:
        counts = self.cohort.hyperedge_counts
        order = np.argsort(-counts, kind="stable")
        rows, names = np.argsort(order), self._names(32)
        for level in self.levels:
            bars = [
                Bars(rows[held], np.zeros(len(held)), counts[held], style, name, True, hover=[name] * len(held))
                for name, style, held in self._classes_or_all(level)
            ]
            y, height = _rows([f"{names[row]} ({counts[row]:,})" for row in order], 17)
            x, saved = (
                Axis("Hyperedges", (0, 1.03 * counts.max()), whole_numbers=True),
                level == self.study.opening_level,
            )
            yield Chart("hyperedge-counts", "Hyperedges per organism", bars, x, y, None, level, height, saved=saved)

    def _count_histograms(self) -> Iterator[Chart]:
        counts = self.cohort.hyperedge_counts
        width = max(-(-int(np.ptp(counts) + 1) // min(40, 4 + int(2 * len(counts) ** 0.5))), 1)
        bins = (counts - counts.min()) // width
        lows = counts.min() + width * np.arange(bins.max() + 1)
        for level in self.levels:
            groups = self._classes_or_all(level)
            bars, bases = [], np.zeros(len(lows))
            for name, style, members in groups:
                heights = np.bincount(bins[members], minlength=len(lows))
                used = np.flatnonzero(heights)
                hover = [f"{name}: {heights[i]:,} with {lows[i]:,} to {lows[i] + width - 1:,} hyperedges" for i in used]
                centres, legend = lows[used] + (width - 1) / 2, "" if level == ALL else name
                bars.append(
                    Bars(centres, bases[used], heights[used], style, legend, thickness=0.94 * width, hover=hover)
                )
                bases = bases + heights
            yield Chart(
                "hyperedge-counts",
                "Hyperedges per organism",
                bars,
                Axis("Hyperedges", whole_numbers=True),
                Axis("Organisms", (0, 1.05 * bases.max()), whole_numbers=True),
                level=level,
                height=max(17 * len(groups), 170),
                saved=level == self.study.opening_level,
            )

    def composition(self) -> Iterator[Chart]:
        for method, level in self._shown():
            clustered = self.study.clustered_level(level)
            clusters = self._clusters(method, clustered)
            cophenetic = self.study.at(method, "scores", clustered).cophenetic.astype(float).max()
            facts = [f"{clusters.nunique():,} clusters" + ("" if clustered == level else " of all organisms")]
            if level == ALL:
                marks, x, y, height = self._cluster_sizes(method)
            else:
                classes = self.cohort.taxonomy[level].iloc[clusters.index].to_numpy()
                counts = clusters.groupby([clusters.to_numpy(), classes]).size()
                facts.append(f"purity {counts.groupby(level=0).max().sum() / counts.sum():.2f}")
                few = len(counts.index.levels[1]) <= COLOURED_CLASSES and clusters.nunique() <= _LABELLED_CLUSTERS
                marks, x, y, height = self._shares(level, clusters, counts) if few else _majorities(clusters, counts)
            facts += [f"cophenetic correlation {cophenetic:.2f}"] if np.isfinite(cophenetic) else []
            title = f"{_heading(method, level)}: {', '.join(facts)}"
            saved = level == clustered != ALL or level == self.study.opening_level
            yield Chart(f"composition-{method}-{level}", title, marks, x, y, method, level, height, saved=saved)

    def umap(self) -> Iterator[Chart]:
        n = len(self.cohort)
        size, side = float(np.clip(26 / n**0.21, 3, 11)), int(np.clip(300 + 25 * n**0.5, 380, 640))
        names, few_marked = self._names(), self.marked if len(self.marked) <= _NAMED_GENOMES else ()
        singled_out = {names[row]: np.array([row]) for row in (range(n) if n <= _NAMED_ORGANISMS else few_marked)}
        for method in self.study.featured:
            # In pixels, where labels are measured. UMAP's own units mean nothing.
            points = self.study.results[method]["umap"][["x", "y"]].to_numpy(float)
            points = (points - (points.min(axis=0) + points.max(axis=0)) / 2) / np.ptp(points, axis=0).max()
            points = side * (0.5 + 0.9 * points)
            x, y = points.T
            for level in self.levels:
                groups = self._coloured(method, level)
                marks: list[Mark] = [Points(x, y, g.style, g.name, size, organisms=g.members) for g in groups]
                if len(self.marked):
                    marks.append(
                        Points(x, y, INK, "Your genomes", max(size + 6, 12), hollow=True, organisms=self.marked)
                    )
                named = {g.name: g.members for g in groups if g.style not in (SMALLER_CLASSES, NO_CLASS)}
                placed = place_labels(points, singled_out | (named if n > _NAMED_ORGANISMS else {}), side)
                leaders = np.array([(edge, anchor, edge * np.nan) for *_, edge, anchor in placed]).reshape(-1, 2)
                yield Chart(
                    f"umap-{method}-{level}",
                    _heading(method, level),
                    [*marks, Line(leaders[:, 0], leaders[:, 1], INK, width=0.6)],
                    Axis("UMAP 1", (0, side), ()),
                    Axis("UMAP 2", (0, side), ()),
                    method,
                    level,
                    side,
                    square=True,
                    labels=[(centre[0], centre[1], text) for text, centre, *_ in placed],
                    saved=level in (*self.study.scored_levels, self.study.opening_level),
                )

    def heat_map(self) -> Iterator[Chart]:
        for method, level in self._shown():
            bins = self.study.results[method]["heat_map_bins"].bin.to_numpy()
            side = int(bins.max()) + 1
            height, strip = int(np.clip(40 * side, 280, 540)), 0.03 * side
            values = self.study.results[method]["heat_map"].distance.to_numpy().reshape(side, side)
            # A few far outliers would leave one colour for everything else.
            high = float(np.quantile(values, 0.99)) or float(values.max()) or 1.0
            labels = self._bin_labels(bins, level)
            marks: list[Mark] = [Image(values, (0, high), "Distance", labels, NEAR_TO_FAR)]
            groups = self._coloured(method, level)
            commonest = np.array([np.bincount(bins[group.members], minlength=side) for group in groups]).argmax(axis=0)
            starts = np.flatnonzero(np.diff(commonest, prepend=-1))
            lengths = np.diff(starts, append=side)
            by_organism = side <= _NAMED_ORGANISMS
            ticks = [(row + 0.5, shortened(label, 32)) for row, label in enumerate(labels) if by_organism]
            for group in np.unique(commonest):
                runs, (name, style, _) = commonest[starts] == group, groups[group]
                middle = float((starts + lengths / 2)[(lengths * runs).argmax()])
                # A class is named beside its rows where there is room, and otherwise in the legend.
                room = all(abs(middle - at) * height / side >= 13 for at, _ in ticks)
                if beside := room and not by_organism and style not in (SMALLER_CLASSES, NO_CLASS):
                    ticks.append((middle, shortened(name, 38)))
                edge, hover = np.full(runs.sum(), -0.7 * strip), [name] * runs.sum()
                marks.append(
                    Bars(edge, starts[runs], lengths[runs], style, "" if beside else name, False, strip, hover)
                )
                marks.append(Bars(edge, starts[runs], lengths[runs], style, "", True, strip, hover))
            yield Chart(
                f"distances-{method}",
                f"{method}: distances in {'taxonomy order' if self.study.levels else 'the order of its tree'}",
                marks,
                Axis(limits=(-1.2 * strip, side), ticks=()),
                Axis(limits=(side, -1.2 * strip), ticks=ticks),
                method,
                level,
                height,
                square=True,
                saved=level == self.study.opening_level,
            )

    def tree(self) -> Iterator[Chart]:
        n = len(self.cohort)
        for method, level in self._shown() if n <= TREE_LIMIT else ():
            x, y, rows = _branches(self.study.results[method]["linkage"])
            top, zeros = float(np.nanmax(x)) or 1.0, np.zeros(n)
            leaves = [Points(zeros, rows, g.style, g.name, organisms=g.members) for g in self._coloured(method, level)]
            classes = self.cohort.taxonomy.get(level, [None] * n)
            names = [
                f"{name} · {shortened(taxon, 32)}" if taxon else name
                for name, taxon in zip(self._names(), classes, strict=True)
            ]
            yield Chart(
                f"tree-{method}",
                f"{method}: Ward's tree",
                [Line(x, y, INK, width=1), *leaves],
                Axis("Height of the merge", (1.03 * top, -0.025 * top)),
                Axis(limits=(n - 0.3, -0.7), ticks=list(zip(rows.tolist(), names, strict=True)), opposite=True),
                method,
                level,
                max(14 * n, 170),
                saved=level == self.study.opening_level,
            )

    def _shown(self) -> list[tuple[str, str]]:
        return [(method, level) for method in self.study.featured for level in self.levels]

    def _names(self, limit: int = 44) -> list[str]:
        names = [shortened(self.study.display_name(organism), limit) for organism in self.cohort.organisms]
        for row in self.marked:
            names[row] = f"★ {names[row]}"
        return names

    def _bin_labels(self, bins: NDArray[np.int32], level: str) -> list[str]:
        """A row's organism. Of a row of several, the middle one and its class."""
        order, sizes = np.argsort(bins, kind="stable"), np.bincount(bins)
        labels = []
        for row, size in zip(order[np.cumsum(sizes) - sizes // 2 - 1], sizes, strict=True):
            organism = self.cohort.organisms[row]
            taxon = self.cohort.taxonomy.at[organism, level] if level != ALL and size > 1 else None
            rest = f" and {size - 1:,} more" if size > 1 else ""
            labels.append(self.study.display_name(organism) + (f" ({taxon})" if taxon else "") + rest)
        return labels

    def _classes_or_all(self, level: str) -> list[Group]:
        return self._groups.get(level, [Group("Organisms", GREY, np.arange(len(self.cohort)))])

    def _class_groups(self, level: str) -> list[Group]:
        members = self.cohort.taxonomy.groupby(self.cohort.taxonomy[level].to_numpy()).indices
        groups = [Group(name, style, members.pop(name)) for name, style in self.styles[level].items()]
        if members:
            name = f"{len(members):,} smaller classes" if len(members) > 1 else next(iter(members))
            groups.append(Group(name, SMALLER_CLASSES, np.concatenate(list(members.values()))))
        if len(missing := np.flatnonzero(self.cohort.taxonomy[level].isna())):
            groups.append(Group("No class", NO_CLASS, missing))
        return groups

    def _clusters(self, method: str, level: str) -> pd.Series:
        """The cluster of each organism that has one, indexed by its position in the cohort."""
        rows = self.study.at(method, "clusters", level)
        return pd.Series(rows.cluster.to_numpy(), self.cohort.taxonomy.index.get_indexer(rows.organism))

    def _coloured(self, method: str, level: str) -> list[Group]:
        """Classes, or clusters where the level has none."""
        if level != ALL:
            return self._groups[level]
        clusters = self._clusters(method, ALL)
        return [
            Group(f"Cluster {cluster}", series_style(index), members.index.to_numpy())
            for index, (cluster, members) in enumerate(clusters.groupby(clusters))
        ]

    def _cluster_sizes(self, method: str) -> tuple[list[Mark], Axis, Axis, int]:
        groups = self._coloured(method, ALL)
        marks: list[Mark] = [
            Bars(np.array([row]), np.zeros(1), np.array([len(members)]), style, horizontal=True, hover=[name])
            for row, (name, style, members) in enumerate(groups)
        ]
        x = Axis("Organisms", (0, 1.03 * max(len(group.members) for group in groups)), whole_numbers=True)
        return marks, x, *_rows([f"{group.name} ({len(group.members):,})" for group in groups])

    def _shares(self, level: str, clusters: pd.Series, counts: pd.Series) -> tuple[list[Mark], Axis, Axis, int]:
        sizes = clusters.value_counts().sort_index()
        marks: list[Mark] = []
        bases = np.zeros(len(sizes))
        for name, style, members in self._groups[level]:
            held = clusters[clusters.index.isin(members)].value_counts().reindex(sizes.index, fill_value=0).to_numpy()
            shares, used = 100 * held / sizes.to_numpy(), np.flatnonzero(held)
            if len(used):
                hover = [f"{name}: {held[row]:,} of cluster {sizes.index[row]}" for row in used]
                marks.append(Bars(used, bases[used], shares[used], style, name, horizontal=True, hover=hover))
                bases = bases + shares
        by_cluster = counts.groupby(level=0)
        purity = by_cluster.max() / by_cluster.sum()
        majority = {number: f": {purity[number]:.0%} {shortened(name, 38)}" for number, name in by_cluster.idxmax()}
        labels = [f"Cluster {cluster} (n = {size:,}){majority.get(cluster, '')}" for cluster, size in sizes.items()]
        y, height = _rows(labels)
        return marks, Axis("Share of the cluster (%)", (0, 100)), replace(y, opposite=True), height


def _heading(method: str, level: str) -> str:
    return f"{method}, all organisms" if level == ALL else f"{method} at level {level}"


def _rows(labels: list[str], pixels: int = 24) -> tuple[Axis, int]:
    return Axis(limits=(len(labels) - 0.4, -0.6), ticks=list(enumerate(labels))), max(pixels * len(labels), 110)


def _majorities(clusters: pd.Series, counts: pd.Series) -> tuple[list[Mark], Axis, Axis, int]:
    by_cluster = counts.groupby(level=0)
    largest, labelled = by_cluster.max(), by_cluster.sum()
    positions, majority, minority = largest.index.to_numpy(), largest.to_numpy(), (labelled - largest).to_numpy()
    hover = [
        f"Cluster {cluster}: {largest[cluster]:,} of {labelled[cluster]:,} are {name}"
        for cluster, name in by_cluster.idxmax()
    ]
    marks: list[Mark] = [
        Bars(positions, np.zeros(len(positions)), majority, series_style(0), "Majority class", hover=hover),
        Bars(positions, majority, minority, series_style(1), "Other classes", hover=hover),
    ]
    x = Axis("Cluster", (clusters.min() - 0.7, clusters.max() + 0.7), whole_numbers=True)
    return marks, x, Axis("Organisms", (0, 1.05 * labelled.max()), whole_numbers=True), 280


def _branches(linkage: pd.DataFrame) -> tuple[NDArray[np.float64], ...]:
    """The dendrogram as one broken line, and the row of each leaf."""
    n = len(linkage) + 1
    children = linkage[["left", "right"]].to_numpy(np.int64)
    heights, rows = (
        np.append(np.zeros(n), linkage.height),
        np.append(leaf_positions(linkage), np.zeros(n - 1)).astype(float),
    )
    for node, pair in enumerate(children, n):
        rows[node] = rows[pair].mean()
    (left, right), gap = children.T, np.full(n - 1, np.nan)
    x = np.column_stack([heights[left], heights[n:], heights[n:], heights[right], gap])
    y = np.column_stack([rows[left], rows[left], rows[right], rows[right], gap])
    return x.ravel(), y.ravel(), rows[:n]
