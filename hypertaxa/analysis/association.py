"""Whether features go with a trait more than descent and incompleteness explain. docs/statistics.md has the method."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hypertaxa.analysis.descent import TIP_NOISE, Descent
from hypertaxa.analysis.features import Features

SIMULATED_TRAITS = 500
MIN_SIDE = 3  # It takes this many organisms with a feature or trait, and as many without, to test it.

_SIMILAR_BRANCHES = 20
_LENGTH_WEIGHT = 0.5  # In choosing a similar branch, how much its log length counts beside its log clade size.
_VARIANCE_FLOOR = 0.1  # In medians. It bounds the weight of a contrast between twins.
LOSS_EXPONENT = 1.5  # Genes are lost faster than the markers that measure completeness.
_CORE_FEATURES = 100
_LOWEST_COMPLETENESS = 0.2
_BLOCK_COLUMNS = 512
_KEPT_CELLS = 64_000_000  # Contrasts up to 256 MB are kept from one trait to the next.
_TIE = 1 - 1e-4  # Correlations are float32, so equal ones may differ by this factor.


class Association:
    """Tests traits against the features of the organisms on one tree."""

    def __init__(self, descent: Descent, features: Features, retention: NDArray[np.float64]) -> None:
        self._descent = descent
        self._features = features
        self._present = features.present[descent.rows].tocsc()
        self._boosts = (1 / retention[descent.rows, None]).astype(np.float32)
        holders = np.diff(self._present.indptr)
        self._columns = np.flatnonzero(np.minimum(holders, len(descent.rows) - holders) >= MIN_SIDE)
        self._weights = self._contrast_weights()
        is_small = 2 * len(descent.rows) * len(self._columns) <= _KEPT_CELLS
        self._kept = list(self._blocks()) if is_small else None

    def p_values(self, trait: NDArray[np.bool_], seed: int) -> NDArray[np.float64]:
        """For each feature, given the trait of each of the cohort's organisms. NaN for one that hardly varies."""
        p = np.full(len(self._features.ids), np.nan)
        if not len(self._columns):
            return p
        trait = trait[self._descent.rows]
        traits = np.empty((len(trait), 1 + SIMULATED_TRAITS), np.float32)
        traits[:, 0] = trait
        traits[:, 1:] = similar_traits(self._descent, trait, SIMULATED_TRAITS, np.random.default_rng(seed))
        traits = self._whitened(traits)

        observed = []
        by_chance = []
        for as_found, made_up_for in self._kept or self._blocks():
            correlations = traits.T @ as_found
            observed.append(_nearest_to_zero(correlations[0], traits[:, 0] @ made_up_for))
            by_chance.append(np.abs(correlations[1:]).ravel())
        null = np.concatenate(by_chance)
        null.sort()
        as_strong = len(null) - np.searchsorted(null, np.concatenate(observed) * np.float32(_TIE))
        p[self._columns] = (1 + as_strong) / (1 + len(null))
        return p

    def _column_blocks(self) -> list[NDArray[np.intp]]:
        return [self._columns[start : start + _BLOCK_COLUMNS] for start in range(0, len(self._columns), _BLOCK_COLUMNS)]

    def _dense(self, columns: NDArray[np.intp]) -> NDArray[np.float32]:
        return self._present[:, columns].toarray(order="F").astype(np.float32, order="C")

    def _contrast_weights(self) -> NDArray[np.float32]:
        """A contrast across which many features differ, as with a misplaced genome, says little about any one."""
        variances = np.zeros(len(self._descent.rows) - 1)
        for columns in self._column_blocks():
            contrasts = self._descent.contrasts(self._dense(columns))
            variances += np.einsum("ij,ij->i", contrasts, contrasts)
        floor = _VARIANCE_FLOOR * np.median(variances[variances > 0]) if variances.any() else 1
        return ((variances + floor) ** -0.5).astype(np.float32)[:, None]

    def _blocks(self) -> Iterator[tuple[NDArray[np.float32], NDArray[np.float32]]]:
        """The features' contrasts as they were found, and with incompleteness made up for."""
        features = self._features
        for columns in self._column_blocks():
            found = self._dense(columns)
            amounts = found
            if features.steps_present is not None:
                amounts = features.steps_present[np.ix_(self._descent.rows, columns)].astype(np.float32)
            made_up_for = amounts * self._boosts
            yield self._whitened(found), self._whitened(made_up_for)

    def _whitened(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Weighted contrasts of length 1, so that the product of two columns is their correlation."""
        contrasts = self._descent.contrasts(values)
        contrasts *= self._weights
        norms = np.sqrt(np.einsum("ij,ij->j", contrasts, contrasts))
        contrasts /= np.where(norms > 0, norms, 1)
        return contrasts


def similar_traits(
    descent: Descent, trait: NDArray[np.bool_], count: int, generator: np.random.Generator
) -> NDArray[np.bool_]:
    """Tips × `count` traits, in which each change of `trait` is moved to a branch of similar length and clade size."""
    from scipy.spatial import KDTree  # Slow to import, and only a contrast needs it.

    changes = descent.changes(descent.states(trait))
    lengths = descent.lengths + TIP_NOISE * descent.heights[0]
    places = np.column_stack([np.log(descent.sizes), _LENGTH_WEIGHT * np.log(lengths)])
    places += generator.random(places.shape) * 1e-3  # Breaks the ties among a taxonomy's equal branches.
    choices = min(_SIMILAR_BRANCHES, len(places) - 1)
    similar = 1 + KDTree(places[1:]).query(places[changes], choices)[1].reshape(len(changes), choices)

    # A change switches a run of tips, so it is enough to mark both ends of the run.
    switches = np.zeros((len(trait) + 1, count), bool)
    traits = np.arange(count)
    for branches in similar:
        chosen = branches[generator.integers(choices, size=count)]
        first = descent.first_tips[chosen]
        switches[first, traits] ^= True
        switches[first + descent.sizes[chosen], traits] ^= True
    return np.logical_xor.accumulate(switches[:-1])


def retention(finest: Features, completeness: NDArray[np.float64]) -> NDArray[np.float64]:
    """A low estimate of the share of its features that each genome has kept.

    Where `completeness` is NaN, the share that a genome holds of the commonest features stands in for it.
    """
    shares = completeness / 100
    if np.isnan(shares).any():
        core = np.argsort(-finest.holders(), kind="stable")[:_CORE_FEATURES]
        shares = np.where(np.isnan(shares), finest.present[:, core].sum(axis=1) / len(core), shares)
    return shares.clip(_LOWEST_COMPLETENESS, 1) ** LOSS_EXPONENT


def q_values(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Benjamini and Hochberg's adjustment. SciPy has it too, but takes half a second to import `stats`."""
    order = np.argsort(p)[::-1]
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return q


def _nearest_to_zero(one: NDArray[np.float32], other: NDArray[np.float32]) -> NDArray[np.float32]:
    """The smallest magnitude between two correlations, which is 0 if their signs differ."""
    return np.where(one * other > 0, np.minimum(np.abs(one), np.abs(other)), 0)
