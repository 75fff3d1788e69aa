"""A revision changes what it is asked to, and records it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from bmaforest import InputError, load, revise
from bmaforest.model.baseline_bins import watched_scores
from bmaforest.statistics.stability import ranges
from bmaforest_flows.cli import main
from made_up import applicants, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
ROWS, LATER = applicants(1200, 0), applicants(1500, 1)
YOUNG = {"name": "Young", "when": "years < 21", "action": "decline"}
SETTINGS = {"event_is": "unwanted", "test_share": 0, "drop": ["sex", "years"]}
STORED = Path(__file__).parents[1] / "release" / "stored"


@pytest.fixture(scope="module")
def card():
    decisions = {"pass_points": 500, "rules": [YOUNG]}
    return trained(ROWS, preset="scorecard", decisions=decisions, **SETTINGS).model


@pytest.fixture(scope="module")
def forest():
    return trained(ROWS, preset="compact", prior=0.1, decisions={"cutoff": 0.2}, **SETTINGS).model


def changed(model):
    return {change.part for change in model.revisions[-1].changes}


def score_ranges(model):
    scores = watched_scores(model.predict_proba(ROWS))[:, 0]
    return ranges(model.baseline.scores[0].edges, scores).tolist()


def test_a_card_keeps_its_points_and_who_passes(card, tmp_path):
    revise(card, {"calibration": {"mean_probability": 0.04}}).save(tmp_path / "new.bmaf")
    new = load(tmp_path / "new.bmaf")
    before, after = card.score(ROWS, reasons=2), new.score(ROWS, reasons=2)
    assert after["P_y1"].mean() == pytest.approx(0.04, abs=1e-10)
    kept = before.filter(regex="SC|REASON|ACTION|RULE|DECISION")
    pd.testing.assert_frame_equal(after[kept.columns], kept)
    log_odds = new.card.scaling.log_odds(after["SCORECARD_POINTS"])
    np.testing.assert_allclose(after["P_y1"], expit(log_odds), rtol=1e-9)
    assert score_ranges(new) == score_ranges(card)
    assert new.revisions[-1].parent == card.fingerprint != new.fingerprint
    assert changed(new) == {"Calibration", "Mean probability of the training rows", "Cut-off"}


def test_the_mean_is_met_over_the_data_or_the_training_rows(forest):
    asked = {"calibration": {"mean_probability": 0.04}}
    over_data = revise(forest, asked, LATER.drop(columns="y"))
    assert over_data.score(LATER)["P_y1"].mean() == pytest.approx(0.04, abs=1e-12)
    assert (over_data.decisions.cutoff, score_ranges(over_data)) == (0.2, score_ranges(forest))
    population = np.array(forest.forest.link.prior_factors)[ROWS["y"]]
    scores = revise(over_data, asked).score(ROWS)["P_y1"]
    assert np.average(scores, weights=population) == pytest.approx(0.04, abs=1e-9)


@pytest.mark.parametrize("kind", ["card", "forest"])
def test_a_refit_is_the_logistic_regression_on_the_log_odds(kind, request, tmp_path):
    model = request.getfixturevalue(kind)
    log_odds = logit(model.predict_proba(LATER)[:, 1:])
    y = np.random.default_rng(0).random(len(LATER)) < expit(0.6 * log_odds[:, 0] - 1)
    peer = LogisticRegression(C=np.inf, tol=1e-12).fit(log_odds, y)
    new = revise(model, {"calibration": {"refit": True}}, LATER.assign(y=y.astype(int)))
    new.save(tmp_path / "new.bmaf")
    found = load(tmp_path / "new.bmaf").predict_proba(LATER)
    np.testing.assert_allclose(found, peer.predict_proba(log_odds), atol=1e-6)
    with pytest.raises(InputError, match="slope of -"):
        revise(model, {"calibration": {"refit": True}}, LATER.assign(y=1 - LATER["y"]))


def test_what_is_left_out_stays(card):
    stricter = revise(card, {"decisions": {"pass_points": 520}})
    assert (changed(stricter), stricter.rules) == ({"Cut-off"}, card.rules)
    band = {"name": "Band", "when": "GRADE = 'B' AND sex <> 'F'", "action": "refer"}
    graded = revise(stricter, {"grades": {"count": 3}, "decisions": {"rules": [band]}})
    assert changed(graded) == {"Grades", "Rule Band", "Rule Young", "Columns needed"}
    scores = graded.score(LATER.drop(columns="years"))
    by_score = np.where(scores["SCORECARD_POINTS"] < 520, "decline", "accept")
    expected = np.where((scores["GRADE"] == "B") & (LATER["sex"] == "M"), "refer", by_score)
    assert scores["ACTION"].tolist() == expected.tolist()
    assert [one.parent for one in graded.revisions] == [card.fingerprint, stricter.fingerprint]
    with pytest.raises(InputError, match=r"GRADE needs \[grades\]"):
        revise(graded, {"grades": {}})
    bare = revise(graded, {"grades": {}, "decisions": {"rules": []}})
    assert not {"GRADE", "ACTION"} & set(bare.score(LATER))


def test_a_share_and_a_profit(card):
    by_share = revise(card, {"decisions": {"flagged_share": 0.3, "rules": []}})
    assert (by_share.score(ROWS)["EM_DECISION"] == "1").mean() == pytest.approx(0.3, abs=0.01)
    profit = {"decisions": {"profit": {"true_negative": "0.01 * income", "false_negative": -900}}}
    with pytest.raises(InputError, match="--data"):
        revise(by_share, profit)
    priced = revise(by_share, profit, LATER)
    profit["decisions"]["profit"]["false_negative"] = -500
    scores = revise(priced, profit).score(ROWS)
    p, passed = scores["P_y1"], scores["EM_DECISION"] == "0"
    assert passed.equals(by_share.score(ROWS)["EM_DECISION"] == "0")
    expected = passed * ((1 - p) * 0.01 * ROWS["income"] - 500 * p)
    np.testing.assert_allclose(scores["EM_PROFIT"], expected)


def test_wording_and_overrides(card):
    words = {"columns": {"INCOME": {"reason_text": "Income too low", "reason_code": "07"}}}
    worded = revise(card, words)
    before, after = card.score(ROWS, reasons=1), worded.score(ROWS, reasons=1)
    assert after["REASON_1"].equals(before["REASON_1"].replace({"income": "Income too low"}))
    assert changed(worded) == {"Reason for income"}
    override = {"column": "job", "value": "Sales", "points": 3, "reason": "Committee"}
    for data in (None, LATER):
        new = revise(worded, {"scorecard": {"overrides": [override]}}, data)
        points = np.where(ROWS["job"] == "Sales", 3, before["SCR_job"])
        assert new.score(ROWS)["SCR_job"].tolist() == points.tolist()
        assert new.revisions[-1].changes[0].after == "3 (Committee)"
        assert new.baseline.scatters == (data is None)
    shares = np.bincount(score_ranges(new), minlength=10) / len(ROWS)
    np.testing.assert_allclose(new.baseline.scores[0].shares, shares, atol=0.03)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"decisions": {"pass_points": 500}}, "change nothing"),
        ({"decisions": {"pass_points": 56}}, "rows score from"),
        ({"seed": 4}, "seed differs.*new training"),
        ({"scorecard": {"base_points": 500}}, "scorecard.base_points differs"),
        ({"calibration": {"refit": True}}, "--data"),
        ({"event_is": "wanted"}, "Train it again"),
        ({"columns": {"incme": {"reason_text": "Low"}}}, "Did you mean 'income'"),
        ({"decisions": {"rules": [YOUNG | {"when": "nope < 1"}]}}, "no column 'nope'"),
        ({"grade": {"count": 3}}, "Unknown setting"),
    ],
)
def test_refusals(card, settings, cause):
    with pytest.raises(InputError, match=cause):
        revise(card, settings)


@pytest.mark.parametrize("name", ["1/paper", "2/scorecard"])
def test_a_model_of_an_earlier_format_can_be_revised(name):
    old, rows = load(STORED / f"{name}.bmaf"), (STORED / name).with_name("rows.csv")
    asked = {"calibration": {"mean_probability": 0.04}, "grades": {"up_to": [0.03]}}
    with pytest.raises(InputError, match="--data"):
        revise(old, asked)
    scores = revise(old, asked, rows).score(pd.read_csv(rows).dropna(how="all"))
    assert scores["EM_EVENTPROBABILITY"].mean() == pytest.approx(0.04)


def test_the_command_takes_the_file_that_trained_the_model(card, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    card.save("model.bmaf")
    Path("s.toml").write_text(
        'target = "Y"\npreset = "scorecard"\ndrop = ["sex", "years"]\ntest_share = 0\n'
        "[decisions]\npass_points = 510\n"
    )
    words = ["revise", "model.bmaf", "--config", "s.toml", "--out"]
    assert main([*words, "model.bmaf"]) == 2
    assert main([*words, "new.bmaf"]) == 0
    assert "500 points to pass; is a probability of" in capsys.readouterr().out
    assert load("new.bmaf").revisions[0].parent == load("model.bmaf").fingerprint
