"""The tables by which the ONNX sieve takes a batch of trees.

A tree's top is sieved, at a small cost for every split. Most splits of a deep tree lie near its
leaves, so there all rows take a fixed number of steps together instead.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.export.onnx_splits import Node, Question, Split, Splits, height

# What one step costs, in sieved splits.
_STEP_COST = 40
# A row's exit must fit in a byte.
_MOST_SIEVED = 255
# More would outgrow the processor's cache, and fewer would need more operators.
_TREES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Top:
    """Each row leaves a tree's top by a numbered exit. It starts with exit 0, and every split gives
    the next number to the rows that it turns aside.

    depths: for each set of rows at a depth, its parent at the depth above and the answer it adds.
        With n questions, answer q is yes to question q, and answer n + q is no.
    turned: (trees, splits), the rows that are turned aside, among the sets of all depths.
    changes: (trees, bits, splits), what that adds to each bit of their exit: -1, 0 or 1.
    """

    depths: list[tuple[list[int], list[int]]]
    turned: Integers
    changes: Integers


@dataclass(frozen=True, eq=False)
class Bottom:
    """The nodes from the exits down, in one list. `starts` has each tree's exit 0.

    In a step, a row moves to its node's `child`, or to the next if it says yes to what is `asked`.
    A leaf is its own child, and asks the question after the last, to which no row says yes.
    """

    steps: int
    starts: list[int]
    asked: list[int]
    child: list[int]
    values: list[float]


def batches(trees: list[Splits], questions: Mapping[Question, int]) -> Iterator[tuple[Top, Bottom]]:
    """Trees of like size go together."""
    trees = sorted(trees, key=len)
    for start in range(0, len(trees), _TREES_AT_ONCE):
        steps = _cheapest_steps(batch := trees[start : start + _TREES_AT_ONCE])
        top, exits = _top(batch, steps, questions)
        yield top, _bottom(exits, steps, questions)


def _cheapest_steps(trees: list[Splits]) -> int:
    tallest = max(tree[0].height for tree in trees)
    heights = [np.bincount([it.height for it in tree], minlength=tallest + 1) for tree in trees]
    sieved = np.sum(heights, axis=1, keepdims=True) - np.cumsum(heights, axis=1)
    costs = sieved.mean(axis=0) + _STEP_COST * np.arange(tallest + 1)
    return int(np.where(sieved.max(axis=0) > _MOST_SIEVED, np.inf, costs).argmin())


def _top(
    trees: list[Splits], steps: int, questions: Mapping[Question, int]
) -> tuple[Top, list[dict[int, Node]]]:
    """And for each tree, the node at each exit."""
    exits: list[dict[int, Node]] = [{0: tree[0]} for tree in trees]
    turned, before = np.zeros((2, len(trees), _MOST_SIEVED), dtype=np.intp)
    depths, sets_above = [], 0
    waiting = [(tree, splits[0], 0, 0) for tree, splits in enumerate(trees)]
    while waiting:
        parents: list[int] = []
        answers, lower = [], []
        for tree, split, parent, old in waiting:
            new = len(exits[tree])
            turned[tree, new - 1], before[tree, new - 1] = sets_above + len(parents), old
            # The rows that keep their exit need a set only if they are sieved further.
            aside = height(split.yes) > height(split.no)
            for is_yes, own in ((aside, new), (not aside, old)):
                exits[tree][own] = child = split.yes if is_yes else split.no
                if isinstance(child, Split) and child.height > steps:
                    lower.append((tree, child, len(parents), own))
                elif own == old:
                    continue
                parents.append(parent)
                answers.append(questions[split.question] + (0 if is_yes else len(questions)))
        depths.append((parents, answers))
        waiting, sets_above = lower, sets_above + len(parents)

    counts = np.array([[len(by_exit) - 1] for by_exit in exits])
    numbers = np.arange(1, (most := int(counts.max())) + 1)
    bits = np.arange(most.bit_length()).reshape(-1, 1, 1)
    changes = (np.where(numbers <= counts, numbers, 0) >> bits & 1) - (before[:, :most] >> bits & 1)
    return Top(depths, turned[:, :most], changes.swapaxes(0, 1)), exits


def _bottom(exits: list[dict[int, Node]], steps: int, questions: Mapping[Question, int]) -> Bottom:
    starts = np.cumsum([0, *map(len, exits[:-1])]).tolist()
    nodes = list(chain.from_iterable(by_exit.values() for by_exit in exits))
    asked, child, values = [], [], []
    for position, node in enumerate(nodes):
        if isinstance(node, Split):
            asked.append(questions[node.question])
            child.append(len(nodes))
            values.append(0.0)
            nodes += [node.no, node.yes]
        else:
            asked.append(len(questions))
            child.append(position)
            values.append(node)
    return Bottom(steps, starts, asked, child, values)
