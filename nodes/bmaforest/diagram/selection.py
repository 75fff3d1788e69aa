"""The HP Forest box used for variable selection (the paper's Figure 3).

A forest of one shallow tree, on its own bag, with a random subset of inputs tried at each split.
Departures: only the `max_variables` most important of the variables that it used are passed on,
and the inputs may be screened first.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Flags, Integers
from bmaforest.diagram.partition import Partition
from bmaforest.diagram.plan import make_plan
from bmaforest.diagram.screening import screen_inputs
from bmaforest.diagram.tree.gains import split_gains
from bmaforest.errors import InputError
from bmaforest.growing.scikit import grow
from bmaforest.model.tree import Tree
from bmaforest.settings import Settings
from bmaforest.statistics.hold_out import hold_out
from bmaforest.statistics.seeds import derived_seed, stream
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.names import Names
from bmaforest.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Selection:
    """variables: positions in the schema's inputs, most important first.
    tree: the one that chose them; None where the settings pin them.
    """

    branch: int
    variables: tuple[int, ...]
    tree: Tree | None

    def features(self, schema: Schema) -> list[int]:
        """The encoded columns that the variables give."""
        return _features(schema, self.variables)


def select_variables(partition: Partition, branch: int, settings: Settings) -> Selection:
    """The variables of one branch. Its number, from 0, seeds all its random draws."""
    training, paper = partition.training, settings.paper
    schema = training.schema
    if branch < 0 or (paper.variables and branch >= len(paper.variables)):
        raise InputError(f"There is no branch {branch}. They are numbered from 0.")
    if paper.variables:
        return Selection(branch, _pinned(schema, paper.variables[branch]), None)
    plan = make_plan(partition, settings)
    bag = draw_bag(len(training), bag_units(training, settings), branch, settings)
    inputs: Collection[int] = range(len(schema.inputs))
    if plan.screening:
        inputs = set(screen_inputs(partition, bag, at_least=plan.max_variables))
    tree = grow(
        training,
        partition.ranked,
        bag,
        _features(schema, inputs),
        depth=plan.selection_depth,
        leaf_size=plan.leaf_size,
        tried=paper.variables_tried or max(1, math.isqrt(len(inputs))),
        seed=derived_seed(settings.seed, "selection", branch),
    )
    return Selection(branch, _by_importance(tree, schema)[: plan.max_variables], tree)


def bag_units(training: Dataset, settings: Settings) -> Integers | None:
    """What a bag takes whole. Periods are only where the rows outside it weight the trees."""
    if training.time is not None and settings.weighting != "rank-oob":
        return training.group
    return training.kept_together


def draw_bag(rows: int, group: Integers | None, branch: int, settings: Settings) -> Flags:
    """Which training rows are in the branch's bag, drawn without replacement."""
    random = stream(settings.seed, "bag", branch)
    out_share = 1 - settings.paper.bag_share
    return ~hold_out(out_share, random, rows=rows, classes=None, group=group)


def _features(schema: Schema, inputs: Collection[int]) -> list[int]:
    return [at for at, feature in enumerate(schema.features) if feature.source in inputs]


def _pinned(schema: Schema, names: list[str]) -> tuple[int, ...]:
    inputs = Names(column.name for column in schema.inputs)
    return tuple(dict.fromkeys(inputs.require(name, "paper.variables") for name in names))


def _by_importance(tree: Tree, schema: Schema) -> tuple[int, ...]:
    """The inputs split on, by the total fall in squared error at their splits."""
    importance: dict[int, float] = {}
    gains = split_gains(tree)
    for node in np.flatnonzero(~tree.is_leaf):
        source = schema.features[tree.feature[node]].source
        importance[source] = importance.get(source, 0.0) + gains[node]
    return tuple(sorted(importance, key=lambda source: -importance[source]))
