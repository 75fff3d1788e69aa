"""Exact path-dependent TreeSHAP (Lundberg and others, 2020), with the inputs as the players.

An input that is left out of a coalition follows both sides of its splits, in the shares of the
training rows. A leaf's weight is then a product with one factor for each input on its path, and the
Shapley sum over coalitions is the integral of a polynomial from 0 to 1. Gauss-Legendre quadrature
gives that integral exactly, in one pass down the tree and one back up.
"""

import numpy as np
from scipy.special import roots_sh_legendre

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.model.forest import Forest
from bmaforest.model.kernels import kernel
from bmaforest.model.tree import LEAF, Tree
from bmaforest.tables.schema import Schema

# A node that no training row reached keeps a share, so that no factor is ever 0.
_LEAST_COUNT = 1e-9
_CELLS_PER_BATCH = 2_000_000


def shap_values(forest: Forest, schema: Schema, x: Floats) -> tuple[Floats, float]:
    """(rows, inputs) for the event or the value, and the mean score to which they add."""
    sources = np.array([feature.source for feature in schema.features])
    values, base = np.zeros((len(x), len(schema.inputs))), float(forest.bias[-1])
    x = forest.banded(x)
    for tree, weight in zip(forest.trees, forest.weights, strict=True):
        base += _add_tree(tree, weight * tree.value[:, -1], sources, x, values)
    return values, base


def _add_tree(tree: Tree, value: Floats, sources: Integers, x: Floats, values: Floats) -> float:
    """Add the tree's part to `values`, and give its mean."""
    size, inner = len(value), np.flatnonzero(~tree.is_leaf)
    children = tree.left[inner, np.newaxis] + np.arange(2)
    parent, player, share = np.zeros(size, np.intp), np.full(size, -1), np.ones(size)
    parent[children] = inner[:, np.newaxis]
    player[children] = sources[tree.feature[inner], np.newaxis]
    counts = np.maximum(tree.count[children], _LEAST_COUNT)
    share[children] = counts / counts.sum(axis=1, keepdims=True)
    earlier, cover, reach = np.zeros(size, np.intp), np.ones(size), np.ones(size)
    most_players = _trace_paths(parent, player, share, earlier, cover, reach, np.zeros_like(parent))
    points, weights = roots_sh_legendre(most_players // 2 + 1)
    room = np.empty((3, size, len(points)))
    step = max(1, _CELLS_PER_BATCH // size)
    for start in range(0, len(x), step):
        tested = x[start : start + step, tree.feature[inner]]
        left = tree.goes_left(np.tile(inner, len(tested)), tested.ravel()).reshape(tested.shape)
        follows = np.ones((len(tested), size), dtype=np.bool_)
        follows[:, children[:, 0]], follows[:, children[:, 1]] = left, ~left
        paths = (tree.left, parent, player, earlier, cover, value)
        _integrate(*paths, points, weights, follows, room, values[start : start + step])
    return float(reach[tree.is_leaf] @ value[tree.is_leaf])


@kernel
def _trace_paths(
    parent: Integers,
    player: Integers,
    share: Floats,
    earlier: Integers,
    cover: Floats,
    reach: Floats,
    players: Integers,
) -> int:
    """For each node, the nearest one above it that its input also leads into, or else the root.

    `cover` multiplies the shares of that input's splits, `reach` those of all splits, and `players`
    counts the inputs on the path. The largest count is returned.
    """
    most = 0
    for node in range(1, len(parent)):
        above = parent[node]
        while above and player[above] != player[node]:
            above = parent[above]
        earlier[node], cover[node] = above, cover[above] * share[node]
        reach[node] = reach[parent[node]] * share[node]
        players[node] = players[parent[node]] + (0 if above else 1)
        most = max(most, players[node])
    return most


@kernel
def _integrate(
    left: Integers,
    parent: Integers,
    player: Integers,
    earlier: Integers,
    cover: Floats,
    value: Floats,
    points: Floats,
    weights: Floats,
    follows: Flags,
    room: Floats,
    values: Floats,
) -> None:
    """At point t, an input's factor is (1 - t) × cover, plus t if the row takes its splits."""
    factor, slope, product = room[0], room[1], room[2]
    for row in range(len(follows)):
        for at in range(len(points)):
            factor[0, at], slope[0, at], product[0, at] = 1.0, 0.0, 1.0
        for node in range(1, len(left)):
            above = earlier[node]
            follows[row, node] &= follows[row, above]
            known = 1.0 if follows[row, node] else 0.0
            for at in range(len(points)):
                factor[node, at] = cover[node] + points[at] * (known - cover[node])
                slope[node, at] = (known - cover[node]) / factor[node, at]
                product[node, at] = product[parent[node], at] * factor[node, at] / factor[above, at]
        # On the way up, `product` becomes the sum of value × product over the leaves below.
        for node in range(len(left) - 1, 0, -1):
            credit = 0.0
            for at in range(len(points)):
                if left[node] == LEAF:
                    product[node, at] *= value[node]
                else:
                    product[node, at] = product[left[node], at] + product[left[node] + 1, at]
                change = slope[node, at] - slope[earlier[node], at]
                credit += weights[at] * product[node, at] * change
            values[row, player[node]] += credit
