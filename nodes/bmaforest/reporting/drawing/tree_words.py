"""One tree of a run as rules that people can read: conditions, rows, and what the leaf says."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bmaforest.model.contents import Contents
from bmaforest.model.rules import leaf_rules
from bmaforest.model.tree import Tree
from bmaforest.phrases import counted, listed
from bmaforest.presets.registry import method_named, method_of
from bmaforest.reporting.pages import formats
from bmaforest.tables.schema import Schema
from bmaforest.training.record import TrainingRun


@dataclass(frozen=True)
class LeafRule:
    conditions: tuple[str, ...]
    rows: float
    values: list[str]


@dataclass(frozen=True, eq=False)
class WordedTree:
    """holds: what a node's value is. A "prediction" is the tree's own. A "shift" is that less the
    forest's bias. A "part" includes the tree's weight, so that the forest's parts add up.
    """

    title: str
    schema: Schema
    tree: Tree
    holds: Literal["prediction", "shift", "part"] = "prediction"
    in_log_odds: bool = False

    @property
    def meaning(self) -> str:
        target, unit = self.schema.target, "log-odds" if self.in_log_odds else "share"
        subject = f"the predicted {target.name}"
        if target.task == "multiclass":
            subject = f"each class's {'logit' if self.in_log_odds else unit}"
        elif target.classes:
            subject = f"the {unit} of {target.name} = {target.classes[-1]}"
        lead = {
            "prediction": "",
            "shift": "how far the tree moves ",
            "part": "what the tree adds to ",
        }
        return lead[self.holds] + subject

    def values(self, node: int) -> list[str]:
        """One figure, or one for each class after its name."""
        values, classes = self.tree.value[node].tolist(), self.schema.target.classes
        if classes and not self.in_log_odds:
            figures = [formats.percent(value) for value in values]
        else:
            figures = [formats.number(value, self._size) for value in values]
        if self.holds != "prediction":
            figures = [formats.signed(figure) for figure in figures]
        if len(figures) == 1:
            return figures
        return [f"{name} {figure}" for name, figure in zip(classes, figures, strict=True)]

    def rules(self) -> list[LeafRule]:
        return [
            LeafRule(rule.conditions, float(self.tree.count[rule.node]), self.values(rule.node))
            for rule in leaf_rules(self.schema, self.tree)
        ]

    def text(self) -> str:
        lines = [self.title, f"Each rule ends in {self.meaning}.", ""]
        for rule in self.rules():
            conditions = [f"({one})" if " or " in one else one for one in rule.conditions]
            lines.append("IF   " + ("\nAND  ".join(conditions) or "any row"))
            lines.append(f"THEN {'; '.join(rule.values)}  [{counted(rule.rows, 'training row')}]\n")
        return "\n".join(lines) + "\n"

    @cached_property
    def _size(self) -> float:
        """All of a tree's values get the same decimal places. Log-odds get three."""
        return 1.0 if self.schema.target.classes else float(np.abs(self.tree.value).max())


def worded_tree(model: Contents, index: int) -> WordedTree:
    forest, schema = model.forest, model.schema
    tree, weight, in_log_odds = (
        forest.trees[index],
        forest.weights[index],
        forest.link.scale == "log-odds",
    )
    leaves = f"{formats.count(tree.leaf_count)} {'leaf' if tree.leaf_count == 1 else 'leaves'}"
    title = f"Tree {index + 1}: weight {formats.number(weight)}, {leaves}"
    if method_named(model.origin.preset).trees_add_up:
        part = replace(tree, value=weight * tree.value)
        return WordedTree(title, schema, part, "part", in_log_odds)
    return WordedTree(
        title, schema, tree, "shift" if forest.bias.any() else "prediction", in_log_odds
    )


def sum_in_words(run: TrainingRun) -> list[str]:
    """The steps from the leaves that a row reaches to its prediction, with every constant."""
    forest, classes = run.model.forest, run.model.schema.target.classes
    link, is_binary = forest.link, len(classes) == 2

    def by_class(values: Sequence[float]) -> str:
        figures = [formats.amount(float(f"{value:.6g}")) for value in values]
        if len(figures) == 1:
            return figures[0]
        return "; ".join(
            f"{figure} for {name}" for figure, name in zip(figures, classes, strict=True)
        )

    if method_of(run.settings).trees_add_up:
        steps = ["Add up the values of the row's leaves. They include each tree's weight."]
    else:
        steps = ["Multiply the value of each of the row's leaves by its tree's weight, and add up."]
    if forest.bias.any():
        steps.append(f"Add the constant {by_class(forest.bias.tolist())}.")
    if link.scale == "log-odds" and is_binary:
        steps.append("The event's probability is 1 / (1 + exp(−sum)).")
    elif link.scale == "log-odds":
        steps.append("Take exp of each class's sum, and divide by their total.")
    elif link.scale == "probability" and forest.bias.any():
        steps.append("Keep the result between 0 and 1.")
    calibration = [
        *([f"add {by_class([link.floor])}"] if link.floor else []),
        *([f"raise it to a power ({by_class(link.powers)})"] if link.powers else []),
        *([f"multiply it by a factor ({by_class(link.factors)})"] if link.factors else []),
    ]
    if calibration:
        steps.append(f"To calibrate each class's probability, {listed(calibration)}.")
    if link.prior_factors:
        factors = by_class(link.prior_factors)
        steps.append(f"For the prior, multiply each class's probability by {factors}.")
    if calibration or link.prior_factors:
        steps.append("Divide by the total over the classes.")
    return steps
