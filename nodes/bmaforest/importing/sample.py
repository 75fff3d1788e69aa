"""The table of `--data`: what its columns hold, and its outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.settings import Settings
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.cells.typed_table import TypedTable, type_table
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.derivation import derivation
from bmaforest.tables.derived import with_derivable
from bmaforest.tables.encoder import encode, encode_outcomes
from bmaforest.tables.exclusions import exclude, require_rows_left
from bmaforest.tables.names import quoted
from bmaforest.tables.roles.targets import read_target
from bmaforest.tables.schema import MAX_OWN_LEVELS, Input, Schema, Storage, Target, level_key
from bmaforest.tables.table import Table


@dataclass(frozen=True, eq=False)
class SampleColumn:
    """values: the known numbers or days. levels: by key, each text that it holds."""

    storage: Storage
    values: Floats
    levels: frozenset[str]
    has_percent: bool


@dataclass(frozen=True, eq=False)
class Sample:
    """table: without the excluded rows, and with the columns that the settings derive."""

    table: Table
    settings: Settings
    expressions: Schema

    @classmethod
    def of(cls, table: Table, settings: Settings) -> "Sample":
        table.refuse_short_lines()
        expressions = derivation(table, settings)
        require_rows_left(excluded := exclude(expressions, table))
        return cls(with_derivable(expressions, table.take(excluded.kept)), settings, expressions)

    @cached_property
    def typed(self) -> TypedTable:
        return type_table(self.table, self.settings.reading, self.settings.columns)

    def column(self, name: str) -> SampleColumn | None:
        """None if it is absent or empty."""
        if (at := self.typed.names.find(name)) is None:
            return None
        kind, values = self.typed.kinds[at], self.typed.values[:, at]
        if not len(values := values[np.isfinite(values)]):
            return None
        levels = frozenset(map(level_key, kind.text.spellings if kind.text else ()))
        return SampleColumn(
            "text" if kind.is_code else kind.storage, values, levels, kind.has_percent
        )

    def spelt_as_here(self, column: Input) -> Input:
        """With what this table shows of how the column is written."""
        if (at := self.typed.names.find(column.name)) is None:
            return column
        kind, values = self.typed.kinds[at], self.typed.values[:, at]
        return replace(
            column,
            date_order=kind.date_order,
            takes_percent=kind.has_percent or not (np.abs(values) > 1).any(),
            stored_as=self.table.facts.stored_as.get(self.typed.names.names[at]),
        )

    def common_levels(self, name: str) -> list[str]:
        """The commonest first. What a single row holds may be a stray name, and is never stored."""
        if (at := self.typed.names.find(name)) is None:
            return []
        levels = self.typed.levels(at)
        rows = np.bincount(levels.codes[levels.codes >= 0], minlength=len(levels.spellings))
        order = np.argsort(-rows, kind="stable")[:MAX_OWN_LEVELS]
        return [levels.spellings[code] for code in order if rows[code] > 1]

    def target(self, name: str) -> Target:
        """Of two classes."""
        at, weight = self.typed.names.require(name, "--target"), np.ones(len(self.table))
        outcomes = read_target(self.typed, at, ColumnSettings(), self.settings, weight)
        if outcomes.target.task != "binary":
            raise InputError(
                f"A scorecard predicts one of two classes, and {quoted(name)} has "
                f"{len(outcomes.target.classes) or 'none'}. Empty the other outcomes, or give "
                "another --target."
            )
        if outcomes.doubt:
            raise InputError(outcomes.doubt)
        return outcomes.target

    def rows(self, schema: Schema, needed: Integers | None = None) -> Dataset:
        """Those of some weight. `y` is NaN where the outcome is not known."""
        y, weight = encode_outcomes(schema, self.table)
        if not (weight > 0).any():
            raise InputError("--data has no rows. Give a table with rows, or leave it out.")
        return Dataset(schema, encode(schema, self.table, needed).x, y, weight).take(weight > 0)
