"""The parameters of a study. Prefect stores and shows them, so they hold no credentials."""

import shlex
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict

from hypertaxa.errors import InputError

if TYPE_CHECKING:
    from hypertaxa.methods.method import Parameters

_FLAGS = {"kegg_map": "--map", "simulated": "--organisms"}
_NO_PART_IN_RESULTS = {"scheduler", "workers", "tile_size"}


class StudyOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: list[str] = []
    simulated: int | None = None  # The size of a simulated cohort, studied in place of inputs.
    taxonomy: list[str] = []
    kegg_map: str | None = None
    levels: str | None = None
    skip_empty: bool = False
    gene_separator: str | None = None
    methods: list[str] = []  # All, if empty.
    config: str | None = None
    seed: int = 0
    min_class_size: dict[str, int] = {}
    resamples: int | None = None
    tune: int = 0
    distances_only: bool = False
    device: Literal["auto", "cpu", "cuda"] = "auto"
    out: str = "results"
    scheduler: str | None = None
    workers: int | None = None
    tile_size: int = 1024

    def check(self) -> None:
        """Refuse what is wrong, as far as can be told without reading the inputs."""
        from storage.store import Store
        from tasks.cluster.connection import check_address

        self.parameters()
        Store(self.out)
        if "graph2vec" not in self.chosen_methods() and self.tune:
            raise InputError("--tune searches the parameters of graph2vec, which is not among --methods.")
        if self.scheduler:
            check_address(self.scheduler)
            if self.workers:
                raise InputError("--workers sizes the local cluster, and --scheduler uses another. Give one of them.")

    def chosen_methods(self) -> tuple[str, ...]:
        """In the registry's order, so that the order in which they are typed changes nothing."""
        from hypertaxa.methods import METHODS, find_method

        names = [name.strip() for item in self.methods for name in item.split(",") if name.strip()]
        chosen = set(METHODS) if not names or names == ["all"] else {find_method(name).name for name in names}
        return tuple(name for name in METHODS if name in chosen)

    def parameters(self) -> dict[str, "Parameters"]:
        """Of every method: its defaults, and what the TOML file sets under its name."""
        from hypertaxa.methods import METHODS, find_method, validated

        try:
            given = tomllib.loads(Path(self.config).read_text(encoding="utf-8-sig")) if self.config else {}
            if loose := [name for name, table in given.items() if not isinstance(table, dict)]:
                raise InputError(f"{loose[0]} must stand under a method's name, such as [graph2vec].")
            given = {find_method(name).name: table for name, table in given.items()}
            return {name: validated(method, given.get(name, {})) for name, method in METHODS.items()}
        except (OSError, ValueError) as error:
            raise InputError(f"{self.config}: {getattr(error, 'strerror', None) or error}") from None

    def command(self) -> str:
        """The command that repeats this study."""
        words = ["hypertaxa", "demo" if self.simulated else "run", *self.inputs]
        for name, value in self.model_dump(exclude_defaults=True, exclude={"inputs", *_NO_PART_IN_RESULTS}).items():
            if isinstance(value, dict):
                value = [f"{level}={size}" for level, size in value.items()]
            elif name == "methods":
                value = ",".join(self.chosen_methods())
            flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
            for item in value if isinstance(value, list) else [value]:
                words += [flag] if item is True else [flag, str(item)]
        return shlex.join(words)
