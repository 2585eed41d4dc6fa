"""A cohort as Arrow tables, and back. docs/kegg.md describes the tables for SQL users."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort, Origin
from hypertaxa.glossary import Glossary
from hypertaxa.phylogeny import Phylogeny

ArrowTables = dict[str, pa.Table]

TEXT = pa.string()
TEXTS = pa.list_(TEXT)
INTEGER = pa.int32()
NUMBER = pa.float64()
ANNOTATIONS = ("reactions", "description", "pathways")

_DATE = "kegg_date"


def cohort_to_tables(cohort: Cohort) -> ArrowTables:
    """All that a cohort holds, but for `origin.source` and `origin.snapshot`, which say where it was read from.

    A part that the cohort lacks has no table. So the digest of a cohort does not change when the format gains one.
    """
    return {
        **_hypergraph_tables(cohort),
        **_ko_tables(cohort),
        **_metadata_tables(cohort),
        **_tree_tables(cohort.tree),
        **_list_table("covered_kos", "ko", cohort.covered_kos),
        **_list_table("listed_organisms", "organism", cohort.origin.listed),
        **date_to_tables(cohort.origin.kegg_date),
        **glossary_to_tables(cohort.glossary),
    }


def cohort_from_tables(tables: Mapping[str, pa.Table], source: str = "", snapshot: str = "") -> Cohort:
    """Invert `cohort_to_tables`. `source` and `snapshot` go into the cohort's origin."""
    organisms = _values(tables, "organisms", "organism")
    hyperedges = tuple(map(tuple, _values(tables, "hyperedges", "compounds")))
    kos = _values(tables, "kos", "ko")
    (origin,) = tables["origin"].to_pylist()
    no_kos = csr_array((len(organisms), 0), dtype=bool)
    return Cohort(
        organisms,
        hyperedges,
        _read_sets(tables["hyperedge_sets"]["hyperedge_ids"], len(hyperedges)),
        taxonomy=_read_taxonomy(tables, organisms),
        names=_read_names(tables),
        annotations=text_frame(tables["annotations"]).rename_axis(None),
        origin=Origin(
            source=source,
            rule=origin["rule"],
            snapshot=snapshot,
            simulated=origin["simulated"],
            notes=tuple(origin["notes"]),
            marked=tuple(origin["marked"]),
            listed=_values(tables, "listed_organisms", "organism"),
            kegg_date="".join(_values(tables, _DATE, "day")),
        ),
        kos=kos,
        ko_membership=_read_sets(tables["ko_sets"]["ko_ids"], len(kos)) if kos else no_kos,
        covered_kos=_values(tables, "covered_kos", "ko"),
        metadata=_read_metadata(tables, organisms),
        tree=_read_tree(tables["tree"]) if "tree" in tables else None,
        glossary=glossary_from_tables(tables),
    )


def glossary_to_tables(glossary: Glossary) -> ArrowTables:
    frames = {"ko_glossary": glossary.kos.rename_axis("ko"), "modules": glossary.modules.rename_axis("module")}
    return {name: _text_table(frame) for name, frame in frames.items() if len(frame)}


def glossary_from_tables(tables: Mapping[str, pa.Table]) -> Glossary:
    fields = {"kos": "ko_glossary", "modules": "modules"}
    return Glossary(**{field: text_frame(tables[name]) for field, name in fields.items() if name in tables})


def date_to_tables(kegg_date: str) -> ArrowTables:
    return _list_table(_DATE, "day", (kegg_date,) if kegg_date else ())


def digest(tables: Mapping[str, pa.Table]) -> str:
    """A hash of the values alone, so that it outlives any change in how Arrow or DuckDB lay them out.

    The day on which KEGG was read is no part of it: the same content has the same digest on any day.
    """
    sha = hashlib.sha256()
    for name, table in sorted(tables.items()):
        if name == _DATE:
            continue
        sha.update(json.dumps([name, table.column_names, len(table)]).encode())
        for column in table.columns:
            if column.type == pa.list_(INTEGER):
                for array in _offsets_and_values(column):
                    sha.update(array.astype("<i4", copy=False).tobytes())
            else:
                sha.update(json.dumps(column.to_pylist()).encode())
    return sha.hexdigest()


def typed_table(**columns: tuple[object, pa.DataType]) -> pa.Table:
    return pa.table({name: pa.array(values, kind) for name, (values, kind) in columns.items()})


def name_table(key: str, names: Mapping[str, str]) -> pa.Table:
    keys = sorted(names)
    return typed_table(**{key: (keys, TEXT), "name": ([names[key] for key in keys], TEXT)})


def as_mapping(table: pa.Table) -> dict[str, str]:
    """The values of a table's second column by those of its first, without the NULLs."""
    pairs = zip(table[0].to_pylist(), table[1].to_pylist(), strict=True)
    return {key: value for key, value in pairs if value is not None}


def text_frame(table: pa.Table) -> pd.DataFrame:
    """A table of text, indexed by its first column."""
    key, *others = table.column_names
    index = pd.Index(table[key].to_numpy(), dtype=object, name=key)
    return pd.DataFrame({column: table[column].to_numpy() for column in others}, index=index, dtype=object)


def _text_table(frame: pd.DataFrame) -> pa.Table:
    columns = frame.astype(object).where(frame.notna(), "").reset_index()
    return typed_table(**{column: (columns[column].tolist(), TEXT) for column in columns})


def _hypergraph_tables(cohort: Cohort) -> ArrowTables:
    levels = [str(level) for level in cohort.taxonomy]
    described_by = [*ANNOTATIONS, "kos"] if "kos" in cohort.annotations else list(ANNOTATIONS)
    annotations = cohort.annotations.reindex(columns=described_by).sort_index()
    organisms = set(cohort.organisms)
    other_names = {key: name for key, name in cohort.names.items() if key not in organisms}
    origin = cohort.origin
    return {
        "organisms": typed_table(
            organism=(cohort.organisms, TEXT),
            name=([cohort.names.get(organism) for organism in cohort.organisms], TEXT),
        ),
        "levels": typed_table(depth=(range(1, len(levels) + 1), INTEGER), level=(levels, TEXT)),
        "lineages": typed_table(
            organism=(cohort.organisms * len(levels), TEXT),
            level=([level for level in levels for _ in cohort.organisms], TEXT),
            **{"class": (cohort.taxonomy.to_numpy(object).ravel("F"), TEXT)},
        ),
        "hyperedges": typed_table(
            hyperedge_id=(range(len(cohort.hyperedges)), INTEGER),
            hyperedge=(cohort.labels, TEXT),
            compounds=(cohort.hyperedges, TEXTS),
        ),
        "hyperedge_sets": _set_table(cohort, "hyperedge_ids", cohort.membership),
        "annotations": _text_table(annotations.rename_axis("hyperedge")),
        "other_names": name_table("id", other_names),
        "origin": typed_table(
            rule=([origin.rule], TEXT),
            simulated=([origin.simulated], pa.bool_()),
            notes=([origin.notes], TEXTS),
            marked=([origin.marked], TEXTS),
        ),
    }


def _ko_tables(cohort: Cohort) -> ArrowTables:
    if not cohort.kos:
        return {}
    names = cohort.glossary.kos["name"].to_dict()
    return {
        "kos": typed_table(
            ko_id=(range(len(cohort.kos)), INTEGER),
            ko=(cohort.kos, TEXT),
            name=([names.get(ko) for ko in cohort.kos], TEXT),
        ),
        "ko_sets": _set_table(cohort, "ko_ids", cohort.ko_membership),
    }


def _list_table(name: str, column: str, values: tuple[str, ...]) -> ArrowTables:
    return {name: typed_table(**{column: (values, TEXT)})} if values else {}


def _metadata_tables(cohort: Cohort) -> ArrowTables:
    """A row for each cell, since SQL cannot have both a column `Depth` and a column `depth`."""
    fields = [str(field) for field in cohort.metadata]
    if not fields:
        return {}
    is_number = [pd.api.types.is_numeric_dtype(dtype) for dtype in cohort.metadata.dtypes]
    numbers = np.full((len(fields), len(cohort)), np.nan)
    texts = np.full(numbers.shape, None, object)
    for position, (_, column) in enumerate(cohort.metadata.items()):
        if is_number[position]:
            numbers[position] = column.to_numpy(float, na_value=np.nan)
        else:
            known = column.notna().to_numpy()
            texts[position, known] = [str(value) for value in column[known]]
    return {
        "metadata_fields": typed_table(field=(fields, TEXT), is_number=(is_number, pa.bool_())),
        "metadata": pa.table(
            {
                "organism": pa.array(cohort.organisms * len(fields), TEXT),
                "field": pa.array([field for field in fields for _ in cohort.organisms], TEXT),
                "number": pa.array(numbers.ravel(), NUMBER, from_pandas=True),
                "text": pa.array(texts.ravel(), TEXT),
            }
        ),
    }


def _tree_tables(tree: Phylogeny | None) -> ArrowTables:
    if tree is None:
        return {}
    nodes = typed_table(
        node=(range(len(tree.labels)), INTEGER),
        parent=(tree.parents, INTEGER),
        length=(tree.lengths, NUMBER),
        organism=(tree.labels, TEXT),
    )
    return {"tree": nodes}


def _set_table(cohort: Cohort, column: str, matrix: csr_array) -> pa.Table:
    """A list for each organism, which loads as a sparse matrix at once."""
    lists = pa.ListArray.from_arrays(pa.array(matrix.indptr, INTEGER), pa.array(matrix.indices, INTEGER))
    return pa.table({"organism": pa.array(cohort.organisms, TEXT), column: lists})


def _values(tables: Mapping[str, pa.Table], name: str, column: str) -> tuple:
    return tuple(tables[name][column].to_pylist()) if name in tables else ()


def _read_sets(lists: pa.ChunkedArray, width: int) -> csr_array:
    indptr, indices = _offsets_and_values(lists)
    return csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(lists), width))


def _read_taxonomy(tables: Mapping[str, pa.Table], organisms: tuple[str, ...]) -> pd.DataFrame:
    levels = tables["levels"]["level"].to_pylist()
    classes = tables["lineages"]["class"].to_numpy().reshape(len(levels), len(organisms))
    return pd.DataFrame(classes.T, index=pd.Index(organisms, dtype=object), columns=levels, dtype=object)


def _read_names(tables: Mapping[str, pa.Table]) -> dict[str, str]:
    return as_mapping(tables["organisms"]) | as_mapping(tables["other_names"])


def _read_metadata(tables: Mapping[str, pa.Table], organisms: tuple[str, ...]) -> pd.DataFrame:
    if "metadata" not in tables:
        return pd.DataFrame()
    index = pd.Index(organisms, dtype=object)
    columns = {}
    for position, field in enumerate(tables["metadata_fields"].to_pylist()):
        cells = tables["metadata"].slice(position * len(index), len(index))
        values = cells["number" if field["is_number"] else "text"].to_numpy()
        columns[field["field"]] = pd.Series(values, index, dtype=values.dtype)
    return pd.DataFrame(columns)


def _read_tree(nodes: pa.Table) -> Phylogeny:
    return Phylogeny(np.array(nodes["parent"]), np.array(nodes["length"]), tuple(nodes["organism"].to_pylist()))


def _offsets_and_values(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    lists = column.combine_chunks()
    offsets = np.array(lists.offsets, np.int32)
    return offsets - offsets[0], np.array(lists.flatten(), np.int32)
