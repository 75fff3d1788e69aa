"""The model as users hold it: load, score, explain, save."""

import os
import warnings
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.errors import DataWarning, InputError
from bmaforest.model.contents import Contents
from bmaforest.model.file_format import read_contents, write_contents
from bmaforest.model.importance import split_totals
from bmaforest.scoring.cell_faults import count_faults, describe_faults
from bmaforest.scoring.contributions import contributions, starting_value
from bmaforest.scoring.feed_checks import FeedCheck, FeedFaults
from bmaforest.scoring.score_table import score_table
from bmaforest.tables.encoder import Encoded, Encoder
from bmaforest.tables.schema import number_text


class Model(Contents):
    """A trained forest with its schema. Get one from `load`, or from an estimator's `model_`."""

    def score(self, frame: pd.DataFrame, reasons: int = 0) -> pd.DataFrame:
        """One row of scores for each row of `frame`, with names after Enterprise Miner's.

        `reasons` adds that many for each row: what pushed it most toward the event, or upward.
        Unseen levels and infinite values score as missing. They are counted in a DataWarning, as
        are the signs of a broken feed.
        """
        encoded, feed = self._checked(frame)
        return score_table(self, frame, encoded, reasons, feed)

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The most probable of `classes_`, or the predicted value. `score` gives decisions."""
        if self.schema.target.classes:
            return self.classes_[self.predict_proba(frame).argmax(axis=1)]
        return self.forest.predict(self._encoded(frame).x)[:, 0]

    def predict_proba(self, frame: pd.DataFrame) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        if not self.schema.target.classes:
            raise InputError("This model predicts a quantity, not classes. Use predict.")
        order = np.argsort(_typed(self.schema.target.classes))
        return self.forest.predict(self._encoded(frame).x)[:, order]

    @property
    def classes_(self) -> np.ndarray:
        """Sorted, as in scikit-learn, and numbers or booleans if they all are."""
        return np.sort(_typed(self.schema.target.classes))

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array([column.name for column in self.schema.inputs], dtype=object)

    @property
    def feature_importances_(self) -> Floats:
        """The report's importance of each of `feature_names_in_`, as shares that add up to 1."""
        importance = split_totals(self.forest, self.schema).importance
        return importance / (importance.sum() or 1.0)

    def contributions(
        self, frame: pd.DataFrame, method: Literal["path", "shap"] = "path"
    ) -> pd.DataFrame:
        """Each input's part in each row's score; with `_BASE_` a row adds up to the score.

        "path" is the path attribution behind a forest's reasons, and "shap" is exact TreeSHAP.
        """
        if method not in ("path", "shap"):
            raise InputError(f"The method is 'path' or 'shap', not {method!r:.40}.")
        encoded = self._encoded(frame)
        if method == "shap":
            # Imported here, since it needs numba and scoring does not.
            from bmaforest.scoring.tree_shap import shap_values

            parts, base = shap_values(self.forest, self.schema, encoded.x)
        else:
            parts = contributions(self.forest, self.schema, encoded.x)
            base = starting_value(self.forest)[-1]
        return pd.DataFrame(parts, frame.index, self.feature_names_in_.tolist()).assign(_BASE_=base)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically."""
        write_contents(self, path)

    @cached_property
    def encoder(self) -> Encoder:
        """Turns a frame into the matrix that `forest` reads. It needs only the inputs in use."""
        return Encoder(self.schema, self.inputs_needed)

    @cached_property
    def feed_check(self) -> FeedCheck:
        return FeedCheck(self)

    def _checked(self, frame: pd.DataFrame) -> tuple[Encoded, FeedFaults]:
        encoded = self.encoder(frame)
        feed = self.feed_check(encoded)
        faults = describe_faults(*count_faults(encoded)) + self.feed_check.describe(feed.counts())
        if faults:
            warnings.warn(" ".join(faults), DataWarning, stacklevel=3)
        return encoded, feed

    def _encoded(self, frame: pd.DataFrame) -> Encoded:
        return self._checked(frame)[0]

    def __repr__(self) -> str:
        return (
            f"<bmaforest model of {self.schema.target.name}: preset {self.origin.preset}, "
            f"{len(self.forest.trees)} trees on {len(self.inputs_used)} inputs>"
        )


def _typed(classes: tuple[str, ...]) -> np.ndarray:
    """A model keeps its classes as text, in which 1 and True are spelt in one way each."""
    if set(classes) == {"False", "True"}:
        return np.equal(classes, "True")
    with suppress(ValueError):
        if all(number_text(float(label)) == label for label in classes):
            return np.asarray(pd.to_numeric(list(classes)))
    return np.array(classes, dtype=object)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a `model.bmaf` file."""
    stored = read_contents(path)
    return Model(*(getattr(stored, part.name) for part in fields(stored)))
