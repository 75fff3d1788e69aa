"""The walker of large forests. It gives the same bits as `ArrayWalker`, whatever the batch.

One walk is a chain of dependent loads and unpredictable turns. So eight walks take each step
together, without a branch, and the processor overlaps them: eight rows in one tree or, for a few
rows, one row in eight trees.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bmaforest.arrays import Floats, Integers
from bmaforest.model.compiling import inlined, kernel
from bmaforest.model.packing import Columns, Packed, count_exceeded, pack
from bmaforest.model.tree import Tree

_LANES = 8
# Rows that pass through one tree before the next is fetched, and what a thread takes at a time.
# Fetching a large tree costs as much as thousands of walks, so only memory limits a block.
_FEWEST_BLOCK_ROWS, _MOST_BLOCK_ROWS, _BLOCK_CELLS = 4096, 65_536, 2**21
_WALKS_WORTH_THREADS = 200_000

_NO_TOTAL = np.empty((0, 0))
_NO_LEAVES = np.empty((0, 0), dtype=np.int32)


class CompiledWalker:
    def __init__(
        self, trees: tuple[Tree, ...], weights: Floats, thread_count: Callable[[], int]
    ) -> None:
        self._forest = pack(trees, weights)
        self._has_levels = bool(self._forest.columns.by_levels.any())
        self._width_needed = int(self._forest.columns.features.max(initial=-1)) + 1
        self._thread_count = thread_count
        fitting = _BLOCK_CELLS // max(len(self._forest.columns.features), 1)
        self._block_rows = min(max(fitting, _FEWEST_BLOCK_ROWS), _MOST_BLOCK_ROWS)

    def leaves(self, x: Floats) -> Integers:
        leaves = np.empty((len(x), len(self._forest.roots)), dtype=np.int32)
        self._walk(x, _NO_TOTAL, leaves)
        return leaves

    def total(self, x: Floats) -> Floats:
        total = np.zeros((len(x), self._forest.values.shape[1]))
        self._walk(x, total, _NO_LEAVES)
        return total

    def _walk(self, x: Floats, total: Floats, leaves: Integers) -> None:
        forest, columns = self._forest, self._forest.columns
        if x.shape[1] < self._width_needed:
            raise ValueError(f"The forest reads {self._width_needed} columns; x has {x.shape[1]}.")

        def walk_block(rows: slice) -> None:
            # Indexing copies, into the one layout and type that the kernels are compiled for.
            values = np.ascontiguousarray(x[rows].T[columns.features], dtype=np.float64)
            codes = np.zeros((values.shape[1], max(len(values), 1)), dtype=columns.missing.dtype)
            special = _encode(columns, values, codes) or self._has_levels
            lanes = np.empty((2, _LANES), dtype=np.uint64)
            _walk_block(forest, codes, special, lanes, total[rows], leaves[rows])

        threads = self._thread_count() if len(x) * len(forest.roots) > _WALKS_WORTH_THREADS else 1
        rounds = math.ceil(max(len(x), 1) / (threads * self._block_rows))
        step = math.ceil(max(len(x), 1) / (threads * rounds))
        blocks = [slice(start, start + step) for start in range(0, len(x), step)]
        if threads == 1:
            for block in blocks:
                walk_block(block)
        else:
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(walk_block, blocks))


@kernel
def _encode(columns: Columns, values: Floats, codes: NDArray[Any]) -> bool:
    """Turn (columns, rows) values into (rows, columns) codes. True if any is missing."""
    any_missing = False
    for column in range(len(values)):
        thresholds = columns.thresholds[columns.starts[column] : columns.starts[column + 1]]
        own, own_codes = values[column], codes[:, column]
        count_exceeded(thresholds, own, own_codes)
        for row in range(len(own)):
            if np.isnan(own[row]):
                own_codes[row], any_missing = columns.missing, True
            elif columns.by_levels[column]:
                own_codes[row] = np.uint8(own[row])
    return any_missing


@kernel
def _walk_block(
    forest: Packed,
    codes: NDArray[Any],
    special: bool,
    lanes: Integers,
    total: Floats,
    leaves: Integers,
) -> None:
    """Add to `total` or fill `leaves`, whichever has rows. Walks go by tree, then by row."""
    at, rows = lanes[0], lanes[1]
    roots, values = forest.roots, forest.values
    next_tree = next_row = 0
    while next_tree < len(roots):
        tree, walks = next_tree, 0
        for lane in range(_LANES):
            # Lanes past the last walk repeat one, and are not counted.
            at[lane], rows[lane] = roots[min(next_tree, len(roots) - 1)], next_row
            walks += next_tree < len(roots)
            next_row += 1
            if next_row == len(codes):
                next_tree, next_row = next_tree + 1, 0
        # With a constant for `special`, each call is compiled without the test.
        if special:
            _walk_eight(forest, codes, True, at, rows)
        else:
            _walk_eight(forest, codes, False, at, rows)
        for lane in range(walks):
            if len(leaves):
                leaves[rows[lane], tree] = at[lane] - roots[tree]
                tree += rows[lane] == len(codes) - 1
            else:
                for part in range(values.shape[1]):
                    total[rows[lane], part] += values[at[lane], part]


@inlined
def _walk_eight(
    forest: Packed, codes: NDArray[Any], special: bool, at: Integers, rows: Integers
) -> None:
    """The lanes are spelt out so that they stay in registers."""
    a, b, c, d, e, f, g, h = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
    before, after = np.uint64(2**63), a + b + c + d + e + f + g + h
    while before != after:
        a = _step(forest, codes, special, a, rows[0])
        b = _step(forest, codes, special, b, rows[1])
        c = _step(forest, codes, special, c, rows[2])
        d = _step(forest, codes, special, d, rows[3])
        e = _step(forest, codes, special, e, rows[4])
        f = _step(forest, codes, special, f, rows[5])
        g = _step(forest, codes, special, g, rows[6])
        h = _step(forest, codes, special, h, rows[7])
        before, after = after, a + b + c + d + e + f + g + h
    at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7] = a, b, c, d, e, f, g, h


@inlined
def _step(forest: Packed, codes: NDArray[Any], special: bool, here: int, row: int) -> np.uint64:
    """The next node. `special` is whether there are levels or missing values to mind."""
    node = forest.nodes[here]
    code = codes[row, node.column]
    right = np.int64(code > node.rank)
    if special:
        turn = forest.turns[here]
        byte = forest.right_sets[np.uint64((turn >> 1) * 32 + ((code >> 3) & 31))]
        right |= (byte >> (code & 7)) & 1
        right &= ~((code == forest.columns.missing) & turn)
    return np.uint64(node.left + right)
