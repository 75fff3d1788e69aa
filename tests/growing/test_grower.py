from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from bmaforest.growing.bins import MISSING, bin_features
from bmaforest.growing.grower import Growth, grow
from bmaforest.growing.monotone import facing_leaves, put_in_order
from bmaforest.tables.schema import Feature


def features(count, categories=(), monotone=()):
    levels, directions = dict(categories), dict(monotone)
    return [
        Feature(f"x{i}", i, levels.get(i, 0), monotone=directions.get(i, 0)) for i in range(count)
    ]


def grown(x, y, growth, weight=None, described=None, seed=0, **options):
    return grow(
        bin_features(x, described or features(x.shape[1])),
        y.reshape(len(y), -1).astype(float),
        np.ones(len(y)) if weight is None else weight,
        growth,
        np.random.default_rng(seed),
        **options,
    )


def untidy(seed, rows):
    """Awkward floats, ties, levels and gaps; the third column has 20 levels."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4)) * 10.0 ** random.integers(-300, 300)
    x[:, 1] = 1 + random.integers(0, 6, rows) * np.finfo(float).eps
    x[:, 2] = random.integers(0, 20, rows)
    x[:, 3] = random.integers(0, 9, rows)
    x[random.random(x.shape) < random.choice([0, 0.2])] = np.nan
    return x, random.normal(size=rows), random


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Growth(max_depth=4, leaf_size=1e-9), {"max_depth": 4}),
        (Growth(max_leaves=12, leaf_size=1e-9), {"max_leaf_nodes": 12}),
    ],
)
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_trees_agree_with_scikit_learn(task, ours, theirs, gaps):
    # With under 255 distinct values binning loses nothing, and real weights leave no ties.
    random = np.random.default_rng(1)
    x = random.integers(0, 200, (1500, 4)).astype(float)
    signal = x[:, 0] - np.abs(x[:, 1] - 90) + 60 * random.normal(size=len(x))
    x[random.random(x.shape) < gaps] = np.nan
    weight = random.exponential(size=len(x))
    if task == "regression":
        y = signal
        expected = DecisionTreeRegressor(**theirs).fit(x, y, weight).predict(x)[:, np.newaxis]
    else:
        classes = np.digitize(signal, [50] if task == "binary" else [20, 80])
        expected = DecisionTreeClassifier(**theirs).fit(x, classes, weight).predict_proba(x)
        y, expected = (
            (classes, expected[:, 1:]) if task == "binary" else (np.eye(3)[classes], expected)
        )
    tree = grown(x, y, ours, weight).tree
    np.testing.assert_allclose(tree.value[tree.leaves(x)], expected, atol=1e-9)


def test_leaf_size_agrees_with_scikit_learn():
    random = np.random.default_rng(2)
    x, y = random.integers(0, 100, (800, 3)).astype(float), random.normal(size=800)
    tree = grown(x, y, Growth(leaf_size=20)).tree
    expected = DecisionTreeRegressor(min_samples_leaf=20).fit(x, y).predict(x)
    np.testing.assert_allclose(tree.value[tree.leaves(x), 0], expected, atol=1e-9)


@pytest.mark.parametrize("depth", [None, 6])
def test_a_deep_tree_agrees_with_scikit_learn(depth):
    random = np.random.default_rng(3)
    x = random.integers(0, 100, (4000, 3)).astype(float)
    y = x.sum(axis=1) + 10 * random.normal(size=4000)
    tree = grown(x, y, Growth(leaf_size=5, max_depth=depth)).tree
    expected = DecisionTreeRegressor(min_samples_leaf=5, max_depth=depth).fit(x, y).predict(x)
    np.testing.assert_allclose(tree.value[tree.leaves(x), 0], expected, atol=1e-9)


@given(st.integers(0, 10**6), st.integers(1, 700), st.booleans())
def test_raw_rows_end_where_training_put_them(seed, rows, random_thresholds):
    x, y, random = untidy(seed, rows)
    weight = random.exponential(size=rows) * (random.random(rows) < 0.6)
    weight[0] = 1
    growth = Growth(inputs_tried=2, leaf_size=0.3, random_thresholds=random_thresholds)
    result = grown(x, y, growth, weight, features(4, {2: 20}), seed)
    tree = result.tree
    np.testing.assert_array_equal(tree.leaves(x), result.leaves)
    reached = np.bincount(result.leaves, weight, len(tree.left))
    np.testing.assert_allclose(tree.sum_upward(reached), tree.count)
    assert tree.count.min() >= 0.3 * (1 - 1e-6)


@given(st.integers(0, 10**6))
def test_a_split_by_levels_is_the_best_of_all_sets(seed):
    random = np.random.default_rng(seed)
    codes = random.integers(0, 7, 120)
    y = random.normal(size=7)[codes] + random.normal(size=120)
    x = np.where(codes == 6, np.nan, codes)[:, np.newaxis]
    tree = grown(x, y, Growth(max_depth=1, level_penalty=0), described=features(1, {0: 6})).tree
    sides = (np.isin(codes, left) for size in (1, 2, 3) for left in combinations(range(7), size))
    least = min(y[s].var() * s.sum() + y[~s].var() * (~s).sum() for s in sides if s.any())
    assert np.square(y - tree.value[tree.leaves(x), 0]).sum() == pytest.approx(least)


def test_many_levels_of_noise_lose_to_a_weak_real_input():
    random = np.random.default_rng(0)
    x = np.column_stack([random.integers(0, 254, 3000), random.normal(size=3000)])
    y = 0.2 * x[:, 1] + random.normal(size=3000)
    described = features(2, {0: 254})
    assert grown(x, y, Growth(max_depth=1), described=described).tree.feature[0] == 1
    unguarded = Growth(max_depth=1, level_penalty=0)
    assert grown(x, y, unguarded, described=described).tree.feature[0] == 0


@pytest.mark.parametrize("categories", [0, 12])
@pytest.mark.parametrize(("cut", "expected"), [(2, 1), (7, 0)])
def test_what_a_node_never_saw_goes_with_the_majority(categories, cut, expected):
    x = np.arange(100.0)[:, np.newaxis] % 10
    tree = grown(x, x > cut, Growth(), described=features(1, {0: categories})).tree
    unseen = np.array([[np.nan], [11.0 if categories else np.nan]])
    assert tree.value[tree.leaves(unseen), 0].tolist() == [expected, expected]


def test_being_missing_can_be_the_split():
    x = np.array([[1.0], [2.0], [3.0], [np.nan], [np.nan]])
    tree = grown(x, np.isnan(x), Growth()).tree
    assert (tree.leaf_count, tree.threshold[0], tree.missing_left[0]) == (2, np.inf, False)


def test_features_are_tried_in_proportion_to_their_weights():
    x = np.tile(np.arange(8.0)[:, np.newaxis], 5)
    weights = np.array([0.1, 0.0, 0.6, 0.3, 1e-300])
    roots = [
        grown(x, x[:, 0], Growth(1, inputs_tried=1), seed=seed, draw_weights=weights).tree.feature[
            0
        ]
        for seed in range(600)
    ]
    np.testing.assert_allclose(np.bincount(roots, minlength=5) / 600, weights, atol=0.06)
    assert 1 not in roots


@pytest.mark.parametrize(
    ("merit", "delta", "winner"),
    [
        ("fall", [0.99, 0.999], 0),
        ("literal", [0.99, 0.999], 1),
        ("fall", [0.2, 0.9], 1),
        ("literal", [0.5, 0.6], 0),
    ],
)
def test_both_forms_of_merit(merit, delta, winner):
    # Of an error of 5, the first input removes 4 and the second 1.
    x = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    result = grown(x, x @ [2, 1], Growth(1, merit=merit), merit_weights=np.array(delta))
    assert result.tree.feature[0] == winner
    assert result.importance(2)[winner] == pytest.approx([4, 1][winner])


def test_a_large_offset_does_not_change_the_tree():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(300, 3)), random.integers(0, 1000, 300)
    plain, shifted = (grown(x, y + offset, Growth(3)).tree for offset in (0, 1e12))
    np.testing.assert_array_equal(plain.threshold, shifted.threshold)


@given(st.integers(0, 10**6), st.sampled_from([1, -1]))
def test_monotone_trees_hold_everywhere(seed, direction):
    x, y, random = untidy(seed, 200)
    binned = bin_features(x, features(4, {2: 20}, {3: direction, 0: -direction}))
    tree = grow(binned, y[:, np.newaxis], np.ones(200), Growth(inputs_tried=2), random).tree
    value = put_in_order(tree.value[:, 0], tree.count, facing_leaves(tree, binned.monotone))
    probes = random.permuted(x, axis=0)
    probes[random.random(x.shape) < 0.1] = np.nan
    for column, sign in ((3, direction), (0, -direction)):
        values = np.unique(x[~np.isnan(x[:, column]), column])
        grid = np.repeat(probes[np.newaxis], len(values), axis=0)
        grid[:, :, column] = values[:, np.newaxis]
        path = value[tree.leaves(grid.reshape(-1, 4))].reshape(len(values), -1)
        assert (sign * np.diff(path, axis=0) >= 0).all()


def test_leaves_that_never_face_each_other_stay_free():
    x = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
    tree = grown(x, x @ [1, 5], Growth(), merit_weights=np.array([1, 0.01])).tree
    directions = np.array([1, 0], dtype=np.int8)
    assert tree.feature[0] == 0
    assert len(facing_leaves(tree, directions)) == 2
    ordered = put_in_order(tree.value[:, 0], tree.count, facing_leaves(tree, directions))
    np.testing.assert_allclose(ordered, tree.value[:, 0])


@pytest.mark.parametrize("rows", [5_000, 60_000])
def test_bins_keep_order_and_set_common_and_extreme_values_apart(rows):
    random = np.random.default_rng(0)
    x = np.where(random.random(rows) < 0.5, 0.0, random.normal(size=rows))
    x[:10] = np.nan
    flag = np.arange(rows) == 77
    binned = bin_features(np.column_stack([x, flag, np.ones(rows)]), features(3))
    codes, values = binned.codes[0, 10:], x[10:]
    assert (binned.codes[0, :10] == MISSING).all()
    np.testing.assert_array_equal(codes, np.searchsorted(binned.edges[0], values))
    assert np.isin(codes[values != 0], codes[values == 0]).sum() < 5
    assert len(np.unique(codes)) > 120
    assert np.count_nonzero(codes == codes.max()) < rows / 1000
    np.testing.assert_array_equal(binned.codes[1], flag)
    assert binned.varying.tolist() == [0, 1]
