"""Making one cohort of what was read from files and what was stored."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort, Origin, join
from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import MAP_RULE, ReferenceMap, describe
from hypertaxa.lineages import is_rank
from hypertaxa.readers.formats import check_distinct
from hypertaxa.readers.newick import read_tree
from hypertaxa.readers.options import ReadOptions, as_sources
from hypertaxa.readers.reading import Reading, ko_name
from hypertaxa.readers.rules import check_comparable, describe_rule
from hypertaxa.readers.taxonomy import NAMES_IN_A_NOTE, read_taxonomy

_ANNOTATORS = frozenset({"kofamscan", "koala", "eggnog", "dram", "anvio", "bakta", "metabolic", "img"})


def assemble(
    readings: Sequence[Reading],
    stored: Sequence[Cohort] = (),
    *,
    kegg_map: ReferenceMap | None = None,
    skip_empty: bool = False,
    notes: Sequence[str] = (),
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
    parts = list(stored)
    if with_hyperedges := [reading for reading in readings if not reading.has_kos]:
        parts.append(_hyperedge_cohort(with_hyperedges))
    if with_kos := [reading for reading in readings if reading.has_kos]:
        if kegg_map is None and any(part.has_hyperedges for part in parts):
            raise InputError(
                f"{with_kos[0].path} has KOs, and other inputs have hyperedges. KOs become hyperedges through KEGG's "
                "map, and there is no map. Fetch it with `hypertaxa refresh --map-only`, or give a KGML file of "
                "ko01100 with --map (kegg_map= in Python)."
            )
        parts.append(_ko_cohort(with_kos))
    if kegg_map:
        parts = [part if part.has_hyperedges or not part.kos else _projected(part, kegg_map) for part in parts]
    cohort = join(*parts) if len(parts) > 1 else parts[0]
    cohort, left_out = _without_empty(cohort, readings, skip_empty, kegg_map)

    all_notes = [*(note for other in stored for note in other.origin.notes), *notes, *left_out]
    if len(tools := sorted({reading.format for reading in readings} & _ANNOTATORS)) > 1:
        all_notes.append(f"The KOs come from different tools ({listed(tools)}). Check that no cluster follows a tool.")
    if with_kos and kegg_map:
        all_notes.append(_share_on_map(parts[-1], kegg_map))
    marked = {organism for reading in readings for organism in reading.organisms} if stored else set()
    marked.update(*(other.origin.marked for other in stored))
    origin = Origin(
        rule=rule,
        snapshot=stored[0].origin.snapshot if stored else "",
        kegg_date=stored[0].origin.kegg_date if stored else "",
        simulated=any(other.origin.simulated for other in stored),
        notes=tuple(all_notes),
        marked=tuple(organism for organism in cohort.organisms if organism in marked),
    )
    described = [other.annotations for other in stored]
    if kegg_map and rule == map_rule:
        described.append(kegg_map.annotations)
    described.append(describe(item for reading in readings for item in reading.descriptions))
    return replace(with_annotations(cohort, *described), origin=origin, **_details_of(stored))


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


def with_annotations(cohort: Cohort, *tables: pd.DataFrame) -> Cohort:
    """Describe each of the cohort's hyperedges by the first table that has it."""
    if not (filled := [table for table in tables if len(table)]):
        return cohort
    annotations = pd.concat(filled)
    return replace(
        cohort, annotations=annotations[~annotations.index.duplicated() & annotations.index.isin(cohort.labels)]
    )


def with_taxonomy(cohort: Cohort, tables: Sequence[Any], levels: Sequence[str] | None) -> Cohort:
    taxonomy = read_taxonomy(tables, cohort.organisms, levels, [cohort])
    columns = {level: [classes.get(name) for name in cohort.organisms] for level, classes in taxonomy.classes.items()}
    return replace(
        cohort,
        taxonomy=pd.DataFrame(columns, index=pd.Index(cohort.organisms, dtype=object), dtype=object),
        names={**cohort.names, **taxonomy.names},
        origin=replace(cohort.origin, notes=tuple(dict.fromkeys((*cohort.origin.notes, *taxonomy.notes)))),
    )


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


def _share_on_map(cohort: Cohort, kegg_map: ReferenceMap) -> str:
    is_on_map = np.isin(cohort.kos, kegg_map.kos)
    share = is_on_map[cohort.ko_membership.indices].mean()
    return (
        f"Of the {len(cohort.kos):,} distinct KOs in the files, {is_on_map.sum():,} lie on KEGG's map: {share:.0%} of "
        "an average genome's. Methods on hyperedges use only those."
    )


def _stack(parts: Sequence[tuple[Sequence, NDArray[np.int32]]]) -> tuple[list, NDArray[np.int32]]:
    """Put lists end to end, and shift the positions that point into each."""
    items: list = []
    shifted = []
    for part_items, positions in parts:
        shifted.append(positions + np.int32(len(items)))
        items += part_items
    return items, np.concatenate(shifted)


def _without_empty(
    cohort: Cohort, readings: Sequence[Reading], skip_empty: bool, kegg_map: ReferenceMap | None
) -> tuple[Cohort, list[str]]:
    by_hyperedges = cohort.has_hyperedges or kegg_map is not None
    is_empty = (cohort.hyperedge_counts if by_hyperedges else cohort.ko_counts) == 0
    if not is_empty.any():
        return cohort, []
    lacking = "hyperedge" if by_hyperedges else "KO"
    empty = [cohort.organisms[row] for row in np.flatnonzero(is_empty)]
    if skip_empty and not is_empty.all():
        kept = [cohort.organisms[row] for row in np.flatnonzero(~is_empty)]
        return cohort.select(kept), [f"Left out, as they have no {lacking}: {listed(empty, NAMES_IN_A_NOTE)}."]
    files = {organism: str(reading.path) for reading in readings for organism in reading.organisms}
    place = listed(dict.fromkeys(files.get(id, "The stored cohort") for id in empty), 3)
    if cohort.ko_counts[is_empty].any():
        cause = "No KO of theirs is on the map: is the annotation nearly empty?"
    else:
        cause = "They have no KO or reaction: is the file empty?"
    remedy = "That leaves nothing to study." if is_empty.all() else "Use --skip-empty to leave them out."
    raise InputError(f"{place}: these genomes have no {lacking}: {listed(empty, NAMES_IN_A_NOTE)}. {cause} {remedy}")


def with_details(cohort: Cohort, options: ReadOptions) -> Cohort:
    """The cohort with the taxonomy, metadata and tree that the options name."""
    tables = as_sources(options.taxonomy)
    if tables or options.levels:
        cohort = with_taxonomy(cohort, tables, options.level_names)
    for table in as_sources(options.metadata):
        frame = table if isinstance(table, pd.DataFrame) else pd.read_csv(table, sep=None, engine="python", index_col=0)
        frame = frame.rename(columns=lambda name: name.removeprefix("checkm_"))
        if ranks := [name for name in frame if is_rank(name)]:
            cohort = cohort if tables else with_taxonomy(cohort, [frame[ranks]], None)
        cohort = replace(cohort, metadata=cohort.metadata.join(frame.drop(columns=ranks)))
    if options.tree:
        tree, notes = read_tree(as_sources(options.tree)[0], cohort.organisms)
        cohort = replace(cohort, tree=tree, origin=replace(cohort.origin, notes=(*cohort.origin.notes, *notes)))
    return cohort
