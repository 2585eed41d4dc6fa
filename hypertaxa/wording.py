"""The parts of sentences that the report and the analyses share."""

import math
import re
from collections.abc import Iterable

# The folders of an absolute path or of a URL, up to the name of its file. A folder's name may hold spaces.
_ROOT = r"(?<![^\s(\['\"=])(?:[a-z][a-z0-9+]*://|~?/|[A-Z]:\\)"
_FOLDER = r"(?:[^\s/\\,;](?:[^/\\,;:\n]*[^\s/\\,;:])?|[^\s/\\]*)[/\\]"
_FOLDERS = re.compile(rf"{_ROOT}(?:{_FOLDER}(?=[^\s,;'\")]))*(?=[^\s/])")


def counted(count: float, noun: str, plural: str = "") -> str:
    """A number with its noun.

    >>> counted(1, "hyperedge"), counted(1200, "class", "classes")
    ('1 hyperedge', '1,200 classes')
    """
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def joined(words: Iterable[str]) -> str:
    """Words as a list in a sentence.

    >>> joined(["C1", "C2", "C3"])
    'C1, C2 and C3'
    """
    listed = list(words)
    if len(listed) < 2:
        return "".join(listed)
    return f"{', '.join(listed[:-1])} and {listed[-1]}"


def with_deviation(score: float, deviation: float) -> str:
    """A score with its standard deviation, if it has one.

    >>> with_deviation(0.87, 0.005), with_deviation(0.87, math.nan)
    ('0.870 ± 0.005', '0.870')
    """
    return f"{score:.3f}" if math.isnan(deviation) else f"{score:.3f} ± {deviation:.3f}"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves "KOs" as it is."""
    return text[:1].upper() + text[1:]


def without_folders(text: str) -> str:
    """The text with each absolute path cut down to its last name, since a report is passed on.

    >>> without_folders("kegg, /home/ann/my bins/bin.1.tsv")
    'kegg, bin.1.tsv'
    """
    return _FOLDERS.sub("", text)
