"""What sets the user's own groups apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.analysis.association import MIN_SIDE, Association, q_values, retention
from hypertaxa.analysis.descent import Descent, nested_classes, resolved
from hypertaxa.analysis.features import (
    Features,
    all_features,
    finest_features,
    hyperedge_features,
    ko_features,
    module_features,
    stacked,
)
from hypertaxa.analysis.traits import group_labels
from hypertaxa.arguments import check_cohort
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.kegg.completeness import why_no_modules

DISCOVERY = 0.05
COMMONER_MARKERS = 25
RARER_MARKERS = 15
MIN_MARKER_DIFFERENCE = 0.1
COARSE_CLASS = 20  # A taxonomy is coarse if the typical organism has more classmates than this at its finest level.

_COLUMNS = ["group", "feature", "name", "inside", "outside", "origins", "p", "q"]
_MARKER_COLUMNS = ["group", "kind", "feature", "name", "inside", "outside", "p", "q"]
_TYPES = {
    **dict.fromkeys(["group", "kind", "feature", "name"], object),
    **dict.fromkeys(["inside", "outside", "origins", "p", "q"], float),
}


def contrast(cohort: Cohort, by: str | pd.Series, features: str = "kos", *, seed: int = 0) -> pd.DataFrame:
    """Contrast each group of organisms with the others, allowing for descent and for incompleteness.

    Parameters
    ----------
    cohort
        The organisms. Descent is taken from its tree and its taxonomy.
    by
        A column of the metadata or the taxonomy, or a Series by organism. Organisms without a value are left out.
    features
        "kos", "modules" or "hyperedges".
    seed
        Seeds the simulated traits that the p-values come from.

    Returns
    -------
    A row for each group and feature: `group`, `feature`, `name`, the prevalence `inside` and `outside` the group,
    `origins` (how often, at the least, organisms entered or left the group), `p`, and the false discovery rate `q`.
    Within a group, the features with q < 0.05 come first, and then the larger differences. There is no p or q
    without a tree or a taxonomy, for a group with one origin, or with fewer than three organisms on a side.

    Examples
    --------
    >>> genomes = {"a": ["K00001", "K00399"], "b": ["K00001", "K00399"], "c": ["K00001"]}
    >>> habitat = pd.Series({"a": "gut", "b": "gut", "c": "soil"})
    >>> contrast(Cohort.from_kos(genomes), habitat)[["group", "feature", "inside", "outside", "q"]].head(1)
      group feature  inside  outside   q
    0   gut  K00399     1.0      0.0 NaN
    """
    check_cohort(cohort)
    chosen = _chosen_features(cohort, features)
    return _Groups(cohort, group_labels(cohort, by)).contrasted(chosen, seed)[_COLUMNS]


def _chosen_features(cohort: Cohort, features: str) -> Features:
    if features not in ("kos", "modules", "hyperedges"):
        raise InputError(f'`features` must be "kos", "modules" or "hyperedges", not {features!r}.')
    if features == "hyperedges":
        if not cohort.has_hyperedges:
            raise InputError('These organisms have no hyperedges. Use features="kos", or read them with KEGG\'s map.')
        return hyperedge_features(cohort)
    if not cohort.has_kos:
        raise InputError('The KOs of these organisms are not known. Use features="hyperedges".')
    if features == "kos":
        return ko_features(cohort)
    if reason := why_no_modules(cohort):
        raise InputError(reason)
    return module_features(cohort)


@dataclass(frozen=True)
class _History:
    """How often a group was entered and left, and why it cannot be tested, if so."""

    gains: float = np.nan
    losses: float = np.nan
    reason: str = ""

    @property
    def origins(self) -> float:
        return self.gains + self.losses


class _Groups:
    """The groups of one column, on the trees that tell their descent."""

    def __init__(self, cohort: Cohort, labels: pd.Series) -> None:
        self._cohort = cohort
        self._by = labels.name
        self._codes, self._names = pd.factorize(labels, sort=True)
        self._rows = np.flatnonzero(self._codes >= 0)
        self._finest = finest_features(cohort)
        self._retention = retention(self._finest, cohort.completeness)
        self._sources = _sources_of_descent(cohort, self._rows)
        self._trees = list(self._sources.values())
        self._second_tree = "taxonomy" if len(self._sources) == 2 else ""
        if list(self._sources) == ["taxonomy"]:
            self._second_tree = "resolved taxonomy"
            self._trees.append(resolved(self._trees[0], self._finest.present))
        self._histories = [self._history(self._codes == code) for code in range(len(self._names))]

    def _history(self, is_member: NDArray[np.bool_]) -> _History:
        if not self._sources:
            return _History(reason="no tree or taxonomy")
        counts = []
        for descent in self._sources.values():
            states = descent.states(is_member[descent.rows])
            entered = states[descent.changes(states)]
            counts.append((int(entered.sum()), int((~entered).sum())))
        # A class of the taxonomy is one clade, even where a tree of one gene scatters it.
        gains, losses = next((count for count in counts if sum(count) == 1), counts[0])
        smallest_side = min(np.bincount(is_member[descent.rows], minlength=2).min() for descent in self._trees)
        if smallest_side < MIN_SIDE:
            return _History(gains, losses, "too few organisms")
        return _History(gains, losses, "one origin" if gains + losses == 1 else "")

    def _tests(self, features: Features, seed: int) -> dict[int, tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """p and q by group. A feature has to pass on every tree."""
        tested = [code for code, history in enumerate(self._histories) if not history.reason]
        if not tested:
            return {}
        is_mirrored = len(self._names) == 2
        largest_p = {code: np.full(len(features.ids), np.nan) for code in (tested[:1] if is_mirrored else tested)}
        varies = np.ones(len(features.ids), bool)
        for descent in self._trees:
            association = Association(descent, features, self._retention)
            for code in largest_p:
                p = association.p_values(self._codes == code, seed)
                varies &= ~np.isnan(p)
                largest_p[code] = np.fmax(largest_p[code], p)
        tests = {}
        for code, p in largest_p.items():
            q = np.ones(len(p))
            q[varies] = q_values(p[varies])
            tests[code] = np.where(varies, p, 1), q
        return dict.fromkeys(tested, tests[tested[0]]) if is_mirrored else tests

    def contrasted(self, features: Features, seed: int) -> pd.DataFrame:
        tests = self._tests(features, seed)
        untested = np.full(len(features.ids), np.nan)
        parts = []
        for code, (inside, outside) in enumerate(features.prevalences(self._codes)):
            p, q = tests.get(code, (untested, untested))
            order = np.lexsort((p, inside < outside, -np.abs(inside - outside).round(12), ~(q < DISCOVERY)))
            order = order[(inside + outside)[order] > 0]
            values = {"inside": inside[order], "outside": outside[order], "p": p[order], "q": q[order]}
            origins = self._histories[code].origins
            parts.append({"group": self._names[code], **features.described(order), "origins": origins, **values})
        return stacked(parts, _TYPES)

    def summary(self, contrasts: pd.DataFrame) -> pd.DataFrame:
        discovered = contrasts[contrasts["q"] < DISCOVERY]
        source = next(iter(self._sources), "none")
        completeness = pd.Series(self._cohort.completeness[self._rows])
        rows = []
        for code, (name, history) in enumerate(zip(self._names, self._histories, strict=True)):
            is_member = self._codes[self._rows] == code
            is_module = discovered["kind"][discovered["group"] == name] == "module"
            rows.append(
                {
                    "by": self._by,
                    "group": name,
                    "size": is_member.sum(),
                    "others": (~is_member).sum(),
                    "descent": source,
                    "checked_on": self._second_tree,
                    "coarse": source == "taxonomy" and _is_coarse(self._trees[0]),
                    "placed": len(self._trees[0].rows) if self._trees else 0,
                    "origins": history.origins,
                    "gains": history.gains,
                    "losses": history.losses,
                    "tested": not history.reason,
                    "reason": history.reason,
                    "discoveries": (~is_module).sum(),
                    "module_discoveries": is_module.sum(),
                    "completeness_inside": completeness[is_member].dropna().median(),
                    "completeness_outside": completeness[~is_member].dropna().median(),
                    "left_out": len(self._cohort) - len(self._rows),
                }
            )
        return pd.DataFrame(rows).astype(dict.fromkeys(["origins", "gains", "losses"], float))


def _sources_of_descent(cohort: Cohort, rows: NDArray[np.intp]) -> dict[str, Descent]:
    """The tree and the taxonomy of those organisms. One that places under half as many as the other is dropped."""
    sources = {}
    organisms = cohort.taxonomy.index
    tree = cohort.tree and cohort.tree.pruned(organisms[rows])
    if tree and len(tree.organisms) > 1:
        sources["tree"] = Descent.of_tree(tree, organisms)

    # Levels on which all agree say nothing, and organisms known on no other would pass for unrelated.
    taxonomy = cohort.taxonomy.where(cohort.taxonomy != "")
    is_telling = np.logical_or.accumulate(taxonomy.iloc[rows].nunique().to_numpy() > 1)
    taxonomy = taxonomy.loc[:, is_telling]
    classified = rows[taxonomy.iloc[rows].notna().any(axis=1).to_numpy()]
    if len(classified) > 1:
        descent = Descent.of_taxonomy(nested_classes(taxonomy), classified)
        if len(descent.parents) > len(classified) + 1:
            sources["taxonomy"] = descent
    most = max((len(descent.rows) for descent in sources.values()), default=0)
    return {source: descent for source, descent in sources.items() if 2 * len(descent.rows) >= most}


def _is_coarse(taxonomy: Descent) -> bool:
    tip_parents = taxonomy.parents[taxonomy.is_tip]
    return bool(np.median(np.bincount(tip_parents)[tip_parents]) > COARSE_CLASS)


def _markers(contrasts: pd.DataFrame) -> pd.DataFrame:
    differences = contrasts["inside"] - contrasts["outside"]
    is_notable = (differences.abs() >= MIN_MARKER_DIFFERENCE) | (contrasts["q"] < DISCOVERY)
    commoner = contrasts[is_notable & (differences > 0)].groupby(["group", "kind"]).head(COMMONER_MARKERS)
    rarer = contrasts[is_notable & (differences < 0)].groupby(["group", "kind"]).head(RARER_MARKERS)
    return pd.concat([commoner, rarer]).sort_values("group", kind="stable", ignore_index=True)[_MARKER_COLUMNS]


def _compute(cohort: Cohort, by: str | pd.Series | None, seed: int) -> Tables:
    if by is None:
        raise NotApplicable("To contrast groups of your own, name their column with --by.")
    groups = _Groups(cohort, group_labels(cohort, by))
    contrasts = pd.concat([groups.contrasted(features, seed) for features in all_features(cohort)])
    contrasts = contrasts.sort_values("group", kind="stable", ignore_index=True)
    return {
        "contrasts": contrasts[_COLUMNS],
        "contrast_summary": groups.summary(contrasts),
        "contrast_markers": _markers(contrasts),
    }


ANALYSIS = Analysis("contrast", "cohort", ("cohort", "by", "seed"), _compute, files=("contrasts",), version=2)
