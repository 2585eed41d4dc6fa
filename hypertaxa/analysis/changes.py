"""What changed from one study to the next: its organisms, its scores, and who moved to another cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from hypertaxa.analysis.analysis import Tables
from hypertaxa.evaluation.levels import ALL
from hypertaxa.kegg import changes as cohort_changes
from hypertaxa.wording import counted

if TYPE_CHECKING:
    from hypertaxa.study.study import Study

SCORES = ["homogeneity", "ami", "ari", "silhouette", "cophenetic", "k_selected"]
VISIBLE_DIFFERENCE = 5e-4  # Scores are shown with three decimals.

_CLUSTERING = ["method", "level"]
_MOVE_COLUMNS = [*_CLUSTERING, "organism", "name", "class", "before", "after", "before_class", "after_class"]


def compare_studies(previous: Study, current: Study) -> Tables:
    """Compare two studies.

    Parameters
    ----------
    previous, current
        The studies. They need not have the same organisms, methods or levels.

    Returns
    -------
    `change_summary` (sentences), `changed_organisms`, `changed_scores` and `moved_organisms`.
    """
    organisms = cohort_changes.compare(previous.cohort, current.cohort)
    scores = changed_scores(previous.scores, current.scores)
    moves = moved_organisms(previous.clusters, current.clusters)
    moves["name"] = [current.cohort.names.get(organism, "") for organism in moves["organism"]]
    sentences = [
        _opening(previous),
        *(f"{line.rstrip('.')}." for line in organisms.summary()),
        *_about_methods(previous.scores, current.scores),
        _about_scores(scores),
        _about_moves(moves),
    ]
    counts = pd.to_numeric(organisms.organisms["hyperedges"], errors="coerce").astype(float)
    return {
        "change_summary": pd.DataFrame({"sentence": sentences}),
        "changed_organisms": organisms.organisms.assign(hyperedges=counts),
        "changed_scores": scores,
        "moved_organisms": moves[_MOVE_COLUMNS],
    }


def changed_scores(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """A row for each score that either study has, in the later study's order."""

    def by_score(scores: pd.DataFrame) -> pd.Series:
        return scores.set_index(_CLUSTERING)[SCORES].astype(float).rename_axis(columns="score").stack().dropna()

    table = pd.concat({"after": by_score(after), "before": by_score(before)}, axis="columns", sort=False)
    table["difference"] = table["after"] - table["before"]
    return table[["before", "after", "difference"]].reset_index()


def moved_organisms(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """The organisms of both studies that changed cluster, for each method and level.

    Cluster numbers mean nothing from one study to the next. An organism has stayed if most of its old cluster went
    where it went, or if most of its new cluster came from where it came. So a split or a merger moves nobody.
    """
    key = [*_CLUSTERING, "organism"]
    old = _with_majority_class(before, "before").drop(columns="class")
    both = _with_majority_class(after, "after").merge(old, on=key)
    companions = both.groupby([*_CLUSTERING, "before", "after"])["organism"].transform("size")

    def is_main_route(side: str) -> pd.Series:
        return companions == companions.groupby([both[column] for column in (*_CLUSTERING, side)]).transform("max")

    stayed = is_main_route("before") | is_main_route("after")
    return both[~stayed].reset_index(drop=True)


def _with_majority_class(clusters: pd.DataFrame, side: str) -> pd.DataFrame:
    cluster = [*_CLUSTERING, side]
    table = clusters[[*_CLUSTERING, "organism", "cluster", "class"]].rename(columns={"cluster": side})
    table["class"] = table["class"].astype(object).where(table["class"].notna(), "")
    sizes = table.groupby([*cluster, "class"]).size().sort_values(ascending=False, kind="stable")
    majority = sizes.index.to_frame(index=False).drop_duplicates(cluster)
    return table.merge(majority.rename(columns={"class": f"{side}_class"}), on=cluster)


def _opening(previous: Study) -> str:
    day = str(previous.provenance.get("created", ""))[:10]
    return f"Compared with the study of {day}." if day else "Compared with the previous study."


def _about_methods(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    old = set(before["method"])
    new = set(after["method"])
    differences = {"New methods": new - old, "Methods no longer run": old - new}
    return [f"{label}: {', '.join(sorted(methods))}." for label, methods in differences.items() if methods]


def _about_scores(scores: pd.DataFrame) -> str:
    compared = scores[(scores["score"] == "homogeneity") & (scores["level"] != ALL)].dropna(subset="difference")
    if compared.empty:
        return "The two studies have no homogeneity score in common."
    sizes = compared["difference"].abs()
    changed = int((sizes >= VISIBLE_DIFFERENCE).sum())
    if not changed:
        return "No homogeneity score has changed."
    largest = compared.loc[sizes.idxmax()]
    return (
        f"{changed:,} of {len(compared):,} homogeneity scores changed. The largest change is {largest['method']} "
        f"at {largest['level']}, from {largest['before']:.3f} to {largest['after']:.3f}."
    )


def _about_moves(moves: pd.DataFrame) -> str:
    if moves.empty:
        return "No organism moved to another cluster."
    organisms = counted(moves["organism"].nunique(), "organism")
    methods = counted(moves["method"].nunique(), "method")
    return f"{organisms} moved to another cluster, under {methods}."
