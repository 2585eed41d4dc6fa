"""All that a user can say about how inputs are read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from hypertaxa.errors import InputError, listed

if TYPE_CHECKING:
    import pandas as pd

    from hypertaxa.kegg.reference_map import ReferenceMap

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "Path | pd.DataFrame"
Sources: TypeAlias = "PathLike | pd.DataFrame | Iterable[PathLike | pd.DataFrame]"

ROLES = ("genome", "gene", "ko", "count", "ignore", "lineage", "completeness", "contamination")


class Choice(NamedTuple):
    """One `--column ROLE=NAME`."""

    role: str
    column: str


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
    columns: Mapping[str, str | Iterable[str]] | Iterable[str] | None = None
    format: str | None = None
    min_completeness: float | None = None
    max_contamination: float | None = None

    @classmethod
    def among(cls, parameters: Mapping[str, Any]) -> ReadOptions:
        """From those of a command's parameters that have the names of these fields."""
        return cls(**{name: value for name, value in parameters.items() if name in cls.__dataclass_fields__})

    def __post_init__(self) -> None:
        if (percent := self.min_completeness) and not 1 < percent <= 100:
            raise InputError(f"--min-completeness is in percent, such as 90, and cannot be {percent:g}.")

    @cached_property
    def level_names(self) -> list[str] | None:
        names = self.levels.split(",") if isinstance(self.levels, str) else self.levels or ()
        return [name.strip() for name in names if name.strip()] or None

    @cached_property
    def choices(self) -> tuple[Choice, ...]:
        texts = as_list(self.columns)
        if isinstance(self.columns, Mapping):
            texts = [f"{role}={name}" for role, names in self.columns.items() for name in as_list(names)]
        choices = []
        for text in texts:
            role, _, column = (part.strip() for part in text.partition("="))
            if role.lower() not in ROLES or not column:
                raise InputError(f"--column {text} must be ROLE=NAME, where ROLE is one of {listed(ROLES)}.")
            choices.append(Choice(role.lower(), column))
        return tuple(choices)

    @property
    def files(self) -> list[Path]:
        """The files that the options name. In a folder of genomes they are passed over."""
        sources = [*as_sources(self.taxonomy), *as_sources(self.metadata), *as_sources([self.tree, self.kegg_map])]
        return [source for source in sources if isinstance(source, Path)]


def as_list(given: Any) -> list[Any]:
    """None, one path or table, or several, as a list."""
    if isinstance(given, str | int | os.PathLike) or hasattr(given, "reset_index"):
        return [given]
    return [] if given is None else list(given)


def as_sources(given: Any) -> list[Source]:
    return [Path(item).expanduser() if isinstance(item, str | os.PathLike) else item for item in as_list(given)]
