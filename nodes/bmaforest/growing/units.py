"""What stays together when rows are dealt into folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats, Integers
from bmaforest.statistics.hold_out import largest_by_unit, rarity
from bmaforest.statistics.seeds import stream
from bmaforest.tables.counts import are_counts, in_lots
from bmaforest.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Units:
    """What stays together in folds: periods, lots, copies, the rows of an ID, or single rows.

    unit: by row, counted from 0. stratum: by unit; folds share out each stratum evenly.
    """

    unit: Integers
    stratum: Integers

    def folds(self, count: int, random: np.random.Generator) -> Integers:
        """Each row's fold, by a stratified deal of the units."""
        order = random.permutation(len(self.stratum))
        order = order[np.argsort(self.stratum[order], kind="stable")]
        fold = np.empty(len(order), dtype=np.uint8)
        count = min(count, len(order))
        fold[order] = np.tile(random.permutation(count), len(order) // count + 1)[: len(order)]
        return fold[self.unit]


@dataclass(frozen=True, eq=False)
class DealtRows:
    """source: each row's position in the dataset. A row of a table of counts has several parts.
    weight: `Dataset.weight` / `frequency_unit`, so that one piece of evidence weighs about 1.
    """

    source: Integers
    weight: Floats
    frequency_unit: float
    units: Units


def deal_rows(data: Dataset, seed: int) -> DealtRows:
    may_count = data.group is None and not data.schema.weight
    is_counts = data.is_in_lots or (may_count and are_counts(data.x, data.y, data.weight))
    if is_counts and data.block is None:
        parts = in_lots(data.weight, data.weight > 0, stream(seed, "parts"))
        return DealtRows(parts.source, parts.cases, 1.0, _unstratified(parts.lot))
    if data.block is not None:
        units = _unstratified(data.block)
    else:
        unit = np.arange(len(data)) if data.group is None else pd.factorize(data.group)[0]
        units = Units(unit, _strata(data, unit))
    # A row that is held out whole is one piece of evidence, however large its frequency.
    scale = 1.0 if is_counts else data.mean_weight
    return DealtRows(np.arange(len(data)), data.weight / scale, scale, units)


def _unstratified(block: Integers) -> Units:
    unit = pd.factorize(block)[0]
    return Units(unit, np.zeros(unit.max() + 1, dtype=np.uint16))


def _strata(data: Dataset, unit: Integers) -> Integers:
    """A unit's rarest class, or for an interval target the tenth in which its largest lies."""
    if data.schema.target.classes:
        return largest_by_unit(unit, rarity(data.y)).astype(np.uint16)
    tenth = np.searchsorted(np.quantile(data.y, np.arange(1, 10) / 10), data.y)
    return largest_by_unit(unit, tenth).astype(np.uint16)
