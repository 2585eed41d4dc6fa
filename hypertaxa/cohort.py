"""A cohort: organisms as sets of hyperedges, over one sorted vocabulary."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from hypertaxa.glossary import Glossary
from hypertaxa.phylogeny import Phylogeny

Hyperedge = tuple[str, ...]
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Origin:
    """Where a cohort came from, and what a reader of its results must know."""

    source: str = ""
    rule: str = ""  # How hyperedges were built. Cohorts built by different rules would cluster by source.
    snapshot: str = ""
    simulated: bool = False
    notes: tuple[str, ...] = ()  # Sentences for the log and the report, such as who was left out and why.
    marked: tuple[str, ...] = ()  # The user's own genomes, when they are studied beside a stored cohort.


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Immutable. Organisms are sorted by id, and hyperedges by size and then by their sorted compound ids.

    `membership` is a boolean organisms × hyperedges matrix with sorted indices. `taxonomy` has a row per
    organism and a column per level, coarsest first, with None for a missing class. `names` maps ids to display
    names. `annotations` describes hyperedges: it is indexed by `labels`, with the text columns `reactions`,
    `description` and `pathways`, and may lack any row.

    `ko_membership` is a boolean organisms × `kos` matrix with sorted indices, `kos` being sorted. KEGG's organisms
    are known only on some KOs: then `covered_kos` lists those, and organisms are compared on no other. `metadata`
    has a row per organism, and columns of floats or of text. `completeness` and `contamination` are in percent.
    """

    organisms: tuple[str, ...]
    hyperedges: tuple[Hyperedge, ...]
    membership: csr_array
    taxonomy: pd.DataFrame = field(default_factory=pd.DataFrame)
    names: Mapping[str, str] = field(default_factory=dict)
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    origin: Origin = Origin()
    kos: tuple[str, ...] = ()
    ko_membership: csr_array = field(default_factory=lambda: csr_array((0, 0), dtype=bool))
    covered_kos: tuple[str, ...] = ()
    metadata: pd.DataFrame = field(default_factory=pd.DataFrame)
    tree: Phylogeny | None = None
    glossary: Glossary = field(default_factory=Glossary)

    def __post_init__(self) -> None:
        taxonomy = self.taxonomy.reindex(pd.Index(self.organisms, dtype=object, name="organism")).astype(object)
        object.__setattr__(self, "taxonomy", taxonomy.where(taxonomy.notna(), None))
        object.__setattr__(self, "metadata", self.metadata.reindex(self.taxonomy.index))
        if not self.kos:
            object.__setattr__(self, "ko_membership", csr_array((len(self), 0), dtype=bool))

    def __len__(self) -> int:
        return len(self.organisms)

    def __repr__(self) -> str:
        return f"Cohort({len(self):,} organisms, {len(self.hyperedges):,} hyperedges, levels={list(self.taxonomy)})"

    @classmethod
    def from_pairs(
        cls,
        organisms: Sequence[str],
        hyperedges: Iterable[Iterable[str]],
        rows: ArrayLike,
        columns: ArrayLike,
        **details: Any,
    ) -> Cohort:
        """Build a cohort in which `organisms[rows[i]]` has `hyperedges[columns[i]]`. Organism ids are distinct.

        Any order will do. Repeated pairs and hyperedges are merged, and hyperedges that nobody has are dropped.
        """
        rows, columns = np.asarray(rows, np.int32), np.asarray(columns, np.int32)
        given = [tuple(sorted(set(hyperedge))) for hyperedge in hyperedges]
        used = np.flatnonzero(np.bincount(columns, minlength=len(given)))
        vocabulary = _sorted_vocabulary(given[column] for column in used)
        ids = tuple(sorted(organisms))
        pairs = _positions(organisms, ids)[rows], _positions(given, vocabulary)[columns]
        membership = csr_array((np.ones(len(rows), bool), pairs), shape=(len(ids), len(vocabulary)))
        return cls(ids, vocabulary, membership, **details)

    @classmethod
    def from_sets(cls, organisms: Mapping[str, Iterable[Iterable[str]]], **details: Any) -> Cohort:
        """Build a cohort from each organism's hyperedges, a hyperedge being any iterable of compound ids."""
        seen: dict[frozenset[str], int] = {}
        columns = [[seen.setdefault(frozenset(edge), len(seen)) for edge in edges] for edges in organisms.values()]
        rows = np.repeat(np.arange(len(columns)), [len(row) for row in columns])
        return cls.from_pairs(list(organisms), seen, rows, [column for row in columns for column in row], **details)

    @classmethod
    def from_kos(cls, organisms: Mapping[str, Iterable[str]], **details: Any) -> Cohort:
        """Build a cohort from each organism's KOs. It has no hyperedges."""
        ids = tuple(sorted(organisms))
        held = [sorted(set(organisms[organism])) for organism in ids]
        kos = tuple(sorted({ko for row in held for ko in row}))
        indices = _positions((ko for row in held for ko in row), kos)
        indptr = np.cumsum([0, *map(len, held)], dtype=np.int32)
        ko_membership = csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(ids), len(kos)))
        return cls(ids, (), csr_array((len(ids), 0), dtype=bool), kos=kos, ko_membership=ko_membership, **details)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Cohort:
        """Invert `to_arrays`."""
        organisms, hyperedges = json.loads(arrays["ids"].tobytes())
        membership = csr_array(
            (np.ones(len(arrays["indices"]), bool), arrays["indices"], arrays["indptr"]),
            shape=(len(organisms), len(hyperedges)),
        )
        return cls(tuple(organisms), tuple(map(tuple, hyperedges)), membership)

    def to_arrays(self) -> Arrays:
        """The hypergraphs alone, with no label: all that a method may see."""
        return {
            "ids": np.frombuffer(json.dumps([self.organisms, self.hyperedges]).encode(), np.uint8),
            "indptr": self.membership.indptr.astype(np.int32, copy=False),
            "indices": self.membership.indices.astype(np.int32, copy=False),
        }

    @cached_property
    def digest(self) -> str:
        """A hash of the hypergraphs. The taxonomy is no part of it."""
        return hashlib.sha256(b"".join(array.tobytes() for array in self.to_arrays().values())).hexdigest()

    @cached_property
    def compounds(self) -> tuple[str, ...]:
        return tuple(sorted({compound for hyperedge in self.hyperedges for compound in hyperedge}))

    @cached_property
    def incidence(self) -> csr_array:
        """The boolean hyperedges × compounds matrix."""
        indices = _positions((compound for hyperedge in self.hyperedges for compound in hyperedge), self.compounds)
        indptr = np.cumsum([0, *map(len, self.hyperedges)], dtype=np.int32)
        shape = len(self.hyperedges), len(self.compounds)
        return csr_array((np.ones(len(indices), bool), indices, indptr), shape=shape)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """Each hyperedge as text: its compounds, separated by spaces."""
        return tuple(" ".join(hyperedge) for hyperedge in self.hyperedges)

    @property
    def hyperedge_counts(self) -> NDArray[np.int32]:
        return np.diff(self.membership.indptr)

    @property
    def has_hyperedges(self) -> bool:
        return bool(self.hyperedges)

    @property
    def has_kos(self) -> bool:
        """Whether the KOs of every organism are known."""
        return bool(self.kos) and bool(self.ko_counts.all())

    @property
    def ko_counts(self) -> NDArray[np.int32]:
        return np.diff(self.ko_membership.indptr)

    @property
    def completeness(self) -> NDArray[np.float64]:
        """In percent, and NaN where it is not known."""
        return self.metadata.reindex(columns=["completeness"])["completeness"].to_numpy(float)

    def on_covered_kos(self) -> Cohort:
        """The same organisms, with only the KOs on which all of them can be compared."""
        if not self.covered_kos:
            return self
        kept = np.flatnonzero(_positions(self.kos, self.covered_kos) >= 0)
        return replace(self, kos=tuple(self.kos[column] for column in kept), ko_membership=self.ko_membership[:, kept])

    def hyperedges_of(self, organism: str) -> list[Hyperedge]:
        row = self.taxonomy.index.get_loc(organism)
        start, stop = self.membership.indptr[row : row + 2]
        return [self.hyperedges[column] for column in self.membership.indices[start:stop]]

    def take(self, rows: slice | ArrayLike) -> Cohort:
        """Some of the organisms, by increasing position, on the same vocabulary."""
        kept = np.arange(len(self))[rows]  # type: ignore[index]
        organisms = tuple(self.organisms[row] for row in kept)
        part = replace(
            self,
            organisms=organisms,
            membership=self.membership[kept],
            ko_membership=self.ko_membership[kept],
            tree=self.tree and self.tree.pruned(organisms),
        )
        vars(part).update(compounds=self.compounds, incidence=self.incidence)
        return part

    def on_vocabulary(self, vocabulary: tuple[Hyperedge, ...]) -> Cohort:
        """The same organisms on a sorted vocabulary that holds this one."""
        indices = _positions(self.hyperedges, vocabulary)[self.membership.indices]
        arrays = self.membership.data, indices, self.membership.indptr
        return replace(self, hyperedges=vocabulary, membership=csr_array(arrays, shape=(len(self), len(vocabulary))))


def align(*cohorts: Cohort) -> list[Cohort]:
    """Put cohorts on the union of their vocabularies, so that their features can be compared."""
    vocabulary = _sorted_vocabulary(hyperedge for cohort in cohorts for hyperedge in cohort.hyperedges)
    return [cohort.on_vocabulary(vocabulary) for cohort in cohorts]


def _sorted_vocabulary(hyperedges: Iterable[Hyperedge]) -> tuple[Hyperedge, ...]:
    return tuple(sorted(set(hyperedges), key=lambda hyperedge: (len(hyperedge), hyperedge)))


def _positions(items: Iterable[Any], among: Sequence[Any]) -> NDArray[np.int32]:
    position = {item: index for index, item in enumerate(among)}
    return np.array([position.get(item, -1) for item in items], np.int32)
