"""The words that these sections share."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from hypertaxa.analysis.features import MODULE_PRESENT
from hypertaxa.cohort import Cohort
from hypertaxa.report.lettering import shortened
from hypertaxa.report.listing import Column, Listing
from hypertaxa.study.study import Study
from hypertaxa.wording import joined

KINDS = {"module": "Module", "ko": "KO", "hyperedge": "Hyperedge"}
WHEN_PRESENT = f"A module counts as present where at least {MODULE_PRESENT:.0%} of its steps were seen."
LONGEST_LABEL = 66  # On an axis.
_LONGEST_NAME = 130  # In a sentence or a table.


def member_noun(cohort: Cohort) -> str:
    """Organisms that are known only by their reactions may be models, and are not called genomes."""
    return "genome" if cohort.has_kos else "organism"


def feature_noun(cohort: Cohort) -> str:
    return "KO" if cohort.has_kos else "hyperedge"


def rows_of(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.to_dict("records")


def percent(share: float) -> str:
    """A share that is not quite none or all is never rounded to either.

    >>> [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)]
    ['0%', '<1%', '50%', '>99%', '100%']
    """
    text = f"{share:.0%}"
    if 0 < share < 1:
        return {"0%": "<1%", "100%": ">99%"}.get(text, text)
    return text


def explained(r2: float) -> str:
    """An adjusted R², which chance can take below 0."""
    return percent(max(r2, 0))


def permutation_p(p: float, permutations: int) -> str:
    """The least p that the permutations can give is a bound.

    >>> permutation_p(0.001, 999), permutation_p(0.257, 999)
    ('p ≤ 0.001', 'p = 0.26')
    """
    return f"p {'≤' if round(p * (permutations + 1)) <= 1 else '='} {p:.2g}"


def some_of(names: Sequence[str], most: int) -> str:
    """A list for a sentence, cut short.

    >>> some_of(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    rest = [f"{len(names) - most:,} more"] if len(names) > most else []
    return joined([*names[:most], *rest])


def short_name(kind: str, feature: str, name: str, longest: int = _LONGEST_NAME) -> str:
    """A feature as a sentence or an axis names it.

    >>> short_name("ko", "K00399", "mcrA; methyl-coenzyme M reductase alpha subunit [EC:2.8.4.1]")
    'mcrA, methyl-coenzyme M reductase alpha subunit (K00399)'
    >>> short_name("module", "M00567", "Methanogenesis, CO2 => methane")
    'Methanogenesis, CO2 → methane (M00567)'
    """
    if not name:
        return shortened(feature, longest)
    if kind == "hyperedge":
        return shortened(name, longest)
    if kind == "module":
        return f"{module_title(name, lambda title: len(title) <= longest)} ({feature})"
    symbols, _, description = name.split(" [EC:")[0].rpartition("; ")
    # KEGG's symbol for a gene that has none is its KO or its EC number.
    real = [symbol for symbol in symbols.split(", ") if symbol not in ("", feature) and not _is_ec_number(symbol)]
    return f"{shortened(', '.join([*real[:1], description]), longest)} ({feature})"


def named(row: dict[str, Any], longest: int = _LONGEST_NAME) -> str:
    """The `short_name` of a row of markers."""
    return short_name(row["kind"], row["feature"], row["name"], longest)


def _is_ec_number(symbol: str) -> bool:
    return symbol.startswith("E") and symbol.count(".") >= 2


def module_title(name: str, fits: Callable[[str], bool]) -> str:
    """A name that is too long loses its substrates. What is left must not pass for more than the module is.

    >>> module_title("Leucine biosynthesis, 2-oxoisovalerate => leucine", lambda title: len(title) < 40)
    'Leucine biosynthesis'
    >>> module_title("Methanogenesis, methylamine/dimethylamine => methane", lambda title: len(title) < 40)
    'Methanogenesis, … → methane'
    """
    title = name.replace("=>", "→")
    pathway = title.partition("→")[0].rpartition(", ")[0]
    if fits(title) or "→" not in title or not pathway:
        return title
    product = title.rpartition("→")[2].strip()
    if product.lower() in pathway.lower():
        return pathway
    return shorter if fits(shorter := f"{pathway}, … → {product}") else f"{pathway}…"


def marker_listings(
    name: str, markers: pd.DataFrame, kinds: list[str], chosen_by: str, more: Sequence[Column] = ()
) -> dict[str, Listing]:
    """For each kind, the features that tell the chosen group from the others. The keys are NAME_KIND."""
    return {
        f"{name}_{kind}": Listing(
            markers[markers["kind"] == kind],
            [
                Column("feature", KINDS[kind], "ids"),
                Column("name", "Name", "ids"),
                Column("inside", "In the group", "share", "The share of the group that has it"),
                Column("outside", "In the others", "share"),
                *more,
            ],
            {"group": chosen_by},
            page_size=8,
            empty=f"{KINDS[kind]}s: none is much commoner or rarer in this group than in the others.",
        )
        for kind in kinds
    }


def kinds_in(study: Study) -> list[str]:
    """The kinds of feature that the analyses speak of."""
    finest = "ko" if study.cohort.has_kos else "hyperedge"
    return ["module", finest] if "modules" in study.tables else [finest]
