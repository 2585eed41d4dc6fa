"""A finished study: all that the report and the result files are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from hypertaxa.cohort import Cohort
from hypertaxa.evaluation import Tables
from hypertaxa.evaluation.levels import ALL
from hypertaxa.report.colours import COLOURED_CLASSES

BASELINE = "size-only"


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """`results` has each method's tables, and `baseline` the evaluation of the size-only distance."""

    cohort: Cohort
    results: Mapping[str, Tables]
    baseline: Tables
    provenance: Mapping[str, Any]

    def stacked(self, name: str, *, baseline: bool = False) -> pd.DataFrame:
        """The table of that name from every method that has it, with a first column `method`."""
        sources = {**self.results, BASELINE: self.baseline} if baseline else self.results
        parts = {method: tables[name] for method, tables in sources.items() if name in tables}
        if not parts:
            return pd.DataFrame({"method": pd.Series(dtype=object)})
        filled = {method: part for method, part in parts.items() if len(part)} or parts
        return pd.concat(filled, names=["method"]).reset_index("method").reset_index(drop=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The scores of the methods and of the baseline."""
        return self.stacked("scores", baseline=True)

    @property
    def levels(self) -> list[str]:
        """The levels at which some organism has a class."""
        return [level for level, classes in self.cohort.taxonomy.items() if classes.notna().any()]

    @cached_property
    def scored_levels(self) -> list[str]:
        scored = set(self.scores.dropna(subset="homogeneity").level)
        return [level for level in self.levels if level in scored]

    @cached_property
    def opening_level(self) -> str:
        """The level that the report opens at: the finest whose classes can each have a colour, a scored one if any."""
        scored = self.scores.groupby("level").n_classes.max()[self.scored_levels]
        counts = scored if len(scored) else self.cohort.taxonomy[self.levels].nunique()
        # Beside a reference cohort, the levels of the user's own taxonomy leave most organisms grey.
        labelled = self.cohort.taxonomy[counts.index].count()
        colourful = counts[counts.between(2, COLOURED_CLASSES) & (labelled >= labelled.max() / 2)]
        return str(colourful.idxmax() if len(colourful) else scored.idxmin() if len(scored) else ALL)

    @property
    def featured(self) -> list[str]:
        """The methods that are shown in detail."""
        return [method for method, tables in self.results.items() if "umap" in tables]

    def at(self, method: str, table: str, level: str) -> pd.DataFrame:
        """The rows of one level in one of a method's tables."""
        rows = (self.baseline if method == BASELINE else self.results[method])[table]
        return rows[rows.level == level]

    def clustered_level(self, level: str) -> str:
        """A level that is not scored has no clustering of its own, and is shown with that of all organisms."""
        return level if level in self.scored_levels else ALL

    def display_name(self, organism: str) -> str:
        name = self.cohort.names.get(organism)
        return f"{name} [{organism}]" if name and name != organism else organism
