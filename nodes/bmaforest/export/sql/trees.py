"""The steps of a query that add up the trees."""

from bmaforest.errors import InputError
from bmaforest.export.cases import Cases, Condition, Outcome
from bmaforest.export.plan import Plan, Term
from bmaforest.export.sql.dialect import Dialect, listed
from bmaforest.export.sql.query import INDENT, Query
from bmaforest.export.sql.tree_lists import add_list_steps

# A sum nests as deep as it is long, and SQLite and DuckDB stop at a depth of 1,000.
_TREES_PER_STEP = 100
_MANY_LEAVES = 3000


def add_tree_steps(query: Query, plan: Plan, write: Dialect) -> None:
    """Add the trees in the model's order, into `plan.sums`."""
    if write.walks_lists and plan.leaves > _MANY_LEAVES:
        add_list_steps(query, plan, write)
        return
    about = ""
    if plan.reasons and not plan.model.card:
        about = f" A contribution of 1 is {plan.program.moves.units_per_one:g} units."
    writer, count = _TermWriter(plan, write), len(plan.trees)
    features = [plan.features[at] for at in plan.split_on]
    for first in range(0, count, _TREES_PER_STEP):
        last = min(first + _TREES_PER_STEP, count)
        sums = {name: [name if first else write.number(0.0)] for name in plan.sums}
        for position in range(first, last):
            for term in plan.terms(position):
                sums[term.total].append(writer.text(term))
        query.step(
            f"trees_to_{last}",
            f"Trees {first + 1} to {last}.{about}",
            {name: "".join(terms) for name, terms in sums.items()},
            reads=[*features, *(plan.sums if first else ())],
            bulky=plan.leaves > _MANY_LEAVES,
        )


class _TermWriter:
    def __init__(self, plan: Plan, write: Dialect) -> None:
        self._plan = plan
        self._write = write
        self._constant = write.one_of_many.format if plan.leaves > _MANY_LEAVES else str

    def text(self, term: Term) -> str:
        leaf = "{:.0f}".format if term.in_units else self._write.number
        pieces = [f"\n\n{INDENT}-- {term.about}\n{INDENT}+ "]

        def add(outcome: Outcome, depth: int) -> None:
            if not isinstance(outcome, Cases):
                pieces.append(leaf(outcome))
                return
            if depth > self._write.max_nesting:
                raise InputError(
                    f"A tree needs at least {depth} nested CASEs, and the limit for "
                    f"{self._write.language.title} is {self._write.max_nesting}: "
                    "train with --preset compact, or choose another dialect."
                )
            margin = "\n" + INDENT * depth
            pieces.append("CASE")
            for when, then in outcome.branches:
                pieces.append(f"{margin}{INDENT}WHEN {self._condition(when)} THEN ")
                add(then, depth + 1)
            pieces.append(f"{margin}{INDENT}ELSE {leaf(outcome.otherwise)}{margin}END")

        add(term.outcome, 1)
        return "".join(pieces)

    def _condition(self, condition: Condition) -> str:
        write, relation = self._write, condition.relation
        value = self._plan.features[condition.feature]
        if relation == "any":
            return f"{value} IS NOT NULL" if condition.missing is False else "1 = 1"
        if relation == "none":
            return f"{value} IS NULL" if condition.missing else "1 = 0"
        if condition.codes:
            labels = self._plan.labels[condition.feature]
            chosen = [labels[code] for code in condition.codes]
            joined = self._constant(write.text("".join(chosen)))
            if len(chosen) == 1:
                holds = f"{value} {'=' if relation == 'in' else '<>'} {joined}"
            elif write.position:
                holds = f"{write.position}({joined}, {value}) {'>' if relation == 'in' else '='} 0"
            else:
                holds = f"{value} {relation.upper()} ({listed([*map(write.text, chosen)])})"
        else:
            holds = f"{value} {relation} {self._constant(write.exact(condition.threshold))}"
        return f"{holds} OR {value} IS NULL" if condition.missing else holds
