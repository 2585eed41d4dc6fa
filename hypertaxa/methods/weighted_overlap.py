"""The `hypertaxa` method: weigh each hyperedge by what it tells of descent, and forgive loss.

A minimum spanning tree stands in for the phylogeny, and each of its branches gains and loses some hyperedges.
One that changes on many branches is weak evidence. Those that change on the same branches, as a pathway's
reactions do, are one piece of evidence between them. docs/hypertaxa-method.md gives the formulas.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.methods.euclidean import sparse_gram
from hypertaxa.methods.kernels.sets import cosine
from hypertaxa.methods.method import Embedding, Method, Parameters, Representation, Tile, Training
from hypertaxa.methods.tiling import blocks, square_matrix

_MOST_LANDMARKS = 8192
_MOST_PAIRS = 4e9  # Of changes that share a branch: a few seconds of `_redundancies`.
_DOUBT = 20  # Correlations are halved on this many landmarks: on few branches, everything changes together.
# Features are multiples of this step, and at most 1. So float64 sums their products exactly, in any order.
_STEP = 2.0**-16


def _fit(cohort: Cohort, parameters: Parameters, training: Training) -> Arrays:
    """`scales` are the square roots of the weights of `hyperedges`, and `unseen` is that of any other."""
    landmarks = cohort.membership[landmark_rows(cohort.membership)]
    seen, scales, unseen = learn_scales(landmarks)
    return {"hyperedges": packed([cohort.hyperedges[column] for column in seen]), "scales": scales, "unseen": unseen}


def packed(names: Sequence[Any]) -> NDArray[np.uint8]:
    """Names as a plain array, for a state."""
    return np.frombuffer(json.dumps(names).encode(), np.uint8)


def learn_scales(landmarks: csr_array) -> tuple[NDArray[np.intp], NDArray[np.float32], NDArray[np.float32]]:
    """The columns that the tree's organisms have, the square roots of their weights, and that of any other column."""
    changes = _changes(landmarks)
    while np.square(np.diff(changes.indptr), dtype=float).sum() > _MOST_PAIRS and landmarks.shape[0] > 2:
        landmarks = landmarks[: (landmarks.shape[0] + 1) // 2]
        changes = _changes(landmarks)

    holders = np.bincount(landmarks.indices, minlength=landmarks.shape[1])
    seen = np.flatnonzero(holders)
    scales = np.sqrt(_weights(changes[:, seen]))
    unseen = np.median(scales[holders[seen] == holders[seen].min()])
    return seen, on_grid(scales), on_grid(np.array([unseen]))


def landmark_rows(membership: csr_array) -> list[int]:
    """Distinct organisms, in the order of a hash of their hyperedges: a fair sample that owes nothing to ids."""
    held = np.zeros(membership.shape[1], bool)
    held[membership.indices] = True
    rank = np.cumsum(held).astype("<i4")  # Hyperedges that nobody has must not change the hash.
    rows = {
        hashlib.sha256(rank[membership.indices[start:stop]]).digest(): row
        for row, (start, stop) in enumerate(pairwise(membership.indptr))
    }
    return [rows[digest] for digest in sorted(rows)[:_MOST_LANDMARKS]]


def _changes(landmarks: csr_array) -> csr_array:
    """Each landmark less its parent in the spanning tree: 1 for a gain, −1 for a loss. The root's row is empty."""
    spans = blocks(landmarks.shape[0])
    matrix = square_matrix(spans, [landmarks[span] for span in spans], cosine)
    present = landmarks.astype(np.int8)
    return present - present[_spanning_tree(matrix)]


@njit(cache=True, nogil=True)
def _spanning_tree(distances: Tile) -> NDArray[np.int64]:
    """Each row's parent in a minimum spanning tree, by Prim's algorithm. Row 0 is the root, and its own parent."""
    parents, reach = np.zeros(len(distances), np.int64), np.full(len(distances), np.inf, np.float32)
    outside, newest = np.ones(len(distances), np.bool_), 0
    for _ in range(len(distances) - 1):
        outside[newest] = False
        line, nearest, least = distances[newest], 0, np.inf
        for row in range(len(line)):
            if outside[row]:
                if line[row] < reach[row]:
                    parents[row], reach[row] = newest, line[row]
                if reach[row] < least:
                    nearest, least = row, reach[row]
        newest = nearest
    return parents


def _weights(changes: csr_array) -> NDArray[np.float64]:
    landmarks, by_hyperedge = changes.shape[0], changes.tocsc()
    counts = np.diff(by_hyperedge.indptr)
    steadiness = 1 / (1 + counts / (counts.mean() or 1))
    redundancies = _redundancies(
        (changes.indptr.astype(np.int64), changes.indices.astype(np.uint32), changes.data),
        (by_hyperedge.indptr.astype(np.int64), by_hyperedge.indices.astype(np.uint32), by_hyperedge.data),
        landmarks / (landmarks + _DOUBT),
    )
    return steadiness * steadiness / redundancies


@njit(cache=True, nogil=True)
def _redundancies(by_branch: tuple[NDArray, ...], by_hyperedge: tuple[NDArray, ...], trust: float) -> NDArray:
    """1 + Σ (trust · r)³ over the other hyperedges whose changes have a positive cosine r with a hyperedge's own.

    The cube lets a pathway count, and not the many faint correlations that genome size brings.
    """
    branch_starts, hyperedges, signs = by_branch
    hyperedge_starts, branches, own_signs = by_hyperedge
    counts = (hyperedge_starts[1:] - hyperedge_starts[:-1]).astype(np.float64)
    redundancies, together = np.ones(len(counts)), np.zeros(len(counts), np.int32)
    for hyperedge in range(len(counts)):
        entries = range(hyperedge_starts[hyperedge], hyperedge_starts[hyperedge + 1])
        for entry in entries:
            start, stop = branch_starts[branches[entry]], branch_starts[branches[entry] + 1]
            for other in range(np.uint64(start), np.uint64(stop)):
                together[hyperedges[other]] += own_signs[entry] * signs[other]
        together[hyperedge] = 0
        for entry in entries:  # A second walk finds and clears the sums, at a cost free of the vocabulary's size.
            for partner in hyperedges[branch_starts[branches[entry]] : branch_starts[branches[entry] + 1]]:
                if together[partner] > 0:
                    shrunk = trust * together[partner] / math.sqrt(counts[hyperedge] * counts[partner])
                    redundancies[hyperedge] += shrunk * shrunk * shrunk
                together[partner] = 0
    return redundancies


def on_grid(scales: NDArray[np.float64]) -> NDArray[np.float32]:
    return (np.ceil(scales / _STEP) * _STEP).astype(np.float32)


def _features(state: Arrays, organisms: Cohort) -> csr_array:
    """The membership matrix, with the square root of each hyperedge's weight as its value."""
    known = dict(zip(map(tuple, json.loads(state["hyperedges"].tobytes())), state["scales"].tolist(), strict=True))
    unseen, membership = state["unseen"].item(), organisms.membership
    scales = np.array([known.get(hyperedge, unseen) for hyperedge in organisms.hyperedges], np.float32)
    return csr_array((scales[membership.indices], membership.indices, membership.indptr), shape=membership.shape)


def _by_hyperedge(features: csr_array, organisms: Cohort) -> Embedding:
    return features, organisms.labels


def _distances(a: csr_array, b: csr_array) -> Tile:
    return forgiving_overlap(a, b)


def forgiving_overlap(a: csr_array, b: csr_array) -> Tile:
    left = a.astype(np.float64)
    right = left if b is a else b.astype(np.float64)
    return _forgiving(sparse_gram(left, right), left.power(2).sum(axis=1), right.power(2).sum(axis=1))


@njit(cache=True, nogil=True, error_model="numpy")
def _forgiving(shared: NDArray, left_sizes: NDArray, right_sizes: NDArray) -> Tile:
    """(1 − K)^¾, where K is the geometric mean of the cosine and of the share of the smaller that the larger holds.

    Square roots are rounded alike on every machine, which `pow` is not.
    """
    tile = np.empty(shared.shape, np.float32)
    left_roots, right_roots = np.sqrt(np.sqrt(left_sizes)), np.sqrt(np.sqrt(right_sizes))
    for row in range(shared.shape[0]):
        size, root = left_sizes[row], left_roots[row]
        for column in range(shared.shape[1]):
            smaller = min(size, right_sizes[column]) * max(root, right_roots[column])
            half = math.sqrt(max(1 - shared[row, column] * min(root, right_roots[column]) / smaller, 0.0))
            tile[row, column] = half * math.sqrt(half)
    return tile


METHODS = (
    Method(
        "hypertaxa",
        "own",
        "Hyperedges weighted by how seldom and how independently they change; forgives loss",
        Representation("weighted-hyperedges", _features, _fit, _by_hyperedge),
        _distances,
    ),
)
