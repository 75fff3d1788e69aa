"""The grown branches, with all that is needed to weight them in any way.

Departure: the paper matches a surrogate to its tree by ROC curve and misclassification alone, but a
pruned tree's coarse curve then nearly always picks one hidden node, so the SSE of its Table 4
counts too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.diagram.partition import Partition
from bmaforest.diagram.plan import Plan, make_plan
from bmaforest.diagram.selection import bag_units, draw_bag
from bmaforest.diagram.surrogate.network import Candidate, Search
from bmaforest.diagram.tree.fit_statistics import Assessment
from bmaforest.diagram.tree.pruned_tree import PrunedTree, plain_link
from bmaforest.diagram.weights import schemes
from bmaforest.errors import InputError
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.schema import Schema

POOR_MATCH_GAP = 0.10


@dataclass(frozen=True, eq=False)
class SurrogateMatch:
    """distances: of each of the search's candidates from the tree.
    sse_gap: between the nearest one's training SSE and the tree's, as a share of the tree's.
    """

    search: Search
    distances: Floats
    sse_gap: float

    @property
    def chosen(self) -> Candidate:
        return self.search.candidates[int(self.distances.argmin())]

    @property
    def is_poor(self) -> bool:
        return self.sse_gap > POOR_MATCH_GAP


@dataclass(frozen=True, eq=False)
class BaseCurve:
    """For a weighting by SBC: the base that was used, and what other bases would have given."""

    sbc: Floats
    base: float
    bases: Floats
    validation_losses: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Branches:
    """What a weighting is given, and the `paper` preset's `Fit.details`.

    surrogates: one per tree, or none if the surrogates were skipped.
    tree_sbc: the trees' own SBCs, by the way in which K is counted.
    validation_target: by validation row, the value, or the class's position; an event is last.
    base_curves: by weighting, for those that use a base.
    """

    trees: tuple[PrunedTree, ...]
    surrogates: tuple[SurrogateMatch, ...]
    tree_sbc: Mapping[str, Floats]
    is_validation: Flags
    validation_target: Floats
    validation_weight: Floats
    training_groups: Integers | None
    schema: Schema
    settings: Settings
    plan: Plan
    base_curves: Mapping[str, BaseCurve] = field(default_factory=dict)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each tree, numbered from 1."""
        rows = [self.figures(branch) for branch in range(len(self.trees))]
        return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="tree"))

    @property
    def validation_predictions(self) -> Floats:
        """(rows, trees): the event's probability, or the value.

        With more than two classes it is (rows, trees, classes).
        """
        stacked = np.stack([self.predicted(branch) for branch in range(len(self.trees))], axis=1)
        return stacked if self.schema.target.task == "multiclass" else stacked[:, :, -1]

    def predicted(self, branch: int) -> Floats:
        """One tree's predictions for the validation rows, shaped as `Forest.predict`'s."""
        grown = self.trees[branch]
        return plain_link(self.schema.target)(grown.tree.value[grown.validation_leaves])

    def figures(self, branch: int) -> dict[str, Any]:
        """One row of `table`."""
        grown = self.trees[branch]
        figures = {
            "variables": [self.schema.inputs[source].name for source in grown.selection.variables],
            "leaves": grown.tree.leaf_count,
            "depth": grown.tree.depth,
            "pruned_on": grown.pruned_on,
            "validation_error": grown.validation_error,
            "train_sse": grown.training.sse,
            "tree_sbc": float(self.tree_sbc[self.settings.paper.tree_parameters][branch]),
        }
        if grown.out_of_bag_error is not None:
            figures["out_of_bag_error"] = grown.out_of_bag_error
        if self.surrogates:
            match = self.surrogates[branch]
            figures |= {
                "hidden_nodes": match.chosen.network.hidden_nodes,
                "sbc": match.chosen.sbc,
                "surrogate_train_sse": match.chosen.training.sse,
                "surrogate_gap": match.sse_gap,
                "poor_surrogate": match.is_poor,
            }
        return figures

    def bag(self, branch: int) -> Flags:
        """By row of the table: in the branch's bag. Other training rows are out of bag."""
        number = self.trees[branch].selection.branch
        training = np.flatnonzero(~self.is_validation)
        in_bag = np.zeros(len(self.is_validation), dtype=np.bool_)
        in_bag[training] = draw_bag(len(training), self.training_groups, number, self.settings)
        return in_bag

    def __repr__(self) -> str:
        return f"<{len(self.trees)} branches: see .table and .validation_predictions>"


def gather_branches(
    partition: Partition,
    trees: Sequence[PrunedTree],
    searches: Sequence[Search],
    settings: Settings,
) -> Branches:
    if not trees:
        raise InputError("There is nothing to weight: give at least one tree.")
    if searches and [one.branch for one in searches] != [one.selection.branch for one in trees]:
        raise InputError("Give the surrogates of the trees' own branches in their order, or none.")
    training, validation = partition.training, partition.validation
    return Branches(
        trees=tuple(trees),
        surrogates=tuple(map(nearest_surrogate, [tree.training for tree in trees], searches)),
        tree_sbc=_tree_sbc(training, trees),
        is_validation=partition.is_validation,
        validation_target=validation.y,
        validation_weight=validation.weight,
        training_groups=bag_units(training, settings),
        schema=training.schema,
        settings=settings,
        plan=make_plan(partition, settings),
    )


def nearest_surrogate(tree: Assessment, search: Search) -> SurrogateMatch:
    """Find the network nearest to the tree on the training rows."""
    networks = [candidate.training for candidate in search.candidates]
    distances = np.array([_distance(tree, network) for network in networks])
    return SurrogateMatch(search, distances, _sse_gap(tree, networks[int(distances.argmin())]))


def _distance(tree: Assessment, network: Assessment) -> float:
    """The gap in SSE, plus the area between the ROC curves and the gap in misclassification."""
    distance = _sse_gap(tree, network)
    if tree.roc is not None and network.roc is not None:
        distance += float(np.abs(tree.roc - network.roc).mean())
    if tree.misclassification is not None and network.misclassification is not None:
        distance += abs(tree.misclassification - network.misclassification)
    return distance


def _sse_gap(tree: Assessment, network: Assessment) -> float:
    # A tree without error gives no scale, and any network with some is wholly unlike it.
    return abs(network.sse - tree.sse) / (tree.sse or network.sse or 1.0)


def _tree_sbc(training: Dataset, trees: Sequence[PrunedTree]) -> dict[str, Floats]:
    schema, has_missing = training.schema, np.asarray(np.isnan(training.x).any(axis=0))
    counts = {
        "leaves": [schemes.leaf_parameters(tree.tree, schema) for tree in trees],
        "ritschard-zighed": [
            schemes.ritschard_zighed_parameters(tree.tree, schema, has_missing) for tree in trees
        ],
    }
    return {
        way: np.array([tree.training.sbc(k) for tree, k in zip(trees, parameters, strict=True)])
        for way, parameters in counts.items()
    }
