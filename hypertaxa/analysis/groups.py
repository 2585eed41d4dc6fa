"""One grouping of all organisms: a cut of Ward's tree that is distinct, stable and not lopsided."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.analysis.features import Features, all_features, largest, stacked
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.agreement import overlaps
from hypertaxa.evaluation.fidelity import Fidelity
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.evaluation.scoring import SUBSAMPLE_SHARE
from hypertaxa.evaluation.ward import Tree, ward_trees
from hypertaxa.neighbours import nearest

RESAMPLES = 20
MAX_SUBSAMPLE = 1000
MAX_SEARCHED = 150
STABLE = 0.75  # The usual bounds for Hennig's stability.
HIGHLY_STABLE = 0.85
DISSOLVED = 0.6  # Below this, a cluster is not to be trusted.
CLEAR_SILHOUETTE = 0.25  # The usual bound for any substantial structure.
LEAST_SILHOUETTE = 0.1
MIN_GAP = 0.5  # Between a group and all others, as a share of its width.
READABLE_GROUPS = 20  # The score is divided by √(1 + k / this), so that many groups must be much better than few.
RIVAL = 0.95  # A cut with this share of the best score fits about as well: the seed can decide between them.
MAJORITY = 0.8
LEAST_CLASSIFIED = 0.25  # A group with a smaller share of classified members is named after no class.
COMMONER_MARKERS = 10
RARER_MARKERS = 5
MIN_MARKER_DIFFERENCE = 0.25

_MARKER_TYPES = {"group": int, "kind": object, "feature": object, "name": object, "inside": float, "outside": float}


def _compute(cohort: Cohort, matrix: Matrix, evaluation: Tables, seed: int, group_count: int | None) -> Tables:
    tree = Tree.from_table(evaluation["linkage"])
    distinct = 1 + int((tree.linkage[:, 2] > 0).sum())
    if group_count is None and distinct == 1:
        raise NotApplicable("The organisms are all alike, so there is nothing to group.")
    if group_count is None and len(cohort) < 3:
        raise NotApplicable("It takes three organisms to look for groups.")

    subsamples = _Subsamples(matrix, seed)
    limit = min(max(len(cohort) // 2, 2), MAX_SEARCHED)
    search = _search(matrix, tree, subsamples, max(min(limit, distinct), 2))
    k = group_count or int(search["k"][search["score"].idxmax()])
    groups = _by_size(tree.cut(k))
    features = all_features(cohort)
    summary = _summary(cohort, matrix, groups, subsamples.stabilities(groups), features[-1])

    silhouette = np.average(summary["silhouette"], weights=summary["size"])
    stability = _mean_stability(summary["stability"].to_numpy(), summary["size"].to_numpy())
    level, agreement = _closest_level(cohort, groups)
    rivals = search["k"][search["score"] >= RIVAL * search["score"].max()]
    grouping = {
        "groups": k,
        "chosen_by": "search" if group_count is None else "user",
        "searched_to": search["k"].max(),
        "fewest_fitting": rivals.min(),
        "most_fitting": rivals.max(),
        "silhouette": silhouette,
        "stability": stability,
        "stable_groups": summary["stable"].sum(),
        "verdict": _verdict(silhouette, stability, np.average(summary["separate"], weights=summary["size"])),
        "at_limit": bool(group_count is None and k == limit > 2),
        "level": level,
        "agreement": agreement,
    }
    return {
        "groups": pd.DataFrame({"organism": cohort.organisms, "group": groups + 1}),
        "grouping": pd.DataFrame([grouping]),
        "group_summary": summary,
        "group_search": search,
        "group_markers": stacked([part for each in features for part in _markers(each, groups)], _MARKER_TYPES),
    }


class _Subsamples:
    """Ward's trees of random parts of the cohort."""

    def __init__(self, matrix: Matrix, seed: int) -> None:
        n = matrix.shape[0]
        size = min(max(int(SUBSAMPLE_SHARE * n), 2), MAX_SUBSAMPLE)
        generator = np.random.default_rng(seed)
        self._rows = np.sort([generator.choice(n, size, replace=False) for _ in range(RESAMPLES)])
        trees = ward_trees(matrix, list(self._rows))
        self._positions = np.array([tree.positions for tree in trees])
        # The number of clusters from which each leaf starts a cluster of its own.
        self._starts_from = np.full((RESAMPLES, size), np.inf)
        for starts_from, tree in zip(self._starts_from, trees, strict=True):
            starts_from[tree.splits[:, 1]] = np.arange(2, size + 1)

    def stabilities(self, groups: NDArray[np.intp]) -> NDArray[np.float64]:
        """Each group's mean Jaccard index with its best match in a subsample, or NaN if it is never drawn twice.

        A subsample is cut into as many clusters as it has groups.
        """
        k = groups.max() + 1
        drawn = groups[self._rows] + k * np.arange(RESAMPLES)[:, None]
        group_sizes = np.bincount(drawn.ravel(), minlength=RESAMPLES * k)
        group_counts = (group_sizes.reshape(RESAMPLES, k) > 0).sum(axis=1, keepdims=True)
        along_leaves = np.cumsum(self._starts_from <= group_counts, axis=1)
        clusters = np.take_along_axis(along_leaves, self._positions, axis=1) + k * np.arange(RESAMPLES)[:, None]
        cluster_sizes = np.bincount(clusters.ravel())

        cells, shared = np.unique((drawn * RESAMPLES * k + clusters).ravel(), return_counts=True)
        group, cluster = np.divmod(cells, RESAMPLES * k)
        best = np.zeros(RESAMPLES * k)
        np.maximum.at(best, group, shared / (group_sizes[group] + cluster_sizes[cluster] - shared))
        counted = (group_sizes > 1).reshape(RESAMPLES, k)
        with np.errstate(invalid="ignore"):
            return (best.reshape(RESAMPLES, k) * counted).sum(axis=0) / counted.sum(axis=0)


def _search(matrix: Matrix, tree: Tree, subsamples: _Subsamples, most: int) -> pd.DataFrame:
    """The score is silhouette × stability × the share of pairs that are told apart, which a lopsided cut lacks."""
    fidelity = Fidelity(tree, np.arange(matrix.shape[0]), most)
    for start, block in row_blocks(matrix):
        fidelity.add(start, block)
    rows = []
    for k, silhouette in enumerate(np.nan_to_num(fidelity.silhouettes()[2:]), 2):
        groups = tree.cut(k)
        shares = np.bincount(groups) / len(groups)
        stability = _mean_stability(subsamples.stabilities(groups), shares)
        score = max(silhouette, 0) * stability * (1 - shares @ shares) / np.sqrt(1 + k / READABLE_GROUPS)
        rows.append((k, silhouette, stability, shares.max(), score))
    return pd.DataFrame(rows, columns=["k", "silhouette", "stability", "largest", "score"])


def _mean_stability(stabilities: NDArray[np.float64], sizes: NDArray) -> float:
    """Over organisms. One that is alone in its group is in no stable one."""
    return float(np.average(np.nan_to_num(stabilities), weights=sizes))


def _verdict(silhouette: float, stability: float, separate_share: float) -> str:
    """The cuts of a gradient are tight and stable too. What they lack is gaps."""
    if silhouette < LEAST_SILHOUETTE or stability < DISSOLVED:
        return "none"
    is_clear = silhouette >= CLEAR_SILHOUETTE and stability >= HIGHLY_STABLE and separate_share > 0.5
    return "clear" if is_clear else "weak"


def _by_size(cut: NDArray[np.int64]) -> NDArray[np.intp]:
    """Number the groups from the largest down."""
    return np.argsort(np.argsort(-np.bincount(cut), kind="stable"))[cut]


def _summary(
    cohort: Cohort, matrix: Matrix, groups: NDArray[np.intp], stabilities: NDArray[np.float64], finest: Features
) -> pd.DataFrame:
    placed = _places(matrix, groups).set_axis(cohort.taxonomy.index)
    members = placed.assign(completeness=cohort.completeness, features=finest.counts).groupby(groups)
    spacing = members["nearest"].median()  # Noise puts this much between any two, so it is neither gap nor width.
    gap = members["outsider"].min() - spacing
    width = members["own"].mean() - spacing
    # Points on a line are a third of it apart on average, and the widest of n random gaps is about ln n usual ones.
    gap_by_chance = np.log(len(groups)) * 3 * width / (members.size() + 1)
    summary = pd.DataFrame(
        {
            "group": np.arange(1, len(stabilities) + 1),
            "size": members.size(),
            "stability": stabilities,
            "stable": stabilities >= STABLE,
            "separate": gap >= np.maximum(MIN_GAP * width, gap_by_chance),
            "silhouette": members["silhouette"].mean(),
            "typical": members["own"].idxmin(),
            "completeness": members["completeness"].median(),
            "features": members["features"].median(),
        }
    )
    return pd.concat([summary, _main_classes(cohort, groups)], axis=1)


def _places(matrix: Matrix, groups: NDArray[np.intp]) -> pd.DataFrame:
    """Each organism's `silhouette`, and how far it is from its `own` group, the `nearest` organism and `outsider`."""
    sizes = np.bincount(groups)
    indicators = (groups[:, None] == np.arange(len(sizes))).astype(np.float32)
    parts = []
    for start, block in row_blocks(matrix):
        block_groups = groups[start : start + len(block)]
        own_sizes = sizes[block_groups]
        is_own = indicators[start : start + len(block)] > 0
        sums = block @ indicators
        own = sums[is_own] / np.maximum(own_sizes - 1, 1)
        other = np.where(is_own, np.inf, sums / sizes).min(axis=1)
        is_defined = (own_sizes > 1) & (own != other)
        part = {
            "silhouette": np.divide(other - own, np.maximum(own, other), out=np.zeros(len(own)), where=is_defined),
            "own": own,
            "nearest": nearest(block, 1, first_row=start).distances[:, 0],
            "outsider": nearest(block, 1, allowed=block_groups[:, None] != groups).distances[:, 0],
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts)


def _main_classes(cohort: Cohort, groups: NDArray[np.intp]) -> pd.DataFrame:
    """The finest class that holds most of each group's classified members, or else the commonest of the coarsest."""
    k = groups.max() + 1
    classified = np.bincount(groups, cohort.taxonomy.notna().any(axis=1), k)
    is_named = classified >= LEAST_CLASSIFIED * np.bincount(groups)
    levels = np.full(k, "", object)
    classes = np.full(k, "", object)
    shares = np.full(k, np.nan)
    for level, labels in cohort.taxonomy.items():
        codes, names = pd.factorize(labels)
        if len(names) < 2:
            continue
        counts = overlaps(groups[codes >= 0], codes[codes >= 0], k)
        most = counts.max(axis=1).toarray()
        is_better = is_named & (most > 0) & ((most >= MAJORITY * classified) | (levels == ""))
        levels[is_better] = level
        classes[is_better] = names.to_numpy()[counts.argmax(axis=1)][is_better]
        shares[is_better] = (most / np.bincount(groups))[is_better]
    return pd.DataFrame({"level": levels, "class": classes, "share": shares})


def _closest_level(cohort: Cohort, groups: NDArray[np.intp]) -> tuple[str, float]:
    agreements = {}
    for level, labels in cohort.taxonomy.items():
        codes, names = pd.factorize(labels)
        if 1 < len(names) < labels.count():
            agreements[str(level)] = adjusted_rand_index(groups[codes >= 0], codes[codes >= 0])
    return max(agreements.items(), key=lambda item: item[1], default=("", np.nan))


def adjusted_rand_index(first: NDArray[np.intp], second: NDArray[np.intp]) -> float:
    """Of two labellings, the second being neither all alike nor all different. scikit-learn is slow to import."""

    def pairs(sizes: NDArray) -> float:
        return float(sizes @ (sizes - 1) / 2)

    in_both = pairs(overlaps(first, second, first.max() + 1).data)
    in_first = pairs(np.bincount(first))
    in_second = pairs(np.bincount(second))
    expected = in_first * in_second / pairs(np.array([len(first)]))
    return (in_both - expected) / ((in_first + in_second) / 2 - expected)


def _markers(features: Features, groups: NDArray[np.intp]) -> list[dict[str, object]]:
    parts = []
    for group, (inside, outside) in enumerate(features.prevalences(groups)):
        commoner = largest(inside - outside, COMMONER_MARKERS, MIN_MARKER_DIFFERENCE)
        rarer = largest(outside - inside, RARER_MARKERS, MIN_MARKER_DIFFERENCE)
        shown = np.concatenate([commoner, rarer])
        prevalences = {"inside": inside[shown], "outside": outside[shown]}
        parts.append({"group": group + 1, **features.described(shown), **prevalences})
    return parts


ANALYSIS = Analysis(
    "groups", "lead", ("cohort", "matrix", "evaluation", "seed", "group_count"), _compute, files=("groups",), version=2
)
