"""From an estimator's X and y to the rows that a method learns from."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.errors import DataWarning, InputError
from bmaforest.phrases import listed
from bmaforest.settings import Settings
from bmaforest.statistics.weights import weights_of
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode
from bmaforest.tables.intake import check_settings
from bmaforest.tables.names import quoted
from bmaforest.tables.repeats import find_repeats
from bmaforest.tables.roles.declared import Declared, TypedColumns, column_settings
from bmaforest.tables.roles.identifiers import find_identifiers, why_free_text
from bmaforest.tables.roles.inputs import InputMaker
from bmaforest.tables.roles.leaks import find_leaks
from bmaforest.tables.roles.survey import nominal_positions
from bmaforest.tables.schema import Schema, Target


def take_in_arrays(
    inputs: pd.DataFrame, y: Floats, weight: Floats | None, target: Target, settings: Settings
) -> Dataset:
    """Every column becomes an input, in order, and a suspect one is warned of.

    `y` is already encoded. Rows of weight 0 are left out.
    """
    y = np.asarray(y, dtype=np.float64)
    weight = np.ones(len(y)) if weight is None else np.asarray(weight, dtype=np.float64)
    if not (kept := weight > 0).all():
        inputs, y, weight = inputs[kept], y[kept], weight[kept]
    if 0 in inputs.shape:
        raise InputError("There is nothing to learn from: give a column and a row of weight > 0.")
    table = type_table(inputs, settings.reading, settings.columns)
    positions = range(inputs.shape[1])
    vouched_for = [table.names.require(name, "keep") for name in settings.keep]
    declared = Declared(dict.fromkeys(vouched_for, "input"), column_settings(table.names, settings))
    like_ids = find_identifiers(table)
    typed = TypedColumns(inputs, table, declared, like_ids, like_ids)

    maker = InputMaker(table, np.ones(len(y), dtype=np.bool_), weights_of(weight).cases)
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
    return data


def _warn_of_suspects(typed: TypedColumns, data: Dataset) -> None:
    table, columns, classes = typed.table, data.schema.inputs, bool(data.schema.target.classes)
    nominal = nominal_positions(columns)
    leaks = find_leaks(table.values, data.y, classes=classes, nominal=nominal, group=data.group)
    reasons = {
        position: leak.reason.replace("--weight", "sample_weight")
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
