"""From the trees' weighted sum to a prediction, with calibration and prior correction."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.arrays import Floats

Scale = Literal["value", "probability", "log-odds"]


@dataclass(frozen=True)
class Link:
    """`scale` says what the trees add up to. A "value" is the prediction itself.

    Otherwise the sum gives each class a share q: as it is (kept within 0 and 1), or by softmax.
    A binary sum speaks of the event, against 1 - sum, or against log-odds 0. Then

        probability[k] ∝ prior_factors[k] * factors[k] * (q[k] + floor) ** powers[k]

    For two classes that is beta calibration. An empty tuple stands for all ones.
    """

    scale: Scale
    floor: float = 0.0
    powers: tuple[float, ...] = ()
    factors: tuple[float, ...] = ()
    prior_factors: tuple[float, ...] = ()

    def __call__(self, total: Floats) -> Floats:
        """(rows, width) sums to (rows, classes) probabilities, or to (rows, 1) values."""
        if self.scale == "value":
            return total
        shares = self._shares(total)
        if not (self.floor or self.powers or self.factors or self.prior_factors):
            return shares
        shares = shares + self.floor
        if self.powers:
            shares = shares ** np.array(self.powers)
        for factors in (self.factors, self.prior_factors):
            if factors:
                shares = shares * np.array(factors)
        return _normalised(shares)

    def _shares(self, total: Floats) -> Floats:
        binary = total.shape[1] == 1
        if self.scale == "probability":
            shares = np.clip(total, 0.0, 1.0)
            return np.hstack([1.0 - shares, shares]) if binary else shares
        logits = np.hstack([np.zeros_like(total), total]) if binary else total
        return _normalised(np.exp(logits - logits.max(axis=1, keepdims=True)))


def _normalised(shares: Floats) -> Floats:
    # Column by column: numpy's own sum adds in an order that depends on the batch's shape.
    total = sum(shares.T[1:], shares[:, 0])
    return shares / total[:, np.newaxis]


def prior_factors(sample_shares: Floats, event_prior: float) -> tuple[float, ...]:
    """Population share over sample share, by class. Other classes keep their proportions."""
    event_share = float(sample_shares[-1])
    others = (1 - event_prior) / (1 - event_share)
    return (*[others] * (len(sample_shares) - 1), event_prior / event_share)


def matching_cutoff(link: Link) -> float:
    """The corrected event probability that matches one half on the oversampled rows."""
    if not link.prior_factors:
        return 0.5
    return link.prior_factors[-1] / (link.prior_factors[-1] + link.prior_factors[0])
