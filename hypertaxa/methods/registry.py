"""The methods that have a name: the built-in ones, and those of installed packages."""

import difflib
import re
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import entry_points

from hypertaxa.cohort import Cohort
from hypertaxa.errors import InputError
from hypertaxa.methods import autoencoders, bags, genes, hyperedges, weighted_overlap
from hypertaxa.methods.graph2vec import method as graph2vec
from hypertaxa.methods.method import Method

ENTRY_POINT_GROUP = "hypertaxa.methods"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]{0,59}")  # It also names files.
NAME_RULE = "Use up to 60 letters, digits and the signs - _ . +"

_MODULES = (bags, hyperedges, graph2vec, autoencoders, weighted_overlap, genes)
BUILT_IN: dict[str, Method] = {method.name: method for module in _MODULES for method in module.METHODS}


@cache
def installed_methods() -> dict[str, Method]:
    """The methods of other packages. A broken package is passed over with a warning, so that the rest still work."""
    found: dict[str, Method] = {}
    for entry_point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry_point: entry_point.name):
        try:
            offered = entry_point.load()
            for method in offered if isinstance(offered, list | tuple) else [offered]:
                if not isinstance(method, Method):
                    raise TypeError("it must be a Method, or a list of them")
                if not NAME.fullmatch(method.name):
                    raise ValueError(f"{method.name!r} cannot name a method. {NAME_RULE}")
                if method.name.lower() in map(str.lower, [*BUILT_IN, *found]):
                    raise ValueError(f"there is already a method named {method.name}")
                found[method.name] = method
        except Exception as error:
            warnings.warn(f"The entry point {entry_point.value} gives no method: {error}", stacklevel=2)
    return found


class _Registry(Mapping[str, Method]):
    """Loads other packages only when it must, and never while it is imported: they import it themselves."""

    def __getitem__(self, name: str) -> Method:
        return BUILT_IN.get(name) or installed_methods()[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*BUILT_IN, *installed_methods()])

    def __len__(self) -> int:
        return len(BUILT_IN) + len(installed_methods())


METHODS: Mapping[str, Method] = _Registry()


def find_method(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise InputError(f"Give one method, by its name or as a hypertaxa.Method, and not a {type(method).__name__}.")
    name = method.strip().lower()
    if name in BUILT_IN:
        return BUILT_IN[name]
    for installed in installed_methods().values():
        if installed.name.lower() == name:
            return installed
    hint = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name, list(METHODS), 1))
    raise InputError(f"There is no method {method!r}.{hint} The methods are {', '.join(METHODS)}.")


def applicable_methods(cohort: Cohort) -> list[str]:
    """The names of the methods for which the cohort has the input: hyperedges, or KOs."""
    return [name for name, method in METHODS.items() if method.representation.applies_to(cohort)]
