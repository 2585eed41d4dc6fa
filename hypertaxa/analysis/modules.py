"""What the organisms can do: the steps that each has of each module, and apart from those, the predicted ones."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.analysis.analysis import Analysis, NotApplicable, Tables
from hypertaxa.cohort import Cohort
from hypertaxa.kegg.completeness import (
    ByKo,
    Flags,
    completeness_table,
    holders,
    is_met,
    ko_lists,
    lacking,
    modules_of,
    why_no_modules,
)
from hypertaxa.kegg.grammar import Parsed, written

LEAST_PREDICTED_CHANCE = 0.5
CHANCE_DECIMALS = 3
NEARLY_CERTAIN = 0.999  # Only a module that was seen whole has the chance 1.


class _Predictions(NamedTuple):
    """The arrays are organisms × modules. `kos` has an item for each module."""

    steps: NDArray[np.int16]
    kos: list[ByKo]
    chance_whole: NDArray[np.float64]


def modules(cohort: Cohort, missing: Tables) -> Tables:
    """The tables `modules`, `module_summary` and `module_steps`. docs/kegg.md describes them."""
    if reason := why_no_modules(cohort):
        raise NotApplicable(reason)
    parsed = modules_of(cohort)
    predictions = _predict(cohort, parsed, missing.get("missing_chances"))
    table = completeness_table(cohort, also=predictions.steps > 0)
    is_listed = np.zeros(predictions.steps.shape, bool)
    is_listed[table["organism"].cat.codes, table["module"].cat.codes] = True
    chance_whole = predictions.chance_whole[is_listed].round(CHANCE_DECIMALS).clip(max=NEARLY_CERTAIN)
    table["steps_predicted"] = predictions.steps[is_listed]
    table["predicted"] = ko_lists(predictions.kos, is_listed)
    table["chance_whole"] = np.where(table["steps_present"] == table["steps"], 1.0, chance_whole)
    return {"modules": table, "module_summary": _summary(cohort, parsed, table), "module_steps": _steps(parsed)}


def _predict(cohort: Cohort, parsed: Mapping[str, Parsed], gaps: pd.DataFrame | None) -> _Predictions:
    """A module is as likely as its least likely step.

    The product of the chances would be too low, because a genome tends to have a module's unseen genes all or none.
    """
    has = holders(cohort, parsed)
    row_of = {ko: row for row, ko in enumerate(has)}
    gap_chances = _chance_matrix(cohort, list(has), gaps)
    shape = len(cohort), len(parsed)
    predictions = _Predictions(np.zeros(shape, np.int16), [], np.zeros(shape))
    for column, module in enumerate(parsed.values()):
        unseen = gap_chances[[row_of[ko] for ko in module.kos]].toarray()
        chances = {ko: np.maximum(has[ko], chance) for ko, chance in zip(module.kos, unseen, strict=True)}
        step_chances = np.stack([is_met(step, chances) for step in module.steps])
        is_seen = np.stack([is_met(step, has) for step in module.steps])
        is_predicted = (step_chances >= LEAST_PREDICTED_CHANCE) & ~is_seen
        predictions.chance_whole[:, column] = step_chances.min(axis=0)
        predictions.steps[:, column] = is_predicted.sum(axis=0)
        predictions.kos.append(_predicted_kos(module, has, chances, is_predicted))
    return predictions


def _predicted_kos(module: Parsed, has: ByKo, chances: Mapping[str, NDArray], is_predicted: Flags) -> ByKo:
    """The likely KOs that were not seen, and that give the predicted steps. `is_predicted` is steps × organisms."""
    is_used = {ko: np.zeros_like(has[ko]) for ko in module.kos}
    for step, gains_step in zip(module.steps, is_predicted, strict=True):
        if gains_step.any():
            for ko, is_lacking in lacking([step], has).items():
                is_used[ko] |= gains_step & is_lacking & (chances[ko] >= LEAST_PREDICTED_CHANCE)
    return is_used


def _chance_matrix(cohort: Cohort, kos: list[str], gaps: pd.DataFrame | None) -> csr_array:
    """KOs × organisms."""
    shape = len(kos), len(cohort)
    if gaps is None:
        return csr_array(shape, dtype=np.float32)
    rows = gaps["ko"].astype("category").cat.set_categories(kos).cat.codes.to_numpy()
    columns = gaps["organism"].astype("category").cat.set_categories(cohort.organisms).cat.codes.to_numpy()
    is_wanted = rows >= 0
    return csr_array((gaps["probability"].to_numpy()[is_wanted], (rows[is_wanted], columns[is_wanted])), shape=shape)


def _summary(cohort: Cohort, parsed: Mapping[str, Parsed], table: pd.DataFrame) -> pd.DataFrame:
    described = cohort.glossary.modules.loc[list(parsed)]
    module = table["module"].cat.codes.to_numpy()
    share = (table["steps_present"] / table["steps"]).to_numpy()
    return pd.DataFrame(
        {
            "module": list(parsed),
            "name": described["name"].to_numpy(),
            "category": described["category"].to_numpy(),
            "steps": [len(each.steps) for each in parsed.values()],
            "whole": np.bincount(module[share == 1], minlength=len(parsed)),
            "partial": np.bincount(module[(share > 0) & (share < 1)], minlength=len(parsed)),
            "mean_share": np.bincount(module, share, len(parsed)) / len(cohort),
        }
    )


def _steps(parsed: Mapping[str, Parsed]) -> pd.DataFrame:
    rows = [
        (key, number, written(step)) for key, module in parsed.items() for number, step in enumerate(module.steps, 1)
    ]
    return pd.DataFrame(rows, columns=["module", "step", "definition"])


ANALYSIS = Analysis("modules", "cohort", ("cohort", "missing"), modules, files=("modules",))
