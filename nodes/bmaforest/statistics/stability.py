"""How far a distribution has moved, and whether chance alone could have moved it so far."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, rel_entr

from bmaforest.arrays import Floats, Integers

_DECILES = np.arange(1, 10) / 10
# Sums of weights round, and must not push a row that ends a decile into the next one.
_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Sample:
    """The share in each bin, and how many independent rows are behind them."""

    shares: Floats
    rows: float


def deciles(values: Floats, weight: Floats) -> tuple[float, ...]:
    """Rising upper edges of ranges that hold a tenth of the weight each, as far as ties allow.

    A repeated value that holds over a tenth gets a range of its own. Otherwise a flag that is
    nearly always 1 would have a single range, in which no change could show.
    """
    known = ~np.isnan(values)
    values, weight = values[known], weight[known]
    if not len(values):
        return ()
    if weight.min() == weight.max():
        ordered = np.sort(values)
    else:
        order = np.argsort(values)
        ordered, weight = values[order], weight[order]
    below = np.concatenate([[0.0], np.cumsum(weight)]) / weight.sum()
    edges = ordered[np.searchsorted(below, _DECILES - _SLACK) - 1]
    first, after = (np.searchsorted(ordered, edges, side) for side in ("left", "right"))
    heavy = (below[after] - below[first] > _DECILES[0] + _SLACK) & (edges > np.finfo(float).min)
    return tuple(sorted({*edges.tolist(), *np.nextafter(edges[heavy], -np.inf).tolist()}))


def ranges(edges: Sequence[float], values: Floats) -> Integers:
    """The range of each value: how many edges lie below it."""
    # For a handful of edges this is several times as fast as a binary search.
    return np.asarray(np.count_nonzero(values > np.reshape(edges, (-1, 1)), axis=0), np.int16)


def psi_by_bin(baseline: Sample, period: Sample) -> Floats:
    """The terms of the population stability index: (period - baseline) * ln(period / baseline)."""
    expected, actual = _filled(baseline, period), _filled(period, baseline)
    used = expected > 0
    terms = np.zeros(len(used))
    terms[used] = (actual - expected)[used] * np.log(actual[used] / expected[used])
    return terms


def _filled(sample: Sample, other: Sample) -> Floats:
    """An empty bin holds half a row, but never more than the other sample's share of it."""
    half_a_row = 0.5 / sample.rows
    return np.where(sample.shares > 0, sample.shares, np.minimum(half_a_row, other.shares))


def p_value(baseline: Sample, period: Sample, merged_bins: int = 0) -> float:
    """The chance that two samples of one population differ this much.

    Pearson's statistic overstates the evidence from one stray row in a rare bin, and the
    likelihood ratio that from many thin bins, so the smaller of the two is used.

    `merged_bins` were joined to another because they were rare or absent in the baseline. That
    choice favours a difference, so they keep their degrees of freedom.
    """
    counts = np.array([baseline.shares * baseline.rows, period.shares * period.rows])
    counts = counts[:, counts.any(axis=0)]
    if counts.shape[1] < 2:
        return 1.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    pearson = (np.square(counts - expected) / expected).sum()
    likelihood_ratio = max(2 * rel_entr(counts, expected).sum(), 0.0)
    return float(chdtrc(counts.shape[1] - 1 + merged_bins, min(pearson, likelihood_ratio)))
