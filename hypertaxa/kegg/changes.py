"""What changed between two cohorts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hypertaxa.cohort import Cohort, align

COLUMNS = ["change", "organism", "name", "level", "before", "after", "hyperedges"]


@dataclass(frozen=True, eq=False)
class Changes:
    """`organisms` has a row for each organism that was added or withdrawn, that was reclassified at a level, or that
    gained or lost hyperedges. `pairs` has a row for each of those hyperedges. `vocabulary` has a row for each
    hyperedge that nobody had before, or that nobody has now.
    """

    organisms: pd.DataFrame
    pairs: pd.DataFrame
    vocabulary: pd.DataFrame

    def summary(self) -> list[str]:
        who = self.organisms.groupby("change")["organism"].nunique()
        pairs, vocabulary = self.pairs["change"].value_counts(), self.vocabulary["change"].value_counts()
        return [
            "Organisms: "
            + ", ".join(f"{who.get(kind, 0):,} {kind}" for kind in ("added", "withdrawn", "reclassified")),
            "Hyperedges of the organisms in both: "
            + ", ".join(f"{pairs.get(kind, 0):,} {kind} by {who.get(kind, 0):,}" for kind in ("gained", "lost")),
            f"Distinct hyperedges: {vocabulary.get('gained', 0):,} new, {vocabulary.get('lost', 0):,} gone",
        ]


def compare(old: Cohort, new: Cohort) -> Changes:
    common = sorted(set(old.organisms) & set(new.organisms))
    pairs = _changed_pairs(old, new, common)
    rows = [
        *_only_in(new, old, "added"),
        *_only_in(old, new, "withdrawn"),
        *_reclassified(old, new, common),
        *(
            {"change": change, "organism": organism, "hyperedges": count}
            for (change, organism), count in pairs.groupby(["change", "organism"]).size().items()
        ),
    ]
    names = {**old.names, **new.names}
    table = [[(row | {"name": names.get(row["organism"], "")}).get(column, "") for column in COLUMNS] for row in rows]
    before, after = set(old.labels), set(new.labels)
    vocabulary = [("gained", label) for label in sorted(after - before)]
    vocabulary += [("lost", label) for label in sorted(before - after)]
    return Changes(
        pd.DataFrame(table, columns=COLUMNS, dtype=object),
        pairs,
        pd.DataFrame(vocabulary, columns=["change", "hyperedge"]),
    )


def _only_in(cohort: Cohort, other: Cohort, change: str) -> list[dict]:
    others = set(other.organisms)
    return [
        {"change": change, "organism": organism, "hyperedges": count}
        for organism, count in zip(cohort.organisms, cohort.hyperedge_counts.tolist(), strict=True)
        if organism not in others
    ]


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
    organisms, labels = np.array(common, object), np.array(aligned[0].labels, object)
    tables = []
    for change, difference in (("gained", after > before), ("lost", before > after)):
        rows, columns = difference.nonzero()
        tables.append(pd.DataFrame({"change": change, "organism": organisms[rows], "hyperedge": labels[columns]}))
    return pd.concat(tables, ignore_index=True)
