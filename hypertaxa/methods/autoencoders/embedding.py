"""Embedding organisms with trained weights, without torch.

The mean of a convolution over an organism's compounds is a weighted mean of its inputs, put through the linear
layer once. So the last convolution costs one vector product for an organism, where training needs one per compound.
"""

import numpy as np
from numpy.typing import NDArray

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.compiled import compiled


def features(state: Arrays, organisms: Cohort) -> NDArray[np.float32]:
    """Mean N (of the convolutional models) beside mean M. Hyperedges that were not trained on are left out."""
    vocabulary = Cohort.from_arrays(state)
    position = {hyperedge: index for index, hyperedge in enumerate(vocabulary.hyperedges)}
    columns = np.array([position.get(hyperedge, -1) for hyperedge in organisms.hyperedges], np.int32)
    incidence, membership = vocabulary.incidence, organisms.membership
    compounds, hyperedges = state["compounds"], state["hyperedges"]
    width, convolutional = hyperedges.shape[1], "weight" in state
    hidden_bias = state.get("hidden_bias", np.empty(0, np.float32))

    rows = np.zeros((len(organisms), width * (1 + convolutional)), np.float32)
    for row, start, stop in zip(rows, membership.indptr[:-1], membership.indptr[1:], strict=True):
        held = columns[membership.indices[start:stop]]
        held = held[held >= 0]
        if not len(held):
            continue
        row[-width:] = weighted_sum(hyperedges, held, np.full(len(held), 1 / len(held), np.float32))
        if convolutional:
            pooled = _pool(held, incidence.indptr, incidence.indices, compounds, hidden_bias)
            row[:width] = weighted_sum(state["weight"], np.arange(len(pooled), dtype=np.int32), pooled) + state["bias"]
    return rows


@compiled
def weighted_sum(table: NDArray, rows: NDArray, weights: NDArray) -> NDArray[np.float32]:
    """`weights @ table[rows]`, added up in order: BLAS's result would depend on its threads."""
    total = np.zeros(table.shape[1], np.float32)
    for index in range(len(rows)):
        row, weight = np.uint64(rows[index]), weights[index]
        for column in range(len(total)):
            total[column] += weight * table[row, column]
    return total


@compiled
def _pool(held: NDArray, starts: NDArray, members: NDArray, table: NDArray, hidden_bias: NDArray) -> NDArray:
    """The mean over an organism's compounds of what the last convolution gives its linear layer."""
    degrees, shares = np.zeros(len(table), np.int32), np.zeros(len(table), np.float32)
    for hyperedge in held:
        for compound in members[starts[hyperedge] : starts[hyperedge + 1]]:
            degrees[compound] += 1
    present = np.flatnonzero(degrees).astype(np.int32)
    for hyperedge in held:
        compounds = members[starts[hyperedge] : starts[hyperedge + 1]]
        share = 0.0
        for compound in compounds:
            share += 1 / float(degrees[compound])
        for compound in compounds:
            shares[compound] += share / (len(compounds) * len(present))
    if not len(hidden_bias):
        return weighted_sum(table, present, shares[present])

    hidden, nodes = np.zeros((len(present), table.shape[1]), np.float32), np.empty(len(table), np.int32)
    nodes[present] = np.arange(len(present))
    for hyperedge in held:
        compounds = members[starts[hyperedge] : starts[hyperedge + 1]]
        mean = weighted_sum(table, compounds, np.full(len(compounds), 1 / len(compounds), np.float32))
        for compound in compounds:
            vector, inverse = hidden[nodes[compound]], np.float32(1 / degrees[compound])
            for column in range(len(mean)):
                vector[column] += inverse * mean[column]
    for vector in hidden:
        for column in range(len(vector)):
            vector[column] = max(vector[column] + hidden_bias[column], np.float32(0))
    return weighted_sum(hidden, nodes[present], shares[present])
