import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

import bmaforest
from bmaforest import InputError
from bmaforest.evaluation.effects import split_importances
from bmaforest.evaluation.segments import split_into_segments
from bmaforest.model.forest import Forest
from bmaforest.reporting.findings.checks import run_checks
from bmaforest.reporting.findings.recipe import recipe as recipe_of
from bmaforest.reporting.findings.verdicts import challenger_verdict, first_verdicts
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.table import Table
from evaluated import evaluated
from made_up import TASKS, table, trained
from reporting.runs import paper_run, quick

SIGNAL = ["income", "age", "job", "debt"]


def findings(run):
    return evaluated(run)


def warnings(run):
    return {warning.heading: warning.words for warning in run_checks(findings(run)).warnings}


def weighting(run):
    return first_verdicts(findings(run))["Did weighting help?"]


@pytest.mark.parametrize("task", TASKS)
def test_figures_are_those_of_the_runs_summary(task):
    run = paper_run(task)
    entrants = findings(run).comparison.entrants
    assert entrants[0].name == "sbc"
    assert {entrant.name for entrant in entrants} == set(run.scoring.metrics)
    for entrant in entrants:
        logged = run.scoring.metrics[entrant.name]["test"]
        for name in logged.keys() - {"sse"}:
            figure = entrant.figures[name]
            assert figure.value == pytest.approx(logged[name])
            assert figure.low < figure.value < figure.high


def test_under_a_prior_rates_describe_the_population():
    found = findings(quick(table(rows=3000), prior=0.03))
    assert found.overall.observed == pytest.approx(0.03, abs=0.001)
    assert found.comparison.uninformed["misclassification"] == pytest.approx(0.03, abs=0.001)
    assert found.overall.rows == 600


def test_weighting_is_said_to_help_when_one_tree_is_far_better():
    paper = {"variables": [SIGNAL, ["noise"], ["noise"]]}
    assert weighting(quick(table(rows=2000), paper=paper)).startswith("Weighting helped.")
    plain = weighting(quick(table(rows=2000), paper=paper, weighting="equal"))
    assert "did better" in plain


def test_weighting_is_said_to_hurt_when_it_does():
    paper = {
        "defaults": "published",
        "variables": [["income"], ["job"], ["debt"], ["age"]],
        "base": 2.7,
    }
    run = quick(table(rows=3000), paper=paper)
    assert weighting(run).startswith("Weighting hurt.")
    assert "ROC index by −" in warnings(run)["A plain average does better."]
    assert "100.0%" in warnings(run)["One tree holds nearly all the weight."]


def test_a_better_challenger_and_its_cap_are_told():
    run = quick(
        table(rows=1000),
        paper={"defaults": "published", "variables": [["age"]]},
        report={"challenger_rows": 400},
    )
    found = evaluated(run, challengers=True)
    assert "worse than random forest, gradient boosting and logistic" in challenger_verdict(found)
    assert "400 of the 800 rows" in challenger_verdict(found)
    assert "An ordinary model does better." in [
        warning.heading for warning in run_checks(found).warnings
    ]


def test_a_sound_model_raises_no_worry():
    paper = {"variables": [SIGNAL], "prune_on": "squared-error", "depth": 4}
    assert warnings(quick(table(rows=6000), paper=paper)) == {}


def test_overfitting_is_warned_of():
    run = quick(table("regression"))
    scoring, train = run.scoring, run.scoring.partitions["train"]
    learned = np.where(train, scoring.y, scoring.predictions["sbc-tree"][:, 0])[:, np.newaxis]
    memorised = replace(run, scoring=replace(scoring, predictions={"sbc-tree": learned}))
    assert "RMSE is 0 on the training rows" in warnings(memorised)["Possible overfitting."]


def test_a_leak_is_warned_of_whether_kept_or_left_out():
    frame = table(rows=1000).assign(recovered=lambda rows: rows["y"] * rows["income"])
    assert "recovered" in warnings(quick(frame))["Left out as a suspected leak."]
    assert "recovered" in warnings(quick(frame, keep=["recovered"]))["Suspected leak."]


def test_few_events_no_skill_and_no_test_rows_are_warned_of():
    frame = table().assign(y=np.arange(600) % 20 == 0)
    assert "No evidence of skill." in warnings(quick(frame))
    found = warnings(quick(frame, test_share=0))
    assert "24 training rows and 6 validation rows" in found["Too few events."]
    assert "validation rows" in found["No untouched rows."]


def test_coarse_scores_are_warned_of():
    stump = {"defaults": "published", "variables": [["debt"]], "depth": 1}
    assert "Coarse scores." in warnings(quick(table(), paper=stump))


def test_drift_in_the_latest_rows_shows_as_poor_calibration():
    frame = table(rows=3000).assign(month=np.arange(3000) // 300)
    frame.loc[(frame["month"] >= 8) & (frame.index % 3 == 0), "y"] = 1
    assert "Poor calibration." in warnings(quick(frame, time="month"))


def with_test_predictions(run, change):
    name = run.fit.weighting
    changed = {name: change(run.scoring.predictions[name])}
    return replace(run, scoring=replace(run.scoring, predictions=changed))


def test_a_bias_too_small_for_any_band_is_warned_of_overall():
    run = quick(table("regression", rows=1000))
    errors = np.resize([0.5, -0.5], len(run.scoring.y))
    found = warnings(with_test_predictions(run, lambda _: (run.scoring.y + errors - 0.1)[:, None]))
    assert "too low on average" in found["Poor calibration overall."]
    assert "Poor calibration." not in found


def test_probabilities_that_rank_well_but_are_too_sure_are_warned_of():
    run = with_test_predictions(quick(table(rows=2000)), lambda p: p**30 / (p**30).sum(1)[:, None])
    assert "Worse probabilities than no model's." in warnings(run)


def test_prediction_intervals_that_miss_are_warned_of():
    frame = table("regression", rows=400).assign(month=np.arange(400) // 40)
    frame.loc[frame["month"] >= 8, "y"] += np.resize([25, -25], 80)
    run = trained(frame, preset="brf", trees=10, time="month")
    assert "Prediction intervals are too narrow." in warnings(run)


def test_under_sampling_weights_tests_count_the_rows():
    frame = table(rows=3000).assign(w=lambda rows: np.where(rows["y"], 1, 30))
    weighted, counted = (findings(quick(frame, **{role: "w"})) for role in ("weight", "frequency"))
    assert weighted.overall.rows == pytest.approx(600)
    assert counted.overall.rows == counted.rows.data.weight.sum() > 10_000
    assert weighted.overall.observed == pytest.approx(counted.overall.observed)


def test_segments_hold_the_right_rows():
    frame = table(rows=1500)
    frame.loc[::7, "y"] = np.nan
    run = quick(frame, report={"segment": "JOB"})
    test = run.intake.frame[run.intake.is_test]
    test = test.assign(score=run.model.score(test)["EM_EVENTPROBABILITY"])
    segments = {segment.name: segment for segment in findings(run).segments}
    assert list(segments) == ["Office", "Other", "Sales", "Self"]
    for job, rows in test.groupby("job"):
        assert segments[job].calibration.observed == pytest.approx(rows["y"].mean())
        assert segments[job].figures["auc"] == pytest.approx(
            roc_auc_score(rows["y"], rows["score"])
        )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a", "A ", "a", None, "b"], {"a": 3, "(all others)": 1, "(missing)": 1}),
        ([2.0, 10.0, 2.0, np.nan], {"2": 2, "10": 1, "(missing)": 1}),
        ([None, None], {"(missing)": 2}),
        (
            list(range(1, 51)),
            {"up to 10": 10, "over 40": 10}
            | {f"over {low}, up to {low + 10}": 10 for low in (10, 20, 30)},
        ),
        (
            [f"2024-0{month}-{day:02d}" for month in (1, 2) for day in range(1, 21)],
            {"2024-01": 20, "2024-02": 20},
        ),
        (
            [*"abcdefghijklmnopqrst" * 2, "y", "z"],
            dict.fromkeys("abcdefghijklmnopqrst", 2) | {"(all others)": 2},
        ),
    ],
)
def test_any_column_splits_into_segments(cells, expected):
    names, members = split_into_segments(Table(pd.DataFrame({"s": cells})), ReadingSettings())
    assert pd.Series(np.array(names)[members]).value_counts().to_dict() == expected


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"segment": "jobs"}, r"no column 'jobs' \(from report.segment\). Did you mean 'job'"),
        ({"profit": {"true_negative": 1, "false_negative": -5}}, "no cut-off to price"),
        ({"profit": {"false_positive": 1, "false_negative": 5}}, "costs as negative numbers"),
    ],
)
def test_faulty_settings_are_refused_before_training(report, message):
    with pytest.raises(InputError, match=message):
        bmaforest.train(table("regression"), "y", settings={"report": report})


def test_importance_of_one_tree_is_the_root_of_scikit_learns():
    frame = table("regression", 20_000)[["income", "age", "y"]]
    run = quick(
        frame, paper={"defaults": "published", "variables": [["income", "age"]], "depth": 2}
    )
    assert run.fit.forest.trees[0].leaf_count == 4
    training = run.intake.data.take(~run.fit.validation)
    shares = DecisionTreeRegressor(max_depth=2).fit(training.x, training.y).feature_importances_
    found = split_importances(run.fit.forest, run.model.schema)
    assert [one.relative for one in sorted(found, key=lambda one: one.source)] == pytest.approx(
        np.sqrt(shares / shares.max())
    )


def test_importance_does_not_depend_on_how_weight_and_values_share_a_factor():
    run = paper_run("regression")
    forest, factors = run.fit.forest, np.array([1.0, 10.0, 100.0])
    trees = (replace(t, value=f * t.value) for t, f in zip(forest.trees, factors, strict=True))
    same = Forest(tuple(trees), forest.weights / factors, forest.bias, forest.link)
    before, after = (split_importances(one, run.model.schema) for one in (forest, same))
    assert [one.relative for one in after] == pytest.approx([one.relative for one in before])


@pytest.mark.parametrize("unused_inputs", [0, 150])
def test_partial_dependence_is_the_mean_score_of_an_edited_table(unused_inputs):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(600, unused_inputs)))
    frame = noise.add_prefix("x").join(table("regression")).assign(n=1 + np.arange(600) % 3)
    frame.loc[frame["y"] < 65, "age"] = -9
    columns, paper = {"age": {"special_codes": [-9]}}, {"variables": [SIGNAL]}
    run = quick(frame, frequency="n", columns=columns, paper=paper)
    seen, effects = frame[~run.intake.is_test], findings(run).effects
    named = {one.column.name: one.named for one in effects.dependences}
    assert (named["age"], named["debt"]) == (("-9",), ("missing",))
    for one in effects.dependences:
        values = [*one.grid, *({"-9": -9, "missing": np.nan}.get(n, n) for n in one.named)]
        edited = (seen.assign(**{one.column.name: value}) for value in values)
        means = [np.average(run.model.predict(rows), weights=seen["n"]) for rows in edited]
        assert one.means[:, 0] == pytest.approx(means)


def test_shuffling_the_only_input_of_a_perfect_fit_costs_twice_the_variance():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.integers(0, 2, 10_000)})
    frame["y"] = 2 * frame["x"] + random.normal(0, 1, 10_000)
    # The signal's variance is 1, as is the noise's, so the ASE goes from 1 to 3.
    (importance,) = findings(quick(frame, trees=1)).effects.importances
    assert importance.loss_rise == pytest.approx(2, abs=0.25)


def test_the_printed_settings_give_the_same_model():
    run = quick(table(), seed=7, trees=4, drop=["noise"], columns={"age": {"special_codes": [18]}})
    recipe = recipe_of(run)
    again = quick(table(), **tomllib.loads(recipe.settings))
    assert again.model.fingerprint == recipe.facts["Model fingerprint"]


def test_partial_dependence_shows_a_step_in_the_top_fiftieth_of_an_input():
    frame = pd.DataFrame({"x": np.arange(2000) % 500 / 5})
    frame["y"] = np.where(frame["x"] >= 98, 50.5, 0.5) + np.arange(2000) % 11 / 100
    (dependence,) = findings(quick(frame, trees=1)).effects.dependences
    assert dependence.means[[0, -1], 0] == pytest.approx([0.55, 50.55], abs=0.05)
