"""A model's discrimination, calibration and stability now, against those at its development.

A finding needs both a size, by monitoring's default thresholds, and evidence beyond chance.
"""

import math
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Literal

import numpy as np
from scipy.special import ndtr

from bmaforest.arrays import Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.review import Review
from bmaforest.model.baseline import Baseline, Results
from bmaforest.model.baseline_bins import indicator_positions, input_bins, watched_scores
from bmaforest.model.contents import Contents
from bmaforest.settings.monitoring import Thresholds
from bmaforest.statistics import stability
from bmaforest.statistics.bootstrap import Estimate
from bmaforest.statistics.calibration import SIGNIFICANCE, Band, failing
from bmaforest.statistics.grades import GradeRates
from bmaforest.statistics.paired import auc_with_error
from bmaforest.statistics.two_samples import auc_error, ratio
from bmaforest.statistics.weights import Weights

Status = Literal["ok", "warning", "breach", "unknown"]
_ORDER: tuple[Status, ...] = ("unknown", "ok", "warning", "breach")
_THRESHOLDS = Thresholds()
_Z = 1.96
_FAIR_AUC = 0.6


@dataclass(frozen=True)
class Discrimination:
    """now, development: the AUC, or the RMSE. The second is None if the model has no record.

    p_value: for no loss, allowing for the chance in both samples.
    fixed_p_value: the ECB's test, which takes the AUC at development to be exact.
    """

    status: Status
    now: Estimate
    development: float | None = None
    p_value: float | None = None
    fixed_p_value: float | None = None


@dataclass(frozen=True)
class Calibration:
    """gap: observed less predicted, over the predicted rate or else over the RMSE.

    off_bands: how many score bands are off by more than chance, and by much.
    """

    status: Status
    gap: float = math.nan
    off_bands: int = 0

    @property
    def is_small(self) -> bool:
        return abs(self.gap) < _THRESHOLDS.calibration_warning


@dataclass(frozen=True)
class Shift:
    """Of one distribution. p_value: that two samples of one population would differ so much."""

    name: str
    status: Status
    psi: float
    p_value: float


@dataclass(frozen=True)
class Stability:
    """score: None if development left no scores to compare with. inputs: the most moved first."""

    status: Status
    score: Shift | None = None
    inputs: tuple[Shift, ...] = ()


def discrimination(baseline: Baseline | None, rows: HeldOut, now: Estimate) -> Discrimination:
    has_classes = bool(rows.data.schema.target.classes)
    if math.isnan(now.value):
        return Discrimination("unknown", now)
    least: Status = "ok"
    if has_classes and not now.low > 0.5:
        # With few rows, a sound model may show no skill either.
        least = "warning" if now.high > _FAIR_AUC else "breach"
    before = [one.results for one in baseline.scores if one.results] if baseline else []
    before = [one for one in before if one.auc is not None or not has_classes]
    if baseline is None or not baseline.like_fresh_rows or not before:
        return Discrimination(least if has_classes else "unknown", now)
    found = _fall_in_auc(before, rows, now) if has_classes else _rise_in_rmse(before[0], now)
    return replace(found, status=_worst([found.status, least]))


def _fall_in_auc(before: list[Results], rows: HeldOut, now: Estimate) -> Discrimination:
    then = fmean(one.auc or 0 for one in before)
    then_error = fmean(auc_error(one.auc or 0, one.events, one.others) for one in before)
    error, fall, fixed = (now.high - now.low) / (2 * _Z), then - now.value, None
    if rows.data.schema.target.task == "binary":
        delong = auc_with_error(rows.outcome == 1, rows.predicted[:, -1], rows.population)[1]
        fixed = float(ndtr(-ratio(fall, delong))) if delong >= 0 else math.nan
    p_value = float(ndtr(-ratio(fall, math.hypot(error, then_error))))
    return Discrimination(_graded(fall, "auc", p_value), now, then, p_value, fixed)


def _rise_in_rmse(before: Results, now: Estimate) -> Discrimination:
    then = math.sqrt(before.squared_error)
    then_error = ratio(before.error_spread / math.sqrt(before.rows), 2 * then)
    error = math.hypot((now.high - now.low) / (2 * _Z), then_error)
    p_value = float(ndtr(-ratio(now.value - then, error)))
    status = _graded(ratio(now.value - then, then), "rmse", p_value)
    return Discrimination(status, now, then, p_value)


def calibration(
    overall: Band, bands: list[Band], failed_grades: list[GradeRates], rmse: float | None
) -> Calibration:
    """Against the predictions themselves. `rmse` is given for an interval target."""

    def gap(part: Band | GradeRates) -> float:
        scale = min(part.predicted, 1 - part.predicted) if rmse is None else rmse
        return ratio(part.observed - part.predicted, scale)

    # 0.3% against 1.7% is far off in itself, and yet a trifle in a book with 20% of events.
    warning, breach = _THRESHOLDS.of("calibration")
    least = warning * (rmse or min(overall.predicted, 1 - overall.predicted))
    wide = [band for band in failing(bands) if abs(band.observed - band.predicted) >= least]
    off = sum(abs(gap(band)) >= breach for band in wide)
    has_failed_grade = any(gap(one) >= warning for one in failed_grades)
    status = _graded(abs(gap(overall)), "calibration", overall.p_value)
    in_parts: Status = "warning" if off or has_failed_grade else "ok"
    return Calibration(_worst([status, in_parts]), gap(overall), off)


def shifts(model: Contents, review: Review) -> Stability:
    """Of all the rows, with an outcome or not."""
    if (baseline := model.baseline) is None:
        return Stability("unknown")
    rows, schema, found = review.everyone, model.schema, []
    x, weights, indicators = rows.data.x, rows.population, indicator_positions(schema)
    used = [bins for bins in baseline.inputs if bins.source in model.inputs_used]
    for bins in used:
        column = schema.inputs[bins.source]
        codes = [x[:, at] for at in indicators.get(bins.source, [])]
        unseen = review.unseen.get(column.name)
        held = input_bins(column, bins.edges, x[:, bins.source], codes, unseen)
        found.append(_shift(column.name, bins.shares, baseline.rows, held, weights, len(used)))
    score = None
    if baseline.like_fresh_rows and not baseline.scatters:
        bins_then = baseline.scores[-1]
        held = stability.ranges(bins_then.edges, watched_scores(rows.predicted)[:, -1])
        score = _shift("The score", bins_then.shares, baseline.score_rows, held, weights, 1)
    # An input that has moved calls for a look. Only the score's own move is a breach.
    statuses: list[Status] = ["ok" if one.status == "ok" else "warning" for one in found]
    status = _worst([*statuses, score.status if score else "unknown"])
    return Stability(status, score, tuple(sorted(found, key=lambda one: -one.psi)))


def _shift(
    name: str, shares: tuple[float, ...], rows: float, held: Integers, weights: Weights, tests: int
) -> Shift:
    totals = np.bincount(held, weights.size, len(shares))
    then = stability.Sample(np.array(shares), rows)
    now = stability.Sample(totals / totals.sum(), weights.rows)
    psi, p_value = float(stability.psi_by_bin(then, now).sum()), stability.p_value(then, now)
    return Shift(name, _graded(psi, "psi", p_value * tests), psi, p_value)


def _graded(size: float, figure: str, p_value: float) -> Status:
    warning, breach = _THRESHOLDS.of(figure)
    if not (p_value < SIGNIFICANCE and size >= warning):
        return "ok"
    return "breach" if size >= breach else "warning"


def _worst(statuses: list[Status]) -> Status:
    return max(statuses, key=_ORDER.index)
