"""A chart as plain data. The page draws it with Plotly, and `figures` with Matplotlib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hypertaxa.report.colours import Style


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
    """With `organisms`, `x` and `y` hold the whole cohort, and the organisms at those positions are drawn."""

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
class Chart:
    """`name` is the stem of its file. It shows while its `method` and `level`, if it has them, are the chosen ones."""

    name: str
    title: str
    marks: Sequence[Mark]
    x: Axis
    y: Axis
    method: str | None = None
    level: str | None = None
    height: int = 300  # Of the plotting area, in pixels.
    square: bool = False
    rule: tuple[float, str] | None = None  # A labelled vertical line.
    labels: Sequence[tuple[float, float, str]] = ()  # Text, centred on a position.
    saved: bool = True


def shortened(label: str, limit: int = 44) -> str:
    """Cut the middle, since names often differ only at the end."""
    return label if len(label) <= limit else f"{label[: limit - 15]}…{label[-14:]}"
