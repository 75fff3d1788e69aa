"""Two scores on the same rows: each one's accuracy, and an interval for the difference."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.statistics.two_samples import FEWEST_ROWS
from bmaforest.statistics.weights import Weights

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Pair:
    """low, high: the 95% interval of `first` less `second`; NaN if the rows are too few."""

    first: float
    second: float
    low: float
    high: float

    @property
    def difference(self) -> float:
        return self.first - self.second


def paired_interval(
    differences: Floats, weight: Floats, units: Integers
) -> tuple[float, float, float]:
    """The weighted mean and its t interval. Rows of one unit count as one observation."""
    mean = float(np.average(differences, weights=weight))
    unit = np.unique(units, return_inverse=True)[1]
    totals = np.bincount(unit, weight / weight.sum() * (differences - mean))
    count = len(totals)
    error = np.sqrt(count / (count - 1) * np.square(totals).sum())
    margin = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * error)
    return mean, mean - margin, mean + margin


def paired_auc(is_event: Flags, first: Floats, second: Floats, weights: Weights) -> Pair | None:
    """DeLong's method, with weights. None without both outcomes."""
    if is_event.all() or not is_event.any():
        return None
    ours, theirs = (_placements(is_event, score, weights.size) for score in (first, second))
    sides = [(weights.take(rows), (ours - theirs)[rows]) for rows in (is_event, ~is_event)]
    areas = [np.average(one[is_event], weights=weights.size[is_event]) for one in (ours, theirs)]
    return _pair(float(areas[0]), float(areas[1]), sides)


def auc_with_error(is_event: Flags, score: Floats, weights: Weights) -> tuple[float, float]:
    """The AUC and DeLong's standard error. NaN without two rows of each outcome."""
    sides = [weights.take(rows) for rows in (is_event, ~is_event)]
    if min(side.rows for side in sides) < 2:
        return math.nan, math.nan
    placed = _placements(is_event, score, weights.size)
    samples = [(sides[0], placed[is_event]), (sides[1], placed[~is_event])]
    return float(np.average(placed[is_event], weights=sides[0].size)), _error(samples)


def paired_rmse(y: Floats, first: Floats, second: Floats, weights: Weights) -> Pair:
    """The interval is the delta method's, from each row's two squared errors."""
    errors = np.square([y - first, y - second])
    roots = np.sqrt(np.average(errors, axis=1, weights=weights.size))
    slopes = np.divide([0.5, -0.5], roots, out=np.zeros(2), where=roots > 0)
    return _pair(float(roots[0]), float(roots[1]), [(weights, slopes @ errors)])


def _placements(is_event: Flags, score: Floats, weight: Floats) -> Floats:
    """By row, the share of the other outcome that it is rightly ranked against. A tie is half."""
    place = np.unique(score, return_inverse=True)[1]
    events, others = (np.bincount(place, weight * rows) for rows in (is_event, ~is_event))
    below = [(np.cumsum(one) - one / 2) / one.sum() for one in (events, others)]
    return np.where(is_event, below[1][place], 1 - below[0][place])


def _pair(first: float, second: float, samples: list[tuple[Weights, Floats]]) -> Pair:
    """The difference varies as the sum of these independent samples' means does."""
    if (fewest := min(weights.rows for weights, _ in samples)) < FEWEST_ROWS:
        return Pair(first, second, math.nan, math.nan)
    margin = float(stdtrit(fewest - 1, 0.975)) * _error(samples)
    return Pair(first, second, first - second - margin, first - second + margin)


def _error(samples: list[tuple[Weights, Floats]]) -> float:
    variance = 0.0
    for weights, values in samples:
        spread = weights.variance @ np.square(values - np.average(values, weights=weights.size))
        variance += spread / weights.size.sum() ** 2 * weights.rows / (weights.rows - 1)
    return math.sqrt(variance)
