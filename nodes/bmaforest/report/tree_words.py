"""One tree of a run as rules that people can read: conditions, rows, and what the leaf says."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.model.link import Scale
from bmaforest.model.rules import leaf_rules
from bmaforest.model.tree import Tree
from bmaforest.pages import formats
from bmaforest.tables.schema import Schema, Target


@dataclass(frozen=True)
class LeafRule:
    conditions: tuple[str, ...]
    rows: float
    value: str


def readable_rules(schema: Schema, tree: Tree, scale: Scale) -> list[LeafRule]:
    return [
        LeafRule(
            rule.conditions,
            float(tree.count[rule.node]),
            value_in_words(tree.value[rule.node], schema.target, scale),
        )
        for rule in leaf_rules(schema, tree)
    ]


def rules_text(title: str, schema: Schema, tree: Tree, scale: Scale) -> str:
    lines = [title, f"Each rule ends in {value_meaning(schema.target, scale)}.", ""]
    for rule in readable_rules(schema, tree, scale):
        conditions = [f"({one})" if " or " in one else one for one in rule.conditions]
        lines.append("IF   " + ("\nAND  ".join(conditions) or "any row"))
        lines.append(f"THEN {rule.value}  [{formats.counted(rule.rows, 'training row')}]\n")
    return "\n".join(lines) + "\n"


def value_in_words(value: Floats, target: Target, scale: Scale) -> str:
    """Of many classes, the one that the node favours most."""
    largest = int(np.argmax(value))
    spell = {"probability": formats.percent, "log-odds": _log_odds, "value": formats.number}[scale]
    figure = spell(float(value[largest]))
    return f"{target.classes[largest]} {figure}" if len(value) > 1 else figure


def value_meaning(target: Target, scale: Scale) -> str:
    if scale == "value":
        return f"the tree's value for {target.name}"
    unit = "share" if scale == "probability" else "log-odds term"
    if target.task == "multiclass":
        return f"the leading class and its {unit}"
    return f"the {unit} of {target.name} = {target.classes[-1]}"


def _log_odds(value: float) -> str:
    return formats.signed(formats.fixed(value))
