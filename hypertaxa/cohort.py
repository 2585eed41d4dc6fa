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
from scipy.sparse import csr_array, vstack

from hypertaxa.errors import InputError, listed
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
    listed: tuple[str, ...] = ()  # Of a sample of KEGG: all the organisms that it was drawn from.
    kegg_date: str = ""  # The day on which its KEGG data, map or modules were fetched, such as "2027-01-04".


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
        details: dict[str, Any] = {}
        if "kos" in arrays:
            kos, covered_kos = json.loads(arrays["kos"].tobytes())
            details["kos"] = tuple(kos)
            details["covered_kos"] = tuple(covered_kos)
            details["ko_membership"] = _boolean_matrix(arrays["ko_indices"], arrays["ko_indptr"], len(kos))
        if "completeness" in arrays:
            details["metadata"] = pd.DataFrame({"completeness": arrays["completeness"]}, index=organisms)
        membership = _boolean_matrix(arrays["indices"], arrays["indptr"], len(hyperedges))
        return cls(tuple(organisms), tuple(map(tuple, hyperedges)), membership, **details)

    def to_arrays(self) -> Arrays:
        """All that a method may see: the hypergraphs, and where they are known, the covered KOs and completeness."""
        arrays = self.hypergraph_arrays()
        if self.kos:
            arrays |= self._ko_arrays()
        if not np.isnan(self.completeness).all():
            arrays["completeness"] = self.completeness
        return arrays

    def hypergraph_arrays(self) -> Arrays:
        """The part of `to_arrays` that holds the hypergraphs. `from_arrays` takes it too."""
        return {
            "ids": _json_array([self.organisms, self.hyperedges]),
            "indptr": self.membership.indptr.astype(np.int32, copy=False),
            "indices": self.membership.indices.astype(np.int32, copy=False),
        }

    def _ko_arrays(self) -> Arrays:
        covered = self.on_covered_kos()
        return {
            "kos": _json_array([covered.kos, covered.covered_kos]),
            "ko_indptr": covered.ko_membership.indptr.astype(np.int32, copy=False),
            "ko_indices": covered.ko_membership.indices.astype(np.int32, copy=False),
        }

    @cached_property
    def digest(self) -> str:
        """A hash of the organisms and their hypergraphs, and of nothing else."""
        return _hash(self.hypergraph_arrays().values())

    @cached_property
    def ko_digest(self) -> str:
        """A hash of the organisms and their covered KOs, and of nothing else."""
        return _hash([_json_array(self.organisms), *self._ko_arrays().values()])

    @cached_property
    def completeness_digest(self) -> str:
        """A hash of `completeness`."""
        return _hash([np.nan_to_num(self.completeness, nan=-1.0)])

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

    def select(self, ids: Iterable[str]) -> Cohort:
        """The cohort of some organisms, without the hyperedges and KOs that none of them has."""
        wanted = [ids] if isinstance(ids, str) else list(ids)
        rows = _positions(wanted, self.organisms)
        if unknown := [str(id) for id, row in zip(wanted, rows, strict=True) if row < 0]:
            raise InputError(f"The cohort has no organism {listed(unknown)}. Its ids are {listed(self.organisms, 3)}.")
        part = self.take(np.unique(rows))
        held_hyperedges = np.flatnonzero(np.bincount(part.membership.indices))
        held_kos = np.flatnonzero(np.bincount(part.ko_membership.indices))
        chosen = set(wanted)
        return replace(
            part,
            hyperedges=tuple(self.hyperedges[column] for column in held_hyperedges),
            membership=part.membership[:, held_hyperedges],
            kos=tuple(self.kos[column] for column in held_kos),
            ko_membership=part.ko_membership[:, held_kos],
            names={id: name for id, name in self.names.items() if id in chosen},
            origin=replace(self.origin, marked=tuple(id for id in self.origin.marked if id in chosen)),
        )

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
        membership = _widened(self.membership, self.hyperedges, vocabulary)
        return replace(self, hyperedges=vocabulary, membership=membership)


def align(*cohorts: Cohort) -> list[Cohort]:
    """Put cohorts on the same hyperedges, KOs and covered KOs, so that their features can be compared."""
    hyperedges = _sorted_vocabulary(hyperedge for cohort in cohorts for hyperedge in cohort.hyperedges)
    kos = tuple(sorted({ko for cohort in cohorts for ko in cohort.kos}))
    coverages = [set(cohort.covered_kos) for cohort in cohorts if cohort.covered_kos]
    covered_kos = tuple(sorted(set.intersection(*coverages))) if coverages else ()
    if coverages and not covered_kos:
        raise InputError("These cohorts are known on different KOs, with none in common. Study each alone.")
    return [
        replace(
            cohort,
            hyperedges=hyperedges,
            membership=_widened(cohort.membership, cohort.hyperedges, hyperedges),
            kos=kos,
            ko_membership=_widened(cohort.ko_membership, cohort.kos, kos),
            covered_kos=covered_kos,
        )
        for cohort in cohorts
    ]


def join(*cohorts: Cohort) -> Cohort:
    """One cohort of the hypergraphs and KOs of several that share no organism. Nothing else of theirs is kept."""
    aligned = align(*cohorts)
    organisms = [organism for cohort in cohorts for organism in cohort.organisms]
    order = sorted(range(len(organisms)), key=organisms.__getitem__)
    return Cohort(
        tuple(sorted(organisms)),
        aligned[0].hyperedges,
        vstack([cohort.membership for cohort in aligned], format="csr")[order],
        kos=aligned[0].kos,
        ko_membership=vstack([cohort.ko_membership for cohort in aligned], format="csr")[order],
        covered_kos=aligned[0].covered_kos,
    )


def _boolean_matrix(indices: NDArray[np.int32], indptr: NDArray[np.int32], width: int) -> csr_array:
    return csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(indptr) - 1, width))


def _widened(matrix: csr_array, columns: Sequence[Any], wider: Sequence[Any]) -> csr_array:
    return _boolean_matrix(_positions(columns, wider)[matrix.indices], matrix.indptr, len(wider))


def _json_array(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _hash(arrays: Iterable[NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()


def _sorted_vocabulary(hyperedges: Iterable[Hyperedge]) -> tuple[Hyperedge, ...]:
    return tuple(sorted(set(hyperedges), key=lambda hyperedge: (len(hyperedge), hyperedge)))


def _positions(items: Iterable[Any], among: Sequence[Any]) -> NDArray[np.int32]:
    position = {item: index for index, item in enumerate(among)}
    return np.array([position.get(item, -1) for item in items], np.int32)
