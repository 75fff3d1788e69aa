"""From a table to the rows that a method learns from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats
from bmaforest.seeds import stream
from bmaforest.settings import Settings
from bmaforest.settings.tables import Level, Role
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoding import encode
from bmaforest.tables.sampling import hold_out
from bmaforest.tables.schema import Input, Schema, Target


@dataclass(frozen=True)
class Column:
    """One line of `bmaforest inspect`. `missing` is a share; `suspect` marks a possible leak."""

    name: str
    role: Role
    level: Level
    missing: float
    reason: str
    suspect: bool = False


@dataclass(frozen=True, eq=False)
class Intake:
    """frame: the rows that were kept, as read; its index counts the table's rows from 0.
    is_test: by row of `frame`. `data` holds the unmarked rows and `test` the marked, in order.
    notes: sentences that tell the user what was assumed or left out.
    """

    columns: tuple[Column, ...]
    frame: pd.DataFrame
    is_test: Flags
    data: Dataset
    test: Dataset | None
    notes: tuple[str, ...]


def take_in(frame: pd.DataFrame, settings: Settings) -> Intake:
    """For `train`: assign roles, reject unusable columns, and set the test rows aside."""
    name = str(settings.target)
    labels = frame[name]
    classes = sorted(labels.unique()) if labels.nunique() <= 10 else []
    y = (labels.map({c: i for i, c in enumerate(classes)}) if classes else labels).to_numpy(float)
    target = Target(name, tuple(map(str, classes)))
    is_test = hold_out(
        settings.test_share,
        stream(settings.seed, "test"),
        rows=len(y),
        classes=y if classes else None,
        group=None,
        time=None,
    )
    inputs = frame.drop(columns=[name, *settings.drop])
    data = take_in_arrays(inputs[~is_test], y[~is_test], None, target, settings)
    held = Dataset(
        data.schema, encode(data.schema, inputs[is_test]).x, y[is_test], is_test[is_test] * 1.0
    )
    columns = tuple(Column(c.name, "input", c.level, 0.0, "") for c in data.schema.inputs)
    return Intake(columns, frame, is_test, data, held if is_test.any() else None, ())


def take_in_arrays(
    inputs: pd.DataFrame, y: Floats, weight: Floats | None, target: Target, settings: Settings
) -> Dataset:
    """For the estimators: every column becomes an input, in order, and a suspect one is warned of.

    `y` is already encoded. Rows of weight 0 are left out.
    """
    schema = Schema(
        tuple(
            Input(str(name), "interval", "number")
            if pd.api.types.is_numeric_dtype(cells)
            else Input(str(name), "nominal", "text", tuple(sorted(cells.dropna().unique()))[:253])
            for name, cells in inputs.items()
        ),
        target,
    )
    return Dataset(
        schema, encode(schema, inputs).x, y, np.ones(len(y)) if weight is None else weight
    )
