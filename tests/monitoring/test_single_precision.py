"""Values that have passed through 32 bits keep their scores and their bins."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmaforest.growing.thresholds import round_between
from bmaforest.statistics.single_precision import as_typed, tolerant_cut
from export.engines import assert_same_scores
from made_up import trained
from monitoring.stumps import watched


def loans(seed, rows=1500):
    random = np.random.default_rng(seed)
    rate, used = random.choice([0.1, 0.2, 0.3, 0.6], rows), random.random(rows).round(2)
    y = random.random(rows) < 1 / (1 + np.exp(3 - 5 * rate - 2 * used))
    return pd.DataFrame({"rate": rate, "used": used, "y": y.astype(int)})


def widened(frame):
    return frame.astype(dict.fromkeys(["rate", "used"], np.float32)).astype(float)


@pytest.mark.parametrize("learned_from", [loans(0), widened(loans(0))], ids=["typed", "widened"])
@pytest.mark.parametrize("cuts", [{}, {"rate": {"cuts": [0.1, 0.3]}}], ids=["found", "given"])
def test_a_card_gives_the_same_scores_and_psi(learned_from, cuts):
    model, later = trained(learned_from, preset="scorecard", columns=cuts).model, loans(1)
    pd.testing.assert_frame_equal(model.score(widened(later), 2), model.score(later, 2))
    typed, wide = watched(model, {"a": later, "b": widened(later)}).periods
    assert wide.findings == typed.findings == ()
    assert [one.psi for one in wide.inputs.values()] == [one.psi for one in typed.inputs.values()]

    labels = [row.label for one in model.card.characteristics for row in one.attributes]
    assert any("0.1" in label for label in labels)
    assert not any("000" in label for label in labels)
    for language in ("sqlite", "sas"):
        assert_same_scores(language, model, widened(later)[:200])


@given(st.integers(-999_999, 999_999), st.integers(1, 12))
def test_a_cut_holds_its_twin_and_no_neighbour_of_seven_digits(digits, decimals):
    cut = float(f"{digits}e-{decimals}")
    twin = float(np.float32(cut))
    assert max(cut, twin, float(f"{twin:.9g}")) <= tolerant_cut(cut) or cut.is_integer()
    assert tolerant_cut(cut) < float(f"{digits}.2e-{decimals}") or digits < 0
    assert as_typed(np.array([twin, cut])).tolist() == [cut, cut]


def test_a_trees_threshold_is_no_value_that_32_bits_would_lift():
    below, above = np.array([[0.28, 0.1, 0.68], [0.32, 0.2, 0.72]])
    assert round_between(below, above).tolist() == [0.305, 0.15, 0.7]
