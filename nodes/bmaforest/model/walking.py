"""Sending encoded rows down a forest's trees."""

from typing import Protocol

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.tree import Tree


class Walker(Protocol):
    def leaves(self, x: Floats) -> Integers:
        """(rows, trees): the node of each tree in which each row ends."""

    def total(self, x: Floats) -> Floats:
        """(rows, width): the weighted leaf values, added in the order of the trees."""


class ArrayWalker:
    """Walks with numpy alone, so that nothing waits for a compiler."""

    def __init__(self, trees: tuple[Tree, ...], weights: Floats) -> None:
        self._trees = trees
        self._weights = weights

    def leaves(self, x: Floats) -> Integers:
        return np.column_stack([tree.leaves(x) for tree in self._trees])

    def total(self, x: Floats) -> Floats:
        total = np.zeros((len(x), self._trees[0].value.shape[1]))
        for tree, weight in zip(self._trees, self._weights, strict=True):
            total += weight * tree.value[tree.leaves(x)]
        return total


def make_walker(trees: tuple[Tree, ...], weights: Floats) -> Walker:
    return ArrayWalker(trees, weights)
