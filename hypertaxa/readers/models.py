"""Metabolic models, as SBML or COBRA JSON. A hyperedge is a reaction's species, each with its compartment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hypertaxa.errors import InputError
from hypertaxa.readers.reading import Reading
from hypertaxa.readers.rules import BIGG, database_of, rule_of

if TYPE_CHECKING:
    from lxml.etree import _Element

_BIOMASS_TERM = "SBO:0000629"
_BIOMASS_ID = re.compile(r".*biomass.*|growth|bio\d+", re.IGNORECASE)
# A name may mention biomass in passing, as in "biomass transport".
_BIOMASS_NAME = re.compile(r"biomass(?![\s_]*(transport|precursor))", re.IGNORECASE)
_ESCAPES = {"_DASH_": "__", "_LPAREN_": "(", "_RPAREN_": ")", "_LSQBKT_": "[", "_RSQBKT_": "]"}


class _Reaction(NamedTuple):
    id: str
    name: str
    term: str
    substrates: list[str]
    products: list[str]


def read_sbml(root: _Element, path: Path) -> Reading:
    if root.get("level") == "1":
        raise InputError(f"{path}: SBML level 1 is not read. Convert the model to level 2 or 3.")
    namespace = root.tag.removesuffix("sbml")
    species = root.findall(f"{namespace}model/{namespace}listOfSpecies/{namespace}species")
    ids = {element.get("id", ""): _unescape(element.get("id", "").removeprefix("M_")) for element in species}
    outside = {element.get("id", "") for element in species if element.get("boundaryCondition") in ("true", "1")}
    reactions = []
    for element in root.iterfind(f"{namespace}model/{namespace}listOfReactions/{namespace}reaction"):
        sides: dict[str, list[str]] = {f"{namespace}listOfReactants": [], f"{namespace}listOfProducts": []}
        for side in element.iterchildren(*sides):
            for reference in side.iterchildren(f"{namespace}speciesReference"):
                if (name := reference.get("species", "")) not in ids:
                    raise InputError(f"{path}, line {reference.sourceline}: the species {name!r} is not declared.")
                sides[side.tag].append(name)
        id = _unescape(element.get("id", "").removeprefix("R_"))
        reactions.append(_Reaction(id, element.get("name", ""), element.get("sboTerm", ""), *sides.values()))
    return _model(path, "sbml", reactions, _compounds(ids), outside)


def read_cobra_json(model: dict[str, Any], path: Path) -> Reading:
    ids = {species["id"]: _unescape(species["id"]) for species in model["metabolites"]}
    reactions = []
    for reaction in model["reactions"]:
        amounts = {name: float(amount) for name, amount in reaction["metabolites"].items()}
        if unknown := amounts.keys() - ids.keys():
            raise InputError(f"{path}: reaction {reaction['id']} has the metabolite {min(unknown)!r}, not declared.")
        annotation = reaction.get("annotation")
        term = str(annotation.get("sbo", "")) if isinstance(annotation, dict) else ""
        substrates = [name for name, amount in amounts.items() if amount < 0]
        products = [name for name, amount in amounts.items() if amount > 0]
        reactions.append(_Reaction(reaction["id"], reaction.get("name") or "", term, substrates, products))
    return _model(path, "cobra-json", reactions, _compounds(ids), set())


def _model(
    path: Path, format: str, reactions: Iterable[_Reaction], compounds: Mapping[str, str], outside: set[str]
) -> Reading:
    kept = [
        (tuple(sorted({compounds[name] for name in each.substrates + each.products})), (each.id,), each.name)
        for each in reactions
        if not (outside.issuperset(each.substrates) or outside.issuperset(each.products) or _is_biomass(each))
    ]
    return Reading.of_reactions(path, format, kept, rule=rule_of([edge for edge, _, _ in kept], equations=True))


def _is_biomass(reaction: _Reaction) -> bool:
    return bool(
        _BIOMASS_TERM in reaction.term or _BIOMASS_ID.fullmatch(reaction.id) or _BIOMASS_NAME.search(reaction.name)
    )


def _unescape(id: str) -> str:
    """SBML ids hold no punctuation, so writers spell it out: `__91__` is `[`."""
    id = re.sub(r"__(\d{2,3})__", lambda code: chr(int(code[1])), id)
    return re.sub("|".join(_ESCAPES), lambda escape: _ESCAPES[escape[0]], id)


def _compounds(ids: Mapping[str, str]) -> dict[str, str]:
    """One spelling for a species, whichever tool wrote it: `ala-L[c]` and `ala_L_c` are BiGG's `ala__L_c`."""
    compounds = {name: re.sub(r"[\[(](\w+)[\])]$", r"_\1", "_".join(id.split())) for name, id in ids.items()}
    database = database_of(compounds.values())
    if database == BIGG:
        return {name: re.sub(r"(?<=[^_])[_-]([A-Z]{1,2}_[a-z]\w?)$", r"__\1", id) for name, id in compounds.items()}
    if database == "ModelSEED ids":  # The number counts the members of a community, and some writers leave out 0.
        return {name: re.sub(r"(_[a-z])$", r"\g<1>0", id) for name, id in compounds.items()}
    return compounds
