import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

import bmaforest
from bmaforest.evaluation.screening import screen
from bmaforest.settings import make_settings
from bmaforest.training.intake import read_intake
from made_up import TASKS, table


def loans():
    frame, random = table(rows=3000), np.random.default_rng(1)
    return frame.assign(
        wage=(frame["income"] * random.lognormal(0, 0.1, 3000)).round(),
        loss=frame["y"] * random.uniform(1, 99, 3000),
        sex=random.choice(["F", "M"], 3000),
        part=np.resize(["train", "train", "test"], 3000),
        moved=random.normal(size=3000) + np.resize([0, 0, 1], 3000),
    )


@pytest.fixture(scope="module")
def screened(tmp_path_factory):
    settings = {
        "partition": "part",
        "protected": ["sex"],
        "event_is": "unwanted",
        "decisions": {"cutoff": 0.3},
        "columns": {"wage": {"in_card": False}},
        "report": {"challengers": False},
    }
    run, folder = (
        bmaforest.train(loans(), "y", "scorecard", settings),
        tmp_path_factory.mktemp("run"),
    )
    run.write(folder)
    assert "Strongest correlate" in (folder / "report.html").read_text()
    return run, pd.read_csv(folder / "inputs.csv", index_col="name")


def test_the_figures_of_each_candidate_alone(screened):
    lines, frame = screened[1], loans()
    own, later = (frame[frame["part"] == part] for part in ("train", "test"))
    shares = pd.crosstab(own["job"], own["y"], normalize="columns")
    woe = np.log(shares[1] / shares[0])
    assert lines.loc["job", "information_value"] == pytest.approx((shares[1] - shares[0]) @ woe)
    assert lines.loc["job", "gini"] == pytest.approx(
        2 * roc_auc_score(own["y"], own["job"].map(woe)) - 1
    )
    before, now = (rows["job"].value_counts(normalize=True).sort_index() for rows in (own, later))
    assert lines.loc["job", "psi"] == pytest.approx((now - before) @ np.log(now / before))

    shares = pd.crosstab(pd.qcut(own["income"], 10), own["y"], normalize="columns")
    expected = (shares[1] - shares[0]) @ np.log(shares[1] / shares[0])
    assert lines.loc["income", "information_value"] == pytest.approx(expected)
    assert lines.loc["debt", "missing"] == pytest.approx(frame["debt"].isna().mean())
    assert lines["psi"].idxmax() == "moved"
    assert lines.loc["income", "correlate"] == "wage"
    expected = own["income"].corr(own["wage"], method="spearman")
    assert lines.loc["income", "correlation"] == pytest.approx(expected, abs=1e-3)


def test_every_candidate_says_why_it_is_in_or_out(screened):
    run, lines = screened
    assert set(lines.index[lines["used"]]) == {one.name for one in run.model.card.characteristics}
    assert lines.loc["wage", "why"] == "kept out by the settings"
    assert lines.loc["moved", "why"].startswith("not chosen")
    assert lines.loc["loss", "why"].startswith("gives the target away")
    assert lines.loc["loss", "gini"] > 0.9
    assert lines.loc["sex", "why"] == "protected"
    assert np.isnan(lines.loc["sex", "information_value"])
    assert "part" not in lines.index


def test_vif_and_contribution_agree_with_scikit_learn(screened):
    run, lines = screened
    card, data = run.model.card, run.training.intake.data
    points = card.points_of(data.schema, data.x).astype(float)
    fitted = LogisticRegression(C=1e9, solver="newton-cholesky", tol=1e-10).fit(points, data.y)
    chance, design = (
        fitted.predict_proba(points)[:, 1],
        np.column_stack([points, np.ones(len(data))]),
    )
    variances = np.diag(np.linalg.inv((design.T * chance * (1 - chance)) @ design))
    for at, one in enumerate(card.characteristics):
        others, line = np.delete(points, at, axis=1), lines.loc[one.name]
        explained = LinearRegression().fit(others, points[:, at]).score(others, points[:, at])
        assert line["vif"] == pytest.approx(1 / (1 - explained))
        wald = fitted.coef_[0, at] ** 2 / variances[at]
        assert line["chi_square"] == pytest.approx(wald, rel=1e-3)
        assert line["p_value"] == pytest.approx(
            chi2.sf(line["chi_square"], len(one.attributes) - 1)
        )


@pytest.mark.parametrize("task", TASKS)
def test_every_task_is_screened_without_a_model_or_test_rows(task):
    frame = table(task).assign(flag=np.arange(600) % 25 > 0)
    frame[2024] = np.nan
    settings = make_settings(
        {"target": "y", "test_share": 0, "columns": {"age": {"special_codes": [18]}}}
    )
    found = {one.name: one for one in screen(read_intake(frame, settings), settings)}
    assert found["income"].information_value > found["noise"].information_value > 0
    assert (found["2024"].information_value, found["2024"].why) == (0, "empty")
    assert np.isnan(found["income"].psi)
