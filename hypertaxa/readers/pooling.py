"""Noticing that a file which was read as one genome pools several. Gene ids alone cannot tell bins from contigs."""

import math
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable

from hypertaxa.errors import listed
from hypertaxa.readers.files import tidy

# Genes that a prokaryote has once, and that lie all over its chromosome. The usual ribosomal proteins would not do:
# they share an operon, which one stray contig doubles, and a eukaryote has further sets for its organelles.
_BACTERIAL_MARKERS = (
    "K02313 K02314 K02338 K02341 K02860 K03040 K03043 K03046 K03070 K03545 K03550 K03551 K03625 K03664 K03977 K06187"
)
_ARCHAEAL_MARKERS = "K02322 K02323 K03041 K03047 K03049 K03051 K03053 K03056 K03058 K03059 K04800 K07558 K07572 K07732"
_SHARED_MARKERS = "K02316 K02600 K02601 K03702 K03703 K09903"
MARKERS = frozenset(int(ko[1:]) for ko in f"{_BACTERIAL_MARKERS} {_ARCHAEAL_MARKERS} {_SHARED_MARKERS}".split())
_LEAST_REPEATED = 5
_LEAST_SHARE_REPEATED = 1 / 3  # Of the markers that are found. Two genomes that are each half complete give this.
_LEAST_MARKERS_OF_A_GENOME = 3  # On average. A contig seldom has as many.
_NEIGHBOURING_NUMBERS = 10  # Locus tags often count in fives.
_USUAL_SEPARATORS = ("|", "__", "_")
_OTHER_SEPARATOR = re.compile(r"[A-Za-z]{3,}|k\d+_|[-:.~@]")  # `k141_` starts MEGAHIT's contigs.

MarkerGene = tuple[str, int]  # A gene's id, and the number of its KO.


def prefix_of(gene: str, separator: str) -> str:
    """What a gene's id has before the separator, or nothing if it has no separator.

    >>> prefix_of("Bin_10-scaffold_3_1", "scaffold"), prefix_of("gene7", "_")
    ('Bin_10', '')
    """
    prefix, found, _ = gene.partition(separator)
    return tidy(prefix.rstrip("-_.|:")) if found else ""


def has_repeated_markers(kos: Iterable[int]) -> bool:
    """Whether these KOs, one for each gene, are too many for one genome."""
    copies = Counter(ko for ko in kos if ko in MARKERS)
    repeated = sum(count > 1 for count in copies.values())
    return repeated >= max(_LEAST_REPEATED, _LEAST_SHARE_REPEATED * len(copies))


def notes_on_pooling(hits: Collection[MarkerGene]) -> list[str]:
    """For a file that was read as one genome. `hits` are those to the markers."""
    genes = _without_fragments(hits)
    kos = [ko for _, ko in genes]
    if not has_repeated_markers(kos):
        return []
    finding = (
        "it was read as one genome, but seems to hold several: genes that a genome has once are in it "
        f"{len(kos) / len(set(kos)):.1f} times on average."
    )
    if separator := _best_separator(genes):
        names = sorted({prefix_of(gene, separator) for gene, _ in genes})
        remedy = f"Give --gene-separator {shlex.quote(separator)} to read it as {listed(names, 3)}."
        return [f"{finding} {remedy} That splits every file: if others hold one genome each, divide this one yourself."]
    return [f"{finding} Unless it is a metagenome or a contaminated bin, give a file for each, or --gene-separator."]


def _without_fragments(hits: Collection[MarkerGene]) -> list[MarkerGene]:
    """A frameshift breaks a gene into pieces with consecutive numbers, which are one copy."""
    numbered = []
    for gene, ko in hits:
        stem = gene.rstrip("0123456789")
        numbered.append((ko, stem, float(gene[len(stem) :] or 0), gene))
    genes = []
    last_number: dict[tuple[int, str], float] = {}
    for ko, stem, number, gene in sorted(numbered):
        if number - last_number.get((ko, stem), -math.inf) > _NEIGHBOURING_NUMBERS:
            genes.append((gene, ko))
        last_number[ko, stem] = number
    return genes


def _best_separator(genes: Collection[MarkerGene]) -> str | None:
    """The one that leaves the fewest markers repeated within a genome, without cutting genomes into contigs."""
    first_gene = min(genes)[0]
    unrepeated = {}
    for separator in dict.fromkeys([*_USUAL_SEPARATORS, *_OTHER_SEPARATOR.findall(first_gene)]):
        kos_by_genome: dict[str, list[int]] = {}
        for gene, ko in genes:
            kos_by_genome.setdefault(prefix_of(gene, separator), []).append(ko)
        names_every_gene = "" not in kos_by_genome
        gives_contigs = len(genes) < _LEAST_MARKERS_OF_A_GENOME * len(kos_by_genome)
        if names_every_gene and not gives_contigs and not any(map(has_repeated_markers, kos_by_genome.values())):
            unrepeated[separator] = sum(len(set(kos)) for kos in kos_by_genome.values())
    return max(unrepeated, key=unrepeated.__getitem__, default=None)
