"""The stages of a model's program, in order. Each adds its steps and its columns, or nothing."""

from collections.abc import Callable
from numbers import Integral

from bmaforest.errors import InputError
from bmaforest.expressions import call, case, sum_of
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.scoring.card_points import add_points, log_odds_of_points
from bmaforest.scoring.policy import add_decision, add_grade, put_rule_first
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


STAGES: list[Callable[[Program], None]] = [
    add_points,
    add_predictions,
    add_class,
    show_warning,
    show_interval,
    show_points,
    add_grade,
    add_decision,
    add_reasons,
    put_rule_first,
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
