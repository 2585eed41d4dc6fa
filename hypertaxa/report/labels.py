"""Writing names onto a scatter plot, where they cover neither points nor each other."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hypertaxa.report.chart import shortened

# In pixels.
_LETTER_WIDTH, _LINE_HEIGHT, _POINT_RADIUS, _CELL = 6.2, 14, 3, 30
_GAPS = (10, 18, 30, 48, 70)
_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (0.7, 0.7), (-0.7, 0.7), (0.7, -0.7), (-0.7, -0.7)])


def place_labels(
    points: NDArray[np.float64], groups: Mapping[str, NDArray[np.intp]], side: int
) -> list[tuple[str, NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]]:
    """(text, its centre, its edge, the point that it names) for the groups that find room, in a square of pixels."""
    taken = np.zeros((side, side), bool)
    for offset in _POINT_RADIUS * _DIRECTIONS:
        taken[tuple((points + offset).astype(int).clip(0, side - 1).T)] = True
    placed = []
    for name, members in groups.items():
        text, anchor = shortened(name, 38), _densest(points[members])
        half = np.array([_LETTER_WIDTH * len(text), _LINE_HEIGHT]) / 2
        for edge, direction in ((anchor + gap * way, way) for gap in _GAPS for way in _DIRECTIONS):
            centre = edge + np.sign(direction) * half
            low, high = (centre - half - 2).astype(int), (centre + half + 3).astype(int)
            box = taken[low[0] : high[0], low[1] : high[1]]
            if low.min() >= 0 and high.max() <= side and not box.any():
                box[:] = True
                placed.append((text, centre, edge, anchor))
                break
    return placed


def _densest(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """A point in the middle of the fullest cell. The mean of a group that lies in islands may be at sea."""
    cells = (points // _CELL).astype(int) @ (1, 1000)
    inside = points[cells == np.bincount(cells).argmax()]
    return inside[np.square(inside - inside.mean(axis=0)).sum(axis=1).argmin()]
