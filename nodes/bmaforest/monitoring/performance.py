"""Judging a period's known outcomes: accuracy against development's, and calibration by itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from bmaforest.model.baseline import Baseline, Results
from bmaforest.model.baseline_results import measure_results, outcome_of
from bmaforest.monitoring.alarms import Finding, grade
from bmaforest.monitoring.labels import score_names, share_text
from bmaforest.monitoring.outcomes import Outcomes
from bmaforest.reporting.pages.formats import number
from bmaforest.settings.monitoring import Thresholds
from bmaforest.statistics.calibration import Band, calibration_bands
from bmaforest.statistics.two_samples import auc_error, ratio, t_test, z_test
from bmaforest.statistics.weights import Weights
from bmaforest.tables.schema import Target


@dataclass(frozen=True)
class Performance:
    """results: one for each of the baseline's scores. bands: a period's, for the last score.

    expected_errors: by score, the squared error that it would have if it were right.
    """

    results: tuple[Results | None, ...]
    bands: tuple[Band, ...] = ()
    expected_errors: tuple[float, ...] = ()

    @property
    def auc(self) -> float | None:
        """Past two classes, the mean over each class against the rest."""
        areas = [r.auc for r in self.results if r is not None and r.auc is not None]
        return fmean(areas) if areas else None

    @property
    def rmse(self) -> float | None:
        return math.sqrt(self.event.squared_error) if self.event else None

    @property
    def event(self) -> Results | None:
        """The results for the event, or for the value of a regression."""
        return self.results[-1]


def baseline_performance(baseline: Baseline) -> Performance:
    return Performance(tuple(bins.results for bins in baseline.scores))


def measure_performance(
    target: Target, baseline: Baseline, known: Outcomes, weights: Weights
) -> Performance:
    results, expected = [], []
    for at, bins in enumerate(baseline.scores):
        score, outcome = known.scores[:, at], outcome_of(target, known.y, at)
        results.append(measure_results(target, outcome, score, weights, bins.edges))
        variance = np.average(score * (1 - score), weights=weights.size) if target.classes else 0
        expected.append(float(variance))
    # The last score is the event's.
    bands = calibration_bands(outcome, score, weights, is_probability=bool(target.classes))
    return Performance(tuple(results), tuple(bands), tuple(expected))


def judge_performance(
    target: Target, baseline: Baseline, now: Performance, thresholds: Thresholds
) -> Iterator[Finding]:
    before = [bins.results if baseline.like_fresh_rows else None for bins in baseline.scores]
    pairs = [(old, new) for old, new in zip(before, now.results, strict=True) if old and new]
    if target.classes:
        yield from _auc_fall(target, pairs, thresholds)
    elif pairs:
        yield from _rmse_rise(target, *pairs[0], thresholds)
    show, limits = share_text if target.classes else number, thresholds.of("calibration")
    for name, new, expected in zip(
        score_names(target), now.results, now.expected_errors, strict=True
    ):
        if new is None:
            continue
        gap, chance = (
            abs(calibration_gap(target, baseline, new)),
            calibration_p_value(new, expected),
        )
        if found := grade(gap, limits, chance, thresholds.significance, len(now.results)):
            text = (
                f"{name} is too {'low' if new.observed > new.predicted else 'high'}: "
                f"{show(new.observed)} observed against {show(new.predicted)} predicted."
            )
            yield Finding(found, "calibration", name, text)


def calibration_gap(target: Target, baseline: Baseline, new: Results) -> float:
    """Observed minus predicted: over the predicted rate, or over the RMSE at development.

    For a class that is predicted for most rows, the rate is that of the other rows.
    """
    if target.classes:
        return ratio(new.observed - new.predicted, min(new.predicted, 1 - new.predicted))
    usual = (baseline.like_fresh_rows and baseline.scores[0].results) or new
    return ratio(new.observed - new.predicted, math.sqrt(usual.squared_error))


def calibration_p_value(new: Results, expected_error: float) -> float:
    """A two-sided t test of observed against predicted.

    A period that happens to hold few events has too small a variance, so it gets the larger one.
    """
    variance = max(new.squared_error / new.error_rows, expected_error / new.rows)
    return 2 * t_test(abs(new.observed - new.predicted), math.sqrt(variance), new.rows)


def _auc_fall(
    target: Target, pairs: Sequence[tuple[Results, Results]], thresholds: Thresholds
) -> Iterator[Finding]:
    before, now, errors, fewest = [], [], [], []
    for old, new in pairs:
        if old.auc is not None and new.auc is not None:
            # At a sample's own AUC of 1 the formula would give no error at all.
            midway = (old.auc + new.auc) / 2
            before.append(old.auc)
            now.append(new.auc)
            errors.append(math.hypot(*(auc_error(midway, r.events, r.others) for r in (old, new))))
            fewest.append(min(new.events, new.others))
    if not before:
        return
    fall = fmean(before) - fmean(now)
    # The classes' errors are correlated; their mean bounds the error of the mean.
    chance = z_test(fall, fmean(errors), max(fewest))
    if status := grade(fall, thresholds.of("auc"), chance, thresholds.significance):
        text = f"AUC fell from {fmean(before):.3f} to {fmean(now):.3f}."
        yield Finding(status, "auc", target.name, text)


def _rmse_rise(
    target: Target, old: Results, new: Results, thresholds: Thresholds
) -> Iterator[Finding]:
    before, now = math.sqrt(old.squared_error), math.sqrt(new.squared_error)
    # A small baseline has often missed the rare large errors, and so understates their spread.
    error = max(old.error_spread, new.error_spread) * math.sqrt(1 / old.rows + 1 / new.rows)
    chance = t_test(new.squared_error - old.squared_error, error, min(old.rows, new.rows))
    rise = ratio(now - before, before)
    if status := grade(rise, thresholds.of("rmse"), chance, thresholds.significance):
        text = f"RMSE rose from {number(before)} to {number(now)}."
        yield Finding(status, "rmse", target.name, text)
