"""All that a user can say about how inputs are read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

    from hypertaxa.kegg.reference_map import ReferenceMap

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "Path | pd.DataFrame"
Sources: TypeAlias = "PathLike | pd.DataFrame | Iterable[PathLike | pd.DataFrame]"


@dataclass(frozen=True, eq=False, kw_only=True)
class ReadOptions:
    """The keywords of `hypertaxa.read`, which describes them. Each takes what its command-line option gives."""

    taxonomy: Sources | None = None
    metadata: Sources | None = None
    tree: PathLike | None = None
    kegg_map: PathLike | ReferenceMap | None = None
    levels: str | Iterable[str] | None = None
    skip_empty: bool = False
    gene_separator: str | None = None
    columns: Mapping[str, str] | Iterable[str] | None = None
    format: str | None = None
    min_completeness: float | None = None
    max_contamination: float | None = None

    @property
    def level_names(self) -> list[str] | None:
        names = self.levels.split(",") if isinstance(self.levels, str) else self.levels or ()
        return [name.strip() for name in names if name.strip()] or None

    @property
    def files(self) -> list[Path]:
        """The files that the options name. In a folder of genomes they are passed over."""
        sources = [*as_sources(self.taxonomy), *as_sources(self.metadata), *as_sources([self.tree, self.kegg_map])]
        return [source for source in sources if isinstance(source, Path)]


def as_list(given: Any) -> list[Any]:
    """None, one path or table, or several, as a list."""
    if isinstance(given, str | os.PathLike) or hasattr(given, "to_frame") or hasattr(given, "columns"):
        return [given]
    return [] if given is None else list(given)


def as_sources(given: Any) -> list[Source]:
    return [Path(item).expanduser() if isinstance(item, str | os.PathLike) else item for item in as_list(given)]
