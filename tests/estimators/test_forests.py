import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bmaforest import BMAForestClassifier, BMAForestRegressor, DataWarning, InputError, load
from made_up import TASKS, donors, table, trained

pytestmark = pytest.mark.filterwarnings("ignore:Poor surrogate")
PRESETS = ("paper", "accurate", "compact")


def split(frame):
    return frame.drop(columns="y"), frame["y"]


def kind(task):
    return BMAForestRegressor if task == "regression" else BMAForestClassifier


@pytest.fixture(scope="module")
def fitted():
    return BMAForestClassifier(weighting="sbc-tree", random_state=0).fit(*split(table()))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("task", TASKS)
def test_on_the_same_rows_and_columns_it_is_the_model_of_train(task, preset):
    frame = table(task, rows=300)
    forest = kind(task)(preset, 4, random_state=3).fit(*split(frame))
    run = trained(frame, preset=preset, trees=4, seed=3, test_share=0)
    assert forest.model_.fingerprint == run.model.fingerprint
    assert forest.model_.origin.rows == 300


def test_probabilities_follow_the_sorted_classes_whichever_is_the_event(tmp_path):
    x, y = split(table())
    y = y.map({1: "bad", 0: "good"}).rename("Status")
    forest = BMAForestClassifier(weighting="equal", random_state=0).fit(x, y)
    assert (forest.classes_.tolist(), forest.event_) == (["bad", "good"], "bad")
    assert (forest.predict(x) == y).mean() > 0.8
    forest.save(tmp_path / "model.bmaf")
    scores = load(tmp_path / "model.bmaf").score(x)
    assert np.array_equal(scores[["P_Statusbad", "P_Statusgood"]], forest.predict_proba(x))
    assert scores["EM_EVENTPROBABILITY"].equals(scores["P_Statusbad"])
    other = BMAForestClassifier(weighting="equal", settings={"event": "good"}).fit(x, y)
    assert other.event_ == "good"


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_monotone_constraints_hold_in_the_final_prediction(task, preset):
    x, y = split(table(task, rows=800))
    directions = {"income": -1, "debt": 1, "noise": 1}
    forest = kind(task)(preset, 12, "equal" if preset == "paper" else None, random_state=0)
    forest.set_params(monotone=directions).fit(x, y)
    moved = 0
    for name, direction in directions.items():
        grid = np.nanquantile(x[name], np.linspace(0, 1, 60))
        rows = x.iloc[np.repeat(np.arange(100), 60)].assign(**{name: np.tile(grid, 100)})
        predicted = forest.predict_proba(rows)[:, 1] if task == "binary" else forest.predict(rows)
        steps = direction * np.diff(predicted.reshape(100, 60))
        assert steps.min() >= -1e-12
        moved += steps.max() > 0
    assert moved >= 2


def test_columns_match_by_name_or_else_by_position(fitted):
    x, _ = split(table(seed=1))
    expected = fitted.predict_proba(x)
    shuffled = x.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1)
    assert np.array_equal(fitted.predict_proba(shuffled), expected)
    assert np.array_equal(fitted.predict_proba(x.to_numpy()), expected)
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).predict_proba(x), expected)
    with pytest.raises(InputError, match="debt"):
        fitted.predict(x.drop(columns="debt"))


def test_an_unseen_level_is_warned_of_and_scores_as_missing(fitted):
    x, _ = split(table(seed=1))
    with pytest.warns(DataWarning, match="job"):
        unseen = fitted.predict_proba(x.assign(job="Astronaut"))
    assert np.array_equal(unseen, fitted.predict_proba(x.assign(job=None)))


def test_a_suspect_column_is_warned_of_and_kept():
    x, y = split(table())
    x["recovered"] = np.where(y == 1, np.arange(len(y)) % 50 + 10.5, np.nan)
    with pytest.warns(DataWarning, match="recovered"):
        forest = BMAForestClassifier("accurate", 20, random_state=0).fit(x, y)
    assert forest.score(x, y) == 1


@pytest.mark.parametrize("preset", PRESETS)
def test_sample_weights_move_the_predictions(preset):
    x, y = split(table())
    forest = BMAForestClassifier(preset, 8, "equal" if preset == "paper" else None, random_state=0)
    plain = forest.fit(x, y).predict_proba(x)[:, 1].mean()
    assert forest.fit(x, y, sample_weight=1 + 9 * y).predict_proba(x)[:, 1].mean() > plain + 0.1


def test_it_works_in_a_pipeline_and_a_grid_search():
    steps = make_pipeline(FunctionTransformer(), BMAForestClassifier(weighting="equal"))
    grid = {"bmaforestclassifier__n_estimators": [1, 10], "bmaforestclassifier__random_state": [0]}
    search = GridSearchCV(steps, grid, cv=3, scoring="roc_auc").fit(*split(table()))
    assert len(search.best_estimator_[-1].weights_) == 10
    assert search.best_score_ > 0.7


def test_printing_shows_the_heaviest_trees(fitted):
    lines = str(fitted).splitlines()
    assert lines[1] == "Target y (binary, event 1), learned from 600 rows"
    best = fitted.weights_.argmax()
    assert lines[4].split()[:2] == [str(best + 1), f"{fitted.weights_[best]:.4f}"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"preset": "brf"}, "BayesianForestRegressor"),
        ({"n_estimators": 0}, "trees = 0"),
        ({"settings": {"drop": ["age"]}}, "learns from all of X"),
        ({"monotone": {"agee": 1}}, "Did you mean 'age'"),
        ({"settings": {"columns": {"age": {"role": "weight"}}}}, "has the role weight"),
        ({"n_estimators": True}, "should be a number"),
        ({"random_state": True}, "should be a number"),
        ({"monotone": {"age": True}}, "not True or False"),
        ({"preset": "compact", "weighting": len}, "a box of preset paper"),
        ({"monotone": {"job": 1}}, "job"),
        ({"monotone": [1, 0, 0, 0, 0]}, "maps inputs to directions"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(InputError, match=message):
        BMAForestClassifier(**parameters).fit(*split(table()))


def test_a_missing_label_is_refused():
    x, y = split(table("multiclass"))
    with pytest.raises(InputError, match="y is missing in 1 row"):
        BMAForestClassifier().fit(x, y.mask(pd.Series(y.index == 3)))


def test_a_polars_frame_is_matched_by_name_in_fit_and_predict(fitted):
    x, y = split(table())
    swapped = pl.from_pandas(x[["age", "income", "noise", "debt", "job"]])
    assert np.array_equal(fitted.predict_proba(swapped), fitted.predict_proba(x))
    again = clone(fitted).fit(pl.from_pandas(x), pl.from_pandas(y))
    assert again.feature_names_in_.tolist() == list(x.columns)
    assert again.model_.fingerprint == fitted.model_.fingerprint
    assert np.array_equal(again.predict_proba(swapped), fitted.predict_proba(x))


@pytest.mark.parametrize("preset", ["paper", "scorecard"])
def test_a_rejected_column_is_no_input(preset):
    x, y = split(table())
    plain = BMAForestClassifier(preset, weighting="equal" if preset == "paper" else None)
    plain.set_params(random_state=0)
    forest = clone(plain).set_params(settings={"columns": {"AGE": {"role": "rejected"}}}).fit(x, y)
    without = plain.fit(x.drop(columns="age"), y)
    assert forest.model_.fingerprint == without.model_.fingerprint
    assert np.array_equal(forest.predict_proba(x.to_numpy()), without.predict_proba(x))
    assert (
        forest.feature_importances_.tolist()
        == np.insert(without.feature_importances_, 1, 0).tolist()
    )


def test_an_amount_that_is_known_only_afterwards_is_no_input():
    decisions = {"predict": "gift", "profit": {"true_positive": "gift - 1", "false_positive": -1}}
    forest = BMAForestClassifier("compact", 2, random_state=0, settings={"decisions": decisions})
    assert forest.fit(*split(donors(1000))).model_.feature_names_in_.tolist() == ["habit", "wealth"]


def test_the_weights_cannot_be_assigned(fitted):
    with pytest.raises(AttributeError, match="reweight"):
        fitted.weights_ = np.full(5, 0.2)
    with pytest.raises(ValueError, match="read-only"):
        fitted.weights_[0] = 1


def test_a_grid_search_names_nested_settings():
    given = {"paper": {"leaf_size": 9}}
    forest = BMAForestClassifier(weighting="sbc-tree", random_state=0, settings=given)
    grid = {"m__settings__paper__depth": [1, 4], "m__settings__paper__base": [1.001]}
    search = GridSearchCV(Pipeline([("m", forest)]), grid, cv=2, scoring="roc_auc")
    best = search.fit(*split(table())).best_estimator_["m"]
    assert [best.figures_[name] for name in ("depth", "base", "leaf_size")] == [4, 1.001, 9]
    assert best.get_params()["settings__paper__depth"] == 4
    assert given == {"paper": {"leaf_size": 9}}


def test_a_function_weights_the_trees():
    forest = BMAForestClassifier(
        n_estimators=3, weighting=lambda _: [1, 1, 2], settings={"weighting": "equal"}
    )
    assert forest.fit(*split(table())).weights_.tolist() == [0.25, 0.25, 0.5]


def test_a_card_prints_as_a_card():
    card = BMAForestClassifier("scorecard", random_state=0).fit(*split(table()))
    first = card.model_.card_table().iloc[0]
    assert "trees" not in str(card)
    assert f"  {first.characteristic}\n  {first.points:6d}  {first.attribute}" in str(card)
