"""Placing genomes among a reference's organisms."""

import numpy as np
import pandas as pd

from hypertaxa.cohort import Cohort, align
from hypertaxa.errors import InputError, listed
from hypertaxa.methods import find_method
from hypertaxa.methods.method import Method
from hypertaxa.placement.search import Search
from hypertaxa.placement.support import Calibration
from hypertaxa.readers.rules import check_comparable, describe_rule

DEFAULT_METHOD = "histogram-cosine"  # Losing hyperedges at random scales all of a query's cosines alike.
LEAST_SUPPORT = 0.8


def place(
    queries: Cohort,
    reference: Cohort,
    *,
    method: str | Method = DEFAULT_METHOD,
    neighbours: int = 5,
    min_support: float = LEAST_SUPPORT,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each query and each of its nearest reference organisms.

    The columns are `organism`, `rank`, `neighbour`, `distance`, the neighbour's name and classes, and for each level
    `predicted_LEVEL` and `support_LEVEL`. Support is the chance that the nearest class is the query's own. Below
    `min_support`, nothing is predicted.
    """
    method = find_method(method)
    if neighbours < 1:
        raise InputError(f"The number of neighbours must be at least 1, and is {neighbours}.")
    if empty := [queries.organisms[row] for row in np.flatnonzero(queries.hyperedge_counts == 0)]:
        raise InputError(f"These genomes have no hyperedge, and so no neighbour: {listed(empty)}.")
    check_comparable(map(describe_rule, (queries, reference)))
    queries, reference = align(queries, reference)
    search = Search(reference, method, seed)
    nearest = search.nearest(queries, neighbours)
    rows, ranks = np.indices(nearest.positions.shape).reshape(2, -1)
    positions = nearest.positions.ravel()
    table = {
        "organism": np.array(queries.organisms, object)[rows],
        "rank": ranks + 1,
        "neighbour": np.array(reference.organisms, object)[positions],
        "distance": nearest.distances.ravel(),
    }
    if any(organism in reference.names for organism in reference.organisms):
        table["name"] = np.array([reference.names.get(organism) for organism in table["neighbour"]], object)
    classes = {str(level): column.to_numpy() for level, column in reference.taxonomy.items()}
    table |= {f"neighbour_{level}" if level in table else level: names[positions] for level, names in classes.items()}
    if reference.taxonomy.notna().any(axis=None):
        calls = Calibration(search, seed).call(queries)
        for index, (level, names) in enumerate(classes.items()):
            support = calls.support[:, index].round(3)
            predicted = np.where((support >= min_support) & (support > 0), names[calls.positions[:, index]], None)
            table |= {f"predicted_{level}": predicted[rows], f"support_{level}": support[rows]}
    return pd.DataFrame(table)
