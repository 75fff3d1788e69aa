"""`bmaforest ui`, used through a browser as a person would."""

import re
import shutil
import signal
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pandas as pd
import psutil
import pytest

from made_up import table, trained
from servers import HEEDS_CTRL_C, Project, all_gone, eventually, free_port

pytestmark = pytest.mark.slow

BROWSER_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-3d-apis"
)
ENDLESS = {"file": "t.csv", "target": "y", "settings": {"trees": 20_000}}


class Interfaces(Project):
    def __init__(self, folder):
        super().__init__(folder)
        del self.environment["PREFECT_API_URL"]
        prefect_port, mlflow_port = free_port(), free_port()
        self.ports = ("--prefect-port", prefect_port, "--mlflow-port", mlflow_port)
        self.site, self.mlflow_site = (f"http://127.0.0.1:{port}" for port in self.ports[1::2])
        self.api = f"{self.site}/api"

    def open(self):
        self.process = self.start("ui", *self.ports, before=HEEDS_CTRL_C)
        self.printed = "".join(self.process.stdout.readline() for _ in range(3))
        assert "Ctrl-C stops" in self.printed, self.process.communicate()

    def close(self):
        """Ctrl-C, which must leave nothing behind."""
        family = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(signal.SIGINT)
        self.finish(self.process)
        eventually(lambda: all_gone(family), seconds=10)

    def deployment(self, flow):
        return self.prefect("GET", f"/deployments/name/{flow}/loans")

    def submit(self, flow, parameters):
        path = f"/deployments/{self.deployment(flow)['id']}/create_flow_run"
        return self.prefect("POST", path, parameters=parameters)["id"]

    def final_state(self, flow_run_id):
        def state():
            found = self.prefect("GET", f"/flow_runs/{flow_run_id}")["state"]
            return found["type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and found

        return eventually(state, seconds=600)

    def tracked(self, flow_run_id):
        return next(
            (run for run in self.runs() if run.data.tags["prefect.flow_run_id"] == flow_run_id),
            None,
        )

    def start_endless(self):
        flow_run_id = self.submit("train", ENDLESS)
        run = eventually(lambda: self.tracked(flow_run_id))
        eventually(lambda: len(self.task_runs(run)) > 2)
        return flow_run_id


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    interfaces = Interfaces(tmp_path_factory.mktemp("ui") / "loans")
    table().to_csv(interfaces.folder / "t.csv", index=False)
    interfaces.open()
    yield interfaces
    interfaces.close()


@pytest.fixture
def page():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS.split())
        page = browser.new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(90_000)
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda r: r.abort())
        yield page
        browser.close()


def test_it_prints_both_addresses_and_serves_every_flow(ui):
    assert ui.site in ui.printed
    assert ui.mlflow_site in ui.printed
    for flow in ("train", "paper", "score", "brf", "monitor", "friedman"):
        schema = ui.deployment(flow)["parameter_openapi_schema"]
        fields = schema["properties"]
        assert all(field["description"] for field in fields.values())
        defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
        optional = schema | {"required": []}
        checked = ui.prefect("POST", "/ui/schemas/validate", schema=optional, values=defaults)
        assert checked["errors"] == [], flow
    assert "Already running" in ui.run("ui", *ui.ports).stdout


def test_from_the_form_to_the_report(ui, page):
    page.goto(f"{ui.site}/v2/deployments/deployment/{ui.deployment('train')['id']}/run")
    page.get_by_role("textbox", name="Run Name").fill("from the form")
    page.get_by_role("textbox", name="file", exact=True).fill("t.csv")
    page.get_by_role("textbox", name="target", exact=True).fill("y")
    page.get_by_label("Seed").fill("7")
    page.get_by_role("button", name="Submit").click()
    # Routed requests only go out while Playwright is waiting for something.
    page.get_by_text("scheduled to start").wait_for()
    named = {"name": {"any_": ["from the form"]}}
    (flow_run,) = ui.prefect("POST", "/flow_runs/filter", flow_runs=named)
    state = ui.final_state(flow_run["id"])
    assert state["type"] == "COMPLETED", state["message"]
    run = ui.tracked(flow_run["id"])
    assert run.data.params["seed"] == "7"

    assert run.data.tags["prefect.flow_run_url"].startswith(ui.site)
    page.goto(run.data.tags["prefect.flow_run_url"])
    page.get_by_text("Completed", exact=True).first.wait_for()
    (link,) = (each["data"] for each in ui.artifacts(run) if each["type"] == "markdown")
    page.goto(re.search(r"\((.*)\)", link)[1])
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").click()
    report = page.frame_locator("iframe").first.locator("body")
    report.get_by_text(run.info.run_id).first.wait_for(state="attached")
    assert "income" in report.inner_text()


def test_a_cancelled_run_is_closed_in_mlflow(ui):
    flow_run_id = ui.start_endless()
    ui.prefect("POST", f"/flow_runs/{flow_run_id}/set_state", state={"type": "CANCELLING"})
    assert ui.final_state(flow_run_id)["type"] == "CANCELLED"
    eventually(lambda: ui.tracked(flow_run_id).info.status == "KILLED", seconds=60)


def test_bad_input_fails_the_run_with_its_message(ui):
    state = ui.final_state(ui.submit("brf", {"file": "t.csv", "target": "incme"}))
    assert state["type"] == "FAILED"
    assert "Did you mean 'income'" in state["message"]


def test_a_command_uses_the_running_server(ui):
    process = ui.start("train", "t.csv", "--target", "y", "--weighting", "equal", "--out", "run")
    eventually(lambda: "Running the flow" in process.stderr.readline() or process.poll())
    assert not [c for c in psutil.Process(process.pid).children() if "server" in str(c.cmdline())]
    assert ui.mlflow_site in ui.finish(process).stdout


def test_a_schedule_survives_ctrl_c_and_fires(ui, page):
    model = trained(table(), weighting="equal").model
    model.save(ui.folder / "model.bmaf")
    deployment_id = ui.deployment("score")["id"]
    parameters = {"model": "model.bmaf", "file": "t.csv", "out": "scores.csv"}
    ui.prefect("PATCH", f"/deployments/{deployment_id}", parameters=parameters)
    page.goto(f"{ui.site}/v2/deployments/deployment/{deployment_id}")
    page.get_by_role("button", name="Schedule", exact=True).click()
    page.get_by_role("tab", name="Cron").click()
    page.get_by_role("textbox", name="Value").fill("* * * * *")
    # Another writer holds Prefect's database at the moment of saving, as a running flow may.
    with closing(sqlite3.connect(ui.home / "prefect.db", timeout=60)) as database:
        database.execute("BEGIN IMMEDIATE")
        with page.expect_request(f"{ui.api}/deployments/{deployment_id}/schedules"):
            page.get_by_role("button", name="Save").click()
        page.wait_for_timeout(2000)
    page.get_by_text("schedule created").wait_for()
    (schedule,) = ui.deployment("score")["schedules"]
    page.close()

    interrupted = ui.start_endless()
    ui.close()
    assert ui.tracked(interrupted).info.status == "KILLED"
    (ui.folder / "scores.csv").unlink(missing_ok=True)
    ui.open()

    assert ui.final_state(interrupted)["type"] in ("CRASHED", "CANCELLED")
    assert ui.deployment("score")["schedules"] == [schedule]
    eventually((ui.folder / "scores.csv").exists, seconds=600)
    scores = pd.read_csv(ui.folder / "scores.csv")["P_y1"]
    assert list(scores) == pytest.approx(list(model.score(table())["P_y1"]))
    eventually(lambda: any(run.data.metrics.get("rows") == 600 for run in ui.runs()))
    ui.prefect("DELETE", f"/deployments/{deployment_id}/schedules/{schedule['id']}")


def test_another_folder_shares_prefect_but_is_not_shown_these_runs(ui, tmp_path):
    other = Project(tmp_path)
    del other.environment["PREFECT_API_URL"]
    message = other.run("ui", *ui.ports, status=2).stderr.splitlines()[-1]
    assert "does not show this folder's MLflow runs" in message
    process = other.start(
        "ui", *ui.ports[:2], "--name", "cards", MLFLOW_TRACKING_URI=ui.mlflow_site
    )
    try:
        printed = "".join(process.stdout.readline() for _ in range(3))
        assert printed == ui.printed.replace("'loans'", "'cards'")
        assert len(psutil.Process(process.pid).children()) == 1
    finally:
        process.terminate()
    other.finish(process)
    assert ui.prefect("GET", "/deployments/name/train/cards")["id"] != ui.deployment("train")["id"]


@pytest.mark.parametrize("flag", ["--prefect-port", "--mlflow-port"])
def test_a_busy_port_is_explained(tmp_path, flag):
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as other:
        Thread(target=other.serve_forever, daemon=True).start()
        ports = {"--prefect-port": free_port(), "--mlflow-port": free_port()}
        words = [word for pair in (ports | {flag: other.server_port}).items() for word in pair]
        printed = Project(tmp_path, fresh=True).run("ui", *words, status=2)
        other.shutdown()
    assert f"Port {other.server_port} is taken" in printed.stderr
    assert flag in printed.stderr
