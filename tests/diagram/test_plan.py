import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from bmaforest import InputError
from bmaforest.diagram.partition import partition_rows
from bmaforest.diagram.plan import make_plan
from bmaforest.reporting.methods.paper import plan_in_words
from bmaforest.training.pipeline import fit_here
from bmaforest.training.summary import summarise
from made_up import TASKS, dataset, table, trained

# As the first release wrote them into every model and settings.toml.
STORED = {
    "validation_share": 0.2,
    "bag_share": 0.8,
    "selection_depth": 3,
    "max_variables": 4,
    "variables": [],
    "depth": 6,
    "leaf_size": 5,
    "prune_on": "auto",
    "grow_on": "auto",
    "max_hidden": 8,
    "restarts": 2,
    "base": "auto",
    "tree_parameters": "leaves",
}


def plan(frame, trees=None, **paper):
    data, settings = dataset(frame, trees=trees, paper=paper)
    return make_plan(partition_rows(data, settings), settings)


def fitted(frame, **paper):
    data, settings = dataset(frame, weighting="sbc-tree", paper=paper)
    return data, fit_here(data, settings)


@pytest.mark.parametrize("task", TASKS)
def test_stored_settings_give_the_published_method_whose_leaves_are_plain_means(task):
    assert plan(table(task), **STORED) == plan(table(task), defaults="published")
    data, fit = fitted(table(task), **STORED)
    rows = data.take(~fit.validation)
    for tree in fit.forest.trees:
        means = pd.DataFrame(rows.outcomes()).groupby(tree.leaves(rows.x)).mean()
        assert tree.value[tree.is_leaf] == pytest.approx(means.to_numpy())
        assert len(tree.features_used()) <= 4


def test_a_given_setting_wins_under_either_defaults():
    some = plan(table(), depth=10, leaf_size=7, prune_on="misclassification", grow_on="training")
    assert (some.depth, some.max_leaves, some.leaf_size) == (10, None, 7)
    assert (some.is_adaptive, some.prune_on, some.on_bag) == (True, "misclassification", False)
    assert plan(table(), shrinkage=0).shrinkage == 0
    assert plan(table(), **STORED, shrinkage=3).shrinkage == 3
    assert plan(table(), **STORED, defaults="adaptive").on_bag


def test_only_defaults_switches_to_the_published_method():
    sizes = {"max_variables": 4, "depth": 6, "leaf_size": 5}
    assert plan(table(), **sizes).is_adaptive
    assert plan(table(), variables=[["age"]]).is_adaptive
    assert not plan(table(), defaults="published").is_adaptive


def test_the_second_release_s_auto_keeps_the_method_that_it_gave():
    assert plan(table(), defaults="auto", depth=6).is_adaptive
    assert not plan(table(), defaults="auto", max_variables=4, depth=6, leaf_size=5).is_adaptive
    assert not plan(table(), defaults="auto", variables=[["age"]]).is_adaptive


def test_the_choices_follow_the_table_and_the_number_of_trees():
    small, large = plan(table(rows=200)), plan(table(rows=6000))
    assert small.leaf_size < large.leaf_size
    assert small.max_leaves < large.max_leaves == 32
    assert (small.prune_on, large.prune_on) == ("none", "squared-error")
    assert plan(table(), trees=40).shrinkage < plan(table()).shrinkage
    assert not plan(table(), trees=1).on_bag


@pytest.mark.parametrize("classes", [2, 3])
def test_no_probability_is_0_or_1_even_when_the_classes_separate(classes):
    frame = table()
    frame["y"] = np.digitize(frame["age"], [40, 60][: classes - 1])
    data, settings = dataset(frame, weighting="equal", keep=["age"], event=1)
    predicted = fit_here(data, settings).forest.predict(data.x)
    assert 0 < predicted.min() < 0.01
    assert predicted.max() < 1


def normal_table(rows, inputs, intercept, seed):
    """The first two inputs alone matter."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, inputs))
    y = intercept + 1.5 * x[:, 0] + x[:, 1] + random.logistic(size=rows) > 0
    return pd.DataFrame(x).add_prefix("x").assign(y=y.astype(int))


@pytest.mark.parametrize(("rows", "inputs", "intercept"), [(20_000, 4, -8.5), (1000, 150, -1.0)])
def test_rows_are_ranked_with_one_event_in_a_thousand_or_among_many_noise_inputs(
    rows, inputs, intercept
):
    _, fit = fitted(normal_table(rows, inputs, intercept, seed=0))
    fresh = normal_table(3 * rows, inputs, intercept, seed=1)
    y = fresh.pop("y")
    best = roc_auc_score(y, 1.5 * fresh["x0"] + fresh["x1"])
    assert roc_auc_score(y, fit.forest.predict(fresh.to_numpy())[:, 1]) > best - 0.1


def test_the_summary_and_the_report_say_what_was_chosen():
    run = trained(table(rows=2000), weighting="sbc-tree", paper={"leaf_size": 17})
    figures = summarise(run)["figures"]
    assert (figures["is_adaptive"], figures["leaf_size"], figures["max_leaves"]) == (1, 17, 32)
    assert min(tree.count.min() for tree in run.fit.forest.trees) >= 17
    words = plan_in_words(run.fit.details)
    for part in ("not the paper's", "leaf size of 17", "shrunk", "validation squared error"):
        assert part in words


def test_a_leaf_size_that_allows_no_split_is_refused():
    with pytest.raises(InputError, match="leaf_size = 301 leaves no room for a split among 600"):
        fitted(table(), leaf_size=301)
