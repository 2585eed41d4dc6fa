"""How wide a text is, and how to shorten it."""

from collections.abc import Iterable

FONT_FAMILY = "Arial, Helvetica, 'Liberation Sans', sans-serif"
# In ems, rounded up. The three fonts have the same widths.
_LETTERS_BY_WIDTH = {
    0.23: "'ijl",
    0.28: " !,./:;I[\\]ft|",
    0.34: "()-r{}`·›",
    0.5: '"*^Jcksvxyz',
    0.56: "#$0123456789?L_abdeghnopqu",
    0.62: "+<=>~FTZ±",
    0.67: "&ABEKPSVXY",
    0.73: "CDHNRUw",
    0.78: "GOQ",
    0.89: "Mm%",
}
_WIDTHS = {letter: width for width, letters in _LETTERS_BY_WIDTH.items() for letter in letters}
_KEPT_ENDING = 14


def text_width(text: str, size: float) -> float:
    """In the unit of the font's `size`. A letter that is not listed counts as a full square."""
    return size * sum(_WIDTHS.get(letter, 1.0) for letter in text)


def widest(texts: Iterable[str], size: float) -> float:
    return max((text_width(text, size) for text in texts), default=0.0)


def shortened(label: str, limit: int = 44) -> str:
    """Cut the middle, since names often differ only at the end."""
    if len(label) <= limit:
        return label
    return f"{label[: limit - _KEPT_ENDING - 1]}…{label[-_KEPT_ENDING:]}"
