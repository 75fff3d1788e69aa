"""The rows on which a run is judged: the most independent ones that it has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.statistics.calibration import Band, calibration_bands
from bmaforest.statistics.priors import with_prior
from bmaforest.tables.dataset import Dataset
from bmaforest.training.record import TrainingRun

Kind = Literal["test", "validation", "out-of-bag", "training"]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """positions: of these rows among `Scoring`'s.
    weight: as `Scoring.weight`, so corrected for a prior; `data.weight` is not.
    predictions: by weighting, the saved one first.
    odds_factor: by how much the prior multiplied the event's odds.
    """

    kind: Kind
    data: Dataset
    positions: Integers
    weight: Floats
    predictions: Mapping[str, Floats]
    odds_factor: float

    @property
    def predicted(self) -> Floats:
        return next(iter(self.predictions.values()))

    @property
    def outcome(self) -> Floats:
        """1 for the event and 0 otherwise, or the interval target's value."""
        classes = self.data.schema.target.classes
        return np.where(self.data.y == len(classes) - 1, 1.0, 0.0) if classes else self.data.y

    def calibration(self, bands: int, rows: Flags | slice = slice(None)) -> list[Band]:
        """Of the event's probability or of the value, in these rows."""
        return calibration_bands(
            self.outcome[rows],
            self.predicted[rows, -1],
            self.data.weighing.take(rows),
            bands=bands,
            is_probability=bool(self.data.schema.target.classes),
            odds_factor=self.odds_factor,
        )


def held_out(run: TrainingRun) -> HeldOut:
    scoring, fit, data = run.scoring, run.fit, run.intake.data
    source: Mapping[str, Floats] = {
        name: scoring.predictions[name] for name in (fit.weighting, *scoring.predictions)
    }
    kind: Kind
    if run.intake.test is not None:
        kind, rows, data = "test", scoring.partitions["test"], run.intake.test
    elif "validation" in scoring.partitions:
        kind, rows = "validation", scoring.partitions["validation"]
        data = data.take(rows)
    elif (left_out := out_of_bag(run)) is not None:
        kind, rows = "out-of-bag", np.isfinite(left_out.sum(axis=1))
        data, source = data.take(rows), {fit.weighting: left_out}
    else:
        kind, rows = "training", scoring.partitions["all"]
    factors = run.model.forest.link.prior_factors
    return HeldOut(
        kind,
        data,
        np.flatnonzero(rows),
        scoring.weight[rows],
        {name: predicted[rows] for name, predicted in source.items()},
        factors[-1] / factors[0] if factors else 1.0,
    )


def out_of_bag(run: TrainingRun) -> Floats | None:
    """The method's predictions for its own rows that did not learn from them, if it has any."""
    predicted = run.fit.out_of_bag
    if predicted is None or not np.isfinite(predicted).any():
        return None
    return with_prior(predicted, run.model.forest.link.prior_factors)


def table_positions(run: TrainingRun) -> Integers:
    """For each of `Scoring`'s rows, its position in `Intake.frame`."""
    return np.argsort(run.intake.is_test, kind="stable")
