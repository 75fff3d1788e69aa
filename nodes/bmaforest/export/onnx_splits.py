"""A tree's splits as ONNX asks them: of columns that have no missing values.

onnxruntime merges splits without regard to their side for missing values. So no split meets one: it
reads a copy of its feature in which a number on that side stands in for them.
"""

import math
import sys
from typing import NamedTuple, TypeAlias

from bmaforest.export.cases import Cases, Condition, Outcome

_NO_LEVEL = 255.0


class Question(NamedTuple):
    """Whether a column's value is among `members`, or without any, at most `threshold`."""

    column: int
    threshold: float
    members: tuple[float, ...]


class Split(NamedTuple):
    """height: the most splits that a row can meet from here on, this one included."""

    question: Question
    yes: "Node"
    no: "Node"
    height: int = 1


Node: TypeAlias = Split | float
# A whole tree, depth by depth.
Splits: TypeAlias = list[Split]


class Columns:
    """`positions` numbers them as they are needed, by their feature and its stand-in."""

    def __init__(self) -> None:
        self.positions: dict[tuple[int, float], int] = {}

    def tree(self, outcome: Outcome) -> Node:
        if not isinstance(outcome, Cases):
            return outcome
        rest: Node = outcome.otherwise
        for condition, nested in reversed(outcome.branches):
            rest = self._split(condition, self.tree(nested), rest)
        return rest

    def _split(self, test: Condition, yes: Node, no: Node) -> Split:
        missing = bool(test.missing)
        if test.relation in (">", "not in", "none"):
            yes, no, missing = no, yes, not missing
        stand_in = _NO_LEVEL if test.codes else -math.inf if missing else math.inf
        members = (*test.codes, _NO_LEVEL) if test.codes and missing else test.codes
        threshold = sys.float_info.max if test.relation in ("any", "none") else test.threshold
        column = self.positions.setdefault((test.feature, stand_in), len(self.positions))
        question = Question(column, threshold, members)
        return Split(question, yes, no, 1 + max(height(yes), height(no)))


def height(node: Node) -> int:
    return node.height if isinstance(node, Split) else 0


def splits_of(tree: Node) -> Splits:
    """A lone leaf is given a split, since every way of scoring starts with one."""
    splits = [tree if isinstance(tree, Split) else Split(Question(0, 0.0, ()), tree, tree)]
    for split in splits:
        splits += [child for child in (split.yes, split.no) if isinstance(child, Split)]
    return splits
