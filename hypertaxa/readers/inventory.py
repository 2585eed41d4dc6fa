"""What each input holds, for `hypertaxa inspect`. Nothing here needs pandas or SciPy, which are slow to import."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import MAP_RULE, ReferenceMap
from hypertaxa.readers.folders import check_distinct
from hypertaxa.readers.metadata import QUALITY
from hypertaxa.readers.reading import NAMES_IN_A_NOTE, Reading, ko_name
from hypertaxa.readers.rules import check_comparable, describe_rule

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from hypertaxa.cohort import Cohort, Hyperedge
    from hypertaxa.readers.details import Details


class Counts(NamedTuple):
    """None stands for what a format does not tell, or what needs a map."""

    organism: str
    format: str
    kos: int | None
    reactions: int | None
    hyperedges: int | None
    compounds: int | None


def take_inventory(
    readings: Sequence[Reading], stored: Sequence[Cohort], kegg_map: ReferenceMap | None, *, skip_empty: bool = False
) -> tuple[list[Counts], list[str]]:
    """A row for each organism, in order of name, and notes on what would stop a study of them."""
    everything = [*(_of_cohort(cohort) for cohort in stored), *readings]
    check_distinct((str(reading.path), reading.organisms) for reading in everything)
    on_map = _Counter([element.hyperedge for element in kegg_map.elements] if kegg_map else [])
    stored_kos = {
        id: count for cohort in stored for id, count in zip(cohort.organisms, cohort.ko_counts.tolist(), strict=True)
    }
    rows = sorted(counts for reading in everything for counts in _count(reading, kegg_map, on_map))
    rows = [row._replace(kos=stored_kos[row.organism] or None) if row.organism in stored_kos else row for row in rows]
    notes = []
    if kegg_map is None and any(row.hyperedges is None for row in rows):
        notes.append("Only KOs are counted. For hyperedges, give --map or run `hypertaxa refresh --map-only`.")
    if empty := dict.fromkeys(
        row.organism for row in rows if (row.kos if row.hyperedges is None else row.hyperedges) == 0
    ):
        fate = "are left out" if skip_empty else "stop a run unless --skip-empty"
        notes.append(f"These have no KO or no hyperedge, and {fate}: {listed(empty, NAMES_IN_A_NOTE)}.")
        rows = [row for row in rows if not (skip_empty and row.organism in empty)]
    rule = kegg_map.rule if kegg_map else MAP_RULE
    try:
        check_comparable(
            (str(each.path), each.rule or rule, each.hyperedges or ()) for each in everything if len(each.rows)
        )
    except InputError as error:
        notes.append(str(error))
    return rows, notes


def _of_cohort(cohort: Cohort) -> Reading:
    source, rule, hyperedges = describe_rule(cohort)
    if not hyperedges:
        rows, columns = cohort.ko_membership.tocoo().coords
        numbers = np.array([int(ko[-5:]) for ko in cohort.kos], np.int32)
        return Reading(Path(source), "snapshot", list(cohort.organisms), rows, numbers[columns])
    rows, columns = cohort.membership.tocoo().coords
    return Reading(Path(source), "snapshot", list(cohort.organisms), rows, columns, list(hyperedges), rule)


def _count(reading: Reading, kegg_map: ReferenceMap | None, on_map: _Counter) -> Iterator[Counts]:
    if reading.hyperedges is not None:
        count = _Counter(reading.hyperedges)
        reactions = len(reading.descriptions) if reading.descriptions or not reading.hyperedges else None
        for organism, held in reading.holdings().items():
            yield Counts(organism, reading.format, reading.map_kos, reactions, *count(held))
    else:
        names = np.empty(reading.columns.max(initial=0) + 1, object)
        for number in np.flatnonzero(np.bincount(reading.columns)).tolist():
            names[number] = ko_name(number)
        for organism, held in reading.holdings().items():
            kos = set(names[held].tolist())
            if kegg_map is None:
                yield Counts(organism, reading.format, len(kos), None, None, None)
            else:
                elements = np.fromiter(kegg_map.positions_of(kos), np.int32)
                yield Counts(organism, reading.format, len(kos), len(elements), *on_map(elements))


class _Counter:
    """Counts the distinct hyperedges and compounds at some positions of a list of hyperedges."""

    def __init__(self, hyperedges: Sequence[Hyperedge]) -> None:
        distinct: dict[Hyperedge, int] = {}
        compounds: dict[str, int] = {}
        self.hyperedges = np.array([distinct.setdefault(edge, len(distinct)) for edge in hyperedges], np.intp)
        self.owners = np.repeat(np.arange(len(distinct)), [len(edge) for edge in distinct])
        members = [compounds.setdefault(id, len(compounds)) for edge in distinct for id in edge]
        self.members = np.array(members, np.intp)
        self.hyperedge_count = len(distinct)
        self.compound_count = len(compounds)

    def __call__(self, positions: NDArray[np.int32]) -> tuple[int, int]:
        has_hyperedge = np.zeros(self.hyperedge_count, bool)
        has_hyperedge[self.hyperedges.take(positions)] = True
        has_compound = np.zeros(self.compound_count, bool)
        has_compound[self.members.compress(has_hyperedge.take(self.owners))] = True
        return int(np.count_nonzero(has_hyperedge)), int(np.count_nonzero(has_compound))


def qualities_of(organisms: Sequence[str], details: Details, stored: Sequence[Cohort]) -> dict[str, list[float]]:
    """Completeness and contamination, as the tables give them, and otherwise as the stored cohorts do."""
    qualities = {}
    for name in QUALITY:
        columns = [cohort.metadata.select_dtypes(float).get(name, {}).items() for cohort in stored]
        given = zip(organisms, details.metadata.get(name, ()), strict=False)
        if known := {id: value for id, value in chain(*columns, given) if isinstance(value, float) and value >= 0}:
            qualities[name] = [known.get(id, np.nan) for id in organisms]
    return qualities


def describe_roles(readings: Sequence[Reading]) -> list[str]:
    """Which column served for what, once for all files that were read alike."""
    files: dict[str, list[str]] = {}
    for reading in readings:
        if reading.roles:
            files.setdefault(reading.roles, []).append(reading.path.name)
    return [f"{listed(dict.fromkeys(names), 3)}: {roles}." for roles, names in files.items()]
