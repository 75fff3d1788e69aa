"""The paper's trees: posterior row weights, with δ in the draw of inputs and in the impurity."""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.growing.bins import Binned, bin_features
from bmaforest.growing.grower import Growth, grow
from bmaforest.model.tree import LEAF, Tree
from bmaforest.presets.brf.effects import Effects
from bmaforest.presets.brf.relevance import Relevance
from bmaforest.presets.brf.rows import FOLDS, DistinctRows
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream

MOST_CANDIDATES = 256
# A tree's leaves grow with the root of the rows, up to a limit, which keeps the model file small.
LEAVES_PER_ROOT = 4
MOST_LEAVES = 1_024
MOST_ROWS = 50_000
LEAF_SIZE = 3.0
# δ is raised as if this many relevant inputs had been missed, so that no input is barred.
MISSED_INPUTS = 1.0


@dataclass(frozen=True, eq=False)
class Candidates:
    """The features that trees may use, binned, with their δ."""

    features: Integers
    binned: Binned
    relevance: Floats


@dataclass(frozen=True, eq=False)
class FoldTree:
    """tree: its nodes hold plain weighted means.
    size: by node, the observations that it grew on.
    prior_mean, prior_variance: of a leaf's value, from this tree's own bootstrap.
    leaves: where the sampled rows end.
    """

    tree: Tree
    fold: int
    size: Floats
    prior_mean: float
    prior_variance: float
    leaves: Integers


def choose_candidates(rows: DistinctRows, relevance: Relevance, settings: Settings) -> Candidates:
    delta = relevance.of_features
    shuffled = stream(settings.seed, "brf candidates").permutation(len(delta))
    features = np.sort(shuffled[np.argsort(-delta[shuffled], kind="stable")[:MOST_CANDIDATES]])
    binned = bin_features(rows.x[:, features], [rows.schema.features[index] for index in features])
    # In a long table the trees see many more rows than the sampler did.
    missed = MISSED_INPUTS * len(rows.y) / len(rows.sampled)
    raised = delta + (1 - delta) * missed / (missed + len(delta))
    return Candidates(features, binned, raised[features])


def grow_members(
    rows: DistinctRows, candidates: Candidates, effects: Effects, batch: range, settings: Settings
) -> dict[int, FoldTree]:
    """The trees of this batch that effects have not taken, grown on what the effects leave."""
    delta = candidates.relevance
    growth = Growth(
        leaf_size=min(LEAF_SIZE, rows.weight.sum() / 8),
        max_leaves=min(int(LEAVES_PER_ROOT * np.sqrt(len(rows.y))), MOST_LEAVES),
        # A third of the inputs, counted by how widely δ is spread.
        inputs_tried=int(np.ceil(delta.sum() ** 2 / (delta @ delta) / 3)),
        merit="literal" if settings.brf.impurity == "literal" else "fall",
    )
    return {
        index: _grow_member(rows, candidates, effects.residual, growth, index, settings.seed)
        for index in batch
        if index >= len(effects.trees)
    }


def _grow_member(
    rows: DistinctRows,
    candidates: Candidates,
    target: Floats,
    growth: Growth,
    index: int,
    seed: int,
) -> FoldTree:
    random = stream(seed, "brf tree", index)
    fold = index % FOLDS if rows.fold.any() else FOLDS
    in_bag = (rows.fold != fold) & (random.random(len(target)) < MOST_ROWS / len(target))
    # Independent gammas, once normalised, are a draw from the rows' Dirichlet posterior.
    weight = np.zeros(len(target))
    weight[in_bag] = np.maximum(random.standard_gamma(rows.weight[in_bag]), 1e-9)
    delta = candidates.relevance
    grown = grow(
        candidates.binned,
        target[:, np.newaxis],
        weight,
        growth,
        random,
        draw_weights=delta,
        merit_weights=delta,
    )
    tree, means = grown.tree, grown.tree.value[:, 0]
    variance = np.average(np.square(means - means[0]), weights=tree.count * tree.is_leaf)
    size = np.bincount(grown.leaves, rows.weight * in_bag, len(means)).astype(np.float64)
    feature = np.where(tree.is_leaf, LEAF, candidates.features[tree.feature]).astype(np.int32)
    tree = replace(rows.counted(tree, grown.leaves), feature=feature)
    return FoldTree(tree, fold, size, means[0], float(variance), grown.leaves[rows.sampled])
