"""Embedding organisms with trained weights, without torch.

The mean of a convolution over an organism's compounds is a weighted mean of its inputs, put through the linear
layer once. So the last convolution costs one vector product for an organism, where training needs one per compound.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.compiled import compiled
from hypertaxa.methods.kernels.vectors import weighted_sum


def features(state: Arrays, organisms: Cohort) -> NDArray[np.float32]:
    """Mean N (of the convolutional models) beside mean M. Hyperedges that were not trained on are left out."""
    vocabulary = Cohort.from_arrays(state)
    position = {hyperedge: index for index, hyperedge in enumerate(vocabulary.hyperedges)}
    columns = np.array([position.get(hyperedge, -1) for hyperedge in organisms.hyperedges], np.intp)
    width = state["hyperedges"].shape[1]
    is_convolutional = "weight" in state

    rows = np.zeros((len(organisms), 2 * width if is_convolutional else width), np.float32)
    for row, (start, stop) in zip(rows, pairwise(organisms.membership.indptr), strict=True):
        held = columns[organisms.membership.indices[start:stop]]
        held = held[held >= 0]
        if not len(held):
            continue
        row[-width:] = weighted_sum(state["hyperedges"], held, np.full(len(held), 1 / len(held), np.float32))
        if is_convolutional:
            pooled = _pool(state, held, vocabulary.incidence)
            row[:width] = weighted_sum(state["weight"], np.arange(len(pooled)), pooled) + state["bias"]
    return rows


def _pool(state: Arrays, held: NDArray[np.intp], incidence: csr_array) -> NDArray[np.float32]:
    """The mean over an organism's compounds of what the last convolution gives its linear layer."""
    table = state["compounds"]
    is_hub = state.get("is_hub", np.zeros(len(table), bool))  # Weights of format 1 have no hubs.
    degrees = np.zeros(len(table), np.int32)
    shares = np.zeros(len(table), np.float32)
    _count_shares(held, incidence.indptr, incidence.indices, is_hub, degrees, shares)
    present = np.flatnonzero(degrees)
    hubs = present[is_hub[present]]
    shares[hubs] += 1 / len(present)
    if "hidden_bias" not in state:
        return weighted_sum(table, present, shares[present])

    node_of = np.cumsum(degrees > 0) - 1
    hidden = np.zeros((len(present), table.shape[1]), np.float32)
    mean = np.empty(table.shape[1], np.float32)
    _convolve(held, incidence.indptr, incidence.indices, degrees, node_of, table, mean, hidden)
    hidden[node_of[hubs]] = table[hubs]
    hidden += state["hidden_bias"]
    return weighted_sum(np.maximum(hidden, 0, out=hidden), np.arange(len(present)), shares[present])


@compiled
def _count_shares(
    held: NDArray, starts: NDArray, members: NDArray, is_hub: NDArray, degrees: NDArray, shares: NDArray
) -> None:
    """Each compound's degree, and the share that hyperedges give its input in the mean of a convolution's outputs."""
    present = 0
    for hyperedge in held:
        for entry in range(starts[hyperedge], starts[hyperedge + 1]):
            present += degrees[members[entry]] == 0
            degrees[members[entry]] += 1
    for hyperedge in held:
        entries = range(starts[hyperedge], starts[hyperedge + 1])
        size = starts[hyperedge + 1] - starts[hyperedge]
        share = 0.0
        for entry in entries:
            share += 0 if is_hub[members[entry]] else 1 / degrees[members[entry]]
        for entry in entries:
            shares[members[entry]] += share / (size * present)


@compiled
def _convolve(
    held: NDArray,
    starts: NDArray,
    members: NDArray,
    degrees: NDArray,
    node_of: NDArray,
    table: NDArray,
    mean: NDArray,
    hidden: NDArray,
) -> None:
    """Give each compound's row of `hidden` the mean, over its hyperedges, of their compounds' mean row of `table`."""
    for hyperedge in held:
        entries = range(starts[hyperedge], starts[hyperedge + 1])
        inverse_size = np.float32(1 / (starts[hyperedge + 1] - starts[hyperedge]))
        for column in range(len(mean)):
            mean[column] = 0
        for entry in entries:
            vector = table[members[entry]]
            for column in range(len(mean)):
                mean[column] += inverse_size * vector[column]
        for entry in entries:
            vector = hidden[node_of[members[entry]]]
            inverse_degree = np.float32(1 / degrees[members[entry]])
            for column in range(len(mean)):
                vector[column] += inverse_degree * mean[column]
