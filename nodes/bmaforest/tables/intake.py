"""From a table to the rows that a method learns from: typing, partitioning, then encoding."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats
from bmaforest.errors import InputError
from bmaforest.settings import Settings
from bmaforest.settings.tables import Role
from bmaforest.statistics.seeds import stream
from bmaforest.tables.counts import in_lots
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.partitioning import Sample, draw_sample
from bmaforest.tables.roles.declared import TypedColumns, type_columns
from bmaforest.tables.roles.survey import Column, Survey, survey
from bmaforest.tables.schema import Derived, Schema, Target
from bmaforest.tables.table import Table
from bmaforest.tables.vintages import Vintage, immaturity, vintages_of
from bmaforest.tables.waterfall import Removal, Waterfall


@dataclass(frozen=True, eq=False)
class FurtherTable:
    """The test rows or the rejects, as read. `name` and `place` are as in `Source`."""

    kind: Literal["test", "rejects"]
    name: str
    place: str
    table: Table


@dataclass(frozen=True, eq=False)
class Intake:
    """table: the rows that were kept, with the derived columns. Its index counts the table's
        rows from 0, and repeats where a row of a table of counts was dealt into parts.
    is_test: by row of `table`. `data` holds the unmarked rows and `test` the marked, in order.
    notes: sentences that tell the user what was assumed or left out.
    warnings: those that a validator must see, since they may change what the figures mean.
    split: how the test rows were chosen, as a sentence; empty if there are none.
    weight_unit: the sampling weight, as read, that is 1 in `data`.
    rejects: declined applicants, whose `y` is unknown.
    """

    columns: tuple[Column, ...]
    table: Table
    is_test: Flags
    data: Dataset
    test: Dataset | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    split: str = ""
    removals: tuple[Removal, ...] = ()
    vintages: tuple[Vintage, ...] = ()
    weight_unit: float = 1.0
    rejects: Dataset | None = None
    further_tables: tuple[FurtherTable, ...] = ()

    @property
    def frame(self) -> pd.DataFrame:
        return self.table.frame

    @property
    def waterfall(self) -> Waterfall:
        return Waterfall(self.frame.index.nunique(), self.removals)


def take_in(
    rows: Table | pd.DataFrame, settings: Settings, unusable: Mapping[str, str] | None = None
) -> Intake:
    """Assign roles, reject unusable columns, and set the test rows aside.

    Inputs are chosen and described on the training rows alone. `training.intake` adds the further
    tables that the settings name. `unusable`: inputs to leave out with a warning, and why.
    """
    read = Table.of(rows)
    typed = type_columns(read, settings)
    table = read.with_frame(typed.frame)
    if not typed.declared.having("target"):
        raise InputError("Name the column to predict with --target.")
    sample = draw_sample(typed, settings)
    found = survey(typed, sample, unusable or {})
    _require_inputs(found)
    schema = _schema(typed, found, sample.rows.schema.target)
    check_settings(schema, settings)

    # Leaf sizes, priors and SBC count rows, on whatever scale sampling weights came.
    unit = 1.0 if schema.weight is None else sample.rows.take(sample.trains).mean_weight
    # The table has its derived columns already.
    x, weight = encode(replace(schema, derived=Derived()), table).x, sample.rows.weight / unit
    everything = replace(sample.rows, schema=schema, x=x, weight=weight)
    table = table.with_frame(table.frame.set_axis(typed.row_numbers))
    if sample.test_cases is None:
        kept = sample.trains | sample.tests
        table, is_test = table.take(kept), sample.tests[kept]
        data, test = everything.take(sample.trains), everything.take(sample.tests)
    else:
        table, data, test = _in_parts(table, everything, sample, sample.test_cases, settings.seed)
        is_test = np.arange(len(table)) >= len(data)
    vintages: tuple[Vintage, ...] = ()
    warnings = found.warnings
    if sample.times is not None:
        vintages = vintages_of(
            sample.times, sample.rows, sample.trains | sample.tests, sample.tests
        )
        warnings += tuple(filter(None, [immaturity(vintages, data)]))
    return Intake(
        found.columns,
        table,
        is_test,
        data,
        test if len(test) else None,
        found.notes,
        warnings,
        sample.split,
        sample.removals,
        vintages,
        unit,
    )


def inspect_table(
    rows: Table | pd.DataFrame, settings: Settings
) -> tuple[tuple[Column, ...], tuple[str, ...]]:
    """The columns, and warnings and notes, of `take_in`. It needs no target or faultless inputs."""
    typed = type_columns(Table.of(rows), settings)
    sample = draw_sample(typed, settings) if typed.declared.having("target") else None
    found = survey(typed, sample, {})
    return found.columns, (*found.warnings, *found.notes)


def _schema(typed: TypedColumns, found: Survey, target: Target) -> Schema:
    def having(role: Role) -> tuple[str, ...]:
        return tuple(column.name for column in found.columns if column.role == role)

    return Schema(
        found.inputs,
        target,
        ids=having("id"),
        declared_ids=tuple(found.columns[at].name for at in sorted(typed.declared.having("id"))),
        frequency=next(iter(having("frequency")), None),
        weight=next(iter(having("weight")), None),
        time=next(iter(having("time")), None),
        decimal=typed.table.decimal,
        century_start=typed.table.century_start,
        derived=typed.expressions.derived,
        exclusions=typed.expressions.exclusions,
    )


def _in_parts(
    table: Table, rows: Dataset, sample: Sample, test_cases: Floats, seed: int
) -> tuple[Table, Dataset, Dataset]:
    """A table of counts as its training cases, dealt into lots, and then its test cases."""
    parts = in_lots(rows.weight, sample.trains, stream(seed, "lots"))
    data = parts.of(rows)
    test = replace(rows.take(sample.tests), weight=test_cases[sample.tests])
    frame = table.frame.iloc[np.append(parts.source, np.flatnonzero(sample.tests))]
    frequency = Names(frame.columns).require(rows.schema.frequency or "", "--frequency")
    frame.isetitem(frequency, np.append(data.weight, test.weight))
    return table.with_frame(frame), data, test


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
