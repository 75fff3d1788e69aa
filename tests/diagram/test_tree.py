from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier

from bmaforest.diagram.partition import partition_rows
from bmaforest.diagram.selection import Selection
from bmaforest.diagram.tree.pruned_tree import grow_pruned_tree, predict, prune
from bmaforest.growing.scikit import MOST_VALUES, SHARED_RANKS, grow, rank_features
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Input, Schema, Target
from made_up import dataset, table

BINARY = Target("y", ("0", "1"))


def numbers(x, y, weight=None):
    inputs = tuple(Input(f"x{i}", "interval", "number") for i in range(x.shape[1]))
    return Dataset(
        Schema(inputs, BINARY), x, y * 1.0, np.ones(len(y)) if weight is None else weight
    )


def grown(data, depth=6, leaf_size=5):
    everything, features = np.ones(len(data), dtype=bool), range(data.x.shape[1])
    ranked = rank_features(data)
    return grow(data, ranked, everything, features, depth=depth, leaf_size=leaf_size, seed=0)


def test_it_is_scikit_learns_gini_tree_missing_values_included():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 3)).astype(np.float32).astype(float)
    y = x[:, 0] + x[:, 1] ** 2 + random.normal(size=3000) > 1
    x[random.random(3000) < 0.1 + 0.3 * y, 2] = np.nan
    theirs = DecisionTreeClassifier(max_depth=4, min_samples_leaf=30).fit(x, y)
    data = numbers(x, y)
    assert predict(grown(data, 4, 30), data) == pytest.approx(theirs.predict_proba(x))


@given(st.floats(-1e300, 1e300), st.integers(0, 100))
def test_values_one_float_apart_are_routed_as_in_training(start, seed):
    values = [start]
    for _ in range(5):
        values.append(np.nextafter(values[-1], np.inf))
    step = np.random.default_rng(seed).permutation(np.repeat(np.arange(6), 5))
    data = numbers(np.array(values)[step, np.newaxis], step % 2)
    assert predict(grown(data), data)[:, 1].tolist() == (step % 2).tolist()


def test_very_many_values_share_ranks_but_not_at_the_ends_or_with_a_common_value():
    random = np.random.default_rng(0)
    x = np.append(random.normal(size=2 * MOST_VALUES), [0.0] * 5000 + [np.nan] * 100)
    ordered = np.sort(x)[:-100]
    y = (x <= ordered[6]) | (x >= ordered[-7]) | (x == 0)
    data = numbers(x[:, np.newaxis], y)
    assert len(rank_features(data).least[0]) <= SHARED_RANKS
    tree = grown(data)
    assert predict(tree, data)[:, 1].tolist() == y.tolist()
    assert (
        np.bincount(tree.leaves(data.x))[tree.is_leaf].tolist() == tree.count[tree.is_leaf].tolist()
    )


def test_shared_ranks_move_a_threshold_by_few_rows():
    x = np.random.default_rng(0).random((2 * MOST_VALUES, 1))
    data = numbers(x, x[:, 0] > 0.5)
    assert np.mean(predict(grown(data, depth=1), data).argmax(axis=1) != data.y) < 4e-4


def test_levels_are_split_as_sets_and_counts_match_the_routing():
    frame = table()
    frame["y"] = frame["job"].isin(["Office", "Self"]) ^ (np.arange(len(frame)) % 5 == 0)
    data, _ = dataset(frame)
    tree = grown(data)
    levels = np.array(data.schema.inputs[tree.feature[0]].levels)
    assert set(levels[tree.left_codes(0)[:4]]) == {"Sales", "Other"}
    reached = np.bincount(tree.leaves(data.x), minlength=len(tree.count))
    assert reached[tree.is_leaf].tolist() == tree.count[tree.is_leaf].tolist()
    assert tree.count.min() >= 5


def test_a_monotone_inputs_missing_values_may_lie_on_either_side():
    frame = table()
    frame["y"] = frame["debt"].isna().astype(int)
    columns = {"debt": {"monotone": "decreasing"}}
    data, _ = dataset(frame, columns=columns, keep=["debt"])
    tree = grown(data)
    assert tree.leaf_count == 2
    assert predict(tree, data)[:, 1].tolist() == data.y.tolist()


def test_a_frequency_of_k_grows_the_tree_of_k_copies():
    data, _ = dataset(table("regression"))
    copies = np.random.default_rng(0).integers(1, 4, len(data))
    weighted = grown(replace(data, weight=copies * 1.0), 4, 30)
    repeated = grown(data.take(np.repeat(np.arange(len(data)), copies)), 4, 30)
    assert predict(weighted, data) == pytest.approx(predict(repeated, data))


@pytest.mark.parametrize("seed", range(4))
def test_pruning_finds_the_smallest_best_of_all_subtrees(seed):
    parts = partition_rows(*dataset(table(rows=300, seed=seed)))
    tree, rows = grown(parts.training, depth=3), parts.validation

    def merit(subtree):
        return (predict(subtree, rows).argmax(axis=1) != rows.y).sum(), subtree.leaf_count

    inner = np.flatnonzero(~tree.is_leaf)
    every = [
        tree.cut(np.isin(np.arange(len(tree.feature)), inner[list(cuts)]))
        for cuts in product([False, True], repeat=len(inner))
    ]
    assert merit(prune(tree, rows, "misclassification")) == min(map(merit, every))


def test_a_rare_event_does_not_prune_the_tree_away():
    frame = table(rows=4000)
    frame["y"] &= np.random.default_rng(0).random(len(frame)) < 0.2
    leaves = {}
    for measure in ("misclassification", "auto"):
        data, settings = dataset(frame, paper={"prune_on": measure})
        selection = Selection(0, (0, 3), None)
        tree = grow_pruned_tree(partition_rows(data, settings), selection, settings).tree
        leaves[measure] = tree.leaf_count
    assert leaves["auto"] > leaves["misclassification"]
