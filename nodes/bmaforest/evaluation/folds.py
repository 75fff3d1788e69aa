"""Cross-validation folds that keep what the test partition keeps: classes, groups and time."""

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset


def folds_of(data: Dataset, count: int, seed: int) -> list[tuple[Flags, Flags]]:
    """The rows that train and those that are held out, for up to `count` folds.

    With a time, the rows are cut into one block more, and each is predicted from those before it.
    A fold is left out if it would train without some class.
    """
    random, has_classes = stream(seed, "comparison folds"), bool(data.schema.target.classes)
    rest, blocks = np.ones(len(data), dtype=np.bool_), []
    for left in range(count if data.time is None else count + 1, 1, -1):
        held = np.zeros(len(data), dtype=np.bool_)
        held[rest] = data.take(rest).hold_out(1 / left, random)
        rest = rest & ~held
        blocks.append((~held if data.time is None else rest, held))
    if data.time is None:
        blocks.append((~rest, rest))
    return [
        (trains, held)
        for trains, held in blocks
        if held.any()
        and trains.any()
        and (not has_classes or np.isin(data.y, data.y[trains]).all())
    ]
