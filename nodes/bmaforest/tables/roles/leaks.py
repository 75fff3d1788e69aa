"""Inputs that give the target away.

Sort the rows by an input and see how often the target changes from one row to the next. Against
the changes in a shuffled order, that estimates the share of the target's variation which the input
explains alone, with no model to fit and no reward for having many levels.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.statistics.seeds import stream

# Shares explained. 0.95 of a binary target is an AUC of about 0.999.
_BINARY_LEAK = 0.95
_MULTICLASS_LEAK = 0.98
_MISSING_LEAK = 0.9
_CLASS_SUSPECT = 0.8
_VALUE_LEAK = 0.998
_VALUE_SUSPECT = 0.97
# The odds against any of a table's inputs doing so well by luck.
_ODDS_AGAINST_LUCK = 1000
# Shares of a class that a value, seen in no other class, must cover.
_ONE_SIDED_LEAK = 0.8
_ONE_SIDED_SUSPECT = 0.5
_ONE_SIDED_ROWS = 30
_SCREEN = 0.3
_SAMPLE_ROWS = 4000
_BLOCK_CELLS = 2**18
_ADVICE = "check that it is known in time"
_LIKE_WEIGHTS = "is constant within each class: if it holds sampling weights, give it to --weight"


@dataclass(frozen=True)
class Leak:
    """One that is not `certain` is only worth a look."""

    certain: bool
    reason: str
    like_weights: bool = False


def find_leaks(
    x: Floats, y: Floats, *, classes: bool, nominal: set[int], group: Integers | None = None
) -> dict[int, Leak]:
    """By column of `x`. The columns in `nominal` hold codes, whose order means nothing."""
    rows = stream(0, "leaks").permutation(len(y))
    if group is not None:
        # An ID's rows repeat its values and often its target, which would pass for a leak.
        rows = rows[np.sort(np.unique(group[rows], return_index=True)[1])]
    if classes:
        leaks = _class_leaks(x, y.astype(np.intp), rows, nominal)
        for column in np.flatnonzero(constant_by_class(x[rows[:100]], y[rows[:100]])).tolist():
            values = x[:, [column]]
            varies = column not in nominal and np.ptp(values) > 0 and len(rows) >= _ONE_SIDED_ROWS
            if varies and constant_by_class(values, y)[0]:
                leaks[column] = Leak(True, _LIKE_WEIGHTS, like_weights=True)
        return leaks
    leaks = _value_leaks(x, y, rows[:_SAMPLE_ROWS])
    if 0.1 <= np.mean(y == 0) < 1:
        # An amount is given away by whatever tells that there was one.
        is_amount = (y != 0).astype(np.intp)
        for column, leak in _class_leaks(x, is_amount, rows, nominal).items():
            if leak.certain:
                leaks[column] = Leak(True, "gives the target away: it tells when the target is 0")
    return leaks


def constant_by_class(x: Floats, y: Floats) -> Flags:
    """By column, whether it holds one positive number for each class, as sampling weights do."""
    _, first, position = np.unique(y, return_index=True, return_inverse=True)
    return np.all((x == x[first][position]) & (x > 0), axis=0)


def _class_leaks(x: Floats, y: Integers, rows: Integers, nominal: set[int]) -> dict[int, Leak]:
    labels = np.unique(y[rows], return_inverse=True)[1].astype(np.int16)
    counts = np.bincount(labels)
    if len(counts) < 2:
        return {}
    # The screen takes as many rows of each class, so that a rare event is not missed.
    each = _SAMPLE_ROWS // len(counts)
    picked = np.sort(
        np.concatenate([np.flatnonzero(labels == label)[:each] for label in range(len(counts))])
    )
    screen = _explained(_changes(x, rows[picked], labels[picked]), np.bincount(labels[picked]))
    leaks = {}
    for column in np.flatnonzero(screen > _SCREEN).tolist():
        leak = _confirm(x[rows, column], labels, x.shape[1], nominal=column in nominal)
        if leak is not None:
            leaks[column] = leak
    return leaks


def _confirm(values: Floats, labels: Integers, inputs: int, *, nominal: bool) -> Leak | None:
    counts = np.bincount(labels)

    def explained_by(key: Floats) -> float:
        changes = int(np.count_nonzero(np.diff(labels[np.argsort(key, kind="stable")])))
        return float(_explained(changes, counts)) if _beyond_luck(changes, counts, inputs) else 0.0

    if explained_by(np.isnan(values).astype(np.float64)) >= _MISSING_LEAK:
        return Leak(True, "gives the target away by being missing")
    share = explained_by(_by_mean_class(values, labels) if nominal else values)
    if share >= _CLASS_SUSPECT and not (nominal or _holds_in_broad_bands(values, labels)):
        return None
    if share >= (_BINARY_LEAK if len(counts) == 2 else _MULTICLASS_LEAK):
        return Leak(True, "gives the target away: its values alone tell the class")
    is_set = ~np.isnan(values) & (nominal | (values != 0))
    covered = _one_sided_share(labels[is_set], counts)
    if covered >= _ONE_SIDED_LEAK:
        return Leak(True, "gives the target away: it is missing or 0 in all but one class")
    if covered >= _ONE_SIDED_SUSPECT:
        return Leak(False, f"is missing or 0 in all but one class: {_ADVICE}")
    if share >= _CLASS_SUSPECT:
        return Leak(False, f"explains {share:.0%} of the target alone: {_ADVICE}")
    return None


def _one_sided_share(labels: Integers, counts: Integers) -> float:
    """The share of the rarer of two classes that these rows cover, if they are all of it."""
    rarer = counts.argmin()
    if len(counts) > 2 or len(labels) < _ONE_SIDED_ROWS or (labels != rarer).any():
        return 0.0
    return float(len(labels) / counts[rarer])


def _by_mean_class(codes: Floats, labels: Integers) -> Floats:
    """Puts a few well-filled levels of like class side by side, so that their borders are free."""
    level = pd.factorize(codes, use_na_sentinel=False)[0]
    sizes = np.bincount(level)
    if len(sizes) > len(codes) / 10:
        return codes
    place = np.argsort(np.argsort(np.bincount(level, labels) / sizes))
    return place[level].astype(np.float64)


def _holds_in_broad_bands(values: Floats, labels: Integers) -> bool:
    """False for a number that only recognises repeated rows."""
    classes = int(labels.max()) + 1
    bands = 8 * classes
    ranks = np.searchsorted(np.sort(values), values)
    band = np.where(np.isnan(values), bands, ranks * bands // len(values))
    table = np.bincount(band * classes + labels, minlength=(bands + 1) * classes)
    shares = table.reshape(-1, classes) / np.bincount(labels)
    return bool(shares.max(axis=1).sum() / classes >= 0.8)


def _value_leaks(x: Floats, y: Floats, rows: Integers) -> dict[int, Leak]:
    ranks = np.asarray(pd.Series(y[rows]).rank(), dtype=np.float64)
    shuffled = 2 * len(rows) * ranks.var()
    least = np.square(np.diff(np.sort(ranks))).sum()
    if len(rows) < 20 or shuffled < 5 * least or shuffled == 0:
        return {}
    shares = 1 - (_changes(x, rows, ranks) - least) / shuffled
    leaks = {}
    for column in np.flatnonzero(shares >= _VALUE_SUSPECT).tolist():
        if shares[column] >= _VALUE_LEAK:
            leaks[column] = Leak(True, "gives the target away: its values alone tell the target")
        else:
            reason = f"explains {shares[column]:.0%} of the target alone"
            leaks[column] = Leak(False, f"{reason}: {_ADVICE}")
    return leaks


def _changes(x: Floats, rows: Integers, target: Floats | Integers) -> Floats:
    """For each column: steps between classes, or squared steps between ranks, in its order."""
    changes = np.empty(x.shape[1])
    width = max(1, _BLOCK_CELLS // len(rows))
    for start in range(0, x.shape[1], width):
        block = np.ascontiguousarray(x[rows, start : start + width].T)
        block[np.isnan(block)] = np.inf
        steps = np.diff(target[np.argsort(block, axis=1)], axis=1)
        sizes = np.square(steps) if target.dtype.kind == "f" else steps != 0
        changes[start : start + width] = sizes.sum(axis=1)
    return changes


def _explained(changes: Floats | int, counts: Integers) -> Floats:
    rows = counts.sum()
    shuffled = rows - np.square(counts).sum() / rows
    share: Floats = 1 - (changes - (len(counts) - 1)) / shuffled
    return share


def _beyond_luck(changes: int, counts: Integers, inputs: int) -> bool:
    """Compares the orders of the classes that have so few changes with all their orders."""
    rows = int(counts.sum())
    orders = math.lgamma(rows + 1) - sum(math.lgamma(count + 1) for count in counts.tolist())
    places = math.lgamma(rows) - math.lgamma(changes + 1) - math.lgamma(rows - changes)
    so_tidy = places + math.log(len(counts)) + changes * math.log(len(counts) - 1)
    return orders - so_tidy > math.log(_ODDS_AGAINST_LUCK * inputs)
