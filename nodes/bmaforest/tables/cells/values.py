"""A DataFrame's cells as numbers, dates or text, whatever their dtype."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.settings.tables import CENTURY_START, DateOrder, DecimalMark
from bmaforest.tables.cells import dates
from bmaforest.tables.cells.numerals import (
    DECIMAL_MARKS,
    MISSING_MARKS,
    is_missing_word,
    parse_number,
)
from bmaforest.tables.names import listed, quoted, row_name
from bmaforest.tables.schema import Storage, level_key, number_text

# SAS writes its special missing values, .A to .Z, without the point.
SAS_LETTER = re.compile(r" *[A-Z] *")
_MOST_FAULTS_LISTED = 30


class BadCell(ValueError):
    """Its text completes "the cell ...", and says what to do."""


def is_numeric(dtype: Any) -> bool:
    """Whether the dtype holds real numbers. Booleans do not count."""
    return dtype.kind in "fiu"


def is_absent(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or value is pd.NA or value is pd.NaT


def cell_text(value: Any) -> str | None:
    """The cell as a level, or None if it is missing."""
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeError:
            raise InputError(f"The cell {value!r:.60} is not UTF-8. Decode its column.") from None
    if isinstance(value, str):
        return None if value.strip() in MISSING_MARKS else value.strip(" ")
    if is_absent(value):
        return None
    if isinstance(value, bool | np.bool_ | Integral):
        return str(value)
    if isinstance(value, Real | Decimal):
        return number_text(float(value)) if math.isfinite(value) else None
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return str(value)


def plain_text(text: str) -> str:
    """Text without the differences that nobody can see: odd spaces, and accents stored apart."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()


def cell_storage(value: Any) -> Storage:
    """What the cell could be read as, under any decimal mark and order of day and month."""
    text = cell_text(value) or ""
    if isinstance(value, pd.Period) or dates.looks_like_date(text):
        return "date"
    numbers = (parse_number(text, mark) for mark in DECIMAL_MARKS)
    if isinstance(value, timedelta) or any(number is not None for number in numbers):
        return "number"
    return "text" if dates.parse_time(text) is None else "time"


def cell_number(
    value: Any, decimal: DecimalMark, *, takes_percent: bool = True, takes_letters: bool = False
) -> float:
    if isinstance(value, float | int | Real | Decimal | np.bool_):
        return float(value)
    if isinstance(value, timedelta):
        return value.total_seconds() / dates.SECONDS_PER_DAY
    text = cell_text(value) or ""
    if takes_letters and SAS_LETTER.fullmatch(text):
        return math.nan
    if (number := parse_number(text, decimal)) is None:
        if cell_storage(text) != "number":
            raise BadCell("is not a number. Correct it, or leave it empty.")
        raise BadCell(
            f"is not a number with the decimal mark {decimal!r}. Correct it, or set --decimal."
        )
    if "%" in text and not takes_percent:
        raise BadCell("has a percent sign, which training did not. Write it as in training.")
    return number


def with_code_words(
    converter: Callable[[Any], Any], words: Mapping[str, float]
) -> Callable[[Any], Any]:
    """The same converter, but that each of these words, in any case, is read as its number."""
    numbers = {level_key(word): number for word, number in words.items()}

    def read(value: Any) -> Any:
        key = level_key(plain_text(value)) if isinstance(value, str) else ""
        return numbers[key] if key in numbers else converter(value)

    return read if numbers else converter


def cell_days(value: Any, order: DateOrder | None, century_start: int) -> float:
    if isinstance(value, pd.Period):
        value = value.start_time
    try:
        days = dates.parse_date(cell_text(value) or "", order, century_start)
    except dates.AmbiguousDate:
        raise BadCell(
            "is an ambiguous date: the day or the month may come first. "
            "Set --date-order to dmy or mdy."
        ) from None
    if days is None:
        advice = f"in the order {order}. Correct it, or set --date-order."
        raise BadCell(f"is not a date {advice if order else 'such as 2024-01-31. Correct it.'}")
    return days


def cell_seconds(value: Any) -> float:
    if (seconds := dates.parse_time(cell_text(value) or "")) is None:
        raise BadCell("is not a time of day such as 14:30:00. Correct it.")
    return seconds


def distinct(cells: pd.Series) -> tuple[Integers, list[Any]]:
    """Each row's position among the column's different values, or -1 where it has none."""
    if cells.dtype == object and pd.api.types.infer_dtype(cells) != "string":
        # Hashing alone would take True for 1, and fail on a list.
        keys = cells.map(lambda value: f"{type(value)}{value}", na_action="ignore")
        return pd.factorize(keys)[0], cells[np.asarray(keys.notna() & ~keys.duplicated())].tolist()
    codes, values = pd.factorize(cells)
    return codes, values.tolist()


def convert(cells: pd.Series, converter: Callable[[Any], float]) -> Floats:
    """Apply `converter` to each different value once. An InputError names the bad cells."""
    codes, values = distinct(cells)
    converted = np.full(len(values) + 1, np.nan)
    faults: dict[int, str] = {}
    for code, value in enumerate(values):
        try:
            converted[code] = converter(value)
        except BadCell as fault:
            faults[code] = str(fault)
            if len(faults) > _MOST_FAULTS_LISTED:
                break
    if not faults:
        return converted[codes]
    (first, words), *others = faults.items()
    if alike := [cell_text(values[code]) for code, own in others if own == words]:
        more = " and others" if len(faults) > _MOST_FAULTS_LISTED else ""
        words += f" The same goes for {listed(alike, _MOST_FAULTS_LISTED)}{more}."
    raise bad_cell(cells, int(np.argmax(codes == first)), words)


def bad_cell(cells: pd.Series, position: int, fault: str) -> InputError:
    where = f"Column {quoted(cells.name)}, {row_name(cells, position)}"
    value = cells.iloc[position]
    shown = "an empty cell" if is_absent(value) else quoted(cell_text(value) or value)
    return InputError(f"{where}: {shown} {fault}")


def parse_numbers(cells: pd.Series, decimal: DecimalMark = ".", **rules: bool) -> Floats:
    """One column as numbers, NaN where it is missing."""
    if is_numeric(cells.dtype):
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)
    return convert(cells, lambda value: cell_number(value, decimal, **rules))


def parse_dates(
    cells: pd.Series, order: DateOrder | None = None, century_start: int = CENTURY_START
) -> Floats:
    """One column as days since 1970-01-01, with fractions; NaN where it is missing.

    Without an `order`, the column itself must show whether days or months come first.
    """
    if isinstance(cells.dtype, pd.DatetimeTZDtype):
        cells = cells.dt.tz_convert(None)
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind == "M":
        days: Floats = (cells.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
        return days
    order = order or dates.order_evidence(texts_among(distinct(cells)[1]))
    return convert(cells, lambda value: cell_days(value, order, century_start))


def with_decimals(frame: pd.DataFrame) -> pd.DataFrame:
    """32-bit columns as the numbers that were typed: 3.47, not 3.4700000286."""
    dtypes = enumerate(frame.dtypes.tolist())
    if short := [at for at, dtype in dtypes if dtype.kind == "f" and dtype.itemsize == 4]:
        columns = frame.iloc[:, short].to_numpy(np.float32, na_value=np.nan).T
        wide = [pa.array(column).cast(pa.string()).cast(pa.float64()) for column in columns]
        frame = frame.copy(deep=False)
        frame.isetitem(short, np.array(wide).T)
    return frame


def number_matrix(frame: pd.DataFrame, positions: Integers) -> Floats:
    """Columns of numeric dtype as one matrix, which may share the frame's memory."""
    if not np.array_equal(positions, np.arange(frame.shape[1])):
        frame = frame.take(positions, axis=1)
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.tolist())):
        return frame.to_numpy(dtype=np.float64)
    return frame.astype("float64").to_numpy()


def texts_among(values: list[Any]) -> list[str]:
    """The values that are text and say more than "missing"."""
    return [value for value in values if isinstance(value, str) and not is_missing_word(value)]
