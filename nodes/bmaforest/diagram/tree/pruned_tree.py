"""The Decision Tree box (the paper's Figure 3): grown on training rows, pruned on validation rows.

Departures: splits are chosen by Gini impurity or squared error, not by Enterprise Miner's
chi-square and F tests; `prune_on = "auto"` avoids misclassification where it prunes to nothing;
and the plan may shrink the leaves and limit their number before pruning.
"""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.diagram.partition import Partition
from bmaforest.diagram.plan import Measure, make_plan
from bmaforest.diagram.selection import Selection, bag_units, draw_bag
from bmaforest.diagram.tree.fit_statistics import Assessment, assess
from bmaforest.diagram.tree.gains import limit_leaves
from bmaforest.diagram.tree.shrinkage import shrink
from bmaforest.growing.scikit import grow
from bmaforest.model.link import Link
from bmaforest.model.tree import LEAF, Tree
from bmaforest.settings import Settings
from bmaforest.statistics import metrics
from bmaforest.statistics.seeds import derived_seed
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Target


@dataclass(frozen=True, eq=False)
class PrunedTree:
    """An error is the misclassification rate or, for regression, the mean squared error.

    validation_leaves: the node in which each validation row ends.
    out_of_bag_error: None unless the tree was grown on its bag.
    """

    selection: Selection
    tree: Tree
    pruned_on: Measure
    training: Assessment
    validation_leaves: Integers
    validation_error: float
    out_of_bag_error: float | None


def grow_pruned_tree(partition: Partition, selection: Selection, settings: Settings) -> PrunedTree:
    """Grow a tree on the selection's variables, and prune it on the validation rows."""
    training, validation = partition.training, partition.validation
    plan = make_plan(partition, settings)
    rows = np.ones(len(training), dtype=np.bool_)
    if plan.on_bag:
        rows = draw_bag(len(training), bag_units(training, settings), selection.branch, settings)
    grown = grow(
        training,
        partition.ranked,
        rows,
        selection.features(training.schema),
        depth=plan.depth,
        leaf_size=plan.leaf_size,
        seed=derived_seed(settings.seed, "tree", selection.branch),
    )
    if plan.shrinkage:
        grown = shrink(grown, training, rows, plan.shrinkage)
    if plan.max_leaves:
        grown = limit_leaves(grown, plan.max_leaves)
    measure = plan.prune_on
    tree = grown if measure == "none" else prune(grown, validation, measure)
    if (
        tree.leaf_count == 1
        and measure == "misclassification"
        and settings.paper.prune_on == "auto"
    ):
        measure = "squared-error"
        tree = prune(grown, validation, measure)
    out_of_bag = training if rows.all() else training.take(np.logical_not(rows))
    return PrunedTree(
        selection,
        tree,
        measure,
        assess(training, predict(tree, training)),
        tree.leaves(validation.x).astype(np.min_scalar_type(len(tree.count))),
        _error(tree, validation),
        _error(tree, out_of_bag) if plan.on_bag else None,
    )


def prune(tree: Tree, validation: Dataset, measure: Measure) -> Tree:
    """The smallest of the subtrees whose validation error is lowest."""
    as_leaf = _errors_as_leaves(tree, validation, measure)
    best = as_leaf.copy()
    collapse = np.zeros(len(best), dtype=np.bool_)
    for nodes in reversed(tree.generations()):
        inner = nodes[tree.feature[nodes] != LEAF]
        below = best[tree.left[inner]] + best[tree.left[inner] + 1]
        # The margin keeps a tie a tie when the two sums round differently.
        collapse[inner] = as_leaf[inner] <= below * (1 + 1e-12)
        best[inner] = np.minimum(as_leaf[inner], below)
    return tree.cut(collapse)


def plain_link(target: Target) -> Link:
    return Link("probability" if target.classes else "value")


def predict(tree: Tree, data: Dataset) -> Floats:
    return plain_link(data.schema.target)(tree.value[tree.leaves(data.x)])


def _errors_as_leaves(tree: Tree, validation: Dataset, measure: Measure) -> Floats:
    """For each node, the error on the validation rows that reach it, were it a leaf."""
    predicted = plain_link(validation.schema.target)(tree.value)
    errors = np.zeros(len(predicted))
    rows, nodes = np.arange(len(validation)), np.zeros(len(validation), dtype=np.int32)
    while len(rows):
        if measure == "misclassification":
            wrong = (predicted.argmax(axis=1)[nodes] != validation.y[rows]).astype(np.float64)
        else:
            wrong = metrics.squared_errors(validation.y[rows], predicted[nodes])
        errors += np.bincount(nodes, wrong * validation.weight[rows], len(errors))
        inner = tree.feature[nodes] != LEAF
        rows, nodes = rows[inner], nodes[inner]
        nodes = tree.left[nodes] + ~tree.goes_left(nodes, validation.x[rows, tree.feature[nodes]])
    return errors


def _error(tree: Tree, data: Dataset) -> float:
    predicted = predict(tree, data)
    if data.schema.target.classes:
        return metrics.misclassification(data.y, predicted, data.weight)
    return metrics.squared_error(data.y, predicted, data.weight) / float(data.weight.sum())
