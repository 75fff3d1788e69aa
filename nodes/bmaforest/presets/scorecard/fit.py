"""The log-odds of all the card's rows, fitted together with their shapes and ranks held."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls
from scipy.special import expit

from bmaforest.arrays import Floats
from bmaforest.presets.scorecard.bins import (
    FineClasses,
    Grouping,
    Rows,
    gram_matrix,
    spans_of,
    totals,
)
from bmaforest.presets.scorecard.shapes import order_of
from bmaforest.presets.scorecard.smooth import (
    Smooth,
    curvature,
    fit_smooth,
    input_term,
    log_loss,
    pair_term,
)

_MOST_STEPS = 25
_SETTLED = 0.02
_RIDGE = 1e-6
# Times the ridge: what holds a neutral row at its characteristic's mean.
_FIRMNESS = 1e7


@dataclass(frozen=True)
class Holds:
    """What one characteristic's rows must keep to, beside its shape and its ranks.

    neutral: the rows that stay at the mean of the others. order: (lower, higher) in log-odds.
    """

    neutral: tuple[int, ...] = ()
    order: tuple[tuple[int, int], ...] = ()


def own_reference(groupings: Sequence[Grouping], fine: Sequence[FineClasses], rows: Rows) -> Smooth:
    """The reference model of the card's inputs alone, so that no other input sways its points."""
    terms = [
        input_term(fine[one.inputs[0]], rows) if len(one.inputs) == 1 else pair_term(one, rows)
        for one in groupings
    ]
    return fit_smooth(terms, rows)


def fit_log_odds(
    groupings: Sequence[Grouping],
    fine: Sequence[FineClasses],
    rows: Rows,
    reference: Smooth,
    holds: Sequence[Holds],
) -> tuple[float, list[Floats]]:
    """A logistic regression on the bins, with the reference model's probabilities as its outcome.

    On many rows that is the plain regression. On few, the bins inherit the reference's smoothing.
    """
    cells = [np.zeros(len(rows), dtype=np.uint16), *(one.cells(rows) for one in groupings)]
    sizes = [1, *(one.row_count for one in groupings)]
    spans = spans_of(sizes)
    centre, order = [np.array([reference.intercept])], []
    at_mean = np.zeros((sum(sizes), sum(sizes)))
    parts = zip(groupings, reference.curves, holds, spans[1:], strict=True)
    for grouping, curve, held, span in parts:
        if len(grouping.inputs) == 1:
            curve, pairs = _means_and_order(grouping, fine[grouping.inputs[0]], curve)
            pairs += held.order
            at_mean[span, span] = _from_mean(grouping, fine[grouping.inputs[0]], held.neutral)
            order += [(span.start + lower, span.start + higher) for lower, higher in pairs]
        centre.append(curve)

    def predicted(values: Floats) -> Floats:
        parts = (values[span].take(own) for span, own in zip(spans, cells, strict=True))
        return sum(parts, np.zeros(len(rows)))

    outcome, log_odds = expit(reference.log_odds), reference.log_odds
    values, loss = np.concatenate(centre), np.inf
    ridge = _RIDGE * reference.curvature(rows).sum()
    penalty = ridge * (np.eye(len(values)) + _FIRMNESS * at_mean.T @ at_mean)
    for _ in range(_MOST_STEPS):
        probability = expit(log_odds)
        by_row = curvature(probability, rows.weight)
        working = by_row * log_odds + rows.weight * (outcome - probability)
        right = np.concatenate([totals(c, working, n) for c, n in zip(cells, sizes, strict=True)])
        gram = gram_matrix(cells, sizes, by_row) + penalty
        proposal = _solve_in_order(gram, right + ridge * np.concatenate(centre), order)
        for _ in range(20):
            log_odds = predicted(proposal)
            reached = log_loss(log_odds, outcome, rows.weight)
            if reached <= loss * (1 + 1e-6):
                break
            proposal = (values + proposal) / 2
        settled = np.isfinite(loss) and np.abs(proposal - values).max() < _SETTLED
        values, loss = proposal, reached
        if settled:
            break
    return float(values[0]), [values[span] for span in spans[1:]]


def _means_and_order(
    grouping: Grouping, fine: FineClasses, curve: Floats
) -> tuple[Floats, list[tuple[int, int]]]:
    """The curve's mean in each bin, and the pairs of bins whose risk may not be the other way."""
    bins, count, share = grouping.bins[0], grouping.row_count, fine.share + 1e-12
    weight = totals(bins, share, count)
    means = totals(bins, share * curve, count) / weight
    ordinary = fine.ranges_in(bins)
    order = order_of(means[:ordinary], weight[:ordinary], grouping.shape)
    lows, highs = (
        set(bins[list(slots)].tolist()) for slots in (fine.edits.lowest, fine.edits.highest)
    )
    order += [(low, other) for low in sorted(lows) for other in range(count) if other not in lows]
    order += [
        (other, high) for high in sorted(highs) for other in range(count) if other not in highs
    ]
    return means, order


def _from_mean(grouping: Grouping, fine: FineClasses, neutral: Sequence[int]) -> Floats:
    """Times the log-odds, a neutral row's line gives its distance from the mean. Others are 0."""
    share = totals(grouping.bins[0], fine.share, grouping.row_count)
    lines = np.eye(len(share)) - share / share.sum()
    return lines * np.isin(np.arange(len(share)), neutral)[:, np.newaxis]


def _solve_in_order(gram: Floats, right: Floats, order: Sequence[tuple[int, int]]) -> Floats:
    """Least squares under inequalities, by way of its dual, which is non-negative least squares."""
    root = np.linalg.cholesky(gram)
    half = solve_triangular(root, right, lower=True)
    if order:
        identity = np.eye(len(right))
        lower, higher = np.array(order).T
        bounds = solve_triangular(root, identity[:, higher] - identity[:, lower], lower=True)
        half += bounds @ nnls(bounds, -half, maxiter=50 * len(order))[0]
    return solve_triangular(root.T, half)
