"""The stages of a model's program, in order. Each adds its steps and its columns, or nothing."""

from collections.abc import Callable
from numbers import Integral

from bmaforest.errors import InputError
from bmaforest.expressions import Expression, call, case, constant, missing, sum_of
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.scoring.card_points import add_points, log_odds_of_points
from bmaforest.scoring.program import Program
from bmaforest.scoring.reasons import add_reasons

MAX_REASONS = 100


def add_predictions(program: Program) -> None:
    forest, target = program.model.forest, program.model.schema.target
    about = f"The score on the model's additive scale: {forest.link.scale}."
    program.stage("total", about, is_safe=True)
    sums = log_odds_of_points(program) or program.given.sums
    totals = [
        program.let(f"total_{number}", sum_of([bias, added]) if bias else added)
        for number, (bias, added) in enumerate(zip(forest.bias.tolist(), sums, strict=True), 1)
    ]
    program.stage("link", "From that score to each class's probability.", is_safe=True)
    program.predictions = forest.link.stated(totals, program.let)
    for name, value in zip(columns.prediction_columns(target), program.predictions, strict=True):
        program.output(name, value)


def add_class(program: Program) -> None:
    target, predictions = program.model.schema.target, program.predictions
    if not target.classes:
        return
    program.stage("class", "The likeliest class; of equals, the first.", is_safe=True)
    likeliest = program.let("likeliest", call("greatest", *predictions))
    chosen = case(zip(map(likeliest.equals, predictions), target.classes, strict=True))
    program.output(columns.class_column(target), chosen := program.let("chosen", chosen))
    program.output(columns.EVENT_PROBABILITY, predictions[-1])
    program.output(columns.CLASSIFICATION, chosen)


def show_warning(program: Program) -> None:
    program.output(columns.WARNING, program.given.warning)


def show_interval(program: Program) -> None:
    target = program.model.schema.target
    if program.model.posterior is not None and not target.classes:
        for name, end in zip(columns.interval_columns(target), program.given.interval, strict=True):
            program.output(name, end)


def show_points(program: Program) -> None:
    if (card := program.model.card) is None:
        return
    is_whole = all(one.points.dtype.kind == "i" for one in card.characteristics)
    base = card.base_points
    total = program.total_points + base if base else program.total_points
    program.output(columns.POINTS, total, is_whole=is_whole and base % 1 == 0)
    for one, points in zip(card.characteristics, program.points, strict=True):
        program.output(columns.points_column(one.name), points, is_whole=is_whole)


def add_decision(program: Program) -> None:
    """A row that lacks an amount gets the decision for a typical one, and no expected profit."""
    model, event = program.model, program.predictions[-1]
    if (decisions := model.decisions) is None:
        return
    if decisions.profit is not None:
        program.stage("earnings", "What each decision is expected to earn.", is_safe=True)
        amounts = [_amount(program, at) for at in range(len(decisions.amounts))]
        flagging, passing = decisions.stated_earnings(event, amounts)
        earnings = program.let("if_flagged", flagging), program.let("if_passed", passing)
    is_flagged = (
        earnings[0] >= earnings[1] if decisions.cutoff is None else event >= decisions.cutoff
    )
    program.stage("decision", "A flagged row gets the event's level.", is_safe=True)
    passed, flagged = model.schema.target.classes
    decision = program.let("decision", case([(is_flagged, flagged), (~is_flagged, passed)]))
    for name in columns.decision_columns(model.schema.target):
        program.output(name, decision)
    if decisions.profit is not None:
        unknown = [(amount.is_missing(), missing()) for amount in program.given.amounts.values()]
        profit = program.let("profit", case([*unknown, (is_flagged, earnings[0])], earnings[1]))
        for name in columns.profit_columns(model.schema.target):
            program.output(name, profit)


def _amount(program: Program, position: int) -> Expression:
    model, given = program.model, program.given
    assert model.decisions is not None
    if position in given.amounts:
        value = call("coalesce", given.amounts[position], model.decisions.amounts[position].typical)
    else:
        assert model.amount_forest is not None
        value = constant(model.amount_forest.bias[0]) + given.amount_sum
    return program.let(f"amount_{position + 1}", value)


STAGES: list[Callable[[Program], None]] = [
    add_points,
    add_predictions,
    add_class,
    show_warning,
    show_interval,
    show_points,
    add_decision,
    add_reasons,
]


def program_of(model: Contents, reasons: int = 0) -> Program:
    if not isinstance(reasons, Integral) or not 0 <= reasons <= MAX_REASONS:
        raise InputError(f"Ask for 0 to {MAX_REASONS} reasons, not {reasons!r:.40}.")
    program = Program(model, int(reasons))
    for add in STAGES:
        add(program)
    return program


def output_columns(model: Contents, reasons: int = 0) -> dict[str, str]:
    """The columns of the scores, after the IDs: each holds "number", "whole" or "text"."""
    program = program_of(model, reasons)
    return {
        name: "whole" if name in program.whole else "text" if value.type == "text" else "number"
        for name, value in program.outputs.items()
    }
