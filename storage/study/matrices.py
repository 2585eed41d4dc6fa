"""Distance matrices as chunked, checksummed Zarr arrays."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec

from hypertaxa.errors import InputError, listed
from hypertaxa.methods.method import Tile
from storage.outages import with_retries
from storage.store import Store, StoreError

FORMAT_VERSION = 1
FOLDER = "distances"

_AXES = ("organism", "other")


class DamagedChunkError(StoreError):
    """A chunk is missing, or fails its checksum."""


class StoredMatrix:
    """One method's matrix. A tile is one chunk and its mirror, so that no two workers write the same file.

    The group's own metadata is written last: until every tile is there, no tool opens the folder as a data set.
    """

    def __init__(self, store: Store, method: str) -> None:
        self.store, self.path = store, f"{FOLDER}/{method}.zarr"
        self.url = store.locate(self.path)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def chunks(self) -> tuple[int, ...]:
        return self._array.chunks

    @property
    def attributes(self) -> dict[str, Any]:
        """What the array was started with; nothing if it is not there."""
        return (self.store.read_json(f"{self.path}/distance/zarr.json") or {}).get("attributes", {})

    @property
    def is_complete(self) -> bool:
        return self.store.read_json(f"{self.path}/zarr.json") is not None

    def remove(self) -> None:
        self.mark_incomplete()
        self.store.remove(self.path)

    def mark_incomplete(self) -> None:
        self.store.remove(f"{self.path}/zarr.json")

    @with_retries
    def start(self, organisms: int, tile_size: int, attributes: Mapping[str, Any]) -> None:
        """Replace whatever is there by an array of NaN."""
        self.remove()
        zarr.create_array(
            f"{self.url}/distance",
            shape=(organisms, organisms),
            chunks=(tile_size, tile_size),
            dtype="float32",
            fill_value=np.nan,
            compressors=Crc32cCodec(),  # Compression would save little, and triple the time.
            dimension_names=_AXES,
            attributes={"format_version": FORMAT_VERSION, **attributes},
        )

    @with_retries
    def write_tile(self, rows: slice, columns: slice, tile: Tile) -> None:
        self._array[rows, columns] = tile
        if rows != columns:
            self._array[columns, rows] = tile.T

    def holds(self, rows: slice, columns: slice) -> bool:
        try:
            self[rows, columns]
        except DamagedChunkError:
            return False
        return True

    def is_labelled(self) -> bool:
        """Whether it is complete, and the labels of both axes can be read."""
        try:
            return self.is_complete and all(self.organisms(axis) for axis in _AXES)
        except DamagedChunkError:
            return False

    @with_retries
    def finish(self, organisms: Sequence[str]) -> None:
        if self.is_labelled():
            return
        self.mark_incomplete()
        for axis in _AXES:
            labels = zarr.create_array(
                f"{self.url}/{axis}",
                shape=(len(organisms),),
                chunks=(len(organisms),),
                dtype=str,
                compressors=Crc32cCodec(),
                dimension_names=(axis,),
                overwrite=True,
            )
            labels[:] = np.array(organisms, object)
        zarr.open_group(self.url, mode="a", attributes=self.attributes)
        # xarray asks for this. The filter stays, since `catch_warnings` is not safe among threads.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(self.url)

    @with_retries
    def organisms(self, axis: str = _AXES[0]) -> list[str]:
        try:
            organisms = np.asarray(zarr.open_array(f"{self.url}/{axis}", mode="r")[:]).tolist()
        except (ValueError, FileNotFoundError):
            raise self._damage() from None
        if not all(organisms):
            raise self._damage()
        return organisms

    @with_retries
    def __getitem__(self, selection: Any, /) -> NDArray[np.float32]:
        try:
            block = np.asarray(self._array[selection])
        except ValueError:
            raise self._damage() from None
        if np.isnan(block.min(initial=0)):  # Zarr reads a missing chunk as the fill value.
            raise self._damage()
        return block

    @cached_property
    @with_retries
    def _array(self) -> Any:
        return zarr.open_array(f"{self.url}/distance", mode="r+").with_config({"write_empty_chunks": True})

    def _damage(self) -> DamagedChunkError:
        return DamagedChunkError(f"{self.url} has a missing or damaged chunk. Run the study again to repair it.")


def finished_matrix(store: Store, method: str) -> StoredMatrix:
    matrix = StoredMatrix(store, method)
    if not matrix.is_complete:
        names = [name.removesuffix(".zarr") for name in store.children(FOLDER)]
        others = listed(name for name in names if StoredMatrix(store, name).is_complete) or "none"
        raise InputError(f"{store.url} has no finished distances of {method}. It has: {others}. Run the study with it.")
    if matrix.attributes["format_version"] > FORMAT_VERSION:
        raise InputError(f"{matrix.url} was written by a newer hypertaxa. Upgrade to read it.")
    return matrix
