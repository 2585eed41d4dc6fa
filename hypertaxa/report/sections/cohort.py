"""The cohort: where it came from, its classes, and the sizes of its organisms."""

from collections.abc import Iterator

import numpy as np

from hypertaxa.evaluation.levels import ALL
from hypertaxa.report import sources
from hypertaxa.report.chart import Axis, Bars, Chart, row_axis
from hypertaxa.report.colouring import Category, coloured_by, colouring
from hypertaxa.report.colours import GREY
from hypertaxa.report.lettering import shortened
from hypertaxa.report.organisms import NAMED_ORGANISMS, short_names, unit_of
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import without_folders

_ROW_HEIGHT = 17
_LEAST_HEIGHT = 170
_MOST_BINS = 40
_MOST_NAMES = 12
_FIRST_NAMES = 4


def build(study: Study) -> Content:
    notes = [without_folders(note) for note in study.cohort.origin.notes]
    sizes = _size_histogram if len(study.cohort) > NAMED_ORGANISMS else _size_bars
    return Content(
        findings=[Finding(_without_long_list(note), "caveat") for note in notes],
        methods=sources.methods_sentences(study),
        charts={
            "class_sizes": list(_class_sizes(study)),
            "organism_sizes": [sizes(study, level) for level in colouring(study).levels],
        },
        variables={
            "sizes": np.percentile(unit_of(study.cohort).counts, [0, 50, 100]),
            "long_notes": [note for note in notes if _without_long_list(note) != note],
        },
    )


def _without_long_list(note: str) -> str:
    """A note may name dozens of genomes. Its end is kept, since that says how many more there are."""
    parts = note.split(", ")
    if len(parts) <= _MOST_NAMES:
        return note
    return ", ".join([*parts[:_FIRST_NAMES], "…", parts[-1]]) + " “The cohort” has this note in full."


def _class_sizes(study: Study) -> Iterator[Chart]:
    for level, categories in colouring(study).categories.items():
        sizes = np.array([len(category.members) for category in categories])
        bars = [
            Bars(np.array([row]), np.zeros(1), sizes[[row]], style, horizontal=True, hover=[f"{name}: {sizes[row]:,}"])
            for row, (name, style, _) in enumerate(categories)
        ]
        yield Chart(
            "class-sizes",
            f"Class sizes at level {level}" if level in study.levels else "Sizes of the groups",
            bars,
            Axis("Organisms", (0, 1.03 * sizes.max()), whole_numbers=True),
            row_axis([f"{shortened(name, 38)} ({len(members):,})" for name, _, members in categories]),
            when={"level": level},
            height=max(_ROW_HEIGHT * len(categories), _LEAST_HEIGHT),
            saved=level == colouring(study).saved_level,
        )


def _size_bars(study: Study, level: str) -> Chart:
    unit = unit_of(study.cohort)
    order = np.argsort(-unit.counts, kind="stable")
    rows = np.argsort(order)
    names = short_names(study, 32)
    bars = []
    for name, style, members in _categories(study, level):
        legend = "" if level == ALL else name
        hover = [names[member] for member in members]
        bars.append(Bars(rows[members], np.zeros(len(members)), unit.counts[members], style, legend, True, hover=hover))
    return Chart(
        f"{unit.noun.lower()}-counts",
        _size_title(study, level),
        bars,
        Axis(unit.heading, (0, 1.03 * unit.counts.max()), whole_numbers=True),
        row_axis([f"{names[row]} ({unit.counts[row]:,})" for row in order]),
        when={"level": level},
        height=max(_ROW_HEIGHT * len(order), 110),
        saved=level == colouring(study).saved_level,
    )


def _size_histogram(study: Study, level: str) -> Chart:
    unit = unit_of(study.cohort)
    n_bins = min(_MOST_BINS, 4 + int(2 * len(unit.counts) ** 0.5))
    width = int(np.ptp(unit.counts)) // n_bins + 1
    bins = (unit.counts - unit.counts.min()) // width
    lows = unit.counts.min() + width * np.arange(bins.max() + 1)
    ranges = [f"{low:,} to {low + width - 1:,} {unit.plural}" for low in lows.tolist()]
    categories = _categories(study, level)
    bars = []
    bases = np.zeros(len(lows))
    for name, style, members in categories:
        heights = np.bincount(bins[members], minlength=len(lows))
        used = np.flatnonzero(heights)
        hover = [f"{name}: {heights[index]:,} with {ranges[index]}" for index in used]
        centres = lows[used] + (width - 1) / 2
        legend = "" if level == ALL else name
        bars.append(Bars(centres, bases[used], heights[used], style, legend, thickness=0.94 * width, hover=hover))
        bases = bases + heights
    return Chart(
        f"{unit.noun.lower()}-counts",
        _size_title(study, level),
        bars,
        Axis(unit.heading, whole_numbers=True),
        Axis("Organisms", (0, 1.05 * bases.max()), whole_numbers=True),
        when={"level": level},
        height=max(_ROW_HEIGHT * len(categories), _LEAST_HEIGHT),
        saved=level == colouring(study).saved_level,
    )


def _size_title(study: Study, level: str) -> str:
    title = f"{unit_of(study.cohort).heading} per organism"
    return title if level == ALL else f"{title}, by {coloured_by(study, level)}"


def _categories(study: Study, level: str) -> list[Category]:
    if level == ALL:
        return [Category("Organisms", GREY, np.arange(len(study.cohort)))]
    return colouring(study).categories[level]


SECTION = Section("cohort", "The cohort", build, "cohort")
