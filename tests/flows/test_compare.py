"""`bmaforest compare`, on real servers."""

import pandas as pd
import pytest
from sklearn.metrics import log_loss

from bmaforest import load
from made_up import table
from servers import Project

pytestmark = pytest.mark.slow

SETTINGS = """
[decisions]
pass_points = 520

[decisions.profit]
true_negative = 1
false_negative = -4
"""


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("compare"))
    table().assign(part=["train"] * 450 + ["test"] * 150).to_csv(
        project.folder / "t.csv", index=False
    )
    (project.folder / "s.toml").write_text(SETTINGS)
    words = "compare t.csv --target y --preset compact --preset scorecard --partition part"
    more = "--config s.toml --out run --register risk --promote"
    project.printed = project.run(*words.split(), *more.split()).stdout
    return project


def test_the_recommended_model_is_written_shown_and_promoted(compared):
    summary = compared.summary()
    name = summary["recommended"]
    assert [one["name"] for one in summary["models"]] == ["scorecard", "compact"]
    assert load(compared.folder / "run/model.bmaf").origin.preset == summary["preset"] == name
    assert f"{name} (recommended)" in compared.printed
    assert "Accuracy against size" in (compared.folder / "run/report.html").read_text()
    champion = compared.mlflow.get_model_version_by_alias("risk", "champion")
    assert champion.run_id == summary["mlflow_run_id"]
    assert compared.mlflow.get_run(champion.run_id).data.params["preset"] == name


def test_each_preset_has_a_child_run_whose_model_gives_its_test_loss(compared):
    summary = compared.summary()
    parent = compared.mlflow.get_run(summary["mlflow_run_id"])
    children = {child.info.run_name: child for child in compared.runs(parent)}
    assert set(children) == {"scorecard", "compact"}
    other = next(one for one in summary["models"] if one["name"] != summary["recommended"])
    child = children[other["name"]]
    assert child.data.metrics["cross_validated.log_loss"] == other["cross_validated"]["log_loss"]
    compared.run("score", f"runs:/{child.info.run_id}", "t.csv", "--out", "scores.csv")
    chances = pd.read_csv(compared.folder / "scores.csv")["P_y1"]
    assert log_loss(table()["y"][450:], chances[450:]) == pytest.approx(other["test"]["log_loss"])


def test_each_preset_has_a_logged_model_and_a_report_of_its_own(compared):
    parent = compared.mlflow.get_run(compared.summary()["mlflow_run_id"])
    for child in compared.runs(parent):
        (logged,) = child.outputs.model_outputs
        assert (
            compared.mlflow.get_logged_model(logged.model_id).params["preset"]
            == child.info.run_name
        )
        files = {file.path for file in compared.mlflow.list_artifacts(child.info.run_id)}
        assert {"report.html", "row_fingerprints.npz", "settings.toml"} <= files


def test_the_version_shows_its_rule_and_the_share_flagged(compared):
    version = compared.mlflow.get_model_version("risk", "1")
    share = compared.summary()["decisions"]["flagged_share"]
    assert float(version.tags["policy.flagged_share"]) == pytest.approx(share, abs=1e-4)
    assert "-4 for a passed event" in version.tags["policy.profit"]
    assert version.tags["policy.cut-off"] in version.description
    assert f"flags {share:.1%}" in version.description


def test_every_fold_is_a_task(compared):
    parent = compared.mlflow.get_run(compared.summary()["mlflow_run_id"])
    names = {task["name"] for task in compared.task_runs(parent)}
    assert {"compact fold 3", "scorecard fold 1", "scorecard final fit", "registry"} <= names
