"""A typed table, with the roles that the settings give to its columns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bmaforest.arrays import Integers
from bmaforest.errors import InputError
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings, Role
from bmaforest.tables.cells.typed_table import TypedTable, type_table
from bmaforest.tables.derivation import NO_EXPRESSIONS, derivation
from bmaforest.tables.derived import with_derived
from bmaforest.tables.exclusions import Excluded, exclude, require_rows_left
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.roles.identifiers import find_identifiers
from bmaforest.tables.roles.lineage import barred_inputs
from bmaforest.tables.schema import Derived, Schema
from bmaforest.tables.table import Table

_UNSET = ColumnSettings()
_SINGLE: tuple[Role, ...] = ("target", "frequency", "weight", "time")


@dataclass(frozen=True)
class Declared:
    """What the analyst said, by the position of the column.

    reserved: columns that have another use and are never inputs, with that use in words.
    """

    roles: dict[int, Role]
    columns: dict[int, ColumnSettings]
    reserved: dict[int, str] = field(default_factory=dict)

    def of(self, position: int) -> ColumnSettings:
        return self.columns.get(position, _UNSET)

    def describes(self, position: int) -> bool:
        """Whether the settings say how to use the column, which makes it an input."""
        column = self.of(position)
        binned = column.cuts is not None or column.groups is not None or column.in_card
        return bool(column.level or column.order or column.monotone or column.codes or binned)

    def having(self, role: Role) -> list[int]:
        return [position for position, given in self.roles.items() if given == role]

    def only(self, role: Role) -> int | None:
        return next(iter(self.having(role)), None)


@dataclass(frozen=True, eq=False)
class TypedColumns:
    """like_ids: by position, why a column looks like an ID. guessed_ids: the undeclared ones.

    expressions: holds the derived columns and the exclusions. excluded: by row, as they were read.
    """

    frame: pd.DataFrame
    table: TypedTable
    declared: Declared
    like_ids: dict[int, str]
    guessed_ids: dict[int, str]
    expressions: Schema = NO_EXPRESSIONS
    excluded: Excluded | None = None

    @property
    def row_numbers(self) -> Integers:
        """Each row's position among those that were read."""
        if self.excluded is None:
            return np.arange(len(self.frame))
        return np.flatnonzero(self.excluded.kept)

    @property
    def candidates(self) -> list[int]:
        """The columns that have no other role."""
        roles, columns = self.declared.roles, range(len(self.table.kinds))
        return [
            at for at in columns if roles.get(at, "input") == "input" and at not in self.guessed_ids
        ]


def type_columns(rows: Table, settings: Settings) -> TypedColumns:
    """Of the rows that no exclusion takes, with the derived columns after the table's own."""
    if 0 in rows.frame.shape:
        raise InputError("The table has no rows of data. Check the file, or --header and --sheet.")
    expressions = derivation(rows, settings)
    excluded = exclude(expressions, rows)
    require_rows_left(excluded)
    rows = with_derived(expressions, rows if excluded.kept.all() else rows.take(excluded.kept))
    table = type_table(rows, settings.reading, settings.columns)
    declared = _with_lineage(
        declare(table.names, settings), table.names, expressions.derived, settings
    )
    like_ids = find_identifiers(table)
    ids = {
        position: reason
        for position, reason in like_ids.items()
        if position not in declared.roles and not declared.describes(position)
    }
    return TypedColumns(rows.frame, table, declared, like_ids, ids, expressions, excluded)


def column_settings(names: Names, settings: Settings) -> dict[int, ColumnSettings]:
    columns: dict[int, ColumnSettings] = {}
    for name, column in settings.columns.items():
        if columns.setdefault(names.require(name, "the setting columns"), column) is not column:
            raise InputError(f"The setting columns lists {quoted(name)} twice. Merge the two.")
    return columns


def declare(names: Names, settings: Settings) -> Declared:
    """A flag such as --drop overrides the role under `columns`."""
    flags: list[tuple[str, Role, list[str | None]]] = [
        ("--target", "target", [settings.target]),
        ("--frequency", "frequency", [settings.frequency]),
        ("--weight", "weight", [settings.weight]),
        ("--time", "time", [settings.time]),
        ("--id", "id", [*settings.id]),
        ("--drop", "rejected", [*settings.drop]),
        ("--keep", "input", [*settings.keep]),
    ]
    roles: dict[int, Role] = {}
    given_by: dict[int, str] = {}
    for flag, role, chosen in flags:
        for name in chosen:
            if name is None:
                continue
            position = names.require(name, flag)
            if given_by.setdefault(position, flag) != flag:
                raise InputError(
                    f"Column {quoted(name)} is given to both {given_by[position]} and {flag}. "
                    "A column has one role: choose."
                )
            roles[position] = role

    columns = column_settings(names, settings)
    for position, column in columns.items():
        if column.role is None or position in roles:
            continue
        if column.role in _SINGLE and column.role in roles.values():
            raise InputError(
                f"Column {quoted(names.names[position])} has the role {column.role}, and so "
                "has another. Give it to one column."
            )
        roles[position] = column.role
    if {"frequency", "weight"} <= set(roles.values()):
        raise InputError("Give --frequency or --weight, not both. Their product is a --weight.")
    reserved = {}
    for flag, name, use in _other_uses(settings):
        if name is not None:
            reserved[position := names.require(name, flag)] = use
            if roles.get(position, "input") == "input" and position not in given_by:
                roles[position] = "rejected"
            if roles[position] in ("input", "target"):
                raise InputError(
                    f"Column {quoted(name)} is given to {flag}, so it cannot be the target or an "
                    "input too. A column has one role: choose."
                )
    return Declared(roles, columns, reserved)


def _with_lineage(
    declared: Declared, names: Names, derived: Derived, settings: Settings
) -> Declared:
    if not derived.steps:
        return declared
    uses = [(settings.decisions.predict, "predicted"), (settings.incumbent, "incumbent")]
    uses += [(name, "protected") for name in settings.protected]
    others = {names.names[names.require(name, use)]: use for name, use in uses if name is not None}
    target, time = (
        None if at is None else names.names[at]
        for at in (declared.only("target"), declared.only("time"))
    )
    roles, reserved = dict(declared.roles), dict(declared.reserved)
    for name, bar in barred_inputs(derived, target, others, time).items():
        position = names.require(name, "derived")
        if position not in roles:
            lifted = "" if bar.is_final else "; --keep makes it an input"
            roles[position], reserved[position] = "rejected", bar.reason + lifted
        elif roles[position] == "input" and bar.is_final:
            raise InputError(
                f"Column {quoted(name)} cannot be an input ({bar.reason}): the model would read "
                "its own outcome. Do not keep it."
            )
    return Declared(roles, declared.columns, reserved)


def _other_uses(settings: Settings) -> list[tuple[str, str | None, str]]:
    return [
        ("decisions.predict", settings.decisions.predict, "predicted for the profit"),
        ("--partition", settings.partition, "says which rows train, validate and test"),
        ("--incumbent", settings.incumbent, "the score to compare with"),
        *(("--protected", name, "protected") for name in settings.protected),
    ]
