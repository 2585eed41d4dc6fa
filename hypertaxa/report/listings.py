"""The tables of the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from hypertaxa.analysis import ranking
from hypertaxa.analysis.neighbours import VOTERS
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report import tables
from hypertaxa.study.study import BASELINE, Study

Kind = Literal["text", "method", "organism", "class", "ids", "count", "number", "seconds", "score", "share"]


@dataclass(frozen=True)
class Column:
    """A score column may have companions in the rows: KEY_sd, and KEY_standing ("best" or "equal")."""

    key: str
    label: str
    kind: Kind = "text"
    help: str = ""


@dataclass(frozen=True)
class Listing:
    """The page shows the rows that match the reader's choices. `chosen_by` maps a column to its choice."""

    rows: pd.DataFrame
    columns: Sequence[Column]
    chosen_by: dict[str, str]
    page_size: int = 20
    empty: str = "None."


_METHOD = Column("method", "Method", "method")
_DISTANCE = Column("distance", "Distance", "number")


def listings(study: Study) -> dict[str, Listing]:
    makers = leaderboard, scores, clusters, markers, misplaced, your_genomes
    return {make.__name__: make(study) for make in makers}


def leaderboard(study: Study) -> Listing:
    rows = ranking.leaderboard(study).set_index("method")
    merits, equals, best = ranking.merits(study), ranking.equals(study), ranking.best_by_level(study)
    columns = [_METHOD, Column("family", "Family")]
    for index, level in enumerate(study.scored_levels):
        key, at_level = f"level{index}", study.scores[study.scores.level == level].set_index("method")
        rows[key], rows[f"{key}_sd"] = merits[level], at_level.homogeneity_sd
        rows[f"{key}_standing"] = _standing(best[level], equals[level, best[level]])
        columns.append(Column(key, level, "score", f"Homogeneity at k = {at_level.n_classes.max():,.0f}"))
    if len(study.scored_levels) > 1:
        leader = rows.drop(BASELINE).index[0]
        rows["mean_homogeneity_standing"] = _standing(leader, equals[ranking.OVERALL, leader])
        columns.append(Column("mean_homogeneity", "Mean", "score", "Mean homogeneity over the levels"))
    if not study.scored_levels:
        rows = rows.drop(BASELINE).join(study.scores[study.scores.level == ALL].set_index("method"))
        columns += [Column("k_selected", "Clusters", "count"), Column("silhouette", "Silhouette", "score")]
    columns += [
        Column(
            "seconds", "Time (s)", "seconds", "To fit the method and compute its distances, summed over the workers"
        ),
        Column(
            "peak_memory_mb",
            "Memory (MB)",
            "count",
            "The most that a worker's memory rose during one of those jobs",
        ),
    ]
    return Listing(rows.reset_index(), columns, {}, page_size=100)


def _standing(best: str, equals: list[str]) -> pd.Series:
    return pd.Series(dict.fromkeys(equals, "equal") | {best: "best"})


def scores(study: Study) -> Listing:
    columns = [
        _METHOD,
        Column("homogeneity", "Homogeneity", "score", "1 when no cluster mixes classes; k is the number of classes"),
        Column("ami", "AMI", "score", "Adjusted mutual information: 0 for chance, 1 for the classes themselves"),
        Column("ari", "ARI", "score", "Adjusted Rand index: 0 for chance, 1 for the classes themselves"),
        Column("k_selected", "Selected k", "count", "The number of clusters with the best silhouette"),
        Column("silhouette", "Silhouette", "score", "Near 1 when the clusters are compact and far apart"),
        Column("homogeneity_selected", "Homogeneity there", "score", "At the selected k"),
        Column("cophenetic", "Cophenetic", "score", "How well the tree keeps the distances"),
    ]
    rows = study.scores.sort_values("homogeneity", ascending=False, kind="stable")
    return Listing(rows, columns, {"level": "clustered"}, page_size=100)


def clusters(study: Study) -> Listing:
    cohort, keys = study.cohort, ["method", "level", "cluster"]
    members = study.stacked("clusters")
    members = members[members.method.isin(study.featured)].merge(tables.organisms(cohort), on="organism")
    sizes = members.groupby(keys).agg(hyperedges=("hyperedges", "median"), marked=("marked", "sum"))
    columns = [
        Column("cluster", "Cluster", "count"),
        Column("size", "Organisms", "count"),
        *[Column("marked", "Your genomes", "count")] * bool(cohort.origin.marked),
        Column("hyperedges", "Median hyperedges", "count"),
        Column("majority_class", "Majority class", "class"),
        Column("purity", "Purity", "score", "The share of the majority class"),
        Column("stability", "Stability", "score", "How well the cluster comes back in subsamples: 1 is always"),
    ]
    rows = study.stacked("purity").merge(sizes.reset_index(), on=keys)
    return Listing(rows, columns, {"method": "method", "level": "clustered"})


def markers(study: Study) -> Listing:
    rows = tables.described_markers(study).replace("", None)
    rows["description"] = rows.description.fillna(rows.hyperedge)
    rows["direction"] = (rows.inside > rows.outside).map({True: "More common", False: "Rarer"})
    columns = [
        Column("direction", "In the cluster"),
        Column("description", "Reaction", "ids", "Its equation where that is known, and otherwise its compounds"),
        Column("reactions", "Ids", "ids"),
        Column("pathways", "Pathways"),
        Column("inside", "Inside", "share", "The share of the cluster's organisms that have it"),
        Column("outside", "Outside", "share", "The share of the other clusters' organisms that have it"),
    ]
    chosen_by = {"method": "method", "level": "clustered", "cluster": "cluster"}
    return Listing(rows, columns, chosen_by, empty="No reaction sets this cluster apart.")


def misplaced(study: Study) -> Listing:
    rows = study.stacked("misplaced").sort_values(["votes", "distance"], ascending=[False, True])
    counts = tables.organisms(study.cohort).set_index("organism").hyperedges
    typical = tables.classes(study.cohort)[["level", "class", "median_hyperedges"]]
    rows = rows.assign(hyperedges=rows.organism.map(counts)).merge(typical, on=["level", "class"])
    columns = [
        Column("organism", "Organism", "organism"),
        Column("class", "Its class", "class"),
        Column("among", "Sits among", "class"),
        Column("votes", "Neighbours there", "count", f"How many of its {VOTERS} nearest neighbours are in that class"),
        Column("neighbour", "Nearest of them", "organism"),
        _DISTANCE,
        Column("hyperedges", "Hyperedges", "count"),
        Column("median_hyperedges", "Class median", "count", "The median number of hyperedges in its own class"),
    ]
    empty = "No organism sits among another class at this level."
    return Listing(rows, columns, {"method": "method", "level": "level"}, page_size=10, empty=empty)


def your_genomes(study: Study) -> Listing:
    rows = study.stacked("references")
    counts = tables.organisms(study.cohort).set_index("organism").hyperedges
    rows = rows[rows["rank"] == 1]
    lineages = study.cohort.taxonomy.loc[rows.neighbour].to_numpy()
    rows = rows.assign(hyperedges=rows.organism.map(counts), lineage=[" › ".join(filter(None, x)) for x in lineages])
    columns = [
        Column("organism", "Genome", "organism"),
        Column("hyperedges", "Hyperedges", "count"),
        Column("neighbour", "Nearest reference organism", "organism"),
        _DISTANCE,
        Column("lineage", "Its lineage"),
    ]
    return Listing(rows, columns, {"method": "method"}, page_size=10)
