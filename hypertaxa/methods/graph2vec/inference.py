"""An organism's Graph2Vec vector, given the words' vectors.

gensim reaches a document's vector by random steps, so equal documents get different ones. Here it is the minimum
of the loss that those steps descend on average. With c the words' vectors, k the chance that subsampling keeps a
word, K the sum of k over the document and q the noise distribution, that loss is convex:

    Σ over the document of k softplus(−v·c)  +  NEGATIVES K Σ over all words of q softplus(v·c)  +  ridge |v|² / 2
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Arrays
from hypertaxa.methods.graph2vec.labels import Labels, find_words
from hypertaxa.methods.kernels.vectors import Floats, dot, products, weighted_sum

NEGATIVES = 5
_MOST_ITERATIONS = 100
_MOST_LINE_STEPS = 30
_TOLERANCE = 1e-5  # Stop when the loss is about this near its minimum, per word.
_LARGEST_EXPONENT = 40
_SLOPE_LEFT = 0.2  # A line search ends when the slope has fallen to this share.


def infer(state: Arrays, documents: Iterable[Labels]) -> Floats:
    """A row for each document. Words that the model lacks are left out, as gensim leaves them out."""
    rows = [_minimise(_Loss.of(state, find_words(state["words"], document)), state) for document in documents]
    return np.array(rows, np.float32).reshape(len(rows), state["vectors"].shape[1])


@dataclass(frozen=True)
class _Loss:
    """softplus(−z) = softplus(z) − z, so each of `words` is one term: weight × softplus(z) − observed × z."""

    words: NDArray[np.intp]
    weights: Floats
    observed: Floats
    length: float
    ridge: float

    @classmethod
    def of(cls, state: Arrays, document: NDArray[np.intp]) -> "_Loss":
        observed = np.zeros(len(state["kept"]), np.float32)
        observed[document] = state["kept"][document]
        length = float(observed.sum())
        weights = observed.copy()
        weights[state["noise_words"]] += NEGATIVES * length * state["noise"]
        words = np.flatnonzero(weights > 0)
        return cls(words, weights[words], observed[words], length, float(state["ridge"]))


def _minimise(loss: _Loss, state: Arrays) -> Floats:
    """Preconditioned conjugate gradients (Polak-Ribière)."""
    vector = state["start"].copy()
    if not len(loss.words):
        return np.zeros_like(vector)
    table = state["vectors"]
    axes = np.arange(len(vector))
    logits = products(table, loss.words, vector)
    chances = _sigmoid(logits)
    direction = last_descent = np.zeros_like(vector)
    last_gap = np.inf
    for _ in range(_MOST_ITERATIONS):
        gradient = weighted_sum(table, loss.words, loss.weights * chances - loss.observed) + loss.ridge * vector
        descent = products(state["preconditioner"], axes, -gradient)
        gap = -dot(gradient, descent)
        if gap <= _TOLERANCE * loss.length:
            break
        direction = descent + max(0, (gap + dot(gradient, last_descent)) / last_gap) * direction
        if dot(gradient, direction) >= 0:
            direction = descent
        last_descent = descent
        last_gap = gap

        along = products(table, loss.words, direction)
        step, chances = _line_search(loss, vector, direction, logits, chances, along, dot(gradient, direction))
        logits += step * along
        vector += step * direction
    return vector


def _line_search(
    loss: _Loss, vector: Floats, direction: Floats, logits: Floats, chances: Floats, along: Floats, first_slope: float
) -> tuple[float, Floats]:
    """Newton's method within a bracket. Returns the step, and the chances there. A step of 1 adds `along` to logits."""
    stiffness = loss.ridge * dot(direction, direction)
    ridge_slope = loss.ridge * dot(vector, direction)
    slope = first_slope
    step = low = 0.0
    high = np.inf
    for _ in range(_MOST_LINE_STEPS):
        step -= slope / (dot(loss.weights * (chances - chances * chances), along * along) + stiffness)
        if not low < step < high:
            step = (low + high) / 2
        chances = _sigmoid(logits + step * along)
        slope = dot(loss.weights * chances - loss.observed, along) + ridge_slope + step * stiffness
        if abs(slope) <= -_SLOPE_LEFT * first_slope:
            break
        if slope < 0:
            low = step
        else:
            high = step
    return step, chances


def _sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-logits, _LARGEST_EXPONENT)))
