"""The best ways to merge one input's fine classes into one, two, three or more bins."""

from collections.abc import Iterator

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.presets.scorecard.bins import FineClasses, totals
from bmaforest.presets.scorecard.shapes import nearest
from bmaforest.settings.scorecard import Shape

_MOST_BINS = 20


def coarse_classes(
    fine: FineClasses,
    shape: Shape,
    values: Floats,
    weight: Floats,
    least_share: float,
    least_gain: float,
) -> Iterator[Integers]:
    """Each slot's bin, for ever more bins, while a further one explains enough of `values`."""
    yield fine.bins()
    if len(fine.free) < 2:
        return
    owner = np.arange(len(values))
    owner[list(fine.joined)] = list(fine.joined.values())
    sums, weight, share = (
        totals(owner, part, len(owner))[fine.free] for part in (weight * values, weight, fine.share)
    )
    values = sums / weight
    if fine.is_ordered:
        # Runs of a curve with the right shape have means with the right shape.
        order, values = np.arange(len(values)), nearest(values, weight, shape)
    else:
        order = np.argsort(values, kind="stable")
    for runs in best_runs(values[order], weight[order], share[order], least_share, least_gain):
        yield fine.bins(runs[np.argsort(order)])


def best_runs(
    values: Floats, weight: Floats, share: Floats, least_share: float, least_gain: float
) -> Iterator[Integers]:
    """The runs with the least weighted squared error, while a further one gains enough."""
    sums, weights, shares = run_totals(np.array([weight * values, weight, share]))
    allowed = (weights > 0) & (shares >= max(least_share, 1e-12))
    explained = np.divide(sums * sums, weights, out=np.full_like(sums, -np.inf), where=allowed)
    before = -np.inf
    for reached, runs in ever_more_runs(explained, _MOST_BINS):
        if reached - before < least_gain:
            return
        before = reached
        yield runs


def run_totals(parts: Floats) -> Floats:
    """From (parts, classes, ...) to (parts, start, stop, ...): the sums over each run."""
    running = np.concatenate([np.zeros_like(parts[:, :1]), np.cumsum(parts, axis=1)], axis=1)
    return running[:, np.newaxis] - running[:, :, np.newaxis]


def ever_more_runs(worth: Floats, most: int) -> Iterator[tuple[float, Integers]]:
    """Fisher's dynamic programme: the greatest worth of 2, 3, ... runs, and each class's run.

    `worth` is that of a run by its start and stop, and -inf where there may be none.
    """
    best, starts, classes = worth[0], [], len(worth) - 1
    for _ in range(2, most + 1):
        extended = best[:, np.newaxis] + worth
        starts.append(extended.argmax(axis=0))
        best = extended.max(axis=0)
        if best[-1] == -np.inf:
            return
        runs, stop = np.zeros(classes, dtype=np.intp), classes
        for start in reversed(starts):
            stop = start[stop]
            runs[stop:] += 1
        yield float(best[-1]), runs
