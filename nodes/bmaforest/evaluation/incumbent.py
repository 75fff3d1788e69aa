"""The model against the score that is in use today, on the held-out rows that have both."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from bmaforest.arrays import Floats
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.measures import OF_RANKING, Measure
from bmaforest.model.incumbent import Incumbent
from bmaforest.statistics.bootstrap import Estimate
from bmaforest.statistics.metrics import measure
from bmaforest.statistics.ranking import among_lowest

APPROVAL_RATES = (0.5, 0.6, 0.7, 0.8, 0.9)
SELECTION_RATES = (0.1, 0.2, 0.3, 0.4, 0.5)


@dataclass(frozen=True)
class Paired:
    """difference: the model's figure less the incumbent's, on the same resamples."""

    model: Estimate
    incumbent: Estimate
    difference: Estimate


@dataclass(frozen=True)
class SwapSet:
    """Each score approves this share of the rows, those least likely to be events.

    Where the event is wanted, it selects the most likely.
    swapped: the share that only the model approves, and so the share that only the incumbent does.
    """

    approval_rate: float
    swapped: float
    swap_in_event_rate: float
    swap_out_event_rate: float
    model_event_rate: float
    incumbent_event_rate: float


@dataclass(frozen=True)
class AgainstIncumbent:
    """metrics: the incumbent's, named as a run's own.
    mean_gap, largest_gap: between the two predictions of a row; NaN against points.
    """

    incumbent: Incumbent
    rows: int
    rows_without_score: int
    measures: Mapping[str, Paired]
    metrics: Mapping[str, float]
    swap_sets: list[SwapSet]
    rank_correlation: float
    mean_gap: float
    largest_gap: float


def against_incumbent(
    incumbent: Incumbent | None, rows: HeldOut, shown: Sequence[Measure], seed: int
) -> AgainstIncumbent | None:
    """None if there is no incumbent, or if it scores none of these rows."""
    if incumbent is None:
        return None
    theirs = _as_predictions(incumbent, incumbent.read(rows.table, rows.data.schema))
    known = np.isfinite(theirs[:, 0])
    if not known.any():
        return None
    both, theirs, is_points = rows.take(known), theirs[known], incumbent.kind == "points"
    data, weight, ours = both.data, both.weight, both.predicted
    found = both.bootstrap({"ours": ours, "theirs": theirs}, seed)
    metrics = measure(data.y, theirs, weight)
    paired = {}
    for one in shown:
        if one.key in OF_RANKING or not is_points:
            new, old = found["ours"][one.key], found["theirs"][one.key]
            ends = one.least, one.most
            paired[one.key] = Paired(
                new.estimate(*ends), old.estimate(*ends), (new - old).estimate()
            )
    new_score, old_score = ours[:, -1], theirs[:, -1]
    rates, sign = APPROVAL_RATES if data.schema.target.classes else (), 1
    if data.schema.target.event_is == "wanted":
        rates, sign = SELECTION_RATES, -1
    have_one_scale = not all(key in OF_RANKING for key in paired)
    gaps = np.abs(new_score - old_score) if have_one_scale else np.full(len(data), np.nan)
    both_vary = np.ptp(new_score) > 0 and np.ptp(old_score) > 0
    return AgainstIncumbent(
        incumbent,
        len(data),
        len(known) - len(data),
        paired,
        {key: value for key, value in metrics.items() if key in OF_RANKING or not is_points},
        [swap_set(data.y, sign * new_score, sign * old_score, weight, rate) for rate in rates],
        float(spearmanr(new_score, old_score).statistic) if both_vary else np.nan,
        float(np.average(gaps, weights=weight)),
        float(gaps.max()),
    )


def swap_set(y: Floats, ours: Floats, theirs: Floats, weight: Floats, rate: float) -> SwapSet:
    new, old = (weight * among_lowest(score, weight, rate) for score in (ours, theirs))
    swapped_in, swapped_out = np.maximum(new - old, 0), np.maximum(old - new, 0)
    least = 1e-9 * weight.sum()
    event_rates = (
        float(rows @ y / rows.sum()) if rows.sum() > least else np.nan
        for rows in (swapped_in, swapped_out, new, old)
    )
    return SwapSet(rate, float(swapped_in.sum() / weight.sum()), *event_rates)


def _as_predictions(incumbent: Incumbent, score: Floats) -> Floats:
    """Shaped as `Forest.predict`'s. Points are spread between 0 and 1, in their order."""
    if incumbent.kind == "quantity":
        return score[:, np.newaxis]
    if incumbent.kind == "points":
        distinct = np.unique(score[np.isfinite(score)])
        ranks = (np.searchsorted(distinct, score) + 0.5) / max(len(distinct), 1)
        score = np.where(np.isnan(score), np.nan, ranks)
    return np.column_stack([1 - score, score])
