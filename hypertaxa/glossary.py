"""What KEGG says of KOs and modules, whichever organisms have them."""

from dataclasses import dataclass, field

import pandas as pd


def _empty(index: str, *columns: str) -> pd.DataFrame:
    return pd.DataFrame(index=pd.Index([], dtype=object, name=index), columns=list(columns), dtype=object)


@dataclass(frozen=True, eq=False, repr=False)
class Glossary:
    """Both tables hold text, and are empty where the workspace has no KEGG snapshot.

    `kos` is indexed by KO, with `name` and `pathways`. `modules` is indexed by module, with `name`, `category` and
    `definition`. A category is KEGG's CLASS, such as "Pathway modules; Energy metabolism; Methane metabolism".
    """

    kos: pd.DataFrame = field(default_factory=lambda: _empty("ko", "name", "pathways"))
    modules: pd.DataFrame = field(default_factory=lambda: _empty("module", "name", "category", "definition"))

    def __repr__(self) -> str:
        return f"Glossary({len(self.kos):,} KOs, {len(self.modules):,} modules)"
