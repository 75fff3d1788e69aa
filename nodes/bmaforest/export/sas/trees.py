"""The statements of a DATA step that add up the trees."""

from collections.abc import Callable, Iterator

from bmaforest.export.cases import Cases, Condition, Outcome
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.plan import Plan
from bmaforest.export.sas.syntax import comment, filled, indented, string


def tree_lines(plan: Plan, prefix: str) -> Iterator[str]:
    """Add the trees in the model's order, into `plan.sums`."""
    if plan.sums:
        yield from ("", *(f"{prefix}{name} = 0;" for name in plan.sums))
    for position in range(len(plan.trees)):
        for term in plan.terms(position):
            yield from comment(term.about)
            leaf = "{:.0f}".format if term.in_units else repr
            yield from _added(plan, prefix, prefix + term.total, term.outcome, leaf)


def _added(
    plan: Plan, prefix: str, name: str, outcome: Outcome, leaf: Callable[[float], str]
) -> Iterator[str]:
    def addition(value: float) -> str:
        return f"{name} = {name} {'-' if value < 0 else '+'} {leaf(abs(value))};"

    if not isinstance(outcome, Cases):
        yield addition(outcome)
        return
    for position, (when, then) in enumerate(outcome.branches):
        opening = "else if " if position else "if "
        action = "do;" if isinstance(then, Cases) else addition(then)
        yield from filled(opening, [*_condition(plan, prefix, when), f"then {action}"], "")
        if isinstance(then, Cases):
            yield from indented(_added(plan, prefix, name, then, leaf))
            yield "end;"
    yield f"else {addition(outcome.otherwise)}"


def _condition(plan: Plan, prefix: str, condition: Condition) -> list[str]:
    """In pieces between which a line may break."""
    value = prefix + plan.features[condition.feature]
    relation = condition.relation
    if relation == "any":
        return [f"not missing({value})" if condition.missing is False else "1"]
    if relation == "none":
        return [f"missing({value})" if condition.missing else "0"]
    if condition.codes:
        labels = plan.labels[condition.feature]
        *others, last = (string(labels[code]) for code in condition.codes)
        holds = [*(f"{label}," for label in others), f"{last})"]
        holds[0] = f"{value} {relation} ({holds[0]}"
    else:
        holds = [f"{value} {relation} {exact_arithmetic(condition.threshold)}"]
    # A missing number is below all others, and missing text is blank.
    if condition.missing in (None, relation in ("<=", "not in")):
        return holds
    return [*holds, f"{'or' if condition.missing else 'and not'} missing({value})"]
