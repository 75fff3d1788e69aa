"""What score code reads, computes and writes, whatever its language."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bmaforest.errors import InputError
from bmaforest.export import enterprise_miner
from bmaforest.export.cases import Branching, Outcome, inputs_below
from bmaforest.export.encoding import Cell, Encoding
from bmaforest.export.exporters import Naming
from bmaforest.export.language import Language
from bmaforest.export.lowering import Lowering
from bmaforest.export.names import one_line, unused_prefix
from bmaforest.expressions import Expression, Step, needed_steps
from bmaforest.model.contents import Contents
from bmaforest.model.forest import Forest
from bmaforest.model.tree import Tree
from bmaforest.scoring.program import Stage
from bmaforest.scoring.stages import program_of
from bmaforest.tables.names import quoted


@dataclass(frozen=True)
class Term:
    """What one tree adds to one sum: to an output's, or in whole units to an input's."""

    total: str
    about: str
    in_units: bool
    outcome: Outcome


class Plan:
    """A model's program in a language's own terms, with every name settled.

    The code reads `cells`, works out the stages `before`, adds the `trees` into `sums`, and works
    out the stages `after`. Only what some score needs is in any of them.

    scores: the column that holds each score. ids: each ID's column in the table.
    outputs: the name in this language of each ID and score, in order.
    labels: by input, what its feature holds in place of each level's code.
    """

    def __init__(
        self,
        model: Contents,
        language: Language,
        reasons: int,
        ids: Sequence[str] = (),
        names: Naming = "bmaforest",
        *,
        own_ids: bool = True,
    ) -> None:
        """`ids` are passed through, beside the model's own if `own_ids`."""
        self.model = model
        self.language = language
        self.reasons = reasons
        self.names: Naming = names
        check_size(model, language, reasons)
        self.program = program = program_of(model, reasons)
        if names == "enterprise-miner":
            enterprise_miner.add_columns(program)
        given = program.given
        self.scores = {
            name: value for name, value in program.outputs.items() if value not in given.interval
        }
        self.features = {at: feature.name for at, feature in given.features.items()}

        encoding = Encoding(model, labelled="labels" not in language.lacks)
        self.labels = encoding.labels
        self.labelled = encoding.labelled
        of_trees = [*([] if model.schema.derived.formula else given.sums), given.amount_sum]
        of_trees += given.units.values()
        self.lowering = Lowering(language, (it.name for it in of_trees))
        before = list(map(self.lowering.stage, encoding.program.stages))
        after = [self.lowering.stage(self._with_labels(stage)) for stage in program.stages]
        self.after, needed = _pruned(after, [it.name for it in self.scores.values()])
        # Trees add to all of a forest's sums, even if a class's calibration ignores its own.
        is_walked = any(it.name in needed for it in of_trees if it != given.amount_sum)
        sums = {*needed, *(it.name for it in given.sums if is_walked)}
        self.sums = [it.name for it in of_trees if it.name in sums]
        forests = [model.forest] * is_walked + [model.amount_forest] * (
            given.amount_sum.name in sums
        )
        self._forests = [(it, at) for it in forests if it for at in range(len(it.trees))]
        self.trees: list[Tree] = [forest.trees[at] for forest, at in self._forests]
        self.leaves = sum(tree.leaf_count for tree in self.trees)
        self.split_on = sorted({at for tree in self.trees for at in tree.features_used().tolist()})
        # PMML's own Scorecard reads every feature of a card.
        kept = [self.features[at] for at in (*self.split_on, *model.inputs_used.tolist())]
        self.before, needed = _pruned(before, [*needed, *kept])
        self._name([it for it in encoding.cells if it.result.name in needed], ids, own_ids)

    def _with_labels(self, stage: Stage) -> Stage:
        steps = [replace(it, expression=self.labelled(it.expression)) for it in stage.steps]
        return replace(stage, steps=steps)

    def _name(self, cells: list[Cell], ids: Sequence[str], own_ids: bool) -> None:
        schema, rules = self.model.schema, self.language.names
        ids = list(dict.fromkeys([*(schema.ids if own_ids else ()), *ids]))
        # Unused inputs count: where two names clash, the table holds the first under its own.
        trained_on = (column.name for column in schema.raw_columns)
        known = list(dict.fromkeys([*trained_on, *ids, *(cell.name for cell in cells)]))
        in_table = dict(zip(known, rules.fit(known), strict=True))
        self.cells = [replace(cell, name=in_table[cell.name]) for cell in cells]
        if clashing := set(self.scores).intersection(ids):
            raise InputError(
                f"The ID column {quoted(min(clashing))} has the name of a score. Use another."
            )
        wanted = list(self.scores)
        if self.names == "enterprise-miner":
            wanted = enterprise_miner.NAMES.fit(wanted, keep_ends=True)
        fitted = rules.fit([*wanted, *ids], keep_ends=True)
        named = dict(zip([*self.scores, *ids], fitted, strict=True))
        self.ids = {name: in_table[name] for name in ids}
        self.outputs = {name: named[name] for name in (*ids, *self.scores)}

    @property
    def steps(self) -> list[Step]:
        return [step for stage in (*self.before, *self.after) for step in stage.steps]

    def kind(self, score: str) -> str:
        """A score holds "number", "whole" or "text"."""
        is_text = self.scores[score].type == "text"
        return "whole" if score in self.program.whole else "text" if is_text else "number"

    def is_present(self, value: Expression) -> bool:
        return self.lowering.is_present(value)

    def as_one_namespace(self) -> tuple[dict[str, Cell], str]:
        """For a format in which inputs, outputs and working names must all differ.

        Renames the outputs that clash. Gives the inputs, and a prefix for the working names.
        """
        inputs: dict[str, Cell] = {}
        for cell in self.cells:
            is_number = cell.column.storage == "number"
            other = inputs.setdefault(cell.name, cell).column.storage == "number"
            if cell.column.code_words or is_number != other:
                raise InputError(
                    f"The model reads {quoted(cell.name)} both as numbers and as text, and in "
                    f"{self.language.title} a column has one type. Export to SQL or SAS."
                )
        # Even a model without a split needs a column, which tells how many rows there are.
        first = self.model.schema.raw_columns[0]
        inputs = inputs or {first.name: Cell(first, first.name, "")}
        # An earlier model's score may be an input of this one, and then keeps its name.
        fitted = self.language.names.fit([*inputs, *self.outputs.values()])
        self.outputs = dict(zip(self.outputs, fitted[len(inputs) :], strict=True))
        return inputs, unused_prefix("m", [*fitted, self.model.schema.target.name])

    def forest_of(self, position: int) -> tuple[Forest, int]:
        """The forest of the tree at this position in `trees`, and the tree's place there."""
        return self._forests[position]

    def terms(self, position: int) -> Iterator[Term]:
        """All that the tree at this position adds."""
        (forest, at), schema, given = self._forests[position], self.model.schema, self.program.given
        tree, weight = forest.trees[at], forest.weights[at]
        branching = Branching(tree, schema)
        if forest is not self.model.forest:
            outcome = branching.leaf_values(weight * tree.value[:, 0])
            yield Term(
                given.amount_sum.name, f"Tree {at + 1} of the predicted amount", False, outcome
            )
            return
        about = f"Tree {at + 1}: weight {weight:.6g}, leaves {tree.leaf_count}"
        for output, total in enumerate(given.sums):
            purpose = f", class {schema.target.classes[output]}" if len(given.sums) > 1 else ""
            outcome = branching.leaf_values(weight * tree.value[:, output])
            yield Term(total.name, one_line(about + purpose), False, outcome)
        if self.reasons and not self.model.card:
            start = self.program.moves.roots[at]
            units = self.program.moves.units[start : start + len(tree.left)]
            for source, outcome in branching.gathered(units).items():
                purpose = f", contribution of {schema.inputs[source].name}"
                if given.units[source].name in self.sums:
                    yield Term(given.units[source].name, one_line(about + purpose), True, outcome)


def _pruned(stages: list[Stage], wanted: list[str]) -> tuple[list[Stage], list[str]]:
    """The stages without the steps that nothing needs; and the columns that they read."""
    steps, read = needed_steps([step for stage in stages for step in stage.steps], wanted)
    kept = {step.name for step in steps}
    stages = [replace(it, steps=[step for step in it.steps if step.name in kept]) for it in stages]
    return [stage for stage in stages if stage.steps], read


def table_parts(table: str) -> list[str]:
    """`risk.loans` is the table loans in the schema or library risk; `"a.b"` is one name."""
    try:
        [parts] = csv.reader([table], delimiter=".", strict=True)
    except csv.Error:
        parts = []
    if not (parts and all(parts) and table.isprintable()):
        raise InputError(f"{table!r} is not a table's name: give NAME or SCHEMA.NAME.")
    return parts


def check_size(model: Contents, language: Language, reasons: int) -> None:
    trees, limit = model.forest.trees, language.max_leaves
    width = model.schema.target.width
    leaves = sum(tree.leaf_count for tree in trees)
    smaller = "train with --preset compact, or with fewer --trees."
    if leaves * width > limit:
        by_class = f", each written for {width} classes" if width > 1 else ""
        raise InputError(
            f"The model has {leaves:,} leaves{by_class}, and the limit for {language.title} "
            f"is {limit:,}: {smaller}"
        )
    written = leaves * width
    for tree in trees if reasons and not model.card else ():
        below = inputs_below(tree, model.schema)
        written += sum(map(len, below)) + len(below[0])
        if written > limit:
            raise InputError(
                f"With reasons, the model's {leaves:,} leaves are written so often that they pass "
                f"the limit of {limit:,} for {language.title}: leave out --reasons, or {smaller}"
            )
