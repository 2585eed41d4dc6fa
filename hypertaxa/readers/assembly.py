"""Making one cohort of what was read from files and what was stored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hypertaxa.cohort import Cohort, Hyperedge, Origin
from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import MAP_RULE, ReferenceMap, describe
from hypertaxa.readers.formats import check_distinct
from hypertaxa.readers.reading import Reading, ko_name
from hypertaxa.readers.rules import check_comparable, describe_rule
from hypertaxa.readers.taxonomy import NAMES_IN_A_NOTE, read_taxonomy

Pairs = tuple[Sequence[str], Sequence[Hyperedge], NDArray[np.int32], NDArray[np.int32]]

_ANNOTATORS = frozenset({"kofamscan", "koala", "eggnog", "dram", "anvio"})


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
    with_kos = [reading for reading in readings if reading.has_kos]
    map_rule = kegg_map.rule if kegg_map else MAP_RULE
    rule = check_comparable(
        [describe_rule(cohort) for cohort in stored]
        + [(str(each.path), each.rule or map_rule, each.hyperedges or ()) for each in readings if len(each.rows)]
    )
    if with_kos and kegg_map is None:
        raise InputError(
            f"{with_kos[0].path} has KOs, which become hyperedges through KEGG's map, and there is no map. Fetch it "
            "with `hypertaxa refresh --map-only`, or give a KGML file of ko01100 with --map (kegg_map= in Python)."
        )
    parts = [_pairs(cohort) for cohort in stored]
    parts += [(each.organisms, each.hyperedges or (), each.rows, each.columns) for each in readings if not each.has_kos]
    if kegg_map and with_kos:
        parts.append(_pairs(_project(with_kos, kegg_map)))
    cohort, left_out = _without_empty(_join(parts), readings, skip_empty)
    if len(tools := sorted({reading.format for reading in readings} & _ANNOTATORS)) > 1:
        notes = [*notes, f"The KOs come from different tools ({listed(tools)}). Check that no cluster follows a tool."]
    own = {organism for reading in readings for organism in reading.organisms if stored}
    own.update(*(other.origin.marked for other in stored))
    origin = Origin(
        source=listed([other.origin.source for other in stored] + [str(reading.path) for reading in readings], 3),
        rule=rule,
        snapshot=stored[0].origin.snapshot if stored else "",
        simulated=any(other.origin.simulated for other in stored),
        notes=(*(note for other in stored for note in other.origin.notes), *notes, *left_out),
        marked=tuple(organism for organism in cohort.organisms if organism in own),
    )
    described = [other.annotations for other in stored]
    described += [kegg_map.annotations] if kegg_map and rule == map_rule else []
    described += [describe(item for reading in readings for item in reading.descriptions)]
    return replace(
        with_annotations(cohort, *described),
        taxonomy=pd.concat([other.taxonomy for other in stored]) if stored else pd.DataFrame(),
        names={key: name for other in stored for key, name in other.names.items()},
        origin=origin,
    )


def with_annotations(cohort: Cohort, *tables: pd.DataFrame) -> Cohort:
    """Describe each of the cohort's hyperedges by the first table that has it."""
    if not (filled := [table for table in tables if len(table)]):
        return cohort
    annotations = pd.concat(filled)
    return replace(
        cohort, annotations=annotations[~annotations.index.duplicated() & annotations.index.isin(cohort.labels)]
    )


def with_taxonomy(cohort: Cohort, tables: Sequence[Path | pd.DataFrame], levels: Sequence[str] | None) -> Cohort:
    taxonomy = read_taxonomy(tables, cohort.organisms, levels, [cohort])
    columns = {level: [classes.get(name) for name in cohort.organisms] for level, classes in taxonomy.classes.items()}
    return replace(
        cohort,
        taxonomy=pd.DataFrame(columns, index=pd.Index(cohort.organisms, dtype=object), dtype=object),
        names={**cohort.names, **taxonomy.names},
        origin=replace(cohort.origin, notes=tuple(dict.fromkeys((*cohort.origin.notes, *taxonomy.notes)))),
    )


def _pairs(cohort: Cohort) -> Pairs:
    rows = np.repeat(np.arange(len(cohort), dtype=np.int32), cohort.hyperedge_counts)
    return cohort.organisms, cohort.hyperedges, rows, cohort.membership.indices


def _project(readings: Sequence[Reading], kegg_map: ReferenceMap) -> Cohort:
    organisms, rows = _stack([(reading.organisms, reading.rows) for reading in readings])
    numbers = np.concatenate([reading.columns for reading in readings])
    is_used = np.bincount(numbers, minlength=1) > 0
    kos = [ko_name(number) for number in np.flatnonzero(is_used).tolist()]
    return kegg_map.project(organisms, kos, rows, (np.cumsum(is_used, dtype=np.int32) - 1)[numbers])


def _join(parts: Sequence[Pairs]) -> Cohort:
    organisms, rows = _stack([(names, positions) for names, _, positions, _ in parts])
    hyperedges, columns = _stack([(edges, positions) for _, edges, _, positions in parts])
    return Cohort.from_pairs(organisms, hyperedges, rows, columns)


def _stack(parts: Sequence[tuple[Sequence, NDArray[np.int32]]]) -> tuple[list, NDArray[np.int32]]:
    """Put lists end to end, and shift the positions that point into each."""
    items: list = []
    shifted = []
    for own, positions in parts:
        shifted.append(positions + np.int32(len(items)))
        items += own
    return items, np.concatenate(shifted)


def _without_empty(cohort: Cohort, readings: Sequence[Reading], skip_empty: bool) -> tuple[Cohort, list[str]]:
    is_empty = cohort.hyperedge_counts == 0
    if not is_empty.any():
        return cohort, []
    empty = [cohort.organisms[row] for row in np.flatnonzero(is_empty)]
    if skip_empty and not is_empty.all():
        note = f"Left out, as they have no hyperedge: {listed(empty, NAMES_IN_A_NOTE)}."
        return cohort.take(~is_empty), [note]
    homes = {organism: reading for reading in readings for organism in reading.organisms}
    files = listed(dict.fromkeys(str(homes[name].path) for name in empty), 3)
    is_ko = any(homes[name].has_kos for name in empty)
    cause = (
        "No KO of theirs is on the map: is the annotation empty?"
        if is_ko
        else "They have no KO or reaction: is the file empty?"
    )
    remedy = "That leaves nothing to study." if is_empty.all() else "Use --skip-empty to leave them out."
    raise InputError(f"{files}: these genomes have no hyperedge: {listed(empty, NAMES_IN_A_NOTE)}. {cause} {remedy}")
