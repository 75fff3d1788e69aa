"""Freezing the training population's bins and results in a baseline."""

from bmaforest.fit import Fit
from bmaforest.model.baseline import Baseline
from bmaforest.model.forest import Forest
from bmaforest.tables.dataset import Dataset


def freeze_baseline(forest: Forest, fit: Fit, data: Dataset, test: Dataset | None) -> Baseline:
    """`forest` is the one that is saved, prior correction included."""
    return Baseline(float(data.weight.sum()))
