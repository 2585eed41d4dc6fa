"""The distance matrix as a heat map."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.chart import Axis, Bars, Chart, Image, Mark
from hypertaxa.report.colouring import Category, categories_at, coloured_by, colouring
from hypertaxa.report.colours import BACKGROUND_STYLES, INK, NEAR_TO_FAR
from hypertaxa.report.lettering import shortened
from hypertaxa.report.organisms import NAMED_ORGANISMS, marked_rows, short_names
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study

_COLOURED_QUANTILE = 0.99  # A few far outliers would leave one colour for everything else.
_STRIP_SHARE = 0.03
_LINE_HEIGHT = 13
_MANTISSA_STEPS = 2**12

Ticks = list[tuple[float, str]]


def build(study: Study) -> Content:
    charts = [chart for method in study.featured for chart in _charts(study, method)]
    n_bins = study.results[study.featured[0]]["heat_map_bins"]["bin"].nunique()
    sentences = ["Each organism against each other; yellow is near."]
    if study.levels:
        sentences.append(
            "A bright square on the diagonal is a class whose members are alike. One off it is two classes that are."
        )
    if n_bins < len(study.cohort):
        sentences.append(f"A cell is the mean over groups of up to {-(-len(study.cohort) // n_bins):,} organisms.")
    sentences.append(f"The farthest {1 - _COLOURED_QUANTILE:.0%} share the darkest colour.")
    if study.cohort.origin.marked:
        sentences.append("Black bars at the right mark the rows of your genomes. Those without a class come last.")
    return Content(" ".join(sentences), charts={"heat_map": charts})


def _charts(study: Study, method: str) -> list[Chart]:
    bins = study.results[method]["heat_map_bins"]["bin"].to_numpy()
    side = int(bins.max()) + 1
    height = int(np.clip(40 * side, 280, 540))
    strip = _STRIP_SHARE * side
    values = study.results[method]["heat_map"]["distance"].to_numpy().reshape(side, side)
    if side < len(bins):
        values = _coarse(values)
    darkest = float(np.quantile(values, _COLOURED_QUANTILE)) or float(values.max()) or 1.0
    image = Image(values, (0, darkest), "Distance", (), NEAR_TO_FAR)
    names = short_names(study)
    yours = _marks_of_own_genomes(study, bins, strip)
    order = "taxonomy order" if study.levels else "the order of its tree"
    charts = []
    for level in colouring(study).levels:
        labels = _row_labels(study, names, bins, level)
        ticks = [(row + 0.5, shortened(label, 32)) for row, label in enumerate(labels) if side <= NAMED_ORGANISMS]
        strips, class_ticks = _strips(categories_at(study, method, level), bins, strip, height, named=not ticks)
        charts.append(
            Chart(
                f"distances-{method}",
                f"{method}: distances in {order}, with a strip for {coloured_by(study, level)}",
                [replace(image, labels=labels), *strips, *yours],
                Axis(limits=(-1.2 * strip, side + (1.4 * strip if yours else 0)), ticks=()),
                Axis(limits=(side, -1.2 * strip), ticks=ticks or class_ticks),
                when={"method": method, "level": level},
                height=height,
                square=True,
                saved=level == colouring(study).saved_level,
            )
        )
    return charts


def _marks_of_own_genomes(study: Study, bins: NDArray[np.int32], strip: float) -> list[Mark]:
    """A bar as high as its row. Rings, as in other figures, would overlap beside neighbouring rows."""
    marked = marked_rows(study.cohort)
    if not len(marked):
        return []
    names = short_names(study)
    bases = np.full(len(marked), bins.max() + 1 + 0.2 * strip)
    lengths = np.full(len(marked), strip)
    hover = [names[row] for row in marked]
    return [Bars(bins[marked] + 0.5, bases, lengths, INK, "Your genomes", horizontal=True, thickness=1, hover=hover)]


def _coarse(means: NDArray[np.float32]) -> NDArray[np.float32]:
    """The means with fewer digits, though more than a hover shows. The page then needs half the bytes for them."""
    mantissas, exponents = np.frexp(means)
    return np.ldexp(np.round(mantissas * _MANTISSA_STEPS) / _MANTISSA_STEPS, exponents)


def _row_labels(study: Study, names: list[str], bins: NDArray[np.int32], level: str) -> list[str]:
    """A row's organism. Of a row of several, the middle one and its class."""
    sizes = np.bincount(bins)
    middles = np.argsort(bins, kind="stable")[np.cumsum(sizes) - sizes // 2 - 1]
    labels = []
    for row, size in zip(middles.tolist(), sizes.tolist(), strict=True):
        label = names[row]
        if size > 1:
            taxon = None if level == ALL else colouring(study).classes[level][row]
            label += f" ({taxon}) and {size - 1:,} more" if taxon else f" and {size - 1:,} more"
        labels.append(label)
    return labels


def _strips(
    categories: list[Category], bins: NDArray[np.int32], strip: float, height: int, *, named: bool
) -> tuple[list[Mark], Ticks]:
    """Bars along both edges, in the colour of each row's commonest category.

    With `named`, a category is named beside its rows where there is room. The others are in the legend.
    """
    side = int(bins.max()) + 1
    commonest = np.array([np.bincount(bins[members], minlength=side) for *_, members in categories]).argmax(axis=0)
    starts = np.flatnonzero(np.diff(commonest, prepend=-1))
    lengths = np.diff(starts, append=side)
    marks: list[Mark] = []
    ticks: Ticks = []
    for index in np.unique(commonest):
        name, style, _ = categories[index]
        runs = commonest[starts] == index
        middle = float((starts + lengths / 2)[(lengths * runs).argmax()])
        has_room = all(abs(middle - other) * height / side >= _LINE_HEIGHT for other, _ in ticks)
        beside = named and has_room and style not in BACKGROUND_STYLES
        if beside:
            ticks.append((middle, shortened(name, 38)))
        edge = np.full(runs.sum(), -0.7 * strip)
        bars = Bars(edge, starts[runs], lengths[runs], style, thickness=strip, hover=[name] * len(edge))
        marks += [replace(bars, name="" if beside else name), replace(bars, horizontal=True)]
    return marks, ticks


SECTION = Section("distances", "Distances", build, "organisms", order=40)
