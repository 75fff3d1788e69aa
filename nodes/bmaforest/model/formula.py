"""A model whose score is a formula of named steps, such as imported score code."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bmaforest.errors import InputError
from bmaforest.expressions import Expression, Step, column, needed_steps
from bmaforest.model.contents import Contents, Origin
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link, Scale
from bmaforest.model.tree import LEAF, LEVEL_SET_BYTES, NO_LEVEL_SET, Tree
from bmaforest.tables.names import name_key
from bmaforest.tables.schema import Derived, Input, Schema, Target


def formula_model(
    steps: Sequence[Step],
    results: Sequence[str],
    inputs: Sequence[Input],
    target: Target,
    origin: Origin,
    scale: Scale = "probability",
) -> Contents:
    """`results` name the steps whose values the link takes: one, or one for each of many classes.

    A step sees the raw cells of `inputs`, and may reuse a name to overwrite it.
    """
    derived = derived_from(steps, results, inputs)
    used = tuple(one for one in inputs if one.name in derived.types)
    if not used:
        raise InputError("The formula reads no column, so it gives every row the same score.")
    forest = Forest((_empty_tree(target.width),), np.ones(1), np.zeros(target.width), Link(scale))
    schema = Schema(used, target, derived=derived)
    return Contents(schema, replace(forest, adds_formula=True), origin)


def derived_from(steps: Sequence[Step], results: Sequence[str], inputs: Sequence[Input]) -> Derived:
    """The steps that the results need, each under a name of its own."""
    steps, read = needed_steps(steps, results)
    sources = tuple(
        replace(one, levels=(), pooled=(), has_others=False, is_banded=False)
        for one in inputs
        if one.name in read
    )
    current = {one.name: column(one.name, one.value_type) for one in sources}
    taken = {name_key(one.name): 1 for one in inputs}
    named: list[Step] = []
    for step in steps:
        name = step.name
        while name_key(name) in taken:
            taken[name_key(step.name)] += 1
            name = f"{step.name} {taken[name_key(step.name)]}"
        taken[name_key(name)] = 1
        value: Expression = step.expression.substituted(lambda it: current[it.name])
        named.append(Step(name, value, step.note))
        current[step.name] = named[-1].result
    return Derived(sources, tuple(named), tuple(current[name].name for name in results))


def _empty_tree(width: int) -> Tree:
    """Every forest has a tree, and this one adds nothing."""
    return Tree(
        feature=np.full(1, LEAF, dtype=np.int32),
        threshold=np.zeros(1),
        level_set=np.full(1, NO_LEVEL_SET, dtype=np.int32),
        missing_left=np.zeros(1, dtype=np.bool_),
        left=np.full(1, LEAF, dtype=np.int32),
        value=np.zeros((1, width)),
        count=np.ones(1),
        level_sets=np.zeros((0, LEVEL_SET_BYTES), dtype=np.uint8),
    )
