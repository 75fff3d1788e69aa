import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from bmaforest.evaluation.cutoffs import at_cutoff, class_results, cutoff_table
from bmaforest.settings.report import Profit
from bmaforest.statistics.bootstrap import bootstrap, statistics

SEEDS = st.integers(0, 10_000)


def binary_sample(seed, rows=80, places=1):
    """Outcomes, probabilities with ties, and frequencies."""
    random = np.random.default_rng(seed)
    score = random.uniform(0.06, 0.94, rows).round(places)
    y = 1.0 * (random.random(rows) < score)
    return y, np.column_stack([1 - score, score]), 1.0 * random.integers(1, 5, rows)


def resample(y, predictions, weight, group=None):
    random = np.random.default_rng(0)
    return bootstrap(y, predictions, weight, cases=weight, group=group, random=random)


@given(SEEDS)
def test_binary_statistics_match_scikit_learn_and_scipy(seed):
    y, predicted, weight = binary_sample(seed)
    score, found, by = predicted[:, 1], statistics(y, predicted, weight), {"sample_weight": weight}
    every_y, every_score = y.repeat(weight.astype(int)), score.repeat(weight.astype(int))
    expected = {
        "auc": metrics.roc_auc_score(y, score, **by),
        "gini": stats.somersd(every_y, every_score).statistic,
        "ks": stats.ks_2samp(every_score[every_y == 1], every_score[every_y == 0]).statistic,
        "misclassification": metrics.zero_one_loss(y, score > 0.5, **by),
        "ase": metrics.brier_score_loss(y, score, **by),
        "log_loss": metrics.log_loss(y, score, **by),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@given(SEEDS)
def test_multiclass_statistics_match_scikit_learn(seed):
    random = np.random.default_rng(seed)
    predicted, y = random.dirichlet(np.ones(4), 60), np.arange(60.0) % 4
    weight = 1.0 * random.integers(1, 5, 60)
    found, by = statistics(y, predicted, weight), {"sample_weight": weight}
    assert found["auc"] == pytest.approx(
        metrics.roc_auc_score(y, predicted, multi_class="ovr", **by)
    )
    # SAS divides the squared errors by rows times classes.
    assert 4 * found["ase"] == pytest.approx(metrics.brier_score_loss(y, predicted, **by))
    results, chosen = class_results(tuple("abcd"), y, predicted, weight), predicted.argmax(axis=1)
    precision, recall, *_ = metrics.precision_recall_fscore_support(y, chosen, **by)
    assert [one.precision for one in results] == pytest.approx(precision)
    assert [one.sensitivity for one in results] == pytest.approx(recall)
    confusion = metrics.confusion_matrix(y, chosen, **by)
    np.testing.assert_allclose([one.predicted_as for one in results], confusion)


@given(SEEDS, st.sampled_from([0, 1e9]))
def test_regression_statistics_match_scikit_learn(seed, offset):
    random = np.random.default_rng(seed)
    y, weight = offset + random.normal(size=50), 1.0 * random.integers(1, 5, 50)
    guess, by = y + random.normal(0, 0.5, 50), {"sample_weight": weight}
    assert statistics(y, guess[:, np.newaxis], weight) == pytest.approx(
        {
            "rmse": metrics.root_mean_squared_error(y, guess, **by),
            "mae": metrics.mean_absolute_error(y, guess, **by),
            "r2": metrics.r2_score(y, guess, **by),
            "ase": metrics.mean_squared_error(y, guess, **by),
        }
    )


def test_lift_and_captured_response_by_hand():
    # 100 rows, 20 events: 8 of the top 10, then 30 tied rows with 9, then 60 with 3.
    score = np.array([0.9, 0.9, 0.4, 0.4, 0.1, 0.1])
    y, weight = np.array([1.0, 0, 1, 0, 1, 0]), np.array([8.0, 2, 9, 21, 3, 57])
    found = statistics(y, np.column_stack([1 - score, score]), weight)
    assert found["lift"] == pytest.approx(4)
    assert [found[f"captured_{decile}"] for decile in (1, 2, 4, 7, 10)] == pytest.approx(
        [8 / 20, 11 / 20, 17 / 20, 18.5 / 20, 1]
    )


@pytest.mark.filterwarnings("error")
def test_rows_of_one_class_have_no_roc_index():
    _, predicted, weight = binary_sample(0)
    found = resample(np.zeros(80), {"model": predicted}, weight)["model"]
    assert np.isnan([found["auc"].value, found["ks"].estimate().low, found["lift"].value]).all()
    assert found["ase"].estimate().low > 0


def test_intervals_and_paired_differences_agree_with_scipys_bootstrap():
    y, good, _ = binary_sample(1, rows=1500, places=9)
    blurred = np.clip(good[:, 1] + np.random.default_rng(2).normal(0, 0.1, 1500), 0, 1)
    models = {"good": good, "blurred": np.column_stack([1 - blurred, blurred])}
    found = resample(y, models, np.ones(1500))

    def areas(outcome, *scores):
        pairs = outcome.sum() * (1 - outcome).sum()
        ranks = [stats.rankdata(score) @ outcome for score in scores]
        first, second = ((r - outcome.sum() * (outcome.sum() + 1) / 2) / pairs for r in ranks)
        return first, first - second

    low, high = stats.bootstrap(
        (y, good[:, 1], blurred), areas, paired=True, n_resamples=1500, method="percentile", rng=0
    ).confidence_interval
    auc = found["good"]["auc"]
    for at, ours in enumerate([auc.estimate(), (auc - found["blurred"]["auc"]).estimate()]):
        tolerance = 0.12 * (high[at] - low[at])
        assert (ours.low, ours.high) == pytest.approx((low[at], high[at]), abs=tolerance)


@pytest.mark.parametrize("rows", [400, 12_000])
def test_frequencies_are_resampled_as_that_many_rows(rows):
    y, predicted, weight = binary_sample(3, rows)
    found = resample(y, {"model": predicted}, 25 * weight)["model"]["misclassification"]
    error = np.sqrt(found.value * (1 - found.value) / (25 * weight.sum()))
    assert found.deviations.std() == pytest.approx(error, rel=0.15)


def test_rows_of_one_id_are_resampled_together():
    y, predicted, _ = binary_sample(4, rows=300)
    group = np.arange(300).repeat(9)
    found = resample(y[group], {"model": predicted[group]}, np.ones(2700), group)
    rate = found["model"]["misclassification"]
    error = np.sqrt(rate.value * (1 - rate.value) / 300)
    assert rate.deviations.std() == pytest.approx(error, rel=0.15)


@given(SEEDS)
def test_every_cutoff_matches_scikit_learn(seed):
    y, predicted, weight = binary_sample(seed, places=2)
    for row in cutoff_table(y, predicted[:, 1], weight, Profit()):
        flagged = predicted[:, 1] >= row.cutoff
        (passed, false), (missed, caught) = metrics.confusion_matrix(
            y, flagged, sample_weight=weight
        )
        assert row.sensitivity == pytest.approx(caught / (caught + missed))
        assert row.specificity == pytest.approx(passed / (passed + false))
        assert row.precision == pytest.approx(caught / (caught + false))
        assert row.misclassification == pytest.approx((false + missed) / weight.sum())


def test_profit_by_hand():
    profit = Profit(true_positive=-5, false_positive=-10, true_negative=90, false_negative=-905)
    y, score = np.array([1.0, 0, 1, 0]), np.array([0.3, 0.3, 0.05, 0.05])
    weight = np.array([3.0, 7, 2, 88])
    row = at_cutoff(y, score, weight, 0.3, profit)
    assert row.profit == pytest.approx((-15 - 70 - 1810 + 7920) / 100)
    assert row.missed_rate == pytest.approx(2 / 90)
    assert profit.break_even == pytest.approx(0.1)
    assert profit.break_even in [one.cutoff for one in cutoff_table(y, score, weight, profit)]
