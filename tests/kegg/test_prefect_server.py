import asyncio
import os
import platform
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from types import SimpleNamespace

import httpx
import psutil
import pytest
from fastapi import FastAPI

from flows import cli
from flows.server import DamagedHistory, damage, history
from flows.server.api import password_file, prefect_api, ui_url
from flows.server.history import state_folder
from hypertaxa.errors import HypertaxaError, InputError
from tests.kegg.processes import TINY_FLOW, survivors
from tests.prefect_home import fresh_home


def test_two_commands_run_private_servers_at_once_that_end_with_them(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HYPERTAXA_HOME", str(fresh_home(tmp_path_factory)))
    elsewhere = {"PREFECT_API_DATABASE_CONNECTION_URL": "postgresql+asyncpg://127.0.0.1:1/not-ours"}
    elsewhere["all_proxy"] = "socks5://127.0.0.1:1"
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
    assert flow_run_states() == ["COMPLETED", "CRASHED"]


def flow_run_states():
    with closing(sqlite3.connect(history.folder() / "prefect.db")) as database:
        return sorted(state for (state,) in database.execute("SELECT state_type FROM flow_run"))


def test_a_damaged_history_stops_nothing_and_a_run_killed_with_its_server_is_closed_later(
    tmp_path_factory, monkeypatch
):
    monkeypatch.setenv("HYPERTAXA_HOME", str(fresh_home(tmp_path_factory)))
    with pytest.raises(DamagedHistory), prefect_api() as wait:
        wait()
        with (state_folder() / "prefect.db").open("r+b") as database:
            database.seek(8192)
            database.write(b"damage" * 200_000)
        login = tuple(password_file().read_text().strip().split(":"))
        httpx.post(f"{os.environ['PREFECT_API_URL']}/logs/filter", auth=login).raise_for_status()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", TINY_FLOW], **pipes, text=True) as command:
        assert command.stdout.readline().startswith("http://127.0.0.1:")
        assert "history of runs was damaged" in command.stderr.readline()
        for process in *psutil.Process(command.pid).children(), command:
            process.kill()
    assert flow_run_states() == ["RUNNING"]
    with prefect_api() as wait:
        wait()
    assert flow_run_states() == ["CRASHED"]


def test_a_command_whose_history_was_damaged_starts_once_more(monkeypatch):
    attempts = []

    def command(prog_name):
        attempts.append(prog_name)
        raise DamagedHistory("Damaged.")

    monkeypatch.setattr(cli, "app", command)
    monkeypatch.setattr(cli.gc, "set_threshold", lambda threshold: None)
    with pytest.raises(SystemExit, match="Error: Damaged"):
        cli.main()
    assert len(attempts) == 2


def test_a_server_whose_history_another_command_has_set_aside_answers_no_more(tmp_path):
    database = tmp_path / "prefect.db"
    database.touch()
    app = FastAPI()
    app.api_app = app
    client = httpx.AsyncClient(transport=httpx.ASGITransport(damage.Watch(database).over(app)))
    assert asyncio.run(client.get("http://127.0.0.1/openapi.json")).status_code == 200
    database.rename(tmp_path / "damaged.db")
    database.touch()
    assert asyncio.run(client.get("http://127.0.0.1/openapi.json")).status_code == 410


def test_machines_that_share_a_workspace_keep_their_histories_on_their_own_disks(home, tmp_path, monkeypatch):
    mounts = [SimpleNamespace(mountpoint="/", fstype="xfs")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert history.folder() == home / "prefect"
    mounts.append(SimpleNamespace(mountpoint=str(home), fstype="nfs4"))
    here = history.folder()
    monkeypatch.setattr(platform, "node", lambda: "another")
    assert history.folder() != here
    assert (here.parent, here.stat().st_mode & 0o777) == (tmp_path, 0o700)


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
