"""Parsers of the text that KEGG's REST API sends. They pass over what they do not know; the crawl judges the rest."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hypertaxa.kegg.content import LEVELS, Lineage
from hypertaxa.readers.lineages import class_of

NOT_ORGANISMS = frozenset({"AG", "VG"})  # The addendum's and the viruses' genes.

_GENOME = re.compile(r"^(?:gn:)?T\d+\t([a-z][a-z0-9]{2,})(?:, [^;\n]*)?; *(.*?)\s*$", re.MULTILINE)
_MARKUP = re.compile(r"</?(?:a|b|i)\b[^>]*>")
_COUNT = re.compile(r"\s*\(\d+\)$")
_FIELD = re.compile(r"\n([A-Z_]+) ")
_HOLDER = re.compile(r"\n +([A-Z][A-Z0-9]+):")
_PATHWAY = re.compile(r"\b(?:map|ko)(\d{5}) +(.*\S)")
_ROW = re.compile(r"^(?:\w+:)?([^\t\n]+)\t(.*\S)", re.MULTILINE)


@dataclass(frozen=True)
class KoEntry:
    ko: str
    name: str
    pathways: dict[str, str]
    holders: list[str]  # The codes of the organisms that have the KO, in capitals.
    fields: tuple[str, ...]


def parse_genomes(text: str) -> dict[str, str]:
    """`list/genome`: each organism's name by its code. Viruses and metagenomes have no code."""
    return dict(_GENOME.findall(text))


def parse_lineages(text: str) -> dict[str, Lineage]:
    """`get/br:br08601`: each organism's classes. A line's first letter is its depth, and E is an organism."""
    lineages: dict[str, Lineage] = {}
    classes: list[str | None] = [None] * len(LEVELS)
    for line in text.splitlines():
        label = _MARKUP.sub("", line[1:]).strip()
        if line.startswith("E") and label:
            lineages.setdefault(label.split()[0], tuple(classes))
        elif line.startswith(("A", "B", "C", "D")):
            depth = "ABCD".index(line[0])
            classes[depth:] = [class_of(_COUNT.sub("", label), LEVELS[depth])] + [None] * (len(LEVELS) - depth - 1)
    return lineages


def parse_ko_entries(text: str) -> Iterator[KoEntry]:
    """`get/K00001+K00002+…`. A field starts in the first column, and its further lines are indented."""
    for entry in ("\n" + text).split("\n///"):
        _, *parts = _FIELD.split(entry)
        fields = dict(zip(parts[::2], parts[1::2], strict=True))
        if ko := re.match(r"\s*(K\d{5})\b", fields.get("ENTRY", "")):
            yield KoEntry(
                ko=ko[1],
                name=" ".join(fields.get("NAME", "").split()),
                pathways={f"map{number}": name for number, name in _PATHWAY.findall(fields.get("PATHWAY", ""))},
                holders=[
                    code for code in _HOLDER.findall("\n " + fields.get("GENES", "")) if code not in NOT_ORGANISMS
                ],
                fields=tuple(fields),
            )


def parse_names(text: str) -> dict[str, str]:
    """`list/compound` and its like: the first of each entry's names, by its bare id."""
    return {entry: names.split("; ")[0] for entry, names in _ROW.findall(text)}


def parse_links(text: str) -> list[tuple[str, str]]:
    """`link/ko/eco` and its like: pairs of bare ids."""
    return [(source, target.rpartition(":")[2]) for source, target in _ROW.findall(text)]


def excerpt(text: str) -> str:
    """The start of a reply, for a message that says what KEGG sent."""
    return repr(text[:100] + "…" * (len(text) > 100)) if text else "(nothing)"
