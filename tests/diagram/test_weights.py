import math

import numpy as np
import pytest
from sklearn.metrics import log_loss

from bmaforest.training.pipeline import fit_here
from made_up import dataset, table

UNEQUAL = [["noise", "age"], ["debt", "income", "job"], ["age"]]
WITHOUT_NETWORKS = {"equal", "rank", "sbc-tree", "sbc-tree-ritschard-zighed"}


@pytest.fixture(scope="module")
def unequal():
    data, settings = dataset(table(rows=1500), paper={"variables": UNEQUAL})
    return data, fit_here(data, settings)


def test_one_run_evaluates_every_weighting_on_the_same_trees(unequal):
    _, fit = unequal
    assert set(fit.forests) == {"sbc", "rank-oob", *WITHOUT_NETWORKS}
    assert all(forest.trees is fit.forest.trees for forest in fit.forests.values())
    for name in ("sbc", "rank", "sbc-tree"):
        assert fit.forests[name].weights.argmax() == 1


def test_sbc_weights_come_from_the_chosen_networks(unequal):
    _, fit = unequal
    sbc = np.array(
        [
            match.chosen.training.deviance + match.chosen.network.parameters * math.log(1200)
            for match in fit.details.surrogates
        ]
    )
    expected = fit.figures["base"] ** -(sbc - sbc.min())
    assert fit.forest.weights == pytest.approx(expected / expected.sum())


def test_the_automatic_base_has_the_lowest_validation_loss(unequal):
    data, fit = unequal
    rows = data.take(fit.validation)
    loss = {name: log_loss(rows.y, fit.forests[name].predict(rows.x)) for name in ("sbc", "equal")}
    curve = fit.details.base_curves["sbc"]
    assert loss["sbc"] == pytest.approx(curve.validation_losses.min())
    assert loss["equal"] == pytest.approx(curve.validation_losses[0])
    assert loss["sbc"] < loss["equal"]


def test_a_trees_own_sbc_counts_its_leaves(unequal):
    data, fit = unequal
    rows, tree = data.take(~fit.validation), fit.forest.trees[1]
    deviance = 2 * log_loss(rows.y, tree.value[tree.leaves(rows.x), 0], normalize=False)
    expected = deviance + tree.leaf_count * math.log(1200)
    assert fit.details.base_curves["sbc-tree"].sbc[1] == pytest.approx(expected)


@pytest.mark.parametrize("weighting", ["equal", "rank", "sbc-tree"])
def test_surrogates_are_skipped_when_the_weighting_needs_none(weighting):
    fit = fit_here(*dataset(table(), weighting=weighting, paper={"grow_on": "training"}))
    assert (fit.weighting, fit.details.surrogates) == (weighting, ())
    assert set(fit.forests) == WITHOUT_NETWORKS


def test_rank_oob_grows_on_the_bag_and_ranks_on_the_other_training_rows():
    data, settings = dataset(table(rows=1000), weighting="rank-oob")
    fit = fit_here(data, settings)
    errors = []
    for branch, tree in enumerate(fit.forest.trees):
        bag = fit.details.bag(branch)
        assert not (bag & fit.validation).any()
        assert tree.value[0, 0] == pytest.approx(data.y[bag].mean())
        assert tree.count[0] == bag.sum() == 640
        out = data.take(~bag & ~fit.validation)
        errors.append(np.mean((tree.value[tree.leaves(out.x), 0] > 0.5) != out.y))
    best_first = np.argsort(errors, kind="stable")
    assert fit.forest.weights[best_first] * 31 == pytest.approx([16, 8, 4, 2, 1])


def test_a_poor_surrogate_is_flagged():
    frame = table("regression")
    frame["y"] = 10 * (frame["age"] // 4 % 2) + frame["noise"]
    paper = {"defaults": "published", "variables": [["age"], ["income"]], "max_hidden": 1}
    fit = fit_here(*dataset(frame, paper=paper, keep=["age"]))
    assert [match.is_poor for match in fit.details.surrogates] == [True, False]
    assert fit.warnings[0].startswith("Poor surrogate for tree 1:")


@pytest.mark.parametrize("base", [1, 1.01])
def test_a_base_of_1_is_said_to_make_the_weights_equal(base):
    fit = fit_here(*dataset(table(), weighting="sbc-tree", paper={"base": base}))
    is_said = any("Base 1 made the SBC weights equal" in note for note in fit.notes)
    assert is_said == (np.ptp(fit.forest.weights) == 0) == (base == 1)
