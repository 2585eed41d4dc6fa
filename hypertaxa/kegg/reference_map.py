"""KEGG's map, and the one rule that turns an organism's KOs into hyperedges.

A hyperedge is the set of substrates and products of one `<reaction>` element. An organism has the element when it
has any KO of the `<entry>` with the same id. KOs are written `K00001`, reactions `R00001`, and compounds as KGML
has them: `cpd:C00022`, `gl:G00001`.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from hypertaxa.errors import InputError
from hypertaxa.markup import parse_xml

if TYPE_CHECKING:
    import pandas as pd
    from lxml.etree import _Element
    from numpy.typing import ArrayLike

    from hypertaxa.cohort import Cohort, Hyperedge

MAP_RULE = "main compounds of KEGG's map"  # The `Origin.rule` of whatever follows the map.
_PATHWAY_DIGITS = 5  # A map is called by a prefix and a number: ko01100, eco01100.


@dataclass(frozen=True)
class Element:
    """One `<reaction>` of the map."""

    id: str
    reactions: tuple[str, ...]
    kos: tuple[str, ...]
    substrates: tuple[str, ...]
    products: tuple[str, ...]
    reversible: bool

    @property
    def hyperedge(self) -> Hyperedge:
        return tuple(sorted({*self.substrates, *self.products}))


@dataclass(frozen=True)
class ReferenceMap:
    """A parsed KGML. In an organism's own map, such as `eco01100`, elements have no KOs."""

    elements: tuple[Element, ...]
    name: str = "ko01100"

    def __repr__(self) -> str:
        return f"ReferenceMap({self.name}, {len(self.elements):,} elements, {len(self.kos):,} KOs)"

    @property
    def organism(self) -> str | None:
        """The code of the organism whose own map this is."""
        code = self.name[:-_PATHWAY_DIGITS]
        return None if code in ("", "ko", "ec", "rn", "map") else code

    @property
    def rule(self) -> str:
        number = self.name[-_PATHWAY_DIGITS:]
        return MAP_RULE if number in ("01100", "") else f"main compounds of KEGG's pathway {number}"

    @cached_property
    def kos(self) -> tuple[str, ...]:
        return tuple(sorted(self._elements_by_ko))

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides a projection. Redrawing the map does not change it."""
        links = sorted({(ko, element.hyperedge) for element in self.elements for ko in element.kos})
        return hashlib.sha256(repr(links).encode()).hexdigest()

    @cached_property
    def _elements_by_ko(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, element in enumerate(self.elements):
            for ko in element.kos:
                positions.setdefault(ko, []).append(position)
        return positions

    def positions_of(self, kos: Iterable[str]) -> set[int]:
        """The positions of the elements that an organism with these KOs has."""
        return {position for ko in kos for position in self._elements_by_ko.get(ko, ())}

    def project(
        self, organisms: Sequence[str], kos: Sequence[str], rows: ArrayLike, columns: ArrayLike, **details: Any
    ) -> Cohort:
        """The cohort in which `organisms[rows[i]]` has the KO `kos[columns[i]]`. `details` go to `Cohort`.

        KOs that are not on the map count for nothing. An organism with no KO on it is kept, with no hyperedge.
        """
        import numpy as np
        from scipy.sparse import csr_array

        from hypertaxa.cohort import Cohort, Origin

        links = [(column, position) for column, ko in enumerate(kos) for position in self.positions_of([ko])]
        ends = np.array(links, np.int32).reshape(-1, 2).T
        catalysed = csr_array((np.ones(len(links), bool), ends), shape=(len(kos), len(self.elements)))
        rows = np.asarray(rows, np.int32)
        columns = np.asarray(columns, np.int32)
        present = csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(organisms), len(kos)))
        held = (present @ catalysed).tocoo()
        details = {"origin": Origin(rule=self.rule), "annotations": self.annotations} | details
        return Cohort.from_pairs(organisms, [element.hyperedge for element in self.elements], *held.coords, **details)

    @cached_property
    def annotations(self) -> pd.DataFrame:
        """`Cohort.annotations` as far as the map knows them: the reaction ids and the KOs of each hyperedge."""
        annotations = describe((element.hyperedge, element.reactions, "") for element in self.elements)
        kos: dict[str, set[str]] = {label: set() for label in annotations.index}
        for element in self.elements:
            kos[" ".join(element.hyperedge)].update(element.kos)
        return annotations.assign(kos=[" ".join(sorted(of_hyperedge)) for of_hyperedge in kos.values()])


def describe(reactions: Iterable[tuple[Hyperedge, Iterable[str], str]]) -> pd.DataFrame:
    """Gather (hyperedge, reaction ids, description) into `Cohort.annotations`."""
    import pandas as pd

    found: dict[Hyperedge, tuple[set[str], set[str]]] = {}
    for hyperedge, ids, description in reactions:
        known_ids, descriptions = found.setdefault(hyperedge, (set(), set()))
        known_ids.update(ids)
        descriptions.add(description)
    rows = {
        " ".join(hyperedge): (" ".join(sorted(ids)), "; ".join(sorted(descriptions - {""})), "")
        for hyperedge, (ids, descriptions) in sorted(found.items())
    }
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=["reactions", "description", "pathways"])


def parse_kgml(data: bytes, source: str) -> ReferenceMap:
    """Parse uncompressed KGML. `source` names it in messages."""
    return map_of(parse_xml(data, source), source)


def map_of(root: _Element, source: str) -> ReferenceMap:
    if root.tag != "pathway":
        raise InputError(f"{source}: this is not KGML, whose root is <pathway>. Give KEGG's map ko01100.")
    members = {entry.get("id"): entry.get("name", "").split() for entry in root.iterchildren("entry")}
    elements = (
        Element(
            id=reaction.get("id", ""),
            reactions=tuple(name.removeprefix("rn:") for name in reaction.get("name", "").split()),
            kos=tuple(
                name.removeprefix("ko:") for name in members.get(reaction.get("id"), ()) if name.startswith("ko:")
            ),
            substrates=_compounds(reaction, "substrate"),
            products=_compounds(reaction, "product"),
            reversible=reaction.get("type") == "reversible",
        )
        for reaction in root.iterchildren("reaction")
    )
    name = root.get("name", "").removeprefix("path:")
    return ReferenceMap(tuple(element for element in elements if element.hyperedge), name)


def _compounds(reaction: _Element, side: str) -> tuple[str, ...]:
    return tuple(name for compound in reaction.iterchildren(side) for name in compound.get("name", "").split())
