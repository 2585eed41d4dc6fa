"""New workspaces that skip the migration of Prefect's database, which takes seconds."""

import sqlite3
from contextlib import closing
from functools import cache
from shutil import copy

import pytest

from flows.server.api import prefect_api
from flows.server.history import state_folder


@cache
def _migrated(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYPERTAXA_HOME", str(home))
        patch.delenv("PREFECT_API_URL", raising=False)
        with prefect_api() as wait:
            wait()
        return state_folder()


def fresh_home(tmp_path_factory):
    """An empty workspace, but for a Prefect database with no run in it."""
    source = _migrated(tmp_path_factory.getbasetemp() / "migrated")
    home = tmp_path_factory.mktemp("home")
    (home / "prefect").mkdir(0o700)
    copy(source / "migrated-for", home / "prefect")
    with closing(sqlite3.connect(source / "prefect.db")) as old:  # A plain copy would miss the write-ahead log.
        old.execute("VACUUM INTO ?", [str(home / "prefect" / "prefect.db")])
    return home
