"""The tables of a snapshot, to and from the library's objects. docs/kegg.md describes them for SQL users."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import astuple

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort, Origin
from hypertaxa.kegg.content import Content

Tables = dict[str, pa.Table]

TEXT, TEXTS, NUMBER = pa.string(), pa.list_(pa.string()), pa.int32()
ANNOTATIONS = ("reactions", "description", "pathways")

# Sets are stored as one list per organism, which loads as a sparse matrix at once. These views give the pairs.
VIEWS = {
    "hyperedge_sets": """CREATE VIEW organism_hyperedges AS SELECT organism, hyperedge FROM
        (SELECT organism, unnest(hyperedge_ids) AS hyperedge_id FROM hyperedge_sets)
        JOIN hyperedges USING (hyperedge_id)""",
    "ko_sets": """CREATE VIEW organism_kos AS SELECT organism, ko FROM
        (SELECT organism, unnest(ko_ids) AS ko_id FROM ko_sets) JOIN kos USING (ko_id)""",
}


def cohort_tables(cohort: Cohort) -> Tables:
    """All that defines a cohort. Where it was read from is provenance, and no part of these."""
    levels, count = [str(level) for level in cohort.taxonomy], len(cohort)
    annotations = cohort.annotations.reindex(columns=list(ANNOTATIONS)).sort_index().fillna("")
    organisms = set(cohort.organisms)
    others = {key: name for key, name in cohort.names.items() if key not in organisms}
    origin = cohort.origin
    return {
        "organisms": _table(
            organism=(cohort.organisms, TEXT), name=([cohort.names.get(key) for key in cohort.organisms], TEXT)
        ),
        "levels": _table(depth=(range(1, len(levels) + 1), NUMBER), level=(levels, TEXT)),
        "lineages": _table(
            organism=(cohort.organisms * len(levels), TEXT),
            level=([level for level in levels for _ in range(count)], TEXT),
            **{"class": (cohort.taxonomy.to_numpy(object).ravel("F"), TEXT)},
        ),
        "hyperedges": _table(
            hyperedge_id=(range(len(cohort.hyperedges)), NUMBER),
            hyperedge=(cohort.labels, TEXT),
            compounds=(cohort.hyperedges, TEXTS),
        ),
        "hyperedge_sets": pa.table(
            {"organism": pa.array(cohort.organisms, TEXT), "hyperedge_ids": _row_lists(cohort.membership)}
        ),
        "annotations": _table(
            hyperedge=(annotations.index.tolist(), TEXT),
            **{column: (annotations[column].tolist(), TEXT) for column in ANNOTATIONS},
        ),
        "other_names": _names("id", others),
        "origin": _table(
            rule=([origin.rule], TEXT),
            simulated=([origin.simulated], pa.bool_()),
            notes=([origin.notes], TEXTS),
            marked=([origin.marked], TEXTS),
        ),
    }


def read_cohort(database: DuckDBPyConnection, source: str, snapshot: str) -> Cohort:
    def read(name: str) -> pa.Table:
        return database.table(name).to_arrow_table()

    named = read("organisms").to_pydict()
    organisms = tuple(named["organism"])
    hyperedges = tuple(map(tuple, read("hyperedges")["compounds"].to_pylist()))
    indptr, indices = _offsets_and_values(read("hyperedge_sets")["hyperedge_ids"])
    levels = read("levels")["level"].to_pylist()
    classes = read("lineages")["class"].to_numpy().reshape(len(levels), len(organisms)).T
    names = {key: name for key, name in zip(organisms, named["name"], strict=True) if name is not None}
    others = read("other_names").to_pydict()
    (origin,) = read("origin").to_pylist()
    return Cohort(
        organisms,
        hyperedges,
        csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(organisms), len(hyperedges))),
        taxonomy=pd.DataFrame(classes, index=pd.Index(organisms, dtype=object), columns=levels, dtype=object),
        names=names | dict(zip(others["id"], others["name"], strict=True)),
        annotations=read_annotations(database),
        origin=Origin(
            source, origin["rule"], snapshot, origin["simulated"], tuple(origin["notes"]), tuple(origin["marked"])
        ),
    )


def read_annotations(database: DuckDBPyConnection) -> pd.DataFrame:
    return database.table("annotations").to_arrow_table().to_pandas().set_index("hyperedge").rename_axis(None)


def kegg_tables(content: Content) -> Tables:
    """What a KEGG snapshot holds beyond its cohort."""
    kos = content.reference_map.kos
    lists = dict.fromkeys(["reactions", "kos", "substrates", "products"], TEXTS)
    columns = {"element": TEXT, **lists, "reversible": pa.bool_()}
    rows = [dict(zip(columns, astuple(element), strict=True)) for element in content.reference_map.elements]
    links = sorted((ko, pathway) for ko, pathways in content.ko_pathways.items() for pathway in pathways)
    return {
        "map": pa.Table.from_pylist(rows, pa.schema(columns)),
        "kos": _table(
            ko_id=(range(len(kos)), NUMBER), ko=(kos, TEXT), name=([content.ko_names.get(ko) for ko in kos], TEXT)
        ),
        "ko_sets": pa.table({"organism": pa.array(content.organisms, TEXT), "ko_ids": _row_lists(content.ko_sets)}),
        "ko_pathways": _table(ko=([ko for ko, _ in links], TEXT), pathway=([pathway for _, pathway in links], TEXT)),
        "pathways": _names("pathway", content.pathway_names),
        "compounds": _names("compound", content.compound_names),
        "reactions": _names("reaction", content.reaction_names),
    }


def provenance_table(provenance: Mapping[str, str]) -> pa.Table:
    return _table(key=(list(provenance), TEXT), value=(list(provenance.values()), TEXT))


def digest(tables: Tables) -> str:
    """A hash of the values alone, so that it outlives any change in how Arrow or DuckDB lay them out."""
    sha = hashlib.sha256()
    for name, table in sorted(tables.items()):
        sha.update(json.dumps([name, table.column_names, len(table)]).encode())
        for column in table.columns:
            if column.type == pa.list_(NUMBER):
                for array in _offsets_and_values(column):
                    sha.update(array.astype("<i4", copy=False).tobytes())
            else:
                sha.update(json.dumps(column.to_pylist()).encode())
    return sha.hexdigest()


def _table(**columns: tuple[object, pa.DataType]) -> pa.Table:
    return pa.table({name: pa.array(values, kind) for name, (values, kind) in columns.items()})


def _names(key: str, names: Mapping[str, str]) -> pa.Table:
    keys = sorted(names)
    return _table(**{key: (keys, TEXT), "name": ([names[key] for key in keys], TEXT)})


def _row_lists(matrix: csr_array) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(matrix.indptr, NUMBER), pa.array(matrix.indices, NUMBER))


def _offsets_and_values(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    lists = column.combine_chunks()
    return np.array(lists.offsets, np.int32), np.array(lists.flatten(), np.int32)
