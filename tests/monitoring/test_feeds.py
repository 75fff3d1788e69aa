"""Broken feeds, as `score` and `monitor` name them."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bmaforest import DataWarning, load
from bmaforest.monitoring.summary import summarise
from bmaforest.tables.schema import Input
from bmaforest.training.input_limits import learn_limits
from made_up import table, trained
from monitoring.stumps import X, alarms, period_of, watched

STORED = Path(__file__).parents[1] / "release" / "stored" / "1" / "accurate.bmaf"
EIGHT_PERCENT = np.arange(1000) % 25 < 2


def fresh(seed=1):
    rows = table(rows=1000, seed=seed)
    rows.loc[1::50, "age"] = -9
    return rows.assign(arrears=np.random.default_rng(seed).exponential(30, 1000).round())


@pytest.fixture(scope="module")
def model():
    columns = {"age": {"special_codes": [-9]}}
    return trained(fresh(0), preset="accurate", trees=8, columns=columns).model


def spoilt(name, value):
    rows = fresh()
    return rows.assign(**{name: rows[name].mask(EIGHT_PERCENT, value)})


def scored(model, rows):
    """The letters of each row, and the text of any warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        letters = model.score(rows, accept=model.feature_names_in_.tolist())["_WARN_"].tolist()
    assert len(caught) <= 1
    return letters, "".join(str(one.message) for one in caught)


def test_fresh_rows_and_special_codes_raise_nothing(model):
    assert scored(model, fresh()) == ([""] * 1000, "")
    assert period_of(model, fresh()).findings == period_of(model, fresh()).notes == ()


@pytest.mark.parametrize(
    ("name", "value"),
    [("age", 9999), ("age", 0), ("debt", -999), ("income", -1), ("income", 2e9), ("arrears", -1)],
)
def test_a_sentinel_in_some_rows_is_named(model, name, value):
    rows = spoilt(name, value)
    letters, warning = scored(model, rows)
    assert letters == np.where(EIGHT_PERCENT, "R", "").tolist()
    assert f"'{name}' in 80 rows ({value:.0f}; training had " in warning
    monitoring = watched(model, {"now": rows})
    assert alarms(monitoring.periods[0])["range", name] == "breach"
    assert summarise(monitoring)["periods"][0]["out_of_range"] == {name: 0.08}


@pytest.mark.parametrize(
    ("name", "factor"),
    [("income", 100), ("income", 0.001), ("income", -1), ("age", 12), ("arrears", 0.01)],
)
def test_another_unit_or_sign_is_named(model, name, factor):
    rows = fresh().assign(**{name: fresh()[name] * factor})
    assert f"'{name}'" in scored(model, rows)[1]
    assert ("range", name) in alarms(period_of(model, rows))


def test_a_broken_feed_is_told_before_the_drift_that_it_causes(model):
    monitoring = watched(model, {"now": fresh().assign(income=fresh()["income"] * 1000)})
    breaches = [alarm.check for alarm in monitoring.alarms if alarm.status == "breach"]
    assert breaches[0] == "range"
    assert {"score", "input"} <= set(breaches)


def test_one_stray_value_is_noted_without_an_alarm(model):
    rows = fresh()
    rows.loc[0, "age"] = 9999
    period = period_of(model, rows)
    assert period.status == "ok"
    assert period.notes == (
        "Values are far outside the training range: 'age' in 1 row (9999; training had 18 to 79).",
    )


def test_a_default_inside_the_range_is_found_by_its_frequency(model):
    period = period_of(model, spoilt("income", 9999))
    assert alarms(period)["repeated", "income"] == "warning"
    assert "income is exactly 9999 in 8.0% of rows" in period.inputs["income"].findings[0].text


@pytest.mark.parametrize("name", ["income", "age", "job"])
def test_a_first_missing_value_is_named(model, name):
    letters, warning = scored(model, spoilt(name, None))
    assert letters == np.where(EIGHT_PERCENT, "M", "").tolist()
    assert warning == f"Missing for the first time: '{name}' in 80 rows."
    assert alarms(period_of(model, spoilt(name, None)))["missing", name] == "breach"


def test_an_empty_input_is_named_even_if_it_always_had_gaps(model):
    rows = fresh().assign(debt=np.nan)
    assert scored(model, rows) == ([""] * 1000, "Wholly empty, in all 1,000 rows: 'debt'.")
    assert scored(model, rows[:3]) == ([""] * 3, "")
    assert alarms(period_of(model, rows))["missing", "debt"] == "breach"


def test_each_fault_has_its_own_letter(model):
    rows = pd.DataFrame(
        {
            "job": ["Chef", "Sales", "Chef"],
            "income": [2e4, np.inf, np.inf],
            "age": [40, 40, 999],
            "noise": [0, 0, np.nan],
        }
    )
    assert scored(model, rows.assign(debt=35, arrears=0))[0] == ["U", "I", "UIRM"]


def test_limits_survive_the_model_file(model, tmp_path):
    model.save(tmp_path / "model.bmaf")
    assert load(tmp_path / "model.bmaf").baseline == model.baseline


def test_a_first_format_model_keeps_its_letters_and_says_what_its_deciles_allow():
    model, rows = load(STORED), spoilt("debt", 9999).assign(income=np.nan, y=None)
    letters, warning = scored(model, rows)
    assert set(letters) == {""}
    assert "'debt' in 80 rows (9999; training's deciles ran from " in warning
    assert "Wholly empty, in all 1,000 rows: 'income'." in warning
    findings = {(one.check, one.subject) for one in period_of(model, rows).findings}
    assert {("range", "debt"), ("missing", "income")} <= findings
    assert scored(model, fresh())[1] == ""


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, rows: random.pareto(1, rows),
        lambda random, rows: random.lognormal(0, 3, rows),
        lambda random, rows: random.standard_cauchy(rows),
        lambda random, rows: random.lognormal(7, 1, rows) * (random.random(rows) < 0.05),
        lambda random, rows: -random.geometric(0.01, rows).astype(float),
    ],
)
def test_heavy_tails_seldom_pass_the_limits(draw):
    random, shares = np.random.default_rng(0), []
    for _ in range(40):
        limits, new = learn_limits(X, draw(random, 1000), never_missing=True), draw(random, 5000)
        shares.append(np.mean((new < limits.low) | (new > limits.high)))
    # The training range itself is passed by two new values in a thousand.
    assert np.mean(shares) < 0.0005


def test_later_dates_pass_and_placeholders_do_not():
    days = pd.to_datetime(["2024-01-01", "2024-12-31", "2035-01-01", "1970-01-01", "2099-12-31"])
    first, last, later, *placeholders = (days - pd.Timestamp(0)).days
    limits = learn_limits(
        Input("d", "date", "date"), np.arange(first, last, 1.0), never_missing=True
    )
    assert list(map(limits.holds, (later, *placeholders))) == [True, False, False]


@pytest.mark.parametrize("values", [[], [5.0], [0.0] * 50, [-1.7e308, 0.0, 1.7e308], [0, 5e-324]])
def test_odd_columns_have_limits_that_hold_their_values(values):
    limits = learn_limits(X, np.array(values, float), never_missing=False)
    assert all(map(limits.holds, values))
    assert all(np.isfinite(limit) for limit in (limits.low, limits.high) if limit is not None)
