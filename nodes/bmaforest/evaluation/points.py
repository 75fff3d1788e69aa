"""A card's total for each judged row."""

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.card import Card


def total_points(card: Card, rows: HeldOut) -> Integers:
    """Rounded down, so that a row reaches a whole number exactly when its fractional points do."""
    if rows.kind == "out-of-bag":
        # Each of these rows was scored by the card of its own fold.
        others, events = np.log(np.maximum(rows.predicted, np.finfo(np.float64).tiny)).T
        return np.rint(card.scaling.points(events - others)).astype(np.int64)
    totals = card.points_of(rows.data.schema, rows.data.x).sum(axis=1) + card.base_points
    return np.floor(totals + 1e-9).astype(np.int64)
