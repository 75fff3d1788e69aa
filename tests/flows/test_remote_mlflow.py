"""A real tracking server on loopback. It also stands in for MLflow 2 and for Databricks."""

from http.server import BaseHTTPRequestHandler

import httpx
import pandas as pd
import pytest

from bmaforest import InputError
from bmaforest_flows.tracking.models import signature_of
from bmaforest_flows.tracking.store import check_store, open_store
from made_up import table, trained
from servers import Project, serving, tracking_server

TRAIN = ("train", "t.csv", "--target", "y", "--weighting", "equal")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with tracking_server(Project(tmp_path_factory.mktemp("server"))) as address:
        yield address


@pytest.fixture
def project(tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    return Project(tmp_path)


@pytest.fixture
def databricks(server, monkeypatch):
    """MLflow's own Databricks client, with the test's server as its workspace."""
    for name in ("MLFLOW_REGISTRY_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    monkeypatch.setenv("MLFLOW_ENABLE_DB_SDK", "false")
    monkeypatch.setenv("DATABRICKS_HOST", server)
    monkeypatch.setenv("DATABRICKS_TOKEN", "made-up")
    return open_store()


@pytest.mark.slow
def test_everything_goes_to_the_server_and_comes_back(server, project):
    project.environment["MLFLOW_TRACKING_URI"] = server
    done = project.run(*TRAIN, "--register", "risk", "--promote")
    assert f"{server}/#/experiments/" in done.stdout
    assert "bmaforest ui" not in done.stdout
    assert not (project.folder / "mlruns" / "artifacts").exists()
    words = ("score", "models:/risk@champion", "t.csv", "--out", "s.csv")
    assert "600 rows" in project.run(*words).stdout


@pytest.mark.slow
def test_a_server_without_logged_models_is_refused_before_training(server, project):
    class MlflowTwo(BaseHTTPRequestHandler):
        def answer(self):
            if "logged-models" in self.path:
                self.send_error(404)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {"Content-Type": "application/json"} if body else {}
            reply = httpx.request(self.command, server + self.path, content=body, headers=headers)
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

        do_GET = do_POST = answer

    with serving(MlflowTwo) as address:
        done = project.run(*TRAIN, status=1, MLFLOW_TRACKING_URI=address)
    assert "came with MLflow 3" in done.stderr.splitlines()[-1]
    assert "Done:" not in done.stderr


@pytest.mark.slow
def test_on_databricks_the_experiment_is_a_path_and_links_lead_to_the_workspace(
    server, databricks, monkeypatch
):
    with pytest.raises(InputError, match="set MLFLOW_EXPERIMENT_NAME"):
        check_store(databricks, None)
    assert databricks.client.get_experiment_by_name("/Shared/bmaforest") is None
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Users/me/loans")
    number = databricks.experiment_id()
    assert databricks.client.get_experiment(number).name == "/Users/me/loans"
    assert databricks.page(number, "abc") == f"{server}/ml/experiments/{number}/runs/abc"
    assert databricks.registry_uri == "databricks-uc"
    with pytest.raises(InputError, match=r"CATALOG\.SCHEMA\.NAME"):
        check_store(databricks, "risk")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "loans")
    with pytest.raises(InputError, match="/Users/YOU/loans"):
        databricks.experiment_id()


def test_the_signature_for_unity_catalog_lets_real_rows_through():
    from mlflow.models.utils import validate_schema

    frame = table().assign(key=range(1000, 1600))
    signature = signature_of(trained(frame, weighting="equal", id=["key"]).model, frame)
    inputs = dict(zip(signature.inputs.input_names(), signature.inputs.input_types(), strict=True))
    assert [inputs[name].name for name in ("key", "debt", "job")] == ["long", "double", "string"]
    assert {"key", "P_y1", "_WARN_"} <= set(signature.outputs.input_names())
    validate_schema(pd.concat([frame, frame.head(1).assign(job=None)]), signature.inputs)
