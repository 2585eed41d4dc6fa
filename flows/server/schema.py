"""A new history's tables. Prefect's own migrations make them, but in memory and without its asynchronous driver.

That takes half the time, which the first command after an install would spend waiting.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext, MigrationStep
from alembic.script import ScriptDirectory
from prefect.server.database import provide_database_interface
from prefect.server.database.alembic_commands import alembic_config
from sqlalchemy import create_engine


def create(database: Path) -> None:
    prefect = provide_database_interface()
    scripts = ScriptDirectory.from_config(alembic_config())
    scripts.version_locations = [str(prefect.orm.versions_dir)]
    oldest_first = reversed(list(scripts.walk_revisions()))
    steps = [MigrationStep.upgrade_from_script(scripts.revision_map, script) for script in oldest_first]
    with closing(sqlite3.connect(":memory:")) as memory, closing(sqlite3.connect(database)) as file:
        with create_engine("sqlite://", creator=lambda: memory).connect() as connection:
            options = {
                "fn": lambda *_: steps,
                "transaction_per_migration": True,
                "target_metadata": prefect.Base.metadata,
            }
            context = MigrationContext.configure(connection, opts=options)
            with Operations.context(context):
                context.run_migrations()
        memory.backup(file)
