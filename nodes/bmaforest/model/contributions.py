"""Each input's part in a prediction, by following the row's path down every tree."""

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.model.forest import Forest
from bmaforest.model.tree import LEAF
from bmaforest.tables.schema import Schema


def starting_value(forest: Forest) -> Floats:
    """(width,): the additive score before any split has been looked at."""
    roots = np.array([tree.value[0] for tree in forest.trees])
    return forest.bias + forest.weights @ roots


def contributions(forest: Forest, schema: Schema, x: Floats, output: int = -1) -> Floats:
    """(rows, inputs). With the starting value, a row adds up to `forest.total` for that output."""
    sources = np.array([feature.source for feature in schema.features])
    parts = np.zeros((len(x), len(schema.inputs)))
    for tree, weight in zip(forest.trees, forest.weights, strict=True):
        rows, nodes = np.arange(len(x)), np.zeros(len(x), dtype=np.int32)
        while (inner := tree.feature[nodes] != LEAF).any():
            rows, nodes = rows[inner], nodes[inner]
            features = tree.feature[nodes]
            children = tree.left[nodes] + ~tree.goes_left(nodes, x[rows, features])
            step = tree.value[children, output] - tree.value[nodes, output]
            parts[rows, sources[features]] += weight * step
            nodes = children
    return parts
