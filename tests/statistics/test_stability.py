from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency, entropy

from bmaforest.model.baseline_bins import watched_scores
from bmaforest.monitoring.labels import range_labels
from bmaforest.statistics.stability import Sample, deciles, p_value, psi_by_bin, ranges

count_pairs = st.lists(st.tuples(st.integers(1, 500), st.integers(1, 500)), min_size=2, max_size=12)


def sample(*counts):
    return Sample(np.array(counts) / sum(counts), sum(counts))


@given(count_pairs)
def test_psi_is_the_symmetric_kullback_leibler_divergence(pairs):
    before, now = zip(*pairs, strict=True)
    expected = entropy(before, now) + entropy(now, before)
    assert psi_by_bin(sample(*before), sample(*now)).sum() == pytest.approx(expected, abs=1e-12)


def test_an_empty_bin_counts_as_half_a_row():
    terms = psi_by_bin(sample(80, 20, 0, 0), sample(45, 0, 5, 0))
    assert terms == pytest.approx(
        [0.1 * log(0.9 / 0.8), (0.01 - 0.2) * log(0.01 / 0.2), 0.095 * log(0.1 / 0.005), 0]
    )


def test_a_bin_too_rare_to_expect_a_row_adds_nothing_when_empty():
    assert psi_by_bin(sample(9999, 1), sample(20, 0))[1] == 0


@given(count_pairs)
def test_p_value_is_the_larger_of_scipys_two(pairs):
    table = np.array(pairs).T
    tests = [chi2_contingency(table, correction=False, lambda_=power) for power in (0, 1)]
    expected = max(test.pvalue for test in tests)
    assert p_value(sample(*table[0]), sample(*table[1])) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("bins", "before", "now"), [(10, 30, 30), (10, 5000, 15), (200, 300, 300), (200, 20_000, 250)]
)
def test_thin_bins_are_rarely_significant_by_chance(bins, before, now):
    random = np.random.default_rng(0)
    shares = random.dirichlet(np.ones(bins))
    chances = [
        p_value(*(sample(*random.multinomial(rows, shares)) for rows in (before, now)))
        for _ in range(1000)
    ]
    assert np.mean(np.array(chances) <= 0.01) <= 0.02


def test_deciles_are_numpys():
    values = np.random.default_rng(0).normal(size=1003)
    expected = np.quantile(values, np.arange(1, 10) / 10, method="inverted_cdf")
    assert deciles(np.append(values, np.nan), np.ones(1004)) == tuple(expected)


@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(1, 9)), min_size=1, max_size=40))
def test_a_frequency_cuts_as_repeated_rows_do(rows):
    values, counts = np.array(rows, dtype=float).T
    repeated = np.repeat(values, counts.astype(int))
    assert deciles(values, counts) == deciles(repeated, np.ones(len(repeated)))


@pytest.mark.parametrize("usual", [0.0, 1.0])
def test_a_lopsided_flag_keeps_its_values_apart(usual):
    edges = deciles(np.array([usual, 1 - usual]), np.array([97.0, 3.0]))
    assert len(set(ranges(edges, np.array([0.0, 1.0])))) == 2


def test_the_last_bit_of_a_score_does_not_choose_its_bin():
    scores = np.array([[0.3], [np.nextafter(0.3, 1)], [np.nextafter(0.3, 0)], [0.300001]])
    first, above, below, other = watched_scores(scores)[:, 0]
    assert first == above == below != other


def test_labels_say_what_each_range_holds():
    edges = deciles(np.array([-5.0, 0.0, 1500.25, 1500.5]), np.array([1.0, 7.0, 1.0, 1.0]))
    assert range_labels(edges) == ["≤ −5", "> −5, < 0", "= 0", "> 0, ≤ 1,500", "> 1,500"]
    assert range_labels((1.00001, 1.00002))[1] == "> 1.00001, ≤ 1.00002"
    assert range_labels((19_723.0,), "date") == ["≤ 2024-01-01", "> 2024-01-01"]
