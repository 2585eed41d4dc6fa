"""An organism's Graph2Vec vector, given the words' vectors.

gensim reaches a document's vector by random steps, so equal documents get different ones. Here it is the minimum
of the loss that those steps descend on average. With c the words' vectors, k the chance that subsampling keeps a
word, K the sum of k over the document and q the noise distribution, that loss is convex:

    Σ over the document of k softplus(−v·c)  +  NEGATIVES K Σ over all words of q softplus(v·c)  +  ridge |v|² / 2
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Arrays
from hypertaxa.compiled import compiled
from hypertaxa.methods.autoencoders.embedding import weighted_sum
from hypertaxa.methods.graph2vec.labels import Labels, find_words

NEGATIVES = 5
_ITERATIONS = 100
_TOLERANCE = 1e-5  # Stop when the loss is about this near its minimum, per word.


def infer(state: Arrays, documents: Iterable[Labels]) -> NDArray[np.float32]:
    """A row for each document. Words that the model lacks are left out, as gensim leaves them out."""
    words, vectors, kept = state["words"], state["vectors"], state["kept"]
    model = state["noise_words"], state["noise"], float(state["ridge"]), state["start"], state["preconditioner"]
    rows = [_minimise(find_words(words, document), vectors, kept, *model) for document in documents]
    return np.array(rows, np.float32).reshape(len(rows), vectors.shape[1])


@compiled
def _minimise(
    document: NDArray,
    vectors: NDArray,
    kept: NDArray,
    noise_words: NDArray,
    noise: NDArray,
    ridge: float,
    start: NDArray,
    preconditioner: NDArray,
) -> NDArray[np.float32]:
    """Preconditioned conjugate gradients (Polak-Ribière)."""
    # softplus(−z) = softplus(z) − z, so each word is one term: weight softplus(z) − own z.
    own, weights, length = np.zeros(len(vectors), np.float32), np.zeros(len(vectors), np.float32), kept[document].sum()
    own[document] = kept[document]
    weights[noise_words] = NEGATIVES * length * noise
    weights += own
    terms = np.flatnonzero(weights)
    own, weights = own[terms], weights[terms]
    if not len(terms):
        return np.zeros_like(start)

    axes, vector = np.arange(len(start)), start.copy()
    logits = _products(vectors, terms, vector)
    chances = _sigmoid(logits)
    direction, last_descent, last_gap = np.zeros_like(vector), np.zeros_like(vector), np.inf
    for _ in range(_ITERATIONS):
        gradient = weighted_sum(vectors, terms, weights * chances - own) + np.float32(ridge) * vector
        descent = _products(preconditioner, axes, -gradient)
        gap = -_dot(gradient, descent)
        if gap <= _TOLERANCE * length:
            break
        direction = descent + np.float32(max(0, (gap + _dot(gradient, last_descent)) / last_gap)) * direction
        if _dot(gradient, direction) >= 0:
            direction = descent
        last_descent, last_gap = descent, gap

        # Newton's method along the direction, kept within a bracket, until most of the slope is gone.
        along, first_slope = _products(vectors, terms, direction), _dot(gradient, direction)
        stiffness, slope, step, low, high = ridge * _dot(direction, direction), first_slope, 0.0, 0.0, np.inf
        for _ in range(30):
            step -= slope / (_dot(weights * (chances - chances * chances), along * along) + stiffness)
            if not low < step < high:
                step = (low + high) / 2
            chances = _sigmoid(logits + np.float32(step) * along)
            slope = _dot(weights * chances - own, along) + ridge * _dot(vector, direction) + step * stiffness
            if abs(slope) <= -0.2 * first_slope:
                break
            low, high = (step, high) if slope < 0 else (low, step)
        logits += np.float32(step) * along
        vector += np.float32(step) * direction
    return vector


@compiled
def _sigmoid(logits: NDArray) -> NDArray[np.float32]:
    return np.float32(1) / (np.float32(1) + np.exp(np.minimum(-logits, np.float32(40))))


@compiled(fastmath={"reassoc", "contract"})
def _dot(left: NDArray, right: NDArray) -> float:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total  # type: ignore[return-value]


@compiled(fastmath={"reassoc", "contract"})
def _products(table: NDArray, rows: NDArray, vector: NDArray) -> NDArray[np.float32]:
    products = np.empty(len(rows), np.float32)
    for index in range(len(rows)):
        total, row = np.float32(0), np.uint64(rows[index])
        for column in range(len(vector)):
            total += table[row, column] * vector[column]
        products[index] = total
    return products
