"""The tables by which the ONNX sieve takes a batch of trees.

A tree's top is sieved, at a small cost for every split. Most splits of a deep tree lie near its
leaves, so there all rows take a fixed number of steps together instead.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.export.onnx_splits import Node, Question, Split, Splits, height

# What one step costs, in sieved splits.
_STEP_COST = 60
# A row's exit must fit in a byte.
_MOST_SIEVED = 255
# More would outgrow the processor's cache, and fewer would need more operators.
_TREES_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Top:
    """Each row leaves a tree's top by a numbered exit. It starts with exit 0, and every split flips
    as few bits as it can in the number of the rows that it turns aside.

    depths: for each set of rows at a depth, its parent at the depth above and the answer it adds.
        With n questions, answer q is yes to question q, and answer n + q is no.
    turned: (trees, bits, flips), the rows whose bit is flipped, among the sets of all depths.
    changes: what that adds to the bit, -1 or 1. It is 0 where the bit has no more flips.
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


class _Exits:
    """One tree's. `flips` lists for each bit the sets of rows, and what they add to it."""

    def __init__(self, root: Split, bits: int) -> None:
        self.nodes: dict[int, Node] = {0: root}
        self.flips: list[list[tuple[int, int]]] = [[] for _ in range(bits)]

    def turn_aside(self, old: int, rows: int) -> int:
        """A free number, as like the old as can be. The least used bits are tried first."""
        bits = sorted(range(len(self.flips)), key=lambda bit: len(self.flips[bit]))
        choices = (it for count in range(len(bits)) for it in combinations(bits, count + 1))
        numbered = ((old ^ sum(1 << bit for bit in it), it) for it in choices)
        new, flipped = next(it for it in numbered if it[0] not in self.nodes)
        for bit in flipped:
            self.flips[bit].append((rows, 1 if new >> bit & 1 else -1))
        return new


def _top(
    trees: list[Splits], steps: int, questions: Mapping[Question, int]
) -> tuple[Top, list[list[Node]]]:
    """And for each tree, the node at each exit."""
    most = max(sum(split.height > steps for split in tree) for tree in trees)
    bits = max(1, most).bit_length()
    exits = [_Exits(tree[0], bits) for tree in trees]
    depths, sets_above = [], 0
    waiting = [(own, tree[0], 0, 0) for own, tree in zip(exits, trees, strict=True)]
    while waiting:
        parents: list[int] = []
        answers, lower = [], []
        for own, split, parent, old in waiting:
            new = own.turn_aside(old, sets_above + len(parents))
            # The rows that keep their exit need a set only if they are sieved further.
            aside = height(split.yes) > height(split.no)
            for is_yes, number in ((aside, new), (not aside, old)):
                own.nodes[number] = child = split.yes if is_yes else split.no
                if isinstance(child, Split) and child.height > steps:
                    lower.append((own, child, len(parents), number))
                elif number == old:
                    continue
                parents.append(parent)
                answers.append(questions[split.question] + (0 if is_yes else len(questions)))
        depths.append((parents, answers))
        waiting, sets_above = lower, sets_above + len(parents)

    flips = [by_bit for own in exits for by_bit in own.flips]
    table = np.array(list(zip_longest(*flips, fillvalue=(0, 0)))).T
    nodes = [[own.nodes.get(at, 0.0) for at in range(max(own.nodes) + 1)] for own in exits]
    return Top(depths, *table.reshape(2, len(trees), bits, -1)), nodes


def _bottom(exits: list[list[Node]], steps: int, questions: Mapping[Question, int]) -> Bottom:
    starts = np.cumsum([0, *map(len, exits[:-1])]).tolist()
    nodes = list(chain.from_iterable(exits))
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
