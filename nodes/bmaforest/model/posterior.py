"""What a Bayesian forest keeps, beyond its mean, to give intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bmaforest.arrays import Floats
from bmaforest.errors import InputError
from bmaforest.model.forest import Forest


@dataclass(frozen=True, eq=False)
class Posterior:
    """Every field is a numeric array, which is how the model file stores it.

    inclusion: the probability that each input matters.
    spread: (all trees' nodes, rank). The mean's variance is the squared length of the weighted
        sum of the rows of the leaves reached.
    noise: the variance of a new observation about the mean, and its degrees of freedom.
    """

    inclusion: Floats
    spread: Floats
    noise: Floats

    def interval(self, forest: Forest, x: Floats, level: float, *, new_row: bool) -> Floats:
        """(rows, 2): limits for a new observation, or else for the mean."""
        leaves = forest.leaves(x)
        deviation = np.zeros((len(x), self.spread.shape[1]))
        first_node = 0
        for index, tree in enumerate(forest.trees):
            deviation += forest.weights[index] * self.spread[first_node + leaves[:, index]]
            first_node += len(tree.feature)
        variance = np.square(deviation).sum(axis=1) + new_row * self.noise[0]
        half_width = stdtrit(self.noise[1], (1 + level) / 2) * np.sqrt(variance)
        limits: Floats = forest.predict(x) + np.outer(half_width, [-1.0, 1.0])
        return limits

    def check(self, forest: Forest, inputs: int) -> None:
        """Refuse arrays that do not fit this forest."""
        nodes = sum(len(tree.feature) for tree in forest.trees)
        shapes = (self.inclusion.shape, self.spread.shape[:-1], self.noise.shape)
        if shapes != ((inputs,), (nodes,), (2,)):
            raise InputError("its posterior does not match its trees")
