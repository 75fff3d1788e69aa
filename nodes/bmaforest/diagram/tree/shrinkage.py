"""Not in the paper: hierarchical shrinkage (Agarwal and others, 2022) of a tree's values.

Each split's effect is damped by how few rows it was found on. Setting its strength by the tree's
noise is ours. Every value stays a mean of those on its path, so monotone constraints still hold.
"""

from dataclasses import replace

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.diagram.tree.gains import split_gains
from bmaforest.model.tree import Tree
from bmaforest.tables.dataset import Dataset

# A tree that explains less than this is treated as if it explained this much.
LEAST_EXPLAINED = 1e-3


def shrink(tree: Tree, training: Dataset, rows: Flags, strength: float) -> Tree:
    """A split of n rows keeps n / (n + strength × noise) of its effect.

    The noise is the variance that the tree leaves over the variance that it explains, on the
    marked rows, which grew it.
    """
    outcomes = training.outcomes()[rows]
    total = float((training.weight[rows] * np.square(outcomes - tree.value[0]).sum(axis=1)).sum())
    explained = max(float(split_gains(tree).sum()) / total if total else 0.0, LEAST_EXPLAINED)
    # With at least one row's worth, even a perfect tree gives no probability of 0 or 1.
    prior_rows = max(strength * (1 - explained) / explained, 1.0)
    value = tree.value.copy()
    for nodes in tree.generations():
        inner = nodes[~tree.is_leaf[nodes]]
        kept = (tree.count[inner] / (tree.count[inner] + prior_rows))[:, np.newaxis]
        for child in (tree.left[inner], tree.left[inner] + 1):
            value[child] = value[inner] + kept * (tree.value[child] - tree.value[inner])
    classes = len(training.schema.target.classes)
    if len(np.unique(training.y[rows])) < classes:
        # A class that these rows lack gets its part of one more row.
        value = (tree.count[0] * value + 1 / classes) / (tree.count[0] + 1)
    return replace(tree, value=value)
