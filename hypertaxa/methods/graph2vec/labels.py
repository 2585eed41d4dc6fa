"""Weisfeiler-Lehman labels of the clique projection, as 64-bit hashes.

A label depends on compound ids and not on their positions, so it means the same in any cohort and any process.
"""

import hashlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort
from hypertaxa.compiled import compiled, subroutine
from hypertaxa.methods.kernels.projection import projections

# Of one organism: a row for round 0 (the compound id) and for each later one, and a column for each compound.
Labels = NDArray[np.uint64]


def labels(cohort: Cohort, rounds: int) -> Iterator[Labels]:
    digests = b"".join(hashlib.blake2b(compound.encode(), digest_size=8).digest() for compound in cohort.compounds)
    ids = np.frombuffer(digests, "<u8")
    for graph in projections(cohort):
        table = np.tile(ids[graph.compounds], (rounds + 1, 1))
        _refine(graph.indptr, graph.neighbours, table)
        yield table


def find_words(words: NDArray[np.uint64], document: Labels) -> NDArray[np.intp]:
    """The positions, in the increasing array `words`, of those that the document has."""
    wanted = np.sort(document, axis=None)
    places = np.searchsorted(words, wanted).clip(max=len(words) - 1)
    return places[words[places] == wanted]


@compiled
def _refine(indptr: NDArray, neighbours: NDArray, table: Labels) -> None:
    """Hash each label with its neighbours'. A sum of hashes ignores their order, so nothing is sorted."""
    for done in range(len(table) - 1):
        for node in range(table.shape[1]):
            total = _scramble(table[done, node])
            for neighbour in neighbours[indptr[node] : indptr[node + 1]]:
                total += table[done, neighbour]
            table[done + 1, node] = _scramble(total)


@subroutine
def _scramble(value: np.uint64) -> np.uint64:
    """The SplitMix64 bijection."""
    value += np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))
