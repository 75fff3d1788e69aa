"""Growing a tree with scikit-learn, and reading it back into the model form.

scikit-learn compares in float32 and knows no nominal inputs, so it is given ranks: of the values,
or of the levels' scores. Ranks are exact in float32, and map back to float64 thresholds and to
sets of levels that route every row as training did.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc
from sklearn.tree import DecisionTreeRegressor

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.growing.thresholds import round_between
from bmaforest.model.tree import LEVEL_SET_BYTES, NO_LEVEL_SET, Tree, pack_levels, renumbered
from bmaforest.tables.dataset import Dataset

# Ordering many levels by the target finds a good split in pure noise, so it must pass a test.
FEW_LEVELS = 8
LEVEL_SIGNIFICANCE = 0.001
LEVEL_PRIOR_ROWS = 5.0
# Ties halve the time that scikit-learn spends on sorting, so very many values share fewer ranks.
MOST_VALUES, SHARED_RANKS = 20_000, 4096


@dataclass(frozen=True, eq=False)
class Ranked:
    """ranks: (features, rows), each value's rank, or a level's code, or NaN.
    least, greatest: by feature, the values at each rank. They differ where values share one.
    """

    ranks: NDArray[np.float32]
    least: tuple[Floats, ...]
    greatest: tuple[Floats, ...]


@dataclass(frozen=True, eq=False)
class _Column:
    """A column as scikit-learn sees it. A flag is 1 where the feature is missing."""

    feature: int
    ranks: NDArray[np.float32]
    monotone: int = 0
    level_ranks: Integers | None = None
    is_flag: bool = False


def rank_features(data: Dataset) -> Ranked:
    ranks = np.full(data.x.shape[::-1], np.nan, dtype=np.float32)
    ends = []
    for position, feature in enumerate(data.schema.features):
        column = np.ascontiguousarray(data.x[:, position])
        if feature.categories:
            ranks[position] = column
            least = greatest = np.arange(feature.categories, dtype=np.float64)
        else:
            known = ~np.isnan(column)
            ranks[position, known], least, greatest = _rank(column[known])
        ends.append((least, greatest))
    return Ranked(ranks, *zip(*ends, strict=True))


def _rank(column: Floats) -> tuple[Integers, Floats, Floats]:
    """Shared ranks narrow to single values toward both ends, where rare events tend to lie."""
    values, place, counts = np.unique(column, return_inverse=True, return_counts=True)
    if len(values) <= MOST_VALUES:
        return place, values, values
    quantiles = (np.cumsum(counts) - counts / 2) / len(column)
    steps = np.floor(np.arccos(1 - 2 * quantiles) / np.pi * SHARED_RANKS)
    opens = np.diff(steps, prepend=-1) > 0
    return (np.cumsum(opens) - 1)[place], values[opens], values[np.append(opens[1:], True)]


def grow(
    data: Dataset,
    ranked: Ranked,
    rows: Flags,
    features: Sequence[int],
    *,
    depth: int,
    leaf_size: int,
    seed: int,
    tried: int | None = None,
) -> Tree:
    """A tree on the marked rows. Squared error of class flags is Gini impurity."""
    outcomes, weight = data.outcomes()[rows], data.weight[rows]
    columns = [
        column
        for position in features
        for column in _columns(data, ranked, rows, position, outcomes)
    ]
    # scikit-learn needs a column, and a constant one gives the tree without a split.
    columns = columns or [_Column(0, np.zeros(len(weight), dtype=np.float32))]
    # Its test for a pure node is absolute, so an interval target is brought to unit scale.
    is_interval = data.schema.target.task == "regression"
    centre, scale = (outcomes.mean(), outcomes.std() or 1.0) if is_interval else (0.0, 1.0)
    directions = [column.monotone for column in columns]
    # A leaf's size is its evidence, and a sampling weight adds none.
    sampled = data.schema.weight is not None
    fitted = DecisionTreeRegressor(
        max_depth=depth,
        min_samples_leaf=leaf_size if sampled else 1,
        min_weight_fraction_leaf=0.0 if sampled else min(0.5, (leaf_size - 1e-6) / weight.sum()),
        max_features=tried and min(tried, len(columns)),
        monotonic_cst=directions if any(directions) else None,
        random_state=seed,
    ).fit(np.array([column.ranks for column in columns]).T, (outcomes - centre) / scale, weight)
    values = centre + scale * fitted.tree_.value[:, :, 0]
    return _model_form(fitted, values, columns, ranked)


def _columns(
    data: Dataset, ranked: Ranked, rows: Flags, position: int, outcomes: Floats
) -> list[_Column]:
    feature, ranks = data.schema.features[position], ranked.ranks[position, rows]
    missing = np.isnan(ranks)
    if feature.categories:
        codes, weight = data.x[rows, position], data.weight[rows]
        scores = level_scores(codes, feature.categories, outcomes, weight)
        level_ranks = np.unique(scores, return_inverse=True)[1]
        ranks[~missing] = level_ranks[ranks[~missing].astype(np.intp)]
        return [_Column(position, ranks, level_ranks=level_ranks)]
    if feature.monotone and missing.any():
        # A missing value is neither high nor low, so it may be split off free of the constraint.
        flag = _Column(position, missing.astype(np.float32), is_flag=True)
        return [_Column(position, ranks, feature.monotone), flag]
    return [_Column(position, ranks, feature.monotone)]


def level_scores(codes: Floats, categories: int, outcomes: Floats, weight: Floats) -> Floats:
    """A number per level that orders the levels by outcome; 0 is like the average row.

    Past two classes the order follows the levels' first principal component.
    """
    known = ~np.isnan(codes)
    if not known.any():
        return np.zeros(categories)
    level, weight, outcomes = codes[known].astype(np.intp), weight[known], outcomes[known]
    residuals = outcomes - np.average(outcomes, axis=0, weights=weight)
    counts = np.bincount(level, weight, categories)
    sums = np.column_stack([np.bincount(level, weight * r, categories) for r in residuals.T])
    spread = np.average(np.square(residuals), axis=0, weights=weight)
    evidence = np.square(sums) / np.maximum(np.outer(counts, spread), 1e-300)
    present = int(np.count_nonzero(counts))
    if present > FEW_LEVELS and not _levels_differ(evidence, present):
        # Only a level that stands out among this many keeps a place of its own.
        sums[chdtrc(1, evidence.max(axis=1)) * evidence.size > LEVEL_SIGNIFICANCE] = 0.0
    shrunk = sums / (counts + LEVEL_PRIOR_ROWS)[:, np.newaxis]
    direction = np.linalg.eigh(shrunk.T @ sums)[1][:, -1]
    scores: Floats = shrunk @ (direction * np.sign(direction[np.abs(direction).argmax()]))
    return scores


def _levels_differ(evidence: Floats, present: int) -> bool:
    """A chi-square test of each output, corrected for their number."""
    smallest = chdtrc(present - 1, evidence.sum(axis=0).max())
    return bool(smallest * evidence.shape[1] < LEVEL_SIGNIFICANCE)


def _model_form(
    fitted: DecisionTreeRegressor, values: Floats, columns: list[_Column], ranked: Ranked
) -> Tree:
    grown = fitted.tree_
    feature = np.zeros(grown.node_count, dtype=np.int32)
    threshold = np.zeros(grown.node_count)
    level_set = np.full(grown.node_count, NO_LEVEL_SET, dtype=np.int32)
    level_sets = np.zeros((grown.node_count, LEVEL_SET_BYTES), dtype=np.uint8)
    missing_left = grown.missing_go_to_left.astype(np.bool_)
    for node in np.flatnonzero(grown.children_left >= 0):
        column, cut = columns[grown.feature[node]], grown.threshold[node]
        feature[node] = column.feature
        if column.level_ranks is not None:
            level_set[node] = node
            level_sets[node] = pack_levels(column.level_ranks <= cut)
        elif column.is_flag:
            threshold[node], missing_left[node] = np.inf, False
        else:
            threshold[node] = _threshold(ranked, column.feature, cut)
    left, count = grown.children_left, grown.weighted_n_node_samples
    nodes = Tree(feature, threshold, level_set, missing_left, left, values, count, level_sets)
    return renumbered(nodes, left, grown.children_right)


def _threshold(ranked: Ranked, feature: int, cut: float) -> float:
    """Between the two values whose ranks lie on either side of the cut, in few digits."""
    if np.isinf(cut):
        return np.inf
    below, above = ranked.greatest[feature][[int(cut)]], ranked.least[feature][[int(cut) + 1]]
    return float(round_between(below, above)[0])
