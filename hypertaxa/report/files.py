"""The results as text: score and cluster tables, Newick trees, and square distance tables."""

import re
from collections.abc import Sequence
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hypertaxa.analysis.registry import analyses
from hypertaxa.errors import InputError, listed
from hypertaxa.evaluation.matrix import Matrix, row_blocks
from hypertaxa.phylogeny import Phylogeny
from hypertaxa.spreadsheet import tsv
from hypertaxa.study.study import Study

# Newick reads a bare underscore as a space, and a bare number may be taken for a support value.
_BARE_LABEL = re.compile(r"[A-Za-z][A-Za-z0-9.]*")
_CELLS_AT_ONCE = 1 << 20


def text_files(study: Study) -> dict[str, bytes]:
    files = {f"{name}.tsv": tsv(study.stacked(name)) for name in ("scores", "clusters")}
    offered = [name for analysis in analyses().values() for name in analysis.files]
    files |= {f"{name}.tsv": tsv(study.tables[name]) for name in offered if name in study.tables}
    for method, tables in study.results.items():
        files[f"trees/{method}.nwk"] = newick(tables["linkage"], study.cohort.organisms)
    return {path: text.encode() for path, text in files.items()}


def newick(linkage: pd.DataFrame, organisms: Sequence[str]) -> str:
    """The tree in which the path between two organisms is as long as the height at which they merge."""
    tree = Phylogeny.from_linkage(linkage, organisms)
    branches = [f":{length / 2:.7g}" for length in tree.lengths.tolist()]
    branches[0] = ";\n"  # The root has none, and ends the text.
    parts = []
    unclosed: list[int] = []
    for node, (parent, label) in enumerate(zip(tree.parents.tolist(), tree.labels, strict=True)):
        while unclosed and unclosed[-1] != parent:
            parts.append(")" + branches[unclosed.pop()])
        if parent != node - 1:  # A first child comes straight after its parent.
            parts.append(",")
        if label:
            parts.append(_quoted(label) + branches[node])
        else:
            parts.append("(")
            unclosed.append(node)
    parts += [")" + branches[node] for node in reversed(unclosed)]
    return "".join(parts)


def _quoted(label: str) -> str:
    return label if _BARE_LABEL.fullmatch(label) else "'" + label.replace("'", "''") + "'"


def write_square_tsv(matrix: Matrix, organisms: Sequence[str], file: BinaryIO) -> None:
    """Write the labelled matrix that scikit-bio, QIIME 2 and R read. Ids and float32 values are kept exactly."""
    if unfit := [repr(organism) for organism in organisms if re.search(r"[\t\r\n]", organism)]:
        raise InputError(f"A TSV cannot hold a tab or line break in a name. Rename {listed(unfit)} and run again.")
    file.write(("\t" + "\t".join(organisms) + "\n").encode())
    n = len(organisms)
    step = max(_CELLS_AT_ONCE // n, 1)
    for start, block in row_blocks(matrix):
        for offset in range(0, len(block), step):
            cells = pc.cast(pa.array(block[offset : offset + step].ravel()), pa.string())
            rows = pa.ListArray.from_arrays(np.arange(0, len(cells) + 1, n, dtype=np.int32), cells)
            for row, line in enumerate(pc.binary_join(rows, "\t").cast(pa.binary()).to_pylist(), start + offset):
                file.write(b"%b\t%b\n" % (organisms[row].encode(), line))
