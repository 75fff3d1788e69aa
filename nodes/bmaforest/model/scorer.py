"""The model as users hold it: load, score, explain, save."""

import os

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.model import columns
from bmaforest.model.contents import Contents
from bmaforest.model.contributions import contributions, starting_value
from bmaforest.model.file_format import read_contents, write_contents
from bmaforest.tables.encoding import encode


class Model(Contents):
    """A trained forest with its schema. Get one from `load`, or from an estimator's `model_`."""

    def score(self, frame: pd.DataFrame, reasons: int = 0) -> pd.DataFrame:
        """One row of scores for each row of `frame`, under Enterprise Miner's names."""
        target = self.schema.target
        x = encode(self.schema, frame, self.inputs_used).x
        predicted = self.forest.predict(x)
        scores = dict(zip(columns.prediction_columns(target), predicted.T, strict=True))
        if target.classes:
            chosen = np.array(target.classes, dtype=object)[predicted.argmax(axis=1)]
            scores[columns.class_column(target)] = chosen
            scores[columns.EVENT_PROBABILITY] = predicted[:, -1]
            scores[columns.CLASSIFICATION] = chosen
        return pd.DataFrame(scores, index=frame.index)

    def contributions(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each input's part in each row's score; with `_BASE_` a row adds up to the score."""
        x = encode(self.schema, frame, self.inputs_used).x
        parts: Floats = contributions(self.forest, self.schema, x)
        names = [column.name for column in self.schema.inputs]
        table = pd.DataFrame(parts, index=frame.index, columns=names)
        return table.assign(_BASE_=starting_value(self.forest)[-1])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically."""
        write_contents(self, path)

    def __repr__(self) -> str:
        return (
            f"<bmaforest model of {self.schema.target.name}: preset {self.origin.preset}, "
            f"{len(self.forest.trees)} trees on {len(self.inputs_used)} inputs>"
        )


def load(path: str | os.PathLike[str]) -> Model:
    """Open a `model.bmaf` file."""
    stored = read_contents(path)
    return Model(stored.schema, stored.forest, stored.origin, stored.baseline, stored.posterior)
