"""The column of `--time`: each row's time, the first that tests, and the blocks that tune."""

from dataclasses import dataclass

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.settings.tables import DateOrder
from bmaforest.tables.cells.dates import AmbiguousDate, order_evidence, parse_date
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.cells.typed_table import TypedTable
from bmaforest.tables.cells.values import bad_cell, cell_text, distinct, parse_dates, texts_among
from bmaforest.tables.names import quoted

# Bags and folds hold out runs of periods, so that neither a month nor a trend is learnt by heart.
_BLOCKS = 8
_MONTHS_TO_ROUND = 6


@dataclass(frozen=True, eq=False)
class Times:
    """values: by row, days since 1970 if `are_dates`, else the column's own numbers."""

    table: TypedTable
    position: int
    values: Floats
    are_dates: bool

    @property
    def name(self) -> str:
        return self.table.names.names[self.position]

    def span(self, rows: Flags) -> str:
        """From the first to the last of these rows, as the table spells them."""
        at = np.flatnonzero(rows)
        ends = at[self.values[at].argmin()], at[self.values[at].argmax()]
        cells = self.table.cells(self.position)
        return " to ".join(dict.fromkeys(str(cell_text(cells.iloc[end])) for end in ends))

    def from_period(self, first: str, rows: Flags) -> Flags:
        """Those of the rows that are as late as the setting `test_from`, or later."""
        later = rows & (self.values >= self._value(first, rows))
        if not later.any() or len(np.unique(self.values[rows & ~later])) < 2:
            fault = "fewer than two periods to learn from" if later.any() else "no row to test"
            raise InputError(
                f"--test-from {quoted(first)} leaves {fault}: {quoted(self.name)} runs from "
                f"{self.span(rows)}. Choose a time in between."
            )
        return later

    def blocks(self, rows: Flags) -> Integers:
        """A number from 0 for each run of whole periods among these rows, in the order of time."""
        time = self.values[rows]
        if self.are_dates and len(np.unique(months(time))) >= _MONTHS_TO_ROUND:
            time = months(time).astype(np.float64)
        _, period, sizes = np.unique(time, return_inverse=True, return_counts=True)
        if len(sizes) > _BLOCKS:
            middle = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
            period = np.unique(np.floor(_BLOCKS * middle), return_inverse=True)[1][period]
        blocks = np.zeros(len(rows), dtype=np.intp)
        blocks[rows] = period
        return blocks

    def _value(self, text: str, rows: Flags) -> float:
        value = parse_number(text, ".")
        if self.are_dates:
            try:
                spelt = f"{text.strip()}-01" if value in range(1000, 3000) else text
                value = parse_date(spelt, self._date_order(), self.table.century_start)
            except AmbiguousDate:
                value = None
        if value is None or not np.isfinite(value):
            like = "a date such as 2024-01-31" if self.are_dates else "a number"
            raise InputError(
                f"--test-from {quoted(text)} is not a time of column {quoted(self.name)}, which "
                f"runs from {self.span(rows)}. Write {like}."
            )
        return value

    def _date_order(self) -> DateOrder | None:
        stated = self.table.kinds[self.position].date_order
        return stated or order_evidence(texts_among(distinct(self.table.cells(self.position))[1]))


def read_times(table: TypedTable, position: int, rows: Flags) -> Times:
    """Each of the marked rows must have one."""
    kind, cells, time = table.kinds[position], table.cells(position), table.values[:, position]
    if kind.fault is not None:
        raise InputError(kind.fault)
    if kind.storage == "text":
        time = parse_dates(cells, None, table.century_start)
    if (unknown := rows & np.isnan(time)).any():
        raise bad_cell(cells, int(unknown.argmax()), "is no time. With --time, each row needs one.")
    return Times(table, position, time, kind.storage in ("date", "text"))


def months(days: Floats) -> Integers:
    """Months since January 1970."""
    return np.floor(days).astype("datetime64[D]").astype("datetime64[M]").astype(np.intp)
