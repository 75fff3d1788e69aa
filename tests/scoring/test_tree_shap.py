from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import pytest
from hypothesis import given

from bmaforest import InputError
from bmaforest.scoring.tree_shap import shap_values
from bmaforest.tables.encoder import encode
from export.generated import hard_rows, models
from made_up import table, trained


def expected_value(tree, node, row, known, schema):
    """Follow the row where the input is known, and elsewhere both sides by their training rows."""
    if tree.is_leaf[node]:
        return tree.value[node, -1]
    left, feature = tree.left[node], tree.feature[node]
    if schema.features[feature].source in known:
        goes_left = tree.goes_left(np.array([node]), row[[feature]])[0]
        return expected_value(tree, left if goes_left else left + 1, row, known, schema)
    sides = [expected_value(tree, child, row, known, schema) for child in (left, left + 1)]
    return np.average(sides, weights=tree.count[left : left + 2] + 1e-12)


def by_every_coalition(forest, schema, row):
    players = range(len(schema.inputs))
    worth = {
        frozenset(known): forest.weights
        @ [expected_value(tree, 0, row, known, schema) for tree in forest.trees]
        for size in range(len(players) + 1)
        for known in combinations(players, size)
    }
    values = [
        sum(
            (worth[known | {player}] - value) / (len(players) * comb(len(players) - 1, len(known)))
            for known, value in worth.items()
            if player not in known
        )
        for player in players
    ]
    return values, forest.bias[-1] + worth[frozenset()]


@given(models())
def test_generated_forests_get_the_values_of_brute_force(model):
    trees = []
    for tree in model.forest.trees:
        in_leaves = 1.0 + np.arange(len(tree.left)) ** 2 % 7
        trees.append(replace(tree, count=tree.sum_upward(in_leaves)))
    forest, schema = replace(model.forest, trees=tuple(trees)), model.schema
    x = encode(schema, hard_rows(model, 2)).x[:2]
    values, base = shap_values(forest, schema, x)
    for row, found in zip(forest.banded(x), values, strict=True):
        expected, mean = by_every_coalition(forest, schema, row)
        assert [*found, base] == pytest.approx([*expected, mean], rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(("preset", "task"), [("accurate", "binary"), ("compact", "multiclass")])
def test_trained_forests_with_special_codes_get_them_too(preset, task):
    frame = table(task, 200)
    frame.loc[::5, "age"] = -9
    model = trained(frame, preset=preset, trees=3, columns={"age": {"special_codes": [-9]}}).model
    parts, x = model.contributions(frame, method="shap"), model.encoder(frame).x
    np.testing.assert_allclose(parts.sum(axis=1), model.forest.total(x)[:, -1], atol=1e-10)
    for row in (0, 1):
        expected, mean = by_every_coalition(model.forest, model.schema, x[row])
        assert parts.iloc[row].tolist() == pytest.approx([*expected, mean], abs=1e-9)
    with pytest.raises(InputError, match="'path' or 'shap', not 'lime'"):
        model.contributions(frame, method="lime")
