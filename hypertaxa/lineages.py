"""Ranks, lineage strings, and the ways in which people say that a class is not known."""

import re
from collections.abc import Sequence

from hypertaxa.spreadsheet import MISSING, column_key

RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")
_PREFIXES = dict(zip("dkpcofgst", RANKS, strict=True)) | {"sk": "domain"}
_UNPREFIXED = tuple(rank for rank in RANKS if rank != "kingdom")
_PREFIXED = re.compile(r"(?:(sk|[a-z])|D_(\d+))?__(.*)", re.IGNORECASE | re.DOTALL)
_UNKNOWN = re.compile(
    r"(unclassified|unassigned|unidentified|uncultured|unknown|not[ _]assigned|no[ _]support)([\s_].*)?"
    r"|.*[\s_]unclassified|incertae[\s_]sedis|#(ref|value|name)[!?]",
    re.IGNORECASE,
)
_SUPPORT = re.compile(r"(: [01]\.\d+|(?<=\S)\(\d{1,3}\))$")  # As CAT and mothur write it after a class.
# The codes of nomenclature fix these endings.
_ENDINGS = {
    "domain": re.compile(r"Bacteria|Archaea|Eukaryota|Eukarya|Viruses", re.IGNORECASE),
    "phylum": re.compile(r"(Candidatus )?(?!Eukaryota)[A-Z][a-z]+ota(_[A-Z]+)?"),
    "order": re.compile(r"(Candidatus )?[A-Z][a-z]+ales(_[A-Z]+)?"),
    "family": re.compile(r"(Candidatus )?[A-Z][a-z]+aceae(_[A-Z]+)?"),
}
_LATIN_NAME = re.compile(r"(Candidatus )?[A-Z][a-z]{5,}( [a-z]+)?")  # Unlike a placeholder such as UBA1234.
_BINOMIAL = re.compile(r"(Candidatus )?(?!Candidatus)[A-Z][a-z]+ (?!group|clade|complex|cluster)[a-z]+")
# What NCBI puts between the ranks: clades, species groups, suborders, and kingdoms such as Bacillati.
_BETWEEN_RANKS = re.compile(
    r".* (group|complex|cluster|subdivisions|incertae sedis|candidate phyla|samples)|[A-Z][a-z]+(ati|ineae)"
)


def level_name(column: str) -> str:
    """Ranks have one spelling, so that `Phylum` in one file is `phylum` in the next. Other names stay as typed."""
    key = column_key(column)
    if key == "superkingdom":
        return "domain"
    if key in RANKS:
        return key
    return key.upper() if re.fullmatch(r"c\d", key) else column


def is_rank(level: str) -> bool:
    return level in RANKS or re.fullmatch(r"C\d", level) is not None


def in_order(levels: list[str]) -> list[str]:
    """Ranks coarsest first, then the other levels as they came."""
    ranks = sorted(filter(is_rank, levels), key=lambda rank: (RANKS.index(rank) if rank in RANKS else -1, rank))
    return ranks + [level for level in levels if not is_rank(level)]


def class_of(cell: str, level: str) -> str | None:
    """The class that a cell names, or None if it says that the class is not known."""
    if level in RANKS:
        cell = _SUPPORT.sub("", cell)
    if is_rank(level) and (prefixed := _PREFIXED.fullmatch(cell)):
        cell = prefixed[3].strip()
    # "None" is an answer for a treatment, but no phylum.
    is_missing = cell.lower() in MISSING or _UNKNOWN.fullmatch(cell) or (is_rank(level) and cell.lower() == "none")
    return None if is_missing else cell


def is_lineage(cell: str) -> bool:
    """Whether a cell starts as a lineage with rank prefixes does. CheckM's `k__Bacteria (UID203)` is a marker set."""
    return re.match(r"(root\s*;\s*)?(sk|[dk]|D_0)__(?!.*\(UID\d+\))", cell, re.IGNORECASE) is not None


def parse_lineage(text: str) -> tuple[dict[str, str | None], bool]:
    """The classes of `d__Bacteria;p__Bacillota;c__`, by rank, and whether the rank of every part was certain."""
    parts = [part.strip() for part in re.split(r"[;|]|,(?=\s*[a-z]__)", text.strip("; "))]
    parts = [part for part in parts if part.lower() not in ("root", "cellular organisms")]
    prefixes = [
        prefixed[1].lower() if (prefixed := _PREFIXED.fullmatch(part)) and prefixed[1] else "" for part in parts
    ]
    if any(prefixes):
        ranked = {_PREFIXES[prefix]: part for prefix, part in zip(prefixes, parts, strict=True) if prefix in _PREFIXES}
        is_certain = True
    else:
        ranked, is_certain = _ranked([class_of(part, "species") or "" for part in parts])
    lineage = {rank: class_of(part, rank) for rank, part in ranked.items()}
    species = lineage.get("species")
    genus = lineage.get("genus")
    if species and genus and species.islower() and " " not in species:  # Greengenes gives the epithet alone.
        lineage["species"] = f"{genus} {species}"
    return lineage, is_certain


def _ranked(names: list[str]) -> tuple[dict[str, str], bool]:
    """Rank names by position where nothing speaks against it. Otherwise keep those whose ending tells their rank."""
    without_clades = [name for name in names if not _BETWEEN_RANKS.fullmatch(name)]
    for candidate in (names, without_clades):
        if _fits_the_ranks(candidate):
            return {rank: name for rank, name in zip(_UNPREFIXED, candidate, strict=False) if name}, True
    by_ending = {rank: list(filter(ending.fullmatch, names)) for rank, ending in _ENDINGS.items()}
    return {rank: found[0] for rank, found in by_ending.items() if len(found) == 1}, False


def _fits_the_ranks(names: Sequence[str]) -> bool:
    """Whether nothing speaks against the first name being a domain, the second a phylum, and so on."""
    ranked = dict(zip(_UNPREFIXED, names, strict=False))
    species = ranked.get("species", "")
    has_binomial = " " in species and not _BETWEEN_RANKS.fullmatch(species)
    # A eukaryote's lineage has any number of clades, so only a whole one shows its ranks.
    needs_binomial = "strain" in ranked or (len(names) > 1 and names[0].startswith("Eukary"))
    has_taxon_ids = any(name.isdecimal() for name in names[:2])
    has_high_clade = any(map(_BETWEEN_RANKS.fullmatch, names[1:3]))
    if len(names) > len(_UNPREFIXED) or (needs_binomial and not has_binomial) or has_taxon_ids or has_high_clade:
        return False
    if _BETWEEN_RANKS.fullmatch(species) or (_LATIN_NAME.fullmatch(species) and not has_binomial):
        return False
    for rank, name in ranked.items():
        if _BINOMIAL.fullmatch(name) and rank not in ("species", "strain"):
            return False
        rank_by_ending = next((other for other, ending in _ENDINGS.items() if ending.fullmatch(name)), None)
        needs_its_ending = rank in ("domain", "order", "family") and _LATIN_NAME.fullmatch(name)
        if rank_by_ending != rank and (rank_by_ending or needs_its_ending):
            return False
    return True
