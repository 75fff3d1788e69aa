"""Against `riskvalidation`, another implementation of the ECB's tests."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from riskvalidation.validation import calibration, discrimination, rating_system

from bmaforest.statistics import grades
from bmaforest.statistics.paired import auc_with_error
from bmaforest.statistics.weights import weights_of

NAMES = tuple("ABCD")
SEEDS = st.integers(0, 10_000)


def book(seed, rows=400):
    random = np.random.default_rng(seed)
    score = random.beta(1, 6, rows)
    return np.searchsorted([0.05, 0.1, 0.25], score), 1.0 * (random.random(rows) < score), score


def rates(grade, outcome, score, weight, sampled=False):
    sums = grades.grade_sums(4, grade, outcome, score, weights_of(weight, sampled=sampled))
    return grades.grade_rates(NAMES, sums)


@given(SEEDS)
def test_each_grades_jeffreys_test_counts_its_frequencies(seed):
    grade, outcome, score = book(seed)
    frequency = 1.0 + np.arange(400) % 3
    for at, found in enumerate(rates(grade, outcome, score, frequency)):
        own = frequency * (grade == at)
        theirs = calibration.pd_jeffreys(own.sum(), own @ outcome, own @ score / own.sum())
        assert (found.rows, found.events) == (theirs.n, theirs.n_events)
        assert found.jeffreys_p == pytest.approx(theirs.p_value)
        assert found.high == pytest.approx(theirs.extras["posterior_q975"])


def test_undersampled_non_events_do_not_make_a_sound_grade_fail():
    failed = []
    for seed in range(200):
        grade, outcome, score = book(seed, 4000)
        kept = (outcome == 1) | (np.arange(4000) % 5 == 0)
        weight = np.where(outcome, 1.0, 5.0)[kept]
        found = rates(grade[kept], outcome[kept], score[kept], weight, sampled=True)
        failed += [one.jeffreys_p < 0.05 for one in found]
    assert np.mean(failed) == pytest.approx(0.05, abs=0.025)


def test_rows_without_an_outcome_count_in_the_shares_alone():
    outcome = np.array([0, 1, np.nan, np.nan])
    first, second, *_ = rates(np.array([0, 0, 0, 1]), outcome, np.full(4, 0.1), np.ones(4))
    assert (first.share, first.rows, first.observed) == (0.75, 2, 0.5)
    assert (second.share, second.rows, np.isnan(second.jeffreys_p)) == (0.25, 0, True)


def test_a_fall_in_the_rates_is_found_across_an_empty_grade():
    grade = np.repeat([0, 1, 3], 200)
    outcome = np.concatenate([np.arange(200) < events for events in (2, 60, 20)]) * 1.0
    found = rates(grade, outcome, np.full(600, 0.1), np.ones(600))
    (fall,) = grades.reversals(found)
    assert (fall.grade, fall.riskier_grade, fall.p_value < 0.001) == ("B", "D", True)
    assert [one.grade for one in grades.understated(found)] == ["B"]


@given(SEEDS, st.integers(2, 9))
def test_migration_and_concentration(seed, count):
    before, after = np.random.default_rng(seed).integers(count, size=(2, 40))
    counts = grades.migration_counts(count, before, after)
    found = grades.migration(counts)
    assert found.to_riskier == pytest.approx(np.mean(after > before))
    bandwidths = rating_system.matrix_weighted_bandwidth(counts)
    assert (found.upper_bandwidth, found.lower_bandwidth) == pytest.approx(bandwidths)
    for cell in rating_system.rating_migration_ztests(counts).extras["cells"]:
        assert found.p_values[cell["from"] - 1][cell["to"] - 1] == pytest.approx(cell["p"])
    spread = grades.concentration(counts.sum(axis=0))
    theirs = rating_system.concentration(counts.sum(axis=0))
    assert (spread.coefficient_of_variation, spread.herfindahl_index) == pytest.approx(theirs)


@given(SEEDS)
def test_the_error_of_the_auc_is_delongs(seed):
    _, outcome, score = book(seed)
    area, variance, *_ = discrimination.auc_with_variance(score.round(2), outcome)
    ours = auc_with_error(outcome == 1, score.round(2), weights_of(np.ones(400)))
    assert ours == pytest.approx((area, variance**0.5))
