"""Every table of a study, in long form, as results.duckdb holds them."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from hypertaxa.analysis.registry import analyses
from hypertaxa.report.tables import DERIVED
from hypertaxa.study.study import Study

WITH_BASELINE = ("scores", "curves", "resamples")
RENAMED = {"references": "nearest_references"}  # REFERENCES is a reserved word of SQL.

_TRAINING_TYPES = {"method": object, "step": np.int64, "loss": float, "f1": float}


class LazyTables(Mapping[str, pd.DataFrame]):
    """Tables by name. Each is made, or read, when it is first asked for."""

    def __init__(self, makers: Mapping[str, Callable[[], pd.DataFrame]]) -> None:
        self._makers = dict(sorted(makers.items()))
        self._made: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._makers:
            raise KeyError(f"There is no table {name}. A study's `left_out` says which analyses did not apply.")
        if name not in self._made:
            self._made[name] = self._makers[name]()
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._makers

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)

    def __repr__(self) -> str:
        return f"Tables({', '.join(self)})"


def all_tables(study: Study) -> LazyTables:
    of_methods = {name for tables in study.results.values() for name in tables}
    makers: dict[str, Callable[[], pd.DataFrame]] = {
        RENAMED.get(name, name): partial(study.stacked, name, baseline=name in WITH_BASELINE) for name in of_methods
    }
    makers |= {name: partial(study.overall.__getitem__, name) for name in study.overall}
    makers |= {name: partial(make, study) for name, make in {"linkage": _linkage, "training": _training}.items()}
    makers |= {name: partial(make, study) for name, make in DERIVED.items()}
    private = {name for analysis in analyses().values() for name in analysis.private}
    return LazyTables({name: make for name, make in makers.items() if name not in private})


def _linkage(study: Study) -> pd.DataFrame:
    table = study.stacked("linkage")
    table.insert(1, "node", len(study.cohort) + table.groupby("method").cumcount())
    return table


def _training(study: Study) -> pd.DataFrame:
    """It has its columns also where no method is trained."""
    return study.stacked("training").reindex(columns=list(_TRAINING_TYPES)).astype(_TRAINING_TYPES)
