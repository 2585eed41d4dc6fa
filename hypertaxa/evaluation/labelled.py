"""Checking a distance matrix that a user has made."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.errors import InputError
from hypertaxa.evaluation.matrix import mirrored, row_blocks

_ROUNDING = 1e-5  # Of the largest distance.


def sorted_square(distances: pd.DataFrame) -> pd.DataFrame:
    """With text labels, sorted on both axes."""
    if not isinstance(distances, pd.DataFrame):
        raise InputError("Give the distances as a DataFrame whose index and columns are the organisms.")
    rows = distances.index.map(str)
    columns = distances.columns.map(str)
    if len(rows) < 2 or rows.has_duplicates or sorted(rows) != sorted(columns):
        raise InputError("The distances need the same two or more organisms, once each, as index and as columns.")
    organisms = sorted(rows)
    labelled = pd.DataFrame(distances.to_numpy(), rows, columns, copy=False)
    return labelled if organisms == list(rows) == list(columns) else labelled.loc[organisms, organisms]


def checked_values(distances: pd.DataFrame) -> NDArray[np.float32]:
    try:
        matrix = distances.to_numpy(np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The distances must be numbers: {error}") from None
    tolerance = _ROUNDING * matrix.max(initial=0, where=np.isfinite(matrix))
    for start, block in row_blocks(matrix, upper=True):
        mirror = matrix[start:, start : start + len(block)].T
        with np.errstate(invalid="ignore"):
            faults = {
                "is missing, infinite or negative.": ~((block >= -tolerance) & (block < np.inf)),
                "differs from that in the other direction.": ~(np.abs(block - mirror) <= tolerance),
                "is not 0. Is this a matrix of similarities?": np.diag(block.diagonal() > tolerance),
            }
        for fault, found in faults.items():
            if found.any():
                first, second = distances.index[np.argwhere(found)[0] + start]
                raise InputError(f"The distance from {first} to {second} {fault}")
    return mirrored(matrix).clip(min=0)  # The check forgives rounding, and the clustering does not.
