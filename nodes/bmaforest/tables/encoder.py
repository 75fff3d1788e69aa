"""From a user's DataFrame to the matrix that trees read, by a schema."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError, did_you_mean
from bmaforest.settings.tables import DecimalMark
from bmaforest.tables.cells import values as rules
from bmaforest.tables.cells.dates import SECONDS_PER_DAY
from bmaforest.tables.cells.levels import UNSEEN, LevelCoder, level_codes
from bmaforest.tables.cells.numerals import NULL_KEYS, parse_number
from bmaforest.tables.cells.values import BadCell, bad_cell, convert, parse_dates, parse_numbers
from bmaforest.tables.names import Names, find_column, listed, quoted
from bmaforest.tables.schema import Input, Schema, code_values
from bmaforest.tables.table import FileFacts, Table

# Up to this many cells, plain Python is quicker than asking pandas for columns.
_FEW_CELLS, _LONG = 500, 100_000
_SAS_DAYS_AT_1970 = 3653


@dataclass(frozen=True, eq=False)
class Encoded:
    """x as in `Dataset.x`; which rows had an unseen level or an infinite value in a needed input;
    and the same by the input's name."""

    x: Floats
    unseen: Flags
    infinite: Flags
    unseen_by_input: dict[str, Flags]
    infinite_by_input: dict[str, Flags]


class Encoder:
    """Encodes the inputs at the `needed` positions (default: all), and leaves the others missing.

    Keep one to encode many frames: it works out its tables of levels once.
    """

    def __init__(self, schema: Schema, needed: Integers | None = None) -> None:
        self._schema = schema
        self._sources = np.arange(len(schema.inputs)) if needed is None else np.asarray(needed)
        self._inputs = [schema.inputs[source] for source in self._sources.tolist()]
        self._coders = {
            at: _level_coder(column, schema.century_start)
            for at, column in enumerate(self._inputs)
            if column.levels or column.storage == "text"
        }
        self._dates = {at for at, column in enumerate(self._inputs) if column.storage == "date"}
        self._is_number = [it.storage == "number" and not it.levels for it in self._inputs]
        self._names = {column.name for column in schema.inputs}
        self._as_decimals = any(column.float32_as_decimal for column in self._inputs)

    def __call__(self, rows: Table | pd.DataFrame) -> Encoded:
        table = Table.of(rows)
        positions = self._locate(table.frame)
        frame = self._as_in_training(table, positions)
        few = len(frame) * frame.shape[1] <= _FEW_CELLS and not self._dates
        values = (self._by_cell if few else self._by_column)(frame, positions, table.facts)

        is_infinite = np.isinf(values)
        infinite_by_input = {}
        for at in np.flatnonzero(is_infinite.any(axis=0)).tolist():
            infinite_by_input[self._inputs[at].name] = rows = is_infinite[:, at]
            values[rows, at] = np.nan
        unseen = np.zeros(len(frame), dtype=np.bool_)
        unseen_by_input = {}
        for at in self._coders:
            unseen_by_input[self._inputs[at].name] = rows = values[:, at] == UNSEEN
            column = self._inputs[at]
            # A band's table keeps the place after its levels for any other.
            has_place = column.has_others and column.is_banded
            values[rows, at] = column.level_count if has_place else column.unlisted_code
            unseen |= rows
        x, infinite = self._features(values), np.asarray(is_infinite.any(axis=1))
        return Encoded(x, unseen, infinite, unseen_by_input, infinite_by_input)

    def _locate(self, frame: pd.DataFrame) -> list[int]:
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
        return rules.with_code_words(number, dict(column.code_words))

    def _by_cell(self, frame: pd.DataFrame, positions: list[int], facts: FileFacts) -> Floats:
        decimal = facts.decimal or self._schema.decimal
        values = np.empty((len(frame), len(positions)))
        columns = frame.to_numpy(dtype=object).T.tolist()
        for at, position in enumerate(positions):
            converter = self._converter(at, decimal)
            for row, cell in enumerate(columns[position]):
                try:
                    values[row, at] = converter(cell)
                except BadCell as fault:
                    raise bad_cell(frame.iloc[:, position], row, str(fault)) from None
        return values

    def _by_column(self, frame: pd.DataFrame, positions: list[int], facts: FileFacts) -> Floats:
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

    def _features(self, values: Floats) -> Floats:
        schema, inputs = self._schema, self._schema.inputs
        if np.array_equal(self._sources, np.arange(len(schema.features))):
            return values
        x = np.full((len(values), len(schema.features)), np.nan, order="F")
        x[:, self._sources.astype(np.intp)] = values
        for at, feature in enumerate(schema.features[len(inputs) :], start=len(inputs)):
            own = x[:, feature.source]
            if feature.is_band:
                x[:, at], own[:] = own, np.minimum(own, len(inputs[feature.source].levels))
            else:
                x[:, at] = np.isin(own, code_values(feature.special_code or 0))
        for at, feature in schema.indicators.items():
            stand_ins = dict(inputs[feature.source].stand_ins)
            x[x[:, at] == 1, feature.source] = stand_ins.get(feature.special_code or 0, np.nan)
        return x


def encode(schema: Schema, rows: Table | pd.DataFrame, needed: Integers | None = None) -> Encoded:
    """Encode the inputs at the `needed` positions (default: all). The others are left missing."""
    return Encoder(schema, needed)(rows)


def encode_outcomes(schema: Schema, rows: Table | pd.DataFrame) -> tuple[Floats, Floats]:
    """y as in `Dataset.y`, NaN where it is unknown or the column is absent; and the frequencies.

    A class that training never saw is an error. Without a frequency column, each row counts once.
    """
    table = Table.of(rows)
    frame, decimal = table.frame, table.facts.decimal or schema.decimal
    labels, classes = find_column(frame, schema.target.name), schema.target.classes
    if labels is None:
        y = np.full(len(frame), np.nan)
    elif not classes:
        y = parse_numbers(labels, decimal)
    elif ((y := convert(labels, partial(class_coder(classes), decimal=decimal))) == UNSEEN).any():
        fault = f"is not a class of the model, which has {listed(classes)}. Correct it."
        raise bad_cell(labels, int(np.argmax(y == UNSEEN)), fault)
    name = schema.frequency or schema.weight
    counts = None if name is None else find_column(frame, name)
    weight = np.ones(len(frame)) if counts is None else frequencies(counts, decimal)
    return np.where(np.isinf(y), np.nan, y), weight


def class_coder(classes: tuple[str, ...]) -> LevelCoder:
    values = [parse_number(label, ".") for label in classes]
    numeric = len(set(values)) == len(values) and all(
        value is not None and abs(value) < 2**53 for value in values
    )
    codes = zip(classes, range(len(classes)), strict=True)
    return LevelCoder(codes, numeric=numeric, missing_words=NULL_KEYS)


def frequencies(cells: pd.Series, decimal: DecimalMark, noun: str = "frequency") -> Floats:
    weight = parse_numbers(cells, decimal)
    is_bad = ~(np.isfinite(weight) & (weight >= 0))
    if is_bad.any():
        fault = f"is not a {noun}. Give every row a number that is 0 or more."
        raise bad_cell(cells, int(np.argmax(is_bad)), fault)
    return weight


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
