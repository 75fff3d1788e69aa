"""A table in the types that score code asks for, and the scores that the code should give it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bmaforest.export import enterprise_miner
from bmaforest.export.plan import Plan
from bmaforest.scoring.score_table import evaluated, given_values
from bmaforest.tables.cell_reader import CellReader
from bmaforest.tables.cells.values import cell_text
from bmaforest.tables.encoder import encode
from bmaforest.tables.names import Names
from bmaforest.tables.schema import Input, Schema, clock_text
from bmaforest.tables.table import Table

TOLERANCE = 1e-9
# Large predictions are allowed their own rounding error.
RELATIVE_TOLERANCE = 1e-14


def expected_scores(plan: Plan, table: Table) -> pd.DataFrame:
    """The columns of `plan.scores`, by the model's own arithmetic."""
    model = plan.model
    encoded = encode(model.schema, table, model.inputs_needed)
    given = given_values(plan.program, table, encoded)
    given[enterprise_miner.WARNING.name] = lambda: enterprise_miner.warnings(model, encoded)
    return pd.DataFrame(evaluated(plan.program, given, len(table), plan.scores))


def typed_table(plan: Plan, table: Table) -> pd.DataFrame:
    """The columns that the code reads, by the model's names: floats, or text ("" if missing)."""
    names, typed = Names(table.frame.columns.tolist()), {}
    for column in (cell.column for cell in plan.cells):
        if column.name not in typed:
            cells = table.frame.iloc[:, names.require(column.name, "the model")]
            typed[column.name] = _typed(table, cells, column, plan.model.schema)
    return pd.DataFrame(typed, index=range(len(table)))


def day_text(days: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(days), "", np.floor(days).astype("M8[D]").astype(str))


def _typed(table: Table, cells: pd.Series, column: Input, schema: Schema) -> np.ndarray:
    if column.storage == "text":
        texts = [cell if isinstance(cell, str) else cell_text(cell) or "" for cell in cells]
        return np.array(texts, dtype=object)
    bare = replace(column, levels=(), pooled=(), has_others=False)
    values = CellReader(schema, [bare])(table)[:, 0]
    if column.storage == "date":
        return day_text(values)
    if column.storage == "time":
        return np.array(["" if np.isnan(it) else clock_text(it) for it in values], dtype=object)
    return values
