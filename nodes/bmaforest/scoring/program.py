"""A model as one program of typed expressions, which numpy evaluates and the exporters print.

    columns → derived columns → encoding → trees │ card → link → class → decision → reasons

What lies left of the bar is given: each back end reads cells, looks up levels and walks trees in
its own way, and leaves the results under the names of `Given`. `stages.py` lists the rest.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from bmaforest.expressions import Expression, Step, column, missing, needed_steps
from bmaforest.model.contents import Contents
from bmaforest.scoring.contributions import Moves, moves
from bmaforest.tables.schema import Input

# SAS allows a name 32 characters, and a working name adds words to its stem.
_STEM_LENGTH = 18


def stems(names: Iterable[str]) -> list[str]:
    """Short, distinct, lower-case ASCII spellings, from which working names are made."""
    found: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for name in names:
        plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
        stem = first = "_".join(re.findall("[a-z0-9]+", plain))[:_STEM_LENGTH] or "input"
        while stem in found:
            repeats[first] = repeats.get(first, 1) + 1
            suffix = f"_{repeats[first]}"
            stem = first[: _STEM_LENGTH - len(suffix)] + suffix
        found[stem] = None
    return list(found)


class Given:
    """The columns that a back end supplies, as expressions.

    features: by position in `schema.features`, as in `Dataset.x`. A level is its code.
    special_codes: by input, the special code that it holds, or missing.
    amounts: by position in `Decisions.amounts`, those that are read from the table.
    columns: by the user's name, the raw and derived columns of `schema.derived`.
    sums: for each output, what the trees add up to, or the formula.
    amount_sum: the same for a predicted amount.
    units: by input, its contribution to a forest's score, in whole units.
    """

    def __init__(self, model: Contents) -> None:
        schema, derived = model.schema, model.schema.derived
        forests = filter(None, (model.forest, model.amount_forest))
        split_on = (feature for forest in forests for feature in forest.features_used.tolist())
        features = sorted({*model.inputs_needed.tolist(), *split_on})
        amounts = enumerate(model.decisions.amounts if model.decisions else ())
        self.amount_inputs: dict[int, Input] = {
            at: amount.column for at, amount in amounts if not amount.is_predicted
        }
        self.stems = dict(zip(features, stems(schema.features[at].name for at in features)))  # noqa: B905
        self.features = {at: column(f"x_{stem}") for at, stem in self.stems.items()}
        self.special_codes = {
            source: column(f"code_{self.stems[source]}")
            for source in model.inputs_needed.tolist()
            if schema.inputs[source].special_codes
        }
        self.amounts = {at: column(f"given_amount_{at + 1}") for at in self.amount_inputs}
        self.columns = {
            name: column(f"v_{stem}", kind)
            for (name, kind), stem in zip(derived.types.items(), stems(derived.types), strict=True)
        }
        core = "formula" if derived.formula else "trees"
        self.sums = [column(f"{core}_{output + 1}") for output in range(schema.target.width)]
        self.amount_sum = column("amount_trees")
        self.units = {at: column(f"units_{self.stems[at]}") for at in model.inputs_used.tolist()}
        self.warning = column("warn", "text")
        self.interval = column("interval_low"), column("interval_high")


@dataclass(frozen=True)
class Stage:
    """Steps that printed code shows under one comment.

    is_safe: no step can divide by 0, overflow or leave a function's domain, and its text constants
        are keys already. Printed code then needs no guards.
    """

    name: str
    about: str
    steps: list[Step] = field(default_factory=list)
    is_safe: bool = False


class Program:
    """Built by calling each stage's function on it: see `stages.program_of`.

    outputs: the columns of the scores, in order. Each is a column of `given` or of a step.
    whole: those that hold integers.
    predictions: each class's probability with the event's last, or the value.
    points, total_points: in a card, each characteristic's, and their sum.
    deciding_rule: the number of the rule that holds, from 1; negative if one is unknown; or 0.
    """

    def __init__(self, model: Contents, reasons: int) -> None:
        self.model = model
        self.reasons = reasons
        self.given = Given(model)
        self.stages: list[Stage] = []
        self.outputs: dict[str, Expression] = {}
        self.whole: set[str] = set()
        self.predictions: list[Expression] = []
        self.points: list[Expression] = []
        self.total_points = missing()
        self.deciding_rule = missing()
        self._names: set[str] = set()

    def stage(self, name: str, about: str, *, is_safe: bool = False) -> None:
        """Start a stage, to which `let` and `output` then add."""
        self.stages.append(Stage(name, about, is_safe=is_safe))

    def let(self, name: str, expression: Expression, note: str = "") -> Expression:
        """Compute it once, and give the column that holds it. `name` is ours, never a user's."""
        if name in self._names:
            raise ValueError(f"The program has two steps named {name}.")
        self._names.add(name)
        self.stages[-1].steps.append(step := Step(name, expression, note))
        return step.result

    def output(self, name: str, expression: Expression, *, is_whole: bool = False) -> None:
        """Add a column to the scores. One that is there already is replaced, in its place."""
        if expression.op != "column":
            own = f"out_{stems([name])[0]}"
            own += f"_{len(self._names)}" if own in self._names else ""
            expression = self.let(own, expression)
        self.outputs[name] = expression
        self.whole = self.whole | {name} if is_whole else self.whole - {name}

    def column(self, name: str) -> Expression:
        """A score that is there by now, or else a raw or derived column of `schema.derived`."""
        return self.outputs.get(name) or self.given.columns[name]

    @cached_property
    def moves(self) -> Moves:
        """What gives a forest's `units`."""
        return moves(self.model.forest)

    @property
    def steps(self) -> list[Step]:
        return [step for stage in self.stages for step in stage.steps]

    def needs(self, outputs: Iterable[str]) -> list[str]:
        """The names of the given columns on which these outputs depend."""
        return needed_steps(self.steps, (self.outputs[name].name for name in outputs))[1]
