"""What one reading of KEGG holds, and the cohort that follows from it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hypertaxa.cohort import Cohort, Origin
from hypertaxa.errors import listed
from hypertaxa.kegg.grammar import Module, parse_modules
from hypertaxa.kegg.names import Names
from hypertaxa.kegg.reference_map import MAP_RULE, ReferenceMap

LEVELS = ("C1", "C2", "C3", "C4")
Lineage = tuple[str | None, ...]


def covered_kos(reference_map: ReferenceMap, modules: Sequence[Module]) -> tuple[str, ...]:
    """The KOs whose holders a refresh asks for: those of the map's reactions and of the modules."""
    parsed = parse_modules({module.id: module.definition for module in modules})
    return tuple(sorted({*reference_map.kos, *(ko for module in parsed.values() for ko in module.kos)}))


@dataclass(frozen=True, eq=False)
class Content:
    """`ko_sets` is boolean, `organisms` (sorted) × `covered_kos(reference_map, modules)`, with sorted indices.

    `organism_names` and `lineages` are of all that KEGG lists. `notes` say what KEGG could not give.
    """

    reference_map: ReferenceMap
    organisms: tuple[str, ...]
    ko_sets: csr_array
    organism_names: Mapping[str, str] = field(default_factory=dict)
    lineages: Mapping[str, Lineage] = field(default_factory=dict)
    names: Names = field(default_factory=Names)
    modules: tuple[Module, ...] = ()
    notes: tuple[str, ...] = ()
    is_sample: bool = False

    @cached_property
    def cohort(self) -> Cohort:
        """The organisms that have a hyperedge. KEGG lists a new genome some days before it has any KO."""
        kos = covered_kos(self.reference_map, self.modules)
        everyone = self.reference_map.project(self.organisms, kos, *self.ko_sets.nonzero())
        rows = np.flatnonzero(everyone.hyperedge_counts)
        kept = tuple(self.organisms[row] for row in rows)
        notes = self.notes
        if empty := sorted(set(self.organisms) - set(kept)):
            notes = (f"Left out, since KEGG gives them no KO on the map: {listed(empty)}.", *notes)
        drawn_from = tuple(sorted(self.organism_names)) if self.is_sample else ()
        return replace(
            everyone.take(rows),
            taxonomy=self.taxonomy,
            names={organism: self.organism_names[organism] for organism in kept if organism in self.organism_names},
            annotations=self.names.annotate(self.reference_map),
            origin=Origin(source="kegg", rule=MAP_RULE, notes=notes, listed=drawn_from),
            kos=kos,
            ko_membership=self.ko_sets[rows],
            covered_kos=kos,
            glossary=self.names.glossary(self.modules),
        )

    @property
    def taxonomy(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.lineages.values()), list(self.lineages), list(LEVELS), dtype=object)
