"""Writing to a file system so that a reader sees all of the old content or all of the new."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = re.compile(r"\.[0-9a-f]{16,32}\.partial$")  # What a killed write leaves: ours, or Zarr's.


def temporary_beside(path: Path) -> Path:
    """A new name in the same folder, from which a rename is atomic."""
    return path.with_name(f".{secrets.token_hex(8)}.partial")


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` at once, and only if the block succeeds.

    A durable file also survives a power cut. What has a checksum and can be computed again need not wait for that.
    """
    temporary = temporary_beside(path)
    try:
        yield temporary
        if durable:
            with temporary.open("rb") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str, mode: int = 0o666) -> None:
    with replacing(path) as temporary:
        temporary.touch(mode)
        temporary.write_text(text, encoding="utf-8")


def write_link(path: Path, target: str) -> None:
    with replacing(path, durable=False) as temporary:
        temporary.symlink_to(target)
