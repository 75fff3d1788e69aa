"""The partition and selection boxes: which rows each tree learns from, and which judge it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.growing.binned_rows import BinnedRows, Units, prepare_rows
from bmaforest.growing.likelihood import starting_total
from bmaforest.presets.accurate.kinds import TEAM, Kind, plan
from bmaforest.presets.accurate.level_bands import ManyLevels, find_many_levels, with_band_edges
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset

BRANCHES_AT_MOST = 100
# More out-of-bag rows than this would cost memory and change no weight.
_MOST_OUT_OF_BAG_ROWS = 250_000
_MOST_OUT_OF_BAG_NUMBERS = 1_000_000


@dataclass(frozen=True)
class Bag:
    """The `index`th bag of a kind."""

    kind: int
    index: int

    def rows(self, folds: Integers) -> Flags:
        """Three of its team's four folds; or every row, if there is only one fold."""
        in_bag = np.not_equal(folds, self.index % (int(folds.max()) + 1))
        return in_bag if in_bag.any() else ~in_bag


@dataclass(frozen=True, eq=False)
class BagPartition:
    """bags: in the forest's order. oob_rows: the rows whose out-of-bag predictions are kept."""

    rows: BinnedRows
    kinds: tuple[Kind, ...]
    bags: tuple[Bag, ...]
    oob_rows: Integers
    many_levels: tuple[ManyLevels, ...]

    @property
    def has_chains(self) -> bool:
        return any(kind.is_chained for kind in self.kinds)

    @property
    def averages_probabilities(self) -> bool:
        """Several classes do, unless there are chains, which add up in log-odds."""
        return self.rows.task == "multiclass" and not self.has_chains

    @cached_property
    def base(self) -> Floats:
        """What the trees add to."""
        rows = self.rows
        if self.averages_probabilities:
            return np.zeros(rows.width)
        return starting_total(rows.task, rows.outcomes, rows.weight)


def partition(data: Dataset, settings: Settings) -> BagPartition:
    rows = prepare_rows(data, settings.seed)
    many = find_many_levels(data, rows)
    rows = replace(rows, binned=with_band_edges(rows.binned, many))
    kinds = plan(rows, settings)
    bags = [Bag(at, index) for at, kind in enumerate(kinds) for index in range(kind.bags)]
    # Each kind is spread through the order, so that batches take equally long.
    bags.sort(key=lambda bag: (bag.index + 0.5) / kinds[bag.kind].bags)
    count = min(len(rows), _MOST_OUT_OF_BAG_ROWS, _MOST_OUT_OF_BAG_NUMBERS // rows.width)
    oob_rows = stream(settings.seed, "judges").choice(len(rows), count, replace=False)
    return BagPartition(rows, kinds, tuple(bags), np.sort(oob_rows), many)


def select(partition: BagPartition, branches: range, settings: Settings) -> tuple[Bag, ...]:
    """The branches' bags. Inputs are drawn node by node, as each tree grows."""
    count, bags = min(settings.trees or BRANCHES_AT_MOST, BRANCHES_AT_MOST), partition.bags
    return bags[len(bags) * branches.start // count : len(bags) * branches.stop // count]


def team_folds(units: Units, bag: Bag, seed: int) -> Integers:
    return units.folds(TEAM, stream(seed, f"folds of kind {bag.kind}", bag.index // TEAM))
