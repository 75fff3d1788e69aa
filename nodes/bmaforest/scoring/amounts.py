"""The amounts on which a model's profit depends, read from a table or predicted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.model.contents import Contents
from bmaforest.tables.encoder import encode
from bmaforest.tables.schema import Input, Schema
from bmaforest.tables.table import Table


def read_amount(schema: Schema, column: Input, frame: Table | pd.DataFrame) -> Floats:
    """By the training table's conventions. A special code is missing."""
    return encode(replace(schema, inputs=(column,)), frame).x[:, 0]


def amounts_of(model: Contents, frame: Table | pd.DataFrame, x: Floats) -> Floats:
    """(rows, amounts), as they are known when the rows are scored."""
    amounts = model.decisions.amounts if model.decisions else ()
    values = np.empty((len(frame), len(amounts)))
    for position, amount in enumerate(amounts):
        if amount.is_predicted and model.amount_forest is not None:
            values[:, position] = model.amount_forest.predict(x)[:, 0]
        else:
            values[:, position] = read_amount(model.schema, amount.column, frame)
    return values
