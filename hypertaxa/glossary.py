"""What KEGG says of KOs and modules, whichever organisms have them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

HOW_TO_GET = "`hypertaxa refresh --map-only` fetches KEGG's modules and the names of its KOs."

_KO_COLUMNS = ("ko", "name", "pathways")
_MODULE_COLUMNS = ("module", "name", "category", "definition")


def _frame(rows: Iterable[Sequence[str]], columns: Sequence[str]) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=list(columns), dtype=object)
    return frame.set_index(pd.Index(frame.pop(columns[0]), dtype=object))


@dataclass(frozen=True, eq=False, repr=False)
class Glossary:
    """Both tables hold text, and are empty where the workspace has no KEGG snapshot.

    `kos` is indexed by KO, with `name` and `pathways`. `modules` is indexed by module, with `name`, `category` and
    `definition`. A category is KEGG's CLASS, such as "Pathway modules; Energy metabolism; Methane metabolism".
    """

    kos: pd.DataFrame = field(default_factory=lambda: _frame((), _KO_COLUMNS))
    modules: pd.DataFrame = field(default_factory=lambda: _frame((), _MODULE_COLUMNS))

    def __repr__(self) -> str:
        return f"Glossary({len(self.kos):,} KOs, {len(self.modules):,} modules)"

    @classmethod
    def from_rows(cls, kos: Iterable[Sequence[str]] = (), modules: Iterable[Sequence[str]] = ()) -> Glossary:
        """From rows of (ko, name, pathways), and of (module, name, category, definition)."""
        return cls(_frame(kos, _KO_COLUMNS), _frame(modules, _MODULE_COLUMNS))
