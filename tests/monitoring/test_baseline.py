from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bmaforest import InputError, load
from bmaforest.monitoring.page import render_page
from bmaforest.tables.schema import Input, Target
from bmaforest.training import baseline as freezing
from made_up import table, trained
from monitoring.stumps import JOB, X, cells, model_of, stump, watched


def test_levels_special_codes_and_missing_values_have_their_bins():
    table = {
        "x": [5.0, 999.0, np.nan, 5.0],
        "job": ["Office", "Pilot", None, "Office"],
        "y": [0, 1, 0, 1],
        "n": [1, 2, 3, 4],
    }
    number, job = model_of(table, [replace(X, special_codes=(999.0,)), JOB]).baseline.inputs
    # Below 5, exactly 5, above 5, the code, missing.
    assert number.shares == pytest.approx((0, 0.5, 0, 0.2, 0.3))
    assert job.shares == pytest.approx((0.5, 0, 0.2, 0.3))


def test_frequencies_count_as_rows_and_sampling_weights_as_fewer():
    table = {"x": [1.0, 2.0], "y": [0, 1]}
    assert model_of(table | {"n": [10, 30]}).baseline.rows == pytest.approx(40)
    assert model_of(table | {"n": [0.5, 1.5]}).baseline.rows == pytest.approx(2**2 / 2.5)


def test_a_prior_turns_the_sample_into_the_population():
    forest = stump(prior_factors=(1.8, 0.2))
    baseline = model_of(cells(40, 10, 10, 40), forest=forest).baseline
    assert baseline.scores[0].results.observed == pytest.approx(0.1)
    assert max(baseline.inputs[0].shares) == pytest.approx((40 * 1.8 + 10 * 0.2) / 100)


def test_out_of_bag_scores_are_corrected_for_the_prior_and_skip_rows_without_one():
    out_of_bag = np.full((300, 2), 0.5)
    out_of_bag[:20] = np.nan
    forest = stump(trees=50, prior_factors=(1.8, 0.2))
    model = model_of(cells(300, 0, 0, 0), forest=forest, test=None, out_of_bag=out_of_bag)
    assert model.baseline.scored_on == "out-of-bag"
    assert model.baseline.score_rows == pytest.approx(280)
    assert model.baseline.scores[0].results.predicted == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("test_rows", "validation_rows", "trees", "expected"),
    [
        (200, 300, 5, ("test", True)),
        (20, 300, 5, ("validation", True)),
        (40, 30, 5, ("test", True)),
        (0, 0, 5, ("training", False)),
        (0, 0, 1, ("training", True)),
    ],
)
def test_scores_come_from_the_most_honest_rows(test_rows, validation_rows, trees, expected):
    baseline = model_of(
        cells(100, 100, 100, 100),
        forest=stump(trees=trees),
        test=cells(test_rows, 0, 0, 0) if test_rows else None,
        validation=np.arange(400) < validation_rows,
    ).baseline
    assert (baseline.scored_on, baseline.like_fresh_rows) == expected


@pytest.mark.parametrize(("way", "expected"), [("bags", False), ("cross-validation", True)])
def test_a_few_bagged_trees_are_unlike_the_forest_but_cross_validation_is_not(way, expected):
    forest, out_of_bag = stump(trees=10), np.full((300, 2), 0.5)
    model = model_of(
        cells(300, 0, 0, 0), forest=forest, test=None, out_of_bag_by=way, out_of_bag=out_of_bag
    )
    assert (model.baseline.scored_on, model.baseline.like_fresh_rows) == ("out-of-bag", expected)


def test_a_refitted_forest_is_judged_by_its_folds_but_binned_by_its_own_scores():
    rows, folds = cells(120, 30, 60, 90), np.tile([0.7, 0.3], (300, 1))
    model = model_of(rows, test=None, out_of_bag_by="cross-validation", out_of_bag=folds)
    (score,) = model.baseline.scores
    assert [share for share in score.shares if share] == pytest.approx([0.5, 0.5])
    assert (score.results.predicted, score.results.auc) == pytest.approx((0.3, 0.5))


@pytest.mark.parametrize("value", [1.0, np.nan, -np.finfo(float).max, 0.0])
def test_one_row_gives_a_baseline_that_survives_the_model_file(value, tmp_path):
    model = model_of({"x": [value], "y": [1]}, test=None)
    model.save(tmp_path / "model.bmaf")
    assert load(tmp_path / "model.bmaf").baseline == model.baseline


def test_errors_too_large_to_square_leave_the_results_out(tmp_path):
    model = model_of(
        {"x": [1.0, 2.0], "y": [1e200, -1e200]}, target=Target("y"), forest=stump(scale="value")
    )
    model.save(tmp_path / "model.bmaf")
    assert load(tmp_path / "model.bmaf").baseline.scores[0].results is None


def test_a_very_wide_table_keeps_the_inputs_in_use():
    names = [f"x{at}" for at in range(freezing.MAX_INPUTS + 1)]
    table = pd.DataFrame(np.ones((3, len(names))), columns=names).assign(y=[0, 1, 0])
    model = model_of(table, [Input(name, "interval", "number") for name in names])
    assert [bins.source for bins in model.baseline.inputs] == [0]


def test_a_long_sorted_table_is_sampled_evenly_and_always_alike():
    table = {"x": np.linspace(0, 1, 3 * freezing.MAX_ROWS), "y": 0}
    baseline = model_of(table).baseline
    assert baseline.inputs[0].edges == pytest.approx(np.arange(1, 10) / 10, abs=0.01)
    assert baseline == model_of(table).baseline


def with_input(**fields):
    return lambda baseline: replace(baseline, inputs=(replace(baseline.inputs[0], **fields),))


def with_results(**fields):
    def damage(baseline):
        score = baseline.scores[0]
        results = replace(score.results, **fields)
        return replace(baseline, scores=(replace(score, results=results),))

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda baseline: replace(baseline, rows=0.0),
        lambda baseline: replace(baseline, scores=()),
        lambda baseline: replace(baseline, inputs=baseline.inputs * 2),
        with_input(source=1),
        with_input(source=-1),
        with_input(edges=(4.0, 3.0, 2.0, 1.0)),
        with_input(shares=(1.0,)),
        with_input(shares=(2.0, -1.0, 0.0, 0.0, 0.0, 0.0)),
        with_input(shares=(np.nan,) * 6),
        with_results(auc=1.5),
        with_results(events=0.0),
        with_results(band_observed=()),
    ],
)
def test_a_damaged_baseline_is_refused(damage, tmp_path):
    model = model_of(cells(5, 5, 5, 5))
    model.baseline.check(model.schema)
    replace(model, baseline=damage(model.baseline)).save(tmp_path / "model.bmaf")
    with pytest.raises(InputError, match="is damaged"):
        load(tmp_path / "model.bmaf")


@pytest.mark.parametrize("scatters", [False, True])
def test_scores_that_scatter_out_of_bag_raise_no_alarm_on_the_score(scatters):
    wide = np.repeat([[0.99, 0.01], [0.01, 0.99]], 150, axis=0)
    rows, given = cells(120, 30, 60, 90), {"out_of_bag": wide, "out_of_bag_scatters": scatters}
    model = model_of(rows, forest=stump(trees=50), test=None, **given)
    (period,) = watched(model, {"May": rows}).periods
    assert ("score" in {finding.check for finding in period.findings}) != scatters
    with_test = model_of(rows, forest=stump(trees=50), test=cells(100, 0, 0, 0), **given)
    assert with_test.baseline.scored_on == ("test" if scatters else "out-of-bag")


def test_after_reject_inference_the_whole_development_sample_raises_nothing(tmp_path):
    rows = table(rows=3000)
    is_accepted = rows["income"] * np.exp(rows["noise"] / 4) > 24_000
    rows[~is_accepted].drop(columns="y").to_csv(declined := tmp_path / "declined.csv", index=False)
    model = trained(rows[is_accepted], preset="scorecard", rejects={"file": str(declined)}).model
    everyone = rows.assign(y=rows["y"].where(is_accepted))
    (period,) = watched(model, {"development": everyone}).periods
    assert max(period.score_psi, *(drift.psi for drift in period.inputs.values())) < 0.03
    assert period.outcome_share < 0.5
    assert (period.status, period.are_results_judged) == ("ok", True)
    assert "<td>Test rows</td>" in render_page(watched(model, {"development": everyone}))
