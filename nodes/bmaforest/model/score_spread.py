"""How a model's probabilities are spread over some rows, without the rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from bmaforest.arrays import Floats

_STEP = 0.04
# The log-odds that stand for a probability of exactly 0 or 1, which no calibration moves.
CERTAIN = 1e6


def log_odds_of(probability: Floats) -> Floats:
    return np.asarray(np.clip(logit(probability), -CERTAIN, CERTAIN))


@dataclass(frozen=True)
class ScoreSpread:
    """Rising log-odds of the event, each with its share of the rows.

    like_fresh_rows: false if the model knows these rows so well that new ones spread less widely.
    """

    log_odds: tuple[float, ...]
    shares: tuple[float, ...]
    like_fresh_rows: bool = True

    @classmethod
    def of(cls, probability: Floats, weight: Floats, like_fresh_rows: bool = True) -> Self:
        """Two-point Gaussian quadrature in each narrow range keeps a mean to about nine digits."""
        values, weight = log_odds_of(probability[weight > 0]), weight[weight > 0]
        # Beyond ±30 a probability is too near 0 or 1 to matter, and ranges may be wider.
        keys = np.where(np.abs(values) < 30, values / _STEP, np.sign(values) * 750 + values)
        _, ranges = np.unique(np.floor(keys), return_inverse=True)
        total = np.bincount(ranges, weight)
        mean = np.bincount(ranges, weight * values) / total
        second, third = (
            np.bincount(ranges, weight * (values - mean[ranges]) ** power) / total
            for power in (2, 3)
        )
        is_one_value = second < 1e-18
        middle = third / np.where(is_one_value, 1, 2 * second)
        reach = np.sqrt(np.where(is_one_value, 1, middle**2 + second))
        upper_share = np.where(is_one_value, 0, (reach - middle) / (2 * reach))
        lower = mean + np.where(is_one_value, 0, middle - reach)
        nodes = np.column_stack([lower, mean + middle + reach]).ravel()
        shares = (np.column_stack([1 - upper_share, upper_share]) * total[:, np.newaxis]).ravel()
        nodes, shares = nodes[shares > 0], shares[shares > 0] / total.sum()
        return cls(tuple(nodes.tolist()), tuple(shares.tolist()), like_fresh_rows)

    @property
    def probabilities(self) -> Floats:
        return np.asarray(expit(self.log_odds))

    @property
    def mean(self) -> float:
        return float(np.sum(self.probabilities * self.shares))
