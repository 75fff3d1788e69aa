"""How far beyond its training values an input may go before the feed is in doubt."""

import math

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.growing.thresholds import round_between
from bmaforest.model.baseline import Limits
from bmaforest.tables.schema import Input

# A tail's weight is read from how far its last value lies beyond the tenth from last.
_TAIL_ROWS = 10
_LEAST_STRETCH, _MOST_STRETCH = 2.0, 10.0
# Fewer values than this can all have one sign by chance.
_ROWS_FOR_SIGN = 30
# Later rows have later dates. Placeholders such as 1900-01-01 lie further off than this.
_DATE_MARGIN = 30 * 365.0


def learn_limits(column: Input, values: Floats, *, never_missing: bool) -> Limits:
    """`values` are the input's in every training row, without missing ones and special codes."""
    if column.levels or not len(values):
        return Limits(never_missing)
    ordered, is_date = np.sort(values), column.storage == "date"
    low, high = _upper_limit(-ordered[::-1], is_date), _upper_limit(ordered, is_date)
    training = float(ordered[0]), float(ordered[-1])
    return Limits(never_missing, None if low is None else 0.0 - low, high, training)


def _upper_limit(ordered: Floats, is_date: bool) -> float | None:
    """Stretch the distance from the median to the largest value, by more for a heavier tail.

    In a Pareto tail of any index, the stretch that is used here leaves about one new value in ten
    times the number of training rows beyond the limit.
    """
    smallest, median, tenth, largest = ordered[
        [0, len(ordered) // 2, -min(_TAIL_ROWS, len(ordered)), -1]
    ].tolist()
    stretch = (largest - median) / (tenth - median) if tenth > median else _MOST_STRETCH
    stretch = min(max(stretch, _LEAST_STRETCH), _MOST_STRETCH)
    margin = max((stretch - 1) * (largest - median), (largest - smallest) / 2)
    if is_date:
        margin = max(margin, _DATE_MARGIN)
    elif largest <= 0 and smallest < largest and len(ordered) >= _ROWS_FOR_SIGN:
        # Values that come within two steps of zero may reach it, as a count does.
        if -largest <= 2 * (largest - ordered[np.searchsorted(ordered, largest) - 1]):
            return 0.0
        # Toward zero, distance is a matter of ratios. This catches a smaller unit as well.
        nearest = largest * (largest / median) / 2
        if largest + margin > nearest:
            return _round_from(nearest, nearest * 0.8)
    return _round_from(largest + margin, largest + 1.2 * margin) if margin > 0 else None


def _round_from(limit: float, beyond: float) -> float | None:
    return round_between(*np.array([[limit], [beyond]])).item() if math.isfinite(beyond) else None
