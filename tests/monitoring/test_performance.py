import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from bmaforest import InputError
from bmaforest.monitoring.performance import calibration_p_value
from bmaforest.monitoring.series import period_table
from bmaforest.monitoring.summary import summarise
from bmaforest.tables.schema import Target
from monitoring.stumps import alarms, cells, model_of, period_of, stump, watched

# The stump says 0.2 and 0.6, and so do these rows.
CALIBRATED = cells(800, 200, 400, 600)
REVERSED = cells(400, 600, 800, 200)


def figures(model, table):
    return summarise(watched(model, {"now": table}))["periods"][0]


def test_auc_and_rates_agree_with_scikit_learn_under_frequencies():
    now = cells(1, 1, 1, 1).assign(n=[7, 2, 3, 5])
    found = figures(model_of(CALIBRATED.assign(n=1)), now)
    assert found["auc"] == pytest.approx(roc_auc_score(now["y"], now["x"], sample_weight=now["n"]))
    assert found["observed"] == pytest.approx(7 / 17)
    assert found["predicted"] == pytest.approx((9 * 0.2 + 8 * 0.6) / 17)
    assert found["calibration_shift"] == pytest.approx((7 - 6.6) / 6.6)


def test_multiclass_auc_agrees_with_scikit_learn():
    left, right = (0.6, 0.3, 0.1), (0.1, 0.4, 0.5)
    now = pd.DataFrame({"x": [-1.0] * 3 + [1.0] * 3, "y": list("abcabc"), "n": [9, 4, 1, 2, 5, 8]})
    model = model_of(now, target=Target("y", ("a", "b", "c")), forest=stump(left, right))
    expected = roc_auc_score(
        now["y"], [left] * 3 + [right] * 3, multi_class="ovr", sample_weight=now["n"]
    )
    found = figures(model, now)
    assert found["auc"] == pytest.approx(expected)
    assert found["classes"]["b"]["observed"] == pytest.approx(9 / 29)
    assert figures(model, now[now["y"] != "b"])["classes"]["b"]["auc"] is None


def test_the_calibration_test_is_near_the_binomial_one():
    performance = period_of(model_of(CALIBRATED), cells(1560, 440, 0, 0)).performance
    found = calibration_p_value(performance.event, *performance.expected_errors)
    assert found == pytest.approx(binomtest(440, 2000, 0.2).pvalue, abs=0.005)


@pytest.mark.parametrize(
    ("training", "now", "grade"),
    [
        ((800, 200, 400, 600), (720, 280, 300, 700), "warning"),
        # What development showed neither excuses a gap nor makes one.
        ((600, 400, 200, 800), (600, 400, 200, 800), "breach"),
        ((600, 400, 200, 800), (800, 200, 400, 600), None),
        ((20, 5, 10, 15), (730, 270, 320, 680), "warning"),
        ((800, 200, 400, 600), (18, 7, 8, 17), "noise"),
        # No event in 12 rows at 20% happens once in 15 times.
        ((800, 200, 400, 600), (12, 0, 0, 0), "noise"),
        ((800, 200, 400, 600), (0, 3, 0, 3), "untested"),
    ],
)
def test_observed_is_judged_against_predicted(training, now, grade):
    period = period_of(model_of(cells(*training)), cells(*now))
    grades = [one.grade for one in period.findings if one.check == "calibration"]
    assert grades == ([grade] if grade else [])


def test_lost_ranking_and_a_higher_event_rate_are_separate_alarms():
    model = model_of(CALIBRATED)
    assert alarms(period_of(model, CALIBRATED)) == {}
    assert alarms(period_of(model, REVERSED)) == {("auc", "y"): "breach"}
    assert alarms(period_of(model, cells(720, 280, 300, 700))) == {
        ("calibration", "P_y1"): "warning"
    }


def test_a_handful_of_events_cannot_breach_the_auc():
    period = period_of(model_of(CALIBRATED), cells(500, 9, 500, 0))
    assert period.performance.auc < 0.3
    assert ("auc", "y") not in alarms(period)


def test_regression_alarms_on_error_and_on_bias():
    random = np.random.default_rng(0)

    def rows(noise=1.0, bias=0.0):
        x = random.choice([-1.0, 1.0], 2000)
        return pd.DataFrame({"x": x, "y": 15 + 5 * x + bias + random.normal(0, noise, 2000)})

    model = model_of(rows(), target=Target("y"), forest=stump((10,), (20,), "value"))
    found = figures(model, now := rows())
    assert (found["auc"], found["status"]) == (None, "ok")
    assert found["rmse"] == pytest.approx(root_mean_squared_error(now["y"], 15 + 5 * now["x"]))
    assert alarms(period_of(model, rows(noise=1.5))) == {("rmse", "y"): "breach"}
    biased = rows(noise=0.9, bias=-0.45)
    assert alarms(period_of(model, biased)) == {("calibration", "P_y"): "breach"}


@pytest.mark.parametrize("now", [CALIBRATED.drop(columns="y"), CALIBRATED.assign(y=np.nan)])
def test_without_outcomes_there_are_no_results(now):
    found = figures(model_of(CALIBRATED), now)
    assert (found["auc"], found["outcome_share"], found["status"]) == (None, 0, "ok")


def test_early_outcomes_are_neither_shown_nor_judged():
    early = CALIBRATED.assign(y=CALIBRATED["y"].where(CALIBRATED["y"] == 1))
    period = period_of(model_of(CALIBRATED), early)
    assert (period.outcome_share, period.status) == (0.4, "ok")
    assert figures(model_of(CALIBRATED), early)["observed"] is None
    assert period_table(watched(model_of(CALIBRATED), {"now": early}))[1][0][-3:] == ["–"] * 3
    assert period_of(model_of(CALIBRATED), early, outcome_share=0.3).status == "breach"


def test_an_unknown_class_is_refused():
    with pytest.raises(InputError, match="not a class of the model"):
        period_of(model_of(CALIBRATED), CALIBRATED.assign(y="bad"))


@pytest.mark.parametrize(
    ("latest", "fails"),
    [
        (CALIBRATED, {"any"}),
        (REVERSED, {"any", "latest"}),
        (CALIBRATED.drop(columns="y"), {"any", "latest"}),
    ],
)
def test_a_breach_of_results_stands_until_newer_results_clear_it(latest, fails):
    model, tables = model_of(CALIBRATED), {"May": REVERSED, "June": latest}
    for policy in ("never", "latest", "any"):
        failure = watched(model, tables, fail_on_breach=policy).failure
        assert ("AUC fell from 0.708 to 0.292" in (failure or "")) == (policy in fails)


def test_sampling_weights_set_the_rates_but_only_rows_are_evidence():
    # Every bad loan and one good loan in thirty were kept.
    def sampled(*counts):
        return cells(*counts).assign(w=lambda rows: np.where(rows["y"] == 1, 1, 30))

    forest = stump((0.01,), (0.05,))
    model = model_of(sampled(200, 60, 100, 160), forest=forest)
    as_frequencies = model_of(sampled(200, 60, 100, 160).rename(columns={"w": "n"}), forest=forest)
    assert model.baseline.rows == pytest.approx(9220**2 / (300 * 30**2 + 220))
    assert model.baseline.scores[0].results.observed == pytest.approx(220 / 9220)

    now = sampled(10, 5, 10, 10)
    period = period_of(model, now)
    assert period.performance.event.observed == pytest.approx(15 / 615)
    assert sum(band.rows for band in period.performance.bands) == pytest.approx(35)
    assert period.status == "ok"
    assert period_of(as_frequencies, now.rename(columns={"w": "n"})).status == "warning"

    population = watched(model, {"now": cells(6000, 60, 3000, 160)})
    assert population.notes == ("There is no weight column 'w': each row counts once.",)
    assert population.periods[0].score_psi == pytest.approx(0)
