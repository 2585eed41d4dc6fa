"""Reading a study back from its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods.registry import BUILT_IN
from hypertaxa.study.study import BASELINE, Study
from hypertaxa.study.tables import LazyTables
from storage.store import Store
from storage.study import cohort_file, database, delivery, first_release, matrices
from storage.study.manifest import NAME as MANIFEST
from storage.study.manifest import Entry, Manifest, read_manifest
from storage.study.method_files import matrix_entry

_PROVENANCE = (
    "command",
    "created",
    "versions",
    "parameters",
    "seed",
    "resamples",
    "min_class_size",
    "inputs",
    "snapshot",
    "devices",
    "earlier_versions",
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SavedStudy(Study):
    """Its tables are in memory, and its matrices are read from the folder when they are asked for."""

    url: str
    matrix_entries: Mapping[str, Entry]  # How each matrix had been made when the study was opened.

    @cached_property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        return self.overall

    def stacked(self, name: str, *, baseline: bool = False) -> pd.DataFrame:
        if not self.tables:
            raise InputError(f"{self.url} has distances alone. Run the study again without --distances-only.")
        return super().stacked(name, baseline=baseline)

    def distances(self, method: str) -> pd.DataFrame:
        if method in self.matrix_entries:
            where = f"The distances of {method} in {self.url}"
            if matrix_entry(matrices.StoredMatrix(Store(self.url), method)) != self.matrix_entries[method]:
                raise InputError(f"{where} have been replaced. Open the study again.")
            if method not in self.matrices:
                raise InputError(f"{where} were deleted, or are damaged. Run the study again to make them anew.")
        return super().distances(method)


def open_study(folder: str | Path) -> Study:
    """Open what `run`, `demo`, `profile`, `serve` or `Study.save` has written.

    Parameters
    ----------
    folder
        A path or an s3:// URL.

    Returns
    -------
    The `Study`, with its cohort and tables. `distances` also gives those of methods that earlier runs have left there.

    Examples
    --------
    >>> import hypertaxa
    >>> from hypertaxa.simulate import simulate
    >>> hypertaxa.run_study(simulate(30), ["boh-jaccard"], resamples=0).save("results")
    >>> hypertaxa.open_study("results").distances("boh-jaccard").shape
    (30, 30)
    """
    store = Store(folder)
    manifest = _manifest(store)
    tables = _tables(store, manifest)
    # An interrupted run may have left others, of other input.
    stored = {
        name: each for name, each in matrices.finished_matrices(store).items() if each.path in manifest["results"]
    }
    names = manifest["methods"] if tables else []
    built_in = {name: BUILT_IN[name] for name in names if name in BUILT_IN}  # Version 1 had no others.
    featured = manifest.get("featured") or (list(tables["umap"].method.unique()) if tables else [])
    return SavedStudy(
        cohort=_cohort(store, manifest, tables, stored),
        results={name: _of_method(tables, name) for name in names},
        baseline=_of_method(tables, BASELINE),
        overall=tables,
        left_out=manifest.get("left_out", {}),
        families=manifest.get("families") or {name: method.family for name, method in built_in.items()},
        summaries=manifest.get("summaries") or {name: method.summary for name, method in built_in.items()},
        featured=featured,
        lead=manifest.get("lead", ""),
        purpose=manifest.get("purpose", "study"),
        provenance={name: manifest[name] for name in _PROVENANCE if name in manifest},
        matrices=stored,
        url=store.url,
        matrix_entries={name: matrix_entry(matrices.StoredMatrix(store, name)) for name in {*names, *stored}},
    )


def _manifest(store: Store) -> Manifest:
    if store.is_local and store.fs.isfile(store.root):
        raise InputError(f"{store.url} is a file. Give the study's folder.")
    if manifest := read_manifest(store):
        return manifest
    if delivery.is_cut_short(store):
        raise InputError(
            f"A run is putting its results into {store.url}, or was stopped while it did. Nothing is lost: keep the "
            "folder work, and run the study again."
        )
    if store.exists(MANIFEST):
        raise InputError(f"{store.locate(MANIFEST)} is damaged, or not a study's. Run the study again to repair it.")
    raise InputError(f"{store.url} holds no finished study: it has no {MANIFEST}. Give the --out of a run.")


def _tables(store: Store, manifest: Manifest) -> Mapping[str, pd.DataFrame]:
    if database.NAME not in manifest["files"]:
        return {}
    stored = database.read_tables(store)
    return LazyTables({name: partial(database.as_frame, table) for name, table in stored.items()})


def _of_method(tables: Mapping[str, pd.DataFrame], method: str) -> Any:
    names = ("scores", "curves", "resamples", "clusters", "purity", "linkage", "cost", "training") if tables else ()
    return LazyTables({name: partial(_rows_of, method, tables, name) for name in names})


def _rows_of(method: str, tables: Mapping[str, pd.DataFrame], name: str) -> pd.DataFrame:
    table = tables[name]
    return table[table["method"] == method].drop(columns="method").reset_index(drop=True)


def _cohort(
    store: Store, manifest: Manifest, tables: Mapping[str, pd.DataFrame], stored: Mapping[str, matrices.StoredMatrix]
) -> Cohort:
    if cohort_file.NAME not in manifest["results"]:
        return first_release.cohort_of(store, manifest, tables, stored)
    cohort = cohort_file.unpacked(store.read(cohort_file.NAME))
    if cohort is None:
        raise InputError(f"{store.locate(cohort_file.NAME)} is missing or damaged. Run the study again to repair it.")
    return cohort
