"""A table in the types that score code asks for, and the scores that the code should give it."""

import warnings

import numpy as np
import pandas as pd

from bmaforest.errors import DataWarning
from bmaforest.export import enterprise_miner
from bmaforest.export.plan import Plan
from bmaforest.scoring.score_table import score_table
from bmaforest.tables.cells.values import (
    cell_seconds,
    cell_text,
    convert,
    parse_dates,
)
from bmaforest.tables.encoder import encode
from bmaforest.tables.names import Names
from bmaforest.tables.schema import Input, Schema, clock_text
from bmaforest.tables.table import Table

TOLERANCE = 1e-9
# Large predictions are allowed their own rounding error.
RELATIVE_TOLERANCE = 1e-14


def expected_scores(plan: Plan, frame: pd.DataFrame) -> pd.DataFrame:
    """The columns of `plan.scores`, by the model's own arithmetic."""
    model = plan.model
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        encoded = encode(model.schema, frame, model.inputs_needed)
        scores = score_table(model, frame, encoded, plan.reasons)
    if plan.as_enterprise_miner:
        scores = enterprise_miner.converted(model, scores, encoded)
    return scores[list(plan.scores)]


def typed_table(plan: Plan, frame: pd.DataFrame) -> pd.DataFrame:
    """The columns that the code reads, by the model's names: floats, or text ("" if missing)."""
    names, table = Names(frame.columns.tolist()), {}
    for column in (reading.column for reading in plan.readings):
        if column.name not in table:
            cells = frame.iloc[:, names.require(column.name, "the model")]
            table[column.name] = _typed(cells, column, plan.model.schema)
    return pd.DataFrame(table, index=range(len(frame)))


def day_text(days: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(days), "", np.floor(days).astype("M8[D]").astype(str))


def _typed(cells: pd.Series, column: Input, schema: Schema) -> np.ndarray:
    if column.storage == "number":
        return Table.of(cells.to_frame()).numbers(cells, schema.decimal)
    if column.storage == "date":
        return day_text(parse_dates(cells, column.date_order, schema.century_start))
    if column.storage == "time":
        seconds = convert(cells, cell_seconds)
        return np.array(["" if np.isnan(s) else clock_text(s) for s in seconds], dtype=object)
    return np.array([c if isinstance(c, str) else cell_text(c) or "" for c in cells], dtype=object)
