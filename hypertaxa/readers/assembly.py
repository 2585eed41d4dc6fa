"""Making one cohort of what was read from files and what was stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.alignment import join
from hypertaxa.cohort import Cohort, Origin
from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import MAP_RULE, ReferenceMap, describe
from hypertaxa.readers.details import Details
from hypertaxa.readers.folders import check_distinct
from hypertaxa.readers.metadata import poor_genomes
from hypertaxa.readers.newick import read_tree
from hypertaxa.readers.options import ReadOptions, as_sources
from hypertaxa.readers.reading import NAMES_IN_A_NOTE, Reading, ko_name
from hypertaxa.readers.rules import check_comparable, describe_rule

_ANNOTATORS = frozenset(
    {"kofamscan", "koala", "eggnog", "dram", "anvio", "bakta", "metabolic", "img", "microbeannotator"}
)


def assemble(
    readings: Sequence[Reading], stored: Sequence[Cohort], kegg_map: ReferenceMap | None, notes: Sequence[str] = ()
) -> Cohort:
    """Join inputs that follow one rule. Beside a stored cohort, the organisms from files are marked."""
    check_distinct(
        [(cohort.origin.source, cohort.organisms) for cohort in stored]
        + [(str(reading.path), reading.organisms) for reading in readings]
    )
    map_rule = kegg_map.rule if kegg_map else MAP_RULE
    rule = check_comparable(
        [describe_rule(cohort) for cohort in stored]
        + [(str(each.path), each.rule or map_rule, each.hyperedges or ()) for each in readings if len(each.rows)]
    )
    cohort = _joined(readings, stored, kegg_map)
    from_files = {organism for reading in readings for organism in reading.organisms}
    marked = from_files.union(*(other.origin.marked for other in stored)) if stored else set()
    first = stored[0].origin if stored else Origin()
    origin = Origin(
        rule=rule,
        snapshot=first.snapshot,
        kegg_date=first.kegg_date,
        simulated=any(other.origin.simulated for other in stored),
        notes=(*(note for other in stored for note in other.origin.notes), *notes),
        marked=tuple(sorted(marked)),
    )
    described = [other.annotations for other in stored]
    if kegg_map and rule == map_rule:
        described.append(kegg_map.annotations)
    described.append(describe(item for reading in readings for item in reading.descriptions))
    cohort = replace(cohort, origin=origin, annotations=_first_annotations(cohort, described), **_details_of(stored))
    if kegg_map and cohort.kos and any(reading.has_kos for reading in readings):
        cohort = _with_notes(cohort, _share_on_map(cohort, from_files, kegg_map))
    return _with_tools(cohort, readings)


def _joined(readings: Sequence[Reading], stored: Sequence[Cohort], kegg_map: ReferenceMap | None) -> Cohort:
    parts = list(stored)
    if with_hyperedges := [reading for reading in readings if not reading.has_kos]:
        parts.append(_hyperedge_cohort(with_hyperedges))
    if with_kos := [reading for reading in readings if reading.has_kos]:
        parts.append(_ko_cohort(with_kos))
    if kegg_map:
        parts = [_projected(part, kegg_map) if part.kos and not part.has_hyperedges else part for part in parts]
    elif any(part.kos and not part.has_hyperedges for part in parts) and any(part.has_hyperedges for part in parts):
        if not all(part.has_kos for part in parts if part.has_hyperedges):
            raise InputError(
                "Some inputs have KOs, and others hyperedges. KOs become hyperedges through KEGG's map, and there is "
                "no map. Fetch it with `hypertaxa refresh --map-only`, or give a KGML file of ko01100 with --map "
                "(kegg_map= in Python)."
            )
        parts = [replace(part, hyperedges=(), membership=csr_array((len(part), 0), dtype=bool)) for part in parts]
    return join(*parts) if len(parts) > 1 else parts[0]


def _with_tools(cohort: Cohort, readings: Sequence[Reading]) -> Cohort:
    """Tools differ in how many KOs they find, so a mix of them is noted, and kept as metadata."""
    tools = sorted({reading.format for reading in readings} & _ANNOTATORS)
    if len(tools) < 2:
        return cohort
    tool_of = {organism: reading.format for reading in readings for organism in reading.organisms}
    cohort = replace(cohort, metadata=cohort.metadata.assign(annotation_tool=pd.Series(tool_of)))
    return _with_notes(
        cohort, f"The KOs come from different tools ({listed(tools)}). Check that no cluster follows a tool."
    )


def _with_notes(cohort: Cohort, *notes: str, **changes: Any) -> Cohort:
    origin = replace(cohort.origin, notes=tuple(dict.fromkeys((*cohort.origin.notes, *notes))))
    return replace(cohort, origin=origin, **changes)


def _details_of(stored: Sequence[Cohort]) -> dict[str, Any]:
    """What stored cohorts say of their organisms. Trees cannot be joined, so the first one is kept."""
    if not stored:
        return {}
    return {
        "taxonomy": pd.concat([cohort.taxonomy for cohort in stored]),
        "metadata": pd.concat([cohort.metadata for cohort in stored]),
        "names": {id: name for cohort in stored for id, name in cohort.names.items()},
        "tree": next((cohort.tree for cohort in stored if cohort.tree), None),
        "glossary": max((cohort.glossary for cohort in stored), key=lambda glossary: len(glossary.kos)),
    }


def _first_annotations(cohort: Cohort, tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Describe each of the cohort's hyperedges by the first table that has it."""
    if not (filled := [table for table in tables if len(table)]):
        return pd.DataFrame()
    annotations = pd.concat(filled).fillna("")
    return annotations[~annotations.index.duplicated() & annotations.index.isin(cohort.labels)]


def _hyperedge_cohort(readings: Sequence[Reading]) -> Cohort:
    organisms, rows = _stack([(reading.organisms, reading.rows) for reading in readings])
    hyperedges, columns = _stack([(reading.hyperedges or (), reading.columns) for reading in readings])
    return Cohort.from_pairs(organisms, hyperedges, rows, columns)


def _ko_cohort(readings: Sequence[Reading]) -> Cohort:
    organisms, rows = _stack([(reading.organisms, reading.rows) for reading in readings])
    numbers = np.concatenate([reading.columns for reading in readings])
    is_used = np.zeros(numbers.max(initial=0) + 1, bool)
    is_used[numbers] = True
    kos = tuple(ko_name(number) for number in np.flatnonzero(is_used).tolist())
    ids = tuple(sorted(organisms))
    row_of = {id: row for row, id in enumerate(ids)}
    rows = np.array([row_of[id] for id in organisms], np.int32)[rows]
    columns = (np.cumsum(is_used, dtype=np.int32) - 1)[numbers]
    ko_membership = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(ids), len(kos)))
    return Cohort(ids, (), csr_array((len(ids), 0), dtype=bool), kos=kos, ko_membership=ko_membership)


def _projected(cohort: Cohort, kegg_map: ReferenceMap) -> Cohort:
    """The cohort with the hyperedges that its KOs give."""
    on_map = replace(cohort, covered_kos=kegg_map.kos).on_covered_kos()
    projection = kegg_map.project(cohort.organisms, on_map.kos, *on_map.ko_membership.tocoo().coords)
    return replace(cohort, hyperedges=projection.hyperedges, membership=projection.membership)


def _share_on_map(cohort: Cohort, organisms: set[str], kegg_map: ReferenceMap) -> str:
    holders = cohort.ko_membership[cohort.taxonomy.index.isin(organisms)].sum(axis=0)
    holders_on_map = holders[np.isin(cohort.kos, kegg_map.kos)]
    return (
        f"Of the {np.count_nonzero(holders):,} distinct KOs in the files, {np.count_nonzero(holders_on_map):,} lie on "
        f"KEGG's map: {holders_on_map.sum() / max(holders.sum(), 1):.0%} of an average genome's. Only those give "
        "reactions. Comparisons of genes and modules are not limited to them."
    )


def _stack(parts: Sequence[tuple[Sequence, NDArray[np.int32]]]) -> tuple[list, NDArray[np.int32]]:
    """Put lists end to end, and shift the positions that point into each."""
    items: list = []
    shifted = []
    for part_items, positions in parts:
        shifted.append(positions + np.int32(len(items)))
        items += part_items
    return items, np.concatenate(shifted)


def with_details(cohort: Cohort, details: Details) -> Cohort:
    """The cohort with what tables say of its organisms. Their metadata come before those that it has."""
    index = cohort.taxonomy.index
    classes = {level: list(map(found.get, cohort.organisms)) for level, found in details.classes.items()}
    metadata = dict(cohort.metadata.items())
    for name, values in details.metadata.items():
        given = pd.Series(values, index)
        metadata[name] = given.where(given.notna(), metadata[name]) if name in metadata else given
    return _with_notes(
        cohort,
        *details.notes,
        taxonomy=pd.DataFrame(classes, index, dtype=object),
        metadata=pd.DataFrame(metadata, index),
        names={**cohort.names, **details.names},
    )


def with_tree(cohort: Cohort, options: ReadOptions) -> Cohort:
    if not options.tree:
        return cohort
    tree, notes = read_tree(as_sources(options.tree)[0], cohort.organisms)
    return _with_notes(cohort, *notes, tree=tree)


def without_poor(cohort: Cohort, options: ReadOptions) -> Cohort:
    """Leave out the genomes that fail `--min-completeness` or `--max-contamination`."""
    numbers = {name: column.tolist() for name, column in cohort.metadata.select_dtypes(float).items()}
    poor, notes = poor_genomes(cohort.organisms, numbers, options)
    return _with_notes(cohort.select(set(cohort.organisms) - poor) if poor else cohort, *notes)


def without_empty(
    cohort: Cohort, readings: Sequence[Reading], options: ReadOptions, *, needs_hyperedges: bool
) -> Cohort:
    """Leave out or refuse the genomes that have nothing. KOs off the map are enough, unless `needs_hyperedges`."""
    ids = cohort.taxonomy.index
    by_hyperedges = needs_hyperedges or (cohort.has_hyperedges and (options.skip_empty or not cohort.kos))
    is_empty = cohort.hyperedge_counts == 0
    if not by_hyperedges:
        if cohort.has_hyperedges and len(off_map := ids[is_empty & (cohort.ko_counts > 0)]):
            note = f"These have no KO on KEGG's map, so methods on reactions need --skip-empty: {listed(off_map)}."
            cohort = _with_notes(cohort, note)
        is_empty &= cohort.ko_counts == 0
    if not is_empty.any():
        return cohort
    lacking = "hyperedge" if by_hyperedges else "KO"
    empty = ids[is_empty]
    if options.skip_empty and not is_empty.all():
        note = f"Left out, as they have no {lacking}: {listed(empty, NAMES_IN_A_NOTE)}."
        return _with_notes(cohort.select(ids[~is_empty]), note)
    files = {organism: str(reading.path) for reading in readings for organism in reading.organisms}
    place = listed(dict.fromkeys(files.get(id, "The stored cohort") for id in empty), 3)
    if cohort.ko_counts[is_empty].any():
        cause = "No KO of theirs is on the map: is the annotation nearly empty?"
    else:
        cause = "They have no KO or reaction: is the file empty?"
    remedy = "That leaves nothing to study." if is_empty.all() else "Use --skip-empty to leave them out."
    raise InputError(f"{place}: these genomes have no {lacking}: {listed(empty, NAMES_IN_A_NOTE)}. {cause} {remedy}")
