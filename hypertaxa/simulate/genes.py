"""Simulated genes, modules and metadata for organisms whose reactions are given.

Each reaction has an enzyme, a complex, or two alternative enzymes. Each longer pathway is a module. Each habitat has a
few modules of its own, which are not on the map. Last, the genomes lose genes at random, as incomplete assemblies do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.glossary import Glossary
from hypertaxa.simulate.network import KEGG_HYPEREDGES, Network

HABITATS = ("Habitat A", "Habitat B", "Habitat C")

_CHANCES_OF_STEP_KINDS = {"enzyme": 0.65, "alternatives": 0.23, "complex": 0.12}
_MODULE_STEPS = range(3, 13)
_CATEGORIES = 12
_MODULES_PER_HABITAT = 3
_STEPS_PER_HABITAT_MODULE = 4
_PREVALENCE_IN_HABITAT = 0.9
_PREVALENCE_ELSEWHERE = 0.06
_CHANCE_OF_NEW_HABITAT = 0.35  # On each branch.
_CHANCE_OF_NEW_ALTERNATIVE = 0.15
_LEAST_COMPLETENESS = 50
_BETA_OF_LOSS = (0.7, 2.2)  # Most genomes are nearly complete.
_EITHER = -1


@dataclass(frozen=True, eq=False)
class Genes:
    """`membership` is organisms × `kos`. `described` has `reactions`, `pathways` and `kos` for the first reactions."""

    kos: tuple[str, ...]
    membership: csr_array
    glossary: Glossary
    metadata: pd.DataFrame
    described: pd.DataFrame


@dataclass
class _Steps:
    """The steps so far, and for each of their KOs its step, and which alternative of that step it is."""

    definitions: list[str] = field(default_factory=list)
    kos: list[list[str]] = field(default_factory=list)
    step_of: list[int] = field(default_factory=list)
    alternative_of: list[int] = field(default_factory=list)

    def add(self, kind: str) -> None:
        alternatives = {"enzyme": [_EITHER], "alternatives": [0, 1], "complex": [_EITHER] * 2}[kind]
        kos = [f"sim:K{len(self.step_of) + offset + 1:05}" for offset in range(len(alternatives))]
        self.step_of += [len(self.kos)] * len(kos)
        self.alternative_of += alternatives
        self.kos.append(kos)
        self.definitions.append(f"({','.join(kos)})" if kind == "alternatives" else "+".join(kos))


def simulate_genes(
    network: Network, held: Sequence[NDArray[np.int32]], parents: Sequence[NDArray[np.int64]], rng: np.random.Generator
) -> Genes:
    """`held` has each organism's reactions. `parents` has the parent of each clade, for each depth down to them."""
    pathway_of = network.pathway_of[:KEGG_HYPEREDGES]
    habitat_modules = np.arange(len(HABITATS) * _MODULES_PER_HABITAT)
    steps = _Steps()
    step_count = len(pathway_of) + len(habitat_modules) * _STEPS_PER_HABITAT_MODULE
    for kind in rng.choice(list(_CHANCES_OF_STEP_KINDS), step_count, p=list(_CHANCES_OF_STEP_KINDS.values())):
        steps.add(kind)
    step_of = np.array(steps.step_of)
    alternative_of = np.array(steps.alternative_of)

    habitats = _inherited(parents, 1, len(HABITATS), _CHANCE_OF_NEW_HABITAT, rng)[:, 0]
    alternatives = _inherited(parents[:-1], step_count, 2, _CHANCE_OF_NEW_ALTERNATIVE, rng)  # Alike within a genus.
    completeness = (100 - (100 - _LEAST_COMPLETENESS) * rng.beta(*_BETA_OF_LOSS, len(held))).round(1)
    rows = []
    for organism, reactions in enumerate(held):
        is_at_home = habitat_modules // _MODULES_PER_HABITAT == habitats[organism]
        has_module = rng.random(len(is_at_home)) < np.where(is_at_home, _PREVALENCE_IN_HABITAT, _PREVALENCE_ELSEWHERE)
        has_step = np.append(np.zeros(len(pathway_of), bool), has_module.repeat(_STEPS_PER_HABITAT_MODULE))
        has_step[reactions[reactions < len(pathway_of)]] = True
        is_chosen = (alternative_of == _EITHER) | (alternative_of == alternatives[parents[-1][organism], step_of])
        genome = np.flatnonzero(has_step[step_of] & is_chosen).astype(np.int32)
        is_seen = 100 * rng.random(len(genome)) < completeness[organism]
        is_seen[0] = True
        rows.append(genome[is_seen])

    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    membership = csr_array((np.ones(indptr[-1], bool), np.concatenate(rows), indptr), shape=(len(held), len(step_of)))
    pathways = [f"Simulated pathway {pathway + 1}" for pathway in pathway_of]
    pathways += [f"Simulated transport {module + 1}" for module in habitat_modules.repeat(_STEPS_PER_HABITAT_MODULE)]
    described = {
        "reactions": [f"sim:R{step + 1:05}" for step in range(len(pathway_of))],
        "description": "",
        "pathways": pathways[: len(pathway_of)],
        "kos": [" ".join(kos) for kos in steps.kos[: len(pathway_of)]],
    }
    return Genes(
        kos=tuple(ko for kos in steps.kos for ko in kos),
        membership=membership,
        glossary=_glossary(steps, pathways),
        metadata=pd.DataFrame({"completeness": completeness, "habitat": np.array(HABITATS, object)[habitats]}),
        described=pd.DataFrame(described, dtype=object),
    )


def _inherited(
    parents: Sequence[NDArray[np.int64]], traits: int, states: int, chance_of_new: float, rng: np.random.Generator
) -> NDArray[np.int8]:
    """The state of each trait in each of the last clades. On each branch some traits are drawn anew."""
    values = rng.integers(states, size=(1, traits), dtype=np.int8)
    for above in parents:
        shape = len(above), traits
        drawn = rng.integers(states, size=shape, dtype=np.int8)
        values = np.where(rng.random(shape) < chance_of_new, drawn, values[above])
    return values


def _glossary(steps: _Steps, pathways: Sequence[str]) -> Glossary:
    """`pathways` names the pathway of each step. Those of a pathway are consecutive."""
    kos = [
        (ko, f"simulated enzyme {int(ko[-5:])}", pathway)
        for of_step, pathway in zip(steps.kos, pathways, strict=True)
        for ko in of_step
    ]
    starts = [step for step, pathway in enumerate(pathways) if not step or pathway != pathways[step - 1]]
    spans = [(start, stop) for start, stop in pairwise([*starts, len(pathways)]) if stop - start in _MODULE_STEPS]
    modules = []
    for number, (start, stop) in enumerate(spans, 1):
        kind = "Simulated transport" if "transport" in pathways[start] else f"Simulated kind {number % _CATEGORIES + 1}"
        category = f"Simulated modules; {kind}; {kind}"
        modules.append((f"sim:M{number:05}", pathways[start], category, " ".join(steps.definitions[start:stop])))
    return Glossary.from_rows(kos, modules)
