"""How far to trust a neighbour's class, learned from the reference itself.

Trials with known lineages are matched against the reference. For each level, a logistic regression learns from them
which of three outcomes the evidence points to: the match's class is right, another class of the reference is, or the
reference lacks the class. The evidence comes from the genes, so one model serves every method.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.placement.evidence import Evidence, Figures, Floats, Hidden, gather_evidence
from hypertaxa.placement.regression import Regression
from hypertaxa.placement.trials import Trials, draw_trials

Codes = NDArray[np.intp]

_INVERSE_RIDGE = 0.3
_TRIALS_WORTH = 2  # Trials of one organism are not independent: together they count as at most this many.
_REACH = 0.998  # Nothing is near a query that lies beyond this share of the right calls.
_ISOLATE_REACH = 0.99  # A query has foreign genes if its match lacks more of them than for this share of the isolates.
_OUTSIDER_ODDS = 10  # Such a query's odds are divided by this if no trial can show what an outsider looks like.
_MOST_LINKS_PER_CLASS = 1.05  # A level lies within another if its classes have about one parent each.


class Outcome(IntEnum):
    RIGHT = 0
    OTHER_CLASS = 1
    NEW_CLASS = 2


@dataclass(frozen=True)
class Support:
    """Levels × queries."""

    chance: Floats  # That the proposed class is right.
    is_contested: NDArray[np.bool_]  # If it is wrong, another class of the reference is likelier than a new one.


class Calibration:
    """The support of any class that a method proposes, for queries on the reference's columns.

    `classes` is levels × organisms, with −1 for no class. Trials are made of `trainees`, or else of all that have one.
    """

    def __init__(self, reference: csr_array, classes: Codes, seed: int = 0, trainees: Codes | None = None) -> None:
        self._reference = reference
        self._classes = classes
        if trainees is None:
            trainees = np.flatnonzero((classes >= 0).any(axis=0))
        trials = draw_trials(reference, classes, trainees, seed)
        weight = min(1, _TRIALS_WORTH * len(trainees) / len(trials.sources))
        evidence = gather_evidence(trials.genes, reference, classes, trials.hidden)
        self._models = [_fit(*level, trials, weight) for level in zip(classes, evidence, strict=True)]

    def support(self, queries: csr_array, proposed: Codes, hidden: Hidden | None = None) -> Support:
        """`proposed` is levels × queries: the reference organism whose class is proposed, or −1."""
        support = Support(np.zeros(proposed.shape), np.zeros(proposed.shape, bool))
        has_foreign_genes = np.zeros(proposed.shape, bool)
        for level, evidence in enumerate(gather_evidence(queries, self._reference, self._classes, hidden)):
            if model := self._models[level]:
                right, other_class, new_class = model.chances(evidence.figures).T
                agrees = self._classes[level, proposed[level]] == evidence.classes
                # A class that the genes do not favour is right at most as often as any of the other classes is.
                chance = np.where(agrees, right, np.minimum(other_class, 0.5))
                support.chance[level] = np.where((proposed[level] >= 0) & (evidence.classes >= 0), chance, 0)
                support.is_contested[level] = np.where(agrees, other_class, right + other_class) > new_class
                has_foreign_genes[level] = evidence.figures.log_unmatched > model.isolate_reach
        nested = _nested_levels(self._classes)
        for coarse, fine in nested:
            if not self._models[coarse]:
                inherited = _inherited(support.chance[fine], has_foreign_genes[fine]) * (proposed[coarse] >= 0)
                support.chance[coarse] = np.maximum(support.chance[coarse], inherited)
        self._make_one_lineage(support, proposed, nested)
        return support

    def _make_one_lineage(self, support: Support, proposed: Codes, nested: list[tuple[int, int]]) -> None:
        """A class is no surer than the one that holds it, and gets no support if another one was proposed there."""
        chance = support.chance
        for coarse, fine in nested:
            parent = self._classes[coarse, proposed[fine]]
            bound = np.where(parent == self._classes[coarse, proposed[coarse]], chance[coarse], 0)
            is_bound = (parent >= 0) & (bound < chance[fine])
            chance[fine, is_bound] = bound[is_bound]
            support.is_contested[fine, is_bound] &= support.is_contested[coarse, is_bound]


def _inherited(chance: Floats, has_foreign_genes: NDArray[np.bool_]) -> Floats:
    """The support at a level where no trial failed, such as the domain of a reference of bacteria, from a finer one's.

    The regression learned to forgive foreign genes, and never met the outsider whose own genes they might be.
    """
    return np.where(has_foreign_genes, chance / (chance + _OUTSIDER_ODDS * (1 - chance)), chance)


def class_codes(taxonomy: pd.DataFrame) -> Codes:
    """Levels × organisms: a number for each class, and −1 for none."""
    codes = [pd.factorize(taxonomy[level])[0] for level in taxonomy]
    return np.array(codes, np.intp).reshape(len(codes), len(taxonomy))


@dataclass(frozen=True)
class _Model:
    regression: Regression
    reach: Floats  # The most remote that a query may be for the regression to hold.
    isolate_reach: float  # Of `log_unmatched`.

    def chances(self, figures: Figures) -> Floats:
        """Queries × outcomes."""
        chances = np.zeros((len(figures.votes), len(Outcome)))
        chances[:, self.regression.outcomes] = self.regression.chances(np.column_stack(figures))
        chances[(_remoteness(figures) > self.reach).any(axis=1)] = np.eye(len(Outcome))[Outcome.NEW_CLASS]
        return chances


def _remoteness(figures: Figures) -> Floats:
    return np.column_stack([figures.log_distance, figures.log_unmatched])


def _fit(codes: Codes, evidence: Evidence, trials: Trials, weight: float) -> _Model | None:
    """None if the trials were all right, or all wrong."""
    truth = codes[trials.sources]
    failures = np.where(trials.sees_classmate(codes), Outcome.OTHER_CLASS, Outcome.NEW_CLASS)
    usable = (truth >= 0) & (evidence.classes >= 0)
    outcomes = np.where(evidence.classes == truth, Outcome.RIGHT, failures)[usable]
    is_right = outcomes == Outcome.RIGHT
    if is_right.all() or not is_right.any():
        return None
    regression = Regression.fit(np.column_stack(evidence.figures)[usable], outcomes, 1 / (_INVERSE_RIDGE * weight))
    remoteness = _remoteness(evidence.figures)[usable][is_right]
    reach = np.quantile(remoteness, _REACH, axis=0, method="higher")
    isolates = evidence.figures.log_unmatched[usable & ~trials.is_mag & (evidence.classes == truth)]
    isolate_reach = np.quantile(isolates, _ISOLATE_REACH) if len(isolates) else -np.inf
    return _Model(regression, reach, float(isolate_reach))


def _nested_levels(classes: Codes) -> list[tuple[int, int]]:
    """Pairs of levels, coarsest first, in which nearly every class of the second lies in one of the first."""
    order = np.argsort(classes.max(axis=1), kind="stable").tolist()
    pairs = []
    for place, fine in enumerate(order):
        for coarse in order[:place]:
            has_both = (classes[coarse] >= 0) & (classes[fine] >= 0)
            children = classes[fine, has_both].tolist()
            links = set(zip(classes[coarse, has_both].tolist(), children, strict=True))
            if 0 < len(links) <= _MOST_LINKS_PER_CLASS * len(set(children)):
                pairs.append((coarse, fine))
    return pairs
