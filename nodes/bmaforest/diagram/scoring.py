"""The scoring box: every weighting's predictions and metrics on every partition."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats
from bmaforest.diagram.fit import Fit
from bmaforest.model.forest import Forest
from bmaforest.settings import Settings
from bmaforest.statistics.metrics import measure
from bmaforest.statistics.priors import prior_factors, row_factors
from bmaforest.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Scoring:
    """Rows are those that the method saw, followed by the test rows.

    forests: by weighting, corrected for the prior if there is one.
    weight: as `Dataset.weight`; under a prior, rescaled by class to describe the population.
    partitions: "train", "validation", "test" and "all", those that have rows.
    metrics: by weighting, then partition, then name.
    """

    forests: Mapping[str, Forest]
    y: Floats
    weight: Floats
    partitions: Mapping[str, Flags]
    predictions: Mapping[str, Floats]
    metrics: Mapping[str, Mapping[str, Mapping[str, float]]]

    @property
    def table(self) -> pd.DataFrame:
        """The metrics, with a row for each weighting and partition."""
        rows = {
            (weighting, partition): figures
            for weighting, by_partition in self.metrics.items()
            for partition, figures in by_partition.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["weighting", "partition"])


def score_forest(fit: Fit, data: Dataset, test: Dataset | None, settings: Settings) -> Scoring:
    """Measure every weighting of the fit on `data`, which it learned from, and on `test`."""
    forests = {name: corrected(forest, data, settings) for name, forest in fit.forests.items()}
    parts = [data] if test is None else [data, test]
    y = np.concatenate([part.y for part in parts])
    weight = np.concatenate([part.weight for part in parts])
    weight = weight * row_factors(y, forests[fit.weighting].link.prior_factors)
    partitions = _partitions(fit, len(data), len(y))
    predictions = {
        name: np.concatenate([forest.predict(part.x) for part in parts])
        for name, forest in forests.items()
    }
    metrics = {
        name: {
            partition: measure(y[rows], predicted[rows], weight[rows])
            for partition, rows in partitions.items()
        }
        for name, predicted in predictions.items()
    }
    return Scoring(forests, y, weight, partitions, predictions, metrics)


def corrected(forest: Forest, data: Dataset, settings: Settings) -> Forest:
    """The forest with its probabilities moved from the sample's event rate to the prior, once."""
    if settings.prior is None or forest.link.prior_factors:
        return forest
    shares = np.bincount(data.y.astype(np.intp), data.weight) / data.weight.sum()
    link = replace(forest.link, prior_factors=prior_factors(shares, settings.prior))
    return replace(forest, link=link)


def _partitions(fit: Fit, seen: int, rows: int) -> dict[str, Flags]:
    test = np.arange(rows) >= seen
    validation = np.zeros(rows, dtype=np.bool_)
    if fit.validation is not None:
        validation[:seen] = fit.validation
    partitions = {
        "train": ~validation & ~test,
        "validation": validation,
        "test": test,
        "all": np.ones(rows, dtype=np.bool_),
    }
    return {name: members for name, members in partitions.items() if members.any()}
