"""Trees in Newick, as GTDB-Tk and IQ-TREE write them."""

import math
from collections import Counter
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

import numpy as np

from hypertaxa.errors import InputError, listed
from hypertaxa.phylogeny import Phylogeny
from hypertaxa.readers.files import genome_name, load, tidy
from hypertaxa.readers.reading import NAMES_IN_A_NOTE
from hypertaxa.readers.sheets import match_names


def read_tree(path: Path, organisms: Sequence[str]) -> tuple[Phylogeny, list[str]]:
    """The tree pruned to the organisms, and notes. Tips are matched to organisms as a taxonomy's ids are."""
    whole, notes = _parse(path)
    matches = match_names(whole.organisms, organisms)
    if repeated := [tip for tip, count in Counter(whole.organisms).items() if count > 1 and tip in matches]:
        raise InputError(f"{path}: several tips are named {listed(repeated)}. Give each its own name.")
    renamed = Phylogeny(whole.parents, whole.lengths, tuple(matches.get(label, "") for label in whole.labels))
    if (tree := renamed.pruned(organisms)) is None:
        raise InputError(
            f"{path}: no tip names any of the organisms. The tree has {listed(whole.organisms, 3)}, and the inputs "
            f"have {listed(organisms, 3)}. Make the names agree; `hypertaxa inspect` shows the inputs' names."
        )
    if loose := [
        f"{organism} as {tip}" for tip, organism in matches.items() if organism not in (tip, genome_name(tip))
    ]:
        notes.append(f"Found in the tree under a similar name: {listed(loose)}.")
    if missing := sorted(set(organisms) - set(matches.values())):
        notes.append(f"Not in the tree: {listed(missing, NAMES_IN_A_NOTE)}.")
    return tree, notes


def _parse(path: Path) -> tuple[Phylogeny, list[str]]:
    from Bio.Phylo import NewickIO

    text = load(path).decode("utf-8-sig", errors="replace").strip()
    if not text.startswith(("(", "[")):
        raise InputError(f"{path}: this is not Newick, which starts with a parenthesis. Export the tree as Newick.")
    try:
        trees = list(NewickIO.parse(StringIO(text, newline=None)))
    except (NewickIO.NewickError, ValueError) as error:
        raise InputError(f"{path}: this Newick cannot be read ({error}). Is the file complete?") from None
    if len(trees) != 1:
        raise InputError(f"{path}: it holds {len(trees):,} trees. Give a file with one, such as their consensus.")

    parents: list[int] = []
    lengths: list[float] = []
    labels: list[str] = []
    waiting = [(trees[0].root, -1)]  # A stack, since a tree can be deeper than Python's calls.
    while waiting:
        clade, parent = waiting.pop()
        waiting += [(child, len(parents)) for child in reversed(clade.clades)]
        parents.append(parent)
        lengths.append(math.nan if clade.branch_length is None else clade.branch_length)
        labels.append("" if clade.clades else tidy(clade.name or ""))

    notes = []
    branch_lengths = np.array(lengths)
    if np.isnan(branch_lengths[1:]).all():
        branch_lengths[:] = 1.0
        notes.append("The tree has no branch lengths, so each branch counts as 1.")
    elif unknown := np.isnan(branch_lengths[1:]).sum():
        notes.append(f"Branches of the tree that have no length count as 0: {unknown:,}.")
    # Neighbour joining can give a branch a negative length.
    branch_lengths = np.nan_to_num(branch_lengths).clip(min=0)
    return Phylogeny(np.array(parents, np.int32), branch_lengths, tuple(labels)), notes
