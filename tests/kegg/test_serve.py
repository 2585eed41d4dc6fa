"""One `hypertaxa serve`, whose schedule really fires, from its start to its end. The tests run in order."""

import asyncio
import json
import re
import shutil
import subprocess
import threading
import time
from itertools import pairwise

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from typer.testing import CliRunner

from flows.cli import app
from flows.server.api import password_file, prefect_api
from hypertaxa.errors import InputError
from storage.snapshots import catalogue
from tests.kegg.processes import HYPERTAXA, survivors
from tests.kegg.standin import KOS, Kegg, serving
from tests.prefect_home import fresh_home

EVERY_THREE_SECONDS = "* * * * * */3"


class Served:
    """A running `serve`. Each of its runs waits at its first request to KEGG until the test lets it through."""

    def __init__(self, process, kegg, folder, gate):
        self.process = process
        self.kegg = kegg
        self.out = folder / "out"
        self.ui = process.stdout.readline().split()[1]
        self.login = password_file().read_text().strip()
        self.api = httpx.Client(base_url=f"{self.ui}/api", auth=tuple(self.login.split(":")), timeout=60)
        self.gate = gate

    def wait_until(self, condition):
        deadline = time.monotonic() + 400
        while not condition():
            assert self.process.poll() is None and time.monotonic() < deadline
            time.sleep(0.3)

    def reach_run(self, number):
        self.wait_until(lambda: self.kegg.paths.count("info/kegg") == number)

    def finish_run(self, number):
        self.reach_run(number)
        self.gate.release()
        self.wait_until(lambda: self.started[number - 1]["end_time"])

    @property
    def runs(self):
        begun = {"flow_runs": {"state": {"type": {"not_any_": ["SCHEDULED"]}}}, "sort": "EXPECTED_START_TIME_ASC"}
        return self.api.post("/flow_runs/filter", json=begun).json()

    @property
    def started(self):
        begun = {"state": {"type": {"any_": ["RUNNING", "COMPLETED", "FAILED", "CRASHED"]}}}
        query = {"deployments": {"name": {"any_": ["kegg"]}}, "flow_runs": begun}
        return self.api.post("/flow_runs/filter", json=query | {"sort": "START_TIME_ASC"}).json()

    @property
    def deployment(self):
        return self.api.post("/deployments/filter").json()[0]

    def start_run(self, name, **parameters):
        return self.act("create_flow_run", name=name, parameters=parameters)

    def act(self, action, **body):
        """SQLite may be busy. Prefect's own client tries again too."""
        while (reply := self.api.post(f"/deployments/{self.deployment['id']}/{action}", json=body)).status_code == 503:
            time.sleep(0.3)
        return reply

    def artifacts(self, run):
        found = self.api.post("/artifacts/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
        return {artifact["key"]: artifact["data"] for artifact in found}

    def log(self, run):
        query = {"logs": {"flow_run_id": {"any_": [run["id"]]}}}
        return [line["message"] for line in self.api.post("/logs/filter", json=query).json()]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Run 1 publishes. 2 stores a changed KEGG and fails, 3 publishes that, 4 finds nothing new, and 5 is a trial.

    Run 6 is a tick that came during the trial. It stays at the gate.
    """
    folder = tmp_path_factory.mktemp("user")
    (folder / "tasks.py").write_text("raise SystemExit('This is the tasks.py of a user.')")
    config = folder / "config.toml"
    config.touch()
    schedule = ["--cron", EVERY_THREE_SECONDS, "--timezone", "Asia/Tokyo", "--port", "0", "--out", "out"]
    work = ["--rate", "0", "--methods", "boh-jaccard", "--workers", "1", "--config", config]
    gate = threading.Semaphore(0)

    def hold_each_run(number, path):
        if path == "info/kegg":
            gate.acquire()

    with pytest.MonkeyPatch.context() as patch, serving(Kegg()) as kegg:
        patch.setenv("HYPERTAXA_HOME", str(fresh_home(tmp_path_factory)))
        kegg.fault = hold_each_run
        command = [HYPERTAXA, "serve", *schedule, *work, "--kegg-url", kegg.url]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
        try:
            served = Served(process, kegg, folder, gate)
            served.finish_run(1)
            served.reach_run(2)
            kegg.kos["aaaa"] = kegg.kos["bbaa"] | set(KOS[:2])
            config.unlink()
            gate.release()
            served.wait_until(lambda: served.started[1]["end_time"])
            config.touch()
            served.finish_run(3)
            served.reach_run(4)
            served.act("pause_deployment").raise_for_status()
            served.finish_run(4)
            served.start_run("Other seed", seed=3, resamples=0).raise_for_status()
            served.reach_run(5)
            cancelled = len(served.runs)
            served.act("resume_deployment").raise_for_status()
            served.wait_until(lambda: len(served.runs) > cancelled)
            served.act("pause_deployment").raise_for_status()
            served.finish_run(5)
            with serving(Kegg()) as other:
                subprocess.run([HYPERTAXA, "refresh", "--map-only", "--rate=0", "--kegg-url", other.url], check=True)
            yield served
        finally:
            process.kill()
            process.communicate()
            gate.release(10)


def test_a_failed_study_is_run_again_and_an_unchanged_kegg_is_not_studied(served):
    assert [run["state_name"] for run in served.started[:5]] == [
        "Completed",
        "Failed",
        "Completed",
        "Unchanged",
        "Trial",
    ]
    assert all(run["auto_scheduled"] for run in served.started[:4])
    _, study = sorted((served.out / "studies").iterdir())
    latest = json.loads((served.out / "latest.json").read_text())
    assert served.out / latest["study"] == study == (served.out / "latest").resolve()
    assert latest["snapshot"] == catalogue.resolve("kegg")
    assert "boh-jaccard\tC2\t24\t4" in (study / "scores.tsv").read_text()
    assert (served.out / latest["report"]).is_file()


def test_a_failure_is_logged_once(served):
    (error,) = [line for line in served.log(served.started[1]) if "config.toml" in line]
    assert error.endswith("config.toml: No such file or directory")


def test_a_study_is_compared_with_the_last_published_one_though_another_run_saw_the_change(served):
    assert "what-changed" not in served.artifacts(served.started[0])
    artifacts = served.artifacts(served.started[2])
    assert {row["organism"] for row in json.loads(artifacts["changed-organisms"])} == {"aaaa"}
    assert "aaaa" in {row["organism"] for row in json.loads(artifacts["moved-organisms"])}
    assert any(row["difference"] < 0 for row in json.loads(artifacts["changed-scores"]))
    for text in artifacts["what-changed"], (served.out / "latest" / "report.html").read_text():
        assert "1 gained hyperedges (12 in all), and 1 lost hyperedges (9 in all)" in text
        assert "moved to another cluster" in text


def test_a_trial_is_kept_apart_under_its_name(served):
    assert served.started[4]["name"] == "Other seed"
    assert json.loads((served.out / "trials" / "Other-seed" / "manifest.json").read_text())["seed"] == 3
    assert json.loads((served.out / "latest" / "manifest.json").read_text())["seed"] == 0
    assert all((study / "distances").is_dir() for study in (served.out / "studies").iterdir())


def test_the_form_has_few_fields_all_explained_and_a_wrong_value_starts_no_run(served):
    fields = served.deployment["parameter_openapi_schema"]["properties"]
    assert set(fields) == {"methods", "seed", "resamples", "allow_shrink"}
    assert all(field["description"] for field in fields.values())
    for wrong in {"seed": -1}, {"methods": ["eddit"]}, {"resamples": -1}:
        assert served.start_run("Wrong", **wrong).is_client_error


def test_the_schedule_has_its_time_zone_and_runs_never_overlap(served):
    assert served.deployment["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
    assert any(run["state_type"] == "CANCELLED" for run in served.runs)
    assert all(one["end_time"] <= following["start_time"] for one, following in pairwise(served.started[:5]))


def test_a_run_started_by_hand_shows_in_the_same_ui_and_a_second_serve_is_refused(served):
    by_hand = {"flow_runs": {"name": {"like_": "Refresh kegg-map"}}}
    assert [run["state_name"] for run in served.api.post("/flow_runs/filter", json=by_hand).json()] == ["Completed"]
    with pytest.raises(InputError, match="already running"), prefect_api(ui_port=0):
        pass
    assert CliRunner().invoke(app, ["serve", "--check"]).exit_code == 0


def test_the_ui_asks_for_the_password_and_links_a_report_that_cannot_call_the_api(served):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    run = served.started[2]
    link = re.search(r"\(<(.*)>\)", served.artifacts(run)["report"])[1]
    assert httpx.get(served.ui + link).status_code == 401
    assert httpx.get(served.ui + link, auth=("admin", "wrong")).status_code == 401
    requested = []
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=chromium, args=[only_loopback])
        user, password = served.login.split(":")
        context = browser.new_context(http_credentials={"username": user, "password": password})
        page = context.new_page()
        context.on("request", lambda request: requested.append(request.url))
        page.goto(f"{served.ui}/runs/flow-run/{run['id']}")
        page.locator("input[type=password]").fill(served.login)
        page.keyboard.press("Enter")
        shown = {
            "Logs": ["Refresh and study, ", "KEGG lists 24 organisms"],
            "Artifacts": ["what-changed", "kegg-requests", "leaderboard", "This run's report"],
        }
        for tab, texts in shown.items():
            page.get_by_role("tab", name=tab).click()
            for text in texts:
                expect(page.get_by_text(text).first).to_be_attached(timeout=30_000)
        page.get_by_text("This run's report").click()
        href = page.get_by_role("link", name="Open the report").get_attribute("href")
        page = context.new_page()  # The UI has complaints of its own.
        complaints = []
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on(
            "console", lambda message: message.type == "error" and complaints.append((message.text, message.location))
        )
        page.goto(served.ui + href)
        expect(page.get_by_text("What changed").first).to_be_visible()
        assert not complaints
        assert page.evaluate("fetch('/api/health').then(() => 'sent', () => 'refused')") == "refused"
        assert page.evaluate("origin") == "null"  # So it cannot read the password that the UI has stored.
    assert all(url.startswith(served.ui) for url in requested if url.startswith("http"))
    tasks = served.api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
    assert {"Read KO assignments", "Distances of boh-jaccard"} <= {task["name"] for task in tasks}


def test_a_tick_that_came_during_a_trial_runs_after_it(served):
    served.reach_run(6)
    trial, tick = served.started[4:]
    assert served.deployment["paused"]  # So no other tick can have come since.
    assert tick["auto_scheduled"] and trial["end_time"] < tick["state"]["timestamp"]


def test_only_the_report_of_a_study_is_given_out(served, tmp_path):
    def status(folder):
        return httpx.get(f"{served.ui}/reports/file{folder}/report.html", auth=served.api.auth).status_code

    assert status(served.out / "latest") == 200
    (tmp_path / "report.html").write_text("Another program's page.")
    (tmp_path / "manifest.json").write_text("{}")
    assert status(tmp_path) == 404
    shutil.copy(served.out / "latest" / "manifest.json", tmp_path)
    assert status(tmp_path) == 404
    assert status("/a%00b") == 404


def test_stopping_during_a_run_leaves_no_process(served):
    children = psutil.Process(served.process.pid).children(recursive=True)
    assert len(children) >= 2
    served.process.terminate()
    assert served.process.wait(60) == 0
    assert not survivors(children)
    assert CliRunner().invoke(app, ["serve", "--check"]).exit_code == 1


def test_a_restart_keeps_a_pause_and_saved_parameters_and_says_so(prefect_server):
    from prefect import get_client
    from prefect.client.schemas.actions import DeploymentUpdate
    from prefect.runner import Runner

    from flows.serve import checked_schedule, deploy
    from flows.serve_options import Choices

    schedule = checked_schedule("0 3 * * 1", "UTC")
    in_rome = checked_schedule("0 3 * * 1", "Europe/Rome")

    async def start_four_times():
        async with get_client() as client:

            async def start(**choices):
                deployment, lines = await deploy(client, Runner(), schedule, Choices(**choices))
                return await client.read_deployment(deployment), " ".join(lines)

            deployment, said = await start()
            assert said.startswith("Next run: Monday")
            await client.pause_deployment(deployment.id)
            await client.update_deployment(deployment.id, DeploymentUpdate(parameters={"seed": 3}))
            deployment, said = await start()
            assert deployment.parameters["seed"] == 3
            assert "seed is 3, as saved in the UI" in said and "The schedule is paused" in said
            await client.resume_deployment(deployment.id)
            await client.update_deployment_schedule(deployment.id, deployment.schedules[0].id, active=False)
            deployment, said = await start(seed=5)
            assert deployment.parameters["seed"] == 5
            assert "seed is 5, from the command line" in said and "The schedule is paused" in said
            assert "The schedule is now" not in said
            _, lines = await deploy(client, Runner(), in_rome, Choices(seed=5))
            assert "The schedule is now '0 3 * * 1' (Europe/Rome)" in " ".join(lines)

    asyncio.run(start_four_times())


@pytest.mark.parametrize(
    ("cron", "timezone", "message"),
    [("weekly", "UTC", "names no time"), ("0 0 30 2 *", "UTC", "names no time"), ("0 3 * * 1", "Rome", "unknown")],
)
def test_a_schedule_that_cannot_fire_is_refused(cron, timezone, message):
    from flows.serve import checked_schedule

    with pytest.raises(InputError, match=message):
        checked_schedule(cron, timezone)
