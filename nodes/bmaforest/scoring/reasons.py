"""Each row's reasons, ranked. All sums are of whole units, so every engine ranks them alike."""

from collections.abc import Iterator

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.card import Card
from bmaforest.model.contents import Contents
from bmaforest.scoring.contributions import moves, path_units

NO_REASON = -1
# Reference points are given to a tenth, and a pair's loss is halved.
UNITS_PER_POINT = 20


def units_per_one(model: Contents) -> float:
    return moves(model.forest).units_per_one if model.card is None else UNITS_PER_POINT


def top_reasons(model: Contents, x: Floats, count: int) -> tuple[Integers, Floats]:
    """The reasons that pushed each row most toward the event, or upward, and by how much.

    Both arrays are (rows, count), and the first holds positions in `reason_table.reasons`. Only
    positive amounts count, and the places left over hold NO_REASON and NaN. Of equal amounts, the
    reason that comes first in the table leads.
    """
    positions = np.full((len(x), count), NO_REASON, dtype=np.intp)
    amounts = np.full((len(x), count), np.nan)
    for rows, by_input in _units_by_input(model, x):
        units, each_row = _by_reason(model, x[rows], by_input), np.arange(len(by_input))
        for rank in range(min(count, units.shape[1])):
            best = units.argmax(axis=1)
            most = units[each_row, best]
            positions[rows, rank] = np.where(most > 0, best, NO_REASON)
            amounts[rows, rank] = np.where(most > 0, most / units_per_one(model), np.nan)
            units[each_row, best] = 0
    return positions, amounts


def _units_by_input(model: Contents, x: Floats) -> Iterator[tuple[slice, Floats]]:
    if model.card is None:
        yield from path_units(model.forest, model.schema, x)
    else:
        yield slice(None), _points_lost(model, model.card, x)


def _points_lost(model: Contents, card: Card, x: Floats) -> Floats:
    """(rows, used inputs). The two inputs of a pair share its loss equally."""
    reference = np.rint(np.multiply(model.reason_table.reference_points, UNITS_PER_POINT))
    lost = reference - UNITS_PER_POINT * card.points_of(model.schema, x)
    shares = [np.isin(model.inputs_used, c.inputs) / len(c.inputs) for c in card.characteristics]
    return np.matmul(lost, shares, dtype=np.float64)


def _by_reason(model: Contents, x: Floats, by_input: Floats) -> Floats:
    table = model.reason_table
    units, each_row = np.zeros((len(x), len(table.reasons))), np.arange(len(x))
    for given, column in zip(table.inputs, by_input.T, strict=True):
        if given.by_bin:
            units[each_row, given.of_rows(model.schema, x)] += column
        else:
            units[:, given.usual] += column
    return units
