"""`bmaforest ui`, used through a browser as a person would."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pandas as pd
import psutil
import pytest

from interfaces import Interfaces
from made_up import table, trained
from servers import Project, eventually, free_port

pytestmark = pytest.mark.slow

BROWSER_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-3d-apis"
)
LEAK = "written off <b>*"


@pytest.fixture(scope="module")
def ui(tmp_path_factory):
    interfaces = Interfaces(tmp_path_factory.mktemp("ui") / "loans")
    table().to_csv(interfaces.folder / "t.csv", index=False)
    interfaces.open()
    yield interfaces
    interfaces.close()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS.split())


def new_page(browser):
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    page.set_default_timeout(90_000)
    page.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda route: route.abort())
    return page


@pytest.fixture
def page(browser):
    with new_page(browser) as page:
        yield page


def field(page, name):
    return page.get_by_label(re.compile(rf"^{name}( \(Optional\))?$"))


def choose(page, name, option):
    page.get_by_role("button", name=f"Select {name}").click()
    page.get_by_role("option", name=option).click()


def text_with(page, words):
    """All the page's text, once these words are in it."""
    page.get_by_text(words).first.wait_for()
    return page.inner_text("body")


@pytest.fixture(scope="module")
def champion(ui, browser):
    """The MLflow run of a model that was trained and promoted from the form."""
    table().assign(**{LEAK: table()["y"] * 900}).to_csv(ui.folder / "leaky.csv", index=False)
    (ui.folder / "s.toml").write_text('weighting = "equal"\ntrees = 2\nseed = 1\n')
    typed = {
        "file": "leaky.csv\n",
        "target": "y ",
        "config": '"s.toml"',
        "out": "form",
        "seed": "7",
    }
    with new_page(browser) as page:
        page.goto(f"{ui.site}/v2/deployments/deployment/{ui.deployment('train')['id']}/run")
        page.get_by_role("textbox", name="Run Name").fill("from the form")
        for name, text in (typed | {"register_as": "risk"}).items():
            field(page, name).fill(text)
        choose(page, "promote", "yes")
        page.get_by_role("button", name="Submit").click()
        # Routed requests only go out while Playwright is waiting for something.
        page.get_by_text("scheduled to start").wait_for()
    named = {"name": {"any_": ["from the form"]}}
    (flow_run,) = ui.prefect("POST", "/flow_runs/filter", flow_runs=named)
    state = ui.final_state(flow_run["id"])
    assert state["type"] == "COMPLETED", state["message"]
    return ui.tracked(flow_run["id"])


@pytest.fixture(scope="module")
def challenger(ui):
    """The MLflow run of a command, with too many leaves for score code."""
    (ui.folder / "quick.toml").write_text("[report]\nchallengers = false\n")
    words = ("--target", "y", "--preset", "accurate", "--trees", 12, "--config", "quick.toml")
    small_limit = "from bmaforest_flows.tracking import score_code; score_code.MAX_LEAVES = 10"
    process = ui.start("train", "t.csv", *words, "--out", "run", before=small_limit)
    eventually(lambda: "Running the flow" in process.stderr.readline() or process.poll())
    assert not [c for c in psutil.Process(process.pid).children() if "server" in str(c.cmdline())]
    assert ui.mlflow_site in ui.finish(process).stdout
    return ui.mlflow.get_run(ui.summary()["mlflow_run_id"])


def test_it_prints_both_addresses_and_serves_every_flow(ui):
    assert ui.site in ui.printed
    assert ui.mlflow_site in ui.printed
    for flow in ("train", "compare", "validate", "paper", "score", "brf", "monitor", "friedman"):
        schema = ui.deployment(flow)["parameter_openapi_schema"]
        fields = schema["properties"]
        assert all(field["description"] for field in fields.values())
        defaults = {name: field["default"] for name, field in fields.items() if "default" in field}
        optional = schema | {"required": []}
        checked = ui.prefect("POST", "/ui/schemas/validate", schema=optional, values=defaults)
        assert checked["errors"] == [], flow
    assert "Already running" in ui.run("ui", *ui.ports).stdout


def test_the_form_is_short_and_has_no_switch_of_ours(ui, page):
    page.goto(f"{ui.site}/v2/deployments/deployment/{ui.deployment('train')['id']}/run")
    assert "Settings" not in text_with(page, "register_as").partition("Parameters")[2]
    top = field(page, "file").bounding_box()["y"]
    assert page.get_by_role("button", name="Select promote").bounding_box()["y"] - top < 1700
    assert page.locator("fieldset").get_by_role("switch").count() == 0


def test_the_form_s_fields_override_its_settings_file(champion):
    assert (champion.data.params["seed"], champion.data.params["trees"]) == ("7", "2")


def test_fields_that_are_emptied_in_a_custom_run_stay_empty(ui, champion, page):
    deployment_id = ui.deployment("train")["id"]
    saved = {"file": "t.csv", "target": "y", "config": "s.toml", "seed": 5}
    live = {"out": "form", "register_as": "risk", "promote": True}
    ui.prefect("PATCH", f"/deployments/{deployment_id}", parameters=saved | live)
    before = (ui.folder / "form" / "model.bmaf").read_bytes()
    page.goto(f"{ui.site}/v2/deployments/deployment/{deployment_id}/run")
    for name in ("out", "register_as", "seed"):
        field(page, name).fill("")
    with page.expect_response(f"{ui.api}/deployments/{deployment_id}/create_flow_run") as sent:
        page.get_by_role("button", name="Submit").click()
    emptied = sent.value.json()["id"]
    # Any other server fills an empty field with what was saved, so there one types a word.
    worded = ui.submit("train", {"out": "none", "register_as": "None "})
    ui.prefect("PATCH", f"/deployments/{deployment_id}", parameters={})
    for flow_run_id, seed in ((emptied, "1"), (worded, "5")):
        assert ui.final_state(flow_run_id)["type"] == "COMPLETED"
        assert ui.tracked(flow_run_id).data.params["seed"] == seed
    assert (ui.folder / "form" / "model.bmaf").read_bytes() == before
    assert not (ui.folder / "none").exists()
    assert len(ui.mlflow.search_model_versions("name = 'risk'")) == 1


def test_a_run_s_page_has_the_answers_and_leads_to_the_report(ui, champion, page):
    page.goto(champion.data.tags["prefect.flow_run_url"])
    shown = text_with(page, f"runs:/{champion.info.run_id}")
    assert f"AUC {champion.data.metrics['test.auc']:.4f}" in shown
    for expected in (f"Left out '{LEAK}'", "Note: The event is", "models:/risk@champion"):
        assert expected in shown
    assert str(ui.folder / "form" / "report.html") in shown
    assert shown.count("Finished in state") <= 1
    assert "will be removed" not in shown
    (link,) = (each["data"] for each in ui.artifacts(champion) if each["type"] == "markdown")
    page.goto(re.search(r"\((.*)\)", link)[1])
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("report.html").click()
    report = page.frame_locator("iframe").first.locator("body")
    report.get_by_text(champion.info.run_id).first.wait_for(state="attached")
    assert "income" in report.inner_text()


def test_the_printed_address_lists_runs_that_can_be_told_apart(ui, champion, challenger, page):
    page.goto(re.search(r"MLflow +(\S+)", ui.printed)[1])
    assert "accurate: y from t.csv" in text_with(page, "paper: y from leaky.csv")
    runs = json.dumps([champion.info.run_id, challenger.info.run_id])
    page.goto(f'{ui.mlflow_site}/#/compare-runs?runs={runs}&experiments=["1"]')
    metrics = text_with(page, "2_test_misclassification").rpartition("\nMetrics\n")[2].split()
    assert metrics[3:6] == ["1_test_auc", "2_test_misclassification", "3_test_log_loss"]
    assert champion.data.metrics["1_test_auc"] == champion.data.metrics["test.auc"]


def test_mlflow_shows_the_dataset_and_the_registered_model(ui, champion, page):
    auc = champion.data.metrics["test.auc"]
    page.goto(ui.mlflow_page(champion))
    text_with(page, f"leaky.csv ({champion.data.params['table_digest']})")
    (used,) = champion.inputs.dataset_inputs
    assert json.loads(used.dataset.source) == {"uri": str(ui.folder / "leaky.csv")}
    (logged,) = champion.outputs.model_outputs
    page.goto(f"{ui.mlflow_site}/#/experiments/1/models/{logged.model_id}")
    assert "Not registered" not in text_with(page, "1_test_auc")
    page.get_by_role("link", name="risk").click()
    shown = text_with(page, "Promoted. There was no champion.")
    assert f"Preset paper, on leaky.csv. On 120 test rows: AUC {auc:.4f}" in shown


def test_score_code_and_weights_have_a_preview(ui, champion, challenger, page):
    previews = [
        (champion, "score_code/sqlite.sql.txt", "SELECT"),
        (champion, "score_code/score.sas.txt", "scoring_input"),
        (challenger, "score_code/README.txt", "No code is logged"),
    ]
    for run, path, words in previews:
        page.goto(ui.mlflow_page(run, f"/artifacts/{path}"))
        page.locator("pre").filter(has_text=words).first.wait_for()
    # A fresh load, since moving within MLflow's page does not always open the file named.
    page.goto("about:blank")
    page.goto(ui.mlflow_page(champion, "/artifacts/weights.csv"))
    weight = page.get_by_role("columnheader").get_by_text("weight", exact=True)
    assert weight.bounding_box()["x"] < 1000


def test_a_cancelled_run_is_cancelled_in_its_tasks_and_closed_in_mlflow(ui, page):
    flow_run_id = ui.start_endless()
    page.goto(ui.run_page(flow_run_id))
    page.get_by_role("button", name="Open menu").first.click()
    page.get_by_role("menuitem", name="Cancel").click()
    with page.expect_response(f"{ui.api}/flow_runs/{flow_run_id}/set_state"):
        page.get_by_role("alertdialog").get_by_role("button").last.click()
    assert ui.final_state(flow_run_id)["type"] == "CANCELLED"
    run = ui.tracked(flow_run_id)
    eventually(lambda: ui.tracked(flow_run_id).info.status == "KILLED", seconds=60)
    ended = {"COMPLETED", "CANCELLED"}
    eventually(lambda: {task["state_type"] for task in ui.task_runs(run)} == ended, seconds=60)
    page.goto(ui.run_page(flow_run_id))
    assert not re.search("Crash|Finished in state", text_with(page, "The run was stopped."))


def test_bad_input_is_one_sentence_with_no_traceback(ui, page):
    # With the parameters that the first release's form sent.
    old = {"file": "t.csv", "target": "incme", "out": None, "settings": {"trees": 3, "event": None}}
    flow_run_id = ui.submit("brf", old)
    sentence = "The table has no column 'incme' (from --target). Did you mean 'income'?"
    state = ui.final_state(flow_run_id)
    assert (state["type"], state["message"]) == ("FAILED", sentence)
    page.wait_for_timeout(3000)
    page.goto(ui.run_page(flow_run_id))
    assert "traceback" not in text_with(page, "Beginning flow run").lower()
    assert page.get_by_role("tabpanel").inner_text().count("incme") == 1


def test_a_task_s_refusal_is_logged_once_and_in_plain_words(ui, champion, page):
    table()[["y"]].to_csv(ui.folder / "lacking.csv", index=False)
    form = {"model": "form/model.bmaf", "file": "lacking.csv", "out": "never.csv"}
    flow_run_id = ui.submit("score", form)
    assert ui.final_state(flow_run_id)["type"] == "FAILED"
    page.wait_for_timeout(3000)
    page.goto(ui.run_page(flow_run_id))
    assert not re.search("InputError|Failed\\(|NoneType", text_with(page, "The table lacks"))
    assert page.get_by_role("tabpanel").inner_text().count("The table lacks") == 1


def test_a_schedule_keeps_what_was_saved_and_a_breach_is_seen(ui, champion, page):
    table().assign(income=table()["income"] * 3).to_csv(ui.folder / "may.csv", index=False)
    page.goto(f"{ui.site}/v2/deployments/deployment/{ui.deployment('monitor')['id']}/edit")
    field(page, "model").fill("models:/risk@champion")
    page.get_by_role("button", name="Add item").first.click()
    page.locator("fieldset").filter(has_text="Add item").first.get_by_role("textbox").fill(
        "may.csv"
    )
    field(page, "out").fill("watch")
    choose(page, "fail_on_breach", "latest")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Schedule", exact=True).click()
    page.get_by_role("tab", name="Cron").click()
    page.get_by_role("textbox", name="Value").fill("0 6 29 2 *")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("schedule created").wait_for()
    (schedule,) = ui.deployment("monitor")["schedules"]
    assert schedule["parameters"] == {}

    flow_run_id = ui.submit("monitor", schedule["parameters"])
    assert ui.final_state(flow_run_id)["message"].startswith("Breach as of may.")
    assert (ui.folder / "watch" / "report.html").exists()
    page.goto(ui.run_page(flow_run_id))
    page.locator(".bg-state-failed-100", has_text="Breach").first.wait_for()
    text_with(page, "income has PSI")
    run = ui.tracked(flow_run_id)
    assert run.data.params["model_version"] == "1"
    page.goto(ui.mlflow_page(run))
    assert "BREACH: monitor y" in text_with(page, "models:/risk@champion (version 1)")
    page.get_by_role("tab", name="Model metrics").click()
    page.get_by_role("heading", name="income").wait_for()


def test_a_schedule_and_the_links_survive_ctrl_c_and_new_ports(ui, champion, page):
    model = trained(table(), weighting="equal").model
    model.save(ui.folder / "model.bmaf")
    deployment_id = ui.deployment("score")["id"]
    table(seed=1).to_csv(ui.folder / "month 9.csv", index=False)
    table().to_csv(ui.folder / "month 10.csv", index=False)
    written = ui.folder / "scores" / "month 10.csv"
    parameters = {"model": "model.bmaf", "file": "month *.csv", "out": "scores/*.csv"}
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
    page.goto("about:blank")

    interrupted = ui.start_endless()
    ui.close()
    assert ui.tracked(interrupted).info.status == "KILLED"
    written.unlink(missing_ok=True)
    ui.choose_ports()
    ui.open()

    assert ui.final_state(interrupted)["type"] in ("CRASHED", "CANCELLED")
    assert ui.deployment("score")["schedules"] == [schedule]
    eventually(written.exists, seconds=600)
    scores = pd.read_csv(written)["P_y1"]
    assert list(scores) == pytest.approx(list(model.score(table())["P_y1"]))
    eventually(lambda: any(run.data.metrics.get("rows") == 600 for run in ui.runs()))
    ui.prefect("DELETE", f"/deployments/{deployment_id}/schedules/{schedule['id']}")

    (link,) = (each["data"] for each in ui.artifacts(champion) if each["type"] == "markdown")
    page.goto(re.search(r"\((.*)\)", link)[1])
    assert page.url.startswith(ui.mlflow_site)
    address = page.get_by_role("link", name="This run in Prefect").get_attribute("href")
    assert address == ui.run_page(champion.data.tags["prefect.flow_run_id"])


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
