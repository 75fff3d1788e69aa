from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bmaforest.evaluation.challengers import FOREST, LASSO, MAX_FEATURES
from evaluated import evaluated
from made_up import TASKS, table
from reporting.runs import paper_run, quick


def challengers_of(run):
    return evaluated(run, challengers=True).challengers


@pytest.mark.parametrize("task", TASKS)
def test_three_challengers_find_the_signal(task):
    run = paper_run(task)
    challengers = challengers_of(run)
    assert (len(challengers.metrics), challengers.rows) == (3, 800)
    for figures in challengers.metrics.values():
        assert figures.keys() == run.scoring.metrics["sbc"]["test"].keys()
        assert figures["r2"] > 0.4 if task == "regression" else figures["auc"] > 0.7


def test_they_learn_nothing_from_the_test_rows_or_the_number_of_workers():
    run = quick(table(), execution={"workers": 1})
    flipped = replace(run.intake.test, y=1 - run.intake.test.y)
    other = replace(
        quick(table(), execution={"workers": 3}), intake=replace(run.intake, test=flipped)
    )
    second = challengers_of(other).predictions
    for name, predicted in challengers_of(run).predictions.items():
        np.testing.assert_array_equal(predicted, second[name])


def test_they_use_the_runs_frequencies_and_prior():
    frame = table(rows=1000).assign(n=lambda rows: 1 + 3 * rows["y"])
    run = quick(frame, frequency="n", prior=0.05, event="1")
    challengers, test = challengers_of(run), run.intake.test
    population = run.scoring.weight[run.scoring.partitions["test"]]
    logistic = challengers.predictions["logistic regression"][:, 1]
    assert np.average(logistic, weights=population) == pytest.approx(0.05, abs=0.015)
    expected = roc_auc_score(
        test.y, challengers.predictions[FOREST][:, 1], sample_weight=population
    )
    assert challengers.metrics[FOREST]["auc"] == pytest.approx(expected)


def test_they_can_be_capped_and_switched_off():
    capped = challengers_of(quick(table(), report={"challenger_rows": 100}))
    assert capped.rows == 100
    assert capped.rows_offered == 480
    assert not challengers_of(quick(table(), report={"challengers": False}))


def test_without_test_rows_they_keep_off_the_validation_rows():
    challengers = challengers_of(quick(table(), test_share=0))
    assert challengers.rows == 480
    assert len(challengers.predictions[FOREST]) == 120


def test_a_wide_table_is_screened_to_the_inputs_that_matter():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(100, 1500))).add_prefix("x")
    frame["y"] = frame["x1400"] + frame["x1401"] + random.normal(0, 0.3, 100)
    challengers = challengers_of(quick(frame))
    assert (challengers.features, challengers.features_offered) == (MAX_FEATURES, 1500)
    assert challengers.metrics["gradient boosting"]["r2"] > 0.3
    assert challengers.metrics[LASSO]["r2"] > 0.85


@pytest.mark.parametrize("classes", [2, 3])
def test_the_lasso_finds_the_few_inputs_that_part_the_classes_of_a_wide_table(classes):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 300))).add_prefix("x")
    frame["y"] = pd.qcut(frame["x7"] + frame["x8"], classes, labels=list("abc"[:classes]))
    found = challengers_of(quick(frame, event="b", trees=1)).metrics
    assert found[LASSO]["auc"] > max(0.8, found["logistic regression"]["auc"])
