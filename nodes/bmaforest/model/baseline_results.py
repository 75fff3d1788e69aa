"""How a score fared against known outcomes, in the baseline and in a period alike."""

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.baseline import Results, results_fit
from bmaforest.model.incumbent import Incumbent
from bmaforest.statistics.paired import Pair, paired_auc, paired_rmse
from bmaforest.statistics.ranking import Ranking
from bmaforest.statistics.stability import ranges
from bmaforest.statistics.weights import Weights
from bmaforest.tables.schema import Target


def outcome_of(target: Target, y: Floats, score: int) -> Floats:
    """What the score at this position predicts: the target's value, or whether it is the class."""
    return (y == score).astype(np.float64) if target.task == "multiclass" else y


@np.errstate(over="ignore", invalid="ignore")
def measure_results(
    target: Target, outcome: Floats, score: Floats, weights: Weights, edges: tuple[float, ...]
) -> Results | None:
    """None if the errors are too large for floating point."""
    share = weights.size / weights.size.sum()
    errors = np.square(outcome - score)
    squared_error = _mean(errors, share)
    error_variance = _mean(errors, weights.variance / weights.size.sum() ** 2)
    events = others = 0.0
    if target.classes:
        events, others = weights.take(outcome == 1).rows, weights.take(outcome == 0).rows
    area = None
    if events and others:
        area = min(float(Ranking.of(outcome == 1, score, share).roc_index()[0]), 1.0)
    bands = ranges(edges, score)
    results = Results(
        rows=weights.rows,
        events=events,
        others=others,
        error_rows=squared_error / error_variance if error_variance > 0 else weights.rows,
        observed=_mean(outcome, share),
        predicted=_mean(score, share),
        squared_error=squared_error,
        error_spread=_mean(np.square(errors - squared_error), share) ** 0.5,
        auc=area,
        band_observed=_band_means(bands, outcome, share, len(edges) + 1),
        band_predicted=_band_means(bands, score, share, len(edges) + 1),
    )
    return results if results_fit(results, len(edges) + 1) else None


def _mean(values: Floats, share: Floats) -> float:
    # Not a dot product: BLAS rounds by the number of its threads, and the model file must not.
    return float((values * share).sum())


def _band_means(bands: Integers, values: Floats, share: Floats, count: int) -> tuple[float, ...]:
    totals = np.bincount(bands, share, count)
    sums = np.bincount(bands, share * values, count)
    return tuple((sums / np.where(totals > 0, totals, 1.0)).tolist())


@np.errstate(over="ignore", invalid="ignore")
def paired_accuracy(
    incumbent: Incumbent, y: Floats, ours: Floats, theirs: Floats, weights: Weights
) -> Pair | None:
    """The model's AUC or RMSE against the incumbent's, on the same rows."""
    if incumbent.kind != "quantity":
        return paired_auc(y == 1, ours, theirs, weights)
    pair = paired_rmse(y, ours, theirs, weights)
    return pair if np.isfinite(pair.difference) else None
