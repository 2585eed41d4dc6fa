"""A chart as plain data. The page draws it with Plotly, and `svg.py` writes it as a file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from hypertaxa.report.colours import Style

SHARE_LIMITS = (-0.02, 1.02)  # Of an axis from 0 to 1, with room for a line along either end.


@dataclass(frozen=True)
class Line:
    """NaN breaks a line. A mark with a name is in the legend."""

    x: NDArray[Any]
    y: NDArray[Any]
    style: Style
    name: str = ""
    dashed: bool = False
    width: float = 2


@dataclass(frozen=True)
class Points:
    """With `organisms`, `x` and `y` hold the whole cohort, and the organisms at those positions are drawn.

    They then show their names on hover, and their neighbours on a click.
    """

    x: NDArray[Any]
    y: NDArray[Any]
    style: Style
    name: str = ""
    size: float = 8
    hollow: bool = False
    organisms: NDArray[Any] | None = None
    hover: Sequence[str] = ()


@dataclass(frozen=True)
class Bars:
    """Each bar reaches from its base over its length."""

    positions: NDArray[Any]
    bases: NDArray[Any]
    lengths: NDArray[Any]
    style: Style
    name: str = ""
    horizontal: bool = False
    thickness: float = 0.8
    hover: Sequence[str] = ()


@dataclass(frozen=True)
class Image:
    """A square of cells that fills 0 to its side on both axes. `labels` names the rows on hover."""

    values: NDArray[Any]
    limits: tuple[float, float]
    title: str
    labels: Sequence[str]
    colours: Sequence[str]
    numbered: bool = False


Mark = Line | Points | Bars | Image


@dataclass(frozen=True)
class Axis:
    """`ticks` replaces the numbers with (position, label) pairs, and leaves a bare axis when it is empty."""

    title: str = ""
    limits: tuple[float, float] | None = None
    ticks: Sequence[tuple[float, str]] | None = None
    whole_numbers: bool = False
    log: bool = False
    opposite: bool = False


@dataclass(frozen=True)
class Label:
    """Text with a line to the point (x, y). `centre` and `line_end` are pixels right of and above it, at any zoom."""

    x: float
    y: float
    text: str
    centre: tuple[float, float]
    line_end: tuple[float, float]


@dataclass(frozen=True)
class Chart:
    """`name` is the stem of its file. It shows while the reader's choices are those of `when`.

    The title must do without the page around it, since it goes with the saved picture.
    """

    name: str
    title: str
    marks: Sequence[Mark]
    x: Axis
    y: Axis
    when: Mapping[str, str] = field(default_factory=dict)
    height: int = 300  # Of the plotting area, in pixels.
    square: bool = False
    rule: tuple[float, str] | None = None  # A labelled vertical line.
    labels: Sequence[Label] = ()
    pinned: bool = False  # Whether it names the chosen organism. Its first mark must then hold every organism.
    saved: bool = True  # Whether it is also a file in figures/.


def row_axis(labels: Sequence[str], *, opposite: bool = False) -> Axis:
    """An axis with a labelled row at 0, 1, 2 and so on, from the top."""
    return Axis(limits=(len(labels) - 0.4, -0.6), ticks=list(enumerate(labels)), opposite=opposite)
