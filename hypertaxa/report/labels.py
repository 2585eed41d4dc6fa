"""Writing names onto a scatter plot, each with a line to its point. Lengths are in pixels."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hypertaxa.report.chart import Label
from hypertaxa.report.lettering import shortened, text_width

LABEL_SIZE = 11
_LONGEST_LABEL = 38
_PADDING = 2
_POINT_RADIUS = 3
_RING_CLEARANCE = 13  # A label this near to a ring would seem to name it.
_DENSITY_CELL = 30
_CLASS_GAPS = (10, 18, 30, 48, 70, 100)
_ORGANISM_GAPS = (18, 28, 42, 60, 85, 115, 150, 200)
# Straight up, down and sideways are tried first.
_ANGLES = np.radians([90, 270, 0, 180, 45, 135, 315, 225, *np.arange(22.5, 360, 45)])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).round(6)

# What a pixel holds, from the least to the most harmful to cover.
_EMPTY, _POINT, _LINE, _RING, _TEXT = range(5)

Vector = NDArray[np.float64]


def place_labels(
    points: NDArray[np.float64],
    organisms: Sequence[tuple[str, int]],
    classes: Mapping[str, NDArray[np.intp]],
    side: int,
) -> list[Label]:
    """Labels for points in a square: for each of `organisms` (name, row), and for the classes that find room."""
    sheet = _Sheet(points, side)
    for _, row in organisms:
        sheet.keep_clear(points[row])
    labels = [sheet.label_organism(shortened(name, _LONGEST_LABEL), points[row]) for name, row in organisms]
    for name, members in classes.items():
        labels.append(sheet.label_class(shortened(name, _LONGEST_LABEL), _densest(points[members])))
    return [label for label in labels if label]


def _line_end(text: str, offset: Vector) -> Vector:
    """Where the line from a point to the centre of its label, which lies at `offset`, meets the label's edge."""
    share_hidden = 1 / np.max(np.abs(offset) / _half_size(text))
    return offset * (1 - share_hidden)


class _Sheet:
    """Keeps track of what lies where."""

    def __init__(self, points: NDArray[np.float64], side: int) -> None:
        self.side = side
        self.held = np.full((side, side), _EMPTY, np.uint8)
        self.rings = np.empty((0, 2))
        for offset in _POINT_RADIUS * _DIRECTIONS[:8]:
            self.held[self._pixels(points + offset)] = _POINT

    def keep_clear(self, ring: Vector) -> None:
        self.rings = np.vstack([self.rings, ring])
        left, bottom = np.maximum(ring - _RING_CLEARANCE, 0).astype(int)
        right, top = (ring + _RING_CLEARANCE + 1).astype(int)
        self.held[left:right, bottom:top] = _RING

    def label_class(self, text: str, point: Vector) -> Label | None:
        for offset, box in self._places(text, point, _CLASS_GAPS):
            if not box.any() and not self._crosses_text(text, point, offset):
                return self._write(text, point, offset, box)
        return None

    def label_organism(self, text: str, point: Vector) -> Label | None:
        """The nearest place that does no harm, or else the one that does least."""
        tried = []
        for offset, box in self._places(text, point, _ORGANISM_GAPS):
            covered = box.max()
            harm = (
                covered if covered > _POINT else _EMPTY,
                self._crosses_text(text, point, offset),
                self._rings_crossed(text, point, offset),
                covered,
            )
            tried.append((harm, offset, box))
            if not any(harm):
                break
        _, offset, box = min(tried, key=lambda place: place[0])
        return self._write(text, point, offset, box)

    def _places(self, text: str, point: Vector, gaps: Sequence[int]) -> Iterator[tuple[Vector, NDArray[np.uint8]]]:
        """Offsets at which the text stays on the sheet, nearest first, each with the pixels that it would cover."""
        half = _half_size(text)
        offsets = np.concatenate([gap * _DIRECTIONS + np.sign(_DIRECTIONS) * half for gap in gaps])
        centres = np.clip(point + offsets, half, self.side - 1 - half)
        corners = np.hstack([centres - half, centres + half + 1]).astype(int).tolist()
        for centre, (left, bottom, right, top) in zip(centres, corners, strict=True):
            yield centre - point, self.held[left:right, bottom:top]

    def _crosses_text(self, text: str, point: Vector, offset: Vector) -> bool:
        return bool((self.held[self._pixels(_line(text, point, offset))] == _TEXT).any())

    def _rings_crossed(self, text: str, point: Vector, offset: Vector) -> int:
        """How many rings the line comes near, beside those that it starts in."""
        others = self.rings[np.linalg.norm(self.rings - point, axis=1) > _RING_CLEARANCE / 2]
        gaps = np.linalg.norm(others[:, None] - _line(text, point, offset), axis=2)
        return int((gaps < _RING_CLEARANCE / 2).any(axis=1).sum())

    def _write(self, text: str, point: Vector, offset: Vector, box: NDArray[np.uint8]) -> Label:
        line = self._pixels(_line(text, point, offset))
        self.held[line] = np.maximum(self.held[line], _LINE)
        box[:] = _TEXT
        x, y = point.tolist()
        return Label(x, y, text, tuple(offset.round(1)), tuple(_line_end(text, offset).round(1)))

    def _pixels(self, points: NDArray[np.float64]) -> tuple[NDArray[np.intp], ...]:
        return tuple(points.astype(int).clip(0, self.side - 1).T)


def _half_size(text: str) -> Vector:
    return np.array([text_width(text, LABEL_SIZE), LABEL_SIZE + 2]) / 2 + _PADDING


def _line(text: str, point: Vector, offset: Vector) -> NDArray[np.float64]:
    """Points along the line from a point to its label, about two pixels apart."""
    end = _line_end(text, offset)
    steps = int(np.hypot(*end) / 2) + 1
    return point + np.arange(steps)[:, None] / steps * end


def _densest(points: NDArray[np.float64]) -> Vector:
    """A point in the middle of the fullest cell. The mean of a class that lies in islands may be at sea."""
    cells = (points // _DENSITY_CELL).astype(int) @ (1, 1000)
    inside = points[cells == np.bincount(cells).argmax()]
    return inside[np.square(inside - inside.mean(axis=0)).sum(axis=1).argmin()]
