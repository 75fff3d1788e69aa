"""Short, round thresholds, which people can read and copy without changing a score."""

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.statistics.single_precision import as_typed

# Larger powers of ten are not exact in floating point.
_EXACT_PLACES = 22
_MOST_DECIMALS = 6


@np.errstate(all="ignore")
def round_between(below: Floats, above: Floats) -> Floats:
    """For each pair of neighbouring values, the roundest number in the middle half of their gap.

    A threshold that kept no distance from the values would send one of them the other way once a
    database had rounded it. Only where floating point has no room between them is it `below`.
    """
    middle, leeway = below / 2 + above / 2, above / 4 - below / 4
    # Rounding at this decimal place always stays within the leeway, and at the next one it may.
    # A number that is rounder still is a multiple of that next place, so it is found there.
    place = np.nan_to_num(np.floor(np.log10(2 * leeway)), neginf=0.0)
    chosen = below
    for rounded in (_rounded(middle, place), _rounded(middle, place + 1)):
        fits = (below < rounded) & (rounded < above) & (np.abs(rounded - middle) <= leeway * 1.001)
        chosen = np.where(fits, rounded, chosen)
    return _off_the_grid(chosen, below, above) + 0.0  # Turns -0 into 0.


def _off_the_grid(chosen: Floats, below: Floats, above: Floats) -> Floats:
    """0.305 for 0.3, among values of two decimals: 32 bits would lift a later 0.3 above 0.3."""
    at = np.flatnonzero((chosen.astype(np.float32) > chosen) & (chosen % 1 != 0) & (below < chosen))
    for decimals in range(1, _MOST_DECIMALS + 1):
        if not len(at):
            break
        low, high = (as_typed(values[at]) for values in (below, above))
        is_grid = (low.round(decimals) == low) & (high.round(decimals) == high)
        moved = (chosen[at] + 0.5 / 10**decimals).round(decimals + 1)
        is_on_it = is_grid & (chosen[at].round(decimals) == chosen[at]) & (moved < above[at])
        chosen[at[is_on_it]] = moved[is_on_it]
        at = at[~is_grid]
    return chosen


def _rounded(values: Floats, place: Floats) -> Floats:
    """The float that is nearest to a whole multiple of 10 ** place."""
    power = 10 ** np.abs(place)
    rounded = np.where(place < 0, np.rint(values * power) / power, np.rint(values / power) * power)
    for at in np.flatnonzero(np.abs(place) > _EXACT_PLACES):
        rounded[at] = round(float(values[at]), -int(min(place[at], 307)))
    return rounded
