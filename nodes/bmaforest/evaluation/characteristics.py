"""Whether each characteristic of a card repeats the others, and whether it adds to them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, expit

from bmaforest.arrays import Floats
from bmaforest.model.contents import Contents
from bmaforest.tables.dataset import Dataset

_MOST_ROWS = 200_000
_NEWTON_STEPS, _RIDGE = 25, 1e-6


@dataclass(frozen=True)
class CharacteristicTest:
    """inputs: as in `Characteristic`. vif: the variance inflation factor of its points.

    chi_square: Wald's, of its points in a logistic regression on all the characteristics' points.
    p_value: with a degree of freedom for each row but one, since the points were fitted too.
    """

    inputs: tuple[int, ...]
    vif: float
    chi_square: float
    p_value: float


def characteristic_tests(model: Contents, data: Dataset) -> list[CharacteristicTest]:
    """On the training rows. A model without a card has none."""
    if (card := model.card) is None:
        return []
    if len(data) > _MOST_ROWS:
        data = data.take(np.linspace(0, len(data) - 1, _MOST_ROWS).astype(np.intp))
    weights, points = data.weighing, card.points_of(data.schema, data.x).astype(np.float64)
    if not len(varying := np.flatnonzero(np.ptp(points, axis=0))):
        return []
    x = points[:, varying] - np.average(points[:, varying], axis=0, weights=weights.size)
    x /= np.sqrt(np.average(np.square(x), axis=0, weights=weights.size))
    correlation = (x.T * weights.size) @ x / weights.size.sum()
    vifs = np.diag(np.linalg.inv(correlation + 1e-9 * np.eye(len(varying))))
    tests = []
    for at, vif, wald in zip(varying, vifs, _wald(x, data), strict=True):
        one = card.characteristics[at]
        p_value = float(chdtrc(len(one.attributes) - 1, wald))
        tests.append(CharacteristicTest(one.inputs, float(vif), float(wald), p_value))
    return tests


def _wald(x: Floats, data: Dataset) -> Floats:
    """With the sandwich estimate of variance where weights or shared IDs call for it."""
    weights, design = data.weighing, np.column_stack([np.ones(len(x)), x])
    slopes, ridge = np.zeros(design.shape[1]), _RIDGE * np.eye(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = expit(design @ slopes)
        inverse = np.linalg.inv(
            (design.T * (weights.size * chance * (1 - chance))) @ design + ridge
        )
        step = inverse @ (design.T @ (weights.size * (data.y - chance)))
        slopes += step
        if np.abs(step).max() < 1e-6:
            break
    covariance = inverse
    if data.group is not None or not np.array_equal(weights.size, weights.variance):
        scores = design * (data.y - chance)[:, np.newaxis]
        if data.group is None:
            meat = (scores.T * weights.variance) @ scores
        else:
            group = np.unique(data.group, return_inverse=True)[1]
            sums = np.array([np.bincount(group, weights.size * part) for part in scores.T])
            meat = sums @ sums.T
        covariance = inverse @ meat @ inverse
    wald: Floats = (np.square(slopes) / np.diag(covariance))[1:]
    return wald
