import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bmaforest.evaluation import effects
from bmaforest.reporting.drawing.effect_plots import dependence_chart
from bmaforest.reporting.page import write_report
from evaluated import evaluated
from made_up import table, trained
from reporting.runs import quick, words_of

EVERY_INPUT = {
    "defaults": "published",
    "variables": [["income", "age", "job", "debt"]],
    "prune_on": "squared-error",
}


def profiles(run):
    found = evaluated(run).profiles
    return {profile.name: profile for profile in found.profiles}


def test_event_rates_are_those_of_the_rows_in_each_bin():
    frame = table(rows=1500)
    frame.loc[::9, "debt"] = -9
    run = quick(frame, paper=EVERY_INPUT, columns={"debt": {"special_codes": [-9]}})
    found, is_test = profiles(run), run.intake.is_test
    outcomes = {one.label: one for one in (*found["debt"].outcomes, *found["job"].outcomes)}
    assert sum(one.rows for one in found["debt"].outcomes) == 1200
    second = found["debt"].outcomes[1].label
    low, high = map(float, re.fullmatch(r"> (\d\d\.?\d?) and ≤ (\d\d\.?\d?)", second).groups())
    for label, rows in {
        second: frame["debt"].between(low, high, inclusive="right"),
        "code -9": frame["debt"] == -9,
        "missing": frame["debt"].isna(),
        "Self": frame["job"] == "Self",
    }.items():
        assert outcomes[label].mean == pytest.approx(frame["y"][rows & ~is_test].mean())
        assert outcomes[label].held_out.observed == pytest.approx(frame["y"][rows & is_test].mean())


def test_curves_go_by_shuffling_and_the_inputs_without_one_are_named(monkeypatch, tmp_path):
    monkeypatch.setattr(effects, "MAX_DEPENDENCES", 2)
    run = quick(table(rows=1500), paper=EVERY_INPUT)
    ranked = evaluated(run).effects.importances
    names = [one.name for one in sorted(ranked, key=lambda one: -one.loss_rise)]
    assert list(profiles(run)) == names[:2]
    write_report(evaluated(run), tmp_path / "report.html")
    assert f"Not drawn: {names[2]} and {names[3]}," in words_of(tmp_path / "report.html")


def test_a_small_effect_has_its_own_scale():
    run = quick(table(), paper=EVERY_INPUT)
    dependence = profiles(run)["income"].dependence
    slight = np.linspace([0.9, 0.1], [0.88, 0.12], len(dependence.grid))
    chart = dependence_chart(replace(dependence, means=slight), run.model.schema.target)
    assert re.findall(r">([\d.]+%)<", str(chart)) == ["10%", "11%", "12%"]


def test_a_constraint_is_checked_on_the_model():
    columns = {"income": {"monotone": "decreasing"}}
    run = trained(table(), preset="compact", trees=3, columns=columns)
    (kept,) = evaluated(run).effects.constraints
    assert (kept.name, kept.rule, kept.broken) == ("income", "never rises as the input rises", 0)
    forest = replace(run.model.forest, weights=-run.model.forest.weights)
    upside_down = replace(run, model=replace(run.model, forest=forest))
    assert evaluated(upside_down).effects.constraints[0].broken > 0


def test_times_of_day_print_as_times(tmp_path):
    seconds = np.random.default_rng(0).integers(0, 86_400, 600)
    frame = pd.DataFrame({"called": pd.to_datetime(seconds, unit="s").time})
    run = quick(frame.assign(y=(seconds > 60_000) ^ (np.arange(600) % 5 == 0)), trees=1)
    write_report(evaluated(run), tmp_path / "report.html")
    words = words_of(tmp_path / "report.html")
    assert re.search(r"called ≤ 16:\d\d:\d\d", words)
    assert re.search(r"partial dependence[^≤]* 12:00 ", words)
