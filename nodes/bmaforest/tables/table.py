"""Rows, together with what reading them showed of their file."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.phrases import listed
from bmaforest.settings.tables import CENTURY_START, DateOrder, DecimalMark, ReadingSettings
from bmaforest.tables.cells.values import parse_numbers
from bmaforest.tables.names import find_column
from bmaforest.tables.schema import StoredAs

_ATTRS_KEY = "bmaforest"


@dataclass(frozen=True)
class FileFacts:
    """What a table's cells no longer show. A frame that the user made has the defaults."""

    from_file: bool = False
    notes: tuple[str, ...] = ()
    # Lines with too few fields. Their rows are there, with every cell missing.
    short_lines: tuple[int, ...] = ()
    decimal: DecimalMark | None = None
    century_start: int | None = None
    date_orders: Mapping[str, DateOrder] = field(default_factory=dict)
    percent_columns: tuple[str, ...] = ()
    # A bare NA among quoted text, as R writes it, was read as missing.
    bare_na: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)
    stored_as: Mapping[str, StoredAs] = field(default_factory=dict)

    def as_stated(self, reading: ReadingSettings, dates: Collection[str] = ()) -> "FileFacts":
        """With what the user said of the file, which overrides what a model learnt of its own."""
        facts = replace(self, from_file=True, decimal=reading.decimal or self.decimal)
        if reading.century_start != CENTURY_START:
            facts = replace(facts, century_start=reading.century_start)
        if reading.date_order is not None and dates:
            facts = replace(facts, date_orders=dict.fromkeys(dates, reading.date_order))
        return facts


@dataclass(frozen=True, eq=False)
class Table:
    """Pass this on, and not its frame: text such as 1,5 cannot be read without the facts."""

    frame: pd.DataFrame
    facts: FileFacts = field(default_factory=FileFacts)

    @classmethod
    def of(cls, data: object) -> "Table":
        """What a user handed over: a pandas frame, from `read_table` or not, or a polars one."""
        if isinstance(data, Table):
            return data
        if isinstance(data, pd.DataFrame):
            kept = data.attrs.get(_ATTRS_KEY, {})
            known = {it.name: kept[it.name] for it in fields(FileFacts) if it.name in kept}
            return cls(data, FileFacts(**known))
        if hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
            return cls(pa.table(data).to_pandas(date_as_object=False))
        raise InputError(
            f"Expected a pandas or polars DataFrame, not {type(data).__name__}. "
            "bmaforest.read_table makes one from a file."
        )

    def __len__(self) -> int:
        return len(self.frame)

    def with_frame(self, frame: pd.DataFrame) -> "Table":
        """Other rows or columns of the same file."""
        return Table(frame, self.facts)

    def take(self, rows: Flags | Integers) -> "Table":
        return self.with_frame(self.frame.iloc[rows])

    def column(self, name: str) -> pd.Series | None:
        """The column of this name in any letter case."""
        return find_column(self.frame, name)

    def numbers(self, cells: pd.Series, trained: DecimalMark = ".") -> Floats:
        """One of its columns as numbers. `trained` is the mark to use if the file showed none."""
        return parse_numbers(cells, self.facts.decimal or trained)

    def refuse_short_lines(self) -> None:
        """A row whose cells are all in doubt must not be scored as if they were missing."""
        if (lines := self.facts.short_lines) and self.frame.isna().all(axis=1).any():
            raise InputError(
                f"The file has too few fields on {listed([f'line {it}' for it in lines], 8)}, "
                "so what is there cannot be scored. Mend the file, or drop the empty rows."
            )

    def for_user(self) -> pd.DataFrame:
        """The frame with its facts in `attrs`, as plain values that pandas can save."""
        frame = self.frame.copy(deep=False)
        frame.attrs[_ATTRS_KEY] = _NotCopied(vars(self.facts))
        return frame


class _NotCopied(dict[str, Any]):
    def __deepcopy__(self, memo: object) -> "_NotCopied":
        """pandas would copy every label for each column that is taken."""
        return self
