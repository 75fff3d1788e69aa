"""Which inputs tell a protected group from the rest, each by itself."""

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.statistics.group_rates import FEWEST_REFERENCE_ROWS
from bmaforest.statistics.ranking import Ranking
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset

_MOST_ROWS = 20_000
_BINS = 20
# A bin's rate is pulled toward the group's overall share as if by this many rows.
_PRIOR_ROWS = 5.0


def proxy_strengths(
    data: Dataset, sources: Integers, group: Integers, seed: int
) -> list[tuple[int, int, float]]:
    """Each input, the group that it tells best, and its ROC index for that. The strongest first.

    A group's rate in each bin of the input is learned on one half of the rows and judged on the
    other, so that an input gains nothing from having many levels.
    """
    random = stream(seed, "proxies")
    rows = random.permutation(len(data))[:_MOST_ROWS]
    unit = rows if data.group is None else np.unique(data.group[rows], return_inverse=True)[1]
    half = random.integers(2, size=unit.max() + 1)[unit]
    group, weight = group[rows], data.weight[rows] / data.weight[rows].mean()
    sizes = np.bincount(group)
    judged = np.flatnonzero(np.minimum(sizes, len(rows) - sizes) >= FEWEST_REFERENCE_ROWS)
    found = []
    for source in sources.tolist() if len(judged) else ():
        bins = _bins(data, source, rows)
        counts = np.zeros((2, bins.max() + 1, len(sizes)))
        np.add.at(counts, (half, bins, group), weight)
        counts += _PRIOR_ROWS * sizes / len(rows)
        rates = (counts / counts.sum(axis=2, keepdims=True))[1 - half, bins]
        areas = [Ranking.of(group == one, rates[:, one], weight).roc_index()[0] for one in judged]
        # Of two groups each is the other's rest, and the smaller is the one to name.
        best = np.lexsort((sizes[judged], -np.round(areas, 9)))[0]
        found.append((source, int(judged[best]), float(areas[best])))
    return sorted(found, key=lambda strength: -strength[2])


def _bins(data: Dataset, source: int, rows: Integers) -> Integers:
    values: Floats = data.x[rows, source]
    known = values[~np.isnan(values)]
    if len(known) and not data.schema.inputs[source].levels:
        cuts = np.quantile(known, np.arange(1, _BINS) / _BINS)
        values = np.where(np.isnan(values), np.nan, np.searchsorted(cuts, values))
    for position, feature in enumerate(data.schema.features):
        if feature.source == source and feature.special_code is not None:
            values = np.where(data.x[rows, position] == 1, -position, values)
    return np.unique(values, return_inverse=True)[1]
