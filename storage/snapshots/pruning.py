"""Deleting snapshots. Only a user's command does that, since KEGG cannot give an old snapshot again."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter

from hypertaxa.kegg.selection import MAP_ONLY, WHOLE
from storage.snapshots import catalogue
from storage.snapshots.file import provenance_if_sound

LOG = "deleted.log"
FROM_FILES = "a cohort from files"
UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Pruned:
    snapshot: str
    name: str
    created: str

    def __str__(self) -> str:
        return f"{self.snapshot} ({self.name}, stored {self.created or 'at an unknown time'})"


def prune(references: Sequence[str], keep: int, *, dry_run: bool) -> list[Pruned]:
    """Delete those snapshots, or else all unused ones, but for the `keep` newest of each name. Returns what went."""
    with catalogue.changing():
        snapshots = catalogue.removable(references) if references else catalogue.unused()
        candidates = sorted(map(_described, snapshots), key=attrgetter("created"))  # Copying changes a file's own time.
        by_name = defaultdict(list)
        for candidate in reversed(candidates):
            by_name[candidate.name].append(candidate)
        doomed = [candidate for candidate in candidates if candidate not in by_name[candidate.name][:keep]]
        if not dry_run:
            for each in doomed:
                catalogue.remove(each.snapshot)
                with catalogue.path(each.snapshot).with_name(LOG).open("a", encoding="utf-8") as log:
                    print(f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC: pruned {each}", file=log)
            catalogue.remove_leftovers()
    return doomed


def _described(snapshot: str) -> Pruned:
    facts = provenance_if_sound(snapshot)
    return Pruned(snapshot, _name(snapshot, facts), facts.get("created", ""))


def _name(snapshot: str, facts: Mapping[str, str]) -> str:
    """The name under which a snapshot was stored."""
    if not facts:
        return UNREADABLE
    if facts["kind"] == "cohort":
        return FROM_FILES
    return facts.get("stored_as") or _name_in_version_1(snapshot, facts)


def _name_in_version_1(snapshot: str, facts: Mapping[str, str]) -> str:
    """Version 1 did not record it. The catalogue may recall it, and else the number of organisms tells."""
    if facts["kind"] == "map":
        return MAP_ONLY
    size_ratios = {}
    for name, pointer in catalogue.names().items():
        if snapshot in (pointer.snapshot, pointer.previous):
            return name
        if organisms := int(provenance_if_sound(pointer.snapshot).get("organisms", 0)):
            size_ratios[name] = abs(math.log(organisms / int(facts["organisms"])))
    return min(size_ratios, key=size_ratios.__getitem__, default=WHOLE)
