"""Ranks, lineage strings, and the ways in which people say that a class is not known."""

import re

from hypertaxa.readers.table import MISSING, column_key

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_PREFIXES = dict(zip("dkpcofgst", RANKS, strict=True)) | {"sk": "domain"}
_UNPREFIXED = tuple(rank for rank in RANKS if rank != "kingdom")
_PREFIXED = re.compile(r"(?:(sk|[dkpcofgst])|D_\d+)?__(.*)", re.IGNORECASE | re.DOTALL)
_UNKNOWN = re.compile(
    r"(unclassified|unassigned|unidentified|uncultured|unknown|not[ _]assigned|no[ _]support)([\s_].*)?"
    r"|.*[\s_]unclassified|incertae[\s_]sedis|#(ref|value|name)[!?]",
    re.IGNORECASE,
)


def level_name(column: str) -> str:
    """Ranks have one spelling, so that `Phylum` in one file is `phylum` in the next. Other names stay as typed."""
    key = column_key(column)
    return key if key in RANKS else key.upper() if re.fullmatch(r"c\d", key) else column


def is_rank(level: str) -> bool:
    return level in RANKS or re.fullmatch(r"C\d", level) is not None


def in_order(levels: list[str]) -> list[str]:
    """Ranks coarsest first, then the other levels as they came."""
    ranks = sorted(filter(is_rank, levels), key=lambda rank: (RANKS.index(rank) if rank in RANKS else -1, rank))
    return ranks + [level for level in levels if not is_rank(level)]


def class_of(cell: str, level: str) -> str | None:
    if is_rank(level) and (prefixed := _PREFIXED.fullmatch(cell)):
        cell = prefixed[2].strip()
    # "None" is an answer for a treatment, but no phylum.
    is_missing = cell.lower() in MISSING or _UNKNOWN.fullmatch(cell) or (is_rank(level) and cell.lower() == "none")
    return None if is_missing else cell


def is_lineage(cell: str) -> bool:
    return re.match(r"(root\s*;\s*)?(sk|[dk]|D_0)__", cell, re.IGNORECASE) is not None


def parse_lineage(text: str) -> dict[str, str | None]:
    """`d__Bacteria;p__Bacillota;c__`, as GTDB and QIIME write it. Without prefixes, ranks go by position."""
    parts = [part.strip() for part in re.split(r"[;|]|,(?=\s*[a-z]__)", text.strip("; "))]
    parts = [part for part in parts if part.lower() not in ("root", "cellular organisms")]
    lineage: dict[str, str | None] = {}
    for position, part in enumerate(parts):
        prefixed = _PREFIXED.fullmatch(part)
        if prefixed and prefixed[1]:
            rank = _PREFIXES[prefixed[1].lower()]
            lineage[rank] = class_of(part, rank)
        elif position < len(_UNPREFIXED) and (name := class_of(part, _UNPREFIXED[position])):
            lineage[_UNPREFIXED[position]] = name
    species, genus = lineage.get("species"), lineage.get("genus")
    if species and genus and species.islower() and " " not in species:  # Greengenes gives the epithet alone.
        lineage["species"] = f"{genus} {species}"
    return lineage
