"""The steps that add up a large forest in DuckDB, which plans a long CASE very slowly.

Each tree is one row of lists, and one short formula walks them all. Looking into a list is what
costs time, so a split is packed into one whole number, and a step down takes two look-ups.
"""

from collections.abc import Iterable

import numpy as np

from bmaforest.export.plan import Plan
from bmaforest.export.sql.dialect import Dialect
from bmaforest.export.sql.query import INDENT, Query
from bmaforest.model.tree import Tree

# The limits on columns and leaves keep each part of a split within its bits.
_PLACE_BITS, _RANK_BITS = 12, 21
_CHILD_SHIFT = _PLACE_BITS + _RANK_BITS
_TOP_RANK = 2**_RANK_BITS - 1

_FOREST_NOTE = f"""One row for each tree. In `nodes`, leaves are numbered from -1 downward.
-- A split's lowest {_PLACE_BITS} bits are a place in the list x. The next {_RANK_BITS} count down \
from the top rank
-- to its threshold's, so that adding a greater rank carries into the rest: the left child's place.
-- A split on levels points to a block after the tree instead, with the child for each level.
-- `sides` spells those blocks. The other lists hold what each leaf adds to a sum."""
_WITH_BLOCKS = """list_concat(nodes, flatten(list_transform(sides, lambda letters, block:
    list_transform(string_split(letters, ''), lambda side:
      nodes[lefts[block] + CAST(side = 'R' AS bigint)]))))"""
_WALK = f"""list_reduce(range(depth), lambda node, _: CASE WHEN node < 0 THEN node
    ELSE nodes[(node + x[node & {2**_PLACE_BITS - 1}]) >> {_CHILD_SHIFT}] END, nodes[1])"""


def add_list_steps(query: Query, plan: Plan, write: Dialect) -> None:
    """Leave what `add_tree_steps` would."""
    sums = dict.fromkeys(plan.sums, "DOUBLE")
    types = {"nodes": "bigint", "lefts": "bigint", "sides": "text"} | sums
    cuts = _cuts(plan)
    rows = (_tree_row(plan, position, cuts, types) for position in range(len(plan.trees)))
    casts = (f"CAST({name} AS {kind}[]) AS {name}" for name, kind in types.items())
    forest = query.aside(
        "forest",
        _FOREST_NOTE,
        f"SELECT depth, {', '.join(sums)},\n{INDENT}{_WITH_BLOCKS} AS nodes\n"
        f"FROM (SELECT depth,\n{_items(casts)}\nFROM (VALUES\n{_items(rows)}\n)"
        f" v(depth, {', '.join(types)}))",
    )

    ranks = {
        f"rank_{plan.features[at]}": _rank(plan, at, cuts.get(at), write) for at in plan.split_on
    }
    about = "By bisection, how many thresholds lie below each value; or its level, from 1."
    query.step("ranks", about, ranks, reads=[plan.features[at] for at in plan.split_on])
    places = (
        f"coalesce({rank}, 0) << {_PLACE_BITS}, coalesce({rank}, {_TOP_RANK}) << {_PLACE_BITS}"
        if feature in cuts
        else f"coalesce({rank}, 0) << {_CHILD_SHIFT}, 0"
        for feature, rank in zip(plan.split_on, ranks, strict=True)
    )
    numbered = {"row_id": "row_number() OVER ()", "x": f"[\n{_items(places)}]"}
    about = "Two places for each rank: a missing value is least in one, and greatest in the other."
    query.step("rows", about, numbered, reads=ranks, bulky=True)
    totals = (
        f"CAST(coalesce(sum({name}[-leaf]), 0) AS {kind}) AS {name}" for name, kind in sums.items()
    )
    summed = query.aside(
        "sums",
        "Each row goes down each tree.",
        f"SELECT row_id,\n{_items(totals)}\n"
        f"FROM (SELECT row_id, {', '.join(sums)},\n{INDENT}{_WALK} AS leaf\n"
        f"{INDENT}FROM {query.source}, {forest})\nGROUP BY row_id",
    )
    query.clause("joined", "", f"JOIN {summed} USING (row_id) ORDER BY row_id", numbered)
    query.step("trees", "", {name: name for name in sums})


def _cuts(plan: Plan) -> dict[int, np.ndarray]:
    """The thresholds in order, of each feature that is not split by its levels."""
    trees, features = plan.trees, plan.model.schema.features
    split_on = np.concatenate([tree.feature for tree in trees])
    thresholds = np.concatenate([tree.threshold for tree in trees])
    return {
        at: np.unique(thresholds[split_on == at])
        for at in plan.split_on
        if not features[at].categories
    }


def _rank(plan: Plan, feature: int, cuts: np.ndarray | None, write: Dialect) -> str:
    value = plan.features[feature]
    if labels := plan.labels.get(feature):
        level = f"list_position([{', '.join(map(write.text, labels))}], {value})"
        if cuts is None:
            return write.as_whole(level)
        value = f"{level} - 1"
    assert cuts is not None
    strides = [2**power for power in reversed(range(len(cuts).bit_length()))] or [0]
    return (
        f"CASE WHEN {value} IS NOT NULL THEN list_reduce({strides}, lambda below, stride:\n"
        f"    CASE WHEN CAST({_list(cuts.tolist())} AS DOUBLE[])[below + stride] < {value}\n"
        f"    THEN below + stride ELSE below END, {write.as_whole('0')}) END"
    )


def _tree_row(plan: Plan, position: int, cuts: dict[int, np.ndarray], names: Iterable[str]) -> str:
    tree, features = plan.trees[position], plan.model.schema.features
    nodes, used = -np.cumsum(tree.is_leaf, dtype=np.int64), set(tree.features_used().tolist())
    lefts, sides, free = [], [], len(nodes) + 1
    for number, feature in enumerate(plan.split_on):
        if feature not in used:
            continue
        splits, place = np.flatnonzero(tree.feature == feature), 2 * number + 1
        children = tree.left[splits].astype(np.int64) + 1
        if feature in cuts:
            to_carry = _TOP_RANK - np.searchsorted(cuts[feature], tree.threshold[splits])
            places = np.where(tree.missing_left[splits], place, place + 1)
            nodes[splits] = (children << _CHILD_SHIFT) + (to_carry << _PLACE_BITS) + places
            continue
        lefts += children.tolist()
        for node in splits.tolist():
            levels = tree.left_codes(node)[: features[feature].categories].tolist()
            sides.append("".join("L" if go else "R" for go in (tree.missing_left[node], *levels)))
            nodes[node] = (free << _CHILD_SHIFT) + place
            free += len(sides[-1])
    lists = {"nodes": nodes.tolist(), "lefts": lefts, "sides": sides}
    lists |= {name: added[tree.is_leaf].tolist() for name, added in _added(plan, position).items()}
    return f"({tree.depth}, {', '.join(_list(lists.get(name, ())) for name in names)})"


def _list(items: Iterable[object]) -> str:
    """As a string, which DuckDB reads far faster than as many constants."""
    return f"'[{','.join(map(str, items))}]'"


def _added(plan: Plan, position: int) -> dict[str, np.ndarray]:
    """By the name of a sum: what a row adds to it by reaching each node."""
    (forest, at), given = plan.forest_of(position), plan.program.given
    tree, is_own = forest.trees[at], forest is plan.model.forest
    names = (total.name for total in (given.sums if is_own else [given.amount_sum]))
    added = dict(zip(names, forest.weights[at] * tree.value.T, strict=True))
    has_units = is_own and plan.reasons and not plan.model.card
    return added | _units(plan, at, tree) if has_units else added


def _units(plan: Plan, position: int, tree: Tree) -> dict[str, np.ndarray]:
    steps, features = plan.program.moves, plan.model.schema.features
    own = steps.units[steps.roots[position] :][: len(tree.left)].astype(np.int64)
    inner = np.flatnonzero(~tree.is_leaf)
    split_on = np.array([features[feature].source for feature in tree.feature[inner]], np.intp)
    sources, column = np.unique(split_on, return_inverse=True)
    gathered = np.zeros((len(tree.left), len(sources)), dtype=np.int64)
    for node, at in zip(inner.tolist(), column.tolist(), strict=True):
        children = slice(tree.left[node], tree.left[node] + 2)
        gathered[children] = gathered[node]
        gathered[children, at] += own[children]
    names = (plan.program.given.units[source].name for source in sources.tolist())
    return dict(zip(names, gathered.T, strict=True))


def _items(items: Iterable[str]) -> str:
    return ",\n".join(INDENT + item for item in items)
