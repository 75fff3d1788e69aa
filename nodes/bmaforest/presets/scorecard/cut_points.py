"""The round numbers at which an input may be cut. They are chosen without the outcome."""

import math
from decimal import Decimal

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.statistics.single_precision import as_typed
from bmaforest.tables.schema import Storage

_MONTHS_IN_ROUND_DATES = (120, 12, 3, 1)
_SECONDS_IN_ROUND_TIMES = (21_600, 3_600, 1_800, 900, 300, 60)
_LAST_ROUND_DAY = 700_000


def round_cuts(values: Floats, weight: Floats, most: int, storage: Storage) -> tuple[float, ...]:
    """About `most` cuts, spread over the rows. Each is the roundest in its stretch."""
    present = ~np.isnan(values)
    distinct, position = np.unique(values[present], return_inverse=True)
    distinct, merged = np.unique(as_typed(distinct), return_inverse=True)
    if len(distinct) < 2:
        return ()
    # Gap i lies between distinct values i and i + 1, and has this share of the rows below it.
    below = np.cumsum(np.bincount(merged[position], weight[present]))
    below = below[:-1] / below[-1]
    stretch = np.arange(len(below)) if len(below) <= most else _stretches(below, most)
    firsts = np.flatnonzero(np.diff(stretch, prepend=-1)).tolist()
    cuts = []
    for first, stop in zip(firsts, [*firsts[1:], len(below)], strict=True):
        low, high, middle = distinct[[first, stop, (first + stop) // 2]].tolist()
        cuts.append(_ROUNDERS.get(storage, _roundest)(low, high, middle))
    return tuple(cuts)


def _stretches(below: Floats, count: int) -> Integers:
    """Each gap's stretch. A very common value leaves its stretches to the rest of the input."""
    steps = np.diff(below, prepend=0, append=1)
    is_common = steps > 2 / count
    rest = np.cumsum(np.where(is_common, 0, steps))
    # Stretches narrow toward both ends, where risk tends to change fastest.
    position = np.arcsin(np.sqrt(np.clip(rest[:-1] / max(rest[-1], 1e-300), 0, 1))) * 2 / np.pi
    stretch = np.minimum(position * count, count - 1).astype(np.intp)
    beside_common = is_common[:-1] | is_common[1:]
    opens = (np.diff(stretch, prepend=-1) > 0) | beside_common | np.roll(beside_common, 1)
    return np.cumsum(opens)


def _roundest(low: float, high: float, middle: float) -> float:
    """From `low` up to but not including `high`: a multiple of the largest possible 10 or 5."""
    if low <= 0 < high:
        return 0.0
    first, stop, near = (Decimal(repr(value)) for value in (low, high, middle))
    largest = max(abs(first), abs(stop)).adjusted()
    for exponent in range(largest, largest - 16, -1):
        for step in (Decimal(5).scaleb(exponent), Decimal(1).scaleb(exponent)):
            if (multiple := _multiple_between(first / step, stop / step, near / step)) is not None:
                cut = float(step * multiple)
                return cut if cut < high else low
    return low


def _roundest_day(low: float, high: float, middle: float) -> float:
    """The last day of a decade, a year, a quarter or a month, if the stretch has one."""
    if max(abs(low), abs(high)) < _LAST_ROUND_DAY:
        span = np.array([low, high]).astype("datetime64[D]").astype("datetime64[M]")
        months = np.arange(span[0], span[1] + 1) + 1
        days = months.astype("datetime64[D]").astype(np.float64) - 1
        for period in _MONTHS_IN_ROUND_DATES:
            ends = days[(months.astype(np.int64) % period == 0) & (low <= days) & (days < high)]
            if len(ends):
                return float(ends[np.abs(ends - middle).argmin()])
    return low


def _roundest_time(low: float, high: float, middle: float) -> float:
    for step in _SECONDS_IN_ROUND_TIMES:
        if (multiple := _multiple_between(low / step, high / step, middle / step)) is not None:
            return float(step * multiple)
    return low


def _multiple_between(
    low: float | Decimal, high: float | Decimal, middle: float | Decimal
) -> int | None:
    """The whole number nearest to `middle`, from `low` up to but not including `high`."""
    least, most = math.ceil(low), math.ceil(high) - 1
    return min(max(round(middle), least), most) if least <= most else None


_ROUNDERS = {"date": _roundest_day, "time": _roundest_time}
