import numpy as np
import pytest

from bmaforest.evaluation.cutoffs import approval_curve
from evaluated import evaluated
from made_up import table
from reporting.runs import quick


def test_a_few_unlucky_rows_do_not_bend_the_approval_curve():
    """Five rows with one event score lowest, and then 800 with 36."""
    outcome = np.concatenate([np.arange(5) < 1, np.arange(800) < 36, np.arange(195) < 150]) * 1.0
    score = np.repeat([0.01, 0.05, 0.8], [5, 800, 195])
    shares, rates = approval_curve(outcome, score, np.ones(1000), 1000)
    assert shares[0] == 0.03
    assert np.interp([0.305, 1], shares, rates) == pytest.approx([14.5 / 305, 0.187], rel=0.001)


def test_each_cutoff_counts_its_rows_and_earns_by_the_stored_profit():
    profit = {"true_negative": "0.01 * income", "false_negative": -900}
    frame = table().assign(w=1 + np.arange(600) % 4)
    run = quick(frame, weight="w", decisions={"cutoff": 0.123, "profit": profit})
    test, found = frame[run.intake.is_test], evaluated(run).cutoffs
    probability = run.model.score(test)["EM_EVENTPROBABILITY"]
    assert found.marked.rates.cutoff == 0.123
    for line in found.lines:
        passed = probability < line.rates.cutoff
        earned = passed * np.where(test["y"], -900, 0.01 * test["income"])
        assert [line.passed_rows, line.flagged_rows] == pytest.approx([sum(passed), sum(~passed)])
        assert 1 - line.rates.flagged == pytest.approx(np.average(passed, weights=test["w"]))
        assert line.rates.profit == pytest.approx(np.average(earned, weights=test["w"]))
