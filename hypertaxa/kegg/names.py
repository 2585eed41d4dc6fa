"""KEGG's names for its ids, and the descriptions that they give to KOs and hyperedges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field

import pandas as pd

from hypertaxa.glossary import Glossary
from hypertaxa.kegg.grammar import Module
from hypertaxa.kegg.reference_map import Element, ReferenceMap, describe

# Pathways 011xx and 012xx are overviews, such as "Metabolic pathways", which say nothing about a gene or a reaction.
OVERVIEW_PREFIXES = ("map011", "map012")


@dataclass(frozen=True, eq=False)
class Names:
    """Names by id. Compounds are written as on the map, `cpd:C00022` and `gl:G00001`, and pathways `map00010`."""

    kos: Mapping[str, str] = field(default_factory=dict)
    ko_pathways: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pathways: Mapping[str, str] = field(default_factory=dict)
    compounds: Mapping[str, str] = field(default_factory=dict)
    reactions: Mapping[str, str] = field(default_factory=dict)

    def glossary(self, modules: Iterable[Module] = ()) -> Glossary:
        kos = [(ko, self.kos.get(ko, ""), self._pathways_of([ko])) for ko in sorted({*self.kos, *self.ko_pathways})]
        return Glossary.from_rows(kos, sorted(map(astuple, modules)))

    def annotate(self, reference_map: ReferenceMap) -> pd.DataFrame:
        """`Cohort.annotations` for every hyperedge of a map."""
        elements = reference_map.elements
        annotations = describe((element.hyperedge, element.reactions, self._equation(element)) for element in elements)
        kos = reference_map.annotations["kos"]
        return annotations.assign(pathways=[self._pathways_of(text.split()) for text in kos], kos=kos)

    def _equation(self, element: Element) -> str:
        sides = (
            " + ".join(self.compounds.get(compound, compound) for compound in side)
            for side in (element.substrates, element.products)
        )
        return (" ⇌ " if element.reversible else " → ").join(sides)

    def _pathways_of(self, kos: Iterable[str]) -> str:
        """The pathways of these KOs, the one that most of them share first."""
        votes = Counter(
            self.pathways.get(pathway, pathway)
            for ko in kos
            for pathway in self.ko_pathways.get(ko, ())
            if not pathway.startswith(OVERVIEW_PREFIXES)
        )
        return "; ".join(sorted(votes, key=lambda name: (-votes[name], name)))
