from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from bmaforest import InputError, compare
from bmaforest.evaluation.contenders import contenders
from bmaforest.evaluation.folds import folds_of
from bmaforest.settings import make_settings
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import fit_here
from made_up import dataset, table, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
TWO = ["compact", "scorecard"]


def crossed(rows=1500):
    """An interaction, which a card without pairs cannot see."""
    frame = table(rows=rows)
    is_flipped = np.random.default_rng(1).random(rows) < 0.1
    return frame.assign(y=((frame["age"] > 50) ^ (frame["noise"] > 0) ^ is_flipped).astype(int))


@cache
def compared(tolerance=0.01):
    return compare(crossed(), "y", TWO, {"trees": 3, "compare": {"tolerance": tolerance}})


@given(st.integers(2, 6), st.integers(0, 99), st.booleans())
def test_folds_share_out_the_rows_and_keep_groups_together(count, seed, has_time):
    data = dataset(table(rows=120))[0]
    time = np.arange(120.0) // 4 if has_time else None
    folds = folds_of(replace(data, group=np.arange(120) // 2, time=time), count, seed)
    times_held = np.sum([held for _, held in folds], axis=0)
    assert len(folds) == count
    assert set(times_held) == ({0, 1} if has_time else {1})
    for trains, held in folds:
        assert not (trains & held).any()
        assert np.array_equal(held[::2], held[1::2])
        assert time[trains].max() < time[held].min() if has_time else (trains | held).all()


def test_the_card_gives_way_only_when_it_loses_more_than_the_tolerance():
    found = compared()
    assert found.table.index.tolist() == ["scorecard", "compact"]
    assert found.recommended == found.model.origin.preset == "compact"
    assert 0.3 < found.table["excess_loss"]["scorecard"] < 1
    assert compared(1.0).recommended == "scorecard"


def test_the_figures_are_those_of_the_folds_and_of_train():
    settings = make_settings({"target": "y", "preset": "compact", "trees": 3})
    data = take_in(crossed(), settings).data
    predicted = np.empty(len(data))
    for trains, held in folds_of(data, 3, 0):
        predicted[held] = fit_here(data.take(trains), settings).forest.predict(data.x[held])[:, 1]
    row, run = compared().table.loc["compact"], trained(crossed(), preset="compact", trees=3)
    assert row["cv_log_loss"] == pytest.approx(log_loss(data.y, predicted))
    assert row["cv_auc"] == pytest.approx(roc_auc_score(data.y, predicted))
    assert row["test_auc"] == run.scoring.metrics["refit"]["test"]["auc"]
    assert compared().model.fingerprint == run.model.fingerprint


def test_the_test_rows_play_no_part_in_the_choice():
    frame = crossed()
    intake = take_in(frame, make_settings({"target": "y"}))
    frame.loc[intake.frame.index[intake.is_test], "noise"] *= -1
    spoilt = compare(frame, "y", TWO, {"trees": 3})
    assert spoilt.table["test_auc"]["compact"] < 0.3
    assert spoilt.recommended == "compact"
    assert spoilt.table.filter(like="cv_").equals(compared().table.filter(like="cv_"))


def entered(task, **values):
    settings = make_settings({"target": "y"}, values)
    found, notes = contenders(take_in(table(task), settings), settings)
    return {own.preset: own for own in found}, notes


def test_every_preset_that_suits_the_target_enters():
    assert set(entered("binary")[0]) == {"paper", "scorecard", "compact", "accurate"}
    assert set(entered("multiclass")[0]) == {"paper", "compact", "accurate"}
    found, notes = entered("regression", columns={"age": {"monotone": "decreasing"}})
    assert set(found) == {"paper", "compact", "accurate"}
    assert notes[0].startswith("Preset brf was left out. Preset brf cannot hold 'age' monotone")
    with pytest.raises(InputError, match="Preset brf predicts numbers"):
        entered("binary", compare={"presets": ["paper", "brf"]})
    with pytest.raises(InputError, match="'best': it should be 'paper'"):
        entered("binary", compare={"presets": ["best"]})


def test_a_setting_goes_to_the_presets_that_take_it():
    found, notes = entered("binary", trees=40, weighting="equal")
    assert [(own.trees, own.weighting) for own in map(found.get, ("accurate", "compact"))] == [
        (40, "equal"),
        (None, None),
    ]
    assert "Preset compact does not take this number of trees, and uses its own." in notes
    found, _ = entered("binary", preset="scorecard", decisions={"pass_points": 600})
    assert found["compact"].decisions.cutoff == pytest.approx(1 / 51, rel=0.02)
