"""Our flows as steps of a user's own flow, between the user's own tasks."""

import json
import subprocess
import sys

import pytest

from made_up import table, trained
from servers import Project

pytestmark = pytest.mark.slow

PROGRAM = """
import json
from pathlib import Path
import mlflow, pandas as pd
from prefect import flow, task
import bmaforest
from bmaforest_flows.monitor import monitor
from bmaforest_flows.train import train

@task
def extract():
    return pd.read_csv("t.csv").query("age > 25")

@task
def mean_score(uri, rows):
    return float(mlflow.pyfunc.load_model(uri).predict(rows)["P_y1"].mean())

QUICK = {"weighting": "equal", "trees": 2, "report": {"challengers": False}}

@flow
def monthly():
    rows = extract()
    alone = train(Path("t.csv"), "y", out=Path("run"), settings=QUICK)["model_uri"]
    found = {"alone": alone, "mean": mean_score(alone, rows)}
    found["status"] = monitor(alone, pd.read_csv("t.csv").assign(income=1.0)).status
    with mlflow.start_run(run_name="mine") as mine:
        uri = train(rows, "y", settings=QUICK)["model_uri"]
        assert mlflow.active_run().info.run_id == mine.info.run_id
    return found | {"uri": uri, "parent": mine.info.run_id}

found = monthly()
print(json.dumps(found | {"fingerprint": bmaforest.load(found["uri"]).fingerprint}))
"""


def test_a_frame_or_a_path_goes_in_and_a_uri_that_mlflow_opens_comes_out(tmp_path):
    project, frame = Project(tmp_path), table().round(6)
    frame.to_csv(tmp_path / "t.csv", index=False)
    words = [sys.executable, "-c", PROGRAM]
    printed = subprocess.check_output(words, cwd=tmp_path, env=project.environment, text=True)
    found, older = json.loads(printed.splitlines()[-1]), frame.query("age > 25")

    assert found["alone"] == project.summary()["model_uri"]
    expected = trained(frame, weighting="equal", trees=2).model.score(older)["P_y1"].mean()
    assert found["status"] == "breach"
    assert found["mean"] == pytest.approx(expected)
    assert found["fingerprint"] == trained(older, weighting="equal", trees=2).model.fingerprint
    nested = project.mlflow.get_run(found["uri"].split("/")[1])
    assert nested.data.tags["mlflow.parentRunId"] == found["parent"]
    flow_run = project.flow_run(nested)
    assert flow_run["parent_task_run_id"]
    assert flow_run["parameters"]["file"] == f"a frame of {len(older)} rows and 6 columns"
