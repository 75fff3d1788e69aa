"""Tables of counts. A row of frequency k is k cases, which partitions, bags and folds divide.

Holding out such a row whole would take all of a cell's events away and leave its non-events.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.statistics.copies import patterns
from bmaforest.tables.dataset import Dataset

# Below this share of the cases in mixed cells, frequencies may as well be sampling weights, whose
# rows must stay whole: the parts of one row would teach the model about each other.
_MIXED_SHARE = 0.05
_LOTS, _FEW_LOTS, _MOST_PARTS = 20, 8, 500_000


@dataclass(frozen=True, eq=False)
class Parts:
    """By part: the row that it is of, its cases, and the lot that it was dealt into."""

    source: Integers
    cases: Floats
    lot: Integers

    def of(self, rows: Dataset) -> Dataset:
        return replace(rows.take(self.source), weight=self.cases, block=self.lot)


def are_counts(x: Floats, y: Floats, frequency: Floats) -> bool:
    """Whether the frequencies count cases that share their inputs and differ in their outcomes."""
    if not 1 < frequency.max() < 2**53 or (frequency % 1).any():
        return False
    cell = pd.Series(y).groupby(patterns(x))
    mixed = (cell.transform("min") < cell.transform("max")).to_numpy()
    return bool(frequency[mixed].sum() > _MIXED_SHARE * frequency.sum())


def drawn_cases(frequency: Floats, share: float, random: np.random.Generator) -> Floats:
    """By row, how many of its cases a draw takes that takes each with this chance."""
    return random.binomial(frequency.astype(np.int64), share).astype(np.float64)


def in_lots(frequency: Floats, rows: Flags, random: np.random.Generator) -> Parts:
    """Deal every case of the marked rows into one of a few lots, at random."""
    counts = np.where(rows, frequency, 0).astype(np.int64)
    lots = _LOTS if np.minimum(counts, _LOTS).sum() <= _MOST_PARTS else _FEW_LOTS
    dealt = random.multinomial(counts, np.full(lots, 1 / lots))
    source, lot = np.nonzero(dealt)
    return Parts(source, dealt[source, lot].astype(np.float64), lot)
