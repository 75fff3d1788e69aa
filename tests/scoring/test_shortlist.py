from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmaforest import InputError
from bmaforest.scoring.batch import Options, score_file
from bmaforest.scoring.shortlist import Candidates, shortlisted
from bmaforest.settings.shortlist import ShortlistSettings
from made_up import table, trained

FRAME = table().assign(loan=np.resize([100, 400, 9000], 600))


@cache
def model(with_profit):
    profit = {"true_negative": "0.1 * loan", "false_negative": "-0.6 * loan"}
    decisions = {"profit": profit} if with_profit else {}
    return trained(FRAME, preset="compact", trees=4, drop=["loan"], decisions=decisions).model


def scores(folder, frame=FRAME, with_profit=False, **rule):
    frame.to_csv(folder / "in.csv", index=False)
    files = folder / "in.csv", folder / "out.csv"
    score_file(model(with_profit), *files, Options(shortlist=ShortlistSettings(**rule)))
    return pd.read_csv(files[1])


@pytest.mark.parametrize("lowest", [False, True])
def test_the_best_rows_are_marked_and_every_row_is_kept(tmp_path, lowest):
    found = scores(tmp_path, best=50, lowest=lowest)
    ranked = found["P_y1"].sort_values(ascending=lowest, kind="stable")
    assert len(found) == 600
    assert set(found.index[found["_SELECTED_"] == 1]) == set(ranked.index[:50])


def test_a_budget_is_filled_until_the_next_row_would_pass_it(tmp_path):
    found = scores(tmp_path, budget=100_000, cost="loan", lowest=True)
    spent = FRAME["loan"][found["P_y1"].sort_values(kind="stable").index].cumsum()
    assert set(found.index[found["_SELECTED_"] == 1]) == set(spent.index[spent <= 100_000])


def test_a_budget_that_fits_exactly_is_not_lost_to_rounding(tmp_path):
    assert scores(tmp_path, budget=68, cost=0.68)["_SELECTED_"].sum() == 100


def test_a_row_that_is_expected_to_lose_is_never_taken(tmp_path):
    found = scores(tmp_path, with_profit=True, best=600, lowest=True)
    earns = 0.1 * found["P_y0"] > 0.6 * found["P_y1"]
    assert 0 < earns.sum() < 600
    assert (found["_SELECTED_"] == earns).all()


def test_a_missing_cost_is_refused_by_its_line_and_nothing_is_written(tmp_path):
    gappy = FRAME.assign(loan=FRAME["loan"].where(FRAME.index != 3))
    with pytest.raises(InputError, match="'loan' in line 5 is no cost"):
        scores(tmp_path, gappy, budget=1000, cost="loan")
    assert not (tmp_path / "out.csv").exists()


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.integers(1, 8), st.integers(1, 9))
def test_the_choice_does_not_depend_on_how_the_file_is_cut(merits, chunk, best):
    pieces = [np.array(merits[at : at + chunk], float) for at in range(0, len(merits), chunk)]
    batches = [Candidates(pd.DataFrame({"m": m}), m, np.ones(len(m))) for m in pieces]
    marks = pd.concat(shortlisted(batches, ShortlistSettings(best=best)))["_SELECTED_"]
    wanted = sorted(range(len(merits)), key=lambda row: -merits[row])[:best]
    assert np.flatnonzero(marks).tolist() == sorted(wanted)
