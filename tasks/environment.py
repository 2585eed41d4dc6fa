"""Changes to this process's environment that must not outlast a block."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


@contextmanager
def restoring(names: Iterable[str]) -> Iterator[None]:
    """Whatever the block does to these variables is undone at its end."""
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
