"""A finished study: all that the report and the result files are made from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import hypertaxa
from hypertaxa.analysis.analysis import Tables
from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError, listed
from hypertaxa.evaluation.levels import ALL
from hypertaxa.evaluation.matrix import Matrix
from hypertaxa.study.design import BASELINE, Purpose

if TYPE_CHECKING:
    from hypertaxa.study.computation import Computation

__all__ = ["BASELINE", "Study"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study:
    """What `run_study` and `open_study` give.

    Attributes
    ----------
    cohort
        The organisms, with all that is known of them.
    scores, clusters
        As in scores.tsv and clusters.tsv. `scores` also has the baseline `size-only`.
    tables
        Every table of results.duckdb, by name.
    left_out
        By analysis, why it did not apply.
    featured
        The methods that the report shows in detail.
    lead
        The method by whose distances the organisms are grouped.
    provenance
        The command, versions, parameters and input hashes.
    """

    cohort: Cohort
    results: Mapping[str, Tables]  # By method.
    baseline: Tables
    overall: Mapping[str, pd.DataFrame]  # Of the analyses that are made once.
    left_out: Mapping[str, str]
    families: Mapping[str, str]
    summaries: Mapping[str, str]
    featured: list[str]
    lead: str
    purpose: Purpose
    provenance: Mapping[str, Any]
    matrices: Mapping[str, Matrix] = field(default_factory=dict)
    computation: Computation | None = None  # If it was made in this process.

    def __repr__(self) -> str:
        return f"Study({len(self.cohort):,} organisms, methods={list(self.results or self.matrices)})"

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, which pickle cannot always hold."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        from hypertaxa.study.tables import all_tables  # It imports this module.

        return all_tables(self)

    @cached_property
    def clusters(self) -> pd.DataFrame:
        return self.stacked("clusters")

    def distances(self, method: str) -> pd.DataFrame:
        """A method's square matrix of distances, labelled by organism."""
        if method not in self.matrices:
            raise InputError(f"The study has no distances of {method}. It has: {listed(self.matrices, 20) or 'none'}.")
        organisms = self.cohort.taxonomy.index
        return pd.DataFrame(np.array(self.matrices[method][:, :]), organisms, organisms, copy=False)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        """Write the folder that `hypertaxa run` writes, with its report.

        Parameters
        ----------
        folder
            A path or an s3:// URL. Results that are there stay, unless this study replaces them.
        overwrite
            Replace a study of other organisms, and remove the results that this study lacks.
        """
        hypertaxa.save_study(self, folder, overwrite=overwrite)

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
