"""The training rows as the method sees them: distinct, in a fixed order, with y standardised."""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.growing.likelihood import centre_and_spread
from bmaforest.model.tree import Tree
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Schema

FOLDS = 5
MAX_SAMPLED_ROWS = 5_000


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """y: the target less `centre`, over `scale`.
    frequency: how many of the table's rows each stands for.
    weight: the same, scaled to the number of independent observations.
    fold: each of the paper's trees leaves one fold out.
    sampled: the rows that the samplers read, which is all of them in most tables.
    copy_of: for each of the table's rows, the one here that stands for it.
    """

    schema: Schema
    x: Floats
    y: Floats
    frequency: Floats
    weight: Floats
    fold: Integers
    sampled: Integers
    copy_of: Integers
    centre: float
    scale: float

    def counted(self, tree: Tree, leaves: Integers) -> Tree:
        """The tree with the counts of these rows, which end in `leaves`."""
        in_leaves = np.bincount(leaves, self.frequency, len(tree.feature)).astype(np.float64)
        return replace(tree, count=tree.sum_upward(in_leaves))


def prepare_rows(data: Dataset, settings: Settings) -> DistinctRows:
    """Merge copies and sort, so that neither row order nor the way of writing counts matters."""
    cells = np.ascontiguousarray(data.x)
    whole_rows = cells.view(np.dtype((np.void, cells.itemsize * cells.shape[1]))).ravel()
    keys = [np.unique(whole_rows, return_inverse=True)[1], data.y]
    if data.group is not None:
        keys.append(data.group)
    _, first, copy_of = np.unique(
        np.column_stack(keys), axis=0, return_index=True, return_inverse=True
    )
    x, y = cells[first], data.y[first]
    frequency = np.bincount(copy_of, data.weight).astype(np.float64)

    random = stream(settings.seed, "brf rows")
    unit = np.arange(len(y))
    if (together := data.group if data.time is None else data.kept_together) is not None:
        unit = np.unique(together[first], return_inverse=True)[1]
    fold = random.permutation(unit.max() + 1)[unit] % FOLDS
    sampled = np.sort(random.permutation(len(y))[:MAX_SAMPLED_ROWS])

    centre, scale = centre_and_spread(y, frequency)
    weight = frequency * (_observations(x, y, frequency) / frequency.sum())
    standard = (y - centre) / scale
    return DistinctRows(
        data.schema, x, standard, frequency, weight, fold, sampled, copy_of, centre, scale
    )


def _observations(x: Floats, y: Floats, frequency: Floats) -> float:
    """Copies are fresh evidence only where the columns are so coarse that chance makes copies.

    Elsewhere a copy repeats its row's noise, and counting it would make noise look like signal.
    """
    total = float(frequency.sum())
    possible_rows = 1.0
    for column in (y, *x.T[:64]):
        possible_rows *= len(np.unique(column))
        if possible_rows > total:
            return float(len(y))
    return max(total, float(len(y)))
