"""Cluster one matrix at every level, and tabulate the result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Tables
from hypertaxa.evaluation.agreement import best_matches, homogeneities, overlaps
from hypertaxa.evaluation.fidelity import Fidelity
from hypertaxa.evaluation.levels import ALL, Level
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.evaluation.ward import Tree, ward_trees

VERSION = 1  # Raise it when results change, so that stored ones are recomputed.
SUBSAMPLE_SHARE = 0.8

_SHORTEST_CURVE = 20  # In clusters.
_SCORE_TYPES = {
    "level": object,
    "n_organisms": "Int64",
    "n_classes": "Int64",
    **dict.fromkeys(["homogeneity", "ami", "ari"], float),
    "k_selected": "Int64",
    **dict.fromkeys(["silhouette", "homogeneity_selected", "cophenetic"], float),
}


def score_levels(matrix: Matrix, organisms: Sequence[str], levels: Sequence[Level]) -> Tables:
    """The tables scores, curves, clusters, purity and linkage."""
    clustered = _clustered(levels)
    trees = ward_trees(matrix, [level.rows for level in clustered])
    fidelities = {
        tree: Fidelity(tree, level.rows, max(other.window[-1] for other in clustered))
        for level, tree in zip(clustered, trees, strict=True)
    }
    for start, block in row_blocks(matrix):
        for fidelity in fidelities.values():
            fidelity.add(start, block)

    scores = {level.name: {"n_organisms": len(level.rows), "n_classes": len(level.class_names)} for level in levels}
    del scores[ALL]["n_classes"]
    parts = []
    for level, tree in zip(clustered, trees, strict=True):
        score, tables = _score_level(level, tree, fidelities[tree], np.array(organisms, object)[level.rows])
        scores[level.name] |= score
        parts.append(tables)
    rows = [{"level": name, **score} for name, score in scores.items()]
    linkage = pd.DataFrame(trees[-1].linkage, columns=["left", "right", "height", "size"])
    return {
        "scores": pd.DataFrame(rows, columns=list(_SCORE_TYPES)).astype(_SCORE_TYPES),
        **{name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]},
        "linkage": linkage.astype({"left": int, "right": int, "size": int}),
    }


def resample(matrix: Matrix, levels: Sequence[Level], clusters: pd.DataFrame, number: int) -> Tables:
    """Cluster one seeded subsample of each level: its homogeneity, and how each of `clusters` fares in it."""
    clustered = [level for level in _clustered(levels) if _subsample_size(level) >= 2]
    draws = [_draw(level, number) for level in clustered]
    trees = ward_trees(matrix, [level.rows[drawn] for level, drawn in zip(clustered, draws, strict=True)])
    scores = []
    matches = []
    for level, drawn, tree in zip(clustered, draws, trees, strict=True):
        if level.scored:
            class_count = len(np.unique(level.classes[drawn]))
            scores.append((level.name, number, homogeneities(tree, level.classes[drawn], class_count)[class_count]))
        selected = clusters["cluster"].to_numpy()[clusters["level"].to_numpy() == level.name] - 1
        k = selected.max() + 1
        best = best_matches(selected[drawn], tree.cut(k), k)
        matches += [(level.name, cluster, match) for cluster, match in enumerate(best, 1)]
    return {"resamples": _resamples(scores), "matches": pd.DataFrame(matches, columns=["level", "cluster", "match"])}


def _subsample_size(level: Level) -> int:
    return int(SUBSAMPLE_SHARE * len(level.rows))


def _draw(level: Level, number: int) -> NDArray[np.int64]:
    return np.sort(np.random.default_rng(number).choice(len(level.rows), _subsample_size(level), replace=False))


def with_resamples(tables: Tables, resamples: Sequence[Tables]) -> Tables:
    """Add each level's mean and standard deviation, and each cluster's stability: missing without resamples."""
    drawn = _resamples([row for part in resamples for row in part["resamples"].itertuples(index=False)])
    spread = drawn.groupby("level")["homogeneity"].agg(homogeneity_mean="mean", homogeneity_sd=_deviation)
    purity = tables["purity"].assign(stability=np.nan)
    if resamples:
        stability = pd.concat([part["matches"] for part in resamples]).groupby(["level", "cluster"])["match"].mean()
        purity["stability"] = stability.reindex(pd.MultiIndex.from_frame(purity[["level", "cluster"]])).to_numpy(float)
    return tables | {"scores": tables["scores"].join(spread, on="level"), "purity": purity, "resamples": drawn}


def _deviation(scores: pd.Series) -> float:
    return scores.std(ddof=0) if len(scores) > 1 else np.nan


def _resamples(rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    types = {"level": object, "resample": int, "homogeneity": float}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _clustered(levels: Sequence[Level]) -> list[Level]:
    return [level for level in levels if level.scored or level.name == ALL]


def _score_level(level: Level, tree: Tree, fidelity: Fidelity, organisms: Any) -> tuple[dict[str, Any], Tables]:
    window = level.window
    n_classes = len(level.class_names)
    most = min(len(level.rows), max(window[-1], 2 * n_classes, _SHORTEST_CURVE))
    silhouette = np.full(most + 1, np.nan)
    silhouette[window] = fidelity.silhouettes()[window]
    k = window[np.argmax(np.nan_to_num(silhouette[window]))]
    cut = tree.cut(k)
    sizes = np.bincount(cut)
    score = {"k_selected": k, "silhouette": silhouette[k], "cophenetic": fidelity.cophenetic()}

    homogeneity = np.full(most + 1, np.nan)
    purity = np.full(k, np.nan)
    classes = majority = None
    if level.scored:
        from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

        homogeneity = homogeneities(tree, level.classes, most)
        by_class_count = tree.cut(n_classes)
        score |= {
            "homogeneity": homogeneity[n_classes],
            "ami": adjusted_mutual_info_score(level.classes, by_class_count),
            "ari": adjusted_rand_score(level.classes, by_class_count),
            "homogeneity_selected": homogeneity[k],
        }
        counts = overlaps(cut, level.classes, k)
        classes = level.class_names[level.classes]
        majority = level.class_names[counts.argmax(axis=1)]
        purity = counts.max(axis=1).toarray() / sizes

    tables = {
        "curves": {"k": range(1, most + 1), "homogeneity": homogeneity[1:], "silhouette": silhouette[1:]},
        "clusters": {"organism": organisms, "cluster": cut + 1, "class": classes},
        "purity": {"cluster": range(1, k + 1), "size": sizes, "majority_class": majority, "purity": purity},
    }
    return score, {name: pd.DataFrame({"level": level.name, **columns}) for name, columns in tables.items()}
