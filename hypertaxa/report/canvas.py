"""Writing SVG whose text can be edited. Lengths are in points, from the top left corner.

A report has up to a hundred figures of rectangles, lines and text. Matplotlib takes longer to import than this takes
to write them all.
"""

import base64
import io
import re
from collections.abc import Iterable
from html import escape

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hypertaxa.report.lettering import FONT_FAMILY

INK = "#222222"
FONT_SIZE = 7.5
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# White marks on a 4 × 4 tile, by a style's variant.
_HATCHES = {
    1: '<path d="M-1 1l2-2M0 4l4-4M3 5l2-2" stroke="white" stroke-width=".6"/>',
    2: '<circle cx="2" cy="2" r=".7" fill="white"/>',
}
_DOTS = (("round", "h.01", 1.0), ("square", "l.01 .01", 0.85), ("square", "h.01", 0.85))

Attribute = str | float


class Canvas:
    """Keywords are SVG attributes, with `_` for `-`. Text is escaped here.

    >>> canvas = Canvas(100, 40, "A bar")
    >>> canvas.rectangles([10, 50], 20, 30, 8, fill=canvas.fill("#0072B2"))
    >>> canvas.text(10, 15, "<two>", font_weight="bold")
    >>> b"&lt;two&gt;" in canvas.svg()
    True
    """

    def __init__(self, width: float, height: float, title: str) -> None:
        self.width = width
        self.height = height
        self.title = title
        self._elements: list[str] = []
        self._patterns: dict[str, str] = {}

    def text(self, x: float, y: float, text: str, *, angle: float = 0, **attributes: Attribute) -> None:
        """`y` is the middle of the letters. `angle` turns them clockwise about (x, y)."""
        if angle:
            attributes["transform"] = f"rotate({angle:g} {x:.1f} {y:.1f})"
        baseline = y + 0.35 * float(attributes.get("font_size", FONT_SIZE))
        self._elements.append(f'<text x="{x:.1f}" y="{baseline:.1f}"{_written(attributes)}>{_escaped(text)}</text>')

    def rectangles(self, x: ArrayLike, y: ArrayLike, width: ArrayLike, height: ArrayLike, **style: Attribute) -> None:
        """One rectangle, or many as one path. The four arguments are broadcast."""
        columns = [column.ravel().tolist() for column in np.broadcast_arrays(x, y, width, height, np.negative(width))]
        self.path("".join(map("M{:.2f} {:.2f}h{:.2f}v{:.2f}h{:.2f}z".format, *columns)), **style)

    def line(self, x: ArrayLike, y: ArrayLike, *, stroke: str = INK, **attributes: Attribute) -> None:
        """A line through the points. NaN breaks it."""
        across, down = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
        drawn = np.isfinite(across) & np.isfinite(down)
        commands = np.where(np.append(False, drawn[:-1]), "L", "M")
        columns = [column[drawn].tolist() for column in (commands, across, down)]
        self.path("".join(map("{}{:.1f} {:.1f}".format, *columns)), fill="none", stroke=stroke, **attributes)

    def shapes(self, x: ArrayLike, y: ArrayLike, size: float, variant: int = 0, **attributes: Attribute) -> None:
        """A circle, a diamond or a square, by `variant`, around each point. `size` is the circle's diameter."""
        radius = size / 2
        corner = 0.6 * size
        side = 0.85 * size
        arc = f"a{radius:.2f} {radius:.2f} 0 1 0"
        outlines = (
            f"m{-radius:.2f} 0{arc} {size:.2f} 0{arc} {-size:.2f} 0",
            f"m{-corner:.2f} 0l{corner:.2f} {corner:.2f} {corner:.2f} {-corner:.2f} {-corner:.2f} {-corner:.2f}z",
            f"m{-side / 2:.2f} {-side / 2:.2f}h{side:.2f}v{side:.2f}h{-side:.2f}z",
        )
        template = "M{:.1f} {:.1f}" + outlines[variant]
        self.path("".join(map(template.format, np.ravel(x).tolist(), np.ravel(y).tolist())), **attributes)

    def dots(self, x: ArrayLike, y: ArrayLike, size: float, variant: int, colour: str) -> None:
        """Filled `shapes` in a quarter of the bytes: each is the cap of a line of almost no length."""
        cap, stroke, scale = _DOTS[variant]
        outline = "".join(map(("M{:.1f} {:.1f}" + stroke).format, np.ravel(x).tolist(), np.ravel(y).tolist()))
        self.path(outline, fill="none", stroke=colour, stroke_width=f"{scale * size:.2f}", stroke_linecap=cap)

    def image(self, x: float, y: float, width: float, height: float, pixels: NDArray[np.uint8]) -> None:
        """Rows × columns × RGB, stretched over a rectangle with sharp edges."""
        from PIL import Image

        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "png", compress_level=1)
        self._elements.append(
            f'<image x="{x:.2f}" y="{y:.2f}" width="{width:.2f}" height="{height:.2f}" preserveAspectRatio="none" '
            'image-rendering="optimizeSpeed" style="image-rendering:pixelated" '
            f'xlink:href="data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"/>'
        )

    def path(self, outline: str, **attributes: Attribute) -> None:
        if outline:
            self._elements.append(f'<path d="{outline}"{_written(attributes)}/>')

    def fill(self, colour: str, variant: int = 0) -> str:
        """The value for `fill` that paints a colour plain, striped or dotted, by `variant`."""
        if not variant:
            return colour
        name = f"hatch{variant}-{colour.lstrip('#')}"
        self._patterns[name] = (
            f'<pattern id="{name}" width="4" height="4" patternUnits="userSpaceOnUse">'
            f'<rect width="4" height="4" fill="{colour}"/>{_HATCHES[variant]}</pattern>'
        )
        return f"url(#{name})"

    def svg(self) -> bytes:
        width = f"{self.width:.0f}"
        height = f"{self.height:.0f}"
        lines = [
            '<?xml version="1.0" encoding="utf-8"?>',
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}" '
            f'font-family="{FONT_FAMILY}" font-size="{FONT_SIZE}" fill="{INK}" stroke-width="0.6">',
            f"<title>{_escaped(self.title)}</title>",
            f"<defs>{''.join(self._patterns.values())}</defs>",
            f'<rect width="{width}" height="{height}" fill="white"/>',
            *self._elements,
            "</svg>\n",
        ]
        return "\n".join(lines).encode()


def painted(values: NDArray[np.floating], limits: tuple[float, float], colours: Iterable[str]) -> NDArray[np.uint8]:
    """The RGB of each value on a scale through evenly spaced "#RRGGBB" colours. NaN is white."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in colours])
    positions = np.linspace(*limits, len(stops))
    channels = np.stack([np.interp(values, positions, channel) for channel in stops.T], axis=-1)
    return np.nan_to_num(channels, nan=255).round().astype(np.uint8)


def _escaped(text: str) -> str:
    return escape(_NOT_IN_XML.sub("\ufffd", text))


def _written(attributes: dict[str, Attribute]) -> str:
    return "".join(f' {name.replace("_", "-")}="{escape(str(value))}"' for name, value in attributes.items())
