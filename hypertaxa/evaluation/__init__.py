"""Ward clustering of a distance matrix, scored against a taxonomy."""

from collections.abc import Mapping

import pandas as pd

from hypertaxa.analysis.analysis import Tables
from hypertaxa.arguments import check_count
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.evaluation.labelled import checked_values, sorted_square
from hypertaxa.evaluation.levels import plan_levels
from hypertaxa.evaluation.matrix import Matrix
from hypertaxa.evaluation.scoring import resample, score_levels, with_resamples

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
    """Cluster a distance matrix with Ward's method, and score the clusters against a taxonomy.

    Parameters
    ----------
    distances
        Any square, symmetric matrix whose index and columns are the organisms.
    taxonomy
        Indexed by organism, with a column for each level.
    min_class_size
        By level, the smallest class that is scored. The default is 5.
    resamples
        How many subsamples of 80% to cluster, for `homogeneity_mean` and `homogeneity_sd`.

    Returns
    -------
    A row for each level and one for `all`, with the columns of scores.tsv.

    Examples
    --------
    >>> import hypertaxa
    >>> from hypertaxa.simulate import simulate
    >>> cohort = simulate(60)
    >>> hypertaxa.evaluate(hypertaxa.distances(cohort, "boh-jaccard"), cohort.taxonomy).level.tolist()
    ['C1', 'C2', 'C3', 'C4', 'all']
    """
    if isinstance(taxonomy, Cohort):
        raise InputError("evaluate() takes a taxonomy, and not a Cohort. Pass cohort.taxonomy.")
    check_count("resamples", resamples)
    distances = sorted_square(distances)
    taxonomy = pd.DataFrame(taxonomy).rename(index=str, columns=str)
    if taxonomy.index.has_duplicates:
        raise InputError(f"The taxonomy lists these twice: {listed(taxonomy.index[taxonomy.index.duplicated()])}.")
    if len(taxonomy.columns) and not distances.index.isin(taxonomy.index).any():
        raise InputError(
            f"The taxonomy's index ({listed(taxonomy.index, 3)}) holds none of the matrix's organisms "
            f"({listed(distances.index, 3)}). Index it by organism."
        )
    taxonomy = taxonomy.reindex(distances.index)
    return assess(checked_values(distances), taxonomy, min_class_size=min_class_size, resamples=resamples)["scores"]
