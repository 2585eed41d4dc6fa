"""What each input holds, for `hypertaxa inspect`. Nothing here needs pandas or SciPy, which are slow to import."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import MAP_RULE, ReferenceMap
from hypertaxa.readers.formats import check_distinct
from hypertaxa.readers.reading import Hyperedge, Reading, ko_name
from hypertaxa.readers.rules import check_comparable, describe_rule
from hypertaxa.readers.taxonomy import NAMES_IN_A_NOTE

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from hypertaxa.cohort import Cohort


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
    readings = [*map(_of_cohort, stored), *readings]
    check_distinct((str(reading.path), reading.organisms) for reading in readings)
    on_map = _Counter([element.hyperedge for element in kegg_map.elements] if kegg_map else [])
    rows = sorted(counts for reading in readings for counts in _count(reading, kegg_map, on_map))
    notes = []
    if kegg_map is None and any(row.hyperedges is None for row in rows):
        notes.append("Only KOs are counted. For hyperedges, give --map or run `hypertaxa refresh --map-only`.")
    if empty := dict.fromkeys(row.organism for row in rows if row.hyperedges == 0 or row.kos == 0):
        fate = "are left out" if skip_empty else "stop a run unless --skip-empty"
        notes.append(f"These have no hyperedge, and {fate}: {listed(empty, NAMES_IN_A_NOTE)}.")
        rows = [row for row in rows if not (skip_empty and row.organism in empty)]
    rule = kegg_map.rule if kegg_map else MAP_RULE
    try:
        check_comparable(
            (str(each.path), each.rule or rule, each.hyperedges or ()) for each in readings if len(each.rows)
        )
    except InputError as error:
        notes.append(str(error))
    return rows, notes


def _of_cohort(cohort: Cohort) -> Reading:
    source, rule, hyperedges = describe_rule(cohort)
    rows, columns = cohort.membership.tocoo().coords
    return Reading(Path(source), "snapshot", list(cohort.organisms), rows, columns, list(hyperedges), rule)


def _count(reading: Reading, kegg_map: ReferenceMap | None, on_map: _Counter) -> Iterator[Counts]:
    if reading.hyperedges is not None:
        count = _Counter(reading.hyperedges)
        reactions = len(reading.descriptions) if reading.descriptions or not reading.hyperedges else None
        for organism, held in _holdings(reading):
            yield Counts(organism, reading.format, reading.map_kos, reactions, *count(held))
    else:
        names = np.empty(reading.columns.max(initial=0) + 1, object)
        for number in np.flatnonzero(np.bincount(reading.columns)).tolist():
            names[number] = ko_name(number)
        for organism, held in _holdings(reading):
            kos = set(names[held].tolist())
            if kegg_map is None:
                yield Counts(organism, reading.format, len(kos), None, None, None)
            else:
                elements = np.fromiter(kegg_map.positions_of(kos), np.int32)
                yield Counts(organism, reading.format, len(kos), len(elements), *on_map(elements))


def _holdings(reading: Reading) -> Iterator[tuple[str, NDArray[np.int32]]]:
    rows, columns = reading.rows, reading.columns
    if (rows[1:] < rows[:-1]).any():
        order = np.argsort(rows, kind="stable")
        rows, columns = rows[order], columns[order]
    starts = np.searchsorted(rows, np.arange(1, len(reading.organisms), dtype=rows.dtype))
    return zip(reading.organisms, np.split(columns, starts), strict=False)


class _Counter:
    """Counts the distinct hyperedges and compounds at some positions of a list of hyperedges."""

    def __init__(self, hyperedges: Sequence[Hyperedge]) -> None:
        distinct: dict[Hyperedge, int] = {}
        compounds: dict[str, int] = {}
        self.hyperedges = np.array([distinct.setdefault(edge, len(distinct)) for edge in hyperedges], np.intp)
        self.owners = np.repeat(np.arange(len(distinct)), [len(edge) for edge in distinct])
        self.members = np.array([compounds.setdefault(id, len(compounds)) for e in distinct for id in e], np.intp)
        self.shape = len(distinct), len(compounds)

    def __call__(self, positions: NDArray[np.int32]) -> tuple[int, int]:
        held, met = (np.zeros(size, bool) for size in self.shape)
        held[self.hyperedges.take(positions)] = True
        met[self.members.compress(held.take(self.owners))] = True
        return int(np.count_nonzero(held)), int(np.count_nonzero(met))
