"""Parsers of the text that KEGG's REST API sends. They pass over what they do not know; the crawl judges the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hypertaxa.kegg.content import LEVELS, Lineage
from hypertaxa.kegg.grammar import Module
from hypertaxa.lineages import class_of

END_OF_ENTRY = "///"
NOT_ORGANISMS = frozenset({"AG", "VG"})  # The addendum's and the viruses' genes.

_GENOME = re.compile(r"^(?:gn:)?T\d+\t([a-z][a-z0-9]{2,})(?:, [^;\n]*)?; *(.*?)\s*$", re.MULTILINE)
_MARKUP = re.compile(r"</?(?:a|b|i)\b[^>]*>")
_COUNT = re.compile(r"\s*\(\d+\)$")
_FIELD = re.compile(r"\n([A-Z_]+) ")
_HOLDER = re.compile(r"\n +([A-Z][A-Z0-9]+):")
_ORGANISM = re.compile(r"[a-z][a-z0-9]{2,}  ")  # A code and a name. No class has two spaces in a row.
_MODULE_FIELDS = ("NAME", "CLASS", "DEFINITION")
_ROW = re.compile(r"^(?:\w+:)?([^\t\n]+)\t(.*\S)", re.MULTILINE)


@dataclass(frozen=True)
class KoEntry:
    id: str
    holders: list[str]  # The codes of the organisms that have the KO, in capitals.
    fields: tuple[str, ...]


def parse_genomes(text: str) -> dict[str, str]:
    """`list/genome`: each organism's name by its code. Viruses and metagenomes have no code."""
    return dict(_GENOME.findall(text))


def parse_lineages(text: str) -> dict[str, Lineage]:
    """`get/br:br08601`: each organism's classes. A line's first letter is its depth.

    Organisms are usually at depth E. One that is listed higher up has only the classes above it.
    """
    lineages: dict[str, Lineage] = {}
    classes: list[str | None] = [None] * len(LEVELS)
    for line in text.splitlines():
        if not line[:1].isupper():
            continue
        depth = ord(line[0]) - ord("A")
        label = _MARKUP.sub("", line[1:]).strip()
        classes[depth:] = [None] * (len(LEVELS) - depth)
        if _ORGANISM.match(label) or (depth >= len(LEVELS) and label):
            lineages.setdefault(label.split()[0], tuple(classes))
        elif depth < len(LEVELS):
            classes[depth] = class_of(_COUNT.sub("", label), LEVELS[depth])
    return lineages


def parse_ko_entries(text: str) -> Iterator[KoEntry]:
    """`get/K00001+K00002+…`."""
    for key, fields in _entries(text, "K"):
        holders = [code for code in _HOLDER.findall("\n " + fields.get("GENES", "")) if code not in NOT_ORGANISMS]
        yield KoEntry(key, holders, tuple(fields))


def parse_module_entries(text: str) -> Iterator[Module]:
    """`get/M00001+M00002+…`. The lines of a definition are successive steps."""
    for key, fields in _entries(text, "M"):
        name, category, definition = (" ".join(fields.get(field, "").split()) for field in _MODULE_FIELDS)
        yield Module(key, name, category, definition)


def _entries(text: str, letter: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each entry's id and fields. A field starts in the first column, and its further lines are indented."""
    for entry in ("\n" + text).split(f"\n{END_OF_ENTRY}"):
        _, *parts = _FIELD.split(entry)
        fields = dict(zip(parts[::2], parts[1::2], strict=True))
        if key := re.match(rf"\s*({letter}\d{{5}})\b", fields.get("ENTRY", "")):
            yield key[1], fields


def parse_list(text: str) -> dict[str, str]:
    """`list/ko` and its like: each entry's description, by its bare id."""
    return dict(_ROW.findall(text))


def parse_names(text: str) -> dict[str, str]:
    """`list/compound` and its like: the first of each entry's names, by its bare id."""
    return {entry: names.split("; ")[0] for entry, names in parse_list(text).items()}


def parse_links(text: str) -> list[tuple[str, str]]:
    """`link/ko/eco` and its like: pairs of bare ids."""
    return [(source, target.rpartition(":")[2]) for source, target in _ROW.findall(text)]


def excerpt(text: str) -> str:
    """The start of a reply, for a message that says what KEGG sent."""
    return repr(text[:100] + "…" * (len(text) > 100)) if text else "(nothing)"
