"""Inputs that are hypergraphs already: an organism's KGML, HIF, and the pickle of Cervellini and others."""

import pickle
from collections import Counter
from io import BytesIO
from pathlib import Path
from typing import Any

from hypertaxa.errors import InputError, listed
from hypertaxa.kegg.reference_map import ReferenceMap
from hypertaxa.readers.files import tidy
from hypertaxa.readers.reading import UNNAMED, Reading
from hypertaxa.readers.rules import rule_of

_MAX_PICKLED_PAIRS = 50_000_000


def read_kgml(kegg_map: ReferenceMap, path: Path) -> Reading:
    reactions = [(element.hyperedge, element.reactions, "") for element in kegg_map.elements]
    details = {"rule": kegg_map.rule, "map_kos": len(kegg_map.kos) or None}
    return Reading.of_reactions(path, "kgml", reactions, kegg_map.organism or UNNAMED, **details)


def read_hif(document: dict[str, Any], path: Path) -> Reading:
    """The Hypergraph Interchange Format. Directions and weights play no part."""
    edges: dict[str | int, set[str]] = {}
    for incidence in document["incidences"]:
        edges.setdefault(incidence["edge"], set()).add(_compound(incidence["node"]))
    reactions = [(tuple(sorted(nodes)), (str(edge),), "") for edge, nodes in edges.items()]
    return Reading.of_reactions(path, "hif", reactions, rule=rule_of([edge for edge, _, _ in reactions]))


class _PlainUnpickler(pickle.Unpickler):
    """Code runs in a pickle only through what it looks up by name, so it may look up nothing but sets."""

    def find_class(self, module: str, name: str) -> Any:
        if module in ("builtins", "__builtin__") and name in ("set", "frozenset"):
            return frozenset
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which could run code")


def read_pickle(data: bytes, path: Path) -> Reading:
    try:
        entries = _PlainUnpickler(BytesIO(data)).load()["DATASET"]
        organisms = [(_text(entry["ID"]), entry["simplices_nodelabels"]) for entry in entries]
        # A small pickle can refer to one long list many times.
        if sum(len(hyperedges) for _, hyperedges in organisms) > _MAX_PICKLED_PAIRS:
            raise ValueError(f"it has more than the limit of {_MAX_PICKLED_PAIRS:,} hyperedges")
        genomes = {name: _pickled_hyperedges(hyperedges) for name, hyperedges in organisms}
    except Exception as error:  # Unpickling damaged bytes raises anything.
        raise InputError(
            f"{path}: this pickle is refused ({error}). It must hold only plain lists and text, as "
            '{"DATASET": [{"ID": ..., "simplices_nodelabels": [...]}]}. Otherwise export a long table.'
        ) from None
    if repeated := [name for name, count in Counter(name for name, _ in organisms).items() if count > 1]:
        raise InputError(f"{path}: it has several organisms named {listed(repeated)}. Give each its own ID.")
    reading = Reading.of_hyperedges(path, "pickle", genomes)
    reading.rule = rule_of(reading.hyperedges or [])
    return reading


def _pickled_hyperedges(hyperedges: Any) -> list[list[str]]:
    distinct = {id(hyperedge): hyperedge for hyperedge in hyperedges}.values()
    if any(isinstance(hyperedge, str) for hyperedge in distinct):
        raise TypeError("a hyperedge is text, and not a list of compounds")
    return [[_compound(compound) for compound in hyperedge] for hyperedge in distinct]


def _compound(node: Any) -> str:
    """Spaces separate the compounds in a hyperedge's label, so an id may have none."""
    return node if type(node) is str and node.isascii() and " " not in node else _text(node).replace(" ", "_")


def _text(id: Any) -> str:
    if not isinstance(id, str | int):
        raise TypeError(f"an id is a {type(id).__name__}, and not text")
    return tidy(str(id))
