"""One Prefect server and one Dask cluster behind TLS, as an operator would run them, for a module's studies."""

import pytest

from tests.study.harness import DaskCluster, run_study, write_inputs


@pytest.fixture(scope="module")
def cluster(prefect_server, tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as running:
        running.add_workers(2)
        yield running


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="module")
def clean(cluster, inputs, tmp_path_factory):
    """The folder of a study that met no fault."""
    out = tmp_path_factory.mktemp("clean")
    run_study(cluster, inputs, out)
    return out
