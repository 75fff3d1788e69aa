"""The best split of one node, by the fall in weighted squared error.

On 0/1 outcomes that is the Gini criterion. Outcomes are centred on the node's mean, so a left side
of weight w that sums to s, in a node of weight W, lowers the error by s² W / (w (W - w)).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.growing.bins import MISSING
from bmaforest.growing.draws import FeatureSampler, draw, refill, uniform
from bmaforest.growing.histograms import clear, fill
from bmaforest.model.kernels import kernel

NO_SPLIT = -1
# The cut that parts missing values from all others.
ABOVE_ALL = MISSING - 1
# A fall below this share of the node's error is rounding.
_NEGLIGIBLE = 1e-12


class Table(NamedTuple):
    """What trees learn from. `merit_weights` is empty if there are none."""

    codes: NDArray[np.uint8]
    by_levels: Flags
    monotone: Integers
    outcomes: Floats
    weight: Floats
    merit_weights: Floats


class Rules(NamedTuple):
    """`Growth`, in the types that kernels take."""

    max_depth: int
    leaf_size: float
    max_leaves: int
    inputs_tried: int
    random_thresholds: bool
    level_penalty: float
    literal_merit: bool


class Scratch(NamedTuple):
    sample: Floats
    histogram: Floats
    seen: NDArray[np.uint64]
    order: NDArray[np.uint8]
    keys: Floats
    sums: Floats


class Spread(NamedTuple):
    """A node's weight, its squared error, and the fall that one chance contrast gives."""

    weight: float
    error: float
    noise: float


class Split(NamedTuple):
    """`cut` is the last bin that goes left; a split by levels has its set written elsewhere."""

    feature: int
    cut: int
    missing_left: bool
    fall: float


def make_scratch(rows: int, width: int) -> Scratch:
    return Scratch(
        sample=np.empty((rows, 1 + width)),
        histogram=np.zeros((256, 1 + width)),
        seen=np.zeros(4, dtype=np.uint64),
        order=np.empty(256, dtype=np.uint8),
        keys=np.empty(256),
        sums=np.empty(1 + width),
    )


@kernel
def find_split(
    table: Table,
    rows: Integers,
    spread: Spread,
    rules: Rules,
    sampler: FeatureSampler,
    scratch: Scratch,
    level_set: NDArray[np.uint8],
) -> Split:
    """Try drawn features on the node whose sample is in `scratch`."""
    histogram, order = scratch.histogram, scratch.order
    best, best_merit = Split(NO_SPLIT, 0, False, 0.0), -np.inf
    weighted = len(table.merit_weights) > 0
    # A feature that is constant here is no try, but a wide table is not searched to its end.
    most_draws = min(len(sampler.features), 4 * rules.inputs_tried + 16)
    drawn = tried = int(np.int64(0))
    while drawn < most_draws and tried < rules.inputs_tried:
        feature = draw(sampler, drawn)
        drawn += 1
        count = fill(histogram, table.codes[feature], rows, scratch.sample, scratch.seen, order)
        has_missing = histogram[MISSING, 0] > 0
        if count + has_missing > 1:
            tried += 1
            by_levels, penalty = table.by_levels[feature], 0.0
            if by_levels:
                order[count] = MISSING
                count += has_missing
                _sort_levels(histogram, order[:count], scratch.keys)
                penalty = rules.level_penalty * (count - 2) * spread.noise
            to_beat = penalty + max(0.0 if weighted else best_merit, _NEGLIGIBLE * spread.error)
            fall, cut, missing_left = _best_cut(
                scratch, count, by_levels, table.monotone[feature], spread, rules, sampler, to_beat
            )
            merit = fall - penalty
            if weighted and rules.literal_merit:
                merit = (table.merit_weights[feature] - 1.0) * (spread.error - merit)
            elif weighted:
                merit *= table.merit_weights[feature]
            if cut != NO_SPLIT and merit > best_merit:
                if by_levels:
                    missing_left = _write_levels(order[:count], cut, missing_left, level_set)
                best, best_merit = Split(feature, cut, missing_left, fall - penalty), merit
        clear(histogram, order[:count])
    refill(sampler, drawn)
    return best


@kernel
def _best_cut(
    scratch: Scratch,
    count: int,
    by_levels: bool,
    direction: int,
    spread: Spread,
    rules: Rules,
    sampler: FeatureSampler,
    to_beat: float,
) -> tuple[float, int, bool]:
    """The fall, the cut and the side for missing values: the heavier one if the node has none.

    A cut by levels is a position in `scratch.order`. It is NO_SPLIT if no fall exceeds `to_beat`.
    """
    histogram, order, sums = scratch.histogram, scratch.order, scratch.sums
    total, width = spread.weight, histogram.shape[1]
    has_missing = not by_levels and histogram[MISSING, 0] > 0
    first, stop, drawn_cut = 0, count - 1, NO_SPLIT
    if rules.random_thresholds and count > 1:
        first, drawn_cut = _draw_cut(histogram, order[:count], by_levels, rules.leaf_size, sampler)
        stop = first + 1
    best, found, missing_left = to_beat / total, NO_SPLIT, False
    for side in range(1 + has_missing):
        weight, lead = side * histogram[MISSING, 0], side * histogram[MISSING, 1]
        for part in range(2, width):
            sums[part] = side * histogram[MISSING, part]
        for position in range(stop):
            code = order[position]
            weight += histogram[code, 0]
            lead += histogram[code, 1]
            square = lead * lead
            for part in range(2, width):
                sums[part] += histogram[code, part]
                square += sums[part] * sums[part]
            balance = weight * (total - weight)
            if (
                square > best * balance
                and min(weight, total - weight) >= rules.leaf_size
                and position >= first
                and direction * lead <= 0
            ):
                best, found = square / balance, position
                missing_left = side == 1 if has_missing else 2 * weight >= total
    weight = histogram[MISSING, 0]
    if has_missing and min(weight, total - weight) >= rules.leaf_size:
        square = 0.0
        for part in range(1, width):
            square += histogram[MISSING, part] * histogram[MISSING, part]
        if square > best * weight * (total - weight):
            return total * square / (weight * (total - weight)), ABOVE_ALL, False
    if found != NO_SPLIT and not by_levels:
        middle = int(np.int64(order[found]) + np.int64(order[found + 1]) - 1) // 2
        found = middle if drawn_cut == NO_SPLIT else drawn_cut
    return total * best, found, missing_left


@kernel
def _draw_cut(
    histogram: Floats,
    order: NDArray[np.uint8],
    by_levels: bool,
    leaf_size: float,
    sampler: FeatureSampler,
) -> tuple[int, int]:
    """A random cut that leaves enough on both sides: its position in `order`, and its bin."""
    low, high = 0, len(order) - 1
    below, above = histogram[order[low], 0], histogram[order[high], 0]
    while below < leaf_size and low + 1 < high:
        low += 1
        below += histogram[order[low], 0]
    while above < leaf_size and low + 1 < high:
        high -= 1
        above += histogram[order[high], 0]
    chance = uniform(sampler.state)
    if by_levels:
        return low + int(chance * (high - low)), NO_SPLIT
    cut = np.int64(order[low]) + int(chance * (order[high] - order[low]))
    while order[low + 1] <= cut:
        low += 1
    return low, int(cut)


@kernel
def _sort_levels(histogram: Floats, levels: NDArray[np.uint8], keys: Floats) -> None:
    """Order levels by mean outcome, so that the best of all sets is a run from the start.

    That is exact for one outcome. Of several, the one that differs most between levels decides.
    """
    lead, widest = 1, 0.0
    for part in range(1, histogram.shape[1]):
        between = 0.0
        for code in levels:
            between += histogram[code, part] * histogram[code, part] / histogram[code, 0]
        if between > widest:
            lead, widest = part, between
    for index in range(len(levels)):
        code, place = levels[index], index
        key = histogram[code, lead] / histogram[code, 0]
        while place and keys[place - 1] > key:
            keys[place], levels[place] = keys[place - 1], levels[place - 1]
            place -= 1
        keys[place], levels[place] = key, code


@kernel
def _write_levels(
    levels: NDArray[np.uint8], cut: int, others_left: bool, level_set: NDArray[np.uint8]
) -> bool:
    """Send the levels up to `cut` left. Returns whether missing values go left."""
    for byte in range(len(level_set)):
        level_set[byte] = 255 * others_left
    for position in range(len(levels)):
        if (position <= cut) != others_left:
            level_set[levels[position] >> 3] ^= 1 << (levels[position] & 7)
    return bool(level_set[MISSING >> 3] >> (MISSING & 7))
