"""The sizes and steps that the `[paper]` settings leave open.

They are either the published ones, or ours, which follow the table and the number of trees.
Nothing here depends on how an input relates to the target, so out-of-bag rows stay unseen.
"""

import math
from dataclasses import asdict, dataclass
from typing import Literal, TypeVar

import numpy as np

from bmaforest.diagram.partition import Partition
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset

DEFAULT_TREES = 5
# Below this share of the rows, few leaves ever vote for a class, so their splits look useless.
RARE_CLASS_SHARE = 0.15
# With fewer validation cases, chance decides which splits survive, and often none does.
CASES_TO_PRUNE = 30
CASES_PER_LEAF = 4
MOST_LEAVES = 32
# Among fewer inputs, a selection tree finds the useful ones unaided.
INPUTS_TO_SCREEN = 17

Measure = Literal["misclassification", "squared-error", "none"]
Value = TypeVar("Value")


@dataclass(frozen=True)
class Plan:
    """max_leaves: None for no limit. shrinkage: as in `tree.shrinkage.shrink`; 0 for none."""

    is_adaptive: bool
    screening: bool
    selection_depth: int
    max_variables: int
    depth: int
    leaf_size: int
    max_leaves: int | None
    on_bag: bool
    shrinkage: float
    prune_on: Measure

    def figures(self) -> dict[str, float]:
        """For `summary.json`, where a switch is 1 or 0. Each tree gives its own pruning measure."""
        numbers = {name: value for name, value in asdict(self).items() if name != "prune_on"}
        return {name: float(value) for name, value in numbers.items() if value is not None}


def tree_count(settings: Settings) -> int:
    return len(settings.paper.variables) or settings.trees or DEFAULT_TREES


def make_plan(partition: Partition, settings: Settings) -> Plan:
    paper = settings.paper
    is_adaptive = paper.defaults == "adaptive"
    usual = _adaptive(partition, settings) if is_adaptive else _published(partition.training)
    on_bag = usual.on_bag if paper.grow_on == "auto" else paper.grow_on == "bag"
    has_classes = bool(partition.training.schema.target.classes)
    prune_on = usual.prune_on if paper.prune_on == "auto" else paper.prune_on
    if prune_on == "misclassification" and not has_classes:
        prune_on = "squared-error"
    return Plan(
        usual.is_adaptive,
        screening=_given(paper.screening, usual.screening) and not paper.variables,
        selection_depth=_given(paper.selection_depth, usual.selection_depth),
        max_variables=_given(paper.max_variables, usual.max_variables),
        depth=_given(paper.depth, usual.depth),
        leaf_size=_given(paper.leaf_size, usual.leaf_size),
        # Whoever sets the depth has chosen the trees' size.
        max_leaves=_given(paper.max_leaves, None if paper.depth else usual.max_leaves),
        on_bag=on_bag or settings.weighting == "rank-oob",
        shrinkage=_given(paper.shrinkage, usual.shrinkage),
        prune_on=prune_on,
    )


def _given(setting: Value | None, otherwise: Value) -> Value:
    return otherwise if setting is None else setting


def _published(training: Dataset) -> Plan:
    has_rare_class = False
    if training.schema.target.classes:
        counts = np.bincount(training.y.astype(np.intp), training.weight)
        has_rare_class = counts.min() / training.weight.sum() < RARE_CLASS_SHARE
    return Plan(
        is_adaptive=False,
        screening=False,
        selection_depth=3,
        max_variables=4,
        depth=6,
        leaf_size=5,
        max_leaves=None,
        on_bag=False,
        shrinkage=0.0,
        prune_on="squared-error" if has_rare_class else "misclassification",
    )


def _adaptive(partition: Partition, settings: Settings) -> Plan:
    training, trees = partition.training, tree_count(settings)
    rows, cases = float(training.weighing.cases.sum()), _cases(training)
    # Several classes, or a quantity, need more splits on more variables than one event does.
    is_binary = training.schema.target.task == "binary"
    most_leaves = MOST_LEAVES if is_binary else 2 * MOST_LEAVES
    return Plan(
        is_adaptive=True,
        screening=len(training.schema.inputs) >= INPUTS_TO_SCREEN,
        selection_depth=4 if is_binary else 5,
        max_variables=8 if is_binary else 12,
        depth=8,
        # The rarer the cases, the more rows a leaf needs before its rate says anything.
        leaf_size=max(min(5, math.ceil(rows / 20)), round(0.1 * rows / math.sqrt(max(cases, 1)))),
        max_leaves=min(max(round(cases / CASES_PER_LEAF), 4), most_leaves),
        on_bag=trees > 1,
        # Averaging removes noise too, so more trees need less.
        shrinkage=round(20 / math.sqrt(min(trees, 25)), 1),
        prune_on="squared-error" if _cases(partition.validation) >= CASES_TO_PRUNE else "none",
    )


def _cases(data: Dataset) -> float:
    """The rows outside the commonest class, such as the events; for an interval target, half."""
    observed = data.weighing.cases
    if not data.schema.target.classes:
        return float(observed.sum() / 2)
    return float(observed.sum() - np.bincount(data.y.astype(np.intp), observed).max())
