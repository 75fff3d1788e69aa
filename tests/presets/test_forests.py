"""What `accurate` and `compact` both promise, on tables whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score

import made_up
from bmaforest import InputError, load
from bmaforest.growing.binned_rows import prepare_rows
from bmaforest.growing.grower import Growth, grow
from bmaforest.model.contents import Contents, Origin
from bmaforest.model.integrity import check_contents
from bmaforest.presets.accurate import bags, memory
from bmaforest.presets.accurate.level_bands import banded_for_bag
from bmaforest.presets.compact.refit import as_member, empty_ensemble, refit
from bmaforest.settings import make_settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Input, Schema, Target
from bmaforest.training.pipeline import fit_here
from made_up import trained

CLASSES = {"regression": 0, "binary": 2, "multiclass": 3}
both = pytest.mark.parametrize("preset", ["accurate", "compact"])
every_task = pytest.mark.parametrize("task", CLASSES)


def dataset(x, y, classes, weight=None, group=None, levels=(), monotone=()):
    levels, monotone = dict(levels), dict(monotone)
    inputs = tuple(
        Input(f"x{i}", "nominal", "text", tuple(map(str, range(levels[i] - 1))), ("rest",))
        if i in levels
        else Input(f"x{i}", "interval", "number", monotone=monotone.get(i, 0))
        for i in range(x.shape[1])
    )
    schema = Schema(inputs, Target("y", tuple(map(str, range(classes)))))
    return Dataset(schema, x, 1.0 * y, np.ones(len(y)) if weight is None else weight, group)


def noisy(task, rows, seed=0, **options):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    signal = 1.5 * x[:, 0] - x[:, 1] + np.sin(3 * x[:, 0]) + random.logistic(size=rows)
    x[random.random(x.shape) < 0.05] = np.nan
    cuts = {"binary": [0.5], "multiclass": [-1, 1]}
    y = np.digitize(signal, cuts[task]) if task in cuts else 50 + 10 * signal
    return dataset(x, y, CLASSES[task], **options)


def fitted(data, preset, workers=1, **values):
    quick = {"trees": {"accurate": 100, "compact": 6}[preset], "execution": {"workers": workers}}
    fit = fit_here(data, make_settings({"preset": preset, **quick, **values}))
    for forest in fit.forests.values():
        check_contents(Contents(data.schema, forest, Origin(preset, fit.weighting, len(data), "")))
        assert forest.weights.min() > 0
        assert forest.weights.sum() == pytest.approx(1)
    return fit


def loss(data, predicted):
    if predicted.shape[1] == 1:
        return np.mean(np.square(data.y - predicted[:, 0]))
    return log_loss(data.y, predicted)


@both
@every_task
def test_beats_a_plain_forest_on_noisy_rows_and_knows_its_own_loss(preset, task):
    data, new = noisy(task, 1500), noisy(task, 4000, seed=1)
    fit = fitted(data, preset)
    if task == "regression":
        plain = (
            RandomForestRegressor(50, random_state=0).fit(data.x, data.y).predict(new.x)[:, None]
        )
    else:
        plain = RandomForestClassifier(50, random_state=0).fit(data.x, data.y).predict_proba(new.x)
    ours = loss(new, fit.forest.predict(new.x))
    assert ours < loss(new, plain)
    assert loss(data, fit.out_of_bag) == pytest.approx(ours, rel=0.1)


@both
def test_only_the_seed_changes_the_model(preset):
    data = noisy("binary", 300)
    one, many, other = (
        fitted(data, preset, workers, seed=seed).forest.predict(data.x)
        for workers, seed in ((1, 5), (7, 5), (1, 6))
    )
    np.testing.assert_array_equal(one, many)
    assert not np.array_equal(one, other)


@both
@every_task
@settings(max_examples=8)
@given(rows=st.integers(1, 10), columns=st.integers(1, 3), values=st.integers(1, 4), data=st.data())
def test_tiny_and_degenerate_tables(preset, task, rows, columns, values, data):
    random = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    x = random.choice([0.0, np.nan, 1.0, 2.0][:values], (rows, columns))
    y = random.integers(0, CLASSES[task] or values, rows)
    weight = random.choice(
        [np.ones(rows), random.integers(1, 4, rows), random.lognormal(0, 5, rows)]
    )
    trees = data.draw(st.sampled_from([1, 3, 70] if preset == "accurate" else [1, 3]))
    forest = fitted(dataset(x, y, CLASSES[task], weight), preset, trees=trees).forest
    predicted = forest.predict(x)
    assert np.isfinite(predicted).all()
    assert len(forest.trees) == trees or preset == "compact"
    if task == "regression" and np.ptp(y) == 0:
        np.testing.assert_allclose(predicted, y[0])


@both
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_monotone_constraints_hold_in_the_final_prediction(preset, task):
    # The first is broken by the truth in places, the second is true, and the third input is noise.
    directions = {0: 1, 1: -1, 2: 1}
    data = noisy(task, 600, monotone=directions)
    for forest in fitted(data, preset).forests.values():
        for column, direction in directions.items():
            grid = np.repeat(data.x[np.newaxis, :80], 60, axis=0)
            grid[:, :, column] = np.linspace(-3, 3, 60)[:, np.newaxis]
            path = forest.total(grid.reshape(-1, 4)).reshape(60, -1)
            assert (direction * np.diff(path, axis=0) >= 0).all()
            path = forest.predict(grid.reshape(-1, 4))[:, -1].reshape(60, -1)
            assert (direction * np.diff(path, axis=0) >= -1e-15).all()
        new = noisy(task, 2000, seed=1)
        free = fitted(noisy(task, 600), preset).forest
        assert loss(new, forest.predict(new.x)) < 1.1 * loss(new, free.predict(new.x))


@both
def test_254_levels_of_noise_teach_nothing(preset):
    random = np.random.default_rng(0)
    x, y = 1.0 * random.integers(0, 254, (6000, 3)), random.random(6000) < 0.3
    data = dataset(x, y, 2, levels=dict.fromkeys(range(3), 254))
    fit = fitted(data.take(np.arange(2000)), preset)
    new = data.take(np.arange(2000, 6000))
    assert loss(new, fit.forest.predict(new.x)) < 1.01 * log_loss(new.y, np.full(4000, 0.3))
    assert roc_auc_score(y[:2000], fit.out_of_bag[:, 1]) < 0.55


@both
def test_rare_events_are_found_and_keep_their_rate(preset):
    random = np.random.default_rng(0)
    x = random.normal(size=(12_000, 3))
    chance = expit(2 * x[:, 0] - 7)
    data = dataset(x, random.random(len(x)) < chance, 2)
    predicted = fitted(data.take(np.arange(6000)), preset).forest.predict(x[6000:])[:, 1]
    assert roc_auc_score(data.y[6000:], predicted) > 0.85
    assert predicted.mean() == pytest.approx(data.y[:6000].mean(), rel=0.3)


@pytest.mark.slow
@both
def test_fifty_classes_of_which_one_has_one_row(preset):
    random = np.random.default_rng(0)
    y = np.append(random.integers(0, 49, 1499), 49)
    x = np.column_stack(np.divmod(y, 7)) + 0.1 * random.normal(size=(1500, 2))
    predicted = fitted(dataset(x, y, 50), preset, trees=8).forest.predict(x + 0.05)
    assert predicted.min() > 0
    assert np.mean(predicted.argmax(axis=1) == y) > 0.9


@both
def test_copies_of_a_row_do_not_vouch_for_it(preset):
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(250), 4)
    data = dataset(random.normal(size=(250, 3))[group], (random.random(250) < 0.5)[group], 2)
    leaking, grouped, weighted = (
        roc_auc_score(rows.y, fitted(rows, preset).out_of_bag[:, 1])
        for rows in (
            data,
            replace(data, group=group),
            replace(data.take(np.arange(0, 1000, 4)), weight=np.full(250, 4.0)),
        )
    )
    assert max(grouped, weighted) < 0.6 < leaking


@both
def test_a_table_of_counts_gives_its_cells_rates(preset):
    cells = np.array([[a, b] for a in (0.0, 1.0, 2.0) for b in (0.0, 1.0)])
    events = np.array([100, 900, 1500, 300, 40, 1000])
    weight = np.append(events, 2000 - events).astype(float)
    fit = fitted(dataset(np.vstack([cells, cells]), np.repeat([1, 0], 6), 2, weight), preset)
    np.testing.assert_allclose(fit.forest.predict(cells)[:, 1], events / 2000, atol=0.02)
    assert fit.out_of_bag.shape == (12, 2)


@both
def test_sampling_weights_move_the_rate_and_their_scale_does_not(preset):
    data = noisy("binary", 800)
    weight = np.where(data.y == 1, 1.0, 9.0)
    large, small = (fitted(replace(data, weight=weight * k), preset).forest for k in (1, 2.0**-20))
    new = noisy("binary", 3000, seed=1)
    predicted, new_weight = large.predict(new.x)[:, 1], np.where(new.y == 1, 1.0, 9.0)
    rate = np.average(data.y, weights=weight)
    assert np.average(predicted, weights=new_weight) == pytest.approx(rate, rel=0.2)
    np.testing.assert_array_equal(small.predict(new.x)[:, 1], predicted)
    assert large.trees[0].count[0] == pytest.approx(weight.sum(), rel=0.3)


@both
@every_task
def test_an_inner_node_holds_about_the_mean_of_its_leaves(preset, task):
    forest = fitted(noisy(task, 500), preset).forest
    for tree in forest.trees:
        inner = ~tree.is_leaf & (tree.count > 100)
        means = tree.with_leaf_values(tree.value).value
        assert np.abs(tree.value - means)[inner].max() <= 0.25 * np.ptp(tree.value)


def test_a_tree_counts_the_rows_of_the_bag_that_is_on_record():
    data = noisy("binary", 400, group=np.arange(400) // 5)
    fit = fitted(data, "accurate")
    assert set(fit.forests) == {"oob", "equal"}
    for index, tree in enumerate(fit.forest.trees):
        bag = fit.details.bag(index)
        assert set(np.bincount(data.group[bag])) == {0, 5}
        # A chain's values, unlike its splits, come from all the rows.
        counted = data.x if fit.details.kinds[index] == "chained" else data.x[bag]
        reached = np.bincount(tree.leaves(counted), minlength=len(tree.count))
        np.testing.assert_allclose(tree.sum_upward(1.0 * reached), tree.count)


def test_equal_weights_are_equal_when_saved_and_keep_early_stopping_when_compared_with():
    data = noisy("binary", 400)
    np.testing.assert_allclose(fitted(data, "accurate", weighting="equal").forest.weights, 1 / 100)
    fit = fitted(data, "accurate")
    is_boosted = np.equal(fit.details.kinds, "chained")
    learned, plain = (fit.forests[name].weights[is_boosted] for name in ("oob", "equal"))
    assert learned.min() < 0.9 * learned.max()
    np.testing.assert_allclose(plain / plain.sum(), learned / learned.sum())


def test_weights_leave_equal_only_with_evidence():
    def chained_weight(rows):
        x = np.random.default_rng(0).random((rows, 2))
        board = (np.floor(6 * x).sum(axis=1) % 2).astype(int)
        return fitted(dataset(x, board, 2), "accurate").details.weight_by_kind["chained"]

    assert chained_weight(3000) < chained_weight(20) - 0.1


def test_compact_keeps_to_its_size():
    data = noisy("regression", 2000)
    trees = fitted(data, "compact", trees=None).forest.trees
    assert (len(trees), max(tree.leaf_count for tree in trees)) == (16, 16)
    trees = fitted(data, "compact", compact={"leaves": 3}).forest.trees
    assert max(tree.leaf_count for tree in trees) == 3


def test_the_joint_refit_is_ridge_regression_on_the_whitened_leaves():
    rows = prepare_rows(noisy("regression", 300), 0)
    random, ensemble, columns = np.random.default_rng(0), empty_ensemble(rows), []
    for _ in range(3):
        grown = grow(rows.binned, rows.outcomes, rows.weight, Growth(3, inputs_tried=1), random)
        member = as_member(grown.tree, grown.leaves, rows)
        ensemble = ensemble.joined_by(member)
        columns.append(np.linalg.cholesky(np.linalg.inv(member.precision))[member.leaf])
    design = np.hstack(columns)
    expected = Ridge(alpha=7.0).fit(design, rows.outcomes).predict(design)
    np.testing.assert_allclose(
        refit(ensemble, rows, 7.0, 1).total.ravel(), expected.ravel(), atol=1e-3
    )


def shops(rows, spread, seed=0):
    """2,000 shops, each with a risk of its own, and one input that matters."""
    random, risk = np.random.default_rng(seed), np.random.default_rng(9).normal(0, spread, 2000)
    shop, age = random.integers(2000, size=rows), random.normal(size=rows)
    y = random.random(rows) < expit(risk[shop] + age - 1)
    return pd.DataFrame({"shop": [f"S{at}" for at in shop], "age": age, "y": y.astype(int)})


@pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
@pytest.mark.parametrize(("spread", "least_gain"), [(1.5, 0.07), (0.0, -0.01)])
def test_rare_levels_are_used_and_the_bags_still_tell_the_truth(spread, least_gain, tmp_path):
    frame, new = shops(12_000, spread), shops(20_000, spread, seed=1)
    run = trained(frame, preset="accurate", trees=100, test_share=0)
    run.model.save(tmp_path / "model.bmaf")
    model = load(tmp_path / "model.bmaf")
    found = log_loss(new["y"], model.predict_proba(new))
    by_age = LogisticRegression().fit(frame[["age"]], frame["y"]).predict_proba(new[["age"]])
    assert 1 - found / log_loss(new["y"], by_age) > least_gain
    assert 0.985 < log_loss(frame["y"], run.fit.out_of_bag) / found < 1.05
    assert model.fingerprint == run.model.fingerprint
    parts = model.contributions(new[:20], method="shap").sum(axis=1)
    np.testing.assert_allclose(parts, model.forest.total(model.encoder(new[:20]).x)[:, 0])


def test_no_outcome_reaches_the_band_of_its_own_row_or_of_a_row_in_another_bag():
    data, settings = made_up.dataset(shops(3000, 1.5), preset="accurate", keep=["shop"])
    found = bags.partition(replace(data, group=np.arange(3000) // 2), settings)
    (many,), in_bag = found.many_levels, np.arange(3000) < 2000

    def bands(flipped):
        outcome = np.where(np.isin(np.arange(3000), flipped), -many.outcome, many.outcome)
        changed = (replace(many, outcome=outcome),)
        return banded_for_bag(found.rows, changed, in_bag, np.random.default_rng(0)).codes[-1]

    np.testing.assert_array_equal(bands(np.arange(2000, 3000)), bands([]))
    pairs = [[row, row + 1] for row in range(0, 200, 2)]
    moved = [np.abs(bands(pair).astype(int) - bands([])) for pair in pairs]
    # A row's own outcome moves only the bag's mean, by a hair.
    assert (
        np.mean([by_row[pair].max() > 1 for by_row, pair in zip(moved, pairs, strict=True)]) < 0.03
    )
    assert np.mean([by_row.max() > 3 for by_row in moved]) > 0.5


def test_other_presets_never_split_on_a_levels_position():
    model = trained(shops(3000, 1.5), preset="compact", trees=3, keep=["shop"]).model
    assert model.schema.features[-1].is_band
    assert set(model.forest.features_used) <= {0, 1}


def test_boosting_runs_as_long_as_it_helps():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (500, 3))
    smooth, noise = np.sin(2 * x[:, 0]) * x[:, 1] + x[:, 2], random.normal(size=500)
    long, short = (fitted(dataset(x, y, 0), "accurate", trees=None) for y in (smooth, noise))
    assert len(long.forest.trees) > 4 * len(short.forest.trees)
    assert "chained" in fitted(noisy("multiclass", 300), "accurate").details.kinds


@pytest.mark.parametrize(("classes", "warnings"), [(10, 0), (11, 1)])
def test_compact_warns_of_more_classes_than_its_trees_can_serve(classes, warnings):
    x = np.random.default_rng(0).random((220, 2))
    fit = fitted(dataset(x, (classes * x[:, 0]).astype(int), classes), "compact", trees=2)
    assert sum("Try preset accurate" in warning for warning in fit.warnings) == warnings


def test_accurate_refuses_early_what_would_not_fit_in_memory(monkeypatch):
    data = dataset(np.zeros((200_000, 1)), np.arange(200_000) % 100, 100)
    monkeypatch.setattr(memory, "available_memory", lambda: 2**29)
    with pytest.raises(InputError, match=r"needs about \d+\.\d GB of memory, and 0\.5 GB is free"):
        fitted(data, "accurate")
