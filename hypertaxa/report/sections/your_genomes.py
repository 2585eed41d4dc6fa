"""The user's own genomes, placed among the reference organisms."""

import pandas as pd

from hypertaxa.analysis.analysis import NotApplicable
from hypertaxa.placement.lineages import LEAST_SUPPORT
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.organisms import unit_of
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import counted, joined

_NAMED_UNPLACED = 5


def build(study: Study) -> Content | None:
    cohort = study.cohort
    if not cohort.origin.marked:
        return None
    if "placement" in study.left_out:
        raise NotApplicable(study.left_out["placement"])
    placement = study.tables["placement"]
    unit = unit_of(cohort)
    neighbours = study.tables["placement_neighbours"]
    nearest = neighbours[neighbours["rank"] == 1].set_index("organism")[["neighbour", "distance"]]
    rows = pd.DataFrame({"count": unit.counts}, cohort.taxonomy.index).loc[list(cohort.origin.marked)]
    rows = rows.join(nearest).join(_lineages(placement)).reset_index()
    columns = [
        Column("organism", "Genome", "organism"),
        Column("count", unit.heading, "count"),
        Column("lineage", "Placed in", help="Only the levels at which the evidence is strong enough"),
        Column("support", "Support", "score", "For the last class named: the chance that it is right"),
        Column("stopped", "Not placed"),
        Column("neighbour", "Nearest reference organism", "organism"),
        Column("distance", "Distance", "number"),
    ]
    how = (
        f"Your genomes, placed among the reference organisms by {study.lead}. A class is named only where its support "
        "is strong enough: the nearest organism alone may still be far away. Your genomes carry a ★ in tables, and a "
        "ring or a black bar in figures. Click a name for more neighbours."
    )
    return Content(
        how,
        findings=[Finding(_summary(study, rows))] if len(placement) else [],
        methods=[_method(study)] if len(placement) else [],
        listings={"your_genomes": Listing(rows, columns, page_size=10)},
    )


def _method(study: Study) -> str:
    return (
        f"Our own genomes were placed among the reference organisms by their {study.lead} distances, and given a class "
        f"only where its support was at least {LEAST_SUPPORT:g}."
    )


def _lineages(placement: pd.DataFrame) -> pd.DataFrame:
    """By genome: the classes that it is placed in, the support of the last, and where and why placing stops."""
    is_placed = placement["predicted"] != ""
    placed = placement[is_placed].groupby("organism")
    stop = placement[~is_placed].drop_duplicates("organism").set_index("organism")
    return pd.DataFrame(
        {
            "lineage": placed["predicted"].agg(" › ".join),
            "support": placed["support"].last(),
            "stopped": "at " + stop["level"].astype(object) + ": " + stop["reason"].astype(object),
        }
    )


def _summary(study: Study, rows: pd.DataFrame) -> str:
    placement = study.tables["placement"]
    n_placed = (placement["predicted"] != "").groupby(placement["level"], sort=False).sum()
    levels = [f"{count:,} at {level}" for level, count in n_placed.items()]
    sentence = f"Of your {counted(len(rows), 'genome')}, a class is named for {joined(levels)}."
    unplaced = rows.loc[rows["lineage"].isna(), "organism"].tolist()
    if 0 < len(unplaced) <= _NAMED_UNPLACED:
        sentence += f" {joined(unplaced)} can't be placed at any level."
    return sentence


SECTION = Section("your-genomes", "Your genomes", build, "opening", order=10)
