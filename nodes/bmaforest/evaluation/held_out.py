"""The rows on which a model is judged, with its predictions for them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.model.card import Card
from bmaforest.statistics.bootstrap import Resampled, bootstrap
from bmaforest.statistics.calibration import Band, calibration_bands, compare
from bmaforest.statistics.priors import with_prior
from bmaforest.statistics.seeds import stream
from bmaforest.statistics.weights import Weights
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.table import Table
from bmaforest.training.record import TrainingRun

Kind = Literal["test", "validation", "out-of-bag", "training"]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """source: names the table for people. table: these rows' cells, as they were read.
    weight: corrected for a prior, so that it describes the population; `data.weight` is not.
    predictions: by weighting, the saved one first.
    odds_factor: by how much the prior multiplied the event's odds.
    """

    source: str
    kind: Kind
    data: Dataset
    table: Table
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

    @property
    def units(self) -> Integers:
        """Equal for rows that are not independent, such as those that share an ID."""
        return np.arange(len(self.data)) if self.data.group is None else self.data.group

    @property
    def population(self) -> Weights:
        """`weight`, as a test or an interval must read it."""
        return self.data.weighing.rescaled(self.weight / self.data.weight)

    def points(self, card: Card) -> Integers:
        """Each row's total, rounded down: it reaches a whole number when its own points do."""
        if self.kind == "out-of-bag":
            # Each of these rows was scored by the card of its own fold.
            others, events = np.log(np.maximum(self.predicted, np.finfo(np.float64).tiny)).T
            return np.rint(card.scaling.points(events - others)).astype(np.int64)
        totals = card.points_of(self.data.schema, self.data.x).sum(axis=1) + card.base_points
        return np.floor(totals + 1e-9).astype(np.int64)

    def mean_outcome(self, rows: Flags) -> Band:
        """With the interval of the mean itself. That of `calibration` is the errors'."""
        if self.data.schema.target.classes:
            return self.calibration(1, rows)[0]
        outcome = self.outcome[rows]
        weights = self.data.weighing.take(rows)
        return compare(outcome, np.zeros(len(outcome)), weights, is_probability=False)

    def bootstrap(
        self, predictions: Mapping[str, Floats], seed: int
    ) -> dict[str, dict[str, Resampled]]:
        """Each model's statistics on the same resamples of these rows."""
        return bootstrap(
            self.data.y,
            predictions,
            self.weight,
            cases=self.data.weighing.cases,
            group=self.data.group,
            random=stream(seed, "bootstrap"),
        )

    def take(self, rows: Flags) -> "HeldOut":
        return replace(
            self,
            data=self.data.take(rows),
            table=self.table.take(rows),
            weight=self.weight[rows],
            predictions={name: values[rows] for name, values in self.predictions.items()},
        )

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
    """The most independent rows that a training run has."""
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
        run.source,
        kind,
        data,
        run.intake.table.take(table_positions(run)[rows]),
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
