"""The stages that follow a probability: its grade, the rules, the decision, and a rule's reason."""

from bmaforest.expressions import Expression, call, case, constant, missing
from bmaforest.model.decision_rules import Rule
from bmaforest.scoring import columns
from bmaforest.scoring.program import Program


def add_grade(program: Program) -> None:
    if (grades := program.model.grades) is None:
        return
    program.stage("grade", "The grade, by the event's probability.", is_safe=True)
    event = program.predictions[-1]
    bands = [
        (event <= bound, name) for bound, name in zip(grades.up_to, grades.names, strict=False)
    ]
    last = (event > grades.up_to[-1], grades.names[-1])
    program.output(columns.GRADE, program.let("grade", case([*bands, last])))


def add_decision(program: Program) -> None:
    """A row that lacks an amount gets the decision for a typical one, and no expected profit."""
    model, event = program.model, program.predictions[-1]
    if (decisions := model.decisions) is None:
        return
    target = model.schema.target
    if decisions.profit is not None:
        program.stage("earnings", "What each decision is expected to earn.", is_safe=True)
        amounts = [_amount(program, at) for at in range(len(decisions.amounts))]
        flagging, passing = decisions.stated_earnings(event, amounts)
        earnings = program.let("if_flagged", flagging), program.let("if_passed", passing)
    is_flagged = (
        earnings[0] >= earnings[1] if decisions.cutoff is None else event >= decisions.cutoff
    )
    if model.card is not None and decisions.pass_points is not None:
        # Fractions of a point may add up to a hair less than the whole number.
        reaches = program.outputs[columns.POINTS] >= decisions.pass_points - 1e-9
        is_flagged = reaches if model.card.scaling.favours_event else ~reaches
    is_passed, policy = ~is_flagged, dict[str, Expression]()
    if model.rules:
        is_flagged, is_passed, policy = _add_rules(program, is_flagged)
    program.stage("decision", "A flagged row gets the event's level.", is_safe=True)
    passed, flagged = target.classes
    decision = program.let("decision", case([(is_flagged, flagged), (is_passed, passed)]))
    for name in columns.decision_columns(target):
        program.output(name, decision)
    if decisions.profit is not None:
        unknown = [(amount.is_missing(), missing()) for amount in program.given.amounts.values()]
        known = [(is_flagged, earnings[0]), (is_passed, earnings[1])]
        profit = program.let("profit", case([*unknown, *known]))
        for name in columns.profit_columns(target):
            program.output(name, profit)
    for name, value in policy.items():
        program.output(name, value)


def _amount(program: Program, position: int) -> Expression:
    model, given = program.model, program.given
    assert model.decisions is not None
    if position in given.amounts:
        value = call("coalesce", given.amounts[position], model.decisions.amounts[position].typical)
    else:
        assert model.amount_forest is not None
        value = constant(model.amount_forest.bias[0]) + given.amount_sum
    return program.let(f"amount_{position + 1}", value)


def _add_rules(
    program: Program, by_score: Expression
) -> tuple[Expression, Expression, dict[str, Expression]]:
    """Whether a row is flagged, whether it is passed, and the columns that say why."""
    rules = program.model.rules
    program.stage("rules", "Each rule's condition: 1 if it holds, 0 if not, missing if unknown.")
    holds = [
        program.let(f"rule_{number}", call("as_number", _condition(program, rule)), rule.name)
        for number, rule in enumerate(rules, start=1)
    ]
    about = (
        "The first rule that holds decides, one that is unknown refers, and else the score does."
    )
    program.stage("action", about, is_safe=True)
    choices = []
    for number, value in enumerate(holds, start=1):
        choices += [(value.is_missing(), -number), (value.equals(1), number)]
    program.deciding_rule = which = program.let(
        "deciding_rule", case(choices, 0), "Its number, negative if it is unknown; or 0."
    )
    is_wanted = program.model.schema.target.event_is == "wanted"
    if_flagged, if_passed = ("accept", "decline") if is_wanted else ("decline", "accept")

    def decides(action: str) -> Expression:
        return which.among(n for n, rule in enumerate(rules, start=1) if rule.action == action)

    is_left = which.equals(0)
    is_flagged = decides(if_flagged) | (is_left & by_score)
    is_passed = decides(if_passed) | (is_left & ~by_score)
    action = case([(is_flagged, if_flagged), (is_passed, if_passed)], "refer")
    name = case((which.among([n, -n]), rule.name) for n, rule in enumerate(rules, start=1))
    policy = {
        columns.ACTION: program.let("action", action),
        columns.RULE: program.let("rule_name", name),
    }
    return is_flagged, is_passed, policy


def _condition(program: Program, rule: Rule) -> Expression:
    def value(named: Expression) -> Expression:
        return (program.outputs if named.name in rule.scores else program.given.columns)[named.name]

    return rule.condition.substituted(value)


def put_rule_first(program: Program) -> None:
    """A rule that declines is the first reason, without a contribution. The others move down."""
    numbered = enumerate(program.model.rules, start=1)
    declining = {number: rule for number, rule in numbered if rule.action == "decline"}
    if not (declining and program.reasons):
        return
    program.stage("rule_reason", "A rule that declines is the first reason.", is_safe=True)
    which, ranked = program.deciding_rule, dict(program.outputs)
    texts = ((which.equals(number), rule.name) for number, rule in declining.items())
    codes = [(which.equals(number), rule.code) for number, rule in declining.items() if rule.code]
    moved = [case(texts), missing(), case(codes, missing("text"))]
    for rank in range(1, program.reasons + 1):
        names = [*columns.reason_columns(rank), columns.reason_code_column(rank)]
        for name, value in zip(names, moved, strict=True):
            if name in ranked:
                program.output(name, case([(which.among(declining), value)], ranked[name]))
        moved = [ranked.get(name, missing("text")) for name in names]
