"""A table's cells as numbers: values, days, seconds, or the codes of levels."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.errors import InputError, did_you_mean
from bmaforest.settings.tables import DecimalMark
from bmaforest.tables.cells import values as rules
from bmaforest.tables.cells.dates import SECONDS_PER_DAY
from bmaforest.tables.cells.levels import LevelCoder, level_codes
from bmaforest.tables.cells.values import convert, parse_dates
from bmaforest.tables.names import Names, listed, quoted
from bmaforest.tables.schema import Input, Schema
from bmaforest.tables.table import FileFacts, Table

_LONG = 100_000
_SAS_DAYS_AT_1970 = 3653

_TRUTHS = {"TRUE": 1.0, "FALSE": 0.0}


class CellReader:
    """Gives (rows, columns), in which infinities remain and an unseen level is `UNSEEN`."""

    def __init__(self, schema: Schema, columns: Sequence[Input]) -> None:
        self._schema = schema
        self._inputs = columns
        self._coders = {
            at: _level_coder(column, schema.century_start)
            for at, column in enumerate(self._inputs)
            if column.levels or column.storage == "text"
        }
        self.coded = list(self._coders)
        self._dates = {at for at, column in enumerate(self._inputs) if column.storage == "date"}
        self._is_number = [it.storage == "number" and not it.levels for it in self._inputs]
        self._names = {column.name for column in (*schema.inputs, *schema.derived.sources)}
        self._as_decimals = any(column.float32_as_decimal for column in self._inputs)

    def __call__(self, table: Table) -> Floats:
        positions = self.locate(table.frame)
        return self._values(self._as_in_training(table, positions), positions, table.facts)

    def locate(self, frame: pd.DataFrame) -> list[int]:
        names, positions, absent = Names(frame.columns.tolist()), [], []
        for column in self._inputs:
            at = names.find(column.name)
            # Where two inputs differ only in letter case, neither may stand in for the other.
            if at is None or (names.names[at] != column.name and names.names[at] in self._names):
                absent.append(column.name)
            else:
                positions.append(at)
        if absent:
            hint = did_you_mean(absent[0], (it for it in names.names if it not in self._names))
            raise InputError(
                f"The table lacks {listed(absent)}, which the model needs. "
                f"Add or rename {'it' if len(absent) == 1 else 'them'}.{hint}"
            )
        return positions

    def _as_in_training(self, table: Table, positions: list[int]) -> pd.DataFrame:
        """Reading converts some cells without knowing the model, which may have met them raw."""
        frame = rules.with_decimals(table.frame) if self._as_decimals else table.frame
        if not (facts := table.facts).from_file:
            return frame
        frame, names = frame.copy(deep=False), frame.columns.tolist()
        for column, at in zip(self._inputs, positions, strict=True):
            stored_as = facts.stored_as.get(names[at])
            if not column.takes_percent and names[at] in facts.percent_columns:
                raise InputError(
                    f"Column {quoted(column.name)} has percent signs, which training did "
                    "not. Write it as in training."
                )
            if column.storage == "number" and stored_as in ("date", "datetime", "time"):
                frame.isetitem(at, _sas_numbers(frame.iloc[:, at], stored_as))
            elif facts.bare_na and column.bare_na_is_level:
                frame.isetitem(at, frame.iloc[:, at].astype(object).fillna("NA").array)
        return frame

    def _converter(self, at: int, decimal: DecimalMark) -> Callable[[Any], float]:
        if at in self._coders:
            return partial(self._coders[at], decimal=decimal)
        if (column := self._inputs[at]).storage == "time":
            return rules.cell_seconds
        takes = {"takes_percent": column.takes_percent, "takes_letters": column.level == "interval"}
        number = partial(rules.cell_number, decimal=decimal, **takes)
        return rules.with_code_words(
            number, dict(column.code_words) | (_TRUTHS if column.level == "binary" else {})
        )

    def _values(self, frame: pd.DataFrame, positions: list[int], facts: FileFacts) -> Floats:
        decimal = facts.decimal or self._schema.decimal
        dtypes = frame.dtypes.tolist()
        ready = np.array([rules.is_numeric(dtypes[at]) for at in positions], dtype=np.bool_)
        ready &= np.array(self._is_number, dtype=np.bool_)
        values = np.empty((len(frame), len(positions)), order="F")
        # A long table is copied a column at a time, and a wide one at once.
        for some in np.array_split(np.flatnonzero(ready), 1 + ready.sum() * (len(frame) > _LONG)):
            values[:, some] = rules.number_matrix(frame, np.array(positions, dtype=np.intp)[some])
        for at in np.flatnonzero(~ready).tolist():
            cells = frame.iloc[:, positions[at]]
            if at in self._dates:
                values[:, at] = self._days(self._inputs[at], cells, facts)
            else:
                values[:, at] = convert(cells, self._converter(at, decimal))
        return values

    def _days(self, column: Input, cells: pd.Series, facts: FileFacts) -> Floats:
        """What the user stated of a file comes before what training showed."""
        order = facts.date_orders.get(column.name, column.date_order)
        century_start = facts.century_start or self._schema.century_start
        return np.floor(parse_dates(cells, order, century_start))


def _sas_numbers(cells: pd.Series, stored_as: str) -> Floats:
    if stored_as == "time":
        return convert(cells, rules.cell_seconds)
    days = parse_dates(cells) + _SAS_DAYS_AT_1970
    return days if stored_as == "date" else np.round(days * SECONDS_PER_DAY, 3)


def _level_coder(column: Input, century_start: int) -> LevelCoder:
    return LevelCoder(
        level_codes(column),
        numeric=column.storage == "number",
        date_order=column.date_order,
        century_start=century_start,
        missing_words=column.missing_words,
    )
