"""From a table to the rows that a method learns from: typing, partitioning, then encoding."""

from dataclasses import dataclass, replace

import pandas as pd

from bmaforest.arrays import Flags
from bmaforest.errors import InputError
from bmaforest.settings import Settings
from bmaforest.settings.tables import Role
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode
from bmaforest.tables.names import quoted
from bmaforest.tables.partitioning import draw_sample
from bmaforest.tables.roles.declared import type_columns
from bmaforest.tables.roles.survey import Column, Survey, survey
from bmaforest.tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Intake:
    """frame: the rows that were kept, as read; its index counts the table's rows from 0.
    is_test: by row of `frame`. `data` holds the unmarked rows and `test` the marked, in order.
    notes: sentences that tell the user what was assumed or left out.
    warnings: those that a validator must see, since they may change what the figures mean.
    """

    columns: tuple[Column, ...]
    frame: pd.DataFrame
    is_test: Flags
    data: Dataset
    test: Dataset | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()


def take_in(frame: pd.DataFrame, settings: Settings) -> Intake:
    """For `train`: assign roles, reject unusable columns, and set the test rows aside.

    Inputs are chosen and described on the training rows alone. With a test file no rows are set
    aside: `with_test_file` adds its own.
    """
    typed = type_columns(frame, settings)
    if not typed.declared.having("target"):
        raise InputError("Name the column to predict with --target.")
    sample = draw_sample(typed, settings)
    found = survey(typed, sample)
    _require_inputs(found)

    def having(role: Role) -> tuple[str, ...]:
        return tuple(column.name for column in found.columns if column.role == role)

    schema = Schema(
        found.inputs,
        sample.rows.schema.target,
        ids=having("id"),
        declared_ids=tuple(found.columns[at].name for at in sorted(typed.declared.having("id"))),
        frequency=next(iter(having("frequency")), None),
        weight=next(iter(having("weight")), None),
        time=next(iter(having("time")), None),
        decimal=typed.table.decimal,
        century_start=typed.table.century_start,
    )
    check_settings(schema, settings)
    kept = sample.trains | sample.tests
    # Leaf sizes, priors and SBC count rows, on whatever scale sampling weights came.
    scale = 1 if schema.weight is None else sample.rows.take(sample.trains).mean_weight
    x, weight = encode(schema, frame).x, sample.rows.weight / scale
    everything = replace(sample.rows, schema=schema, x=x, weight=weight)
    return Intake(
        columns=found.columns,
        frame=frame.reset_index(drop=True)[kept],
        is_test=sample.tests[kept],
        data=everything.take(sample.trains),
        test=everything.take(sample.tests) if sample.tests.any() else None,
        notes=found.notes,
        warnings=found.warnings,
    )


def inspect_table(
    frame: pd.DataFrame, settings: Settings
) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    """The columns, and warnings and notes, of `take_in`. It needs no target or faultless inputs."""
    typed = type_columns(frame, settings)
    sample = draw_sample(typed, settings) if typed.declared.having("target") else None
    found = survey(typed, sample)
    return found.columns, (*found.warnings, *found.notes)


def _require_inputs(found: Survey) -> None:
    if found.faults:
        raise InputError(found.faults[0])
    if found.inputs:
        return
    aside = [column for column in found.columns if column.role in ("id", "rejected")]
    reasons = "; ".join(f"{quoted(column.name)}: {column.reason}" for column in aside[:4])
    if not reasons:
        raise InputError("The table has no usable input. Add columns beside the target.")
    raise InputError(f"The table has no usable input ({reasons}). Add columns, or --keep one.")


def check_settings(schema: Schema, settings: Settings) -> None:
    name, task = quoted(schema.target.name), schema.target.task
    if settings.prior is not None and task == "regression":
        raise InputError(f"The target {name} is a quantity, which has no prior. Remove --prior.")
    for column in schema.inputs:
        if column.monotone and task == "multiclass":
            raise InputError(
                f"Column {quoted(column.name)} cannot be monotone, because the target {name} "
                "has more than two classes. Remove the setting."
            )
