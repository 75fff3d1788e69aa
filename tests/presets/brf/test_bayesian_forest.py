from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.utils.estimator_checks import parametrize_with_checks

from bmaforest import BayesianForestRegressor, InputError, load
from bmaforest.presets.brf import rows as rows_module
from bmaforest.presets.brf.assembly import disagreement
from bmaforest.presets.brf.groups import InputGroup
from made_up import table, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")


def quick(**options):
    small = {"n_estimators": 40, "n_chains": 2, "n_draws": 20, "random_state": 0, "n_jobs": 1}
    return BayesianForestRegressor(**(small | options))


def simulated(mean, rows=150, inputs=100):
    """Rows to learn from, then fresh rows, their y, and their mean. The noise is standard."""
    random = np.random.default_rng(7)
    x = random.uniform(-1, 1, (rows + 1_000, inputs))
    y = mean(x) + random.normal(size=len(x))
    return x[:rows], y[:rows], x[rows:], y[rows:], mean(x[rows:])


def rmse(y, predicted):
    return np.sqrt(np.mean(np.square(y - predicted)))


def covered(limits, y):
    return np.mean((limits[:, 0] <= y) & (y <= limits[:, 1]))


def step_and_line(x):
    return 4 * (x[:, 0] > 0.3) + 3 * x[:, 1]


@pytest.fixture(scope="module")
def fitted():
    x, y, *fresh = simulated(step_and_line, rows=300)
    return quick(n_draws=50).fit(x, y), *fresh


# A weight of k equals k copies only where copies are not counted once.
@parametrize_with_checks([quick(n_estimators=10, settings={"copies": "each"})])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "mean",
    [
        step_and_line,
        lambda x: 3 * np.sin(9 * x[:, 0]) + 5 * np.exp(-20 * x[:, 1] ** 2),
        lambda x: 8 * x[:, 0] * x[:, 1],
        lambda x: 2.5 * np.sign(x[:, 0] * x[:, 1]),
    ],
    ids=["step and line", "wave and bump", "product", "exclusive or"],
)
def test_effects_of_any_shape_are_found(mean):
    x, y, new_x, new_y, _ = simulated(mean)
    forest = quick(n_draws=40).fit(x, y)
    assert np.flatnonzero(forest.inclusion_probabilities_ > 0.5).tolist() == [0, 1]
    assert rmse(new_y, forest.predict(new_x)) < 1.4


def test_lines_are_followed_past_the_training_range_and_then_stop():
    random = np.random.default_rng(3)
    x = random.uniform(-1, 1, (200, 20))
    forest = quick().fit(x, 5 * x[:, 0] - 3 * x[:, 1] + 0.3 * random.normal(size=200))
    new = np.zeros((4, 20))
    new[:, 0] = -2, 2, 10, 1000
    predicted = forest.predict(new)
    assert predicted[:2] == pytest.approx([-10, 10], abs=1)
    # Six standard deviations of the input are 3.46.
    assert predicted[2] == predicted[3] == pytest.approx(5 * 3.46, abs=1.5)


def test_noise_includes_nothing():
    x, y, new_x, new_y, _ = simulated(lambda x: np.zeros(len(x)))
    forest = quick().fit(x, y)
    assert forest.inclusion_probabilities_.max() < 0.5
    assert rmse(new_y, forest.predict(new_x)) < 1.05 * new_y.std()


def test_outliers_in_noise_include_nothing():
    random = np.random.default_rng(2)
    for _ in range(4):
        x, y = random.normal(size=(100, 300)), random.normal(size=100)
        y[:2] = 30, 20
        assert quick(n_estimators=5).fit(x, y).inclusion_probabilities_.max() < 0.5


def test_a_noise_input_of_many_levels_is_not_taken_for_signal():
    random = np.random.default_rng(1)
    frame = pd.DataFrame({name: random.integers(20, size=400).astype(str) for name in "abc"})
    y = 2.0 * (frame["a"].astype(int) % 2) + random.normal(size=400)
    assert (quick().fit(frame, y).inclusion_probabilities_ > 0.5).tolist() == [True, False, False]


@pytest.mark.parametrize("variant", ["paper", "joint-relevance"])
def test_the_papers_trees_learn_alone_and_the_impurity_rule_matters(variant):
    x, y, new_x, new_y, _ = simulated(step_and_line)
    scaled, literal = (
        quick(variant=variant, impurity=rule).fit(x, y) for rule in ("scaled", "literal")
    )
    assert scaled.figures_["effect_trees"] == 0
    assert rmse(new_y, scaled.predict(new_x)) < 0.65 * new_y.std()
    assert not np.allclose(scaled.predict(new_x), literal.predict(new_x))


def test_intervals_cover_what_they_claim(fitted):
    forest, x, y, mean = fitted
    assert 0.91 < covered(forest.predict_interval(x), y) < 0.98
    assert 0.43 < covered(forest.predict_interval(x, level=0.5), y) < 0.58
    assert covered(forest.credible_interval(x), mean) > 0.85
    assert np.ptp(forest.credible_interval(x), axis=1).mean() < 2


def test_intervals_widen_where_the_noise_is_larger():
    random = np.random.default_rng(0)
    x = random.random((1_000, 2))
    y = 5 * x[:, 0] + random.normal(size=1_000) * np.where(x[:, 0] > 0.5, 3, 1)
    calm, noisy = np.ptp(quick().fit(x, y).predict_interval([[0.2, 0.5], [0.8, 0.5]]), axis=1)
    assert noisy > 1.4 * calm


@pytest.mark.parametrize("level", [0, 1, 95, float("nan"), "0.9"])
def test_an_impossible_level_is_refused(fitted, level):
    with pytest.raises(InputError, match="between 0 and 1"):
        fitted[0].predict_interval(fitted[1], level)


def test_the_ranked_table(fitted):
    ranked = fitted[0].inclusion_table()
    assert set(ranked.loc[:2, "input"]) == {"x0", "x1"}
    assert len(ranked) == 100
    assert ranked["inclusion"].is_monotonic_decreasing


def test_a_saved_model_gives_the_same_intervals(fitted, tmp_path):
    forest, x, *_ = fitted
    forest.save(tmp_path / "model.bmaf")
    model = load(tmp_path / "model.bmaf")
    limits = model.posterior.interval(model.forest, x, 0.9, new_row=True)
    assert np.array_equal(limits, forest.predict_interval(x, 0.9))
    assert model.forest.weights.tolist() == [1 / 40] * 40


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("inclusion", lambda array: array + 1),
        ("inclusion", lambda array: array[1:]),
        ("spread", lambda array: array[1:]),
        ("spread", lambda array: array[:, 0]),
        ("spread", lambda array: np.zeros((0, 10**6))),
        ("variances", lambda array: -array),
        ("variances", lambda array: array[1:]),
        ("student", lambda array: 0 * array),
    ],
)
def test_a_damaged_posterior_is_refused(fitted, tmp_path, field, damage):
    model = fitted[0].model_
    posterior = replace(model.posterior, **{field: damage(getattr(model.posterior, field))})
    replace(model, posterior=posterior).save(tmp_path / "model.bmaf")
    with pytest.raises(InputError, match="its posterior"):
        load(tmp_path / "model.bmaf")


def test_neither_workers_nor_row_order_nor_units_change_the_model():
    x, y, new_x, *_ = simulated(step_and_line, rows=60, inputs=20)
    expected = quick().fit(x, y).predict(new_x)
    assert np.array_equal(quick(n_jobs=3).fit(x[::-1], y[::-1]).predict(new_x), expected)
    assert quick().fit(x, y * 2.0**40).predict(new_x) == pytest.approx(expected * 2.0**40)


def test_copied_rows_do_not_turn_noise_into_signal():
    x, y, *_ = simulated(lambda x: np.zeros(len(x)), rows=60)
    forest = quick().fit(x, y, sample_weight=np.full(60, 50))
    assert forest.inclusion_probabilities_.max() < 0.5


def test_counts_of_coarse_rows_are_evidence():
    x = [[0, 0], [0, 1], [1, 0], [1, 1]]
    forest = quick().fit(x, [0, 0, 10, 10], sample_weight=[500] * 4)
    assert forest.predict(x) == pytest.approx([0, 0, 10, 10], abs=0.05)


def test_a_long_table_is_sampled_but_counted_whole(monkeypatch):
    monkeypatch.setattr(rows_module, "MAX_SAMPLED_ROWS", 200)
    x, y, new_x, new_y, _ = simulated(step_and_line, rows=2_000, inputs=3)
    forest = quick().fit(x, y)
    assert {tree.count[0] for tree in forest.model_.forest.trees} == {2_000}
    assert rmse(new_y, forest.predict(new_x)) < 1.15


CELLS = st.sampled_from([np.nan, 0.0, 1.0, -2.5, 1e-300, 1e30]) | st.floats(-10, 10)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=25)
@given(st.data(), st.integers(2, 12), st.integers(1, 3), st.integers(1, 8))
def test_any_small_table_gives_finite_ordered_limits(data, rows, inputs, trees):
    x = data.draw(arrays(float, (rows, inputs), elements=CELLS))
    y = data.draw(arrays(float, rows, elements=st.integers(-5, 5)))
    forest = quick(n_estimators=trees).fit(x, y)
    outer, inner = forest.predict_interval(x), forest.credible_interval(x)
    limits = np.array([outer[:, 0], inner[:, 0], forest.predict(x), inner[:, 1], outer[:, 1]])
    assert np.isfinite(limits).all()
    assert (np.diff(limits, axis=0) >= 0).all()
    assert len(forest.weights_) == trees


def test_the_preset_on_levels_and_missing_values():
    run = trained(table("regression"), preset="brf", trees=30, brf={"chains": 2, "draws": 20})
    names = [column.name for column in run.model.schema.inputs]
    included = dict(zip(names, run.model.posterior.inclusion > 0.5, strict=True))
    assert included == {"income": True, "age": True, "job": True, "debt": True, "noise": False}
    assert 0 < run.fit.figures["acceptance_rate"] < 1
    # The table's noise has standard deviation 12.7.
    assert 11 < rmse(run.intake.data.y, run.fit.out_of_bag[:, 0]) < 15


def test_classes_and_monotone_constraints_are_refused():
    with pytest.raises(InputError, match="'y' has classes"):
        trained(table("binary"), preset="brf")
    with pytest.raises(InputError, match="cannot hold 'age' monotone"):
        trained(table("regression"), preset="brf", columns={"age": {"monotone": "increasing"}})


@pytest.mark.parametrize(
    ("r_hat", "shares", "words"),
    [(1.5, [0.5, 0.6], "R-hat is 1.50"), (1.0, [0.0, 1.0], "'age' between 0.00 and 1.00")],
)
def test_chains_that_disagree_are_warned_of(r_hat, shares, words):
    (warning,) = disagreement(r_hat, [InputGroup(("age",), 0.5, np.array(shares))])
    assert words in warning
    assert disagreement(1.05, [InputGroup(("age",), 1.0, np.ones(2))]) == ()


WEAK = np.resize([0.6, -0.6], 60)


@pytest.mark.parametrize(
    ("mean", "variant", "cause"),
    [
        (lambda x: 4 * (x[:, 0] > 0.5), "full", None),
        (lambda x: 4 * (x[:, 0] > 0.5) + 5 * x[:, 1] + x @ WEAK, "full", None),
        (lambda x: x @ WEAK / 2, "full", "No input stands out"),
        (lambda x: 4 * np.sin(30 * x[:, 0] ** 2), "full", "only piece together"),
        (lambda x: 9 * x[:, 0] + 6 * np.sin(7 * x[:, 1]), "paper", None),
    ],
    ids=["step", "strong and weak", "weak", "chirp", "paper"],
)
def test_the_interval_for_the_mean_covers_what_the_sampler_misses(mean, variant, cause, recwarn):
    random = np.random.default_rng(0)
    forest, shares = BayesianForestRegressor(20, variant=variant, n_draws=50, random_state=0), []
    for x, new_x in random.random((4, 2, 150, 60)):
        forest.fit(x, mean(x) + random.normal(size=150))
        shares.append(covered(forest.credible_interval(new_x), mean(new_x)))
    assert np.mean(shares) > 0.88
    said = [str(warning.message) for warning in recwarn if "as wide as" in str(warning.message)]
    assert any(cause in one for one in said) if cause else not said


def test_weak_lines_beside_strong_effects_are_covered_with_a_tree_for_each():
    random, shares = np.random.default_rng(0), []
    for x, new_x in random.random((4, 2, 150, 60)):
        y, mean = (4 * (it[:, 0] > 0.5) + 5 * it[:, 1] + it @ WEAK for it in (x, new_x))
        forest = quick(n_estimators=100, n_draws=50).fit(x, y + random.normal(size=150))
        shares.append(covered(forest.credible_interval(new_x), mean))
    assert np.mean(shares) > 0.88


def test_near_copies_share_their_inclusion_and_their_group_has_it_whole(recwarn):
    random = np.random.default_rng(0)
    x = random.normal(size=(80, 60))
    cause = random.normal(size=80)
    x[:, :12] = cause[:, np.newaxis] + 0.03 * x[:, :12]
    forest = quick(n_draws=50).fit(x, 2 * cause + random.normal(size=80))
    first, second = forest.group_inclusion_table().head(2).itertuples()
    assert forest.inclusion_probabilities_.max() < 0.5
    assert (set(first.inputs), first.inclusion) == ({f"x{at}" for at in range(12)}, 1.0)
    assert second.inclusion < 0.5
    assert not any("stands out" in str(warning.message) for warning in recwarn)
