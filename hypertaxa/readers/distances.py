"""A square table of distances, as `export`, R, scikit-bio or a spreadsheet writes it."""

import csv
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd

from hypertaxa.errors import InputError
from hypertaxa.readers.files import load


def read_distances(path: Path) -> pd.DataFrame:
    """The first row and the first column have the organisms. R leaves out the corner cell."""
    try:
        lines = load(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. From a spreadsheet, save it as "CSV UTF-8".') from None
    lines = [line for line in lines if line.strip("\t,; ")]
    if len(lines) < 3:
        raise InputError(f"{path} needs a row of organisms, and then a row of distances for each of two or more.")
    separator = next((mark for mark in "\t;," if mark in lines[-1]), " ")
    width = len(next(csv.reader(lines[-1:], delimiter=separator))) - 1
    if len(lines) <= width:
        raise InputError(f"{path} is not square: it has {len(lines) - 1:,} rows of {width:,} distances.")
    header, *rows = lines[-width - 1 :]  # A title may stand above the header.
    organisms = [cell.strip() for cell in next(csv.reader([header], delimiter=separator))[-width:]]
    try:
        table = pd.read_csv(
            StringIO("\n".join(rows)),
            sep=separator,
            header=None,
            index_col=0,
            dtype={0: str} | dict.fromkeys(range(1, width + 1), np.float32),
            na_filter=False,
            decimal="," if separator != "," and "," in rows[-1].rpartition(separator)[0][-20:] else ".",
        )
    except ValueError as error:
        raise InputError(f"{path} must be a square table of numbers, labelled by organism: {error}") from None
    return table.set_axis(table.index.str.strip()).set_axis(organisms, axis="columns")
