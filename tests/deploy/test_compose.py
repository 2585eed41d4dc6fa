"""Compose's own commands, from an empty database to a scheduled run's report."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
import psutil
import pytest
from distributed import Client, Security
from distributed.comm import connect

from tests.deploy.stack import INITDB, ROOT, Stack
from tests.kegg.processes import TINY_FLOW
from tests.kegg.standin import Kegg, serving

PASSWORD = "p@ss:w/rd%20"
HEARTBEATS_BY_HAND = {
    "filter": {"event": {"name": ["prefect.flow-run.heartbeat"]}, "related": {"id": ["prefect.tag.hypertaxa"]}}
}

pytestmark = pytest.mark.skipif(not INITDB, reason="PostgreSQL is not installed")


@pytest.fixture(scope="module")
def kegg():
    with serving(Kegg()) as running:
        yield running


@pytest.fixture(scope="module")
def stack(kegg):
    settings = {
        "HYPERTAXA_PASSWORD": PASSWORD,
        "HYPERTAXA_KEGG_URL": kegg.url,
        "HYPERTAXA_KEGG_RATE": "0",
        "HYPERTAXA_CRON": "'* * * * * */15'",
        "HYPERTAXA_METHODS": "boh-jaccard",
    }
    # PostgreSQL's user cannot enter pytest's folders.
    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), settings) as started:
        started.folder.chmod(0o711)
        started.up()
        yield started


@pytest.fixture
def api(stack):
    url = f"http://127.0.0.1:{stack.ports['4200']}/api"
    with httpx.Client(base_url=url, auth=("admin", PASSWORD), timeout=60, trust_env=False) as client:
        yield client


def security(identity, authority):
    files = {"tls_client_cert": identity / "cert.pem", "tls_client_key": identity / "key.pem"}
    return Security(tls_ca_file=str(authority / "cert.pem"), **{name: str(path) for name, path in files.items()})


def test_of_two_runs_started_by_hand_the_killed_one_becomes_crashed(stack, api):
    impatient = "import flows.server.heartbeat as heartbeat; heartbeat.SILENCE_SECONDS = 10; "
    script = TINY_FLOW.replace('assert "prefect" not in sys.modules', impatient)
    script = script.replace("flow(lambda: speak())()", "flow(lambda: time.sleep(1))(); flow(lambda: speak())()")
    script = f"import time{script}"
    for automation in stack.wait_until(lambda: api.post("/automations/filter").json()):  # That of the pipeline.
        api.delete(f"/automations/{automation['id']}")
    outside = {"PREFECT_API_URL": str(api.base_url), "PREFECT_API_AUTH_STRING": f"admin:{PASSWORD}"}
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], env=os.environ | outside, **pipes) as command:
        command.stdout.readline()
        stack.wait_until(lambda: api.post("/events/filter", json=HEARTBEATS_BY_HAND).json()["total"] >= 2)
        command.kill()

    def states():
        by_hand = {"flow_runs": {"tags": {"all_": ["hypertaxa"]}}, "sort": "START_TIME_ASC"}
        return [run["state_name"] for run in api.post("/flow_runs/filter", json=by_hand).json()]

    stack.wait_until(lambda: "Running" not in states())
    assert states() == ["Completed", "Crashed"]


def test_the_pipeline_publishes_a_report_and_keeps_its_schedule(stack, api):
    results = stack.volume("results")

    def ended_as(name):
        runs = api.post("/flow_runs/filter", json={"deployments": {"name": {"any_": ["kegg"]}}}).json()
        assert not [run for run in runs if run["state_type"] in ("FAILED", "CRASHED")], stack.logs()
        return [run for run in runs if run["state_name"] == name]

    assert stack.wait_until(lambda: ended_as("Unchanged"))[0]["auto_scheduled"]
    api.post(f"/deployments/{api.post('/deployments/filter').json()[0]['id']}/pause_deployment").raise_for_status()
    (run,) = ended_as("Completed")

    latest = json.loads((results / "latest.json").read_text())
    assert latest["study"] in run["state"]["message"]
    assert "boh-jaccard\tC2\t24\t4" in (results / "latest" / "scores.tsv").read_text()
    assert latest["snapshot"] in (results / "latest" / "report.html").read_text()
    artifacts = api.post("/artifacts/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
    shown = {artifact["key"]: artifact["data"] for artifact in artifacts}
    link = api.base_url.join(re.search(r"\(<(.*)>\)", shown["report"])[1])
    assert api.get(link).content == (results / "latest" / "report.html").read_bytes()
    assert api.get(link, auth=None).status_code == 401
    assert not list(stack.volume("prefect").glob("*.db"))  # The runs are in PostgreSQL.
    assert PASSWORD not in stack.logs()

    secret = stack.volume("dask-secret")
    with Client(f"tls://127.0.0.1:{stack.ports['8786']}", security=security(secret, secret)) as client:
        jobs = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert not any(client.run(lambda dask_worker: "profile" in dask_worker.periodic_callbacks).values())
    assert len(jobs) == 2 and all(jobs.values())


def test_every_service_is_healthy_and_stays_on_loopback(stack):
    for name in stack.services:
        stack.wait_until(lambda name=name: stack.is_healthy(name))
    for name, process in stack.processes.items():
        sockets = psutil.Process(process.pid).net_connections("inet")
        assert {end.ip for found in sockets for end in (found.laddr, found.raddr) if end} <= {"127.0.0.1"}, name


def test_prefect_needs_the_password_and_serves_no_other_page_s_requests(api):
    assert api.post("/flow_runs/count").status_code == 200
    assert api.post("/flow_runs/count", auth=None).status_code == 401
    assert api.post("/flow_runs/count", auth=("admin", "wrong")).status_code == 401
    assert "access-control-allow-origin" not in api.get("/health", headers={"Origin": "http://other.test"}).headers
    assert "<html" in api.get(api.base_url.join("/"), follow_redirects=True).text


def test_dask_needs_the_certificate(stack, tmp_path):
    async def identify(identity, patience):
        arguments = security(identity, stack.volume("dask-secret")).get_connection_args("client")
        comm = await connect(f"tls://127.0.0.1:{stack.ports['8786']}", timeout=patience, **arguments)
        await comm.write({"op": "identity"})
        reply = await comm.read()
        await comm.close()
        return reply["type"]

    subprocess.run([ROOT / "docker/bin/make-secrets", tmp_path], check=True)
    assert asyncio.run(identify(stack.volume("dask-secret"), 30)) == "Scheduler"
    with pytest.raises(OSError):
        asyncio.run(identify(tmp_path / "dask", 1))
