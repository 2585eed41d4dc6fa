"""KEGG's modules, and the grammar of their definitions.

A definition is a list of steps, separated by spaces or line breaks. Within a step a comma is "or" and binds loosest.
Then comes the space inside parentheses, which is "and". Then come `+`, which joins the parts of a complex, and `-`,
which makes the next item optional. `--` is a step for which KEGG knows no KO. Another module's id means all its steps.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

_ID = r"[A-Za-z][\w:]*"
_TOKEN = re.compile(rf"--|{_ID}|.")
_MODULE_ID = re.compile(r"M\d{5}")
_IDLE_SPACE = re.compile(r"(?<=[(,+]) | (?=[),+])")


@dataclass(frozen=True)
class Module:
    """An entry of KEGG MODULE. `category` is its CLASS."""

    id: str
    name: str
    category: str
    definition: str


@dataclass(frozen=True)
class AllOf:
    parts: tuple[Requirement, ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple[Requirement, ...]


Requirement = str | AllOf | AnyOf  # Text is a KO.


class Parsed(NamedTuple):
    """The steps that count, and every KO that the definition names, optional ones included, in its order."""

    steps: tuple[Requirement, ...]
    kos: tuple[str, ...]


class DefinitionError(ValueError):
    """A definition that does not follow the grammar."""


def parse_modules(definitions: Mapping[str, str]) -> dict[str, Parsed]:
    """Parse definitions, by module. One that breaks the grammar, or has no step with a KO, is left out."""
    parsed = {}
    for module in definitions:
        try:
            parsed[module] = _Parser(definitions, (module,)).definition()
        except DefinitionError:
            continue
    return parsed


def kos_of(requirements: Iterable[Requirement]) -> Iterator[str]:
    """Each mention of a KO, from left to right."""
    for requirement in requirements:
        if isinstance(requirement, str):
            yield requirement
        else:
            yield from kos_of(requirement.parts)


def written(requirement: Requirement) -> str:
    """A step in KEGG's notation, with `+` for every "and"."""
    if isinstance(requirement, str):
        return requirement
    if isinstance(requirement, AnyOf):
        return ",".join(map(written, requirement.parts))
    return "+".join(f"({written(part)})" if isinstance(part, AnyOf) else written(part) for part in requirement.parts)


class _Parser:
    """Recursive descent. A rule gives None where nothing is required. `path` ends with the module being read."""

    def __init__(self, definitions: Mapping[str, str], path: tuple[str, ...]) -> None:
        self._definitions = definitions
        self._path = path
        text = _IDLE_SPACE.sub("", " ".join(definitions[path[-1]].split()))
        self._ahead = ["", *reversed(_TOKEN.findall(text))]
        self._kos: list[str] = []

    def definition(self) -> Parsed:
        steps = [self._alternatives(inside=False)]
        while self._accept(" "):
            steps.append(self._alternatives(inside=False))
        if self._ahead != [""] or not any(steps):
            raise DefinitionError(self._path[-1])
        return Parsed(tuple(filter(None, steps)), tuple(dict.fromkeys(self._kos)))

    def _alternatives(self, inside: bool) -> Requirement | None:
        alternative = self._sequence if inside else self._complex
        parts = [alternative()]
        while self._accept(","):
            parts.append(alternative())
        return _joined(AnyOf, parts)

    def _sequence(self) -> Requirement | None:
        parts = [self._complex()]
        while self._accept(" "):
            parts.append(self._complex())
        return _joined(AllOf, parts)

    def _complex(self) -> Requirement | None:
        parts = [] if self._ahead[-1] == "-" else [self._item()]
        while self._ahead[-1] in ("+", "-"):
            sign = self._ahead.pop()
            item = self._item()
            if sign == "+":
                parts.append(item)
        return _joined(AllOf, parts)

    def _item(self) -> Requirement | None:
        token = self._ahead.pop()
        if token == "--":
            return None
        if token == "(":
            group = self._alternatives(inside=True)
            if self._accept(")"):
                return group
        elif token in self._definitions and token not in self._path:
            inner = _Parser(self._definitions, (*self._path, token)).definition()
            self._kos += inner.kos
            return _joined(AllOf, inner.steps)
        elif token[:1].isalpha() and token not in self._definitions and not _MODULE_ID.fullmatch(token):
            self._kos.append(token)
            return token
        raise DefinitionError(self._path[-1])

    def _accept(self, token: str) -> bool:
        is_next = self._ahead[-1] == token
        if is_next:
            self._ahead.pop()
        return is_next


def _joined(kind: type[AllOf | AnyOf], parts: Iterable[Requirement | None]) -> Requirement | None:
    required = tuple(filter(None, parts))
    if len(required) > 1:
        return kind(required)
    return required[0] if required else None
