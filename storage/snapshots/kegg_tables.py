"""The tables that a snapshot of KEGG has beyond those of its cohort: the map, and names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import astuple

import pyarrow as pa
import pyarrow.compute as pc

from hypertaxa.kegg.content import Content
from hypertaxa.kegg.names import Names
from storage.snapshots.file import map_from_rows
from storage.snapshots.tables import (
    TEXT,
    TEXTS,
    ArrowTables,
    as_mapping,
    date_to_tables,
    glossary_to_tables,
    name_table,
    typed_table,
)

NAME_TABLES = ("kos", "ko_pathways", "pathways", "compounds", "reactions")

_MAP_COLUMNS = {
    "element": TEXT,
    "reactions": TEXTS,
    "kos": TEXTS,
    "substrates": TEXTS,
    "products": TEXTS,
    "reversible": pa.bool_(),
}


def kegg_tables(content: Content) -> ArrowTables:
    names = content.names
    elements = [dict(zip(_MAP_COLUMNS, astuple(element), strict=True)) for element in content.reference_map.elements]
    links = sorted((ko, pathway) for ko, pathways in names.ko_pathways.items() for pathway in pathways)
    return {
        "map": pa.Table.from_pylist(elements, pa.schema(_MAP_COLUMNS)),
        "ko_pathways": typed_table(
            ko=([ko for ko, _ in links], TEXT),
            pathway=([pathway for _, pathway in links], TEXT),
        ),
        "pathways": name_table("pathway", names.pathways),
        "compounds": name_table("compound", names.compounds),
        "reactions": name_table("reaction", names.reactions),
    }


def names_from_tables(tables: Mapping[str, pa.Table]) -> Names:
    """From `NAME_TABLES`. Of KOs, only those of the map and the modules are named: the glossary has the others."""
    links = tables["ko_pathways"].to_pydict()
    ko_pathways = defaultdict(list)
    for ko, pathway in zip(links["ko"], links["pathway"], strict=True):
        ko_pathways[ko].append(pathway)
    return Names(
        kos=as_mapping(tables["kos"].select(["ko", "name"])),
        ko_pathways=dict(ko_pathways),
        pathways=as_mapping(tables["pathways"]),
        compounds=as_mapping(tables["compounds"]),
        reactions=as_mapping(tables["reactions"]),
    )


def from_version_1(tables: ArrowTables) -> ArrowTables:
    """Version 1 had no glossary, covered the map's KOs, and gave a row of KOs to the organisms that it left out."""
    is_kept = pc.is_in(tables["ko_sets"]["organism"], tables["organisms"]["organism"].combine_chunks())
    reference_map = map_from_rows(row.values() for row in tables["map"].to_pylist())
    kos = reference_map.annotations.loc[tables["annotations"]["hyperedge"].to_pylist(), "kos"]
    return tables | {
        "annotations": tables["annotations"].append_column("kos", pa.array(kos.tolist(), TEXT)),
        **date_to_tables(as_mapping(tables["provenance"]).get("fetched", "")),
        "ko_sets": tables["ko_sets"].filter(is_kept),
        "covered_kos": tables["kos"].select(["ko"]),
        **glossary_to_tables(names_from_tables(tables).glossary()),
    }
