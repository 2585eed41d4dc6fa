"""The `hypertaxa` method: weigh each hyperedge by what it tells of descent, and forgive loss.

A minimum spanning tree stands in for the phylogeny, and each of its branches gains and loses some hyperedges.
One that changes on many branches is weak evidence. Those that change on the same branches, as a pathway's
reactions do, are one piece of evidence between them. `hypertaxa-ko` applies the same steps to KOs.
docs/hypertaxa-method.md gives the formulas.
"""

import hashlib
import json
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.compiled import compiled
from hypertaxa.methods.euclidean import sparse_gram
from hypertaxa.methods.kernels.sets import cosine
from hypertaxa.methods.method import Embedding, Method, Parameters, Representation, Tile, Training

_MOST_LANDMARKS = 8192
_MOST_PAIRS = 4e9  # Of changes that share a branch: a few seconds of `_correlate`.
_SHRINKAGE_BRANCHES = 20  # Correlations are halved on this many branches: on a few, everything changes together.
# Features are multiples of this step, and at most 1. So float64 sums their products exactly, in any order.
_STEP = 2.0**-16


def _fit(cohort: Cohort, parameters: Parameters, training: Training) -> Arrays:
    """`scales` are the square roots of the weights of `hyperedges`, and `unseen` is that of any other."""
    landmarks = cohort.membership[landmark_rows(cohort.membership)]
    changes, holders = tree_changes(landmarks)
    seen = np.flatnonzero(holders)
    scales = np.sqrt(_weights(changes[:, seen]))
    return {
        "hyperedges": packed([cohort.hyperedges[column] for column in seen]),
        "scales": on_grid(scales),
        "unseen": scale_of_unseen(scales, holders[seen]),
    }


def packed(names: Sequence[Any]) -> NDArray[np.uint8]:
    """Names as a plain array, for a state."""
    return np.frombuffer(json.dumps(names).encode(), np.uint8)


def scale_of_unseen(scales: NDArray[np.float64], holders: NDArray[np.intp]) -> NDArray[np.float32]:
    """What nobody in the tree has is taken to be like the rarest of what somebody has."""
    return on_grid(np.array([np.median(scales[holders == holders.min()])]))


def landmark_rows(membership: csr_array) -> list[int]:
    """Distinct organisms, in the order of a hash of their hyperedges: a fair sample that owes nothing to ids.

    Of organisms with the same hyperedges, the last stands for all.
    """
    held = np.zeros(membership.shape[1], bool)
    held[membership.indices] = True
    rank = np.cumsum(held).astype("<i4")  # Hyperedges that nobody has must not change the hash.
    rows = {
        hashlib.sha256(rank[membership.indices[start:stop]]).digest(): row
        for row, (start, stop) in enumerate(pairwise(membership.indptr))
    }
    return [rows[digest] for digest in sorted(rows)[:_MOST_LANDMARKS]]


def tree_changes(landmarks: csr_array) -> tuple[csr_array, NDArray[np.intp]]:
    """The changes on a tree of as many landmarks as `correlate` can afford, and each column's holders among those."""
    changes = _changes(landmarks)
    while np.square(np.diff(changes.indptr), dtype=float).sum() > _MOST_PAIRS and landmarks.shape[0] > 2:
        landmarks = landmarks[: (landmarks.shape[0] + 1) // 2]
        changes = _changes(landmarks)
    return changes, np.bincount(landmarks.indices, minlength=landmarks.shape[1])


def _changes(landmarks: csr_array) -> csr_array:
    """Each landmark less its parent in the spanning tree: 1 for a gain, −1 for a loss. The root's row is empty."""
    count = landmarks.shape[0]
    matrix = cosine(landmarks, landmarks)  # Mirroring one triangle takes longer than computing the other.
    parents = np.zeros(count, np.int64)
    _grow_tree(matrix, parents, np.full(count, np.inf, np.float32), np.ones(count, bool))
    present = landmarks.astype(np.int8)
    return present - present[parents]


@compiled
def _grow_tree(distances: Tile, parents: NDArray, reach: NDArray, outside: NDArray) -> None:
    """Set each row's parent in a minimum spanning tree, by Prim's algorithm. Row 0 is the root, and its own parent."""
    newest = 0
    for _ in range(len(distances) - 1):
        outside[newest] = False
        line = distances[newest]
        nearest = 0
        least = np.inf
        for row in range(len(line)):
            if outside[row]:
                if line[row] < reach[row]:
                    parents[row] = newest
                    reach[row] = line[row]
                if reach[row] < least:
                    nearest = row
                    least = reach[row]
        newest = nearest


def _weights(changes: csr_array) -> NDArray[np.float64]:
    counts = np.bincount(changes.indices, minlength=changes.shape[1])
    steady = steadiness(counts, counts.mean())
    redundancies, _ = correlate(changes)
    return steady * steady / redundancies


def steadiness(rates: NDArray[Any], usual: float) -> NDArray[np.float64]:
    """1 for what never changes, and ½ for what changes at the usual rate."""
    return 1 / (1 + rates / (usual or 1))


def correlate(changes: csr_array, partner_count: int = 1) -> tuple[NDArray[np.float64], csr_array]:
    """Each column's redundancy, and a square matrix that holds, in its row, its strongest ties to other columns.

    Where the changes of two columns have a positive cosine r, their tie is (trust · r)³. The cube lets a pathway
    count, and not the many faint correlations that genome size brings. The redundancy is 1 plus all of a column's ties.
    """
    branch_count, width = changes.shape
    by_column = changes.tocsc()
    redundancies = np.ones(width)
    partners = np.zeros((width, partner_count), np.int32)
    ties = np.zeros((width, partner_count))
    _correlate(
        (changes.indptr.astype(np.int64), changes.indices.astype(np.uint32), changes.data),
        (by_column.indptr.astype(np.int64), by_column.indices.astype(np.uint32), by_column.data),
        np.diff(by_column.indptr).astype(np.float64),
        branch_count / (branch_count + _SHRINKAGE_BRANCHES),
        np.zeros(width, np.int32),
        (redundancies, partners, ties),
    )
    columns, slots = ties.nonzero()
    return redundancies, csr_array((ties[columns, slots], (columns, partners[columns, slots])), shape=(width, width))


@compiled(error_model="numpy")
def _correlate(
    by_branch: tuple[NDArray, ...],
    by_column: tuple[NDArray, ...],
    counts: NDArray,
    trust: float,
    together: NDArray,
    results: tuple[NDArray, ...],
) -> None:
    branch_starts, columns, signs = by_branch
    column_starts, branches, own_signs = by_column
    redundancies, partners, ties = results
    last = ties.shape[1] - 1
    for column in range(len(counts)):
        for entry in range(column_starts[column], column_starts[column + 1]):
            branch = branches[entry]
            sign = own_signs[entry]
            for other in range(np.uint64(branch_starts[branch]), np.uint64(branch_starts[branch + 1])):
                together[columns[other]] += sign * signs[other]
        together[column] = 0
        # A second walk finds and clears the sums, at a cost free of the vocabulary's size.
        for entry in range(column_starts[column], column_starts[column + 1]):
            branch = branches[entry]
            for other in range(np.uint64(branch_starts[branch]), np.uint64(branch_starts[branch + 1])):
                partner = columns[other]
                if together[partner] > 0:
                    shrunk = trust * together[partner] / math.sqrt(counts[column] * counts[partner])
                    tie = shrunk * shrunk * shrunk
                    redundancies[column] += tie
                    if tie > ties[column, last]:  # The strongest are kept in order, by insertion.
                        slot = last
                        while slot > 0 and tie > ties[column, slot - 1]:
                            ties[column, slot] = ties[column, slot - 1]
                            partners[column, slot] = partners[column, slot - 1]
                            slot -= 1
                        ties[column, slot] = tie
                        partners[column, slot] = partner
                together[partner] = 0


def on_grid(scales: NDArray[np.floating]) -> NDArray[np.float32]:
    return (np.ceil(scales / _STEP) * _STEP).astype(np.float32)


def _features(state: Arrays, organisms: Cohort) -> csr_array:
    """The membership matrix, with the square root of each hyperedge's weight as its value."""
    known = dict(zip(map(tuple, json.loads(state["hyperedges"].tobytes())), state["scales"].tolist(), strict=True))
    unseen = state["unseen"].item()
    scales = np.array([known.get(hyperedge, unseen) for hyperedge in organisms.hyperedges], np.float32)
    membership = organisms.membership
    return csr_array((scales[membership.indices], membership.indices, membership.indptr), shape=membership.shape)


def _by_hyperedge(features: csr_array, organisms: Cohort) -> Embedding:
    return features, organisms.labels


def _distances(a: csr_array, b: csr_array) -> Tile:
    """(1 − K)^¾. Square roots are rounded alike on every machine, which `pow` is not."""
    roots = np.sqrt(dissimilarities(a, b))
    roots *= np.sqrt(roots)
    return roots.astype(np.float32)


def dissimilarities(a: csr_array, b: csr_array, *, filled_in: bool = False) -> NDArray[np.float64]:
    """1 − K, where K is the geometric mean of the cosine and of the share of the smaller that the larger holds.

    Among features that are `filled_in` with chances, that share could pass 1, and is held to it.
    """
    left = a.astype(np.float64)
    right = left if b is a else b.astype(np.float64)
    tile = sparse_gram(left, right)
    right_sizes = right.power(2).sum(axis=1)
    _forgive(tile, left.power(2).sum(axis=1), right_sizes, np.sqrt(np.sqrt(right_sizes)), filled_in)
    return tile


@compiled(error_model="numpy")
def _forgive(tile: NDArray, left_sizes: NDArray, right_sizes: NDArray, right_roots: NDArray, filled_in: bool) -> None:
    """Turn shared weights into 1 − K, in place. A root is the fourth root of a size."""
    for row in range(tile.shape[0]):
        size = left_sizes[row]
        root = math.sqrt(math.sqrt(size))
        for column in range(tile.shape[1]):
            shared = tile[row, column]
            smaller = min(size, right_sizes[column])
            if filled_in and shared > smaller:
                similarity = math.sqrt(shared / math.sqrt(size * right_sizes[column]))
            else:
                similarity = shared * min(root, right_roots[column]) / (smaller * max(root, right_roots[column]))
            tile[row, column] = max(1 - similarity, 0.0)


METHODS = (
    Method(
        "hypertaxa",
        "own",
        "Hyperedges weighted by how seldom and how independently they change; forgives loss",
        Representation("weighted-hyperedges", _features, _fit, _by_hyperedge),
        _distances,
    ),
)
