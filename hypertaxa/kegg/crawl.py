"""The steps of reading KEGG. Each refuses a reply that it cannot understand, and says what it saw.

A KO's entry names every organism that has it. So the map's KOs, ten to a request, give all of KEGG in a few
hundred requests, where each organism's own map would take twelve thousand.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg import replies
from hypertaxa.kegg.content import LEVELS, Content, Lineage
from hypertaxa.kegg.names import Names
from hypertaxa.kegg.reference_map import ReferenceMap, parse_kgml
from hypertaxa.kegg.replies import KoEntry, excerpt
from hypertaxa.kegg.rest import Client
from hypertaxa.kegg.service import Implausible

ENTRIES_PER_REQUEST = 10
MOST_MISSING_KOS = 40
ENTRIES_UNTIL_GENES_ARE_DUE = 500

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Organisms:
    names: Mapping[str, str] = field(default_factory=dict)
    lineages: Mapping[str, Lineage] = field(default_factory=dict)


@dataclass
class Orthologs:
    """Who has each KO of the map, as positions among the organisms that were asked for."""

    holders: dict[str, NDArray[np.int32]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    pathways: dict[str, tuple[str, ...]] = field(default_factory=dict)
    pathway_names: dict[str, str] = field(default_factory=dict)


def read_organisms(client: Client) -> Organisms:
    text = client.get("list/genome")
    if not (names := replies.parse_genomes(text)):
        raise Implausible(f"list/genome has no line like 'T01001\\thsa; Homo sapiens'. It begins {excerpt(text)}.")
    text = client.get("get/br:br08601")
    lineages = {code: lineage for code, lineage in replies.parse_lineages(text).items() if code in names}
    for depth, level in enumerate(LEVELS):
        classified = sum(lineage[depth] is not None for lineage in lineages.values())
        if classified < len(names) / 2:
            raise Implausible(
                f"br08601 gives a class at {level} to {classified:,} of the {len(names):,} organisms. "
                f"It begins {excerpt(text)}."
            )
    return Organisms(names, lineages)


def read_map(client: Client) -> ReferenceMap:
    reference_map = read_kgml(client, "ko")
    if reference_map is None or not reference_map.kos:
        seen = "is missing" if reference_map is None else f"has {len(reference_map.elements):,} reactions and no KO"
        raise Implausible(f"The map ko01100 {seen}.")
    return reference_map


def read_kgml(client: Client, organism: str) -> ReferenceMap | None:
    path = f"get/{organism}01100/kgml"
    text = client.get(path, ending="</pathway>")
    try:
        return parse_kgml(text.encode(), path) if text else None
    except InputError as error:
        raise Implausible(f"{path} is not KGML. It begins {excerpt(text)}.") from error


def read_names(client: Client, reference_map: ReferenceMap) -> dict[str, str]:
    """The names of the map's compounds, glycans and reactions, by the ids that the map uses."""
    ids = {key for element in reference_map.elements for key in (*element.hyperedge, *element.reactions)}
    names: dict[str, str] = {}
    for database, prefix in (("compound", "cpd:"), ("glycan", "gl:"), ("reaction", "R")):
        if wanted := [key for key in ids if key.startswith(prefix)]:
            text = client.get(f"list/{database}")
            known = replies.parse_names(text)
            found = {key: known[bare] for key in wanted if (bare := key.rpartition(":")[2]) in known}
            if not found:
                raise Implausible(f"list/{database} names no {database} of the map. It begins {excerpt(text)}.")
            names |= found
    return names


def read_orthologs(client: Client, kos: Sequence[str], organisms: Sequence[str], progress: Progress) -> Orthologs:
    """Ask by KO or by organism, whichever takes fewer requests. KEGG has one set of assignments behind both."""
    read = _read_by_organism if len(organisms) < len(_batches(kos)) else _read_by_ko
    return read(client, kos, organisms, progress)


def assemble(
    reference_map: ReferenceMap, chosen: Sequence[str], known: Organisms, orthologs: Orthologs, names: Mapping[str, str]
) -> Content:
    columns = [orthologs.holders.get(ko, np.empty(0, np.int32)) for ko in reference_map.kos]
    indices, indptr = np.concatenate(columns), np.cumsum([0, *map(len, columns)], dtype=np.int32)
    by_ko = csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(columns), len(chosen)))
    ko_sets = by_ko.T.tocsr()
    ko_sets.sum_duplicates()
    return Content(
        reference_map,
        tuple(chosen),
        ko_sets,
        organism_names=known.names,
        lineages=known.lineages,
        names=Names(
            orthologs.names,
            orthologs.pathways,
            orthologs.pathway_names,
            compounds={key: name for key, name in names.items() if ":" in key},
            reactions={key: name for key, name in names.items() if ":" not in key},
        ),
    )


def _batches(kos: Sequence[str]) -> list[str]:
    starts = range(0, len(kos), ENTRIES_PER_REQUEST)
    return ["get/" + "+".join(kos[start : start + ENTRIES_PER_REQUEST]) for start in starts]


def _read_entries(client: Client, kos: Sequence[str], take: Callable[[KoEntry], None], progress: Progress) -> None:
    paths, wanted = _batches(kos), set(kos)
    with client.get_all(paths, ending="///") as texts:
        for done, (path, text) in enumerate(zip(paths, texts, strict=True), 1):
            entries = [entry for entry in replies.parse_ko_entries(text) if entry.ko in wanted]
            if text and not entries:
                raise Implausible(f"{path} holds none of these KO entries. It begins {excerpt(text)}.")
            for entry in entries:
                take(entry)
            progress(done, len(paths))


def _read_by_ko(client: Client, kos: Sequence[str], organisms: Sequence[str], progress: Progress) -> Orthologs:
    rows = {organism.upper(): row for row, organism in enumerate(organisms)}
    found, fields, genes = Orthologs(), set[str](), 0

    def require_genes() -> None:
        if not genes:
            raise Implausible(
                f"None of {len(found.holders):,} KO entries names an organism under GENES. "
                f"Their fields are: {listed(sorted(fields), 20) or 'none'}."
            )

    def take(entry: KoEntry) -> None:
        nonlocal genes
        found.holders[entry.ko] = np.array([rows[code] for code in entry.holders if code in rows], np.int32)
        found.names[entry.ko] = entry.name
        found.pathways[entry.ko] = tuple(entry.pathways)
        found.pathway_names |= entry.pathways
        fields.update(entry.fields)
        genes += len(entry.holders)
        if len(found.holders) == ENTRIES_UNTIL_GENES_ARE_DUE:
            require_genes()

    _read_entries(client, kos, take, progress)
    require_genes()
    missing = [ko for ko in kos if ko not in found.holders]
    if len(missing) > MOST_MISSING_KOS:
        raise Implausible(f"KEGG sent no entry for {len(missing):,} of the map's KOs: {listed(missing)}.")
    # A reply that was cut between two entries looks whole, so ask once more before believing that a KO is gone.
    _read_entries(client, missing, take, lambda done, total: None)
    if missing := [ko for ko in missing if ko not in found.holders]:
        client.warn(f"These KOs are on the map, but KEGG has no entry for them: {listed(missing)}.")
    return found


def _read_by_organism(client: Client, kos: Sequence[str], organisms: Sequence[str], progress: Progress) -> Orthologs:
    paths, holders = [f"link/ko/{organism}" for organism in organisms], defaultdict(list)
    with client.get_all(paths) as texts:
        for row, text in enumerate(texts):
            linked = {ko for _, ko in replies.parse_links(text) if ko.startswith("K")}
            if text and not linked:
                raise Implausible(f"{paths[row]} links no gene to a KO. It begins {excerpt(text)}.")
            for ko in linked:
                holders[ko].append(row)
            progress(row + 1, len(paths))
    return Orthologs({ko: np.array(holders[ko], np.int32) for ko in kos}, {}, *_read_pathways(client, kos))


def _read_pathways(client: Client, kos: Sequence[str]) -> tuple[dict[str, tuple[str, ...]], dict[str, str]]:
    """Each KO's pathways, and their names, for a crawl that does not see the KO entries."""
    wanted, pathways = set(kos), defaultdict(list)
    for ko, pathway in replies.parse_links(client.get_optional("link/pathway/ko")):
        if ko in wanted and pathway.startswith("map"):
            pathways[ko].append(pathway)
    used = {pathway for found in pathways.values() for pathway in found}
    names = replies.parse_names(client.get_optional("list/pathway")) if used else {}
    return {ko: tuple(found) for ko, found in pathways.items()}, {key: names[key] for key in used if key in names}
