import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from bmaforest import InputError, load
from bmaforest.evaluation.incumbent import swap_set
from bmaforest.model.incumbent import Incumbent
from evaluated import evaluated, summary_of
from made_up import table, trained

QUICK = {"weighting": "sbc-tree", "incumbent": "old", "report": {"challengers": False}}
SPELLINGS = {
    "probability": lambda risk: expit(risk),
    "probability of no event": lambda risk: expit(-risk),
    "points": lambda risk: 600 - 30 * risk,
    "percent": lambda risk: 100 * expit(risk),
}


def risk_of(frame):
    return -1.6 * (np.log(frame["income"]) - 10) - 0.03 * (frame["age"] - 50) - 1


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_of_a_score_gives_the_same_comparison(spelling):
    frame = table().assign(old=lambda rows: SPELLINGS[spelling](risk_of(rows)))
    run = trained(frame, **QUICK, columns={"old": {"role": "input"}})
    test = frame[run.intake.is_test]
    assert "old" not in [column.name for column in run.model.schema.inputs]
    theirs = roc_auc_score(test["y"], risk_of(test))
    ours = roc_auc_score(test["y"], run.model.score(test)["P_y1"])
    figures = summary_of(run)["challengers"]["incumbent"]["test"]
    loss = log_loss(test["y"], expit(risk_of(test))) if "probability" in spelling else None
    assert (figures["auc"], figures.get("log_loss")) == pytest.approx((theirs, loss))
    difference = summary_of(run)["incumbent"]["measures"]["auc"]["difference"]
    assert difference["low"] < difference["value"] == pytest.approx(ours - theirs)


def test_a_model_reconciles_with_its_own_scores():
    frame = table()
    frame["old"] = trained(frame, weighting="sbc-tree").model.score(frame)["P_y1"]
    run = trained(frame, **QUICK)
    found = evaluated(run).incumbent
    assert (found.largest_gap, found.rank_correlation) == pytest.approx((0, 1))
    assert {one.swapped for one in found.swap_sets} == {0}


def test_a_stored_model_remembers_the_incumbent_and_scores_without_it(tmp_path):
    frame = table().assign(old=lambda rows: 600 - 30 * risk_of(rows))
    trained(frame, **QUICK).model.save(tmp_path / "model.bmaf")
    model = load(tmp_path / "model.bmaf")
    assert model.incumbent == Incumbent("old", "points", is_reversed=True)
    assert len(model.score(table())) == 600


def test_swap_sets_by_hand():
    y, theirs = np.array([0.0, 0, 0, 1, 1]), np.array([1.0, 2, 5, 3, 4])
    found = swap_set(y, np.arange(5.0), theirs, np.ones(5), 0.6)
    assert (found.swapped, found.swap_in_event_rate, found.swap_out_event_rate) == (0.2, 0, 1)
    assert (found.model_event_rate, found.incumbent_event_rate) == pytest.approx((0, 1 / 3))
    assert swap_set(y, np.zeros(5), theirs, np.ones(5), 0.6).model_event_rate == pytest.approx(0.4)


def test_rows_without_a_score_are_left_out_of_both_sides():
    frame = table().assign(old=lambda rows: (600 - 30 * risk_of(rows)).round())
    frame.loc[::4, "old"], frame.loc[1::4, "old"] = np.nan, 9999
    run = trained(frame, **QUICK, columns={"old": {"special_codes": [9999]}})
    both = frame[run.intake.is_test & (frame["old"] < 9999)]
    found = evaluated(run).incumbent
    assert (found.rows, found.rows_without_score) == (len(both), 120 - len(both))
    expected = roc_auc_score(both["y"], run.model.score(both)["P_y1"])
    assert found.measures["auc"].model.value == pytest.approx(expected)


def test_a_better_incumbent_of_a_quantity_is_warned_of():
    frame = table("regression").assign(old=lambda rows: rows["y"] + rows["noise"])
    run = trained(frame, **QUICK)
    test, summary = frame[run.intake.is_test], summary_of(run)
    expected = root_mean_squared_error(test["y"], test["old"])
    assert summary["challengers"]["incumbent"]["test"]["rmse"] == pytest.approx(expected)
    assert "The incumbent does better." in " ".join(summary["warnings"])


@pytest.mark.parametrize(
    ("task", "old", "message"),
    [
        ("binary", 1, "scores that vary"),
        ("binary", "Anything", "neither numbers"),
        ("multiclass", 1, "two"),
    ],
)
def test_a_column_that_is_no_score_is_refused(task, old, message):
    with pytest.raises(InputError, match=message):
        trained(table(task).assign(old=old), **QUICK)
