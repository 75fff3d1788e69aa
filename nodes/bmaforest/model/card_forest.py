"""A card in the one model form, with a small tree for each characteristic; and that they agree."""

import math
from dataclasses import replace

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.model.card import Bin, Card, Characteristic, Slots
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.model.tree import LEAF, LEVEL_SET_BYTES, NO_LEVEL_SET, Tree, pack_levels
from bmaforest.tables.schema import Input, Schema

MAX_CARD_ROWS = 2_000
MAX_POINTS = 10**9
_MAX_CELLS = 100_000


def card_forest(
    card: Card, schema: Schema, x: Floats, weight: Floats, prior_factors: tuple[float, ...] = ()
) -> Forest:
    """The forest before any prior correction. Its nodes count the given training rows."""
    step, trees, scaling = _exact_step(card), [], card.scaling
    for characteristic in card.characteristics:
        tree, attribute = _tree(characteristic, schema)
        in_leaves = np.bincount(tree.leaves(x), weight, len(attribute)).astype(np.float64)
        value = _log_odds(card, characteristic, step)[attribute, np.newaxis]
        trees.append(replace(tree, count=tree.sum_upward(in_leaves)).with_leaf_values(value))
    bias = scaling.sign * math.log(scaling.base_odds) - step * (
        scaling.base_points - card.base_points
    )
    bias = (bias if card.intercept is None else card.intercept) - _prior_shift(prior_factors)
    return Forest(tuple(trees), np.ones(len(trees)), np.array([bias]), Link("log-odds"))


def with_points_of(forest: Forest, card: Card, schema: Schema) -> Forest:
    """The forest of a card with the same bins and scaling, given this card's points."""
    step, trees = _exact_step(card), []
    for tree, characteristic in zip(forest.trees, card.characteristics, strict=True):
        attribute = _tree(characteristic, schema)[1]
        trees.append(
            tree.with_leaf_values(_log_odds(card, characteristic, step)[attribute, np.newaxis])
        )
    return replace(forest, trees=tuple(trees))


def check_card(card: Card, schema: Schema, forest: Forest) -> None:
    """For a forest that is sound. The InputError's text completes "the file is damaged: ..."."""
    scaling, names = card.scaling, [one.name for one in card.characteristics]
    if not (
        schema.target.task == "binary"
        and math.isfinite(scaling.base_points)
        and 0 < scaling.base_odds < math.inf
        and 0 < scaling.points_to_double < math.inf
        and abs(card.base_points) <= MAX_POINTS
        and card.row_count <= MAX_CARD_ROWS
        and len(set(names)) == len(names) == len(forest.trees)
    ):
        raise InputError("its card is wrong")
    link = forest.link
    at_no_points = forest.bias[0] + _prior_shift(link.prior_factors)
    if card.intercept is None and (
        replace(link, prior_factors=()) != Link("log-odds")
        or not math.isclose(
            at_no_points, scaling.log_odds(card.base_points), rel_tol=1e-9, abs_tol=1e-9
        )
    ):
        raise InputError("its card's scaling does not match its trees")
    for one, tree, weight in zip(card.characteristics, forest.trees, forest.weights, strict=True):
        if not is_sound(one, schema):
            raise InputError(f"the attributes of {one.name!r:.80} are wrong")
        in_points = _log_odds(card, one, scaling.slope) / scaling.slope
        if not _agrees(one, schema, tree, weight / scaling.slope, in_points):
            raise InputError(f"the points of {one.name!r:.80} do not match its tree")


def _log_odds(card: Card, characteristic: Characteristic, step: float) -> Floats:
    """What each attribute adds. `step` is what a point does."""
    if card.intercept is None:
        return step * characteristic.points.astype(np.float64)
    return np.array([attribute.log_odds or 0.0 for attribute in characteristic.attributes])


def _prior_shift(prior_factors: tuple[float, ...]) -> float:
    return math.log(prior_factors[1] / prior_factors[0]) if prior_factors else 0.0


def _exact_step(card: Card) -> float:
    """The log-odds of a point, short of its last bits.

    Its multiples then add without rounding, so that equal totals get the very same probability.
    """
    largest = sum(int(np.abs(one.points).max()) for one in card.characteristics)
    bits = 53 - largest.bit_length()
    fraction, exponent = math.frexp(card.scaling.slope)
    return math.ldexp(round(math.ldexp(fraction, bits)), exponent - bits)


def _tree(characteristic: Characteristic, schema: Schema) -> tuple[Tree, Integers]:
    """Its shape, without values or counts; and the attribute of each leaf."""
    slots = characteristic.slots(schema)
    table = characteristic.lookup(slots)
    regions: list[list[Integers]] = [[np.arange(len(axis)) for axis in slots]]
    nodes, attributes = [], []
    level_sets: list[Integers] = []
    for region in regions:
        cells = table[np.ix_(*region)]
        attributes.append(cells.flat[0])
        kinds = [_kinds(cells, axis) for axis in range(len(slots))]
        axis = next((axis for axis, kind in enumerate(kinds) if kind.any()), None)
        if axis is None:
            nodes.append((LEAF, 0.0, NO_LEVEL_SET, False, LEAF))
            continue
        members, ordinary = region[axis], slots[axis].ordinary
        feature, threshold, left = _split(slots[axis], schema, members, kinds[axis])
        level_set, missing_left = NO_LEVEL_SET, bool(left[-1] and members[-1] >= ordinary)
        if schema.features[feature].categories:
            level_set = len(level_sets)
            level_sets.append(pack_levels(np.isin(np.arange(ordinary), members[left])))
        nodes.append((feature, threshold, level_set, missing_left, len(regions)))
        regions += [[*region[:axis], members[side], *region[axis + 1 :]] for side in (left, ~left)]
    features, thresholds, sets, missing, children = zip(*nodes, strict=True)
    tree = Tree(
        feature=np.array(features, dtype=np.int32),
        threshold=np.array(thresholds, dtype=np.float64),
        level_set=np.array(sets, dtype=np.int32),
        missing_left=np.array(missing, dtype=np.bool_),
        left=np.array(children, dtype=np.int32),
        value=np.zeros((len(nodes), 1)),
        count=np.zeros(len(nodes)),
        level_sets=np.array(level_sets, dtype=np.uint8).reshape(-1, LEVEL_SET_BYTES),
    )
    return tree, np.array(attributes)


def _kinds(cells: Integers, axis: int) -> Integers:
    """A number for each slot along the axis, equal for those that the card treats alike."""
    by_slot = np.moveaxis(cells, axis, 0).reshape(cells.shape[axis], -1)
    return np.unique(by_slot, axis=0, return_inverse=True)[1]


def _split(
    slots: Slots, schema: Schema, members: Integers, kinds: Integers
) -> tuple[int, float, Flags]:
    """A feature and a threshold that part slots of different kinds, and which slots go left."""
    is_ordinary = members < slots.ordinary
    # Special codes leave first, since the input's own column cannot tell them apart.
    codes = members[~is_ordinary][:-1]
    if len(codes):
        return slots.indicators(schema)[codes[0] - slots.ordinary], 0.5, members != codes[0]
    if schema.features[slots.source].categories:
        return slots.source, 0.0, kinds == kinds[0]
    changes = np.flatnonzero(np.diff(kinds[is_ordinary]))
    if not len(changes):
        return slots.source, np.inf, is_ordinary
    last = members[changes[len(changes) // 2]]
    left = members <= last
    left[~is_ordinary] = kinds[-1] in kinds[left]
    return slots.source, last + 0.5 if slots.column.code_count else slots.thresholds[last], left


def is_sound(characteristic: Characteristic, schema: Schema) -> bool:
    inputs, attributes = characteristic.inputs, characteristic.attributes
    if not (
        len(inputs) == len(set(inputs)) in (1, 2)
        and all(0 <= source < len(schema.inputs) for source in inputs)
        and all(
            len(one.bins) == len(inputs)
            and all(map(bin_suits, one.bins, (schema.inputs[source] for source in inputs)))
            and abs(one.points) <= MAX_POINTS
            and 0 <= one.events <= one.rows
            and np.isfinite([one.rows, one.share, one.event_rate or 0, one.woe]).all()
            for one in attributes
        )
    ):
        return False
    slots = characteristic.slots(schema)
    return (
        math.prod(map(len, slots)) <= _MAX_CELLS
        and all(np.isfinite(axis.cuts).all() for axis in slots)
        and all((np.diff(axis.thresholds) > 0).all() for axis in slots)
        and np.unique(characteristic.lookup(slots)).tolist() == list(range(len(attributes)))
    )


def bin_suits(held: Bin, column: Input) -> bool:
    return (
        (held.range is None or not column.code_count)
        and all(0 <= code < column.code_count for code in held.levels)
        and set(held.special_codes) <= set(column.special_codes)
    )


def _agrees(
    characteristic: Characteristic, schema: Schema, tree: Tree, to_points: float, points: Floats
) -> bool:
    """A tree that cuts only where the card does is tried on one value of every slot."""
    slots = characteristic.slots(schema)
    table = characteristic.lookup(slots)
    columns: dict[int, Floats] = {}
    for axis, slot in zip(slots, np.indices(table.shape).reshape(len(slots), -1), strict=True):
        values = np.full(len(axis), np.nan)
        if axis.column.code_count:
            values[: axis.ordinary] = np.arange(axis.ordinary)
        elif np.isin(tree.threshold[tree.feature == axis.source], [*axis.thresholds, np.inf]).all():
            values[: axis.ordinary] = [*axis.thresholds, np.finfo(np.float64).max]
        else:
            return False
        columns[axis.source] = values[slot]
        for code, indicator in enumerate(axis.indicators(schema), start=axis.ordinary):
            columns[indicator] = (slot == code).astype(np.float64)
    if not set(tree.features_used().tolist()) <= set(columns):
        return False
    order = sorted(columns)
    narrow = replace(
        tree, feature=np.where(tree.is_leaf, LEAF, np.searchsorted(order, tree.feature))
    )
    reached = narrow.leaves(np.column_stack([columns[feature] for feature in order]))
    return np.allclose(
        tree.value[reached, 0] * to_points, points[table.ravel()], rtol=1e-6, atol=1e-6
    )
