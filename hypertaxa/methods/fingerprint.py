"""A hash of what a callable does, which is the same in every process.

A name will not do: the functions of one factory share theirs, and a partial has none. Nor will a pickle: it holds
file names, and the order of sets.
"""

import dis
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pickle import PicklingError
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

_PICKLE_PROTOCOL = 4
_HEX_DIGITS = 16
_PURE_WRAPPERS = ("numba.", "functools")  # They compile or cache a function, and change none of its results.
_PLAIN = (bool, int, float, complex, str)


def fingerprint(value: Any) -> str:
    """Covers a function's code, defaults and closure, a partial's arguments, and an object's attributes.

    In a script or a notebook it also covers the globals that the function reads. In a module it covers the module's own
    functions and plain CONSTANTS: anything else there may be a cache, which differs between processes.
    """
    return _hash(value, (), {})[:_HEX_DIGITS]


def _hash(value: Any, enclosing: tuple[int, ...], functions: dict[FunctionType, str]) -> str:
    """`functions` has the hashes of those met so far, since many may call one helper."""
    if isinstance(value, FunctionType) and value in functions:
        return functions[value]
    if isinstance(value, bytes):
        content = value
    elif value is None or type(value) in _PLAIN:
        content = repr(value).encode()
    elif id(value) in enclosing:
        content = b"cycle"
    else:
        hashes = [_hash(part, (*enclosing, id(value)), functions) for part in _parts(value)]
        if isinstance(value, set | frozenset):
            hashes.sort()
        content = " ".join([type(value).__name__, *hashes]).encode()
    digest = hashlib.sha256(content).hexdigest()
    if isinstance(value, FunctionType):
        functions[value] = digest
    return digest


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
        case partial():  # Before `__wrapped__`, which `update_wrapper` gives it.
            return [value.func, value.args, value.keywords]
        case FunctionType():
            return [
                value.__module__,
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                _closure(value),
                _globals(value),
            ]
    if hasattr(value, "__wrapped__") and type(value).__module__.startswith(_PURE_WRAPPERS):
        return [value.__wrapped__]
    call = vars(type(value)).get("__call__")
    return [_pickled_parts(value), call if isinstance(call, FunctionType) else None]


def _pickled_parts(value: Any) -> Any:
    try:
        recipe = value.__reduce_ex__(_PICKLE_PROTOCOL)
    except (TypeError, NotImplementedError, PicklingError):  # A lock or an open file, which has no bearing on results.
        return type(value)
    if isinstance(recipe, str):
        return recipe
    constructor, *rest = recipe
    return [constructor.__name__, *(list(part) if isinstance(part, Iterator) else part for part in rest)]


def _closure(function: FunctionType) -> list[Any]:
    contents = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # A variable that was never set.
            contents.append(cell.cell_contents)
    return contents


def _globals(function: FunctionType) -> dict[str, Any]:
    module = function.__module__ or ""
    if module.startswith("hypertaxa."):  # Its versions say when results change.
        return {}
    read = {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}
    return {name: value for name, value in read.items() if module == "__main__" or _is_code_of(module, name, value)}


def _is_code_of(module: str, name: str, value: Any) -> bool:
    if callable(value):
        return getattr(value, "__module__", None) == module
    return name.isupper() and type(value) in _PLAIN


def _names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
