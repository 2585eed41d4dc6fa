"""The loss of some organisms, laid out as weighted cells of the incidence matrix that they share.

An organism's incidence matrix is a submatrix of the cohort's. So the mean of several organisms' losses is one
cross-entropy with the weights W = mean(u vᵀ / (n m)), where u and v mark an organism's n compounds and m hyperedges.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, sparray
from torch import Tensor

from hypertaxa.cohort import Cohort

# Larger matrices are sampled. One organism's is visited hundreds of times, and the cohort's a few dozen.
ORGANISM_CELLS = 2_000_000
COHORT_CELLS = 40_000_000
_PATCH_HYPEREDGES = 128  # Narrower patches would cost more to cut out than to multiply.
_ORGANISMS_AT_ONCE = 512


@dataclass(frozen=True)
class Patch:
    """A rectangle of a batch's cells. Without `compounds` and `hyperedges` it is all of them."""

    ones: tuple[Tensor, Tensor]  # The rows and columns at which a compound is in a hyperedge.
    weights: Tensor  # Of each cell, or one for all.
    compounds: Tensor | None = None
    hyperedges: Tensor | None = None


class Batch:
    """The compounds and hyperedges of some organisms, numbered from 0. Every organism has a hyperedge.

    `is_hub` marks the hubs among the cohort's compounds, and `hubs` lists those of the batch.
    """

    def __init__(self, cohort: Cohort, organisms: ArrayLike, is_hub: NDArray[np.bool_], device: torch.device) -> None:
        self._device = device
        hyperedges, self._membership = _used_columns(cohort.membership[np.asarray(organisms)])
        compounds, self._incidence = _used_columns(cohort.incidence[hyperedges])
        self._is_hub = is_hub[compounds]
        self.hubs = self._indices(np.flatnonzero(self._is_hub))
        self.compounds = self._indices(compounds)
        self.hyperedges = self._indices(hyperedges)

    def patches(self, rng: np.random.Generator, cells: int) -> Iterator[Patch]:
        """The whole matrix if it has at most `cells` cells, and otherwise a sample with the same expected loss.

        The sample deals hyperedges and compounds to patches at random, and adds to each patch the compounds of its
        hyperedges. So it has every one, and a zero's weight is divided by its chance of being drawn.
        """
        hyperedges, compounds = self._incidence.shape
        if hyperedges * compounds <= cells:
            yield self._whole
            return
        count = math.ceil(hyperedges * min((self._incidence.nnz + compounds) / cells, 1 / _PATCH_HYPEREDGES))
        chances = 1 - (1 - 1 / count) ** (np.bincount(self._incidence.indices) + 1)
        hyperedge_patch = rng.integers(count, size=hyperedges)
        compound_patch = rng.integers(count, size=compounds)
        for patch in np.unique(hyperedge_patch):
            columns = np.flatnonzero(hyperedge_patch == patch)
            incidence = self._incidence[columns].tocoo()
            rows = np.union1d(incidence.col, np.flatnonzero(compound_patch == patch))
            ones = np.searchsorted(rows, incidence.col), incidence.row
            boost = np.repeat(1 / chances[rows, None].astype(np.float32), len(columns), axis=1)
            boost[ones] = 1
            weights = self._values(boost).mul_(self._weights(rows, columns))
            places = self._indices(ones[0]), self._indices(ones[1])
            yield Patch(places, weights, self._indices(rows), self._indices(columns))

    def spread(self, vectors: Tensor) -> Tensor:
        """H B⁻¹ Hᵀ x: give each compound the sum, over its hyperedges, of their compounds' mean vector."""
        members, member_starts, holders, holder_starts, inverse_sizes = self._bags
        sums = torch.nn.functional.embedding_bag(members, vectors, member_starts, mode="sum")
        return torch.nn.functional.embedding_bag(
            holders, sums, holder_starts, mode="sum", per_sample_weights=inverse_sizes
        )

    @cached_property
    def inverse_degrees(self) -> Tensor:
        """D⁻¹, but 0 for a hub, which takes nothing from its hyperedges."""
        return self._values((~self._is_hub / np.bincount(self._incidence.indices))[:, None])

    @cached_property
    def _bags(self) -> tuple[Tensor, ...]:
        by_hyperedge = self._incidence
        by_compound = self._incidence.tocsc()
        indices = by_hyperedge.indices, by_hyperedge.indptr[:-1], by_compound.indices, by_compound.indptr[:-1]
        return *map(self._indices, indices), self._values(1 / np.diff(by_hyperedge.indptr)[by_compound.indices])

    @cached_property
    def _whole(self) -> Patch:
        columns, rows = self._incidence.nonzero()
        return Patch((self._indices(rows), self._indices(columns)), self._weights(slice(None), slice(None)))

    @cached_property
    def _marks(self) -> list[tuple[sparray, sparray]]:
        """u / (n m) and v for groups of organisms, stored by column."""
        marks = []
        for start in range(0, self._membership.shape[0], _ORGANISMS_AT_ONCE):
            hyperedges = self._membership[start : start + _ORGANISMS_AT_ONCE]
            compounds = hyperedges @ self._incidence
            counts = np.diff(compounds.indptr)
            shares = 1 / self._membership.shape[0] / counts / np.diff(hyperedges.indptr)
            compounds.data = np.repeat(shares.astype(np.float32), counts)
            marks.append((compounds.tocsc(), hyperedges.tocsc()))
        return marks

    def _weights(self, rows: NDArray | slice, columns: NDArray | slice) -> Tensor:
        if self._membership.shape[0] == 1:
            return self._values(1 / math.prod(self._incidence.shape))
        dense = ((self._values(u[:, rows].toarray()), self._values(v[:, columns].toarray())) for u, v in self._marks)
        u, v = next(dense)
        weights = (u.T @ v).float()
        for u, v in dense:
            weights.addmm_(u.T, v)
        return weights

    def _indices(self, array: NDArray) -> Tensor:
        return torch.as_tensor(array.astype(np.int64), device=self._device)

    def _values(self, array: ArrayLike) -> Tensor:
        return torch.as_tensor(np.asarray(array, np.float32), device=self._device)


def _used_columns(matrix: csr_array) -> tuple[NDArray[np.intp], csr_array]:
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns = np.flatnonzero(used)
    renumbered = np.cumsum(used, dtype=np.int32) - 1
    arrays = matrix.data, renumbered[matrix.indices], matrix.indptr
    return columns, csr_array(arrays, shape=(matrix.shape[0], len(columns)))
