"""The steps of reading KEGG. Each refuses a reply that it cannot understand, and says what it saw.

A KO's entry names every organism that has it. So the KOs of the map and the modules, ten to a request, give all of
KEGG in a few hundred requests, where each organism's own map would take twelve thousand.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg import replies
from hypertaxa.kegg.content import LEVELS, Lineage
from hypertaxa.kegg.grammar import Module, parse_modules
from hypertaxa.kegg.names import Names
from hypertaxa.kegg.reference_map import ReferenceMap, parse_kgml
from hypertaxa.kegg.replies import KoEntry, excerpt
from hypertaxa.kegg.rest import RESUME, Client
from hypertaxa.kegg.service import Implausible, NotServed, Unavailable

ENTRIES_PER_REQUEST = 10
MOST_MISSING_ENTRIES = 40
ENTRIES_UNTIL_GENES_ARE_DUE = 500
LEAST_SHARE_LISTED = 0.9  # A list that lacks more of the ids in use was cut short.
LEAST_SHARE_PARSED = 0.9

Progress = Callable[[int, int], None]  # Gets the replies so far, and their total.
Entry = TypeVar("Entry", KoEntry, Module)


@dataclass(frozen=True)
class Organisms:
    names: Mapping[str, str] = field(default_factory=dict)
    lineages: Mapping[str, Lineage] = field(default_factory=dict)


@dataclass(frozen=True)
class Modules:
    entries: tuple[Module, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Assignments:
    """`ko_sets` is boolean, with the organisms that were asked for as rows and the KOs as columns."""

    ko_sets: csr_array
    notes: tuple[str, ...] = ()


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


def read_names(client: Client, reference_map: ReferenceMap) -> Names:
    """The names of all KOs, pathways, compounds, glycans and reactions, and the pathways of each KO."""
    compounds = {key for element in reference_map.elements for key in element.hyperedge}
    reactions = {key for element in reference_map.elements for key in element.reactions}
    ko_pathways = _read_ko_pathways(client, reference_map.kos)
    pathways = {pathway for of_ko in ko_pathways.values() for pathway in of_ko}
    return Names(
        kos=_read_descriptions(client, "ko", reference_map.kos),
        ko_pathways=ko_pathways,
        pathways=_read_descriptions(client, "pathway", pathways),
        compounds=_read_first_names(client, "compound", "cpd:", compounds)
        | _read_first_names(client, "glycan", "gl:", compounds),
        reactions=_read_first_names(client, "reaction", "", reactions),
    )


def read_modules(client: Client, progress: Progress) -> Modules:
    if (text := _get_if_served(client, "list/module")) is None:
        return Modules()
    ids = sorted(key for key in replies.parse_list(text) if key.startswith("M"))
    if not ids:
        raise Implausible(f"list/module has no line like 'M00001\\tGlycolysis'. It begins {excerpt(text)}.")
    entries = {entry.id: entry for entry in _read_entries(client, ids, replies.parse_module_entries, progress)}
    parsed = parse_modules({key: entry.definition for key, entry in entries.items()})
    unusable = [key for key in ids if key not in parsed]
    if len(parsed) < LEAST_SHARE_PARSED * len(entries):
        example = entries[next(key for key in entries if key not in parsed)]
        raise Implausible(
            f"Only {len(parsed):,} of {len(entries):,} modules have a definition that can be read. "
            f"That of {example.id} begins {excerpt(example.definition)}."
        )
    note = f"Left out, since KEGG gives them no definition that can be read: the modules {listed(unusable, len(ids))}."
    return Modules(tuple(entries[key] for key in sorted(parsed)), (note,) if unusable else ())


def read_assignments(client: Client, kos: Sequence[str], organisms: Sequence[str], progress: Progress) -> Assignments:
    """Ask by KO or by organism, whichever takes fewer requests. KEGG has one set of assignments behind both."""
    read = _read_by_organism if len(organisms) < len(_batches(kos)) else _read_by_ko
    holders = read(client, kos, organisms, progress)
    columns = [holders.get(ko, np.empty(0, np.int32)) for ko in kos]
    indices = np.concatenate(columns)
    indptr = np.cumsum([0, *map(len, columns)], dtype=np.int32)
    by_ko = csr_array((np.ones(len(indices), bool), indices, indptr), shape=(len(kos), len(organisms)))
    ko_sets = by_ko.T.tocsr()
    ko_sets.sum_duplicates()
    gone = [ko for ko in kos if ko not in holders]
    note = f"No organism has these KOs of the map or the modules, as KEGG has no entry: {listed(gone, len(gone))}."
    return Assignments(ko_sets, (note,) if gone else ())


def _get_if_served(client: Client, path: str) -> str | None:
    """For what a mirror may lack. If the last snapshot had it, the check for a collapse stops the refresh."""
    try:
        return client.get(path)
    except NotServed:
        client.warn(f"{client.url} does not serve {path}. Going on without it.")
        return None


def _check_listed(path: str, text: str, found: Collection[str], wanted: Collection[str], least_share: float) -> None:
    count = sum(key in found for key in wanted)
    if wanted and count < max(1, least_share * len(wanted)):
        raise Implausible(f"{path} has {count:,} of the {len(wanted):,} ids in use. It begins {excerpt(text)}.")


def _read_descriptions(client: Client, database: str, wanted: Collection[str]) -> dict[str, str]:
    path = f"list/{database}"
    if not wanted or (text := _get_if_served(client, path)) is None:
        return {}
    descriptions = replies.parse_list(text)
    _check_listed(path, text, descriptions, wanted, LEAST_SHARE_LISTED)
    return descriptions


def _read_first_names(client: Client, database: str, prefix: str, ids: Iterable[str]) -> dict[str, str]:
    """By the ids that the map uses, which begin with `prefix`."""
    if not (wanted := [key for key in ids if key.startswith(prefix + database[0].upper())]):
        return {}
    path = f"list/{database}"
    text = client.get(path)
    names = {prefix + key: name for key, name in replies.parse_names(text).items()}
    _check_listed(path, text, names, wanted, 0 if database == "glycan" else LEAST_SHARE_LISTED)  # Many have no name.
    return names


def _read_ko_pathways(client: Client, kos: Sequence[str]) -> dict[str, list[str]]:
    path = "link/pathway/ko"
    if (text := _get_if_served(client, path)) is None:
        return {}
    pathways = defaultdict(list)
    for ko, pathway in replies.parse_links(text):
        if pathway.startswith("map"):
            pathways[ko].append(pathway)
    _check_listed(path, text, pathways, kos, LEAST_SHARE_LISTED)
    return dict(pathways)


def _batches(ids: Sequence[str]) -> list[list[str]]:
    """Of nearly one size, so that no batch is so small that all its entries might really be gone."""
    return [batch.tolist() for batch in np.array_split(ids, math.ceil(len(ids) / ENTRIES_PER_REQUEST))]


def _read_entries(
    client: Client, ids: Sequence[str], parse: Callable[[str], Iterable[Entry]], progress: Progress
) -> Generator[Entry, None, None]:
    """Every entry that KEGG has. A reply that was cut between two entries looks whole, so the rest are asked alone."""
    missing = set(ids)
    for entry in _read_batches(client, _batches(ids), parse, progress):
        missing.discard(entry.id)
        yield entry
    if len(missing) > MOST_MISSING_ENTRIES:
        raise Unavailable(f"KEGG sent no entry for {len(missing):,} ids: {listed(sorted(missing))}. {RESUME}")
    yield from _read_batches(client, [[key] for key in sorted(missing)], parse, lambda done, total: None)


def _read_batches(
    client: Client, batches: Sequence[Sequence[str]], parse: Callable[[str], Iterable[Entry]], progress: Progress
) -> Generator[Entry, None, None]:
    paths = ["get/" + "+".join(batch) for batch in batches]
    with client.get_all(paths, ending=replies.END_OF_ENTRY) as texts:
        for done, (batch, path, text) in enumerate(zip(batches, paths, texts, strict=True), 1):
            entries = [entry for entry in parse(text) if entry.id in batch]
            if text and not entries:
                raise Implausible(f"{path} holds none of these entries. It begins {excerpt(text)}.")
            if not entries and len(batch) > 1:
                raise Unavailable(f"{client.url}/{path} stays empty, though KEGG lists these ids. Try later. {RESUME}")
            yield from entries
            progress(done, len(paths))


def _read_by_ko(
    client: Client, kos: Sequence[str], organisms: Sequence[str], progress: Progress
) -> dict[str, NDArray[np.int32]]:
    rows = {organism.upper(): row for row, organism in enumerate(organisms)}
    holders = {}
    fields = set[str]()
    has_genes = False
    with closing(_read_entries(client, kos, replies.parse_ko_entries, progress)) as entries:
        for entry in entries:
            holders[entry.id] = np.array([rows[code] for code in entry.holders if code in rows], np.int32)
            fields.update(entry.fields)
            has_genes |= bool(entry.holders)
            if not has_genes and len(holders) == ENTRIES_UNTIL_GENES_ARE_DUE:
                break
    if not has_genes:
        raise Implausible(
            f"None of {len(holders):,} KO entries names an organism under GENES. "
            f"Their fields are: {listed(sorted(fields), 20) or 'none'}."
        )
    return holders


def _read_by_organism(
    client: Client, kos: Sequence[str], organisms: Sequence[str], progress: Progress
) -> dict[str, NDArray[np.int32]]:
    paths = [f"link/ko/{organism}" for organism in organisms]
    holders = defaultdict(list)
    with client.get_all(paths) as texts:
        for row, text in enumerate(texts):
            linked = {ko for _, ko in replies.parse_links(text) if ko.startswith("K")}
            if text and not linked:
                raise Implausible(f"{paths[row]} links no gene to a KO. It begins {excerpt(text)}.")
            if not text and read_kgml(client, organisms[row]):  # A new genome has neither KOs nor a map.
                raise Unavailable(f"{client.url}/{paths[row]} stays empty, though it has a map. Try later. {RESUME}")
            for ko in linked:
                holders[ko].append(row)
            progress(row + 1, len(paths))
    return {ko: np.array(holders[ko], np.int32) for ko in kos}
