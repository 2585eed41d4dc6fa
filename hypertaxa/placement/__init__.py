"""Placing genomes among a reference's organisms."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from hypertaxa.alignment import align
from hypertaxa.arguments import check_cohort
from hypertaxa.cohort import Arrays, Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods import find_method, state_for
from hypertaxa.methods.genes.inventory import with_kegg_complete
from hypertaxa.methods.method import Method
from hypertaxa.neighbours import Neighbours
from hypertaxa.placement.lineages import LEAST_SUPPORT, Genes, calibrate, predict_lineages, text_or_none
from hypertaxa.placement.search import distance_rows, search
from hypertaxa.placement.support import class_codes
from hypertaxa.readers.rules import check_comparable, describe_rule

NEIGHBOURS = 5


def place(
    queries: Cohort,
    reference: Cohort,
    *,
    method: str | Method | None = None,
    state: Arrays | None = None,
    neighbours: int = NEIGHBOURS,
    min_support: float = LEAST_SUPPORT,
    seed: int = 0,
    **parameters: Any,
) -> pd.DataFrame:
    """Find each genome's nearest reference organisms, and predict its lineage.

    Parameters
    ----------
    queries
        The genomes to place. Each is placed as it would be alone.
    reference
        Organisms with a taxonomy. Without one, only the neighbours are given.
    method
        By default `hypertaxa-ko` if both cohorts have KOs, and `hypertaxa` otherwise.
    state
        What `fit` gave for the method. Without it, the method learns from the reference.
    neighbours
        How many to list for each genome.
    min_support
        No class is predicted with less support.
    seed
        For the method's training, and for the trials that calibrate support.
    **parameters
        The method's own, as for `fit`.

    Returns
    -------
    DataFrame
        A row for each genome and each of its neighbours: `organism`, `rank`, `neighbour`, `distance`, and the
        neighbour's name and classes. Then, for each level: `predicted_LEVEL`, the class of the nearest organism that
        has one; `support_LEVEL`, the chance that this class is right; and `reason_LEVEL`, why nothing is predicted.

    Examples
    --------
    >>> from hypertaxa.simulate import simulate
    >>> cohort = simulate(100)
    >>> table = place(cohort.take([0]), cohort.take(slice(1, None)), neighbours=1)
    >>> bool(table["predicted_C1"].iloc[0] == cohort.taxonomy["C1"].iloc[0])
    True
    """
    check_cohort(queries, "queries")
    check_cohort(reference, "reference")
    if neighbours < 1:
        raise InputError(f"The number of neighbours must be at least 1, and is {neighbours}.")
    if not 0 <= min_support <= 1:
        raise InputError(f"min_support is a chance, from 0 to 1, and not {min_support}.")
    if not len(queries) or not len(reference):
        raise InputError("Placing takes at least one genome, and one reference organism.")
    aligned_queries, aligned_reference = align(with_kegg_complete(queries), with_kegg_complete(reference))
    method = find_method(method or default_method(aligned_queries, aligned_reference))
    aligned_queries = method.input_from(aligned_queries)
    aligned_reference = method.input_from(aligned_reference)
    if method.representation.reads == "hyperedges":
        check_comparable(map(describe_rule, (queries, reference)))

    genes = Genes.of(aligned_queries, aligned_reference)
    with ThreadPoolExecutor(1) as pool:  # Support owes nothing to the method, so both learn at once.
        calibration = pool.submit(calibrate, genes, reference.taxonomy, seed)
        state = state_for(aligned_reference, method, state, seed=seed, **parameters)
        rows = distance_rows(aligned_queries, aligned_reference, method, state)
        found = search(rows, class_codes(reference.taxonomy), neighbours)
    table = _described(neighbour_table(found.neighbours, queries, reference), reference)

    lineages = predict_lineages(genes, reference.taxonomy, calibration.result(), found.proposed, min_support)
    query_of_row = queries.taxonomy.index.get_indexer(pd.Index(table["organism"]))
    for level, calls in lineages.items():
        for column in calls:
            table[f"{column}_{level}"] = calls[column].iloc[query_of_row].reset_index(drop=True)
    return table


def default_method(queries: Cohort, reference: Cohort) -> str:
    """The best method for two aligned cohorts."""
    if queries.on_covered_kos().has_kos and reference.on_covered_kos().has_kos:
        return "hypertaxa-ko"
    if queries.hyperedge_counts.any() and reference.hyperedge_counts.any():
        return "hypertaxa"
    if queries.has_kos and reference.has_kos:
        return "hypertaxa-ko"  # Its error names the genomes that have no covered KO.
    raise InputError(
        "The genomes and the reference cannot be compared: one side has only KOs, and the other only hyperedges. "
        "Read the KOs with KEGG's map (--map), which turns them into hyperedges."
    )


def neighbour_table(found: Neighbours, queries: Cohort, reference: Cohort) -> pd.DataFrame:
    """`organism`, `rank`, `neighbour` and `distance`."""
    rows, ranks = np.nonzero(found.positions >= 0)
    return pd.DataFrame(
        {
            "organism": np.array(queries.organisms, object)[rows],
            "rank": ranks + 1,
            "neighbour": np.array(reference.organisms, object)[found.positions[rows, ranks]],
            "distance": found.distances[rows, ranks],
        }
    )


def _described(table: pd.DataFrame, reference: Cohort) -> pd.DataFrame:
    """With each neighbour's name and classes."""
    if any(organism in reference.names for organism in reference.organisms):
        table["name"] = text_or_none(np.array([reference.names.get(name) for name in table["neighbour"]], object))
    for level, classes in reference.taxonomy.loc[table["neighbour"]].items():
        table[f"neighbour_{level}" if level in table else str(level)] = text_or_none(classes.to_numpy())
    return table
