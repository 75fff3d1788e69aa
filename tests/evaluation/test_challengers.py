from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bmaforest.evaluation.challengers import FOREST, MAX_FEATURES, train_challengers
from made_up import TASKS, table
from reporting.runs import paper_run, quick


@pytest.mark.parametrize("task", TASKS)
def test_three_challengers_find_the_signal(task):
    run = paper_run(task)
    challengers = train_challengers(run)
    assert (len(challengers.metrics), challengers.partition, challengers.rows) == (3, "test", 800)
    for figures in challengers.metrics.values():
        assert figures.keys() == run.scoring.metrics["sbc"]["test"].keys()
        assert figures["r2"] > 0.4 if task == "regression" else figures["auc"] > 0.7


def test_they_learn_nothing_from_the_test_rows_or_the_number_of_workers():
    run = quick(table(), execution={"workers": 1})
    flipped = replace(run.intake.test, y=1 - run.intake.test.y)
    other = replace(
        quick(table(), execution={"workers": 3}), intake=replace(run.intake, test=flipped)
    )
    second = train_challengers(other).predictions
    for name, predicted in train_challengers(run).predictions.items():
        np.testing.assert_array_equal(predicted, second[name])


def test_they_use_the_runs_frequencies_and_prior():
    frame = table(rows=1000).assign(n=lambda rows: 1 + 3 * rows["y"])
    run = quick(frame, frequency="n", prior=0.05)
    challengers, test = train_challengers(run), run.intake.test
    population = run.scoring.weight[run.scoring.partitions["test"]]
    logistic = challengers.predictions["logistic regression"][:, 1]
    assert np.average(logistic, weights=population) == pytest.approx(0.05, abs=0.015)
    expected = roc_auc_score(
        test.y, challengers.predictions[FOREST][:, 1], sample_weight=population
    )
    assert challengers.metrics[FOREST]["auc"] == pytest.approx(expected)


def test_they_can_be_capped_and_switched_off():
    capped = train_challengers(quick(table(), report={"challenger_rows": 100}))
    assert capped.rows == 100
    assert capped.rows_offered == 480
    assert not train_challengers(quick(table(), report={"challengers": False}))


def test_without_test_rows_they_keep_off_the_validation_rows():
    challengers = train_challengers(quick(table(), test_share=0))
    assert (challengers.partition, challengers.rows) == ("validation", 480)
    assert len(challengers.predictions[FOREST]) == 120


def test_a_wide_table_is_screened_to_the_inputs_that_matter():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(100, 1500))).add_prefix("x")
    frame["y"] = frame["x1400"] + frame["x1401"] + random.normal(0, 0.3, 100)
    challengers = train_challengers(quick(frame))
    assert (challengers.features, challengers.features_offered) == (MAX_FEATURES, 1500)
    assert challengers.metrics["gradient boosting"]["r2"] > 0.3
