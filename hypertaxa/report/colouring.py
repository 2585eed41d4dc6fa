"""The levels that a reader can choose, and the colour of each organism at them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.colours import COLOURED_CLASSES, NO_CLASS, SMALLER_CLASSES, Style, series_style, taxon_styles
from hypertaxa.report.memo import once_per_study
from hypertaxa.report.organisms import clusters_at, group_numbers, map_positions
from hypertaxa.study.study import Study

GROUPS = "groups"  # A level whose classes are the study's own groups.
_SAMPLED_MEMBERS = 30


class Category(NamedTuple):
    """An entry of a legend, with the positions of its organisms."""

    name: str
    style: Style
    members: NDArray[np.intp]


@dataclass(frozen=True)
class Colouring:
    """By level: each organism's class or None, the styles of the largest classes, and the legend.

    The page opens at `opening_level`. A chart that has one file for all levels is written at `saved_level`.
    """

    classes: dict[str, NDArray[np.object_]]
    styles: dict[str, dict[str, Style]]
    categories: dict[str, list[Category]]
    opening_level: str
    saved_level: str

    @property
    def levels(self) -> list[str]:
        return [*self.classes, ALL]


@once_per_study
def colouring(study: Study) -> Colouring:
    classes = {level: study.cohort.taxonomy[level].to_numpy(object) for level in study.levels}
    members = {level: _members_by_size(labels) for level, labels in classes.items()}
    maps = np.array([map_positions(study, method) for method in study.featured])
    styles = {}
    earlier: dict[str, Style] = {}
    for level in study.levels:
        largest = list(members[level])[:COLOURED_CLASSES]
        styles[level] = taxon_styles(largest, earlier, _gaps(maps, members[level]))
        earlier |= styles[level]
    if "groups" in study.tables and GROUPS not in classes:
        numbers = group_numbers(study)
        classes[GROUPS] = np.array([f"Group {number}" for number in numbers], object)
        members[GROUPS] = _members_by_size(classes[GROUPS])
        coloured = range(1, min(numbers.max(), COLOURED_CLASSES) + 1)
        styles[GROUPS] = {f"Group {number}": series_style(number - 1) for number in coloured}
    categories = {level: _categories(classes[level], members[level], styles[level]) for level in classes}
    without_taxonomy = GROUPS if GROUPS in classes else ALL
    prefers_groups = study.purpose == "profile" and GROUPS in classes
    opening_level = GROUPS if prefers_groups else _level_of_everyone(study) or without_taxonomy
    saved_level = _finest_colourful(study, study.scored_levels) or opening_level
    return Colouring(classes, styles, categories, opening_level, saved_level)


def categories_at(study: Study, method: str, level: str) -> list[Category]:
    """The level's classes, or the method's clusters at the level `all`."""
    if level != ALL:
        return colouring(study).categories[level]
    clusters = clusters_at(study, method, ALL)
    return [
        Category(f"Cluster {cluster}", series_style(cluster - 1), np.flatnonzero(clusters == cluster))
        for cluster in range(1, clusters.max() + 1)
    ]


def coloured_by(study: Study, level: str) -> str:
    """What the colours stand for, as it reads after "coloured by"."""
    if level == ALL:
        return "cluster"
    return level if level in study.levels else "group"


def views(study: Study) -> list[tuple[str, str]]:
    """Each (method, level) that a reader can choose."""
    return [(method, level) for method in study.featured for level in colouring(study).levels]


def _members_by_size(labels: NDArray[np.object_]) -> dict[str, NDArray[np.intp]]:
    """The positions of each class's organisms. The largest class comes first, and ties are in order of name."""
    codes, names = pd.factorize(labels, sort=True)
    sizes = np.bincount(codes + 1, minlength=len(names) + 1)
    _, *members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    return {names[code]: members[code] for code in np.argsort(-sizes[1:], kind="stable")}


def _gaps(maps: NDArray[np.float64], members: Mapping[str, NDArray[np.intp]]) -> Callable[[str, str], float]:
    """A function that says how far apart two classes lie, on the map that has them closest."""

    @cache
    def places(name: str) -> NDArray[np.complex128]:
        rows = members[name]
        sample = maps[:, rows[:: -(-len(rows) // _SAMPLED_MEMBERS)]]
        return sample[..., 0] + 1j * sample[..., 1]

    def gap(one: str, other: str) -> float:
        distances = np.abs(places(one)[:, :, None] - places(other)[:, None, :])
        # A mean of nearest distances, so that one stray organism does not make two classes neighbours.
        return float(min(distances.min(axis=axis).mean(axis=1).min() for axis in (1, 2)))

    return gap


def _categories(
    labels: NDArray[np.object_], members: Mapping[str, NDArray[np.intp]], styles: Mapping[str, Style]
) -> list[Category]:
    categories = [Category(name, style, members[name]) for name, style in styles.items()]
    if smaller := [name for name in members if name not in styles]:
        name = f"{len(smaller):,} smaller classes" if len(smaller) > 1 else smaller[0]
        categories.append(Category(name, SMALLER_CLASSES, np.concatenate([members[name] for name in smaller])))
    if len(unlabelled := np.flatnonzero(pd.isna(labels))):
        categories.append(Category("No class", NO_CLASS, unlabelled))
    return categories


def _level_of_everyone(study: Study) -> str | None:
    """A level at which every organism is in a cluster. One that is not scored shows the clusters of all organisms."""
    n_scored = study.scores.groupby("level")["n_organisms"].max()
    whole = [level for level in study.scored_levels if n_scored[level] == len(study.cohort)]
    unscored = [level for level in study.levels if level not in study.scored_levels]
    return _finest_colourful(study, whole) or _finest_colourful(study, unscored)


def _finest_colourful(study: Study, levels: list[str]) -> str | None:
    """Of these levels, the one with the most classes that can each have a colour."""
    taxonomy = study.cohort.taxonomy[levels]
    n_classes = taxonomy.nunique()
    # The small classes that a scored level leaves out may be grey.
    n_classes.update(study.scores.groupby("level")["n_classes"].max()[study.scored_levels].astype(int))
    # Beside a reference cohort, the levels of the user's own taxonomy leave most organisms grey.
    colourful = n_classes[n_classes.between(2, COLOURED_CLASSES) & (2 * taxonomy.count() >= len(taxonomy))]
    return str(colourful.idxmax()) if len(colourful) else None
