"""An `mlruns` folder and schedules' parameters, as each release wrote them. Never rewrite them.

An archive holds `train --register risk --promote` of a weak model on `made_up.table(rows=1500)`,
and that release's scores for `rows.csv`. Its paths say /projects/loans, so it also counts as moved.
`schedules.json` has every parameter of every entrypoint, with that release's defaults.
"""

import io
import json
import subprocess
import sys
import tarfile
from pathlib import Path
from pkgutil import resolve_name

import pandas as pd
import pytest

from bmaforest.settings import make_settings
from bmaforest_flows.cli import main
from bmaforest_flows.tracking.store import open_store
from made_up import table
from servers import Project

CHAMPION = "models:/risk@champion"


@pytest.fixture(params=["1", "2"])
def stored(request):
    return Path(__file__).with_name("stored") / request.param


@pytest.fixture
def folder(stored, tmp_path, monkeypatch):
    with tarfile.open(stored / "mlruns.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_EXPERIMENT_NAME"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_its_run_is_listed_and_scores_as_it_did(stored, folder):
    store = open_store()
    (run,) = store.client.search_runs([store.experiment_id()], "tags.bmaforest.kind = 'train'")
    assert ("y from t.csv" in run.info.run_name, run.info.status) == (True, "FINISHED")
    assert "report.html" in {file.path for file in store.client.list_artifacts(run.info.run_id)}
    logged = f"models:/{run.outputs.model_outputs[0].model_id}"
    for uri in (f"runs:/{run.info.run_id}", CHAMPION, "models:/risk/1", logged):
        assert main(["score", uri, str(stored / "rows.csv"), "--out", "now.csv"]) == 0
        pd.testing.assert_frame_equal(pd.read_csv("now.csv"), pd.read_csv("scores.csv"))


@pytest.mark.slow
@pytest.mark.parametrize("first", ["", "import bmaforest"], ids=["logged copy", "today's library"])
def test_its_pyfunc_loads(stored, folder, first):
    code = (
        f"{first}\nimport mlflow.pyfunc, pandas\nmodel = mlflow.pyfunc.load_model({CHAMPION!r})\n"
        f"import bmaforest\nassert ('mlruns' in bmaforest.__file__) is {not first}\n"
        f"print(model.predict(pandas.read_csv({str(stored / 'rows.csv')!r})).to_csv())"
    )
    environment = Project(folder, fresh=True).environment | {
        "MLFLOW_TRACKING_URI": open_store().uri
    }
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    scores, expected = pd.read_csv(io.StringIO(printed)), pd.read_csv("scores.csv")
    assert list(scores["P_y1"]) == pytest.approx(list(expected["P_y1"]), rel=1e-12)


@pytest.mark.slow
def test_a_better_model_is_registered_and_promoted_beside_it(folder):
    project = Project(folder)
    table(rows=1500).round(6).to_csv("t.csv", index=False)
    words = ("--preset", "compact", "--register", "risk", "--promote", "--out", "run")
    project.run("train", "t.csv", "--target", "y", *words)
    record = project.summary()["registry"]
    assert (record["version"], record["compared_with"], record["promoted"]) == (2, 1, True)
    # The test rows are the same for both, and the champion's record must show that it saw none.
    assert record["rows"] == 300
    assert len(project.runs()) == 2


def test_every_schedule_s_entrypoint_takes_its_parameters(stored):
    for entrypoint, parameters in json.loads((stored / "schedules.json").read_text()).items():
        checked = resolve_name(entrypoint).validate_parameters(parameters)
        assert checked.keys() >= parameters.keys()
        if "target" in parameters:
            assert make_settings(checked["settings"]).seed == 0


SCHEDULED = """
import json, pkgutil, sys
schedules = json.load(open(sys.argv[1]))
for name in ("train.train", "score.score", "monitor.monitor"):
    pkgutil.resolve_name(f"bmaforest_flows.{name}")(**schedules[f"bmaforest_flows.{name}"])
"""


@pytest.mark.slow
def test_its_schedules_run(stored, folder):
    project = Project(folder)
    table(seed=5).to_csv("t.csv", index=False)
    words = [sys.executable, "-c", SCHEDULED, stored / "schedules.json"]
    subprocess.run(words, env=project.environment, check=True)
    monitored, scored, trained, _ = project.runs()
    assert {run.info.status for run in (monitored, scored, trained)} == {"FINISHED"}
    assert len(pd.read_csv("scores.csv")) == 600
    # The first release knew only the published method.
    method = {"1": "published", "2": "adaptive"}[stored.name]
    assert trained.data.params["paper.defaults"] == method
