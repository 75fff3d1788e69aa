"""Setting rows aside, for the test partition and for the validation partition alike."""

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers


def hold_out(
    share: float,
    random: np.random.Generator,
    *,
    rows: int,
    classes: Floats | None,
    group: Integers | None,
    copies: Integers | None = None,
) -> Flags:
    """Mark about `share` of the rows by a stratified draw, in which groups stay together.

    A group of every stratum is always left unmarked. Copies count once.
    """
    unit = np.arange(rows) if group is None else np.unique(group, return_inverse=True)[1]
    sizes = np.bincount(unit, None if copies is None else 1 / copies)
    if classes is None:
        return _draw(share, random, np.zeros(len(sizes)), sizes)[unit]
    return _draw(share, random, largest_by_unit(unit, rarity(classes)), sizes)[unit]


def rarity(classes: Floats) -> Floats:
    """0 in the commonest class. A group's stratum is its rarest, which a draw can run short of."""
    codes = classes.astype(np.intp)
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable")).astype(np.float64)[codes]


def largest_by_unit(unit: Integers, values: Floats | Integers) -> Floats:
    largest = np.full(unit.max() + 1, -np.inf)
    np.maximum.at(largest, unit, values)
    return largest


def latest(share: float, time: Floats, sizes: Floats) -> Flags:
    """Mark the last whole periods that come nearest to the share, and never all of them."""
    periods, period = np.unique(-time, return_inverse=True)
    taken = _count_nearest(share, np.bincount(period, sizes, len(periods)))
    return period < taken


def _draw(
    share: float, random: np.random.Generator, strata: Floats, sizes: Floats | Integers
) -> Flags:
    held = np.zeros(len(sizes), dtype=np.bool_)
    order = random.permutation(len(sizes))
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        held[members[: _count_nearest(share, sizes[members])]] = True
    return held


def _count_nearest(share: float, sizes: Floats | Integers) -> int:
    """How many leading blocks come nearest to the share: at least one, and never all."""
    if share == 0 or len(sizes) < 2:
        return 0
    running = np.cumsum(sizes)
    return 1 + int(np.argmin(np.abs(running[:-1] - share * running[-1])))
