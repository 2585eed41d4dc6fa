"""Each organism's nearest neighbours, and the organisms that sit among another class."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.analysis import Analysis, Tables
from hypertaxa.cohort import Cohort
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.neighbours import Neighbours, nearest

NEIGHBOURS = 10
# An organism sits among another class when MISPLACED_VOTES of its VOTERS nearest neighbours belong to it.
VOTERS = 5
MISPLACED_VOTES = 4

_SEARCHED = 14  # Neighbours without a class have no vote, so more are looked up than are listed.


def neighbours(matrix: Matrix, cohort: Cohort) -> Tables:
    """`neighbours`, `misplaced`, and `references`: for each of the user's own genomes, the nearest of the others."""
    is_marked = cohort.taxonomy.index.isin(cohort.origin.marked)
    reference_count = min(NEIGHBOURS, int((~is_marked).sum()))
    among_all = []
    among_references = []
    for start, block in row_blocks(matrix):
        among_all.append(nearest(block, min(_SEARCHED, len(cohort) - 1), first_row=start))
        marked_rows = block[is_marked[start : start + len(block)]]
        among_references.append(nearest(marked_rows, reference_count, allowed=~is_marked))
    found = Neighbours.stacked(among_all)
    ids = cohort.taxonomy.index.to_numpy()
    return {
        "neighbours": _table(ids, ids, found),
        "references": _table(ids[is_marked], ids, Neighbours.stacked(among_references)),
        "misplaced": _misplaced(cohort, found),
    }


def _table(queries: NDArray[np.object_], ids: NDArray[np.object_], found: Neighbours) -> pd.DataFrame:
    positions = found.positions[:, :NEIGHBOURS]
    ranks = np.arange(1, positions.shape[1] + 1)
    return pd.DataFrame(
        {
            "organism": np.repeat(queries, len(ranks)),
            "rank": np.tile(ranks, len(queries)),
            "neighbour": ids[positions.ravel()],
            "distance": found.distances[:, :NEIGHBOURS].ravel(),
        }
    )


def _misplaced(cohort: Cohort, found: Neighbours) -> pd.DataFrame:
    rows = []
    # An organism that is equally far from all has neighbours only by the order of their ids.
    has_neighbours = (found.distances[:, 0] < found.distances[:, -1]) | (found.distances[:, 0] == 0)
    for level, labels in cohort.taxonomy.items():
        codes, classes = pd.factorize(labels)
        # In a smaller class, even an organism whose classmates are its nearest would be outvoted.
        large_classes = np.flatnonzero(np.bincount(codes[codes >= 0]) > VOTERS - MISPLACED_VOTES + 1)
        around = codes[found.positions]
        votes = np.where(np.cumsum(around >= 0, axis=1) <= VOTERS, around, -1)
        is_against = (votes >= 0) & (votes != codes[:, None])
        votes_against = (votes[:, :, None] == votes[:, None, :]).sum(axis=2) * is_against
        is_outvoted = votes_against.max(axis=1) >= MISPLACED_VOTES
        for row in np.flatnonzero(is_outvoted & has_neighbours & np.isin(codes, large_classes)):
            rank = votes_against[row].argmax()
            rows.append(
                {
                    "level": level,
                    "organism": cohort.organisms[row],
                    "class": classes[codes[row]],
                    "among": classes[votes[row, rank]],
                    "votes": votes_against[row, rank],
                    "neighbour": cohort.organisms[found.positions[row, rank]],
                    "distance": found.distances[row, rank],
                }
            )
    table = pd.DataFrame(rows, columns=["level", "organism", "class", "among", "votes", "neighbour", "distance"])
    return table.astype({"votes": np.int64, "distance": np.float32})


ANALYSIS = Analysis("neighbours", "featured", ("matrix", "cohort"), neighbours)
