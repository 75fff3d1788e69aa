"""The loss of a sum of trees, and its derivatives: Gaussian, Bernoulli or multinomial.

Totals and outcomes are (rows, width). Classes add up in log-odds, as in `model.link`.
"""

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.tables.schema import Task

# Keeps a Newton step finite where a row is already predicted with certainty.
_LEAST_CURVATURE = 1e-5


def centre_and_spread(y: Floats, weight: Floats) -> tuple[float, float]:
    """What standardises an interval target, also one whose squares would overflow."""
    if y.min() == y.max():
        return float(y[0]), 1.0
    centre = float(np.average(y, weights=weight))
    largest = np.abs(y - centre).max()
    variance = np.average(np.square((y - centre) / largest), weights=weight)
    return centre, float(largest * np.sqrt(variance)) or 1.0


def starting_total(task: Task, outcomes: Floats, weight: Floats) -> Floats:
    """(width,): the best constant. Half a row is added to each class, so that it is finite."""
    sums: Floats = weight @ outcomes
    if task == "regression":
        return sums / weight.sum()
    if task == "binary":
        return np.log(sums + 0.5) - np.log(np.maximum(weight.sum() - sums, 0.0) + 0.5)
    return np.log((sums + 0.5) / (weight.sum() + 0.5 * len(sums)))


def expected(task: Task, total: Floats) -> Floats:
    if task == "regression":
        return total
    if task == "binary":
        return 1 / (1 + np.exp(np.minimum(-total, 700.0)))
    odds = np.exp(total - total.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def newton_terms(task: Task, total: Floats, outcomes: Floats) -> tuple[Floats, Floats]:
    """Each row's residual, which is minus the loss's slope, and the curvature of each part."""
    mean = expected(task, total)
    if task == "regression":
        return outcomes - mean, np.ones_like(mean)
    return outcomes - mean, mean * (1 - mean) + _LEAST_CURVATURE


def row_losses(task: Task, total: Floats, outcomes: Floats) -> Floats:
    """Log loss, or half the squared error."""
    if task == "regression":
        return np.square(outcomes - total)[:, 0] / 2
    if task == "binary":
        odds = total[:, 0]
        return np.log1p(np.exp(-np.abs(odds))) + np.maximum(odds, 0.0) - outcomes[:, 0] * odds
    below = total - total.max(axis=1, keepdims=True)
    return np.asarray(np.log(np.exp(below).sum(axis=1)) - (outcomes * below).sum(axis=1))
