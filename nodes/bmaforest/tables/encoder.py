"""From a user's DataFrame to the matrix that trees read, by a schema."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.settings.tables import DecimalMark
from bmaforest.tables.cell_reader import CellReader
from bmaforest.tables.cells.levels import UNSEEN, LevelCoder
from bmaforest.tables.cells.numerals import NULL_KEYS, parse_number
from bmaforest.tables.cells.values import bad_cell, convert, parse_numbers
from bmaforest.tables.derived import derivable, values_of, with_derived
from bmaforest.tables.names import find_column, listed
from bmaforest.tables.schema import Schema, code_values
from bmaforest.tables.table import Table


@dataclass(frozen=True, eq=False)
class Encoded:
    """x as in `Dataset.x`; which rows had an unseen level or an infinite value in a needed input;
    and the same by the input's name. In a model that is a formula, x ends with its results."""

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
        self._reader = CellReader(schema, self._inputs)
        names, derived = [column.name for column in self._inputs], schema.derived
        self._derived = [step.name for step in derived.steps if step.name in names]
        raw = derived.feeding(names)
        self._raw = (
            [column for column in schema.raw_columns if column.name in raw] if self._derived else []
        )
        # A caller that asks for some inputs alone does not want a prediction.
        self._formula = derived.formula if set(derived.feeding(derived.formula)) <= set(raw) else ()

    def __call__(self, rows: Table | pd.DataFrame) -> Encoded:
        table = Table.of(rows)
        if self._derived:
            # So that one message names every absent column.
            CellReader(self._schema, self._raw).locate(table.frame)
        values = self._reader(with_derived(self._schema, table, self._derived))

        is_infinite = np.isinf(values)
        infinite_by_input = {}
        for at in np.flatnonzero(is_infinite.any(axis=0)).tolist():
            infinite_by_input[self._inputs[at].name] = cells = is_infinite[:, at]
            values[cells, at] = np.nan
        unseen = np.zeros(len(table), dtype=np.bool_)
        unseen_by_input = {}
        for at in self._reader.coded:
            column, cells = self._inputs[at], values[:, at] == UNSEEN
            # A band's table keeps the place after its levels for any other.
            has_place = column.has_others and column.is_banded
            values[cells, at] = column.level_count if has_place else column.unlisted_code
            unseen_by_input[column.name] = cells = cells & (not column.takes_any_level)
            unseen |= cells
        x, infinite = self._features(values), np.asarray(is_infinite.any(axis=1))
        if self._formula:
            results = values_of(self._schema, table, self._formula)
            x = np.column_stack([x, *(np.asarray(results[name]) for name in self._formula)])
        return Encoded(x, unseen, infinite, unseen_by_input, infinite_by_input)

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
    names = filter(None, (schema.target.name, schema.frequency, schema.weight))
    table = with_derived(schema, table, derivable(schema, table, names))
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
