"""What is validated: a model or a bare score, with what the settings add around it."""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.errors import InputError
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.evaluation.profit import actual_amounts
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.grades import Grades
from bmaforest.model.incumbent import Incumbent
from bmaforest.model.protected import ProtectedColumn
from bmaforest.model.score_spread import ScoreSpread
from bmaforest.runs.bare_score import score_model, stated_scaling
from bmaforest.runs.validation_rows import schema_for
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode_outcomes
from bmaforest.tables.names import name_key, quoted
from bmaforest.tables.schema import Schema, Target
from bmaforest.tables.table import Table
from bmaforest.training.cutoff_and_profit import check_pass_points, plan_decisions, share_cutoff
from bmaforest.training.feeds import check_score
from bmaforest.training.grades import grades_of
from bmaforest.training.incumbent import describe_score
from bmaforest.training.protected import groups_of


@dataclass(frozen=True, eq=False)
class Subject:
    """model: the given one, or one that repeats the score. table: the rows that it can score."""

    given: Model | Incumbent
    model: Model
    table: Table
    rows_without_score: int = 0
    ranks_only: bool = False


def as_subject(given: Model | str, table: Table, target: Target, settings: Settings) -> Subject:
    """`given` is a model, or the name of a column of scores."""
    if isinstance(given, Model):
        return Subject(given, given, table)
    if name_key(given) == name_key(target.name):
        raise InputError(f"Column {quoted(given)} is given to both --score and --target.")
    schema = schema_for(Schema((), target), target, table, settings)
    outcomes = Dataset(schema, np.empty((len(table), 0)), *encode_outcomes(schema, table))
    check_score(given, "--score", table, settings)
    score = describe_score(given, "--score", table, outcomes, settings)
    values, scaling = score.as_written(table, schema), stated_scaling(score, settings)
    has_score = ~np.isnan(values)
    model = score_model(score, values[has_score], target, scaling)
    ranks_only = score.kind == "points" and scaling is None
    return Subject(score, model, table.take(has_score), int(np.sum(~has_score)), ranks_only)


def with_surroundings(
    subject: Subject, rows: HeldOut, settings: Settings, notes: list[str]
) -> Model:
    """The model with the rule, grades, groups and incumbent by which these rows are judged."""
    model = replace(
        subject.model,
        decisions=_decisions(subject, rows, settings, notes),
        grades=_grades(subject, rows, settings, notes),
        protected=_protected(subject.model, rows, settings, notes),
        incumbent=_incumbent(subject.model, rows, settings),
    )
    _require_columns(model, rows)
    return model


def _require_columns(model: Model, rows: HeldOut) -> None:
    amounts = model.decisions.amounts if model.decisions else ()
    for rule in model.rules:
        for name in model.schema.derived.feeding(rule.columns):
            if rows.table.column(name) is None:
                raise InputError(
                    f"The table lacks {quoted(name)}, which the rule {quoted(rule.name)} needs. "
                    "Add or rename it."
                )
    lacking = [one.column.name for one in amounts if rows.table.column(one.column.name) is None]
    if not lacking:
        empty = np.isnan(actual_amounts(model, rows.table)).all(axis=0)
        lacking = [amounts[at].column.name for at in np.flatnonzero(empty)]
    if lacking:
        raise InputError(
            f"The table has no value of {quoted(lacking[0])}, so what the model's decisions earned "
            "cannot be known. Add that column."
        )


def _decisions(
    subject: Subject, rows: HeldOut, settings: Settings, notes: list[str]
) -> Decisions | None:
    wanted, model = settings.decisions, subject.model
    if not wanted.is_given:
        return model.decisions
    if model.decisions is not None:
        notes.append("The model's own decisions are judged, and not those of the settings.")
        return model.decisions
    if wanted.rules or wanted.predict:
        raise InputError(
            "validate tries a cut-off or a profit from the settings, but no rules and no predicted "
            "amount. Remove them, or first give them to the model with bmaforest revise."
        )
    planned, score = plan_decisions(rows.data, rows.table, settings), rows.predicted[:, -1]
    assert planned is not None
    if wanted.flagged_share is not None:
        return replace(planned, cutoff=share_cutoff(score, rows.weight, wanted.flagged_share))
    if wanted.pass_points is not None:
        cutoff = _cutoff_at(wanted.pass_points, subject, rows)
        return replace(planned, cutoff=cutoff, pass_points=wanted.pass_points)
    if subject.ranks_only:
        raise InputError(
            "This score has no probabilities, so it cannot decide by a cutoff or by a profit "
            "alone. Give decisions.pass_points or decisions.flagged_share."
        )
    return planned


def _cutoff_at(pass_points: int, subject: Subject, rows: HeldOut) -> float:
    given, schema = subject.given, subject.model.schema
    if (card := subject.model.card) is not None and not card.more_is_worse:
        totals = rows.points(card).astype(np.float64)
    elif isinstance(given, Incumbent) and given.kind == "points" and not given.grades:
        totals = given.as_written(rows.table, schema)
    else:
        raise InputError("decisions.pass_points needs points where more is better. Give a cutoff.")
    check_pass_points(pass_points, totals)
    if card is not None:
        return card.scaling.cutoff(pass_points)
    reaches = totals >= pass_points
    above, below = np.where(reaches, totals, np.inf), np.where(reaches, -np.inf, totals)
    return float(rows.predicted[[above.argmin(), below.argmax()], -1].mean())


def _grades(subject: Subject, rows: HeldOut, settings: Settings, notes: list[str]) -> Grades | None:
    own, wanted = subject.model.grades, settings.grades
    if not wanted.is_given or (subject.ranks_only and own is not None):
        return own
    if subject.ranks_only or rows.data.schema.target.task != "binary":
        raise InputError(
            "[grades] needs the probability of one event. For points, state base_points, "
            "base_odds and points_to_double under [scorecard]. Otherwise remove it."
        )
    if own is not None and not wanted.up_to:
        return own
    found = grades_of(wanted, ScoreSpread.of(rows.predicted[:, -1], rows.weight))
    if own not in (None, found):
        notes.append("The grades are those of the settings, and not the model's own.")
    return found


def _protected(
    model: Model, rows: HeldOut, settings: Settings, notes: list[str]
) -> tuple[ProtectedColumn, ...]:
    kept = {}
    for one in model.protected:
        if rows.table.column(one.column.name) is None:
            notes.append(f"The table lacks the protected column {quoted(one.column.name)}.")
        else:
            kept[name_key(one.column.name)] = one
    new = [name for name in settings.protected if name_key(name) not in kept]
    return (*kept.values(), *groups_of(new, rows.table, rows.data.schema.target, settings))


def _incumbent(model: Model, rows: HeldOut, settings: Settings) -> Incumbent | None:
    """The model's own keeps the direction that training found, and gains any further codes."""
    own = model.incumbent
    if (name := settings.incumbent or (own.name if own else None)) is None:
        return None
    if own is None or name_key(own.name) != name_key(name):
        check_score(name, "--incumbent", rows.table, settings)
        return describe_score(name, "--incumbent", rows.table, rows.data, settings)
    given = [it for key, it in settings.columns.items() if name_key(key) == name_key(name)]
    codes = [*own.special_codes, *(code for it in given for code in it.numbers(it.codes))]
    known = {name: ColumnSettings(special_codes=[*codes])}
    check_score(name, "--incumbent", rows.table, settings.model_copy(update={"columns": known}))
    return replace(own, special_codes=tuple(codes))
