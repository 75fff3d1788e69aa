"""Each input's part in a prediction, by path attribution (Saabas).

Every split on a row's path moves the tree's expectation, and the move is credited to the split's
input. Moves are counted in whole units, about 1e-15 of the most that a row can gather. Sums of
whole numbers are exact in any order, so SQL and SAS rank the same reasons, ties included.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from bmaforest.arrays import Floats, Integers
from bmaforest.model.forest import Forest
from bmaforest.model.tree import LEAF
from bmaforest.tables.schema import Schema

# float64 holds every whole number of this many digits.
_DIGITS = 15
_CELLS_PER_BATCH = 1_000_000


@dataclass(frozen=True, eq=False)
class Moves:
    """The nodes of all trees end to end, each with the move that entering it makes.

    roots: where each tree begins. units: the weighted move, times `units_per_one`.
    feature: the position in `forest.features_used` of the feature that the parent splits on.
    """

    roots: Integers
    parent: Integers
    depth: Integers
    feature: Integers
    units: Floats
    units_per_one: float


def starting_value(forest: Forest) -> Floats:
    """(width,): the additive score before any split has been looked at."""
    roots = np.array([tree.value[0] for tree in forest.trees])
    return forest.bias + forest.weights @ roots


def contributions(forest: Forest, schema: Schema, x: Floats, output: int = -1) -> Floats:
    """(rows, inputs). With the starting value, a row adds up to `forest.total` for that output."""
    used, parts = _inputs_used(forest, schema)[0], np.zeros((len(x), len(schema.inputs)))
    steps = moves(forest, output)
    parts[:, used] = path_units(forest, schema, steps, x) / steps.units_per_one
    return parts


def moves(forest: Forest, output: int = -1) -> Moves:
    trees = forest.trees
    sizes = [len(tree.feature) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    splits_on = np.concatenate([tree.feature for tree in trees])
    left = np.concatenate([tree.left + root for tree, root in zip(trees, roots, strict=True)])
    from_root = np.concatenate([tree.value[:, output] - tree.value[0, output] for tree in trees])
    from_root *= np.repeat(forest.weights, sizes)

    parent = np.arange(len(left), dtype=np.int32)
    depth = np.zeros(len(left), dtype=np.int32)
    travelled = np.zeros(len(left))
    nodes: Integers = roots
    while len(inner := nodes[splits_on[nodes] != LEAF]):
        nodes = np.column_stack([left[inner], left[inner] + 1]).ravel()
        parent[nodes] = above = np.repeat(inner, 2)
        depth[nodes] = depth[above] + 1
        travelled[nodes] = travelled[above] + np.abs(from_root[nodes] - from_root[above])

    farthest = max(np.maximum.reduceat(travelled, roots).sum(), 1e-280)
    units_per_one = float(f"1e{_DIGITS - math.ceil(math.log10(farthest))}")
    # Rounding the nodes rather than the moves leaves one rounding error to a path.
    whole = np.rint(from_root * units_per_one)
    feature = np.searchsorted(forest.features_used, splits_on[parent]).astype(np.int32)
    return Moves(roots, parent, depth, feature, whole - whole[parent], units_per_one)


def _inputs_used(forest: Forest, schema: Schema) -> tuple[Integers, Integers]:
    """Their positions in the schema, and the place among them of each used feature's input."""
    sources = [schema.features[index].source for index in forest.features_used]
    used, columns = np.unique(np.array(sources, dtype=np.intp), return_inverse=True)
    return used, columns


def path_units(forest: Forest, schema: Schema, steps: Moves, x: Floats) -> Floats:
    """(rows, used inputs): the units that each row gathers."""
    used, columns = _inputs_used(forest, schema)
    units = np.zeros((len(x), len(used)), order="F")
    if not len(used):
        return units
    trees = len(forest.trees)
    size = max(1, _CELLS_PER_BATCH // max(trees, len(columns)))
    for start in range(0, len(x), size):
        rows = slice(start, start + size)
        reached = (forest.leaves(x[rows]) + steps.roots).ravel()
        # Many rows share a leaf, whose path need be traced only once.
        is_reached = np.zeros(len(steps.parent), dtype=np.bool_)
        is_reached[reached] = True
        leaves = np.flatnonzero(is_reached)
        place = np.empty(len(steps.parent), dtype=np.int32)
        place[leaves] = np.arange(len(leaves))
        in_leaf = csr_array(
            (np.ones(len(reached)), place[reached], np.arange(0, len(reached) + 1, trees)),
            shape=(len(reached) // trees, len(leaves)),
        )
        units[rows] = (in_leaf @ _paths(steps, columns, leaves)).toarray()
    return units


def _paths(steps: Moves, columns: Integers, leaves: Integers) -> csr_array:
    """(leaves, used inputs), with an entry for every move; entries in one cell add up."""
    bounds = np.concatenate([[0], np.cumsum(steps.depth[leaves])])
    on_path = np.empty(bounds[-1], dtype=np.int32)
    nodes, slots = leaves, bounds[:-1]
    while (below_root := steps.depth[nodes] > 0).any():
        nodes, slots = nodes[below_root], slots[below_root]
        on_path[slots] = nodes
        nodes, slots = steps.parent[nodes], slots + 1
    entries = (steps.units[on_path], columns[steps.feature[on_path]], bounds)
    return csr_array(entries, shape=(len(leaves), columns.max() + 1))
