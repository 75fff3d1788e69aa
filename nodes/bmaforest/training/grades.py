"""A master scale from the settings: as given, or found from a count."""

from string import ascii_uppercase

import numpy as np
from scipy.special import entr

from bmaforest.arrays import Floats
from bmaforest.errors import InputError
from bmaforest.model.grades import Grades
from bmaforest.model.score_spread import ScoreSpread
from bmaforest.settings.grades import GradeSettings

# Against an even share of the rows, a found grade holds at least a fifth and at most twice that.
_THINNEST, _FULLEST = 0.2, 2.0


def grade_names(wanted: GradeSettings) -> tuple[str, ...]:
    count = wanted.grade_count
    usual = ascii_uppercase[:count] if count <= 26 else map(str, range(1, count + 1))
    return tuple(wanted.names or usual)


def grades_of(wanted: GradeSettings, spread: ScoreSpread | None) -> Grades | None:
    """`spread` is needed only to find bounds from a count."""
    if wanted.count is None:
        return Grades(grade_names(wanted), tuple(wanted.up_to)) if wanted.is_given else None
    assert spread is not None
    return Grades(grade_names(wanted), _found_bounds(spread, wanted.count))


def _found_bounds(spread: ScoreSpread, count: int) -> tuple[float, ...]:
    """Those that lose least of the expected log-likelihood, by dynamic programming."""
    values, places = np.unique(spread.probabilities.round(12), return_inverse=True)
    if len(values) < count:
        raise InputError(
            f"grades.count is {count}, but the model gives only {len(values)} clearly different "
            "probabilities. Ask for fewer grades."
        )
    shares = np.bincount(places, spread.shares)
    rows, events = (np.append(0, np.cumsum(it)) for it in (shares, shares * values))
    # By the first value of a grade, and the first after it.
    size, its_events = rows - rows[:, np.newaxis], events - events[:, np.newaxis]
    rate = np.clip(its_events / np.where(size > 0, size, 1), 0, 1)
    # Where ties allow no scale within the limits, the one that breaks them least is taken.
    excess = np.maximum(size * count - _FULLEST, 0) + np.maximum(_THINNEST - size * count, 0)
    loss = np.where(size > 0, size * (entr(rate) + entr(1 - rate)) + 100 * excess, np.inf)
    best, starts = loss[0], []
    for _ in range(count - 1):
        totals = best[:, np.newaxis] + loss
        best = totals.min(axis=0)
        starts.append(totals.argmin(axis=0))
    bounds, end = [], len(values)
    for start in reversed(starts):
        end = int(start[end])
        bounds.append(_round_between(values[end - 1 : end + 1]))
    return tuple(reversed(bounds))


def _round_between(pair: Floats) -> float:
    """With as few digits as keep it clear of both."""
    low, high = pair.tolist()
    margin = (high - low) / 20
    candidates = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next(bound for bound in candidates if low + margin < bound < high - margin)
