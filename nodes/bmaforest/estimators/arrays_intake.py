"""From an estimator's X and y to the rows that a method learns from."""

import warnings
from dataclasses import replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.errors import DataWarning, InputError
from bmaforest.phrases import listed
from bmaforest.presets.registry import method_of
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream
from bmaforest.statistics.weights import weights_of
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.counts import are_counts, in_lots
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode
from bmaforest.tables.intake import Intake, check_settings
from bmaforest.tables.names import Names, name_key, quoted
from bmaforest.tables.repeats import find_repeats
from bmaforest.tables.roles.declared import Declared, TypedColumns, column_settings
from bmaforest.tables.roles.events import event_meaning
from bmaforest.tables.roles.identifiers import find_identifiers, why_free_text
from bmaforest.tables.roles.inputs import InputMaker
from bmaforest.tables.roles.leaks import find_leaks
from bmaforest.tables.roles.survey import nominal_positions
from bmaforest.tables.schema import Schema, Target
from bmaforest.tables.table import Table


def take_in_arrays(
    given: Table, y: Floats, weight: Floats | None, target: Target, settings: Settings
) -> Intake:
    """Every column that is not rejected becomes an input, in order, and a suspect one is warned of.

    `y` is already encoded. Rows of weight 0 are left out.
    """
    y = np.asarray(y, dtype=np.float64)
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, dtype=np.float64)
    if not (kept := weight > 0).all():
        given, y, weight = given.take(kept), y[kept], weight[kept]
    given = given.with_frame(given.frame.reset_index(drop=True))
    rejected = _rejected(Names(given.frame.columns), settings)
    inputs = given.with_frame(given.frame.drop(columns=rejected))
    settings = _without(settings, rejected)
    if 0 in inputs.frame.shape:
        raise InputError("There is nothing to learn from: give a column and a row of weight > 0.")
    table = type_table(inputs, settings.reading, settings.columns)
    positions = range(inputs.frame.shape[1])
    vouched_for = [table.names.require(name, "keep") for name in settings.keep]
    declared = Declared(dict.fromkeys(vouched_for, "input"), column_settings(table.names, settings))
    like_ids = find_identifiers(table)
    typed = TypedColumns(inputs.frame, table, declared, like_ids, like_ids)

    target = replace(target, event_is=event_meaning(target, settings))
    rows, is_wanted = np.ones(len(y), dtype=np.bool_), target.event_is == "wanted"
    maker = InputMaker(table, rows, weights_of(weight).cases, is_wanted=is_wanted)
    columns = tuple(maker.make(position, declared.of(position)) for position in positions)
    schema = Schema(columns, target, decimal=table.decimal, century_start=table.century_start)
    check_settings(schema, settings)
    data = Dataset(schema, encode(schema, inputs).x, y, weight)
    everything = np.ones(len(y), dtype=np.bool_)
    if settings.copies == "once" and (repeats := find_repeats(typed, y, everything, None)):
        copies = repeats.copies
        data = replace(data, weight=weight / copies, group=repeats.original, copies=copies)
        if not repeats.are_few:
            warnings.warn(repeats.words, DataWarning, stacklevel=3)
    _warn_of_suspects(typed, data)
    # Folds divide counts by themselves, but validation rows must be whole rows.
    if method_of(settings).uses_validation and data.group is None and are_counts(data.x, y, weight):
        parts = in_lots(weight, everything, stream(settings.seed, "lots"))
        given, data = given.take(parts.source), parts.of(data)
    return Intake((), given, np.zeros(len(data), dtype=np.bool_), data)


def _rejected(names: Names, settings: Settings) -> list[str]:
    """The columns that stay in X and are no inputs. A profit may still read them."""
    roles = {at: column.role for at, column in column_settings(names, settings).items()}
    for at, role in roles.items():
        if role not in (None, "input", "rejected"):
            raise InputError(
                f"Column {quoted(names.names[at])} has the role {role}, which is for "
                "bmaforest.train. An estimator takes y and sample_weight, and the role rejected."
            )
    if settings.decisions.predict is not None:
        roles[names.require(settings.decisions.predict, "decisions.predict")] = "rejected"
    return [names.names[at] for at, role in roles.items() if role == "rejected"]


def _without(settings: Settings, rejected: list[str]) -> Settings:
    keys = set(map(name_key, rejected))
    if both := [name for name in settings.keep if name_key(name) in keys]:
        raise InputError(f"Column {quoted(both[0])} is both kept and rejected. Choose.")
    columns = {name: it for name, it in settings.columns.items() if name_key(name) not in keys}
    return settings.model_copy(update={"columns": columns})


_LIKE_WEIGHTS = "is constant within each class: if it holds sampling weights, pass sample_weight"


def _warn_of_suspects(typed: TypedColumns, data: Dataset) -> None:
    table, columns, classes = typed.table, data.schema.inputs, bool(data.schema.target.classes)
    nominal = nominal_positions(columns)
    leaks = find_leaks(table.values, data.y, classes=classes, nominal=nominal, group=data.group)
    reasons = {
        position: _LIKE_WEIGHTS if leak.like_weights else leak.reason
        for position, leak in leaks.items()
        if leak.certain
    }
    for position, kind in enumerate(table.kinds):
        if kind.text is not None and (reason := why_free_text(kind.text)):
            reasons[position] = reason
    reasons |= typed.like_ids
    suspects = [
        f"{quoted(columns[position].name)} ({reason})"
        for position, reason in sorted(reasons.items())
        if position not in typed.declared.roles
    ]
    if suspects:
        message = f"Every column is used, but consider dropping {listed(suspects, 5)}."
        warnings.warn(message, DataWarning, stacklevel=4)
