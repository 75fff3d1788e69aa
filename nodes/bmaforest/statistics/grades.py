"""Supervisors' statistics of a rating system, as in the ECB's validation reports (2019).

Grades are positions on a master scale, the lowest probability first. Sums add up over chunks.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import betainc, betaincinv, ndtr

from bmaforest.arrays import Floats, Integers
from bmaforest.statistics.calibration import SIGNIFICANCE
from bmaforest.statistics.two_samples import share_rise
from bmaforest.statistics.weights import Weights

# Along the last axis of the sums.
_CASES, _SIZE, _VARIANCE, _SCORE = range(4)
_NON_EVENT, _EVENT, _UNKNOWN = range(3)


@dataclass(frozen=True)
class GradeRates:
    """share: of the population. The rest describes the rows whose outcome is known.

    rows, events: the cases that were observed, whatever their sampling weights.
    low, high: Jeffreys' 95% interval for `observed`.
    jeffreys_p: one-sided, and small if `predicted` is too low.
    """

    grade: str
    share: float
    rows: float
    events: float
    predicted: float
    observed: float
    low: float
    high: float
    jeffreys_p: float


@dataclass(frozen=True)
class Reversal:
    """A grade whose event rate is above that of the next riskier one. p_value: for no gap."""

    grade: str
    riskier_grade: str
    p_value: float


@dataclass(frozen=True)
class Concentration:
    """herfindahl_index: 0 if all grades are equally large, and 1 if one holds every row."""

    coefficient_of_variation: float
    herfindahl_index: float
    largest_share: float


@dataclass(frozen=True)
class Migration:
    """counts: by grade before, then by grade after.

    unchanged, to_riskier, to_safer: shares of all the moves.
    upper_bandwidth, lower_bandwidth: how far the moves to riskier grades went, and those to safer
        ones, as a share of the furthest that they could have gone.
    p_values: by cell; small if it holds more than its neighbour toward the diagonal, else NaN.
    """

    counts: list[list[float]]
    unchanged: float
    to_riskier: float
    to_safer: float
    upper_bandwidth: float
    lower_bandwidth: float
    p_values: list[list[float]]


def jeffreys_p(probability: float, rows: float, events: float) -> float:
    """The Beta(events + ½, non-events + ½) distribution function at the predicted probability."""
    return float(betainc(events + 0.5, rows - events + 0.5, probability))


def grade_sums(
    count: int, grade: Integers, outcome: Floats, score: Floats, weights: Weights
) -> Floats:
    """Sums by grade and outcome. An outcome may be NaN. `weights` describe the population."""
    cell = 3 * grade + np.nan_to_num(outcome, nan=_UNKNOWN).astype(np.intp)
    parts = (weights.cases, weights.size, weights.variance, weights.size * score)
    sums = [np.bincount(cell, part, 3 * count) for part in parts]
    return np.stack(sums, axis=-1, dtype=np.float64).reshape(count, 3, 4)


@np.errstate(divide="ignore", invalid="ignore")
def grade_rates(names: tuple[str, ...], sums: Floats) -> list[GradeRates]:
    """For every grade, the empty ones too. One name with `sums.sum(0)[None]` gives the total.

    Weights that differ by outcome move the odds and are no evidence, so a grade is tested on the
    effective numbers of events and non-events, against its probability as they were sampled.
    """
    known, found = sums[:, :_UNKNOWN], []
    usual = known[..., _VARIANCE].sum(axis=0) / known[..., _SIZE].sum(axis=0)
    usual = np.nan_to_num(usual, nan=known[..., _VARIANCE].sum() / known[..., _SIZE].sum())
    shares = sums[..., _SIZE].sum(axis=1) / sums[..., _SIZE].sum()
    for name, share, own in zip(names, shares.tolist(), known, strict=True):
        if not (size := own[:, _SIZE]).sum():
            found.append(GradeRates(name, share, 0, 0, *[math.nan] * 5))
            continue
        case_sizes = np.where(size > 0, own[:, _VARIANCE] / size, usual)
        (others, events), odds = size / case_sizes, case_sizes[_EVENT] / case_sizes[_NON_EVENT]
        predicted = float(own[:, _SCORE].sum() / size.sum())
        ends = betaincinv(events + 0.5, others + 0.5, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2])
        found.append(
            GradeRates(
                name,
                share,
                _tidy(own[:, _CASES].sum()),
                _tidy(own[_EVENT, _CASES]),
                predicted,
                float(size[_EVENT] / size.sum()),
                _with_odds_times(ends[0], odds) if events else 0.0,
                _with_odds_times(ends[1], odds) if others else 1.0,
                jeffreys_p(_with_odds_times(predicted, 1 / odds), others + events, events),
            )
        )
    return found


def understated(grades: list[GradeRates]) -> list[GradeRates]:
    """The grades that fail the Jeffreys test, allowing for the number tested (Bonferroni)."""
    tested = [one for one in grades if not math.isnan(one.jeffreys_p)]
    return [one for one in tested if one.jeffreys_p < SIGNIFICANCE / len(tested)]


def reversals(grades: list[GradeRates]) -> list[Reversal]:
    """Among neighbours on the scale that have rows. Any fall is listed, however slight."""
    found = []
    for one, riskier in pairwise(one for one in grades if one.rows):
        if one.observed > riskier.observed:
            lower, higher = riskier.events / riskier.rows, one.events / one.rows
            p_value = share_rise(lower, higher, (riskier.rows, one.rows))
            found.append(Reversal(one.grade, riskier.grade, p_value))
    return found


def concentration(shares: Floats) -> Concentration:
    """Of a scale of two or more grades."""
    count, shares = len(shares), shares / shares.sum()
    variation = math.sqrt(count * np.square(shares - 1 / count).sum())
    index = 1 + math.log((variation**2 + 1) / count) / math.log(count)
    return Concentration(variation, index, float(shares.max()))


def migration_counts(count: int, before: Integers, after: Integers) -> Floats:
    moves = np.bincount(count * before + after, minlength=count**2)
    return moves.reshape(count, count).astype(np.float64)


@np.errstate(divide="ignore", invalid="ignore")
def migration(counts: Floats) -> Migration:
    """Of a square matrix with at least one move. A bandwidth is 0 if nothing moved that way."""
    before, after = np.indices(counts.shape)
    furthest, step = np.maximum(len(counts) - 1 - before, before), after - before
    sides = [np.where(side, counts, 0) for side in (step > 0, step < 0)]
    upper, lower = (
        float((np.abs(step) * side).sum() / ((furthest * side).sum() or 1)) for side in sides
    )
    rows = counts.sum(axis=1, keepdims=True)
    own = counts / rows
    nearer = own[before, after - np.sign(step)]
    variance = (own * (1 - own) + nearer * (1 - nearer) + 2 * own * nearer) / rows
    p_values = np.where(
        (step != 0) & (variance > 0), ndtr((nearer - own) / np.sqrt(variance)), np.nan
    )
    same, riskier, safer = (float(part.sum() / rows.sum()) for part in (counts.diagonal(), *sides))
    return Migration(counts.tolist(), same, riskier, safer, upper, lower, p_values.tolist())


def _with_odds_times(probability: float, factor: float) -> float:
    return float(probability * factor / (probability * factor + 1 - probability))


def _tidy(cases: float) -> float:
    """A whole number where only rounding keeps it from being one."""
    return round(cases) if math.isclose(cases, round(cases)) else float(cases)
