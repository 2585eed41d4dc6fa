"""One `hypertaxa serve`, whose schedule really fires, from its start to its end. The tests run in order."""

import json
import shutil
import subprocess
import threading
import time
from itertools import pairwise
from types import SimpleNamespace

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
from tests.kegg.standin import Kegg, serving
from tests.prefect_home import fresh_home

EVERY_THREE_SECONDS = "* * * * * */3"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The first run's study fails, the second's succeeds, the third finds nothing new, and the fourth hangs."""
    folder, over = tmp_path_factory.mktemp("user"), threading.Event()
    (folder / "tasks.py").write_text("raise SystemExit('This is the tasks.py of a user.')")
    obstacle = folder / "out" / "studies"

    def at_each_request(number, path):
        run = kegg.paths.count("info/kegg")
        if path == "info/kegg" and run == 1:
            obstacle.touch()
        elif path == "info/kegg" and run == 2:
            obstacle.unlink()
        elif run > 3:
            over.wait()

    with pytest.MonkeyPatch.context() as patch, serving(Kegg()) as kegg:
        kegg.fault = at_each_request
        patch.setenv("HYPERTAXA_HOME", str(fresh_home(tmp_path_factory)))
        schedule = ["--cron", EVERY_THREE_SECONDS, "--timezone", "Asia/Tokyo", "--port", "0", "--out", "out"]
        work = ["--kegg-url", kegg.url, "--rate", "0", "--methods", "boh-jaccard", "--workers", "1"]
        process = subprocess.Popen(
            [HYPERTAXA, "serve", *schedule, *work], cwd=folder, stdout=subprocess.PIPE, text=True
        )
        try:
            ui = process.stdout.readline().split()[1]
            with serving(Kegg()) as other:
                subprocess.run([HYPERTAXA, "refresh", "--map-only", "--rate=0", "--kegg-url", other.url], check=True)
            deadline = time.monotonic() + 400
            while kegg.paths.count("info/kegg") < 4:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            login = password_file().read_text().strip()
            with httpx.Client(base_url=f"{ui}/api", auth=tuple(login.split(":")), timeout=60) as api:
                runs = api.post("/flow_runs/filter", json={"sort": "EXPECTED_START_TIME_ASC"}).json()
                started = [run for run in runs if run["run_count"] and run["deployment_id"]]
                yield SimpleNamespace(**locals(), out=folder / "out")
        finally:
            over.set()
            process.kill()
            process.communicate()


def test_a_failed_study_is_run_again_and_an_unchanged_kegg_is_not_studied(served):
    assert [run["state_name"] for run in served.started] == ["Failed", "Completed", "Unchanged", "Running"]
    assert all(run["auto_scheduled"] for run in served.started)
    (study,) = (served.out / "studies").iterdir()
    latest = json.loads((served.out / "latest.json").read_text())
    assert served.out / latest["study"] == study == (served.out / "latest").resolve()
    assert latest["snapshot"] == catalogue.resolve("kegg")
    assert "boh-jaccard\tC2\t24\t4" in (study / "scores.tsv").read_text()
    assert (served.out / latest["report"]).is_file()


def test_the_schedule_has_its_time_zone_and_runs_never_overlap(served):
    (deployment,) = served.api.post("/deployments/filter").json()
    assert deployment["schedules"][0]["schedule"]["timezone"] == "Asia/Tokyo"
    assert any(run["state_type"] == "CANCELLED" for run in served.runs)
    assert all(one["end_time"] <= following["start_time"] for one, following in pairwise(served.started))


def test_a_run_started_by_hand_shows_in_the_same_ui_and_a_second_serve_is_refused(served):
    by_hand = {"flow_runs": {"name": {"like_": "Refresh kegg-map"}}}
    assert [run["state_name"] for run in served.api.post("/flow_runs/filter", json=by_hand).json()] == ["Completed"]
    with pytest.raises(InputError, match="already running"), prefect_api(ui_port=0):
        pass
    assert CliRunner().invoke(app, ["serve", "--check"]).exit_code == 0


def test_the_ui_asks_for_the_password_and_shows_the_run(served):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    run, requested = served.started[1], []
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        page = playwright.chromium.launch(executable_path=chromium, args=[only_loopback]).new_page()
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{served.ui}/runs/flow-run/{run['id']}")
        page.locator("input[type=password]").fill(served.login)
        page.keyboard.press("Enter")
        shown = {
            "Logs": ["Refresh and study, ", "KEGG lists 24 organisms"],
            "Artifacts": ["snapshot-diff", "kegg-requests", "leaderboard", "Where the report is"],
        }
        for tab, texts in shown.items():
            page.get_by_role("tab", name=tab).click()
            for text in texts:
                expect(page.get_by_text(text).first).to_be_attached(timeout=30_000)
    assert all(url.startswith(served.ui) for url in requested if url.startswith("http"))
    tasks = served.api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
    assert {"Read KO assignments", "Distances of boh-jaccard"} <= {task["name"] for task in tasks}


def test_stopping_during_a_run_leaves_no_process(served):
    children = psutil.Process(served.process.pid).children(recursive=True)
    assert len(children) >= 2
    served.process.terminate()
    assert served.process.wait(60) == 0
    assert not survivors(children)
    assert CliRunner().invoke(app, ["serve", "--check"]).exit_code == 1


@pytest.mark.parametrize(
    ("cron", "timezone", "message"),
    [("weekly", "UTC", "names no time"), ("0 0 30 2 *", "UTC", "names no time"), ("0 3 * * 1", "Rome", "unknown")],
)
def test_a_schedule_that_cannot_fire_is_refused(cron, timezone, message):
    from flows.serve import checked_schedule

    with pytest.raises(InputError, match=message):
        checked_schedule(cron, timezone)
