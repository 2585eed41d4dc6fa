"""Giving any cohort the names and the modules that the workspace knows.

DuckDB is imported only once there is a snapshot to read.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.glossary import Glossary
from hypertaxa.kegg.names import Names
from hypertaxa.kegg.reference_map import ReferenceMap
from storage.snapshots import catalogue

_COMPOUND_PREFIXES = ("cpd:", "gl:")


def with_names(cohort: Cohort, kegg_map: ReferenceMap | None = None) -> Cohort:
    """Add a glossary to a cohort of KOs that has no modules, and describe the hyperedges that have no description.

    `kegg_map` is the map that the cohort's KOs went through, if any. It need not be the workspace's own.
    """
    if cohort.kos and not len(cohort.glossary.modules):
        glossary, reference = _best_glossary()
        if len(glossary.kos) >= len(cohort.glossary.kos):
            cohort = _dated(replace(cohort, glossary=glossary), reference)
    return _with_descriptions(cohort, kegg_map)


def _best_glossary() -> tuple[Glossary, str | None]:
    """The current snapshot's glossary, or another's if only that has modules, and the name of that snapshot."""
    best: tuple[Glossary, str | None] = Glossary(), None
    for reference in catalogue.kegg_references():
        from storage.snapshots.archive import load_glossary

        with suppress(InputError):  # A cohort does not need names, so a damaged snapshot must not stop its study.
            glossary = load_glossary(reference)
            if len(glossary.modules):
                return glossary, reference
            if len(glossary.kos) > len(best[0].kos):
                best = glossary, reference
    return best


def _dated(cohort: Cohort, reference: str | None) -> Cohort:
    if cohort.origin.kegg_date or reference is None:
        return cohort
    from storage.snapshots.file import provenance

    return replace(cohort, origin=replace(cohort.origin, kegg_date=provenance(reference).get("fetched", "")))


def _with_descriptions(cohort: Cohort, kegg_map: ReferenceMap | None) -> Cohort:
    given = cohort.annotations.reindex(index=cohort.labels, columns=["reactions", "description", "pathways", "kos"])
    given = given.where(given != "")
    is_undescribed = given["description"].isna()
    if not any(label.startswith(_COMPOUND_PREFIXES) for label in given.index[is_undescribed]):
        return cohort
    for reference in catalogue.kegg_references():
        from storage.snapshots.archive import load_annotations, load_names

        with suppress(InputError):
            names = load_names(reference)
            known = names.annotate(kegg_map) if kegg_map else load_annotations(reference)
            return replace(cohort, annotations=_filled(given, known, names))
    return cohort


def _filled(given: pd.DataFrame, known: pd.DataFrame, names: Names) -> pd.DataFrame:
    """What the input said comes first, then the map's equation, and last the mere names of the compounds."""
    compounds = pd.DataFrame(
        {"description": [_compounds(label, names.compounds) for label in given.index]}, given.index
    )
    annotations = given.astype(object)
    for fallback in (known, compounds):
        annotations = annotations.where(annotations.notna(), fallback.reindex_like(annotations))
    return annotations.where(annotations.notna(), "")


def _compounds(label: str, names: Mapping[str, str]) -> str:
    ids = label.split()
    return " + ".join(names.get(key, key) for key in ids) if any(key in names for key in ids) else ""
