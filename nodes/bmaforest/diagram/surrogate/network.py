"""A trained surrogate as plain arrays, which need no torch to be read."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.diagram.tree.fit_statistics import Assessment


@dataclass(frozen=True, eq=False)
class Network:
    """One hidden layer of tanh units.

    hidden_weights: (design columns, units). output_weights: (units, width).
    training_curve, validation_curve: the mean loss at each check, up to the stop.
    best_check: the check whose weights were kept.
    """

    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats
    training_curve: Floats
    validation_curve: Floats
    best_check: int

    @property
    def hidden_nodes(self) -> int:
        return len(self.hidden_bias)

    @property
    def parameters(self) -> int:
        """K in the SBC: every weight and bias."""
        parts = (self.hidden_weights, self.hidden_bias, self.output_weights, self.output_bias)
        return sum(part.size for part in parts)

    def outputs(self, design: Floats) -> Floats:
        """(rows, width): log-odds, or the interval target's value."""
        hidden = self.hidden_weights.T @ design.T
        hidden += self.hidden_bias[:, np.newaxis]
        outputs: Floats = np.tanh(hidden, out=hidden).T @ self.output_weights + self.output_bias
        return outputs


@dataclass(frozen=True, eq=False)
class OwnNetwork:
    """A module that the user's function built. `weights` holds its trained parameters, by name."""

    hidden_nodes: int
    weights: Mapping[str, Floats]
    training_curve: Floats
    validation_curve: Floats
    best_check: int

    @property
    def parameters(self) -> int:
        return sum(part.size for part in self.weights.values())


@dataclass(frozen=True, eq=False)
class Candidate:
    network: Network | OwnNetwork
    training: Assessment

    @property
    def sbc(self) -> float:
        return self.training.sbc(self.network.parameters)


@dataclass(frozen=True, eq=False)
class Search:
    """Every hidden size and restart tried in one branch, and how their inputs were scaled."""

    branch: int
    candidates: tuple[Candidate, ...]
    input_names: tuple[str, ...]
    centres: Floats
    scales: Floats
    steps_per_check: int
