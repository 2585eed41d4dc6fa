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
from hypertaxa.evaluation.matrix import Matrix
from hypertaxa.methods.method import Tile
from hypertaxa.methods.tiling import blocks
from storage.outages import with_retries
from storage.store import Store, StoreError

FORMAT_VERSION = 1
FOLDER = "distances"

_SUFFIX = ".zarr"
_AXES = ("organism", "other")


class DamagedChunkError(StoreError):
    """A chunk is missing, or fails its checksum."""


class StoredMatrix:
    """One method's matrix. A tile is one chunk and its mirror, so that no two workers write the same file.

    The group's own metadata is written last: until every tile is there, no tool opens the folder as a data set.
    """

    def __init__(self, store: Store, method: str, folder: str = FOLDER) -> None:
        self.store = store
        self.method = method
        self.path = f"{folder}/{method}{_SUFFIX}"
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
        return self.store.read_json(marker(self.path)) is not None

    def remove(self) -> None:
        self.mark_incomplete()
        self.store.remove(self.path)

    def mark_incomplete(self) -> None:
        self.store.remove(marker(self.path))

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

    def fill(self, values: Matrix) -> None:
        """Write a matrix that is in memory, unless it is already there."""
        if not self.is_whole():
            self.mark_incomplete()
            for rows in blocks(self.shape[0], self.chunks[0]):
                self._write_rows(rows, values[rows, :])

    @with_retries
    def _write_rows(self, rows: slice, values: Tile) -> None:
        self._array[rows] = values

    def holds(self, rows: slice, columns: slice) -> bool:
        try:
            self[rows, columns]
        except DamagedChunkError:
            return False
        return True

    def is_whole(self) -> bool:
        """Whether it is complete, and every chunk is sound."""
        spans = blocks(self.shape[0], self.chunks[0])
        return self.is_labelled() and all(self.holds(rows, slice(None)) for rows in spans)

    def is_labelled(self) -> bool:
        """Whether it is complete, and its attributes and the labels of both axes can be read."""
        try:
            return self.is_complete and bool(self.attributes) and all(self.organisms(axis) for axis in _AXES)
        except DamagedChunkError:
            return False

    @with_retries
    def finish(self, organisms: Sequence[str], snapshot: str) -> None:
        """Label the axes, and mark it complete. The same distances may serve a later snapshot, with other labels."""
        is_labelled = self.is_labelled()
        if is_labelled and self.attributes.get("snapshot") == snapshot:
            return
        if not is_labelled:
            self._label(organisms)
        self._array.update_attributes({"snapshot": snapshot})
        zarr.open_group(self.url, mode="a").update_attributes(self.attributes)
        # xarray asks for this. The filter stays, since `catch_warnings` is not safe among threads.
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        zarr.consolidate_metadata(self.url)

    def _label(self, organisms: Sequence[str]) -> None:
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


def marker(path: str) -> str:
    """The file whose presence says that the matrix at `path` is complete."""
    return f"{path}/zarr.json"


def stored_matrices(store: Store) -> dict[str, StoredMatrix]:
    """By method, the matrices that a study has started in this folder."""
    names = [name.removesuffix(_SUFFIX) for name in store.children(FOLDER) if name.endswith(_SUFFIX)]
    found = {name: StoredMatrix(store, name) for name in names}
    return {name: matrix for name, matrix in found.items() if matrix.attributes.get("method") == name}


def finished_matrices(store: Store) -> dict[str, StoredMatrix]:
    found = {name: matrix for name, matrix in stored_matrices(store).items() if matrix.is_complete}
    for matrix in found.values():
        if matrix.attributes["format_version"] > FORMAT_VERSION:
            raise InputError(f"{matrix.url} was written by a newer hypertaxa. Upgrade to read it.")
    return found


def finished_matrix(store: Store, method: str) -> StoredMatrix:
    found = {name.lower(): matrix for name, matrix in finished_matrices(store).items()}
    if method.strip().lower() not in found:
        others = listed(found, 20) or "none"
        raise InputError(f"{store.url} has no finished distances of {method}. It has: {others}. Run the study with it.")
    return found[method.strip().lower()]
