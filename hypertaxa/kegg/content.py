"""What one reading of KEGG holds, and the cohort that follows from it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort, Origin
from hypertaxa.errors import listed
from hypertaxa.kegg.reference_map import MAP_RULE, Element, ReferenceMap, describe

LEVELS = ("C1", "C2", "C3", "C4")
Lineage = tuple[str | None, ...]

# Pathways 011xx and 012xx are overviews, such as "Metabolic pathways", which say nothing about a reaction.
OVERVIEW_PREFIXES = ("map011", "map012")


@dataclass(frozen=True, eq=False)
class Content:
    """`ko_sets` is boolean, `organisms` (sorted) × `reference_map.kos`, with sorted indices."""

    reference_map: ReferenceMap
    organisms: tuple[str, ...]
    ko_sets: csr_array
    organism_names: Mapping[str, str] = field(default_factory=dict)
    lineages: Mapping[str, Lineage] = field(default_factory=dict)
    ko_names: Mapping[str, str] = field(default_factory=dict)
    ko_pathways: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    pathway_names: Mapping[str, str] = field(default_factory=dict)
    compound_names: Mapping[str, str] = field(default_factory=dict)
    reaction_names: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def cohort(self) -> Cohort:
        """The organisms that have a hyperedge. KEGG lists a new genome some days before it has any KO."""
        known = [organism for organism in self.organisms if organism in self.lineages]
        taxonomy = pd.DataFrame([self.lineages[key] for key in known], index=known, columns=list(LEVELS), dtype=object)
        reference_map = self.reference_map
        everyone = reference_map.project(
            self.organisms, reference_map.kos, *self.ko_sets.nonzero(), taxonomy=taxonomy, annotations=self._annotate()
        )
        empty = [self.organisms[row] for row in np.flatnonzero(everyone.hyperedge_counts == 0)]
        notes = (f"Left out, since KEGG gives them no KO on the map: {listed(empty)}.",) if empty else ()
        kept = everyone.take(np.flatnonzero(everyone.hyperedge_counts))
        names = {key: self.organism_names[key] for key in kept.organisms if key in self.organism_names}
        return replace(kept, names=names, origin=Origin(source="kegg", rule=MAP_RULE, notes=notes))

    def _annotate(self) -> pd.DataFrame:
        elements = self.reference_map.elements
        annotations = describe((element.hyperedge, element.reactions, self._equation(element)) for element in elements)
        kos = defaultdict[str, set[str]](set)
        for element in elements:
            kos[" ".join(element.hyperedge)].update(element.kos)
        return annotations.assign(pathways=[self._pathways(kos[label]) for label in annotations.index])

    def _equation(self, element: Element) -> str:
        sides = (
            " + ".join(self.compound_names.get(compound, compound) for compound in side)
            for side in (element.substrates, element.products)
        )
        return (" ⇌ " if element.reversible else " → ").join(sides)

    def _pathways(self, kos: Iterable[str]) -> str:
        """The pathways of these KOs, the one that most of them share first."""
        votes = Counter(
            self.pathway_names.get(pathway, pathway)
            for ko in kos
            for pathway in self.ko_pathways.get(ko, ())
            if not pathway.startswith(OVERVIEW_PREFIXES)
        )
        return "; ".join(sorted(votes, key=lambda name: (-votes[name], name)))
