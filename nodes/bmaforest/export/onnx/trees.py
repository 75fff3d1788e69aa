"""Trees as ONNX's TreeEnsemble, the only one of its operators for trees that gives doubles.

onnxruntime merges splits without regard to their side for missing values. So no split meets one: it
reads a copy of its feature in which a number on that side stands in for them.
"""

import math
import sys
from collections import defaultdict
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from onnx import numpy_helper

from bmaforest.export.cases import Cases, Condition, Outcome
from bmaforest.export.onnx.graph import ML_DOMAIN, Graph, doubles
from bmaforest.export.plan import Plan

_AT_MOST, _MEMBER = 0, 6
_NO_LEVEL = 255.0


class Question(NamedTuple):
    """Whether a column's value is among `members`, or without any, at most `threshold`."""

    column: int
    threshold: float
    members: tuple[float, ...]


class Split(NamedTuple):
    question: Question
    yes: "Node"
    no: "Node"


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
        return Split(question, yes, no)


def splits_of(tree: Node) -> Splits:
    """A lone leaf is given a split, since the operator starts each tree with one."""
    splits = [tree if isinstance(tree, Split) else Split(Question(0, 0.0, ()), tree, tree)]
    for split in splits:
        splits += [child for child in (split.yes, split.no) if isinstance(child, Split)]
    return splits


def add_trees(graph: Graph, plan: Plan) -> None:
    """Define each sum that trees add to."""
    if not plan.trees:
        return
    columns = Columns()
    sums: dict[str, list[Splits]] = defaultdict(list)
    for position in range(len(plan.trees)):
        for term in plan.terms(position):
            sums[term.total].append(splits_of(columns.tree(term.outcome)))
    features = []
    for feature, stand_in in columns.positions:
        value = graph.prefix + plan.features[feature]
        features.append(
            graph.add("Where", graph.add("IsNaN", value), graph.number(stand_in), value)
        )
    x = graph.add("Concat", *features or [graph.number(0.0)], axis=1)
    # Shares of votes tie exactly, and the order of adding then decides the class. One operator
    # would divide its trees among threads, so each of those trees gets its own.
    is_vote = plan.model.forest.link.scale == "probability"
    votes = {it.name for it in plan.program.given.sums if is_vote}
    for total, trees in sums.items():
        groups = [[tree] for tree in trees] if total in votes else [trees]
        graph.define(total, graph.total(_walk(graph, x, group) for group in groups))


def _walk(graph: Graph, x: str, trees: list[Splits]) -> str:
    """The operator numbers splits and leaves apart, and so says of each child which it is."""
    roots: list[int] = []
    splits: list[Split] = []
    leaves: list[float] = []
    by_node: dict[str, Any] = defaultdict(list)
    for tree in trees:
        roots.append(last := len(splits))
        splits += tree
        for split in tree:
            for side, child in (("true", split.yes), ("false", split.no)):
                if isinstance(child, Split):
                    number = last = last + 1
                else:
                    number = len(leaves)
                    leaves.append(child)
                by_node[f"nodes_{side}nodeids"].append(number)
                by_node[f"nodes_{side}leafs"].append(int(not isinstance(child, Split)))
    columns, thresholds, sets = zip(*(split.question for split in splits), strict=True)
    members = [member for codes in sets if codes for member in (*codes, math.nan)]
    modes = np.array([_MEMBER if codes else _AT_MOST for codes in sets], dtype=np.uint8)
    return graph.add(
        "TreeEnsemble",
        x,
        domain=ML_DOMAIN,
        n_targets=1,
        tree_roots=roots,
        nodes_featureids=columns,
        nodes_modes=numpy_helper.from_array(modes),
        nodes_splits=doubles(list(thresholds)),
        membership_values=doubles(members) if members else None,
        leaf_targetids=[0] * len(leaves),
        leaf_weights=doubles(leaves),
        **by_node,
    )
