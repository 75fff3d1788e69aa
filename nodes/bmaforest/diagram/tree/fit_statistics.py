"""The fit statistics by which a tree and a network are compared, and from which SBC follows."""

import math
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.statistics import metrics
from bmaforest.statistics.ranking import Ranking
from bmaforest.tables.dataset import Dataset

FALSE_POSITIVE_RATES = np.linspace(0.0, 1.0, 101)


@dataclass(frozen=True, eq=False)
class Assessment:
    """rows: the sum of the frequencies.
    deviance: -2 ln L; for an interval target, Gaussian at the variance's best estimate.
    sse: summed over every class, both of a binary target's included, as in the paper's Table 4.
    roc: true positive rates at FALSE_POSITIVE_RATES; past two classes, the classes' mean.
    For an interval target, `misclassification` and `roc` are None.
    """

    rows: float
    deviance: float
    sse: float
    misclassification: float | None = None
    roc: Floats | None = None

    def sbc(self, parameters: float) -> float:
        """Schwarz's Bayesian criterion: -2 ln L + K ln n."""
        return self.deviance + parameters * math.log(self.rows)


def assess(data: Dataset, predicted: Floats) -> Assessment:
    y, weight, task = data.y, data.weight, data.schema.target.task
    rows = float(weight.sum())
    sse = metrics.squared_error(y, predicted, weight)
    if task == "regression":
        variance = max(sse / rows, np.finfo(np.float64).tiny)
        return Assessment(rows, rows * (math.log(2 * math.pi * variance) + 1), sse)
    levels = [1] if task == "binary" else range(predicted.shape[1])
    return Assessment(
        rows,
        deviance=2 * rows * metrics.log_loss(y, predicted, weight),
        sse=2 * sse if task == "binary" else sse,
        misclassification=metrics.misclassification(y, predicted, weight),
        roc=np.mean([_roc(data, level, predicted[:, level]) for level in levels], axis=0),
    )


def _roc(data: Dataset, level: int, probability: Floats) -> Floats:
    is_level = data.y == level
    if is_level.all() or not is_level.any():
        return FALSE_POSITIVE_RATES
    false, true = Ranking.of(is_level, probability, data.weight).roc()
    return np.interp(FALSE_POSITIVE_RATES, false[:, 0], true[:, 0])
