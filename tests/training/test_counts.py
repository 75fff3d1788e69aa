from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from bmaforest import BMAForestClassifier
from made_up import trained


def counts(seed=0):
    """For each cell its known risk, and a row of events and one of non-events."""
    random, rows = np.random.default_rng(seed), []
    for grade, home, customer in product(range(6), range(3), range(2)):
        risk = expit(-3 + 0.4 * grade + 0.3 * home + 0.4 * customer)
        events = random.binomial(cases := random.integers(500, 3000), risk)
        cell = "ABCDEF"[grade], ["own", "loan", "rent"][home], ["old", "new"][customer], risk
        rows += [(*cell, 1, events), (*cell, 0, cases - events)]
    return pd.DataFrame(rows, columns=["grade", "home", "customer", "risk", "y", "n"])


@pytest.mark.parametrize(
    "method",
    [
        {"preset": "scorecard"},
        {"preset": "compact"},
        {"preset": "accurate", "trees": 64},
        {"weighting": "sbc-tree"},
    ],
    ids=["scorecard", "compact", "accurate", "paper"],
)
def test_a_row_of_frequency_k_is_k_cases(method):
    frame = counts()
    run = trained(frame.drop(columns="risk"), frequency="n", **method)
    best = roc_auc_score(frame["y"], frame["risk"], sample_weight=frame["n"])
    assert run.scoring.metrics[run.fit.weighting]["test"]["auc"] == pytest.approx(best, abs=0.02)
    assert np.abs(run.model.score(frame)["P_y1"] - frame["risk"]).mean() < 0.02

    intake = run.intake
    assert intake.waterfall.modelled == len(frame)
    assert intake.frame.groupby(level=0)["n"].sum().tolist() == frame["n"].tolist()
    assert intake.test.weight.sum() == pytest.approx(0.2 * frame["n"].sum(), rel=0.03)


def test_an_estimator_s_whole_weights_are_cases_too():
    frame = counts()
    x = frame[["grade", "home", "customer"]]
    forest = BMAForestClassifier(weighting="sbc-tree", random_state=0).fit(
        x, frame["y"], frame["n"]
    )
    assert np.abs(forest.predict_proba(x)[:, 1] - frame["risk"]).mean() < 0.02


def test_a_few_rows_are_enough_if_they_count_many_cases():
    frame = pd.DataFrame(
        {"home": ["own", "rent"] * 2, "y": [0, 0, 1, 1], "n": [900, 700, 100, 300]}
    )
    scores = trained(frame, frequency="n", preset="scorecard").model.score(frame[:2])
    assert scores["P_y1"].tolist() == pytest.approx([0.1, 0.3], abs=0.03)
