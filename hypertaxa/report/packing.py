"""The page's data, compressed. `templates/data.js` unpacks it."""

import base64
import gzip
import json
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

_INTEGER_TYPES = (np.uint8, np.uint16, np.int32)
_FLOAT32 = np.finfo(np.float32)


def compressed(data: bytes) -> str:
    """As gzip in base64. Higher levels take several times as long, for a tenth less."""
    return base64.b64encode(gzip.compress(data, 2, mtime=0)).decode()


def packed(content: Mapping[str, Any]) -> tuple[str, str]:
    """The content as JSON, and the bytes of its arrays, both compressed. An array is kept once, however often used."""
    packer = _Packer()
    described = json.dumps(packer.plain(content), allow_nan=False, separators=(",", ":"))
    return compressed(described.encode()), compressed(bytes(packer.buffer))


class _Packer:
    def __init__(self) -> None:
        self.buffer = bytearray()
        self._offsets: dict[bytes, int] = {}

    def plain(self, value: Any) -> Any:
        """The value in the types of JSON, which has null for NaN and infinity."""
        if isinstance(value, str | int) or value is None:
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if isinstance(value, list | tuple):
            return [item if type(item) is str else self.plain(item) for item in value]
        if isinstance(value, np.ndarray):
            return self._array(_narrowed(value)) if value.dtype.kind in "biuf" else self._texts(value.ravel())
        if isinstance(value, np.generic):
            return self.plain(value.item())
        if isinstance(value, pd.DataFrame):
            return {key: self._column(column) for key, column in value.items()}
        if isinstance(value, Mapping):
            return {key: self.plain(item) for key, item in value.items()}
        if is_dataclass(value):
            return {"type": type(value).__name__, **self.plain(vars(value))}
        if value is pd.NA:
            return None
        raise TypeError(f"The page cannot hold a {type(value).__name__}.")

    def _column(self, column: pd.Series) -> dict[str, Any]:
        if column.dtype.kind not in "iuf":
            return self._texts(column)
        if column.dtype.kind != "f" and not column.hasnans:
            return self._array(_narrowed(column.to_numpy(np.int64)))
        values = column.to_numpy(float, na_value=np.nan)
        # A p value may be too small for float32.
        fits = not ((values != 0) & (np.abs(values) < _FLOAT32.tiny)).any()
        return self._array(_narrowed(values) if fits else values)

    def _texts(self, values: NDArray[Any] | pd.Series) -> dict[str, Any]:
        codes, distinct = pd.factorize(values)
        return {"$codes": self._array(_narrowed(codes + 1)), "values": [None, *self.plain(distinct.tolist())]}

    def _array(self, array: NDArray[Any]) -> dict[str, Any]:
        # The first bytes of all items, then the second, and so on: the high ones are alike, and compress well.
        data = np.ravel(array).view(np.uint8).reshape(-1, array.itemsize).T.tobytes()
        if data not in self._offsets:
            self._offsets[data] = len(self.buffer)
            self.buffer += data
        return {"$array": [array.dtype.name, self._offsets[data], array.size]}


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """Floats as float32, and 64-bit integers in the least type that holds them."""
    if array.dtype.kind == "f":
        return array.astype(np.float32, copy=False)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    if array.itemsize < 8:
        return array
    low = array.min(initial=0)
    high = array.max(initial=0)
    fitting = (kind for kind in _INTEGER_TYPES if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max)
    return array.astype(next(fitting, np.float64))
