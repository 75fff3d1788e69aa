"""What training saw of the columns that scoring reads and that are no inputs.

They feed a derived column, a rule or a profit, where a broken feed would not show by itself.
"""

from dataclasses import replace
from itertools import compress
from typing import TypeVar

import numpy as np

from bmaforest.expressions import Texts
from bmaforest.model.baseline import COMMON_SHARE, RawColumn
from bmaforest.model.contents import Contents
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.derived import values_of
from bmaforest.tables.encoder import encode
from bmaforest.tables.schema import Input, Schema, level_key
from bmaforest.tables.table import Table
from bmaforest.training.baseline import freeze_inputs

AnyModel = TypeVar("AnyModel", bound=Contents)
_COMMON_ROWS = 10


def with_raw_baseline(model: AnyModel, table: Table) -> AnyModel:
    """The model, knowing those of these columns that it did not know before."""
    if (baseline := model.baseline) is None:
        return model
    schema = model.schema
    amounts = (amount.column for amount in (model.decisions.amounts if model.decisions else ()))
    readable = {one.name: one for one in (*amounts, *schema.derived.sources)}
    known = {one.name for one in (*schema.inputs, *(raw.column for raw in baseline.raw_columns))}
    names = [name for name in model.columns_needed if name not in known]
    if not names:
        return model
    columns = tuple(_with_common_levels(readable[name], schema, table) for name in names)
    own = Schema(columns, schema.target, decimal=schema.decimal, century_start=schema.century_start)
    encoded, rows = encode(own, table), len(table)
    for at, column in enumerate(columns):
        # A rare level is no gap, even in a column that has no common one.
        if column.storage == "text":
            encoded.x[encoded.unseen_by_input[column.name], at] = len(column.levels)
    bins = freeze_inputs(Dataset(own, encoded.x, np.zeros(rows), np.ones(rows)), range(len(names)))
    added = map(RawColumn, columns, bins)
    return replace(model, baseline=replace(baseline, raw_columns=(*baseline.raw_columns, *added)))


def _with_common_levels(column: Input, schema: Schema, table: Table) -> Input:
    """A rare one may be a person's name, and is not stored."""
    if column.storage != "text":
        return column
    texts = values_of(schema, table, [column.name])[column.name]
    assert isinstance(texts, Texts)
    counts = np.bincount(texts.codes[texts.codes >= 0], minlength=len(texts.values))
    is_common = counts >= max(_COMMON_ROWS, COMMON_SHARE * len(table))
    levels = tuple(sorted({level_key(text) for text in compress(texts.values, is_common)}))
    return replace(column, levels=levels, has_others=bool(levels))
