"""Which organisms a refresh takes, and the name that the result is stored under."""

from __future__ import annotations

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hypertaxa.errors import InputError, listed

WHOLE = "kegg"
MAP_ONLY = "kegg-map"
MOST_CODES_IN_A_NAME = 5
PART_NAME = re.compile(r"kegg-(sample-\d+|part-[0-9a-f]{8}|[a-z][a-z0-9]{2,3}(-[a-z][a-z0-9]{2,3})*)")

Lineages = Mapping[str, Sequence[str | None]]


@dataclass(frozen=True)
class Selection:
    """All of KEGG, unless one field says otherwise."""

    organisms: tuple[str, ...] = ()
    sample: int | None = None
    map_only: bool = False

    def __post_init__(self) -> None:
        if bool(self.organisms) + (self.sample is not None) + self.map_only > 1:
            raise InputError("Give only one of --organisms, --sample and --map-only.")
        object.__setattr__(self, "organisms", tuple(sorted({code.lower() for code in self.organisms})))

    @property
    def name(self) -> str:
        if self.map_only:
            return MAP_ONLY
        if self.sample is not None:
            return f"kegg-sample-{self.sample}"
        if not self.organisms:
            return WHOLE
        # KEGG has an organism called `map`.
        if len(self.organisms) > MOST_CODES_IN_A_NAME or self.organisms == ("map",):
            return f"kegg-part-{_hash(' '.join(self.organisms))[:8]}"
        return "-".join(("kegg", *self.organisms))

    @property
    def options(self) -> list[str]:
        """As `hypertaxa refresh` takes it."""
        if self.map_only:
            return ["--map-only"]
        if self.sample is not None:
            return ["--sample", str(self.sample)]
        return ["--organisms", ",".join(self.organisms)] if self.organisms else []

    def choose(self, known: Iterable[str], lineages: Lineages) -> list[str]:
        """The chosen organisms, sorted."""
        codes = set(known)
        if unknown := [code for code in self.organisms if code not in codes]:
            raise InputError(
                f"KEGG has no organism {listed(unknown)}. --organisms takes KEGG's codes, such as eco,hsa. "
                "If KEGG has withdrawn it, leave it out."
            )
        if self.sample is not None:
            classified = spread(codes & lineages.keys(), lineages)
            unclassified = sorted(codes - lineages.keys())
            return sorted((classified + unclassified)[: self.sample])
        return sorted(self.organisms or codes)


def spread(organisms: Iterable[str], lineages: Lineages, depth: int = 0) -> list[str]:
    """Order organisms so that any first few are spread across the taxonomy.

    Sister classes each give one organism, and then give in proportion to the square root of their sizes. So the
    small kingdoms appear, and the large ones still weigh more.
    """
    members = sorted(organisms, key=_hash)
    if not members or depth == len(lineages[members[0]]):
        return members
    classes = defaultdict(list)
    for organism in members:
        classes[lineages[organism][depth]].append(organism)
    # Each class takes its next turn at `position / √size`. Ties go to the larger class, and then by hash.
    turns = [
        (position / math.sqrt(len(sisters)), -len(sisters), _hash(organism), organism)
        for sisters in classes.values()
        for position, organism in enumerate(spread(sisters, lineages, depth + 1))
    ]
    return [organism for *_, organism in sorted(turns)]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
