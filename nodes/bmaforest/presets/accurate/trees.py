"""The tree box: each bag grows one deep tree, or a chain of small ones."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.growing.binned_rows import BinnedRows
from bmaforest.growing.grower import grow
from bmaforest.growing.likelihood import expected
from bmaforest.growing.monotone import with_order
from bmaforest.model.tree import Tree
from bmaforest.presets.accurate.bags import Bag, BagPartition, team_folds
from bmaforest.presets.accurate.boosting import Step, boost
from bmaforest.presets.accurate.kinds import TEAM, Kind
from bmaforest.presets.accurate.level_bands import banded_for_bag
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream

# The root's share in a deep tree's probabilities, which keeps their log-odds finite.
_ROOT_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class GrownBag:
    """oob_rows: positions in `BagPartition.oob_rows` of those that are out of this bag.
    steps: with the leaves of those rows alone. Values are distances from `BagPartition.base`.
    """

    bag: Bag
    oob_rows: Integers
    steps: tuple[Step, ...]


def grow_branches(
    partition: BagPartition, bags: tuple[Bag, ...], settings: Settings
) -> list[GrownBag]:
    teams: dict[int, tuple[int, Integers]] = {}
    grown = []
    for bag in bags:
        rows, kind = partition.rows, partition.kinds[bag.kind]
        if bag.kind not in teams or teams[bag.kind][0] != bag.index // TEAM:
            teams[bag.kind] = bag.index // TEAM, team_folds(rows.units, bag, settings.seed)
        in_bag = bag.rows(teams[bag.kind][1])
        oob_rows = np.flatnonzero(~in_bag[partition.oob_rows]).astype(np.int32)
        held, weight = partition.oob_rows[oob_rows], rows.weight * in_bag
        random = stream(settings.seed, f"trees of kind {bag.kind}", bag.index)
        rows = replace(rows, binned=banded_for_bag(rows, partition.many_levels, in_bag, random))
        steps: Iterable[Step]
        if kind.is_chained:
            steps = boost(rows, weight, held, partition.base, kind, random)
        else:
            steps = [_deep(partition, rows, weight, kind, random)]
        grown.append(GrownBag(bag, oob_rows, tuple(_kept(step, held) for step in steps)))
    return grown


def _deep(
    partition: BagPartition,
    rows: BinnedRows,
    weight: Floats,
    kind: Kind,
    random: np.random.Generator,
) -> Step:
    grown = grow(rows.binned, rows.outcomes, weight, kind.growth, random)
    tree: Tree = grown.tree
    if rows.task == "regression":
        tree = replace(tree, value=tree.value - partition.base)
    elif not partition.averages_probabilities:
        tree = tree.with_leaf_values(_as_log_odds(tree.value, partition.base))
    tree = with_order(tree, rows.binned.monotone)
    return Step(tree, tree.value, grown.leaves)


def _as_log_odds(shares: Floats, base: Floats) -> Floats:
    shares = np.clip(shares, 0.0, 1.0)
    if len(base) > 1:
        logs = np.log(shares + _ROOT_SHARE * np.exp(base)) - base
        return np.asarray(logs - logs.mean(axis=1, keepdims=True))
    rate = expected("binary", base)
    return np.log((shares + _ROOT_SHARE * rate) / (1 - shares + _ROOT_SHARE * (1 - rate))) - base


def _kept(step: Step, held: Integers) -> Step:
    return replace(step, leaves=step.leaves[held].astype(np.min_scalar_type(len(step.tree.left))))
