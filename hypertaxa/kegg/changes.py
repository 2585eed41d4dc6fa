"""What changed between two cohorts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hypertaxa.alignment import align
from hypertaxa.cohort import Cohort

COLUMNS = ["change", "organism", "name", "level", "before", "after", "hyperedges"]
ENTERED = "entered the sample"
LEFT = "left the sample"


@dataclass(frozen=True, eq=False)
class Changes:
    """`organisms` has a row for each organism that was added or withdrawn, that was reclassified at a level, that
    gained or lost hyperedges, or that only entered or left a sample. `pairs` has a row for each of those hyperedges.
    `vocabulary` has a row for each hyperedge that nobody had before, or that nobody has now.
    """

    organisms: pd.DataFrame
    pairs: pd.DataFrame
    vocabulary: pd.DataFrame

    def summary(self) -> list[str]:
        who = self.organisms.groupby("change")["organism"].nunique()
        pairs = self.pairs["change"].value_counts()
        vocabulary = self.vocabulary["change"].value_counts()
        kinds = ["added", "withdrawn", "reclassified"]
        if ENTERED in who or LEFT in who:
            kinds += [ENTERED, LEFT]
        gains, losses = (
            f"{who.get(kind, 0):,} {kind} hyperedges ({pairs.get(kind, 0):,} in all)" for kind in ("gained", "lost")
        )
        return [
            "Organisms: " + ", ".join(f"{who.get(kind, 0):,} {kind}" for kind in kinds),
            f"Of the organisms that stayed, {gains}, and {losses}",
            f"Distinct hyperedges: {vocabulary.get('gained', 0):,} new, {vocabulary.get('lost', 0):,} gone",
        ]


def compare(old: Cohort, new: Cohort) -> Changes:
    common = sorted(set(old.organisms) & set(new.organisms))
    pairs = _changed_pairs(old, new, common)
    added = _only_listed_by(new, old)
    withdrawn = _only_listed_by(old, new)
    rows = [
        *_rows("added", added, new),
        *_rows("withdrawn", withdrawn, old),
        *_reclassified(old, new, common),
        *(
            {"change": change, "organism": organism, "hyperedges": count}
            for (change, organism), count in pairs.groupby(["change", "organism"]).size().items()
        ),
        *_rows(ENTERED, set(new.organisms) - set(old.organisms) - added, new),
        *_rows(LEFT, set(old.organisms) - set(new.organisms) - withdrawn, old),
    ]
    names = {**old.names, **new.names}
    table = [[(row | {"name": names.get(row["organism"], "")}).get(column, "") for column in COLUMNS] for row in rows]
    vocabulary = [("gained", label) for label in sorted(set(new.labels) - set(old.labels))]
    vocabulary += [("lost", label) for label in sorted(set(old.labels) - set(new.labels))]
    return Changes(
        pd.DataFrame(table, columns=COLUMNS, dtype=object),
        pairs,
        pd.DataFrame(vocabulary, columns=["change", "hyperedge"]),
    )


def _only_listed_by(cohort: Cohort, other: Cohort) -> set[str]:
    """The organisms that KEGG had at the time of `cohort`, and not at that of `other`. A sample lists them all."""
    if cohort.origin.listed and not other.origin.listed:
        return set()  # The other may be a sample that recorded no list, and then nothing can be told.
    if not other.origin.listed:
        return set(cohort.organisms) - set(other.organisms)
    return set(cohort.origin.listed or cohort.organisms) - set(other.origin.listed)


def _rows(change: str, organisms: set[str], cohort: Cohort) -> list[dict]:
    counts = dict(zip(cohort.organisms, cohort.hyperedge_counts.tolist(), strict=True))
    return [{"change": change, "organism": key, "hyperedges": counts.get(key, "")} for key in sorted(organisms)]


def _reclassified(old: Cohort, new: Cohort, common: list[str]) -> list[dict]:
    levels = [level for level in new.taxonomy if level in old.taxonomy]
    before, after = (cohort.taxonomy.loc[common, levels].fillna("").to_numpy() for cohort in (old, new))
    return [
        {
            "change": "reclassified",
            "organism": common[row],
            "level": levels[column],
            "before": before[row, column],
            "after": after[row, column],
        }
        for row, column in np.argwhere(before != after)
    ]


def _changed_pairs(old: Cohort, new: Cohort, common: list[str]) -> pd.DataFrame:
    aligned = align(old, new)
    before, after = (cohort.membership[cohort.taxonomy.index.get_indexer(common)] for cohort in aligned)
    organisms = np.array(common, object)
    labels = np.array(aligned[0].labels, object)
    tables = []
    for change, difference in (("gained", after > before), ("lost", before > after)):
        rows, columns = difference.nonzero()
        tables.append(pd.DataFrame({"change": change, "organism": organisms[rows], "hyperedge": labels[columns]}))
    return pd.concat(tables, ignore_index=True)
