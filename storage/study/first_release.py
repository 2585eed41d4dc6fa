"""The cohort of a study of format version 1, which kept it only in `work/` and in the workspace."""

import json
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
from pydantic import TypeAdapter
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort, Origin
from hypertaxa.errors import HypertaxaError
from storage.snapshots import archive
from storage.store import Store
from storage.study import work
from storage.study.manifest import Manifest
from storage.study.matrices import StoredMatrix

_DIGEST_LENGTH = 64  # Of the folder that held the hypergraphs. Other keys are shorter.
_LOST = "The hyperedges of this study are gone: work/ was deleted, and its snapshot is not in this workspace."


def cohort_of(
    store: Store, manifest: Manifest, tables: Mapping[str, pd.DataFrame], matrices: Mapping[str, StoredMatrix]
) -> Cohort:
    """Where neither is left, the ids, names and taxonomy still come from the tables."""
    cohort = _from_work(store)
    if cohort is not None:
        return cohort
    try:
        return archive.load_cohort(manifest["snapshot"])
    except HypertaxaError:
        origin = Origin(snapshot=manifest["snapshot"], simulated=manifest["simulated"], notes=(_LOST,))
    if not tables:
        return _without_hyperedges(next(iter(matrices.values())).organisms(), origin)
    organisms = tables["organisms"].set_index("organism")
    classes = tables["taxonomy"].pivot(index="organism", columns="level", values="class")
    return replace(
        _without_hyperedges(list(organisms.index), replace(origin, marked=tuple(organisms.index[organisms.marked]))),
        taxonomy=classes.reindex(columns=list(manifest["min_class_size"])).rename_axis(columns=None),
        names=organisms["name"].dropna().to_dict(),
    )


def _from_work(store: Store) -> Cohort | None:
    keys = store.children(work.RESULTS)
    hypergraphs = (store.load_arrays(work.path(key, "cohort.npz")) for key in keys if len(key) == _DIGEST_LENGTH)
    arrays = next(filter(None, hypergraphs), None)
    details = next(filter(None, (store.load_tables(work.path(key, "details.zip")) for key in keys)), None)
    if arrays is None or details is None:
        return None
    organisms, hyperedges = json.loads(arrays["ids"].tobytes())
    held = arrays["indices"] >= 0
    membership = csr_array((held, arrays["indices"], arrays["indptr"]), shape=(len(organisms), len(hyperedges)))
    names, origin = json.loads(details["facts"]["json"][0])
    return Cohort(
        tuple(organisms),
        tuple(map(tuple, hyperedges)),
        membership,
        taxonomy=details["taxonomy"],
        names=names,
        annotations=details["annotations"],
        origin=TypeAdapter(Origin).validate_python(origin),
    )


def _without_hyperedges(organisms: list[str], origin: Origin) -> Cohort:
    return Cohort(tuple(organisms), (), csr_array((len(organisms), 0), dtype=bool), origin=origin)
