"""The statements of a DATA step that add up the trees, or a card's points."""

from collections.abc import Callable, Iterator

from bmaforest.export.bins import attribute_label, attribute_test
from bmaforest.export.card_sums import LOSS_NOTE, log_odds_of, points_lost, scaling_note
from bmaforest.export.cases import Cases, Condition, Outcome
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.plan import Plan
from bmaforest.export.sas_syntax import SasSyntax, comment, filled, indented, string, variable
from bmaforest.model.card import Card
from bmaforest.scoring import columns


def card_lines(plan: Plan, card: Card, prefix: str) -> Iterator[str]:
    """Leave the points' columns, and what `tree_lines` would."""
    write, total = SasSyntax(), variable(plan.outputs[columns.POINTS])
    names = [variable(plan.outputs[columns.points_column(c.name)]) for c in card.characteristics]
    for name, characteristic in zip(names, card.characteristics, strict=True):
        yield from comment(characteristic.name)
        yield "select;"
        for attribute in characteristic.attributes:
            test = attribute_test(plan, characteristic, attribute, write, prefix)
            *others, last = filled("  when (", test, f") {name} = {attribute.points};")
            yield from others
            yield from filled(last, ["", f"/* {attribute_label(attribute)} */"], "", "  ")
        yield "end;"
    yield from comment(f"The score is their sum. {scaling_note(card)}")
    yield from filled(f"{total} = ", names, ";", " + ")
    yield f"{prefix}{plan.sums[0]} = {log_odds_of(plan, card, total, write)};"
    if plan.reasons:
        yield from comment(LOSS_NOTE)
        for units, terms in points_lost(plan, card, names).items():
            yield from filled(f"{prefix}{units} = ", terms, ";", " + ")


def tree_lines(plan: Plan, prefix: str) -> Iterator[str]:
    """Add the trees in the model's order, into `plan.tree_sums` and each input's `units`."""
    if starts := [*plan.tree_sums, *(() if plan.model.card else plan.units)]:
        yield from ("", *(f"{prefix}{name} = 0;" for name in starts))
    for position in plan.tree_positions:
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
    value = f"{prefix}x_{plan.stems[condition.feature]}"
    relation = condition.relation
    if relation == "any":
        return [f"not missing({value})" if condition.missing is False else "1"]
    if relation == "none":
        return [f"missing({value})" if condition.missing else "0"]
    if condition.codes:
        labels = plan.inputs[condition.feature].labels
        *others, last = (string(labels[code]) for code in condition.codes)
        holds = [*(f"{label}," for label in others), f"{last})"]
        holds[0] = f"{value} {relation} ({holds[0]}"
    else:
        holds = [f"{value} {relation} {exact_arithmetic(condition.threshold)}"]
    # A missing number is below all others, and missing text is blank.
    if condition.missing in (None, relation in ("<=", "not in")):
        return holds
    return [*holds, f"{'or' if condition.missing else 'and not'} missing({value})"]
