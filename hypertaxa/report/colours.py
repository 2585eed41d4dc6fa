"""Colours that people with any common colour blindness tell apart. Past them, shape and hatching take over."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

# Paul Tol's muted scheme is kept for taxa. Methods, clusters and groups take Okabe and Ito's.
_TAXON_COLOURS = ("#332288", "#CC6677", "#44AA99", "#DDCC77", "#882255", "#88CCEE", "#117733", "#AA4499", "#999933")
# For the next nine taxa. Not everyone tells these from the first nine, so they also have another shape and hatching.
_FURTHER_COLOURS = ("#EE7733", "#0077BB", "#FFAACC", "#CC3311", "#A6E22E", "#8C510A", "#B39DFF", "#FFD400", "#37474F")
_SERIES_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#222222")
NEAR_TO_FAR = ("#FDE725", "#7AD151", "#22A884", "#2A788E", "#414487", "#440154")  # Viridis
WEAK_TO_STRONG = ("#FFFFFF", "#DEEBF7", "#9ECAE1", "#4FA0D2")  # Light enough to write on.
COLOURED_CLASSES = len(_TAXON_COLOURS) + len(_FURTHER_COLOURS)
_VARIANTS = 3
_FADING = 12  # How fast two classes stop being confused as their gap or their contrast grows.
_BLACK_TO_WHITE = 255 * math.sqrt(3)


class Style(NamedTuple):
    colour: str
    variant: int = 0  # Of three marker shapes and hatchings.


INK = Style("#222222")
GREY = Style("#8A8F98")
SMALLER_CLASSES = Style("#B4B8BF")
NO_CLASS = Style("#D5D8DD", 2)
BACKGROUND_STYLES = (SMALLER_CLASSES, NO_CLASS)


def series_style(index: int) -> Style:
    variant, colour = divmod(index, len(_SERIES_COLOURS))
    return Style(_SERIES_COLOURS[colour], variant % _VARIANTS)


def taxon_styles(
    names: Sequence[str], earlier: Mapping[str, Style], gap: Callable[[str, str], float]
) -> dict[str, Style]:
    """A style for each class of a level, in the order of `names`.

    A name keeps the style that it had at an `earlier` level, where it can. Past the first nine, a class gets the colour
    least like those of the classes near it. `gap` says how far apart two classes lie, as a share of the map's side.
    """
    styles: dict[str, Style] = {}
    for name in names:
        if name in earlier and earlier[name] not in styles.values():
            styles[name] = earlier[name]
    for name in names:
        if name not in styles:
            styles[name] = _clearest_style({style: other for other, style in styles.items()}, name, gap)
    return {name: styles[name] for name in names}


def _clearest_style(taken: Mapping[Style, str], name: str, gap: Callable[[str, str], float]) -> Style:
    for colour in _TAXON_COLOURS:
        if Style(colour) not in taken:
            return Style(colour)
    gaps = {style: gap(name, other) for style, other in taken.items()}

    def confusion(candidate: Style) -> float:
        return sum(math.exp(-_FADING * (apart + _contrast(candidate, style))) for style, apart in gaps.items())

    further = [Style(colour, 1) for colour in _FURTHER_COLOURS]
    return min((style for style in further if style not in taken), key=confusion)


def _contrast(one: Style, other: Style) -> float:
    """How much two colours differ, from 0 to 1."""
    return math.dist(bytes.fromhex(one.colour[1:]), bytes.fromhex(other.colour[1:])) / _BLACK_TO_WHITE
