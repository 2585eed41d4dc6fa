"""What a reader finds in one file, before any map or taxonomy is applied."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hypertaxa.errors import InputError
from hypertaxa.readers.files import genome_name
from hypertaxa.readers.options import Choice

if TYPE_CHECKING:
    from hypertaxa.cohort import Hyperedge

Description: TypeAlias = "tuple[Hyperedge, tuple[str, ...], str]"  # A hyperedge, its reaction ids, and their name.
UNNAMED = ""  # Stands for the organism of a format that names none.
NAMES_IN_A_NOTE = 50


class UnknownFormatError(InputError):
    """The file holds no genomes in any known format. In a folder, it may be something else that lies there."""


class SideFileError(UnknownFormatError):
    """The file is sound, and holds something other than genomes."""


@dataclass
class Reading:
    """`organisms[rows[i]]` has `columns[i]`: a position in `hyperedges`, or without those, the number of a KO."""

    path: Path
    format: str
    organisms: list[str]
    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    hyperedges: list[Hyperedge] | None = None
    rule: str = ""  # How the hyperedges were built. KOs follow the map that they will go through.
    descriptions: Sequence[Description] = ()  # One for each reaction of a single organism.
    map_kos: int | None = None  # The KOs of a reference map that is read as an organism.
    notes: list[str] = field(default_factory=list)  # Each follows the file's name and a colon.
    roles: str = ""  # Which column served for what.
    other_rows: int = 0  # Those of other databases, which were passed over.
    other_ids: Sequence[str] = ()  # A few of their ids.
    followed: frozenset[Choice] = frozenset()  # The choices of column that fitted this file.

    @property
    def has_kos(self) -> bool:
        return self.hyperedges is None

    def holdings(self) -> dict[str, NDArray[np.int32]]:
        """Each organism's part of `columns`."""
        order = np.argsort(self.rows, kind="stable") if (np.diff(self.rows) < 0).any() else slice(None)
        starts = np.searchsorted(self.rows[order], np.arange(1, len(self.organisms), dtype=self.rows.dtype))
        return dict(zip(self.organisms, np.split(self.columns[order], starts), strict=False))

    @classmethod
    def of_kos(cls, path: Path, format: str, genomes: Mapping[str, Collection[int]], **details: Any) -> Self:
        names = [name or genome_name(path.name) for name in genomes]
        rows = np.repeat(np.arange(len(names), dtype=np.int32), [len(held) for held in genomes.values()])
        return cls(path, format, names, rows, np.fromiter(chain(*genomes.values()), np.int32, len(rows)), **details)

    @classmethod
    def of_hyperedges(
        cls, path: Path, format: str, genomes: Mapping[str, Iterable[Iterable[str]]], **details: Any
    ) -> Self:
        seen: dict[Hyperedge, int] = {}
        positions = {
            name: {seen.setdefault(tuple(sorted(set(hyperedge))), len(seen)) for hyperedge in hyperedges if hyperedge}
            for name, hyperedges in genomes.items()
        }
        return cls.of_kos(path, format, positions, hyperedges=list(seen), **details)

    @classmethod
    def of_reactions(
        cls, path: Path, format: str, reactions: Sequence[Description], name: str = UNNAMED, **details: Any
    ) -> Self:
        hyperedges = [hyperedge for hyperedge, _, _ in reactions]
        return cls.of_hyperedges(path, format, {name: hyperedges}, descriptions=reactions, **details)


def ko_name(number: int) -> str:
    return f"K{number:05d}"
