"""Multinomial logistic regression. Importing scikit-learn's takes longer than all the rest of calibrating."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_MOST_STEPS = 100
_TOLERANCE = 1e-6
_INTERCEPT_RIDGE = 1e-6  # Intercepts are free but for this: adding one number to them all would change nothing.


@dataclass(frozen=True)
class Regression:
    """On standardised figures. `weights` is `outcomes` × the intercept and the figures."""

    outcomes: NDArray[np.intp]
    centre: Floats
    scale: Floats
    weights: Floats

    @classmethod
    def fit(cls, figures: Floats, observed: NDArray[np.intp], ridge: float) -> "Regression":
        """Minimise the summed log loss plus `ridge` / 2 times the squared weights, by Newton's method."""
        outcomes = np.unique(observed)
        centre = figures.mean(axis=0)
        scale = np.where(np.ptp(figures, axis=0) > 0, figures.std(axis=0), 1)
        terms = _terms(figures, centre, scale)
        happened = observed[:, None] == outcomes
        weights = np.zeros((len(outcomes), terms.shape[1]))
        ridges = np.full(weights.shape, float(ridge))
        ridges[:, 0] = _INTERCEPT_RIDGE
        for _ in range(_MOST_STEPS):
            chances = _softmax(terms @ weights.T)
            gradient = (chances - happened).T @ terms + ridges * weights
            step = np.linalg.solve(_curvature(terms, chances) + np.diag(ridges.ravel()), gradient.ravel())
            longest = np.abs(step).max()
            weights -= step.reshape(weights.shape) / max(1, longest)  # A long step may overshoot.
            if longest < _TOLERANCE:
                break
        return cls(outcomes, centre, scale, weights)

    def chances(self, figures: Floats) -> Floats:
        """Rows × `outcomes`."""
        return _softmax(_terms(figures, self.centre, self.scale) @ self.weights.T)


def _terms(figures: Floats, centre: Floats, scale: Floats) -> Floats:
    return np.column_stack([np.ones(len(figures)), (figures - centre) / scale])


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _curvature(terms: Floats, chances: Floats) -> Floats:
    """The second derivatives of the loss: a block for each two outcomes."""
    outcomes = range(chances.shape[1])

    def block(first: int, second: int) -> Floats:
        covariance = chances[:, first] * ((first == second) - chances[:, second])
        return (terms.T * covariance) @ terms

    return np.block([[block(first, second) for second in outcomes] for first in outcomes])
