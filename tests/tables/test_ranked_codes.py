"""A code that is ranked best or worst keeps its rank, even where the rows say otherwise."""

import numpy as np
import pandas as pd
import pytest

from bmaforest import InputError
from made_up import trained


@pytest.fixture(scope="module")
def book():
    random = np.random.default_rng(0)
    months = random.choice([-7, -8, -9, *range(1, 13)], 900)
    debt = random.normal(size=900)
    risk = np.select([months == -7, months == -8], [2, -2], 1 - months / 5) + debt
    bad = random.random(900) < 1 / (1 + np.exp(-risk))
    return pd.DataFrame({"months": months, "debt": debt, "y": bad.astype(int)})


RANKS = {"best_codes": [-7], "worst_codes": [-8], "special_codes": [-9]}


@pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
@pytest.mark.parametrize("direction", ["decreasing", "increasing"])
@pytest.mark.parametrize("preset", ["paper", "accurate", "compact"])
def test_no_value_scores_better_than_the_best_code_or_worse_than_the_worst(book, preset, direction):
    columns = {"months": RANKS | {"monotone": direction}}
    model = trained(book, preset=preset, trees=8, columns=columns).model
    scores = np.array(
        [
            model.score(book[:100].assign(months=months), accept=["months"])["EM_EVENTPROBABILITY"]
            for months in (-7, -8, -1e6, 0, 0.5, 1, 4, 8, 12, 13, 1e6)
        ]
    )
    assert (scores[0] <= scores[2:] + 1e-12).all()
    assert (scores[1] >= scores[2:] - 1e-12).all()
    ends = (13, 0) if direction == "decreasing" else (0, 13)
    assert model.schema.inputs[0].stand_ins == ((-7, ends[0]), (-8, ends[1]))


def test_without_a_rank_these_rows_break_the_order(book):
    columns = {"months": {"special_codes": [-7, -8, -9], "monotone": "decreasing"}}
    model = trained(book, preset="compact", columns=columns).model
    never, long_ago = (model.score(book.assign(months=it))["P_y1"].mean() for it in (-7, 12))
    assert never > long_ago


def test_a_code_has_one_rank(book):
    with pytest.raises(InputError, match="both best and worst"):
        trained(book, columns={"months": {"best_codes": [-7], "worst_codes": [-7]}})
