"""The parameters of a study. Prefect stores and shows them, so they hold no credentials."""

import shlex
import tomllib
from pathlib import Path, PurePath
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from hypertaxa.errors import InputError
from hypertaxa.readers.options import ReadOptions

_FLAGS = {"kegg_map": "--map", "simulated": "--organisms", "columns": "--column"}
_NOT_IN_THE_COMMAND = {"inputs", "scheduler", "workers", "overwrite", "previous"}
_PATHS = {"inputs", "taxonomy", "metadata", "tree", "kegg_map", "distances", "config", "out"}


class StudyOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: list[str] = []
    simulated: int | None = None  # The size of a simulated cohort, studied in place of inputs.
    taxonomy: list[str] = []
    metadata: list[str] = []
    tree: str | None = None
    kegg_map: str | None = None
    levels: str | None = None
    skip_empty: bool = False
    gene_separator: str | None = None
    columns: list[str] = []
    format: str | None = None
    min_completeness: float | None = None
    max_contamination: float | None = None
    methods: list[str] = []  # All that apply, if empty.
    distances: dict[str, str] = {}  # The files of the user's own matrices, by name.
    by: str | None = None
    groups: int | None = None
    config: str | None = None
    seed: int = 0
    min_class_size: dict[str, int] = {}
    resamples: int | None = None
    tune: int = 0
    distances_only: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"
    out: str = "results"
    overwrite: bool = False
    previous: str | None = None  # The folder of an earlier study, which the report compares this one with.
    scheduler: str | None = None
    workers: int | None = None
    tile_size: int = 1024

    def check(self) -> None:
        """Refuse what is wrong, as far as can be told without reading the inputs."""
        from hypertaxa.methods import METHODS
        from storage.store import Store

        self.configured()
        Store(self.out)
        if self.tune and "graph2vec" not in (self.chosen_methods() or METHODS):
            raise InputError("--tune searches the parameters of graph2vec, which is not among --methods.")
        self.chosen_methods()
        if taken := [name for name in self.distances if name in METHODS]:
            raise InputError(f"There is already a method called {taken[0]}. Give your distances another name.")
        if self.scheduler:
            from tasks.cluster.connection import check_address

            check_address(self.scheduler)
            if self.workers:
                raise InputError("--workers sizes the local cluster, and --scheduler uses another. Give one of them.")

    def reading(self) -> ReadOptions:
        return ReadOptions.among(self.model_dump())

    def input_paths(self) -> list[str]:
        """Of all that the study reads."""
        single = filter(None, [self.tree, self.kegg_map, self.config])
        return [*self.inputs, *self.taxonomy, *self.metadata, *self.distances.values(), *single]

    def chosen_methods(self) -> tuple[str, ...]:
        """In the registry's order, so that the order in which they are typed changes nothing. Empty for all."""
        from hypertaxa.methods import METHODS, find_method

        names = [name.strip() for item in self.methods for name in item.split(",") if name.strip()]
        chosen = set() if names == ["all"] else {find_method(name).name for name in names}
        return tuple(name for name in METHODS if name in chosen)

    def configured(self) -> dict[str, dict[str, Any]]:
        """By method, the parameters that the TOML file sets."""
        from hypertaxa.methods import find_method, validated

        try:
            given = tomllib.loads(Path(self.config).read_text(encoding="utf-8-sig")) if self.config else {}
            if loose := [name for name, table in given.items() if not isinstance(table, dict)]:
                raise InputError(f"{loose[0]} must stand under a method's name, such as [graph2vec].")
            for name, table in given.items():
                validated(find_method(name), table)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.config}: {getattr(error, 'strerror', None) or error}") from None
        return {find_method(name).name: table for name, table in given.items()}

    def key(self) -> str:
        """Of the settings and of every version that decides the results. The cohort is no part of it."""
        from hypertaxa.methods import METHODS, validated
        from storage.store import key_of
        from storage.study.keys import code_versions

        configured = self.configured()
        methods = {
            name: [method.identity, method.representation.version, dict(validated(method, configured.get(name, {})))]
            for name, method in METHODS.items()
            if name in (self.chosen_methods() or METHODS)
        }
        no_part = {"methods", "config", "out", "tile_size", "device", *_NOT_IN_THE_COMMAND}
        return key_of(methods, self.model_dump(exclude=no_part), code_versions())

    def command(self, verb: str = "run", *, paths: bool = True) -> str:
        """The command that repeats this study. Without `paths`, it has only the names of files, and can be shared."""

        def shown(option: str, value: Any) -> str:
            return str(value) if paths or option not in _PATHS else _file_name(value)

        words = ["hypertaxa", "demo" if self.simulated else verb, *(shown("inputs", item) for item in self.inputs)]
        for option, value in self.model_dump(exclude_defaults=True, exclude=_NOT_IN_THE_COMMAND).items():
            flag = _FLAGS.get(option, f"--{option.replace('_', '-')}")
            if value is True:
                words.append(flag)
            elif option == "methods":
                words += [flag, ",".join(self.chosen_methods()) or "all"]
            elif isinstance(value, dict):
                words += [word for name, item in value.items() for word in (flag, f"{name}={shown(option, item)}")]
            else:
                items = value if isinstance(value, list) else [value]
                words += [word for item in items for word in (flag, shown(option, item))]
        return shlex.join(words)


def _file_name(path: str) -> str:
    name = PurePath(path).name
    return name if name not in ("", "..") else Path(path).resolve().name
