"""Faults that a user can mend. The command line shows their message and no traceback."""

from collections.abc import Iterable


class HypertaxaError(Exception):
    """A fault whose message gives the cause and the remedy."""


class InputError(HypertaxaError, ValueError):
    """A file, option or parameter that cannot be used."""


def listed(names: Iterable[str], limit: int = 10) -> str:
    """Join names for a message: "a, b and 40 more"."""
    names = list(names)
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
