"""A score that is in use today, which a model is compared with and never reads."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.tables.cells.values import cell_text, distinct
from bmaforest.tables.schema import Schema, level_key
from bmaforest.tables.table import Table

Kind = Literal["probability", "points", "quantity"]


@dataclass(frozen=True)
class Incumbent:
    """is_reversed: higher values mean fewer events, as a credit score's do.

    special_codes: numbers that stand for no score.
    grades: of a column of text, in order. A row's points are its grade's place among them.
    """

    name: str
    kind: Kind
    is_reversed: bool = False
    special_codes: tuple[float, ...] = ()
    grades: tuple[str, ...] = ()

    def read(self, frame: Table | pd.DataFrame, schema: Schema) -> Floats:
        return self.turned(self.as_written(frame, schema))

    def as_written(self, frame: Table | pd.DataFrame, schema: Schema) -> Floats:
        """By row; NaN where a row or the frame has no score."""
        table = Table.of(frame)
        if (cells := table.column(self.name)) is None:
            return np.full(len(frame), np.nan)
        if self.grades:
            places = {level_key(grade): float(at) for at, grade in enumerate(self.grades, 1)}
            codes, levels = distinct(cells)
            found = [places.get(level_key(cell_text(level) or ""), np.nan) for level in levels]
            return np.array([*found, np.nan])[codes]
        values = table.numbers(cells, schema.decimal)
        is_score = np.isfinite(values) & ~np.isin(values, self.special_codes)
        return np.where(is_score, values, np.nan)

    def turned(self, values: Floats) -> Floats:
        """So that they rise with the event."""
        if not self.is_reversed:
            return values
        return 1 - values if self.kind == "probability" else -values
