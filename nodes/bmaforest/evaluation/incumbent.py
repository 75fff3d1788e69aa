"""The model against the score that is in use today, on the held-out rows that have both."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import spearmanr

from bmaforest.arrays import Floats
from bmaforest.evaluation.held_out import HeldOut, table_positions
from bmaforest.evaluation.measures import measures
from bmaforest.model.incumbent import Incumbent
from bmaforest.seeds import stream
from bmaforest.statistics.bootstrap import Estimate, bootstrap
from bmaforest.statistics.metrics import measure
from bmaforest.statistics.ranking import among_lowest
from bmaforest.training.record import TrainingRun

APPROVAL_RATES = (0.5, 0.6, 0.7, 0.8, 0.9)
# Points put rows in order, and say nothing of their probabilities.
_OF_RANKING = ("auc", "gini", "ks", "lift")


@dataclass(frozen=True)
class Paired:
    """difference: the model's figure less the incumbent's, on the same resamples."""

    model: Estimate
    incumbent: Estimate
    difference: Estimate


@dataclass(frozen=True)
class SwapSet:
    """Each score approves this share of the rows, those least likely to be events.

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
    """mean_gap, largest_gap: between the two predictions of a row; NaN against points."""

    incumbent: Incumbent
    rows: int
    rows_without_score: int
    measures: Mapping[str, Paired]
    swap_sets: list[SwapSet]
    rank_correlation: float
    mean_gap: float
    largest_gap: float


def incumbent_metrics(run: TrainingRun, judged: HeldOut) -> dict[str, float] | None:
    """Named as the run's own metrics, and NaN where points cannot give them."""
    if (incumbent := run.model.incumbent) is None:
        return None
    theirs = _predictions(incumbent, run, judged)
    known = np.isfinite(theirs[:, 0])
    if not known.any():
        return None
    figures = measure(judged.data.y[known], theirs[known], judged.weight[known])
    if incumbent.kind == "points":
        return {key: value if key in _OF_RANKING else np.nan for key, value in figures.items()}
    return figures


def against_incumbent(run: TrainingRun, judged: HeldOut) -> AgainstIncumbent | None:
    if (incumbent := run.model.incumbent) is None:
        return None
    theirs = _predictions(incumbent, run, judged)
    known = np.isfinite(theirs[:, 0])
    if not known.any():
        return None
    data, weight = judged.data.take(known), judged.weight[known]
    ours, theirs, is_points = judged.predicted[known], theirs[known], incumbent.kind == "points"
    found = bootstrap(
        data.y,
        {"ours": ours, "theirs": theirs},
        weight,
        cases=data.weighing.cases,
        group=data.group,
        random=stream(run.settings.seed, "bootstrap"),
    )
    paired = {}
    for one in measures(data.schema.target):
        if one.key in _OF_RANKING or not is_points:
            new, old = found["ours"][one.key], found["theirs"][one.key]
            ends = one.least, one.most
            paired[one.key] = Paired(
                new.estimate(*ends), old.estimate(*ends), (new - old).estimate()
            )
    new_score, old_score = ours[:, -1], theirs[:, -1]
    rates = APPROVAL_RATES if data.schema.target.classes else ()
    gaps = np.full(len(data), np.nan) if is_points else np.abs(new_score - old_score)
    both_vary = np.ptp(new_score) > 0 and np.ptp(old_score) > 0
    return AgainstIncumbent(
        incumbent,
        len(data),
        len(known) - len(data),
        paired,
        [swap_set(data.y, new_score, old_score, weight, rate) for rate in rates],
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


def _predictions(incumbent: Incumbent, run: TrainingRun, judged: HeldOut) -> Floats:
    """Shaped as `Forest.predict`'s. Points are spread between 0 and 1, in their order."""
    frame = run.intake.frame.iloc[table_positions(run)[judged.positions]]
    score = incumbent.read(frame, run.model.schema)
    if incumbent.kind == "quantity":
        return score[:, np.newaxis]
    if incumbent.kind == "points":
        distinct = np.unique(score[np.isfinite(score)])
        ranks = (np.searchsorted(distinct, score) + 0.5) / max(len(distinct), 1)
        score = np.where(np.isnan(score), np.nan, ranks)
    return np.column_stack([1 - score, score])
