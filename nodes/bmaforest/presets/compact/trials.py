"""The branches: whole searches that are judged on the fold they never saw.

Trees chosen for their fit look better than they are on the rows that chose them. So the prior's
strength is judged by repeating the choice, and not only the refit, within each fold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.growing.binned_rows import BinnedRows, prepare_rows
from bmaforest.model.compiled_walker import CompiledWalker
from bmaforest.model.row_blocks import scoring_threads
from bmaforest.model.tree import Tree
from bmaforest.presets.compact.refit import refit
from bmaforest.presets.compact.search import search
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset

FOLDS = 4
SEARCH_STRENGTHS = (4.0, 16.0, 64.0)
# The chosen trees are refitted under each of these multiples of the search's strength.
REFIT_FACTORS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 32.0)
TRIALS = tuple(product(range(FOLDS), range(len(SEARCH_STRENGTHS))))

_TRIAL_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class FoldPartition:
    """x: as in the dataset. tried: the positions in `rows` of `sample`, on which trials run."""

    x: Floats
    rows: BinnedRows
    tried: Integers
    sample: BinnedRows
    folds: Integers

    def leaves(self, trees: Sequence[Tree], rows: BinnedRows) -> Integers:
        """(trees, rows): the node in which each of these rows ends."""
        walker = CompiledWalker(tuple(trees), np.ones(len(trees)))
        every_row = len(rows) == len(self.x) == len(self.rows)
        with scoring_threads(1):
            return walker.leaves(self.x if every_row else self.x[rows.source]).T


@dataclass(frozen=True, eq=False)
class Trial:
    """held: positions in the sample. totals: (refit factors, held rows, width)."""

    strength: int
    trees: tuple[Tree, ...]
    held: Integers
    totals: Floats


def partition(data: Dataset, settings: Settings) -> FoldPartition:
    rows = prepare_rows(data, settings.seed)
    tried, sample = thinned(rows, _TRIAL_ROWS, stream(settings.seed, "trial rows"))
    folds = sample.units.folds(FOLDS, stream(settings.seed, "folds"))
    return FoldPartition(data.x, rows, tried, sample, folds)


def select(partition: FoldPartition, branches: range, settings: Settings) -> list[int]:
    """The branches whose fold leaves rows on both sides. Inputs are drawn as each tree grows."""
    sizes = np.bincount(partition.folds, minlength=FOLDS)
    return [branch for branch in branches if 0 < sizes[TRIALS[branch][0]] < sizes.sum()]


def run_trials(partition: FoldPartition, branches: list[int], settings: Settings) -> list[Trial]:
    return [_trial(partition, branch, settings) for branch in branches]


def thinned(
    rows: BinnedRows, limit: int, random: np.random.Generator
) -> tuple[Integers, BinnedRows]:
    """About `limit` rows, fewer past five classes, and their positions.

    Common strata are thinned and weighted up, so that a rare event keeps its rows.
    """
    limit = min(limit, 5 * limit // rows.width)
    if len(rows) <= limit:
        return np.arange(len(rows)), rows
    stratum = rows.units.stratum[rows.units.unit]
    if rows.task != "regression" and not stratum.any():
        # Periods and lots are not stratified.
        stratum = (rows.outcomes @ np.arange(1, rows.width + 1)).astype(np.intp)
    sizes = np.maximum(np.bincount(stratum), 1)
    chance = np.minimum(1.0, limit / np.sqrt(sizes) / np.sqrt(sizes).sum())[stratum]
    kept = np.flatnonzero(random.random(len(rows)) < chance)
    sample = rows.take(kept)
    sample.weight[:] *= chance.max() / chance[kept]
    return kept, sample


def _trial(partition: FoldPartition, branch: int, settings: Settings) -> Trial:
    fold, position = TRIALS[branch]
    strength, held = SEARCH_STRENGTHS[position], np.flatnonzero(partition.folds == fold)
    rows = partition.sample.take(np.flatnonzero(partition.folds != fold))
    ensemble = search(rows, strength, settings, stream(settings.seed, "trial", branch))
    trees = tuple(member.tree for member in ensemble.members)
    nodes = partition.leaves(trees, partition.sample.take(held))
    leaves = [(np.cumsum(tree.is_leaf) - 1)[ends] for tree, ends in zip(trees, nodes, strict=True)]
    totals = []
    for factor in REFIT_FACTORS:
        ensemble = refit(ensemble, rows, strength * factor, steps=2)
        votes = (values[leaf] for values, leaf in zip(ensemble.values, leaves, strict=True))
        totals.append(sum(votes, ensemble.intercept))
    return Trial(position, trees, held, np.array(totals))
