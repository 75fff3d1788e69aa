"""What each column of a DataFrame holds: numbers, dates, times of day or text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.settings.tables import (
    CENTURY_START,
    ColumnSettings,
    DateOrder,
    DecimalMark,
    ReadingSettings,
)
from bmaforest.tables import limits
from bmaforest.tables.cells import numerals
from bmaforest.tables.cells import values as rules
from bmaforest.tables.cells.dates import order_evidence
from bmaforest.tables.names import Names, listed, quoted
from bmaforest.tables.schema import Storage, level_key, number_text
from bmaforest.tables.table import FileFacts, Table

# A column with this share of numbers or dates is meant to hold nothing else.
_MOSTLY = 0.9
# Fewer different numbers than this beside some text, as in 0, 1, 2, 3+, are a scale of levels.
_MANY_NUMBERS = 12
_SAMPLE = 1000
_FULL_YEAR = re.compile("[0-9]{4}")
_WITH_UNIT = re.compile(r"-?[0-9][0-9.,]* ?([^\W\d]{1,6}|°[CF]|[a-z]{1,3}/[a-z]{1,3})")


@dataclass(frozen=True, eq=False)
class Levels:
    """A column as different values in sorted order, with each row's position or -1."""

    codes: Integers
    spellings: list[str]
    storage: Storage


@dataclass(frozen=True, eq=False)
class Kind:
    """fault: why the column cannot be used as its `storage` says.
    text: its cells as text, if it is text or if its numbers are written like 007.
    is_code: its digits were stored as characters, in a data set.
    nulls: the words that were missing among its text.
    note: what was assumed, with {} for the names of the columns.
    """

    storage: Storage
    text: Levels | None = None
    fault: str | None = None
    date_order: DateOrder | None = None
    has_percent: bool = False
    is_code: bool = False
    nulls: tuple[str, ...] = ()
    note: str | None = None


@dataclass(frozen=True, eq=False)
class TypedTable:
    """values: (rows, columns) numbers, days, seconds or positions of levels. NaN is missing.

    A column with a fault has the positions of its text, so that its missing share is known.
    """

    frame: pd.DataFrame
    facts: FileFacts
    names: Names
    dtypes: list[Any]
    values: Floats = field(repr=False)
    kinds: list[Kind]
    decimal: DecimalMark
    century_start: int
    notes: tuple[str, ...]

    def cells(self, position: int) -> pd.Series:
        return self.frame.iloc[:, position]

    def levels(self, position: int) -> Levels:
        """The column taken as nominal."""
        kind = self.kinds[position]
        if kind.text is not None:
            return kind.text
        if kind.storage != "number":
            return _text_levels(*rules.distinct(self.cells(position)))
        codes, numbers = pd.factorize(self.values[:, position], sort=True)
        return Levels(codes, [number_text(number) for number in numbers], "number")


def type_table(
    rows: Table | pd.DataFrame,
    reading: ReadingSettings,
    columns: Mapping[str, ColumnSettings] | None = None,
) -> TypedTable:
    """`columns` are read for the special codes that are words."""
    table = Table.of(rows)
    frame, facts = table.frame, table.facts
    limits.COLUMNS.check(frame.shape[1])
    if facts.from_file:
        frame = rules.with_decimals(frame)
    names = Names(frame.columns.tolist())
    names.refuse_duplicates()
    dtypes = frame.dtypes.tolist()
    ready: Flags = np.array([rules.is_numeric(dtype) for dtype in dtypes], dtype=np.bool_)
    values = rules.number_matrix(frame, np.flatnonzero(ready))
    if not ready.all():
        numbers, values = values, np.empty(frame.shape, order="F")
        values[:, ready] = numbers

    others = np.flatnonzero(~ready).tolist()
    decimal = reading.decimal or facts.decimal or _decimal_mark(frame, others)
    if (century_start := reading.century_start) == CENTURY_START:
        century_start = facts.century_start or CENTURY_START
    reading = reading.model_copy(update={"decimal": decimal, "century_start": century_start})
    percentages = set(facts.percent_columns)
    kinds = [Kind("number", has_percent=name in percentages) for name in names.names]
    words = {names.find(name): _code_words(name, it) for name, it in (columns or {}).items()}
    for position in others:
        cells = frame.iloc[:, position]
        coded = words.get(position) and _type_with_words(cells, words[position], reading, facts)
        kinds[position], values[:, position] = coded or type_column(cells, reading, facts)
    if (is_infinite := np.isinf(values)).any():
        values = np.where(is_infinite, np.nan, values)
        for position in np.flatnonzero(is_infinite.any(axis=0)).tolist():
            kinds[position] = replace(kinds[position], note="Infinite values in {} are missing.")
    notes = tuple(notes_on(zip(names.names, kinds, strict=True)))
    return TypedTable(frame, facts, names, dtypes, values, kinds, decimal, century_start, notes)


def notes_on(columns: Iterable[tuple[str, Kind]]) -> list[str]:
    names: dict[str | None, list[str]] = {}
    for name, kind in columns:
        names.setdefault(kind.note, []).append(name)
    return [note.format(listed(names[note])) for note in names if note]


def _decimal_mark(frame: pd.DataFrame, positions: list[int]) -> DecimalMark:
    cells = frame.iloc[:_SAMPLE, positions[:_SAMPLE]].to_numpy(dtype=object).ravel().tolist()
    return numerals.decimal_evidence(set(rules.texts_among(cells))) or "."


def type_column(
    cells: pd.Series, reading: ReadingSettings, facts: FileFacts
) -> tuple[Kind, Floats]:
    """A column whose dtype is not numeric, by what all of its cells hold."""
    order = reading.date_order or facts.date_orders.get(str(cells.name))
    if cells.dtype.kind == "M":
        return Kind("date", date_order=order), rules.parse_dates(cells)
    codes, values = rules.distinct(cells)
    storage = _storage(codes, values, declared=isinstance(cells.dtype, pd.CategoricalDtype))
    texts = [] if storage == "text" else rules.texts_among(values)
    fault = note = None
    try:
        if storage == "time":
            return Kind("time"), rules.convert(cells, rules.cell_seconds)
        if storage == "date":
            order, start = order or order_evidence(texts), reading.century_start
            if not all(map(_FULL_YEAR.search, texts)):
                note = f"Two-digit years in {{}} lie in {start} to {start + 99}."
                note += " --century-start moves them." if start == CENTURY_START else ""
            return Kind("date", date_order=order, note=note), rules.parse_dates(cells, order, start)
        if storage == "number":
            letters = len(values) >= _MANY_NUMBERS and any(map(rules.SAS_LETTER.fullmatch, texts))
            if letters:
                note = "Lone letters in {} were read as SAS's special missing values."
            numbers = rules.parse_numbers(cells, reading.decimal or ".", takes_letters=letters)
            is_code = facts.stored_as.get(str(cells.name)) == "text"
            is_code = is_code and len(texts) > 2 and all(map(str.isdigit, texts))
            # Beside small whole numbers, a letter may be a code like them.
            may_be_code = letters and np.isin(numbers[~np.isnan(numbers)], range(1000)).all()
            text = None
            if is_code or may_be_code or any(map(numerals.loses_digits, texts)):
                text = _text_levels(codes, values)
            if has_percent := any("%" in cell for cell in texts):
                is_bare = np.array(["%" not in str(value) for value in values])[codes]
                if (is_bare := is_bare & (np.abs(numbers) > 1)).any():
                    advice = "lacks the percent sign that other cells have. Write them alike."
                    raise rules.bad_cell(cells, int(is_bare.argmax()), advice)
            return Kind("number", text, None, None, has_percent, is_code, note=note), numbers
    except InputError as error:
        fault = str(error)
        if storage != "date" and len(values) < _MANY_NUMBERS:
            storage, fault = "text", None
    nulls = numerals.NULLS if reading.missing is None else tuple(reading.missing)
    spelt = [rules.cell_text(value) for value in values]
    text = _text_levels(codes, [None if cell in nulls else cell for cell in spelt])
    if kept := [word for word in numerals.MAYBE_NULLS if word in spelt and word not in nulls]:
        note = f"{kept[0]} is a level of {{}}. If it means missing, give --missing {kept[0]}."
    elif dropped := [word for word in nulls if word in spelt and word in numerals.NULLS]:
        note = f"{dropped[0]} in {{}} was read as missing. --missing '' makes it a level."
    kind = Kind(storage, text, fault, nulls=nulls, note=note)
    return kind, np.where(text.codes < 0, np.nan, text.codes)


def _code_words(name: str, column: ColumnSettings) -> dict[str, float]:
    for word in column.code_words:
        if numerals.is_missing_word(word) and column.level != "nominal":
            raise InputError(
                f"Column {quoted(name)} has the special code {quoted(word)}, but among numbers "
                "that means a missing value. Remove the code, or write another word in the table."
            )
    return {} if column.level == "nominal" or column.order else column.code_words


def _type_with_words(
    cells: pd.Series, words: Mapping[str, float], reading: ReadingSettings, facts: FileFacts
) -> tuple[Kind, Floats] | None:
    """None unless the other cells are numbers: among text, a word is a level like any other."""
    codes, values = rules.distinct(cells)
    stand_in = rules.with_code_words(lambda _: np.nan, words)
    coded = np.array([*map(stand_in, values), np.nan])[codes]
    kind, numbers = type_column(cells.astype(object).where(np.isnan(coded)), reading, facts)
    if kind.storage != "number":
        return None
    return replace(kind, text=_text_levels(codes, values)), np.where(
        np.isnan(coded), numbers, coded
    )


def _storage(codes: Integers, values: list[Any], *, declared: bool) -> Storage:
    """What most of the cells are. Declared categories must all agree."""
    telling = [not (isinstance(value, str) and numerals.is_missing_word(value)) for value in values]
    rows = codes[np.array([*telling, False])[codes]]
    if not len(rows):
        return "text" if len(set(map(rules.cell_text, values)) - {None}) > 1 else "number"
    # Evenly spread rows, so that each value weighs as often as it occurs.
    sample = Counter(rows[:: max(1, len(rows) // _SAMPLE)].tolist())
    storages = {code: rules.cell_storage(values[code]) for code in sample}
    share = 1.0 if declared else _MOSTLY
    for storage in sorted(set(storages.values()) - {"text"}):
        counts = [count for code, count in sample.items() if storages[code] == storage]
        # One word such as "unknown" may fill many rows of a column of amounts.
        most_values = len(counts) >= max(_MANY_NUMBERS, share * len(sample))
        if most_values or sum(counts) >= share * sample.total():
            return storage
    # Measurements with a unit are numbers too: their fault is told, and not taken for levels.
    matches = (_WITH_UNIT.fullmatch(str(values[code]).strip()) for code in sample)
    with_unit = max(Counter(match[1] for match in matches if match).values(), default=0)
    bare = list(storages.values()).count("number")
    is_measured = with_unit >= max(2 * _MANY_NUMBERS, _MOSTLY * len(sample) - bare)
    return "number" if is_measured and not declared else "text"


def _text_levels(codes: Integers, values: list[Any]) -> Levels:
    """Spellings of one level are merged, and the commonest of them names it."""
    counts = np.bincount(codes[codes >= 0], minlength=len(values)).tolist()
    texts = [rules.cell_text(value) for value in values]
    keys = [None if text is None else level_key(text) for text in texts]
    best: dict[str, tuple[int, str]] = {}
    for key, text, count in zip(keys, texts, counts, strict=True):
        if key is not None and text is not None:
            best[key] = min(best.get(key, (0, text)), (-count, text))
    positions: dict[str | None, int] = {key: at for at, key in enumerate(sorted(best))}
    merged = np.array([positions.get(key, -1) for key in (*keys, None)])
    return Levels(merged[codes], [best[key][1] for key in sorted(best)], "text")
