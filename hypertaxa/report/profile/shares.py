"""The table `modules` as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.analysis.features import MODULE_PRESENT
from hypertaxa.report.memo import once_per_study
from hypertaxa.study.study import Study


@dataclass(frozen=True, eq=False)
class Shares:
    """`modules` is `module_summary` with each module's `kind`. The arrays are organisms × modules.

    `seen` is the share of the steps that were seen, and `predicted` the further share that predicted KOs would give.
    """

    modules: pd.DataFrame
    seen: NDArray[np.float32]
    predicted: NDArray[np.float32]
    present: NDArray[np.bool_]
    present_if_predicted: NDArray[np.bool_]
    chance_whole: NDArray[np.float32]


@once_per_study
def module_shares(study: Study) -> Shares:
    modules = study.tables["module_summary"]
    table = study.tables["modules"]
    rows = positions_in(study.cohort.organisms, table["organism"])
    columns = positions_in(modules["module"].tolist(), table["module"])

    def spread(column: str) -> NDArray[np.float32]:
        values = np.zeros((len(study.cohort), len(modules)), np.float32)
        values[rows, columns] = table[column].to_numpy()
        return values

    steps = modules["steps"].to_numpy(np.float32)
    seen = spread("steps_present")
    predicted = spread("steps_predicted")
    return Shares(
        modules=modules.assign(kind=[kind_of(category) for category in modules["category"]]),
        seen=seen / steps,
        predicted=predicted / steps,
        present=seen >= MODULE_PRESENT * steps,
        present_if_predicted=seen + predicted >= MODULE_PRESENT * steps,
        chance_whole=spread("chance_whole"),
    )


def positions_in(known: Sequence[str], column: pd.Series) -> NDArray[np.intp]:
    """Where each value of a column is among `known`, or −1."""
    coded = column.astype("category").cat
    return pd.Index(known, dtype=object).get_indexer(coded.categories)[coded.codes.to_numpy()]


def kind_of(category: str) -> str:
    """The heading under which a module stands.

    >>> kind_of("Pathway modules; Energy metabolism; Methane metabolism")
    'Energy metabolism'
    >>> kind_of("Signature modules; Gene set; Drug resistance")
    'Signature modules'
    """
    first, *rest = category.split("; ")
    return rest[0] if rest and first != "Signature modules" else first or "Other modules"
