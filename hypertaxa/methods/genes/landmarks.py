"""The genomes that the model remembers, and how a query's relatives are found and blended among them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.compiled import compiled, inlined
from hypertaxa.methods.genes.inventory import Inventory
from hypertaxa.methods.kernels.lanes import intrinsic
from hypertaxa.methods.kernels.sets import count_shared

_RELATIVES = 96
_WORD_BITS = 64
_WEIGHT_STEPS = 1024


@dataclass(frozen=True)
class Block:
    """Some queries on the landmarks' columns, with their relatives. `sizes` also count their other KOs.

    `relatives` are rows of the landmarks, nearest first, and `closeness` is their cosine as a share of the nearest's.
    A query is not its own relative: a landmark with just the same KOs has closeness 0, and sets `is_landmark`.
    """

    membership: csr_array
    sizes: NDArray[np.int32]
    completeness: NDArray[np.float64]
    universal_share: NDArray[np.float64]
    relatives: NDArray[np.intp]
    closeness: NDArray[np.float64]
    is_landmark: NDArray[np.bool_]

    def take(self, queries: NDArray[np.intp]) -> Block:
        return Block(**{name: values[queries] for name, values in vars(self).items()})


@dataclass(frozen=True)
class Landmarks:
    """Distinct genomes. `scales` are the square roots of the KOs' weights."""

    membership: csr_array
    scales: NDArray[np.float32]

    def __len__(self) -> int:
        return self.membership.shape[0]

    @cached_property
    def holders(self) -> NDArray[np.float32]:
        return np.bincount(self.membership.indices, minlength=len(self.scales)).astype(np.float32)

    def relate(self, queries: Inventory, membership: csr_array) -> Block:
        """Find the relatives of the queries, whose `membership` is on the landmarks' columns."""
        sizes = queries.sizes
        landmark_sizes = np.diff(self.membership.indptr)
        shared = count_shared(membership, self.membership)
        is_same = (shared == sizes[:, None]) & (sizes[:, None] == landmark_sizes)
        cosines = shared / np.sqrt(landmark_sizes, dtype=np.float32)
        cosines[is_same] = 0
        # Positive floats sort as their bits do. With the row in the low bits, ties fall alike on every machine.
        keys = cosines.view(np.int32).astype(np.int64)
        keys <<= 32
        keys |= np.arange(len(self))
        first = max(len(self) - _RELATIVES, 0)
        keys.partition(first)
        rows = np.sort(keys[:, first:])[:, ::-1] & 0xFFFFFFFF
        nearest = np.take_along_axis(cosines, rows, axis=1).astype(np.float64)
        closeness = divide(nearest, nearest[:, :1])
        completeness = queries.completeness.copy()
        return Block(membership, sizes, completeness, queries.universal_share, rows, closeness, is_same.any(axis=1))

    def blend(self, rows: NDArray[np.intp], weights: NDArray[np.floating]) -> NDArray[np.float32]:
        """For each query, the sum of some landmarks' memberships, each times its weight."""
        sums = np.zeros((len(rows), len(self.scales)), np.float32)
        indptr = self.membership.indptr.astype(np.int64)
        _blend(indptr, self._indices, np.ascontiguousarray(rows), weights.astype(np.float32, order="C"), sums)
        return sums

    def overlaps(self, queries: csr_array, rows: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The summed scales of the KOs that each query shares with its `rows`, and that those share with each other.

        KOs are packed into words in order of scale, and all in a word count alike, so one population count serves 64.
        """
        count = rows.shape[1]
        with_query = np.empty((len(rows), count))
        mutual = np.empty((len(rows), count, count))
        _overlaps(self._as_bits(queries), self._bits, self._word_weights, rows, with_query, mutual)
        return with_query, mutual

    @cached_property
    def _indices(self) -> NDArray[np.uint32]:
        return self.membership.indices.astype(np.uint32)

    @cached_property
    def _bits(self) -> NDArray[np.uint64]:
        return self._as_bits(self.membership)

    @cached_property
    def _word_weights(self) -> NDArray[np.uint32]:
        starts = np.arange(0, len(self.scales), _WORD_BITS)
        means = np.add.reduceat(np.sort(self.scales), starts, dtype=float) / np.diff(starts, append=len(self.scales))
        return np.ceil(_WEIGHT_STEPS * means / means.max()).astype(np.uint32)

    @cached_property
    def _ranks(self) -> NDArray[np.uint32]:
        return np.argsort(np.argsort(self.scales, kind="stable")).astype(np.uint32)

    def _as_bits(self, membership: csr_array) -> NDArray[np.uint64]:
        bits = np.zeros((membership.shape[0], len(self._word_weights)), np.uint64)
        _set_bits(membership.indptr.astype(np.int64), self._ranks[membership.indices], bits)
        return bits


def divide(above: NDArray[Any], below: NDArray[Any]) -> NDArray[Any]:
    """The quotient, and 0 where `below` is not positive."""
    return above / np.where(below > 0, below, np.inf).astype(above.dtype)


@compiled
def _blend(indptr: NDArray, indices: NDArray, rows: NDArray, weights: NDArray, sums: NDArray) -> None:
    for query in range(rows.shape[0]):
        line = sums[query]
        for slot in range(rows.shape[1]):
            row = rows[query, slot]
            weight = weights[query, slot]
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                line[indices[entry]] += weight


@compiled
def _set_bits(indptr: NDArray, positions: NDArray, bits: NDArray) -> None:
    for row in range(len(bits)):
        for entry in range(indptr[row], indptr[row + 1]):
            bits[row, positions[entry] // _WORD_BITS] |= np.uint64(1) << np.uint64(positions[entry] % _WORD_BITS)


@intrinsic
def _population(typing: Any, word: Any) -> Any:
    """The number of bits that are set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint64(types.uint64), emit


@inlined
def _shared_weight(left: NDArray, right: NDArray, word_weights: NDArray) -> int:
    total: Any = np.uint64(0)
    for word in range(len(word_weights)):
        total += _population(left[word] & right[word]) * word_weights[word]
    return total


@compiled
def _overlaps(
    queries: NDArray, landmarks: NDArray, word_weights: NDArray, rows: NDArray, with_query: NDArray, mutual: NDArray
) -> None:
    for query in range(rows.shape[0]):
        for first in range(rows.shape[1]):
            bits = landmarks[rows[query, first]]
            with_query[query, first] = _shared_weight(bits, queries[query], word_weights)
            for second in range(first + 1):
                shared = _shared_weight(bits, landmarks[rows[query, second]], word_weights)
                mutual[query, first, second] = shared
                mutual[query, second, first] = shared
