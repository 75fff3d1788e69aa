"""Rows of missing values or codes that hold too few outcomes to earn points of their own.

Such a row is neutral. Strong evidence frees it, and it passes the best range or level only if the
evidence against that one is strong too.
"""

import numpy as np
from scipy.special import expit, rel_entr

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.presets.scorecard.bins import FineClasses, Grouping, Rows, totals
from bmaforest.presets.scorecard.fit import Holds
from bmaforest.presets.scorecard.partition import CardPartition

# Below this share a row is thin, unless it can expect so many of the rarer outcome.
_SMALL_SHARE, _ENOUGH_OUTCOMES = 0.05, 30
# In standard errors. Points that were not earned cost a lender more than points withheld.
_TO_BE_WORSE, _TO_BE_BETTER, _TO_BE_BEST = 3.0, 4.0, 4.0


def is_thin(share: Floats, partition: CardPartition) -> Flags:
    """For rows of the card that hold these shares of the training rows."""
    rows = partition.rows
    rarer = min(float(rows.weight @ rows.y), float(rows.weight @ (1 - rows.y)))
    enough = min(_ENOUGH_OUTCOMES / rarer, _SMALL_SHARE)
    return np.less(share, max(enough, partition.least_share))


def thin_rows(grouping: Grouping, partition: CardPartition) -> Holds:
    """All of them, held neutral. A ranked code has its place from the settings."""
    if len(grouping.inputs) == 2:
        return Holds()
    fine, bins = partition.fine[grouping.inputs[0]], grouping.bins[0]
    thin = is_thin(totals(bins, fine.share, grouping.row_count), partition)
    ranked = bins[[*fine.edits.lowest, *fine.edits.highest]]
    apart = np.setdiff1d(np.flatnonzero(thin), [*_plain_rows(bins, fine), *ranked])
    return Holds(tuple(apart.tolist()))


def on_evidence(
    held: Holds,
    grouping: Grouping,
    fine: FineClasses,
    rows: Rows,
    fitted: tuple[Floats, Floats],
    sign: int,
) -> Holds:
    """What is left of the holds once the outcomes are heard.

    fitted: with all thin rows neutral, the log-odds of each row of data, and of this
    characteristic's rows. sign: +1 if higher log-odds are better.
    """
    (log_odds, own), cells = fitted, grouping.cells(rows)
    neutral, order = [], []
    plain = _plain_rows(grouping.bins[0], fine)
    best = int(plain[np.argmax(sign * own[plain])]) if len(plain) else None
    for row in held.neutral:
        inside = np.flatnonzero(cells == row)
        y, weight, now = rows.y[inside], rows.weight[inside], log_odds[inside]
        if -_TO_BE_WORSE < sign * _excess(y, weight, now) < _TO_BE_BETTER or best is None:
            neutral.append(row)
        elif sign * _excess(y, weight, now + own[best] - own[row]) < _TO_BE_BEST:
            order.append((row, best) if sign > 0 else (best, row))
    return Holds(tuple(neutral), tuple(order))


def _plain_rows(bins: Integers, fine: FineClasses) -> Integers:
    """Those that hold a range, or a level that is no special code."""
    return np.unique(bins[np.setdiff1d(np.arange(fine.slots.ordinary), fine.edits.codes)])


def _excess(y: Floats, weight: Floats, log_odds: Floats) -> float:
    """Events beyond those expected, in standard errors.

    It is the smaller of the score and likelihood-ratio statistics: on few rows, each overstates
    one of the two sides.
    """
    probability = expit(log_odds)
    rows, events, expected = weight.sum(), weight @ y, weight @ probability
    if not (variance := weight @ (probability * (1 - probability))):
        return 0.0
    deviance = 2 * (rel_entr(events, expected) + rel_entr(max(rows - events, 0), rows - expected))
    size = np.sqrt(max(min(deviance, (events - expected) ** 2 / variance), 0))
    return float(np.copysign(size, events - expected))
