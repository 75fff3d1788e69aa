import json
import math
import subprocess
import sys
from dataclasses import replace

import pytest

from bmaforest_flows.cli import main
from monitoring.stumps import X, cells, model_of
from servers import Project

ODD = "<script>(a=%)"
CALM, SHIFTED = cells(800, 200, 400, 600), cells(320, 80, 640, 960)


def lay_out(folder):
    """A model with an unused input of an odd name, and a folder with one calm month."""
    inputs = [X, replace(X, name=ODD)]
    model_of(CALM.assign(**{ODD: 1.0}), inputs).save(folder / "model.bmaf")
    (folder / "months").mkdir()
    CALM.assign(**{ODD: 1.0}).to_csv(folder / "months" / "2025-01.csv", index=False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.bmaf", "months"], "no model file"),
        (["model.bmaf", "absent.csv"], "absent.csv"),
        (["model.bmaf", "months", "bad.csv"], "bad.csv: Column 'x', line 3: 'one'"),
        (["model.bmaf", "months", "--time", "when"], "no column 'when'"),
        (["model.bmaf", "months", "--time", "x", "--every", "decade"], "every"),
        (["model.bmaf", "months", "--out", "bad.csv"], "not a folder"),
        (["model.bmaf", "months", "--config", "bad.toml"], "thresholds.psi_breach"),
        (["model.bmaf", "months", "--sheet", "2"], "not a workbook"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(words, message, tmp_path, monkeypatch, capsys):
    lay_out(tmp_path)
    (tmp_path / "bad.csv").write_text("x,y\n1,0\none,1\n")
    (tmp_path / "bad.toml").write_text("[thresholds]\npsi_breach = -1\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bmaforest_flows.cli.launch.launching", lambda *_, **__: pytest.fail("ran"))
    assert main(["monitor", *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.fixture
def project(tmp_path):
    lay_out(tmp_path)
    return Project(tmp_path)


def add_shifted_month(project):
    SHIFTED.drop(columns="y").to_csv(project.folder / "months" / "2025-02.csv", index=False)


def history(project, run, key):
    metrics = project.mlflow.get_metric_history(run.info.run_id, key)
    return {metric.step: metric.value for metric in metrics}


@pytest.mark.slow
def test_a_breach_reaches_the_files_mlflow_and_prefect(project):
    add_shifted_month(project)
    done = project.run("monitor", "model.bmaf", "months", "--out", "out")
    assert "Status as of 2025-02: breach" in done.stdout

    summary = json.loads((project.folder / "out" / "summary.json").read_text())
    first, second = summary["periods"]
    assert (first["name"], first["rows"], first["status"]) == ("2025-01", 2000, "ok")
    assert first["psi"] == {"x": 0, ODD: 0}
    assert (second["auc"], second["status"]) == (None, "breach")

    (run,) = project.runs()
    assert (run.info.run_id, run.info.status) == (summary["mlflow_run_id"], "FINISHED")
    assert history(project, run, "score_psi") == pytest.approx({1: 0, 2: 0.4159}, abs=1e-4)
    assert history(project, run, "status") == {1: 0, 2: 2}
    assert history(project, run, "auc") == pytest.approx({1: 17 / 24, 2: math.nan}, nan_ok=True)
    assert run.data.metrics["matured/auc"] == pytest.approx(17 / 24)
    assert history(project, run, "drift/_script__a___")[1] == 0
    datasets = [one.dataset for one in run.inputs.dataset_inputs]
    assert sorted(one.name for one in datasets) == ["2025-01", "2025-02"]
    assert len({one.digest for one in datasets}) == 2
    logged = {file.path for file in project.mlflow.list_artifacts(run.info.run_id)}
    assert logged == {"report.html", "summary.json"}

    state = project.flow_run(run)["state"]
    assert (state["type"], state["name"]) == ("FAILED", "Breach")
    assert "P_y1 has PSI 0.416" in state["message"]
    assert {task["name"] for task in project.task_runs(run)} == {"compare", "report", "log"}
    flow_run = {"any_": [run.data.tags["prefect.flow_run_id"]]}
    log = project.prefect("POST", "/logs/filter", logs={"flow_run_id": flow_run})
    assert "Status of model.bmaf as of 2025-02: breach." in [line["message"] for line in log]
    assert any("x has PSI" in str(artifact["data"]) for artifact in project.artifacts(run))


@pytest.mark.slow
def test_a_breach_can_fail_the_run_and_leaves_its_report(project):
    add_shifted_month(project)
    (project.folder / "watch.toml").write_text("[thresholds]\npsi_breach = 0.4\n")
    words = ("--config", "watch.toml", "--fail-on-breach", "latest", "--out", "out")
    done = project.run("monitor", "model.bmaf", "months/*.csv", *words, status=1)
    assert done.stderr.splitlines()[-1].startswith("bmaforest: Breach as of 2025-02.")
    assert "breach from 0.4" in (project.folder / "out" / "report.html").read_text()
    (run,) = project.runs()
    assert run.data.tags["bmaforest.status"] == "breach"
    assert project.flow_run(run)["state"]["type"] == "FAILED"


SCHEDULED = """
import shutil
from bmaforest_flows.monitor import monitor

for _ in range(3):
    monitor(model="model.bmaf", files=["months"], settings={"thresholds": {"psi_breach": 0.5}})
    shutil.copy("next.csv", "months/2025-02.csv")
    shutil.copy("months/2025-01.csv", "months/2025-03.csv")
"""


@pytest.mark.slow
def test_the_same_parameters_report_each_new_period_once(project):
    SHIFTED.drop(columns="y").to_csv(project.folder / "next.csv", index=False)
    command = [sys.executable, "-c", SCHEDULED]
    subprocess.run(command, cwd=project.folder, env=project.environment, check=True, timeout=900)
    third, second, first = project.runs()
    assert history(project, first, "status") == {1: 0}
    assert history(project, second, "status") == {1: 0, 2: 1, 3: 0}
    states = [project.flow_run(run)["state"]["name"] for run in (first, second, third)]
    assert states == ["Completed", "Warning", "Completed"]
