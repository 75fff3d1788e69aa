"""Simulations: under sampling weights, false alarms come as often as the tests say."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from bmaforest.statistics.bootstrap import bootstrap
from bmaforest.statistics.calibration import calibration_bands, compare, failing
from bmaforest.statistics.metrics import losses
from bmaforest.statistics.paired import paired_interval
from bmaforest.statistics.weights import weights_of

DESIGNS = {
    "by outcome": lambda y, x, random: np.where(y, 1, 30),
    "by input": lambda y, x, random: np.where(x[:, 0] > 0.5, 2, 30),
    "by neither": lambda y, x, random: random.choice([5, 20, 60], len(y)),
}


def sample(design, random, intercept=-3.5):
    """About 600 applicants with their weights, and two inputs that matter equally."""
    x = random.normal(size=(9000, 2))
    y = random.random(9000) < expit(intercept + 0.7 * x.sum(axis=1))
    weight = DESIGNS[design](y, x, random).astype(float)
    drawn = random.random(9000) < 1 / weight
    return x[drawn], y[drawn].astype(float), weight[drawn]


def is_nominal(alarms):
    return stats.binomtest(sum(alarms), len(alarms), 0.05, alternative="greater").pvalue > 0.01


@pytest.mark.parametrize("design", DESIGNS)
def test_true_probabilities_fail_one_time_in_twenty_and_wrong_ones_often(design):
    random, alarms = np.random.default_rng(0), []
    for _ in range(200):
        x, y, weight = sample(design, random, intercept=-2.5)
        true, weights = expit(-2.5 + 0.7 * x.sum(axis=1)), weights_of(weight, sampled=True)
        alarms.append(
            (
                bool(failing(calibration_bands(y, true, weights))),
                compare(y, true, weights).p_value < 0.05,
                compare(y, true, weight).p_value < 0.05,
                compare(y, true / 2, weights).p_value < 0.05,
            )
        )
    by_band, overall, as_frequencies, halved = zip(*alarms, strict=True)
    assert is_nominal(by_band)
    assert is_nominal(overall)
    assert np.mean(as_frequencies) > 0.1
    assert np.mean(halved) > 0.8


def test_a_mean_error_is_found_one_time_in_twenty():
    random, alarms = np.random.default_rng(0), []
    for _ in range(400):
        weights = weights_of(random.choice([1.0, 30.0], 200), sampled=True)
        band = compare(random.normal(size=200), np.zeros(200), weights, is_probability=False)
        alarms.append(band.p_value < 0.05)
    assert is_nominal(alarms)
    assert np.mean(alarms) > 0.02


def test_of_two_equal_models_one_wins_one_time_in_twenty():
    random, wins = np.random.default_rng(0), []
    for _ in range(60):
        x, y, weight = sample("by outcome", random)
        scores = expit(-3.3 + 0.7 * x)
        models = {at: np.column_stack([1 - scores[:, at], scores[:, at]]) for at in (0, 1)}
        cases = weights_of(weight, sampled=True).cases
        found = bootstrap(y, models, weight, cases=cases, group=None, random=random)
        lead = (found[0]["auc"] - found[1]["auc"]).estimate()
        differences = losses(y, models[0]) - losses(y, models[1])
        _, low, high = paired_interval(differences, weight, np.arange(len(y)))
        wins.append((not lead.low < 0 < lead.high, not low < 0 < high))
    assert all(map(is_nominal, zip(*wins, strict=True)))


def test_weights_by_outcome_give_the_binomial_test_of_the_rows():
    # 30 bad and 70 good loans, the good ones weighing 30: 1 bad in 71 is 3 in 10 as sampled.
    outcome = np.repeat([1.0, 0.0], [30, 70])
    weights = weights_of(np.where(outcome, 1.0, 30.0), sampled=True)
    band = compare(outcome, np.full(100, 2 / 242), weights)
    assert (band.rows, band.observed) == pytest.approx((100, 1 / 71))
    assert band.p_value == pytest.approx(2 * stats.binom.sf(29, 100, 0.2))
