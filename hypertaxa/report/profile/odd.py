"""Organisms that are unlike their relatives, and why."""

from typing import Any

import numpy as np

from hypertaxa.analysis.odd import CORE, MIN_SCORE, RARE
from hypertaxa.report.listing import Column, Listing
from hypertaxa.report.profile.phrases import KINDS, feature_noun, member_noun, rows_of
from hypertaxa.report.section import Content, Finding, Section
from hypertaxa.study.study import Study
from hypertaxa.wording import capitalised, counted

_EXPLANATIONS = {
    "incomplete": "Incompleteness would explain it",
    "may be incomplete": "It mostly lacks genes: reduced or incomplete",
    "contaminated": "Contamination would explain it",
    "resembles another class": "It resembles another taxon",
    "different": "Incompleteness would not explain it",
}
_RELATIVES = {"tree": "nearest relatives in the tree", "neighbours": "nearest neighbours"}


def build(study: Study) -> Content | None:
    if "odd" not in study.tables:
        return None
    odd = rows_of(study.tables["odd"])
    (summary,) = rows_of(study.tables["odd_summary"])
    noun = member_noun(study.cohort)
    features = f"{feature_noun(study.cohort)}s"
    return Content(
        how=f"{capitalised(noun)}s that lie much farther from their relatives than those do from each other, by the "
        f"Jaccard distance of their {features}. Relatives are the smallest taxon with enough members, or else the "
        "nearest in the tree, or else the most similar.",
        findings=[Finding(_finding(study, odd, summary))],
        methods=[
            f"{capitalised(noun)}s were called odd if their Jaccard distance to their relatives had a robust z score "
            f"of {MIN_SCORE} or more."
        ],
        listings={"odd": _listing(study, odd), "odd_features": _differences(study)},
        variables={
            "options": [(row["organism"], study.display_name(row["organism"])) for row in odd],
            "unlisted": summary["odd"] - len(odd),
            "noun": noun,
        },
        data={"nearest": [(row["organism"], row["nearest"]) for row in odd]},
    )


def _relatives(row: dict[str, Any]) -> str:
    if row["basis"] == "taxonomy":
        return f"{row['relatives']:,} other {row['class']}"
    return f"{row['relatives']:,} {_RELATIVES[row['basis']]}"


def _explanation(row: dict[str, Any]) -> str:
    if row["explanation"] == "resembles another class":
        return f"It is more like {row['nearest_class']}"
    if row["explanation"] == "different" and row["extra"] >= row["lacks"]:
        return "Incompleteness would not explain what it has"
    return _EXPLANATIONS[row["explanation"]]


def _finding(study: Study, odd: list[dict[str, Any]], summary: dict[str, Any]) -> str:
    noun = member_noun(study.cohort)
    count = summary["odd"]
    if not count:
        has_relatives = study.levels or study.cohort.tree
        return f"No {noun} stands out from {'its relatives' if has_relatives else 'those most like it'}."
    sentence = f"{counted(count, noun)} {'is unlike its' if count == 1 else 'are unlike their'} relatives"
    unexplained = [row for row in odd if row["explanation"] != "incomplete"]
    if not unexplained:
        return f"{sentence}, and incompleteness would explain {'it' if count == 1 else 'them all'}."
    if summary["incomplete"]:
        sentence += f", and incompleteness would explain {summary['incomplete']:,} of them"
    row = unexplained[0]
    name = study.display_name(row["organism"])
    lead = "It is" if count == 1 else "Of the rest, the oddest is" if summary["incomplete"] else "The oddest is"
    extra = f", and has {row['extra']:,} that hardly any has" if row["extra"] else ""
    expected = ""
    if not np.isnan(row["expected_lacks"]):
        share = "that" if round(row["expected_lacks"]) >= row["lacks"] else f"about {row['expected_lacks']:,.0f}"
        expected = f" (its completeness accounts for {share})"
    return (
        f"{sentence}. {lead} {name}. Beside the {_relatives(row)}, it lacks "
        f"{counted(row['lacks'], feature_noun(study.cohort))} that most of them have{expected}{extra}. "
        f"{_explanation(row)}."
    )


def _listing(study: Study, odd: list[dict[str, Any]]) -> Listing:
    features = f"{capitalised(feature_noun(study.cohort))}s"
    rows = study.tables["odd"].assign(
        relatives=[_relatives(row) for row in odd], explanation=[_explanation(row) for row in odd]
    )
    columns = [
        Column("organism", capitalised(member_noun(study.cohort)), "organism"),
        Column("relatives", "Its relatives"),
        Column("distance", "Distance", "number", "To its relatives"),
        Column("usual", "Usual", "number", "The distance of its relatives to each other"),
        Column("lacks", "Lacks", "count", f"{features} that {CORE:.0%} of its relatives have"),
        Column("expected_lacks", "Expected", "count", "How many of those its completeness alone would lose"),
        Column("extra", "Extra", "count", f"{features} that it has, and at most {RARE:.0%} of its relatives"),
        Column("completeness", "% complete", "count"),
        Column("explanation", "Why"),
    ]
    empty = f"No {member_noun(study.cohort)} stands out."
    return Listing(rows[[column.key for column in columns]], columns, page_size=10, empty=empty)


def _differences(study: Study) -> Listing:
    rows = study.tables["odd_features"]
    rows = rows.assign(kind=rows["kind"].map(KINDS), has=np.where(rows["has"], "has it", "lacks it"))
    columns = [
        Column("has", f"This {member_noun(study.cohort)}"),
        Column("kind", "Kind"),
        Column("feature", "Id", "ids"),
        Column("name", "Name", "ids"),
        Column("relatives", "Relatives that have it", "share"),
    ]
    return Listing(rows, columns, {"organism": "odd"}, page_size=10)


SECTION = Section("odd", "Odd ones", build, order=50, analysis="odd")
