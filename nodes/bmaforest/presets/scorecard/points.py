"""From log-odds to whole points."""

from collections.abc import Sequence

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.card import Scaling

_OFFSETS = np.arange(20)[:, np.newaxis] / 20 + 0.0137


def whole_points(
    intercept: float, log_odds: Sequence[Floats], weights: Sequence[Floats], scaling: Scaling
) -> list[Integers]:
    """Each characteristic gives the average applicant about the same share of the total.

    Only differences within a characteristic matter, so each is shifted to where rounding moves them
    least. Rounding keeps their order. `weights` says how much an error in each row counts.
    """
    rounded, owed = [], float(scaling.points(intercept))
    for values, weight in zip(log_odds, weights, strict=True):
        exact, share = values / scaling.slope, weight / weight.sum()
        tried = np.floor(exact - share @ exact + _OFFSETS)
        errors = tried - exact
        best = np.argmin(np.square(errors - (errors @ share)[:, np.newaxis]) @ share)
        rounded.append(tried[best].astype(np.int64))
        owed -= errors[best] @ share
    each, more = divmod(round(owed), len(rounded))
    return [points + (each + 1 if at < more else each) for at, points in enumerate(rounded)]
