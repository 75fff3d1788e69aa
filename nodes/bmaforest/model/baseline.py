"""What the training population looked like, frozen in the model for monitoring.

Plain values and dataclasses only: the model file stores this as JSON.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from bmaforest.errors import InputError
from bmaforest.tables.schema import Input, Schema

ScoredRows = Literal["test", "out-of-bag", "validation", "training"]
# The bins describe a sample of at most this many rows, which adds about 0.0004 to a PSI.
MAX_ROWS = 25_000
COMMON_SHARE = 0.01


@dataclass(frozen=True)
class Limits:
    """What all the training rows say of an input, to tell a broken feed by.

    low, high: a value below the one or above the other is far outside the training range.
    training: the least and the greatest value. All three are None for levels; dates count days.
    tolerance: if the limits are only estimates, the share of clean rows that may break them.
        Such limits judge a batch, and never mark a single row.
    """

    never_missing: bool
    low: float | None = None
    high: float | None = None
    training: tuple[float, float] | None = None
    tolerance: float = 0.0

    def holds(self, value: float) -> bool:
        return (self.low is None or value >= self.low) and (self.high is None or value <= self.high)


@dataclass(frozen=True)
class InputBins:
    """One input's distribution. `source` is its position in `schema.inputs`.

    A number has a range up to and including each edge, and one above the last. A column of
    levels has a bin for each, and one for pooled and unseen levels. Either is followed by a bin
    for each special code, and last by the bin of missing values.

    common: the numbers that each hold at least COMMON_SHARE of the rows; None if not known.
    """

    source: int
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    limits: Limits | None = None
    common: tuple[float, ...] | None = ()

    def has_scale(self, column: Input) -> bool:
        """Two edges are a single heavy value, and a date's 0 is arbitrary."""
        return len(self.edges) > 2 and column.storage != "date"


@dataclass(frozen=True)
class RawColumn:
    """A column that scoring reads and that is no input. Its bins serve to tell a broken feed."""

    column: Input
    bins: InputBins


@dataclass(frozen=True)
class Results:
    """One score against its outcome, which for a class is 1 or 0.

    rows, events, others: how many independent rows all, the 1s and the 0s are worth.
    error_rows: the same for the mean error, to which some rows contribute more than others.
    observed, predicted, squared_error: means.
    error_spread: the standard deviation of the squared errors.
    band_observed, band_predicted: means by range of the score; 0 in an empty range.
    """

    rows: float
    events: float
    others: float
    error_rows: float
    observed: float
    predicted: float
    squared_error: float
    error_spread: float
    auc: float | None
    band_observed: tuple[float, ...]
    band_predicted: tuple[float, ...]


@dataclass(frozen=True)
class ScoreBins:
    """The distribution of the event's probability, of one class's, or of the predicted value."""

    edges: tuple[float, ...]
    shares: tuple[float, ...]
    results: Results | None


@dataclass(frozen=True)
class IncumbentBins:
    """The incumbent score as written: a range for each edge, one above, and rows without a score.

    accuracies: the model's AUC or RMSE, then the incumbent's, on the test rows that have both.
    """

    rows: float
    edges: tuple[float, ...]
    shares: tuple[float, ...]
    accuracies: tuple[float, float] | None


@dataclass(frozen=True)
class Baseline:
    """rows, score_rows: how many independent rows `inputs` and `scores` are worth.
    scores: one for each class of a multiclass target, else one.
    scored_on: the rows that `scores` describe.
    like_fresh_rows: whether the model scores new rows as it scored those.
    scatters: whether those scores spread more widely than new ones, so that their PSI misleads.
    rejects_share: of the population in the bins, the declined applicants. No result counts them.
    """

    rows: float
    inputs: tuple[InputBins, ...]
    score_rows: float
    scores: tuple[ScoreBins, ...]
    scored_on: ScoredRows
    like_fresh_rows: bool
    incumbent: IncumbentBins | None = None
    scatters: bool = False
    rejects_share: float = 0.0
    raw_columns: tuple[RawColumn, ...] = ()

    def check(self, schema: Schema) -> None:
        """Raise an InputError whose text completes "the file is damaged: ..."."""
        sources = [bins.source for bins in self.inputs]
        fits = (
            _positive((self.rows, self.score_rows))
            and 0 <= self.rejects_share < 1
            and _rising((-1, *sources, len(schema.inputs)))
            and all(_input_fits(bins, schema.inputs[bins.source]) for bins in self.inputs)
            and all(_input_fits(raw.bins, raw.column) for raw in self.raw_columns)
            and len(self.scores) == schema.target.width
            and all(map(_score_fits, self.scores))
            and (self.incumbent is None or _incumbent_fits(self.incumbent))
        )
        if not fits:
            raise InputError("its monitoring baseline is wrong")


def bin_count(column: Input, edges: tuple[float, ...]) -> int:
    """How many bins `InputBins` describes."""
    return len(column.levels or edges) + 1 + len(column.special_codes) + 1


def _input_fits(bins: InputBins, column: Input) -> bool:
    return (
        not (column.levels and bins.edges)
        and _rising((-math.inf, *bins.edges, math.inf))
        and _are_shares(bins.shares, bin_count(column, bins.edges))
        and (bins.limits is None or _limits_fit(bins.limits, column))
    )


def _limits_fit(limits: Limits, column: Input) -> bool:
    given = (limits.low, *(limits.training or ()), limits.high)
    numbers = [number for number in given if number is not None]
    if column.levels or (limits.training is None and not limits.tolerance):
        return not numbers
    return all(map(math.isfinite, numbers)) and numbers == sorted(numbers)


def _score_fits(bins: ScoreBins) -> bool:
    bands = len(bins.edges) + 1
    return (
        _rising((-math.inf, *bins.edges, math.inf))
        and _are_shares(bins.shares, bands)
        and (bins.results is None or results_fit(bins.results, bands))
    )


def _incumbent_fits(bins: IncumbentBins) -> bool:
    return (
        _positive((bins.rows,))
        and _rising((-math.inf, *bins.edges, math.inf))
        and _are_shares(bins.shares, len(bins.edges) + 2)
        and all(map(math.isfinite, bins.accuracies or ()))
    )


def results_fit(results: Results, bands: int) -> bool:
    """Whether every figure is finite and possible."""
    sizes = (results.events, results.others, results.squared_error, results.error_spread)
    means = (results.observed, results.predicted, *results.band_observed, *results.band_predicted)
    return (
        _positive((results.rows, results.error_rows))
        and all(0 <= size < math.inf for size in sizes)
        and all(map(math.isfinite, means))
        and len(results.band_observed) == len(results.band_predicted) == bands
        and (
            results.auc is None
            or (0 <= results.auc <= 1 and _positive((results.events, results.others)))
        )
    )


def _are_shares(shares: tuple[float, ...], count: int) -> bool:
    return len(shares) == count and min(shares) >= 0 and abs(sum(shares) - 1) < 1e-6


def _rising(numbers: Iterable[float]) -> bool:
    return all(lower < upper for lower, upper in pairwise(numbers))


def _positive(numbers: Iterable[float]) -> bool:
    return all(0 < number < math.inf for number in numbers)
