"""The groups of each protected column."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise

import numpy as np

from bmaforest.errors import InputError
from bmaforest.model.protected import UNKNOWN_GROUP, ProtectedColumn
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import Names, name_key, quoted
from bmaforest.tables.roles.inputs import InputMaker
from bmaforest.tables.schema import Target, number_text
from bmaforest.tables.table import Table

MAX_GROUPS = 32
# Numbers with more different values than this are quantities, such as an age, and not codes.
_MOST_CODES = 12
# A level of one row is never stored, and joins the rare levels. Up to this share of the rows may.
_MOST_UNLISTED = 0.1
_EPOCH = date(1970, 1, 1)


def protected_columns(intake: Intake, settings: Settings) -> tuple[ProtectedColumn, ...]:
    target = intake.data.schema.target
    groups = groups_of(settings.protected, intake.table, target, settings)
    if settings.protected and settings.decisions.is_given and target.event_is is None:
        raise InputError(
            f"Is {quoted(target.name)} = {quoted(target.classes[-1])} unwanted, like a default, or "
            "wanted, like a response? --protected compares who gets the favourable decision, so "
            "give --event-is unwanted or --event-is wanted."
        )
    return groups


def groups_of(
    columns: Sequence[str], table: Table, target: Target, settings: Settings
) -> tuple[ProtectedColumn, ...]:
    if columns and target.task != "binary":
        raise InputError(
            f"--protected compares decisions, which needs a target of two classes, and "
            f"{quoted(target.name)} has {len(target.classes) or 'none'}."
        )
    names = Names(table.frame.columns)
    given = {name_key(name): own for name, own in settings.columns.items()}
    return tuple(
        _grouped(
            table.with_frame(table.frame.iloc[:, [at]]),
            given.get(name_key(names.names[at]), ColumnSettings()),
            settings,
        )
        for at in dict.fromkeys(names.require(name, "--protected") for name in columns)
    )


def _grouped(cells: Table, given: ColumnSettings, settings: Settings) -> ProtectedColumn:
    table = type_table(cells, settings.reading, settings.columns)
    maker = InputMaker(table, np.ones(len(cells), dtype=np.bool_), np.ones(len(cells)))
    name = quoted(cells.frame.columns[0])
    if table.kinds[0].fault or maker.why_useless(0):
        fault = f"The protected column {name} is {maker.why_useless(0)}, so it has no groups."
        raise InputError(table.kinds[0].fault or fault)
    values = table.values[:, 0]
    values = values[np.isfinite(values) & ~np.isin(values, given.numbers(given.codes))]
    if given.cuts is None and given.level is None and len(np.unique(values)) <= _MOST_CODES:
        given = given.model_copy(update={"level": "nominal"})
    column = maker.make(0, given)
    if column.levels:
        cuts, groups = [], list(column.levels)
    else:
        quartiles = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf").tolist()
        wanted = quartiles if given.cuts is None else given.cuts
        cuts = sorted({float((c - _EPOCH).days) if isinstance(c, date) else c for c in wanted})
        groups = _range_names(cuts, column.storage == "date")
    if not 0 < len(groups) <= MAX_GROUPS or column.unlisted_share > _MOST_UNLISTED:
        raise InputError(
            f"The protected column {name} has {len(np.unique(values)):,} values, and may have "
            f"{MAX_GROUPS} groups. Merge some, or give numbers their cuts in the settings."
        )
    column = replace(column, monotone=0, has_others=False, is_banded=False)
    return ProtectedColumn(column, tuple(cuts), (*groups, UNKNOWN_GROUP))


def _range_names(cuts: list[float], are_days: bool) -> list[str]:
    ends = [str(np.datetime64(int(cut), "D")) if are_days else number_text(cut) for cut in cuts]
    between = [f"over {low}, up to {high}" for low, high in pairwise(ends)]
    return [f"up to {ends[0]}", *between, f"over {ends[-1]}"] if ends else []
