"""How good predictions are. A row of weight k counts as k rows.

`y` and `predicted` are as in `Dataset.y` and `Forest.predict`: one column means regression.
"""

import numpy as np
from sklearn.metrics import roc_auc_score

from bmaforest.arrays import Floats

# A pure leaf says 0; one miss there should cost a lot, but not everything.
SMALLEST_PROBABILITY = 1e-15


def measure(y: Floats, predicted: Floats, weight: Floats) -> dict[str, float]:
    """The figures of `summary.json`. One that these rows cannot give is NaN."""
    sse = squared_error(y, predicted, weight)
    if predicted.shape[1] > 1:
        return {
            "auc": auc(y, predicted, weight),
            "misclassification": misclassification(y, predicted, weight),
            "sse": sse,
            "log_loss": log_loss(y, predicted, weight),
        }
    spread = float(weight @ np.square(y - np.average(y, weights=weight)))
    return {
        "sse": sse,
        "rmse": float(np.sqrt(sse / weight.sum())),
        "mae": float(np.average(np.abs(y - predicted[:, 0]), weights=weight)),
        "r2": 1 - sse / spread if spread > 0 else np.nan,
    }


def auc(y: Floats, predicted: Floats, weight: Floats) -> float:
    """Area under the ROC curve; past two classes, its mean over each class against the rest."""
    classes = predicted.shape[1]
    areas = [
        roc_auc_score(y == level, predicted[:, level], sample_weight=weight)
        for level in ([1] if classes == 2 else range(classes))
        if 0 < np.count_nonzero(y == level) < len(y)
    ]
    return float(np.mean(areas)) if areas else np.nan


def misclassification(y: Floats, predicted: Floats, weight: Floats) -> float:
    return float(np.average(predicted.argmax(axis=1) != y, weights=weight))


def squared_error(y: Floats, predicted: Floats, weight: Floats) -> float:
    """Sum of squared errors: of the event's probability, of every class's, or of the value."""
    return float((weight * squared_errors(y, predicted)).sum())


def squared_errors(y: Floats, predicted: Floats) -> Floats:
    """The same, row by row."""
    if predicted.shape[1] <= 2:
        return np.square(y - predicted[:, -1])
    errors: Floats = np.square(np.equal.outer(y, np.arange(predicted.shape[1])) - predicted)
    return errors.sum(axis=1)


def mean_squared_errors(y: Floats, predicted: Floats) -> Floats:
    """Row by row, the terms of the ASE. As in SAS, a class target's is a mean over its classes."""
    classes = predicted.shape[1]
    return squared_errors(y, predicted) / (classes if classes > 2 else 1)


def log_loss(y: Floats, predicted: Floats, weight: Floats) -> float:
    return float(np.average(losses(y, predicted), weights=weight))


def losses(y: Floats, predicted: Floats) -> Floats:
    """Row by row, what models are compared on: log loss for classes, else squared error."""
    if predicted.shape[1] == 1:
        return squared_errors(y, predicted)
    given = predicted[np.arange(len(y)), y.astype(np.intp)]
    return -np.log(np.maximum(given, SMALLEST_PROBABILITY))
