"""How far to trust a neighbour's class, learned from the reference itself.

A sample of the reference is placed on the rest of it, as genomes really come: whole or incomplete, and with or
without their own species, genus or higher class there. A logistic model for each level then turns what a query's
neighbourhood looks like into the chance that its nearest neighbour's class is its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.methods.tiling import blocks
from hypertaxa.placement.search import Hidden, Neighbours, Search

NEIGHBOURHOOD = 100
TRIALS = 4096
LEAST_COMPLETENESS = 0.3
# The shares of trials in which the reference still has the organism itself, or its closest relatives.
_KNOWN, _RELATED = 0.1, 0.75
_NOVELTY_DECAY = 0.6  # Each coarser class is new this much less often.
NEW_CLASS_SHARE = 0.04  # The prior chance that a genome's class is missing from the reference.
_REACH = 0.998  # Nothing is near a query that lies beyond this share of the right calls.
_RIDGE = 0.3
_MEMBERS = 12  # A class's nearest members, whose hyperedges together stand for it.

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Calls:
    """Queries × levels: the reference organism whose class is called, and the chance that this is right."""

    positions: Codes
    support: Floats


@dataclass(frozen=True)
class _Model:
    centre: Floats
    scale: Floats
    weights: Floats
    reach: Floats  # The largest distance and novelty at which a call is known to hold.

    def chance(self, evidence: Floats) -> Floats:
        chance = _logistic(_with_intercept((evidence - self.centre) / self.scale) @ self.weights)
        return np.where((evidence[:, :2] <= self.reach).all(axis=1), chance, 0)


class Calibration:
    def __init__(self, search: Search, seed: int = 0, trainees: Codes | None = None) -> None:
        """`trainees` are the reference organisms that may serve as trials: by default, all with a lineage."""
        self.search = search
        taxonomy = search.reference.taxonomy
        self.codes: Codes = np.array([pd.factorize(taxonomy[level])[0] for level in taxonomy], np.intp)
        self.bits = _packed(search.reference)
        self.is_unlabelled = np.asarray((self.codes < 0).all(axis=0))
        trainees = np.flatnonzero(~self.is_unlabelled) if trainees is None else trainees
        rng = np.random.default_rng(seed)
        sources = np.resize(rng.permutation(trainees), min(TRIALS, 16 * len(trainees)))
        completeness = np.where(rng.random(len(sources)) < 0.5, 1, rng.uniform(LEAST_COMPLETENESS, 1, len(sources)))
        trials = thinned(search.reference, sources, completeness, rng)
        neighbours = self._neighbours(trials, self._novelty(sources, rng))
        self.unit = float(np.median(neighbours.distances[np.isfinite(neighbours.distances)])) or 1.0
        weight = min(1, 2 * len(trainees) / len(sources))  # Trials of one organism are not independent.
        self.models = []
        for codes, (positions, evidence) in zip(self.codes, self._evidence(trials, neighbours), strict=True):
            usable = (codes[sources] >= 0) & (positions >= 0)
            is_kin = (codes[neighbours.positions] == codes[sources, None]) & np.isfinite(neighbours.distances)
            weights = weight * _new_classes_capped(~is_kin.any(axis=1)[usable])
            self.models.append(_fit(evidence[usable], (codes[positions] == codes[sources])[usable], weights))

    def call(self, queries: Cohort, hidden: Hidden | None = None) -> Calls:
        neighbours = self._neighbours(queries, hidden)
        positions, support = (np.zeros((len(queries), len(self.codes)), kind) for kind in (np.intp, float))
        for level, (nearest, evidence) in enumerate(self._evidence(queries, neighbours)):
            positions[:, level] = nearest
            if model := self.models[level]:
                support[:, level] = np.where(nearest >= 0, model.chance(evidence), 0)
        # A class is no surer than the one that holds it, and the called classes make one lineage.
        nested = self._nested_levels()
        for coarse, fine in nested:
            # No trial can fail at a level with one class. It is at least as sure as what it holds.
            if not self.models[coarse]:
                support[:, coarse] = np.maximum(support[:, coarse], support[:, fine] * (positions[:, coarse] >= 0))
        for coarse, fine in nested:
            theirs, ours = (self.codes[coarse, positions[:, level]] for level in (fine, coarse))
            bound = np.where(theirs < 0, 1, np.where(theirs == ours, support[:, coarse], 0))
            support[:, fine] = np.minimum(support[:, fine], bound)
        return Calls(positions, support)

    def _neighbours(self, queries: Cohort, hidden: Hidden | None) -> Neighbours:
        def unseen(rows: slice) -> NDArray[np.bool_]:
            nobody = np.zeros((rows.stop - rows.start, len(self.is_unlabelled)), np.bool_)
            return self.is_unlabelled | (hidden(rows) if hidden else nobody)

        return self.search.nearest(queries, NEIGHBOURHOOD, unseen)

    def _novelty(self, sources: Codes, rng: np.random.Generator) -> Hidden:
        """Hide from each trial nothing, or its own organism, or its whole class at some level."""
        finest_first = self.codes[np.argsort(-self.codes.max(axis=1), kind="stable")]
        own = np.arange(self.codes.shape[1])
        groups = np.vstack([own, np.where(finest_first < 0, -1 - own, finest_first)]).astype(np.int32)
        novel = _NOVELTY_DECAY ** np.arange(len(finest_first))
        shares = [_KNOWN, _RELATED, *(1 - _KNOWN - _RELATED) * novel / novel.sum()]
        depths = rng.choice(len(shares), len(sources), p=shares) - 1
        return lambda rows: (
            (groups[depths[rows]] == groups[depths[rows], sources[rows]][:, None]) & (depths[rows, None] >= 0)
        )

    def _nested_levels(self) -> list[tuple[int, int]]:
        """Pairs of levels, coarsest first, in which nearly every class of the second lies in one of the first."""
        order = np.argsort(self.codes.max(axis=1), kind="stable").tolist()
        pairs = []
        for place, fine in enumerate(order):
            for coarse in order[:place]:
                both = self.codes[[coarse, fine]][:, (self.codes[[coarse, fine]] >= 0).all(axis=0)]
                links = len(np.unique(both[0] * (self.codes.max() + 1) + both[1]))
                if 0 < links <= 1.05 * len(np.unique(both[1])):
                    pairs.append((coarse, fine))
        return pairs

    def _evidence(self, queries: Cohort, neighbours: Neighbours) -> Iterator[tuple[Codes, Floats]]:
        bits = _packed(queries)
        return (self._evidence_at(codes, bits, neighbours) for codes in self.codes)

    def _evidence_at(self, codes: Codes, bits: NDArray[np.uint64], neighbours: Neighbours) -> tuple[Codes, Floats]:
        """The nearest organism with a class (or -1), and the figures that speak for or against that class."""
        rows = np.arange(len(bits))
        is_seen = np.isfinite(neighbours.distances)
        classes = np.where(is_seen, codes[neighbours.positions], -1)
        first = (classes >= 0).argmax(axis=1)
        nearest, called = neighbours.positions[rows, first], classes[rows, first]
        agrees = classes == called[:, None]
        is_rival = (classes >= 0) & ~agrees
        distances = np.where(is_seen, neighbours.distances, 0).astype(float) / self.unit
        distance, farthest = distances[rows, first], distances.max(axis=1)
        rival = np.where(is_rival, distances, farthest[:, None]).min(axis=1)
        ranks = np.argsort(~agrees, axis=1, kind="stable")[:, :_MEMBERS]
        members = np.where(agrees, neighbours.positions, nearest[:, None])[rows[:, None], ranks]
        size = np.bitwise_count(bits).sum(axis=1)
        # Losing hyperedges at random moves a query away from everyone, but leaves these shares as they were.
        new_to_nearest, new_to_class = (
            (np.bitwise_count(bits & ~held).sum(axis=1) + 1) / size
            for held in (self.bits[nearest], np.bitwise_or.reduce(self.bits[members], axis=1))
        )
        evidence = [
            np.log(distance + 0.02),
            np.log(new_to_nearest + 0.003),
            np.log(new_to_class + 0.003),
            np.log(rival - distance + 0.02),
            agrees[:, :10].mean(axis=1),
            np.log(size / self.search.reference.hyperedge_counts[nearest]),
        ]
        return np.where(called >= 0, nearest, -1), np.column_stack(evidence)


def thinned(cohort: Cohort, rows: Codes, completeness: Floats, rng: np.random.Generator) -> Cohort:
    """Copies of some organisms that keep each hyperedge with the given chance, and at least one."""
    membership = cohort.membership[rows]
    membership.data = rng.random(membership.nnz, np.float32) < np.repeat(completeness, np.diff(membership.indptr))
    membership.data[membership.indptr[:-1]] |= np.add.reduceat(membership.data, membership.indptr[:-1]) == 0
    membership.eliminate_zeros()
    names = tuple(f"{number:09}" for number in range(len(rows)))
    return replace(cohort, organisms=names, membership=membership, taxonomy=pd.DataFrame())


def _new_classes_capped(is_new: NDArray[np.bool_]) -> Floats:
    """Weights for trials. A class of one is new to its own trial too, and references vary in how many they have."""
    allowed = NEW_CLASS_SHARE / (1 - NEW_CLASS_SHARE) * (~is_new).sum()
    # Where nearly every organism is alone in its class, as with species, new classes must stay likely.
    return np.where(is_new, np.clip(allowed / max(1, int(is_new.sum())), 0.1, 1), 1)


def _fit(evidence: Floats, is_right: NDArray[np.bool_], weight: Floats) -> _Model | None:
    """Ridge logistic regression by Newton's method. With little to learn from, the chance stays near a half."""
    if is_right.all() or not is_right.any():
        return None
    centre, scale = evidence.mean(axis=0), evidence.std(axis=0) + 1e-6
    terms = _with_intercept((evidence - centre) / scale)
    weights = np.zeros(terms.shape[1])
    for _ in range(50):
        chance = _logistic(terms @ weights)
        gradient = terms.T @ (weight * (chance - is_right)) + _RIDGE * weights
        curvature = (terms.T * (weight * chance * (1 - chance))) @ terms + _RIDGE * np.eye(len(weights))
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-6:
            break
    return _Model(centre, scale, weights, np.quantile(evidence[is_right, :2], _REACH, axis=0, method="higher"))


def _with_intercept(evidence: Floats) -> Floats:
    return np.column_stack([np.ones(len(evidence)), evidence])


def _logistic(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def _packed(cohort: Cohort) -> NDArray[np.uint64]:
    """A bit for each hyperedge."""
    bits = np.zeros((len(cohort), -(-len(cohort.hyperedges) // 64) * 8), np.uint8)
    for span in blocks(len(cohort)):
        packed = np.packbits(cohort.membership[span].toarray(), axis=1)
        bits[span, : packed.shape[1]] = packed
    return bits.view(np.uint64)
