"""A cohort: organisms as sets of hyperedges and of KOs, with all that is known of them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from hypertaxa.cohort_checks import (
    Hyperedge,
    by_organism,
    check_hyperedges,
    check_ids,
    checked_matrix,
    checked_metadata,
    hyperedge_order,
    sorted_ids,
)
from hypertaxa.errors import InputError, listed
from hypertaxa.glossary import Glossary
from hypertaxa.phylogeny import Phylogeny

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data.hypergraph_data import HyperGraphData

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
    """Organisms and all that is known of them. Make one with `hypertaxa.read`, `from_kos` or `from_sets`.

    A cohort is immutable, and raises `InputError` if its parts do not fit. It may have KOs and no hyperedges, or the
    reverse.

    Attributes
    ----------
    organisms
        The ids, sorted.
    hyperedges, membership
        Tuples of sorted compound ids, in order of size and then of ids; a boolean organisms × hyperedges matrix.
    kos, ko_membership
        The KOs, sorted; a boolean organisms × KOs matrix.
    covered_kos
        KEGG's organisms are known only on some KOs. Then this lists those, and organisms are compared on no other.
    taxonomy
        A row per organism and a column per level, coarsest first, with None for a missing class.
    metadata
        A row per organism, and columns of floats or of text. `completeness` and `contamination` are in percent.
    tree
        A phylogeny of some or all of the organisms.
    names
        Display names, by id.
    annotations
        Text about hyperedges, such as `reactions`, `description` and `pathways`, by label. It may lack any row.
    glossary
        KEGG's names of KOs, and its modules.
    origin
        Where the cohort came from. `origin.notes` tells what was left out or not matched.

    Examples
    --------
    >>> cohort = Cohort.from_kos({"b": ["K00001"], "a": ["K00001", "K00003"]})
    >>> cohort.organisms, cohort.ko_counts.tolist()
    (('a', 'b'), [2, 1])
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
        check_ids(self.organisms, "organisms")
        check_ids(self.kos, "KOs")
        check_hyperedges(self.hyperedges)
        if not self.kos:
            object.__setattr__(self, "ko_membership", csr_array((len(self), 0), dtype=bool))
        index = pd.Index(self.organisms, dtype=object, name="organism")
        taxonomy = by_organism(self.taxonomy, index, "taxonomy").astype(object)
        checked = {
            "organisms": tuple(self.organisms),
            "membership": checked_matrix(self.membership, (len(self), len(self.hyperedges)), "membership"),
            "ko_membership": checked_matrix(self.ko_membership, (len(self), len(self.kos)), "ko_membership"),
            "taxonomy": taxonomy.where(taxonomy.notna(), None),
            "metadata": checked_metadata(by_organism(self.metadata, index, "metadata")),
        }
        if self.tree and not set(self.organisms).issuperset(self.tree.organisms):
            checked["tree"] = self.tree.pruned(self.organisms)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.organisms)

    def __repr__(self) -> str:
        parts = [f"{len(self):,} organisms"]
        if self.hyperedges or not self.kos:
            parts.append(f"{len(self.hyperedges):,} hyperedges")
        if self.kos:
            parts.append(f"{len(self.kos):,} KOs")
        return f"Cohort({', '.join(parts)}, levels={list(self.taxonomy)})"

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
        rows = np.asarray(rows, np.int32)
        columns = np.asarray(columns, np.int32)
        given = [sorted_ids(hyperedge, "a hyperedge", "compounds") for hyperedge in hyperedges]
        used = np.flatnonzero(np.bincount(columns, minlength=len(given)))
        vocabulary = sorted_vocabulary(given[column] for column in used)
        ids = sorted_ids(organisms, "a cohort", "organisms")
        if len(ids) < len(organisms):
            raise InputError("Several organisms have the same id. Give each its own.")
        pairs = (positions_in(organisms, ids)[rows], positions_in(given, vocabulary)[columns])
        membership = csr_array((np.ones(len(rows), bool), pairs), shape=(len(ids), len(vocabulary)))
        return cls(ids, vocabulary, membership, **details)

    @classmethod
    def from_sets(cls, organisms: Mapping[str, Iterable[Iterable[str]]], **details: Any) -> Cohort:
        """Build a cohort from each organism's hyperedges.

        Parameters
        ----------
        organisms
            Each id's hyperedges, a hyperedge being any collection of compound ids.
        **details
            Other attributes, such as `taxonomy` and `metadata`. A table is indexed by id, or has a column `organism`.

        Examples
        --------
        >>> Cohort.from_sets({"a": [["pep", "pyr"], ["pyr", "lac"]], "b": [["pyr", "pep"]]})
        Cohort(2 organisms, 2 hyperedges, levels=[])
        """
        seen: dict[str | frozenset[str], int] = {}
        # Text is passed on as it is, to be refused: as a set it would be a hyperedge of letters.
        held = [
            [seen.setdefault(edge if isinstance(edge, str) else frozenset(edge), len(seen)) for edge in hyperedges]
            for hyperedges in organisms.values()
        ]
        rows = np.repeat(np.arange(len(held)), [len(row) for row in held])
        columns = [column for row in held for column in row]
        return cls.from_pairs(list(organisms), seen, rows, columns, **details)

    @classmethod
    def from_kos(cls, organisms: Mapping[str, Iterable[str]], **details: Any) -> Cohort:
        """Build a cohort from each organism's KOs. It has no hyperedges.

        Parameters
        ----------
        organisms
            Each id's KOs.
        **details
            Other attributes, as for `from_sets`.

        Examples
        --------
        >>> Cohort.from_kos({"a": ["K00001", "K00003"], "b": ["K00001"]})
        Cohort(2 organisms, 2 KOs, levels=[])
        """
        ids = sorted_ids(organisms, "a cohort", "organisms")
        held = [sorted_ids(organisms[organism], "an organism", "KOs") for organism in ids]
        kos = tuple(sorted({ko for row in held for ko in row}))
        no_hyperedges = csr_array((len(ids), 0), dtype=bool)
        return cls(ids, (), no_hyperedges, kos=kos, ko_membership=_matrix_of(held, kos), **details)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Cohort:
        """Invert `to_arrays`."""
        organisms, hyperedges = json.loads(arrays["ids"].tobytes())
        details: dict[str, Any] = {}
        if "kos" in arrays:
            kos, covered_kos = json.loads(arrays["kos"].tobytes())
            details["kos"] = tuple(kos)
            details["covered_kos"] = tuple(covered_kos)
            details["ko_membership"] = boolean_matrix(arrays["ko_indices"], arrays["ko_indptr"], len(kos))
        if "completeness" in arrays:
            details["metadata"] = pd.DataFrame({"completeness": arrays["completeness"]}, index=organisms)
        membership = boolean_matrix(arrays["indices"], arrays["indptr"], len(hyperedges))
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
        return _matrix_of(self.hyperedges, self.compounds)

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
        kept = np.flatnonzero(positions_in(self.kos, self.covered_kos) >= 0)
        if len(kept) == len(self.kos):
            return self
        return replace(self, kos=tuple(self.kos[column] for column in kept), ko_membership=self.ko_membership[:, kept])

    def select(self, ids: Iterable[str]) -> Cohort:
        """Make the cohort of some organisms.

        Parameters
        ----------
        ids
            The organisms, in any order.

        Returns
        -------
        Cohort
            With their taxonomy, metadata and tree, and without the hyperedges and KOs that none of them has.

        Examples
        --------
        >>> Cohort.from_kos({"a": ["K00001"], "b": ["K00002"], "c": ["K00001"]}).select(["c", "a"])
        Cohort(2 organisms, 1 KOs, levels=[])
        """
        wanted = [ids] if isinstance(ids, str) else list(ids)
        part = self.take(self._rows_of(wanted))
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

    def _rows_of(self, ids: Sequence[str]) -> NDArray[np.intp]:
        rows = self.taxonomy.index.get_indexer(ids)
        if unknown := [repr(id) for id, row in zip(ids, rows, strict=True) if row < 0]:
            raise InputError(f"The cohort has no organism {listed(unknown)}. Its ids are {listed(self.organisms, 3)}.")
        return rows

    def hyperedges_of(self, organism: str) -> list[Hyperedge]:
        """One organism's hyperedges, in the cohort's order."""
        (row,) = self._rows_of([organism])
        return [self.hyperedges[column] for column in _columns_of(self.membership, row)]

    def kos_of(self, organism: str) -> list[str]:
        """One organism's KOs, sorted."""
        (row,) = self._rows_of([organism])
        return [self.kos[column] for column in _columns_of(self.ko_membership, row)]

    def to_networkx(self, organism: str) -> nx.Graph:
        """Give one organism's hypergraph as a bipartite graph.

        Parameters
        ----------
        organism
            Its id.

        Returns
        -------
        networkx.Graph
            A node for each compound (its id, with `bipartite=0`), joined to a node for each of its hyperedges (the
            tuple of compounds, with `bipartite=1` and its `annotations`).

        Examples
        --------
        >>> graph = Cohort.from_sets({"a": [["pep", "pyr"], ["lac", "pyr"]]}).to_networkx("a")
        >>> list(graph["pyr"])
        [('lac', 'pyr'), ('pep', 'pyr')]
        """
        from hypertaxa.graphs import bipartite_graph

        return bipartite_graph(self, organism)

    def to_pyg(self) -> list[HyperGraphData]:
        """Give the hypergraphs as PyTorch Geometric takes them, for a `DataLoader` and `HypergraphConv`.

        Returns
        -------
        list of HyperGraphData
            One for each organism, in order. `edge_index` pairs nodes with hyperedges, both numbered from 0 within the
            organism. `compound` and `hyperedge` are their positions in the cohort's `compounds` and `hyperedges`, as
            an embedding layer takes them. `organism` is the id.

        Examples
        --------
        >>> (data,) = Cohort.from_sets({"a": [["pep", "pyr"], ["lac", "pyr"]]}).to_pyg()
        >>> data.edge_index.tolist()
        [[0, 2, 1, 2], [0, 0, 1, 1]]
        """
        from hypertaxa.graphs import pyg_hypergraphs

        return pyg_hypergraphs(self)

    def take(self, rows: slice | ArrayLike) -> Cohort:
        """Some of the organisms, by position or by a mask, on the same vocabulary. They stay sorted and distinct."""
        if not isinstance(rows, slice) and not np.size(rows):
            rows = slice(0)  # An empty list has no integer type.
        kept = np.unique(np.arange(len(self))[rows])  # type: ignore[index]
        part = replace(
            self,
            organisms=tuple(self.organisms[row] for row in kept),
            membership=self.membership[kept],
            ko_membership=self.ko_membership[kept],
        )
        vars(part).update(compounds=self.compounds, incidence=self.incidence)
        return part


def _columns_of(matrix: csr_array, row: int) -> NDArray[np.int32]:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _matrix_of(rows: Sequence[Sequence[str]], columns: Sequence[str]) -> csr_array:
    indices = positions_in((item for row in rows for item in row), columns)
    indptr = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return boolean_matrix(indices, indptr, len(columns))


def boolean_matrix(indices: NDArray[np.int32], indptr: NDArray[np.int32], width: int) -> csr_array:
    return csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(indptr) - 1, width))


def _json_array(value: Any) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _hash(arrays: Iterable[NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def sorted_vocabulary(hyperedges: Iterable[Hyperedge]) -> tuple[Hyperedge, ...]:
    return tuple(sorted(set(hyperedges), key=hyperedge_order))


def positions_in(items: Iterable[Any], among: Sequence[Any]) -> NDArray[np.int32]:
    position = {item: index for index, item in enumerate(among)}
    return np.array([position.get(item, -1) for item in items], np.int32)
