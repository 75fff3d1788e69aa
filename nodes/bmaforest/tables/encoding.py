"""From a user's DataFrame to the matrix that trees read, by a schema."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.tables.schema import Input, Schema, level_key, number_text


@dataclass(frozen=True, eq=False)
class Encoded:
    """x as in `Dataset.x`; which rows had an unseen level or an infinite value in a needed input;
    and the rows with an unseen level, by the input's name."""

    x: Floats
    unseen: Flags
    infinite: Flags
    unseen_by_input: dict[str, Flags]


def encode(schema: Schema, frame: pd.DataFrame, needed: Integers | None = None) -> Encoded:
    """Encode the inputs at the `needed` positions (default: all). The others are left missing."""
    x = np.full((len(frame), len(schema.features)), np.nan)
    infinite = np.zeros(len(frame), dtype=np.bool_)
    unseen = infinite.copy()
    unseen_by_input = {}
    for source in range(len(schema.inputs)) if needed is None else needed:
        column = schema.inputs[source]
        cells = frame[column.name]
        if column.levels:
            x[:, source] = _codes(column, cells)
            unseen_by_input[column.name] = cells.notna().to_numpy() & np.isnan(x[:, source])
            unseen |= unseen_by_input[column.name]
        else:
            x[:, source] = cells.to_numpy(dtype=np.float64, na_value=np.nan)
    infinite |= np.isinf(x).any(axis=1)
    x[np.isinf(x)] = np.nan
    for position, feature in enumerate(schema.features):
        if feature.special_code is not None:
            x[:, position] = is_code = x[:, feature.source] == feature.special_code
            x[is_code, feature.source] = np.nan
    return Encoded(x, unseen, infinite, unseen_by_input)


def _codes(column: Input, cells: pd.Series) -> Floats:
    known = {level_key(level): code for code, level in enumerate(column.levels)}
    known |= {level_key(level): len(column.levels) for level in column.pooled}
    spelt = cells.map(number_text if column.storage == "number" else str, na_action="ignore")
    return spelt.map(level_key, na_action="ignore").map(known).to_numpy(dtype=np.float64)
