"""What each of two organisms has that the other lacks."""

from difflib import get_close_matches

import numpy as np
import pandas as pd

from hypertaxa.analysis.features import Features, all_features, stacked
from hypertaxa.arguments import check_cohort
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError, listed

_TYPES = {
    **dict.fromkeys(["kind", "feature", "name", "only_in"], object),
    **dict.fromkeys(["steps", "steps_a", "steps_b", "chance_missed"], float),
}


def compare(cohort: Cohort, a: str, b: str) -> pd.DataFrame:
    """List the modules and KOs that one of two organisms has and the other lacks.

    Parameters
    ----------
    cohort
        It holds both. Without KOs, their hyperedges are compared.
    a, b
        The ids of the organisms.

    Returns
    -------
    A row for each difference: `kind` ("module", "ko" or "hyperedge"), `feature`, `name`, and the organism that it
    is `only_in`. A module is listed if one has all of its steps, or 75% of them, and the other has not; `steps`,
    `steps_a` and `steps_b` count them. `chance_missed` is the chance that incompleteness alone would leave this gap
    in the other organism, if it really had the feature. It is NaN where the completeness is not known.

    Examples
    --------
    >>> cohort = Cohort.from_kos({"a": ["K00001", "K00399"], "b": ["K00001", "K02588"]})
    >>> compare(cohort, "a", "b")[["kind", "feature", "only_in"]]
      kind feature only_in
    0   ko  K00399       a
    1   ko  K02588       b
    """
    check_cohort(cohort)
    rows = [_row_of(cohort, a), _row_of(cohort, b)]
    missed = (1 - cohort.completeness[rows] / 100).clip(0, 1)
    parts = []
    for features in all_features(cohort):
        counts = _step_counts(features, rows)
        present = features.present[rows].toarray()
        differs = present[0] != present[1]
        if features.steps is not None:
            differs |= (counts[0] == features.steps) != (counts[1] == features.steps)
        for holder, other in (0, 1), (1, 0):
            columns = np.flatnonzero(differs & (counts[holder] > counts[other]))
            gaps = counts[holder, columns] - counts[other, columns]
            order = np.argsort(-gaps, kind="stable")
            columns = columns[order]
            part = features.described(columns) | dict.fromkeys(["steps", "steps_a", "steps_b"], np.nan)
            if features.steps is not None:
                part |= {"steps": features.steps[columns], "steps_a": counts[0, columns], "steps_b": counts[1, columns]}
            chances = missed[other] ** gaps[order]
            parts.append(part | {"only_in": cohort.organisms[rows[holder]], "chance_missed": chances})
    return stacked(parts, _TYPES)


def _step_counts(features: Features, rows: list[int]) -> np.ndarray:
    """A KO or a hyperedge counts as a module of one step."""
    counts = features.present[rows].toarray() if features.steps_present is None else features.steps_present[rows]
    return counts.astype(int)


def _row_of(cohort: Cohort, organism: str) -> int:
    if str(organism) not in cohort.taxonomy.index:
        similar = get_close_matches(str(organism), cohort.organisms) or cohort.organisms
        raise InputError(f"The cohort has no organism {organism!r}. It has {listed(similar, 3)}.")
    return cohort.organisms.index(str(organism))
