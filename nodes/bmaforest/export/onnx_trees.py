"""Trees as ONNX's TreeEnsemble, the only one of its operators for trees that gives doubles.

In a large forest, a long batch of rows takes the sieve's quicker way to the same sums.
"""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from onnx import numpy_helper

from bmaforest.export.formulas import Call
from bmaforest.export.onnx_graph import ML_DOMAIN, Graph, doubles
from bmaforest.export.onnx_sieve import pays_to_sieve, sieve
from bmaforest.export.onnx_splits import Columns, Split, Splits, splits_of
from bmaforest.export.plan import Plan

_AT_MOST, _MEMBER = 0, 6
# For fewer rows, the sieve's many operators cost more than they save.
ROWS_TO_SIEVE = 256


def add_trees(graph: Graph, plan: Plan) -> None:
    """Define each sum that trees add to."""
    if not plan.tree_positions:
        return
    columns = Columns()
    sums: dict[str, list[Splits]] = defaultdict(list)
    for position in plan.tree_positions:
        for term in plan.terms(position):
            sums[term.total].append(splits_of(columns.tree(term.outcome)))
    features = [
        graph.compute(Call("coalesce", (f"x_{plan.stems[feature]}", stand_in)))
        for feature, stand_in in columns.positions
    ]
    x = graph.add("Concat", *features or [graph.constant([[0.0]], float)], axis=1)
    if plan.model.forest.link.scale == "probability":
        # Shares of votes tie exactly, and the order of adding then decides the class. One operator
        # would divide its trees among threads, so each of these trees gets its own.
        for total in [it for it in plan.sums if it in sums]:
            graph.define(total, graph.total(_walk(graph, x, [tree]) for tree in sums.pop(total)))
    if not pays_to_sieve([tree for trees in sums.values() for tree in trees]):
        for total, trees in sums.items():
            graph.define(total, _walk(graph, x, trees))
        return
    many, few = graph.nested(), graph.nested()
    walked = few.add("Concat", *(_walk(few, x, trees) for trees in sums.values()), axis=1)
    totals = graph.add(
        "If",
        graph.add("GreaterOrEqual", graph.add("Shape", x, end=1), graph.constant(ROWS_TO_SIEVE)),
        then_branch=many.finished(sieve(many, x, list(sums.values()))),
        else_branch=few.finished(walked),
    )
    for at, total in enumerate(sums):
        graph.define(total, graph.add("Gather", totals, graph.constant([at]), axis=1))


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
