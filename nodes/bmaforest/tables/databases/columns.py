"""From the values that a driver gives to typed columns."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from types import NoneType
from typing import Any

import pyarrow as pa

from bmaforest.tables.cells.values import cell_text
from bmaforest.tables.schema import clock_text

_ARROW_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([str]): pa.string(),
    frozenset([date]): pa.date32(),
    frozenset([datetime]): pa.timestamp("us"),
    frozenset([timedelta]): pa.duration("us"),
}
# Types that the values do not show, by the engine and its code in a cursor's description.
_SINGLE_PRECISION = ("duckdb", "FLOAT")
_TIME_OF_DAY = ("mysql", "11")
_BITS = ("mysql", "16")
# The driver gives 0000-00-00, which stands for no date, as text.
_MAY_BE_ZERO_DATES = {("mysql", "7"), ("mysql", "10"), ("mysql", "12")}


class Column:
    """One column of a result, whose cells come in batches."""

    def __init__(self, engine: str, type_code: object, is_id: bool) -> None:
        self._declared, self._is_id = (engine, str(type_code)), is_id
        self._seen: set[type] = set()

    @property
    def is_text(self) -> bool:
        """Whether the database keeps it as characters. In SQLite, each cell has its own type."""
        return self._seen == {str}

    def typed(self, cells: Sequence[Any]) -> pa.Array:
        """Text wherever a number would lose digits, or the cells are of several kinds."""
        if self._declared in _MAY_BE_ZERO_DATES:
            cells = [None if isinstance(cell, str) else cell for cell in cells]
        kinds = frozenset(map(type, cells)) - {NoneType}
        self._seen |= kinds
        if not kinds:
            return pa.nulls(len(cells))
        if self._declared == _TIME_OF_DAY:
            return pa.array(_each(lambda cell: clock_text(cell.total_seconds()), cells))
        if self._declared == _BITS and kinds == {bytes}:
            cells, kinds = _each(int.from_bytes, cells), frozenset([int])
        elif kinds == {Decimal}:
            if all(cell is None or cell.as_tuple().exponent == 0 for cell in cells):
                cells, kinds = _each(int, cells), frozenset([int])
            elif not self._is_id:
                cells, kinds = _each(float, cells), frozenset([float])
        kind = pa.float32() if self._declared == _SINGLE_PRECISION else _ARROW_TYPES.get(kinds)
        if kinds == {datetime} and next(filter(None, cells)).tzinfo:
            kind = pa.timestamp("us", "UTC")
        if kind is not None:
            with suppress(OverflowError, pa.ArrowInvalid):
                return pa.array(cells, kind)
        return pa.array(_each(_text, cells), pa.string())


def joined(parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    """The batches of one column, under a type that holds them all."""
    kinds = {part.type for part in parts} - {pa.null()}
    if kinds == {pa.int64(), pa.float64()}:
        with suppress(pa.ArrowInvalid):
            return pa.chunked_array([part.cast(pa.float64()) for part in parts])
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    return pa.chunked_array([part.cast(kind) for part in parts], kind)


def _each(convert: Any, cells: Sequence[Any]) -> list[Any]:
    return [None if cell is None else convert(cell) for cell in cells]


def _text(cell: Any) -> str | None:
    if isinstance(cell, bytes | bytearray | memoryview):
        return cell.hex()
    return format(cell, "f") if isinstance(cell, Decimal) else cell_text(cell)
