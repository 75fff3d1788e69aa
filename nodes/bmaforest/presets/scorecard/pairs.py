"""Two-way tables: the pairs of inputs, and their bins, that best explain what is left over."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.presets.scorecard.bins import (
    FineClasses,
    Grouping,
    Rows,
    cross_totals,
    in_order,
    totals,
)
from bmaforest.presets.scorecard.coarse_classes import ever_more_runs, run_totals

_MOST_CLASSES = 32
# In deviance. Merging flatters a table, so each cell must gain more than a plain test would ask.
_PRICE_OF_A_CELL = 4.0
_PRICE_OF_A_LEVEL = 0.5
_PRICE_OF_A_TABLE = 14.0
# A table's corners are often thin, so its cells may be smaller than a bin.
_CELL_TO_BIN = 0.25
_SHRINKAGE = 4.0
_MOST_BINS_AT_START = 6


@dataclass(frozen=True, eq=False)
class Side:
    """An input in few enough classes to cross with another. by_row: each row's class."""

    fine: FineClasses
    classes: Integers
    by_row: Integers

    @property
    def size(self) -> int:
        return int(self.classes.max()) + 1

    @property
    def ordinary(self) -> int:
        return int(self.classes[: self.fine.slots.ordinary].max()) + 1


def side_bins(fine: FineClasses, ordinary: Integers, least_share: float) -> Integers:
    """Each slot's bin in a table. A rare code or gap joins the largest bin, to keep it short."""
    count = fine.slots.ordinary
    largest = totals(ordinary, fine.share[:count], 0).argmax()
    apart = np.arange(count, len(fine.slots))
    bins = np.append(ordinary, np.where(fine.share[apart] < least_share, largest, apart))
    # Only a slot beyond the ranges and levels may move: the search counts on their order.
    moved = [slot for slot in fine.joined if slot >= count]
    bins[moved] = bins[[fine.joined[slot] for slot in moved]]
    return in_order(bins)


def side_of(fine: FineClasses, rows: Rows, least_share: float) -> Side:
    count = fine.slots.ordinary
    classes: Integers = np.arange(count)
    share = fine.share[:count]
    if fine.edits.cuts is not None or fine.edits.groups:
        classes = fine.bins()[:count]
    elif count > _MOST_CLASSES and fine.is_ordered:
        below = (np.cumsum(share) - share / 2) / max(share.sum(), 1e-300)
        classes = (below * _MOST_CLASSES).astype(np.intp)
    elif count > _MOST_CLASSES:
        classes = np.minimum(np.argsort(np.argsort(-share, kind="stable")), _MOST_CLASSES - 1)
    classes = side_bins(fine, in_order(classes), least_share)
    return Side(fine, classes, classes.astype(np.uint16).take(rows.slots[fine.slots.source]))


def best_table(
    sides: tuple[Side, Side],
    by_row: tuple[Floats, Floats, Floats],
    most_cells: int,
    least_share: float,
    *,
    rough: bool = False,
) -> tuple[float, Grouping | None]:
    """Groups each side in turn given the other's bins, from several starts, and keeps the best.

    `by_row` is the loss's gradient and curvature, and the share of the weight. The number returned
    is the deviance gained, less the table's price. A `rough` search only serves to rank pairs.
    """
    first, second = sides
    shape = first.size, second.size
    cells = np.array([cross_totals(first.by_row, second.by_row, part, shape) for part in by_row])
    levels = sum(side.ordinary for side in sides if not side.fine.is_ordered)
    price = _PRICE_OF_A_TABLE + _PRICE_OF_A_LEVEL * levels
    if _explained(cells[0], cells[1]).sum() <= price + 4 * _PRICE_OF_A_CELL:
        return -np.inf, None
    by_axis, least_cell = (cells, cells.mT), least_share * _CELL_TO_BIN

    def regrouped(axis: int, across: Integers) -> tuple[float, Integers | None]:
        count = int(across.max()) + 1
        lines = by_axis[axis] @ np.eye(count)[across]
        found = _groupings(sides[axis], lines, most_cells // count, least_cell)
        priced = ((gain - _PRICE_OF_A_CELL * count * (own.max() + 1), own) for gain, own in found)
        return max(priced, key=lambda one: one[0], default=(-np.inf, None))

    best, best_bins = -np.inf, {}
    for start in (0, 1):
        most = min(most_cells // 2, 3 if rough else _MOST_BINS_AT_START)
        for _, first_bins in _groupings(sides[start], by_axis[start], most, None):
            axis, bins, reached = 1 - start, {start: first_bins}, -np.inf
            while True:
                worth, own = regrouped(axis, bins[1 - axis])
                if own is None or worth <= reached + 1e-6:
                    break
                bins[axis], reached, axis = own, worth, 1 - axis
                if rough:
                    break
            if reached > best:
                best, best_bins = reached, bins
    if best <= price:
        return best - price, None
    by_slot = (
        side_bins(side.fine, best_bins[axis][side.classes[: side.fine.slots.ordinary]], least_share)
        for axis, side in enumerate(sides)
    )
    return best - price, Grouping(tuple(side.fine.slots.source for side in sides), tuple(by_slot))


def _explained(gradient: Floats, curvature: Floats) -> Floats:
    return np.square(gradient) / (np.abs(curvature) + _SHRINKAGE)


def _groupings(
    side: Side, lines: Floats, most: int, least_cell: float | None
) -> Iterator[tuple[float, Integers]]:
    """For two bins and up to `most`: the deviance explained, and each class's bin.

    `lines` is (3, the side's classes, the other's bins). Codes and gaps keep bins of their own.
    """
    count = side.ordinary
    ordinary, apart = lines[:, :count], lines[:, count:]
    own_bins = np.arange(apart.shape[1])
    if least_cell is not None and (apart[2] < least_cell).any():
        return
    order = np.arange(count) if side.fine.is_ordered else _alike_together(ordinary)
    gradient, curvature, share = run_totals(ordinary[:, order])
    allowed = ~np.tri(count + 1, dtype=np.bool_)
    if least_cell is not None:
        allowed &= share.min(axis=2) >= least_cell
    worth = np.where(allowed, _explained(gradient, curvature).sum(axis=2), -np.inf)
    found = list(ever_more_runs(worth, most - len(own_bins)))
    if 0 < len(own_bins) < most and allowed[0, -1]:
        found.append((float(worth[0, -1]), np.zeros(count, dtype=np.intp)))
    of_apart = float(_explained(apart[0], apart[1]).sum())
    for gain, runs in found:
        yield gain + of_apart, np.append(runs[np.argsort(order)], runs.max() + 1 + own_bins)


def _alike_together(lines: Floats) -> Integers:
    """The levels as the leaves of Ward's clustering, so that every cluster is a run."""
    gradient, curvature = lines[:2].copy()
    clusters = [[level] for level in range(len(gradient))]
    while len(clusters) > 2:
        together = _explained(
            gradient[:, np.newaxis] + gradient, curvature[:, np.newaxis] + curvature
        ).sum(axis=2)
        alone = _explained(gradient, curvature).sum(axis=1)
        loss = np.where(np.tri(len(alone)), np.inf, alone[:, np.newaxis] + alone - together)
        kept, gone = divmod(int(loss.argmin()), len(alone))
        clusters[kept] += clusters.pop(gone)
        gradient[kept] += gradient[gone]
        curvature[kept] += curvature[gone]
        gradient, curvature = np.delete(gradient, gone, 0), np.delete(curvature, gone, 0)
    return np.concatenate(clusters)
