from dataclasses import replace
from math import log

import numpy as np
import pandas as pd
import pytest

from bmaforest import InputError, read_table
from bmaforest.monitoring.files import monitor_files
from bmaforest.monitoring.summary import summarise
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.schema import Input
from made_up import TASKS, table, trained
from monitoring.stumps import JOB, X, alarms, cells, model_of, period_of, stump, watched

JOBS = cells(400, 100, 200, 300).assign(job=["Office", "Sales"] * 500)


def sides(low, high):
    return cells(low, 0, high, 0).drop(columns="y")


def test_psi_of_the_score_and_an_input_by_hand():
    period = period_of(model_of(JOBS), sides(200, 800))
    expected = -0.3 * log(0.2 / 0.5) + 0.3 * log(0.8 / 0.5)
    assert period.score_psi == pytest.approx(expected)
    assert period.inputs["x"].psi == pytest.approx(expected)
    assert alarms(period) == {("score", "P_y1"): "breach", ("input", "x"): "breach"}
    assert period.alarms[1].text == (
        "x has PSI 0.416: the bin '= −1' went from 50.0% to 20.0% of rows."
    )


@pytest.mark.parametrize(("high", "status"), [(620, "ok"), (680, "warning"), (760, "breach")])
def test_status_follows_the_thresholds(high, status):
    assert period_of(model_of(JOBS), sides(1000 - high, high)).status == status


def test_a_small_period_is_not_alarmed_by_noise_unless_asked():
    period = period_of(model_of(JOBS), sides(2, 8))
    assert period.status == "ok"
    assert [finding.status for finding in period.findings] == ["ok", "ok"]
    assert period_of(model_of(JOBS), sides(2, 8), significance=1).status == "breach"


def test_vanished_missing_values_and_a_new_flood_of_a_code_are_named():
    column = replace(X, special_codes=(999.0,))
    model = model_of({"x": [1.0, np.nan, 999.0], "y": 0, "n": [790, 200, 10]}, [column])
    vanished = period_of(model, {"x": [1.0, 999.0], "n": [990, 10]})
    assert "missing values went from 20.0% to 0.0%" in vanished.inputs["x"].findings[0].text
    flooded = period_of(model, {"x": [1.0, np.nan, 999.0], "n": [600, 200, 200]})
    assert "'code 999' went from 1.0% to 20.0%" in flooded.inputs["x"].findings[0].text


def test_unseen_levels_are_counted_apart_from_missing_and_pooled_ones():
    now = {"x": [-1.0, 1.0] * 3, "job": ["office", "Sales", "Chef", "Pilot", None, "Diver"]}
    model = model_of(JOBS.assign(n=1), [X, JOB])
    drift = period_of(model, now | {"n": [450, 450, 50, 20, 20, 10]}).inputs["job"]
    assert drift.shares == pytest.approx([0.45, 0.45, 0.08, 0.02])
    assert drift.unseen_levels == (("Chef", 0.05), ("Diver", 0.01))
    assert "6.0% of rows: 'Chef', 'Diver'" in drift.findings[-1].text


def test_a_long_tail_of_levels_brings_unseen_ones_without_an_alarm():
    random = np.random.default_rng(0)

    def towns():
        return pd.Series(random.zipf(1.3, 1000)).astype(str)

    counts = (before := towns()).value_counts()
    own, pooled = tuple(counts.index[counts >= 5]), tuple(counts.index[counts < 5])
    model = model_of(JOBS.assign(town=before), [X, Input("town", "nominal", "text", own, pooled)])
    period = period_of(model, JOBS.assign(town=towns()))
    assert period.inputs["town"].unseen_share > 0.1
    assert period.status == "ok"
    renamed = period_of(model, JOBS.assign(town="new " + towns()))
    assert ("unseen", "town") in alarms(renamed)


def test_an_unused_input_warns_at_most_and_may_be_absent():
    model = model_of(JOBS, [X, JOB])
    assert alarms(period_of(model, JOBS.assign(job="Sales"))) == {("input", "job"): "warning"}
    without = period_of(model, JOBS.drop(columns="job"))
    assert (without.status, without.absent) == ("ok", ("job",))
    with pytest.raises(InputError, match="lacks 'x'"):
        period_of(model, JOBS.drop(columns="x"))


def test_an_input_is_not_mistaken_for_its_namesake_in_another_case():
    model = model_of(JOBS.assign(X=1.0), [X, replace(X, name="X")])
    period = period_of(model, JOBS)
    assert (period.status, period.absent) == ("ok", ("X",))


def test_a_bad_cell_is_an_error_only_where_scoring_needs_it():
    model = model_of(JOBS.assign(z=1.0), [X, Input("z", "interval", "number")])
    spoilt = ["1"] * 999 + ["one"]
    period = period_of(model, JOBS.assign(z=spoilt))
    assert alarms(period) == {("unreadable", "z"): "warning"}
    assert list(period.inputs) == ["x"]
    with pytest.raises(InputError, match="'one' is not a number"):
        period_of(model, JOBS.assign(x=spoilt))


def test_scores_of_rows_learned_by_heart_are_shown_but_not_judged():
    model = model_of(JOBS, forest=stump(trees=20), test=None)
    monitoring = watched(model, {"now": cells(0, 200, 800, 0)})
    # Observed against predicted needs no baseline.
    assert set(alarms(monitoring.periods[0])) == {("input", "x"), ("calibration", "P_y1")}
    assert monitoring.periods[0].performance.auc == 0
    assert "not judged" in monitoring.notes[0]


@pytest.fixture(scope="module", params=TASKS)
def task_and_model(request):
    return request.param, trained(table(request.param, 1500), weighting="equal").model


def test_fresh_samples_raise_no_alarm(task_and_model):
    task, model = task_and_model
    tables = {rows: table(task, rows, seed=rows) for rows in (1, 5, 30, 200, 5000)}
    assert {period.status for period in watched(model, tables).periods} == {"ok"}


def test_a_changed_population_does(task_and_model):
    task, model = task_and_model
    now = table(task, 1500, seed=1).assign(debt=np.nan)
    assert alarms(period_of(model, now))["input", "debt"] == "breach"


def test_frequencies_give_what_repeated_rows_give(task_and_model):
    task, model = task_and_model
    model = replace(model, schema=replace(model.schema, frequency="n"))
    now = table(task, 300, seed=2).assign(n=np.arange(300) % 4, job=["Self", "Chef"] * 150)
    repeated = now.loc[now.index.repeat(now["n"])].drop(columns="n")
    first, second = summarise(watched(model, {"counted": now, "repeated": repeated}))["periods"]
    assert (first["rows"], first["weight"], second["rows"]) == (225, 450, 450)
    assert first["reasons"] == second["reasons"] != []
    for name in ("score_psi", "psi", "auc", "rmse", "observed", "calibration_shift"):
        assert first[name] == pytest.approx(second[name])


def test_hmeq_quarters(reference):
    files = reference / "files"
    model = trained(read_table(files / "hmeq.csv"), target="BAD", weighting="equal").model
    periods = monitor_files(model, [str(files / "HMEQPERF_*")], MonitoringSettings()).periods
    assert [period.rows for period in periods] == [3364] * 4
    loan = [period.inputs["LOAN"].psi for period in periods]
    assert loan == sorted(loan)
    assert (loan[0], loan[-1]) == pytest.approx((0.01, 0.34), abs=0.025)
    for period in periods:
        assert period.status == "breach"
        assert "missing values went from 21" in period.inputs["DEBTINC"].findings[0].text
    # No gap on so many rows may pass for noise.
    assert all(one.grade != "noise" for period in periods for one in period.findings)
    assert alarms(periods[-1])["calibration", "P_BAD1"] == "breach"
    relabelled = period_of(model, read_table(files / "hmeq_relabelled.csv"))
    assert {("unseen", "JOB"), ("unseen", "REASON")} <= set(alarms(relabelled))
