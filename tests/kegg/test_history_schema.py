import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

from flows.server.api import NO_TELEMETRY

BOTH_WAYS = """
import asyncio
from pathlib import Path
from prefect.server.database import provide_database_interface
from flows.server import schema

async def prefects_way():
    database = provide_database_interface()
    await database.create_db()
    await (await database.engine()).dispose()

schema.create(Path("ours.db"))
asyncio.run(prefects_way())
"""


def statements(database):
    """Each as its sorted parts, since Alembic lists a table's constraints in any order."""
    with closing(sqlite3.connect(database)) as connection:
        return sorted(sorted(map(str.strip, re.split(r"[,\n]", statement))) for statement in connection.iterdump())


def test_a_new_history_is_the_database_that_prefect_would_make(tmp_path):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    environment = inherited | NO_TELEMETRY | {"PREFECT_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", BOTH_WAYS], cwd=tmp_path, env=environment, check=True, timeout=120)
    ours = statements(tmp_path / "ours.db")
    assert len(ours) > 100
    assert ours == statements(tmp_path / "prefect.db")
