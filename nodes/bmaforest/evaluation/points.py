"""A card's points, from its probabilities."""

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.model.card import Scaling


def total_points(scaling: Scaling, predicted: Floats) -> Integers:
    """From the probabilities, so that cross-validated rows get the points of their fold's card."""
    others, events = np.log(np.maximum(predicted, np.finfo(np.float64).tiny)).T
    return np.rint(scaling.points(events - others)).astype(np.int64)
