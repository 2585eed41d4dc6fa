"""Colours that people with any common colour blindness tell apart. Past them, shape and hatching take over."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import pandas as pd

# Paul Tol's muted scheme is kept for taxa. Methods and clusters take Okabe and Ito's.
_TAXON_COLOURS = ("#332288", "#CC6677", "#44AA99", "#DDCC77", "#882255", "#88CCEE", "#117733", "#AA4499", "#999933")
_SERIES_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222")
NEAR_TO_FAR = ("#FDE725", "#7AD151", "#22A884", "#2A788E", "#414487", "#440154")  # Viridis
WEAK_TO_STRONG = ("#FFFFFF", "#DEEBF7", "#9ECAE1", "#4FA0D2")  # Light enough to write on.
COLOURED_CLASSES = 2 * len(_TAXON_COLOURS)


class Style(NamedTuple):
    colour: str
    variant: int = 0  # Of three marker shapes and hatchings.


INK, GREY = Style("#222222"), Style("#8A8F98")
SMALLER_CLASSES, NO_CLASS = Style("#B4B8BF"), Style("#D5D8DD", 2)


def series_style(index: int) -> Style:
    variant, colour = divmod(index, len(_SERIES_COLOURS))
    return Style(_SERIES_COLOURS[colour], variant % 3)


def taxon_styles(classes: pd.DataFrame, levels: Sequence[str]) -> dict[str, dict[str, Style]]:
    """The style of each level's largest classes, largest first. A name at two levels has one style, where it can."""
    slots: dict[str, int] = {}
    styles = {}
    for level in levels:
        names = classes.loc[classes.level == level, "class"].head(COLOURED_CLASSES).tolist()
        inherited = {slots[name]: name for name in reversed(names) if name in slots}
        free = (slot for slot in count() if slot not in inherited)
        slots |= {name: next(free) for name in names if name not in inherited.values()}
        styles[level] = {name: _taxon_style(slots[name]) for name in names}
    return styles


def _taxon_style(slot: int) -> Style:
    variant, colour = divmod(slot, len(_TAXON_COLOURS))
    return Style(_TAXON_COLOURS[colour], variant)
