import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import httpx
import psutil
import pytest

from flows.server.api import password_file, prefect_api, state_folder, ui_url
from hypertaxa.errors import HypertaxaError, InputError
from tests.kegg.processes import survivors
from tests.prefect_home import fresh_home

TINY_FLOW = """
import os, sys
from flows.server.api import prefect_api

with prefect_api() as wait:
    assert "prefect" not in sys.modules
    from prefect import flow, get_run_logger, task

    wait()
    flow(lambda: task(lambda: get_run_logger().info("last words"))())()
    print(os.environ["PREFECT_API_URL"], flush=True)
    sys.stdin.read()
"""


def test_two_commands_run_private_servers_at_once_that_end_with_them(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HYPERTAXA_HOME", str(fresh_home(tmp_path_factory)))
    elsewhere = {"PREFECT_API_DATABASE_CONNECTION_URL": "postgresql+asyncpg://127.0.0.1:1/not-ours"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": os.environ | elsewhere}
    with (
        subprocess.Popen([sys.executable, "-c", TINY_FLOW], **pipes) as finishing,
        subprocess.Popen([sys.executable, "-c", TINY_FLOW], **pipes) as killed,
    ):
        url, _ = (process.stdout.readline().strip() for process in (finishing, killed))
        servers = [child for process in (finishing, killed) for child in psutil.Process(process.pid).children()]
        assert len(servers) == 2
        assert {link.laddr.ip for server in servers for link in server.net_connections()} == {"127.0.0.1"}
        assert password_file().stat().st_mode & 0o777 == 0o600
        login = tuple(password_file().read_text().strip().split(":"))
        assert httpx.post(f"{url}/flow_runs/count").status_code == 401
        answer = httpx.post(f"{url}/flow_runs/count", auth=login, headers={"Origin": "http://other.example"})
        assert answer.json() == 2
        assert "access-control-allow-origin" not in answer.headers
        killed.kill()
    assert finishing.returncode == 0
    assert not survivors(servers)
    with closing(sqlite3.connect(state_folder() / "prefect.db")) as database:
        assert ("COMPLETED",) in database.execute("SELECT state_type FROM task_run").fetchall()
        assert ("last words",) in database.execute("SELECT message FROM log").fetchall()


@pytest.mark.usefixtures("home")
def test_a_server_that_cannot_start_is_reported_and_the_environment_is_restored(monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    before = dict(os.environ)
    with pytest.raises(HypertaxaError, match=r"did not start.*server\.log"), prefect_api() as wait:
        wait()
    assert os.environ == before


@pytest.mark.usefixtures("home")
def test_the_address_of_a_dead_serve_is_not_used():
    (state_folder() / "url").write_text("http://127.0.0.1:1/api")
    assert ui_url() is None


@pytest.mark.usefixtures("home")
def test_an_outside_server_that_refuses_gets_one_message_without_the_password(kegg, monkeypatch):
    kegg.credentials = "admin:right"
    monkeypatch.setenv("PREFECT_API_URL", kegg.url.replace("//", "//admin:wrong@") + "/api")
    with (
        pytest.raises(InputError, match=r"answers 401\. Set PREFECT_API_AUTH_STRING") as refusal,
        prefect_api() as wait,
    ):
        wait()
    assert "wrong" not in str(refusal.value)
