"""Weighted trees and their link: prediction = link(bias + sum of weight * leaf value)."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.link import Link
from bmaforest.model.tree import Tree
from bmaforest.model.walker import Walker, make_walker


@dataclass(frozen=True)
class LevelBands:
    """What trees see of a feature that `is_band`. bands: by level, and last for any other value."""

    feature: int
    bands: tuple[int, ...]

    def of(self, positions: Floats) -> Floats:
        return self._table[np.nan_to_num(positions, nan=-1).astype(np.intp)]

    @cached_property
    def _table(self) -> Floats:
        return np.array(self.bands, dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Forest:
    """weights: one per tree. bias: (width,). Rows are encoded as in `Dataset.x`.

    adds_formula: the last columns of the rows hold a formula's results, which join the sums.
    """

    trees: tuple[Tree, ...]
    weights: Floats
    bias: Floats
    link: Link
    level_bands: tuple[LevelBands, ...] = ()
    adds_formula: bool = False

    def banded(self, x: Floats) -> Floats:
        """The rows as the trees split them."""
        x = x.copy("K") if self.level_bands else x
        for table in self.level_bands:
            x[:, table.feature] = table.of(x[:, table.feature])
        return x

    def leaves(self, x: Floats) -> Integers:
        """(rows, trees): the node of each tree in which each row ends."""
        return self._walker.leaves(self.banded(x))

    def sums(self, x: Floats) -> Floats:
        """(rows, width): the weighted leaf values, added in the order of the trees."""
        sums = self._walker.total(self.banded(x))
        return sums + x[:, -len(self.bias) :] if self.adds_formula else sums

    def total(self, x: Floats) -> Floats:
        """(rows, width): the sum on the model's additive scale, before the link."""
        return self.bias + self.sums(x)

    def predict(self, x: Floats) -> Floats:
        """(rows, classes) probabilities with the event last, or (rows, 1) values."""
        return self.link(self.total(x))

    @cached_property
    def features_used(self) -> Integers:
        return np.unique(np.concatenate([tree.features_used() for tree in self.trees]))

    @property
    def effective_trees(self) -> float:
        """How many equally weighted trees would spread the weight as widely."""
        return float(self.weights.sum() ** 2 / np.square(self.weights).sum())

    @cached_property
    def _walker(self) -> Walker:
        return make_walker(self.trees, self.weights)

    def __getstate__(self) -> dict[str, Any]:
        # The walker may hold a second copy of the trees, which need not travel to workers.
        return {field.name: getattr(self, field.name) for field in fields(self)}
