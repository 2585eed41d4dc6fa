"""Ward clustering of a distance matrix, scored against a taxonomy."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hypertaxa.errors import InputError, listed
from hypertaxa.evaluation.levels import plan_levels
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.evaluation.scoring import Tables, resample, score_levels, with_resamples

__all__ = ["Tables", "assess", "evaluate"]


def assess(
    matrix: Matrix, taxonomy: pd.DataFrame, *, min_class_size: Mapping[str, int] | None = None, resamples: int = 0
) -> Tables:
    """Every table of the evaluation. `taxonomy` has the matrix's rows, in its order."""
    levels = plan_levels(taxonomy, min_class_size)
    tables = score_levels(matrix, list(taxonomy.index), levels)
    return with_resamples(tables, [resample(matrix, levels, tables["clusters"], number) for number in range(resamples)])


def evaluate(
    distances: pd.DataFrame,
    taxonomy: pd.DataFrame | pd.Series,
    *,
    min_class_size: Mapping[str, int] | None = None,
    resamples: int = 0,
) -> pd.DataFrame:
    """Score any square matrix that is labelled by organism: a row per level of `taxonomy`, and one for `all`."""
    distances, taxonomy = _sorted_square(distances), pd.DataFrame(taxonomy).rename(index=str, columns=str)
    if taxonomy.index.has_duplicates:
        raise InputError(f"The taxonomy lists these twice: {listed(taxonomy.index[taxonomy.index.duplicated()])}.")
    if len(taxonomy.columns) and not distances.index.isin(taxonomy.index).any():
        raise InputError(
            f"The taxonomy's index ({listed(taxonomy.index, 3)}) holds none of the matrix's organisms "
            f"({listed(distances.index, 3)}). Index it by organism."
        )
    matrix = _checked_values(distances)
    return assess(matrix, taxonomy.reindex(distances.index), min_class_size=min_class_size, resamples=resamples)[
        "scores"
    ]


def _sorted_square(distances: pd.DataFrame) -> pd.DataFrame:
    if not isinstance(distances, pd.DataFrame):
        raise InputError("Give the distances as a DataFrame whose index and columns are the organisms.")
    distances = distances.rename(index=str, columns=str, copy=False)
    organisms = sorted(set(distances.index))
    if len(organisms) < 2 or distances.shape != (len(organisms),) * 2 or set(distances.columns) != set(organisms):
        raise InputError("The distances need the same two or more organisms, once each, as index and as columns.")
    return distances.reindex(index=organisms, columns=organisms, copy=False)


def _checked_values(distances: pd.DataFrame) -> Matrix:
    matrix = distances.to_numpy(np.float32)
    tolerance = 1e-5 * np.nanmax(matrix, initial=0)
    for start, block in row_blocks(matrix, upper=True):
        mirror = matrix[start:, start : start + len(block)].T
        faults = {
            "is missing, infinite or negative.": ~((block >= -tolerance) & (block < np.inf)),
            "differs from that in the other direction.": ~(np.abs(block - mirror) <= tolerance),
            "is not 0. Is this a matrix of similarities?": np.diag(block.diagonal() > tolerance),
        }
        for fault, found in faults.items():
            if found.any():
                first, second = distances.index[np.argwhere(found)[0] + start]
                raise InputError(f"The distance from {first} to {second} {fault}")
    return matrix
