"""A hash of what a callable does, which is the same in every process.

A name will not do: the functions of one factory share theirs, and a partial has none. Nor will a pickle: it holds
file names, and the order of sets.
"""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_PICKLE_PROTOCOL = 4
_HEX_DIGITS = 16


def fingerprint(value: Any) -> str:
    """Covers a function's code, defaults and closure, a partial's arguments, and an object's attributes.

    In a script or a notebook it also covers the globals that the function reads. In a module it does not.
    """
    return _hash(value, ())[:_HEX_DIGITS]


def _hash(value: Any, enclosing: tuple[int, ...]) -> str:
    if isinstance(value, bytes):
        content = value
    elif value is None or type(value) in (bool, int, float, complex, str):
        content = repr(value).encode()
    elif id(value) in enclosing:
        content = b"cycle"
    else:
        hashes = [_hash(part, (*enclosing, id(value))) for part in _parts(value)]
        if isinstance(value, set | frozenset):
            hashes.sort()
        content = " ".join([type(value).__name__, *hashes]).encode()
    return hashlib.sha256(content).hexdigest()


def _parts(value: Any) -> list[Any]:
    """The values that make this one what it is."""
    match value:
        case tuple() | list() | set() | frozenset():
            return list(value)
        case dict():
            return list(value.items())
        case ModuleType():
            return [value.__name__]
        case type():
            return [value.__module__, value.__qualname__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case MethodType():
            return [value.__func__, value.__self__]
        case FunctionType():
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            return [
                value.__module__,
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                closure,
                _globals(value),
            ]
    if hasattr(value, "__wrapped__"):  # Compiled by numba, or cached.
        return [value.__wrapped__]
    call = vars(type(value)).get("__call__")
    return [_pickled_parts(value), call if isinstance(call, FunctionType) else None]


def _pickled_parts(value: Any) -> Any:
    try:
        recipe = value.__reduce_ex__(_PICKLE_PROTOCOL)
    except TypeError:  # A lock or an open file, which has no bearing on results.
        return type(value)
    if isinstance(recipe, str):
        return recipe
    constructor, *rest = recipe
    return [constructor.__name__, *(list(part) if isinstance(part, Iterator) else part for part in rest)]


def _globals(function: FunctionType) -> dict[str, Any]:
    if function.__module__ != "__main__":
        return {}
    return {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
