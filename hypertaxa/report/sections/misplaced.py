"""Organisms whose neighbours belong to another class."""

import pandas as pd

from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.analysis.neighbours import MISPLACED_VOTES, VOTERS
from hypertaxa.report import tables
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.organisms import unit_of
from hypertaxa.report.section import Content, Section
from hypertaxa.study.study import Study


def build(study: Study) -> Content:
    if not study.levels:
        raise NotApplicable("The organisms have no classes. Give them with --taxonomy.")
    cohort = study.cohort
    unit = unit_of(cohort)
    counts = pd.Series(unit.counts, cohort.taxonomy.index)
    members = tables.taxonomy(cohort)
    medians = members.assign(median=members["organism"].map(counts)).groupby(["level", "class"])["median"].median()
    rows = study.stacked("misplaced").sort_values(["votes", "distance"], ascending=[False, True])
    rows = rows.assign(count=rows["organism"].map(counts)).join(medians, on=["level", "class"])
    columns = [
        Column("organism", "Organism", "organism"),
        Column("class", "Its class", "class"),
        Column("among", "Sits among", "class"),
        Column("votes", "Neighbours there", "count", f"How many of its {VOTERS} nearest neighbours are in that class"),
        Column("neighbour", "Nearest of them", "organism"),
        Column("distance", "Distance", "number"),
        Column("count", unit.heading, "count"),
        Column("median", "Class median", "count", f"The median number of {unit.plural} in its own class"),
    ]
    empty = "No organism sits among another class at this level."
    listing = Listing(rows, columns, {"method": "method", "level": "level"}, page_size=10, empty=empty)
    return Content(listings={"misplaced": listing}, variables={"votes": MISPLACED_VOTES, "voters": VOTERS})


SECTION = Section("misplaced", "Among another class", build, "organisms", order=30)
