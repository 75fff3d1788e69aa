"""One tree from binned inputs. Kernels release the GIL, so trees may be grown on threads."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.growing.bins import Binned
from bmaforest.growing.draws import make_sampler
from bmaforest.growing.growth_loop import NO_BUDGET, Nodes, build, make_nodes
from bmaforest.growing.splits import ABOVE_ALL, Rules, Table, make_scratch
from bmaforest.model.tree import LEAF, NO_LEVEL_SET, Tree

# Sums of real weights round, and a leaf of exactly the least size must not be lost to that.
_SIZE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Growth:
    """How a tree is grown. None means no limit.

    leaf_size: the least total row weight in a leaf.
    max_leaves: with a budget, the leaf whose split lowers the error most is split first.
    inputs_tried: features drawn at each node. One that is constant there does not count.
    random_thresholds: try one random cut of each feature, in place of all.
    level_penalty: sorting m levels of pure noise lowers the error by about 2/π of a variance for
        each. This many variances for each level past two are taken off the split's fall.
    merit: how a feature's merit weight δ enters. "fall" takes the largest δ × (fall in squared
        error); "literal" takes the smallest (1 - δ) × (squared error left).
    """

    max_depth: int | None = None
    leaf_size: float = 1.0
    max_leaves: int | None = None
    inputs_tried: int | None = None
    random_thresholds: bool = False
    level_penalty: float = 0.8
    merit: Literal["fall", "literal"] = "fall"


@dataclass(frozen=True, eq=False)
class Grown:
    """leaves: the node in which each row ends, in the bag or not. fall: by node, 0 in a leaf."""

    tree: Tree
    leaves: Integers
    fall: Floats

    def importance(self, features: int) -> Floats:
        """The fall in squared error that is owed to each feature."""
        inner = ~self.tree.is_leaf
        return np.bincount(self.tree.feature[inner], self.fall[inner], features).astype(np.float64)


def grow(
    binned: Binned,
    outcomes: Floats,
    row_weight: Floats,
    growth: Growth,
    random: np.random.Generator,
    *,
    draw_weights: Floats | None = None,
    merit_weights: Floats | None = None,
) -> Grown:
    """Grow a tree whose nodes hold the weighted mean of `outcomes`, and its weight as `count`.

    outcomes: (rows, width), as `Dataset.outcomes`.
    row_weight: 0 leaves a row out of the bag.
    draw_weights: by feature, its relative chance of being tried; 0 bars it.
    merit_weights: by feature, its δ between 0 and 1.

    A split on a monotone feature goes its way. That alone does not make the whole tree monotone:
    pass the final values through `monotone.put_in_order`.
    """
    in_bag = row_weight > 0
    bag, others = (np.flatnonzero(rows).astype(np.uint32) for rows in (in_bag, ~in_bag))
    if not len(bag) or not len(outcomes) == len(row_weight) == binned.rows:
        raise ValueError("A tree needs an outcome and a weight for each row, and a row in its bag.")
    if merit_weights is not None and len(merit_weights) != binned.features:
        raise ValueError("A tree needs a merit weight for each feature, or for none.")
    table = Table(
        binned.codes,
        binned.by_levels,
        binned.monotone,
        _plain(outcomes),
        _plain(row_weight),
        _plain(np.empty(0) if merit_weights is None else merit_weights),
    )
    total = float(table.weight.sum())
    rules = Rules(
        max_depth=len(bag) if growth.max_depth is None else int(growth.max_depth),
        leaf_size=float(max(growth.leaf_size * (1 - _SIZE_TOLERANCE), total * 1e-12)),
        max_leaves=int(growth.max_leaves or NO_BUDGET),
        inputs_tried=int(growth.inputs_tried or binned.features),
        random_thresholds=bool(growth.random_thresholds),
        level_penalty=float(growth.level_penalty),
        literal_merit=growth.merit == "literal",
    )
    most_leaves = min(len(bag), int(total / rules.leaf_size) + 1, growth.max_leaves or len(bag))
    nodes = make_nodes(2 * most_leaves - 1, outcomes.shape[1])
    sampler = make_sampler(binned.varying, draw_weights, random)
    scratch, leaves = make_scratch(len(bag), outcomes.shape[1]), np.empty(binned.rows, np.int32)
    count = build(table, bag, others, rules, sampler, scratch, nodes, leaves)
    tree = _as_tree(nodes, count, binned)
    return Grown(tree, leaves, np.where(tree.is_leaf, 0.0, nodes.fall[:count]))


def _plain(array: Floats) -> Floats:
    """The one array type that the kernels are compiled for."""
    return np.require(array, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])


def _as_tree(nodes: Nodes, count: int, binned: Binned) -> Tree:
    left = nodes.left[:count].copy()
    inner = left != LEAF
    feature = np.where(inner, nodes.feature[:count], np.int32(LEAF))
    by_levels = inner & binned.by_levels[feature]
    by_cut = np.flatnonzero(inner & ~by_levels)
    cut = nodes.cut[by_cut]
    threshold = np.zeros(count)
    # The last edge of every feature is +inf, which is the threshold of ABOVE_ALL.
    threshold[by_cut] = binned.edges[
        feature[by_cut], np.where(cut == ABOVE_ALL, -1, cut.astype(int))
    ]
    level_set = np.full(count, NO_LEVEL_SET, dtype=np.int32)
    level_set[by_levels] = np.arange(np.count_nonzero(by_levels))
    return Tree(
        feature=feature,
        threshold=threshold,
        level_set=level_set,
        missing_left=inner & (nodes.missing_left[:count].view(np.uint8) == 1),
        left=left,
        value=nodes.value[:count].copy(),
        count=nodes.weight[:count].copy(),
        level_sets=nodes.level_sets[np.flatnonzero(by_levels)],
    )
