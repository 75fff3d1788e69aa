"""A table made ready to validate on: its target, its weights, and a model's predictions."""

from dataclasses import replace

import numpy as np

from bmaforest.errors import InputError
from bmaforest.evaluation.grades import id_codes
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.expressions import Step
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings
from bmaforest.statistics.priors import prior_factors, row_factors
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.derivation import derivation
from bmaforest.tables.derived import derivable, with_derivable, with_derived
from bmaforest.tables.exclusions import exclude, require_rows_left
from bmaforest.tables.names import Names, listed, name_key, quoted
from bmaforest.tables.roles.events import event_meaning
from bmaforest.tables.roles.targets import read_target
from bmaforest.tables.schema import Schema, Target, level_key
from bmaforest.tables.table import Table
from bmaforest.tables.waterfall import Removal


def with_own_expressions(
    model: Model | None, table: Table, settings: Settings
) -> tuple[Table, Schema]:
    """The table with what the settings derive beyond the model, and a schema that says what."""
    given = {"derived": dict(settings.derived), "exclusions": dict(settings.exclusions)}
    if model is not None:
        known = {"derived": model.schema.derived.steps, "exclusions": model.schema.exclusions}
        for group, steps in known.items():
            for step in steps:
                if given[group].pop(step.name, step.note).split() != step.note.split():
                    raise InputError(
                        f"{group}.{step.name} differs from the model's own, which is "
                        f"{quoted(step.note)}. Give it another name, or remove it."
                    )
        table = with_derivable(model.schema, table) if any(given.values()) else table
    schema = derivation(table, settings.model_copy(update=given))
    return with_derived(schema, table), schema


def without_excluded(
    schemas: list[Schema], table: Table
) -> tuple[Table, tuple[Step, ...], list[Removal]]:
    removals: list[Removal] = []
    for schema in schemas:
        require_rows_left(excluded := exclude(schema, table))
        table, removals = table.take(excluded.kept), [*removals, *excluded.removals]
    return table, tuple(step for schema in schemas for step in schema.exclusions), removals


def target_of(model: Model | None, table: Table, settings: Settings) -> tuple[Target, list[str]]:
    """The model's own, unless the settings name another column or event; and notes."""
    own = model.schema.target if model else None
    if (name := settings.target or (own.name if own else None)) is None:
        raise InputError("Name the column of outcomes with --target.")
    is_own = own is not None and name_key(name) == name_key(own.name)
    if model is not None and own is not None and is_own:
        if not derivable(model.schema, table, [own.name]):
            raise InputError(
                f"The table has no outcomes: it lacks "
                f"{listed(model.schema.derived.feeding([own.name]))}. Name their column with "
                "--target, or use bmaforest monitor, which needs none."
            )
        if settings.event is None or level_key(settings.event) in map(level_key, own.classes[-1:]):
            return _with_meaning(own, settings), []
        if level_key(settings.event) in map(level_key, own.classes):
            raise InputError(
                f"The model's event is {own.name} = {quoted(own.classes[-1])}, and cannot be "
                "changed without training again. Remove --event."
            )
    if own is not None and own.task != "binary":
        Names(table.frame.columns).require(name, "--target")
        return replace(own, name=name), []
    found, notes = _read_target(name, table, settings)
    if own is not None and found.task != "binary":
        raise InputError(f"The model predicts two classes, and {quoted(name)} has not two.")
    if own is not None and {own.event_is, found.event_is} == {"wanted", "unwanted"}:
        raise InputError(
            f"The model's event is {own.event_is}, and {name} = "
            f"{quoted(found.classes[-1])} is {found.event_is}. Give --event the "
            f"value that stands for {own.name} = {quoted(own.classes[-1])}."
        )
    event_is = own.event_is if own and own.event_is else found.event_is
    return replace(found, event_is=event_is), notes


def _with_meaning(target: Target, settings: Settings) -> Target:
    if target.event_is and settings.event_is not in (None, target.event_is):
        raise InputError(f"The model's event is {target.event_is}. Remove --event-is.")
    return replace(target, event_is=target.event_is or event_meaning(target, settings))


def _read_target(name: str, table: Table, settings: Settings) -> tuple[Target, list[str]]:
    cells = table.frame.iloc[:, [Names(table.frame.columns).require(name, "--target")]]
    at = Names(settings.columns).find(name)
    given = ColumnSettings() if at is None else list(settings.columns.values())[at]
    typed, weight = type_table(table.with_frame(cells), settings.reading), np.ones(len(table))
    if (counts := table.column(settings.frequency or settings.weight or "")) is not None:
        weight = np.nan_to_num(table.numbers(counts)).clip(0)
    found = read_target(typed, 0, given, settings, weight)
    if found.doubt is not None:
        raise InputError(found.doubt)
    return found.target, found.notes


def schema_for(schema: Schema, target: Target, table: Table, settings: Settings) -> Schema:
    """The roles that the settings give, and else those of the model whose columns are there."""
    names = Names(table.frame.columns)

    def role(given: str | None, flag: str, own: str | None) -> str | None:
        if given is not None:
            return names.names[names.require(given, flag)]
        return own if own is not None and names.find(own) is not None else None

    if settings.frequency and settings.weight:
        raise InputError("Give --frequency or --weight, not both. Their product is a --weight.")
    ids = [role(one, "--id", None) for one in settings.id]
    ids = ids or [role(None, "--id", one) for one in schema.declared_ids]
    if settings.frequency or settings.weight:
        schema = replace(schema, frequency=None, weight=None)
    return replace(
        schema,
        target=target,
        frequency=role(settings.frequency, "--frequency", schema.frequency),
        weight=role(settings.weight, "--weight", schema.weight),
        time=role(settings.time, "--time", schema.time),
        declared_ids=tuple(filter(None, ids)),
    )


def with_predictions(
    model: Model, source: str, data: Dataset, table: Table, settings: Settings, notes: list[str]
) -> HeldOut:
    """`data` may hold unknown outcomes. `notes` gains how its rows were weighted."""
    schema = data.schema
    if schema.weight is not None:
        data = replace(data, weight=data.weight / data.mean_weight)
    if ids := [cells for name in schema.declared_ids if (cells := table.column(name)) is not None]:
        codes = id_codes(ids)
        data = replace(data, group=np.where(codes < 0, -1 - np.arange(len(codes)), codes))
    factors = _prior_factors(model, data, settings, notes)
    weight, known = data.weight.copy(), ~np.isnan(data.y)
    weight[known] *= row_factors(data.y[known], factors)
    predictions = {model.origin.weighting: model.forest.predict(data.x)}
    odds_factor = factors[-1] / factors[0] if factors else 1.0
    return HeldOut(source, "validation", data, table, weight, predictions, odds_factor)


def _prior_factors(
    model: Model, data: Dataset, settings: Settings, notes: list[str]
) -> tuple[float, ...]:
    """The table is taken for the population, unless the settings say that it was oversampled."""
    classes, prior, known = data.schema.target.classes, settings.prior, ~np.isnan(data.y)
    if prior is None:
        return ()
    if not classes:
        raise InputError("The target is a quantity, which has no prior. Remove --prior.")
    shares = np.bincount(data.y[known].astype(np.intp), data.weight[known], len(classes))
    if not shares.all():
        raise InputError("--prior needs rows of every class. Remove it.")
    shares = shares / shares.sum()
    if factors := model.forest.link.prior_factors:
        sampled = prior / factors[-1]
        if (shares[-1] < np.sqrt(prior * sampled)) == (prior < sampled):
            notes.append("The table has about the prior's event rate, and is taken as it is.")
            return ()
        notes.append("The table is taken to be oversampled as the training table was.")
        return factors
    notes.append(
        f"The rows are weighted to the prior, so an event rate of {prior:.2%} is assumed and not "
        "observed."
    )
    return prior_factors(shares, prior)
