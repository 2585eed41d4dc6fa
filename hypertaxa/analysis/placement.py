"""Where the user's own genomes belong among the study's other organisms, with `place`'s support."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.placement import NEIGHBOURS, neighbour_table
from hypertaxa.placement.lineages import LEAST_SUPPORT, Genes, calibrate, predict_lineages
from hypertaxa.placement.search import search
from hypertaxa.placement.support import class_codes

_COLUMNS = {"organism": str, "level": str, "predicted": str, "support": float, "reason": str}


def placement(cohort: Cohort, matrix: Matrix, seed: int) -> Tables:
    """`placement` has a row for each marked genome and level, and `placement_neighbours` their nearest others."""
    is_marked = cohort.taxonomy.index.isin(cohort.origin.marked)
    if is_marked.all() or not is_marked.any():
        raise NotApplicable("Genomes are placed only when they are studied beside a stored cohort, such as kegg.")
    queries = cohort.take(np.flatnonzero(is_marked))
    reference = cohort.take(np.flatnonzero(~is_marked))
    found = search(_marked_to_others(matrix, is_marked), class_codes(reference.taxonomy), NEIGHBOURS)
    genes = Genes.of(queries, reference)

    neighbours = neighbour_table(found.neighbours, queries, reference)
    placeable = queries.taxonomy.index[pd.isna(genes.faults())]
    calibration = calibrate(genes, reference.taxonomy, seed)
    lineages = predict_lineages(genes, reference.taxonomy, calibration, found.proposed, LEAST_SUPPORT)
    by_level = [calls.assign(organism=queries.organisms, level=level) for level, calls in lineages.items()]
    table = pd.concat(by_level).sort_index(kind="stable") if by_level else pd.DataFrame(columns=list(_COLUMNS))
    return {
        "placement": table[list(_COLUMNS)].fillna("").astype(_COLUMNS).reset_index(drop=True),
        "placement_neighbours": neighbours[neighbours["organism"].isin(placeable)].reset_index(drop=True),
    }


def _marked_to_others(matrix: Matrix, is_marked: NDArray[np.bool_]) -> Iterator[NDArray[np.float32]]:
    for start, block in row_blocks(matrix):
        yield block[is_marked[start : start + len(block)]][:, ~is_marked]


ANALYSIS = Analysis("placement", "lead", ("cohort", "matrix", "seed"), placement, files=("placement",))
