import os
from pathlib import Path

import dask
import pytest
from hypothesis import settings

from flows.server.api import prefect_api
from tests.prefect_home import fresh_home

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# In Python 3.11, a Dask worker's sampling of other threads' stacks can deadlock with the garbage collector.
dask.config.set({"distributed.worker.profile.enabled": False})


@pytest.fixture(scope="session")
def shared_data():
    """Real data that cannot be redistributed. It is read in place."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """Keep tests out of the user's own workspace, and off their Prefect server."""
    os.environ["HYPERTAXA_HOME"] = str(tmp_path_factory.mktemp("home"))
    os.environ.pop("PREFECT_API_URL", None)


@pytest.fixture(scope="module")
def prefect_server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HYPERTAXA_HOME", str(fresh_home(tmp_path_factory)))
        with prefect_api() as wait:
            wait()
            yield
