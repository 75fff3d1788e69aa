import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

from bmaforest.model.link import Link


def test_two_classes_with_powers_is_beta_calibration():
    p = np.array([0.1, 0.5, 0.93])
    link = Link("probability", powers=(0.7, 1.4), factors=(1.0, np.exp(0.3)))
    expected = expit(1.4 * np.log(p) - 0.7 * np.log(1 - p) + 0.3)
    assert link(p[:, np.newaxis])[:, 1] == pytest.approx(expected)


def test_log_odds_go_through_the_logistic_or_softmax_without_overflow():
    total = np.array([[-1000.0, 0.3, 2.0], [1000.0, -1.0, 0.0]])
    assert Link("log-odds")(total[:, :1])[:, 1] == pytest.approx([0, 1])
    assert Link("log-odds")(total[:, 1:2])[:, 1] == pytest.approx(expit(total[:, 1]))
    assert Link("log-odds")(total) == pytest.approx(softmax(total, axis=1))


@given(st.integers(1, 12), st.integers(0, 99), st.sampled_from(["probability", "log-odds"]))
def test_a_row_gets_the_same_bits_alone_as_in_a_batch(width, seed, scale):
    random = np.random.default_rng(seed)
    total, classes = random.random((37, width)), max(width, 2)
    link = Link(scale, 1e-3, tuple(random.random(classes) + 0.5), tuple(random.random(classes)))
    assert np.array_equal(link(total), np.vstack([link(row[np.newaxis]) for row in total]))
