"""Validating, registering and challenging models that exist already, on real servers."""

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bmaforest import load, revise
from bmaforest_flows.cli import main
from made_up import table
from servers import Project

pytestmark = pytest.mark.slow

CHAMPION = "models:/risk@champion"
CARD = 'variable,bin,points\nage,"[-inf,40)",280\nage,"[40,inf)",300\n'


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """An imported card that is in production."""
    project = Project(tmp_path_factory.mktemp("bank"))
    folder = project.folder
    for seed, name in enumerate(("t.csv", "later.csv")):
        table(rows=1500, seed=seed).round(6).to_csv(folder / name, index=False)
    (folder / "card.csv").write_text(CARD)
    files = folder / "card.csv", "--data", folder / "t.csv", "--out", folder / "old.bmaf"
    assert main(["import", *map(str, files), "--target", "y", "--event-is", "unwanted"]) == 0
    project.run("register", "old.bmaf", "risk", "--promote")
    return project


def champion(project):
    return project.mlflow.get_model_version_by_alias("risk", "champion")


def test_the_champion_is_validated_in_a_run_of_its_own(project):
    printed = project.run("validate", CHAMPION, "--out", "review", "later.csv").stdout
    summary, later = project.summary("review"), pd.read_csv(project.folder / "later.csv")
    scores = load(project.folder / "old.bmaf").score(later)["EM_EVENTPROBABILITY"]
    run = project.mlflow.get_run(summary["mlflow_run_id"])
    assert run.data.metrics["auc"] == pytest.approx(roc_auc_score(later["y"], scores))
    assert f"{run.data.metrics['auc']:.4f}" in printed
    assert (run.data.params["model"], run.data.params["model_version"]) == (CHAMPION, "1")
    assert run.data.tags["verdict.calibration"] == summary["verdict"]["calibration"]["status"]
    assert [used.dataset.name for used in run.inputs.dataset_inputs] == ["later.csv"]
    files = {file.path for file in project.mlflow.list_artifacts(run.info.run_id)}
    assert files == {"report.html", "summary.json"}
    assert project.flow_run(run)["state_type"] == "COMPLETED"


def test_a_revision_is_promoted_and_then_challenged(project):
    folder, policy = project.folder, {"decisions": {"cutoff": 0.36}}
    revise(folder / "old.bmaf", policy).save(folder / "revised.bmaf")
    assert (
        "now models:/risk@champion"
        in project.run("register", "revised.bmaf", "risk", "--promote").stdout
    )
    assert "0.36 or more" in champion(project).tags["policy.cut-off"]

    table(rows=400, seed=7).to_csv(folder / "test.csv", index=False)
    words = ("--target", "y", "--preset", "scorecard", "--test", "test.csv", "--out", "run")
    project.run(
        "train", "t.csv", *words, "--incumbent", CHAMPION, "--register", "risk", "--promote"
    )
    summary = project.summary()
    assert summary["incumbent"]["measures"]["auc"]["difference"]["low"] > 0
    assert (summary["registry"]["high"] < 0, int(champion(project).version)) == (True, 2)
    assert "EM_DECISION" in summary["registry"]["reason"]
    run = project.mlflow.get_run(summary["mlflow_run_id"])
    datasets = {used.tags[0].value: used.dataset for used in run.inputs.dataset_inputs}
    assert (datasets["training"].name, datasets["test"].name) == ("t.csv", "test.csv")
    assert datasets["test"].digest == run.data.params["test_digest"]

    words = ("--promote", "--allow-changes", "--data", "later.csv")
    project.run("register", "run/model.bmaf", "risk", *words)
    assert (int(champion(project).version), champion(project).run_id) == (4, run.info.run_id)
    assert champion(project).tags["promotion.rows"] == "1500"
