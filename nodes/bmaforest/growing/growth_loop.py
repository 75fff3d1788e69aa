"""The loop that splits nodes until none is left to split."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.growing.bins import MISSING
from bmaforest.growing.draws import FeatureSampler
from bmaforest.growing.splits import NO_SPLIT, Rules, Scratch, Spread, Table, find_split
from bmaforest.model.kernels import kernel
from bmaforest.model.tree import LEAF, LEVEL_SET_BYTES

NO_BUDGET = 0


class Nodes(NamedTuple):
    """Room for a tree. A leaf may hold a split that was found and not made; its `left` is LEAF.

    spans: (nodes, 4), where the node's rows start and stop in the bag and among the other rows.
    waiting: the nodes that have a split to make.
    """

    feature: Integers
    cut: NDArray[np.uint8]
    missing_left: Flags
    level_sets: NDArray[np.uint8]
    fall: Floats
    left: Integers
    value: Floats
    weight: Floats
    depth: Integers
    spans: Integers
    waiting: Integers


def make_nodes(room: int, width: int) -> Nodes:
    return Nodes(
        feature=np.empty(room, dtype=np.int32),
        cut=np.empty(room, dtype=np.uint8),
        missing_left=np.empty(room, dtype=np.bool_),
        level_sets=np.empty((room, LEVEL_SET_BYTES), dtype=np.uint8),
        fall=np.empty(room),
        left=np.empty(room, dtype=np.int32),
        value=np.empty((room, width)),
        weight=np.empty(room),
        depth=np.zeros(room, dtype=np.int32),
        spans=np.empty((room, 4), dtype=np.int64),
        waiting=np.empty(room, dtype=np.int32),
    )


@kernel
def build(
    table: Table,
    bag: Integers,
    others: Integers,
    rules: Rules,
    sampler: FeatureSampler,
    scratch: Scratch,
    nodes: Nodes,
    reached: Integers,
) -> int:
    """Grow a tree on the rows in `bag`, carry the `others` along, and return its number of nodes.

    Each row's leaf goes to `reached`, which is also the spare room for reordering rows.
    """
    spans = nodes.spans
    spans[0, 0], spans[0, 1], spans[0, 2], spans[0, 3] = 0, len(bag), 0, len(others)
    count, opened, waiting = 1, range(0, 1), 0
    while True:
        has_room = count + 2 <= len(nodes.left)
        for node in opened:
            rows = bag[spans[node, 0] : spans[node, 1]]
            spread = _take_sample(table, rows, scratch.sample, nodes.value[node])
            nodes.left[node], nodes.weight[node] = LEAF, spread.weight
            may_split = has_room and nodes.depth[node] < rules.max_depth
            if not (may_split and spread.weight >= 2 * rules.leaf_size and spread.error > 0):
                continue
            split = find_split(table, rows, spread, rules, sampler, scratch, nodes.level_sets[node])
            if split.feature != NO_SPLIT:
                nodes.feature[node], nodes.cut[node] = split.feature, split.cut
                nodes.missing_left[node], nodes.fall[node] = split.missing_left, split.fall
                nodes.waiting[waiting] = node
                waiting += 1
        if not (waiting and has_room):
            break
        if rules.max_leaves != NO_BUDGET:
            _put_best_last(nodes.waiting[:waiting], nodes.fall)
        waiting -= 1
        _divide(table, nodes, nodes.waiting[waiting], count, bag, others, reached)
        opened, count = range(count, count + 2), count + 2
    for node in range(count):
        if nodes.left[node] == LEAF:
            for row in bag[spans[node, 0] : spans[node, 1]]:
                reached[row] = node
            for row in others[spans[node, 2] : spans[node, 3]]:
                reached[row] = node
    return int(count)


@kernel
def _take_sample(table: Table, rows: Integers, sample: Floats, mean: Floats) -> Spread:
    """Copy a node's rows side by side, as `histograms` wants them, and write their mean."""
    total = error = noise = 0.0
    for part in range(len(mean)):
        # Measured from the first row, a constant outcome has an error of exactly 0.
        origin = table.outcomes[rows[0], part]
        total = shift = 0.0
        for index in range(len(rows)):
            weight = table.weight[rows[index]]
            distance = table.outcomes[rows[index], part] - origin
            sample[index, 0], sample[index, part + 1] = weight, distance
            total += weight
            shift += weight * distance
        shift /= total
        mean[part] = origin + shift
        for index in range(len(rows)):
            distance = sample[index, part + 1] - shift
            weighted = sample[index, 0] * distance
            sample[index, part + 1] = weighted
            error += weighted * distance
            noise += weighted * weighted
    return Spread(total, error, noise / total)


@kernel
def _put_best_last(waiting: Integers, fall: Floats) -> None:
    last = len(waiting) - 1
    for index in range(last):
        if fall[waiting[index]] > fall[waiting[last]]:
            waiting[index], waiting[last] = waiting[last], waiting[index]


@kernel
def _divide(
    table: Table,
    nodes: Nodes,
    node: int,
    left: int,
    bag: Integers,
    others: Integers,
    spare: Integers,
) -> None:
    """Make the node's split, with children `left` and `left + 1`."""
    nodes.left[node] = left
    nodes.depth[left] = nodes.depth[left + 1] = nodes.depth[node] + 1
    column, by_levels = table.codes[nodes.feature[node]], table.by_levels[nodes.feature[node]]
    level_set, spans = nodes.level_sets[node], nodes.spans
    # Adding 1 wraps MISSING round to 0, so that one comparison places missing values too.
    turn = np.int64(nodes.missing_left[node])
    last_left = nodes.cut[node] + turn
    for at in range(0, 4, 2):
        start, stop = spans[node, at], spans[node, at + 1]
        rows = (others if at else bag)[start:stop]
        # Every row is written to both sides and counted on one: a branch here would mispredict.
        lefts = 0
        for index in range(len(rows)):
            row = rows[index]
            code = column[row]
            rows[np.uint64(lefts)] = spare[np.uint64(index - lefts)] = row
            if by_levels:
                lefts += (level_set[code >> 3] >> (code & 7)) & 1
            else:
                lefts += ((code + turn) & MISSING) <= last_left
        for index in range(len(rows) - lefts):
            rows[np.uint64(lefts + index)] = spare[index]
        spans[left, at], spans[left, at + 1] = start, start + lefts
        spans[left + 1, at], spans[left + 1, at + 1] = start + lefts, stop
