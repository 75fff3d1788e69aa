"""Judging a period's known outcomes against the baseline's.

Each figure is held against its value in training, not against perfection: monitoring asks what
has changed. A gap between observed and predicted that the model had from the start is only noted.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from bmaforest.model.baseline import Baseline, Results
from bmaforest.model.baseline_results import measure_results, outcome_of
from bmaforest.monitoring.alarms import NOISE_LEVEL, Finding, grade
from bmaforest.monitoring.labels import score_names, share_text
from bmaforest.monitoring.tally import Tally
from bmaforest.reporting.pages.formats import number
from bmaforest.settings.monitoring import Thresholds
from bmaforest.statistics.calibration import Band, calibration_bands
from bmaforest.statistics.two_samples import auc_error, ratio, t_test, z_test
from bmaforest.statistics.weights import weights_of
from bmaforest.tables.schema import Target

# From this many rows of its rarer class, a sample shows its own variance and calibration well.
AMPLE_EVENTS = 100


@dataclass(frozen=True)
class Performance:
    """results: one for each of the baseline's scores. bands: a period's, for the last score."""

    results: tuple[Results | None, ...]
    bands: tuple[Band, ...] = ()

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


def measure_performance(target: Target, baseline: Baseline, tally: Tally) -> Performance:
    if not (parts := tally.outcomes):
        return Performance((None,) * len(baseline.scores))
    y = np.concatenate([part.y for part in parts])
    frequency = np.concatenate([part.frequency for part in parts])
    weights = weights_of(frequency, sampled=tally.is_sampled)
    results = []
    for at, bins in enumerate(baseline.scores):
        score = np.concatenate([part.scores[:, at] for part in parts])
        outcome = outcome_of(target, y, at)
        results.append(measure_results(target, outcome, score, weights, bins.edges))
    # The last score is the event's.
    bands = calibration_bands(outcome, score, weights, is_probability=bool(target.classes))
    return Performance(tuple(results), tuple(bands))


def judge_performance(
    target: Target, before: Performance, now: Performance, thresholds: Thresholds
) -> Iterator[Finding]:
    pairs = _pairs(target, before, now)
    if not pairs:
        return
    if target.classes:
        yield from _auc_fall(target, list(pairs.values()), thresholds)
    else:
        yield from _rmse_rise(target, *next(iter(pairs.values())), thresholds)
    for name, (old, new) in pairs.items():
        yield from _calibration(target, name, old, new, thresholds, len(pairs))


def lasting_gaps(
    target: Target, before: Performance, now: Performance, thresholds: Thresholds
) -> Iterator[str]:
    """Notes on scores that are clearly off, although calibration has not shifted much."""
    pairs, limit = _pairs(target, before, now), thresholds.calibration_warning
    for name, (old, new) in pairs.items():
        is_off = _relative_gap(target, old, new) >= limit > abs(calibration_shift(target, old, new))
        if is_off and _gap_p_value(new) * len(pairs) <= thresholds.significance < 1:
            yield (
                f"{name} is off by more than chance explains: {_gaps_text(target, old, new)}. "
                "The shift since training is below its threshold."
            )


def calibration_shift(target: Target, old: Results, new: Results) -> float:
    """The change in observed minus predicted: over the predicted rate, or over training's RMSE."""
    return ratio(_gap(new) - _gap(old), _gap_scale(target, old, new))


def calibration_p_value(old: Results, new: Results) -> float:
    """A two-sided t test of the mean errors.

    A sample that happens to hold few events has too small a variance, so it gets the larger one.
    """
    larger = max(old.squared_error, new.squared_error)
    variance = sum(
        (one.squared_error if _is_ample(one) else larger) / one.error_rows for one in (old, new)
    )
    return 2 * t_test(abs(_gap(new) - _gap(old)), math.sqrt(variance), min(old.rows, new.rows))


def _calibration(
    target: Target, name: str, old: Results, new: Results, thresholds: Thresholds, tests: int
) -> Iterator[Finding]:
    limits, significance = thresholds.of("calibration"), thresholds.significance
    shift, p_value = abs(calibration_shift(target, old, new)), calibration_p_value(old, new)
    if not (found := grade(shift, limits, p_value, significance, tests)):
        return
    gaps = _gaps_text(target, old, new)
    finding = Finding(found, "calibration", name, f"Calibration of {name} has shifted: {gaps}.")
    # The baseline's own noise may hide whether a gap is new, but not that there is one.
    gap_p_value = _gap_p_value(new) * tests
    if finding.status == "ok" and gap_p_value <= NOISE_LEVEL:
        is_clear = gap_p_value <= significance and _relative_gap(target, old, new) >= limits[0]
        text = (
            f"{name} is off by more than chance explains: {gaps}. "
            "Training's rows are too few to be sure that this is new."
        )
        found = "warning" if is_clear and _is_ample(old) else "unconfirmed"
        finding = Finding(found, "calibration", name, text)
    yield finding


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


def _pairs(
    target: Target, before: Performance, now: Performance
) -> dict[str, tuple[Results, Results]]:
    named = zip(score_names(target), before.results, now.results, strict=True)
    return {name: (old, new) for name, old, new in named if old and new}


def _is_ample(results: Results) -> bool:
    return min(results.events, results.others) >= AMPLE_EVENTS


def _gap_p_value(results: Results) -> float:
    """A two-sided t test of observed against predicted."""
    error = math.sqrt(results.squared_error / results.error_rows)
    return 2 * t_test(abs(_gap(results)), error, results.rows)


def _gaps_text(target: Target, old: Results, new: Results) -> str:
    show = share_text if target.classes else number
    return (
        f"{show(new.observed)} observed against {show(new.predicted)} predicted; "
        f"in training {show(old.observed)} against {show(old.predicted)}"
    )


def _relative_gap(target: Target, old: Results, new: Results) -> float:
    return ratio(abs(_gap(new)), _gap_scale(target, old, new))


def _gap_scale(target: Target, old: Results, new: Results) -> float:
    """For a class that is predicted for most rows, the rate is that of the other rows."""
    return min(new.predicted, 1 - new.predicted) if target.classes else math.sqrt(old.squared_error)


def _gap(results: Results) -> float:
    return results.observed - results.predicted
