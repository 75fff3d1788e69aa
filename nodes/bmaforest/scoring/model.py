"""The model as users hold it: load, score, explain, save."""

import os
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.errors import DataWarning, InputError
from bmaforest.model.contents import Contents
from bmaforest.model.description import card_table, size_in_words, weight_table
from bmaforest.model.file_format import read_contents, write_contents
from bmaforest.model.importance import split_totals
from bmaforest.scoring.chunks import Scorer
from bmaforest.scoring.contributions import contributions, starting_value
from bmaforest.scoring.feed_checks import FeedCounts
from bmaforest.tables.encoder import Encoded, Encoder
from bmaforest.tables.schema import number_text
from bmaforest.tables.table import Table

# A DataFrame of pandas or of polars. Its columns are matched by name.
Frame: TypeAlias = pd.DataFrame | Any


class Model(Contents):
    """A trained forest with its schema. Get one from `load`, or from an estimator's `model_`."""

    def score(
        self, frame: Frame, reasons: int = 0, *, accept: Collection[str] = ()
    ) -> pd.DataFrame:
        """One row of scores for each row of `frame`, with names after Enterprise Miner's.

        `reasons` adds that many for each row: what pushed it most toward the event, or upward.
        An input that is clearly broken in most rows is an InputError, unless `accept` names it.
        Lesser faults, such as a few unseen levels, are counted in a DataWarning.
        """
        chunk = self.scorer(Table.of(frame), reasons)
        accepted = [accept] if isinstance(accept, str) else accept
        self.scorer.refuse_broken(chunk.counts, accepted, "accept=[{!r}]")
        self._warn(chunk.counts, stacklevel=3)
        return chunk.scores

    def predict(self, frame: Frame) -> np.ndarray:
        """The most probable of `classes_`, or the predicted value. `score` gives decisions."""
        if self.schema.target.classes:
            return self.classes_[self.predict_proba(frame).argmax(axis=1)]
        return self.forest.predict(self._encoded(frame).x)[:, 0]

    def predict_proba(self, frame: Frame) -> Floats:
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

    def contributions(self, frame: Frame, method: Literal["path", "shap"] = "path") -> pd.DataFrame:
        """Each input's part in each row's score; with `_BASE_` a row adds up to the score.

        "path" is the path attribution behind a forest's reasons, and "shap" is exact TreeSHAP.
        """
        if method not in ("path", "shap"):
            raise InputError(f"The method is 'path' or 'shap', not {method!r:.40}.")
        if self.schema.derived.formula:
            raise InputError("This model is a formula, whose score has no part for each input.")
        encoded = self._encoded(table := Table.of(frame))
        if method == "shap":
            # Imported here, since it needs numba and scoring does not.
            from bmaforest.scoring.tree_shap import shap_values

            parts, base = shap_values(self.forest, self.schema, encoded.x)
        else:
            parts = contributions(self.forest, self.schema, encoded.x)
            base = starting_value(self.forest)[-1]
        return pd.DataFrame(parts, table.frame.index, self.feature_names_in_.tolist()).assign(
            _BASE_=base
        )

    def explain(self, frame: Frame) -> Any:
        """Exact SHAP values as a `shap.Explanation`, which shap's plots take."""
        try:
            shap = import_module("shap")
        except ImportError as error:
            raise InputError("SHAP's plots need the package shap: pip install shap") from error
        table, inputs = Table.of(frame), self.schema.inputs
        parts = self.contributions(table, "shap")
        numbers = self.encoder(table).x[:, : len(inputs)]
        shown = numbers.astype(object)
        for at, column in enumerate(inputs):
            if (cells := table.column(column.name)) is not None:
                shown[:, at] = cells.astype(object).where(cells.notna(), "missing")
        return shap.Explanation(
            parts.iloc[:, :-1].to_numpy(),
            parts.iloc[:, -1].to_numpy(),
            # A plot colours its points by the numbers here, and leaves text grey.
            data=np.where([one.storage == "text" for one in inputs], shown, numbers),
            display_data=shown,
            feature_names=[column.name for column in inputs],
        )

    def card_table(self) -> pd.DataFrame:
        """A scorecard's rows, as in `scorecard.csv`."""
        return card_table(self)

    def weight_table(self) -> pd.DataFrame:
        """Each tree's weight, size and inputs. Trees are numbered from 1."""
        return weight_table(self)

    def draw_tree(self, number: int | None = None) -> Any:
        """A picture that a notebook shows, and that can `save` itself. Default: the heaviest."""
        return _notebook().tree_picture(self, number)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, atomically."""
        write_contents(self, path)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self)

    @property
    def encoder(self) -> Encoder:
        """Turns a frame into the matrix that `forest` reads. It needs only the inputs in use."""
        return self.scorer.encoder

    def _encoded(self, frame: Frame) -> Encoded:
        (table := Table.of(frame)).refuse_short_lines()
        encoded = self.encoder(table)
        self._warn(self.scorer.check(encoded).counts(), stacklevel=4)
        return encoded

    def _warn(self, counts: FeedCounts, stacklevel: int) -> None:
        if faults := self.scorer.warnings(counts):
            warnings.warn(" ".join(faults), DataWarning, stacklevel=stacklevel)

    def __repr__(self) -> str:
        name, preset = self.schema.target.name, self.origin.preset
        return f"<bmaforest model of {name}: preset {preset}, {size_in_words(self)}>"

    def _repr_html_(self) -> str:
        return str(_notebook().model_view(self))


def _notebook() -> Any:
    """Found by name, so that loading and scoring import nothing of the report."""
    return import_module("bmaforest.reporting.notebook")


def _typed(classes: tuple[str, ...]) -> np.ndarray:
    """A model keeps its classes as text, in which 1 and True are spelt in one way each."""
    if set(classes) == {"False", "True"}:
        return np.equal(classes, "True")
    with suppress(ValueError):
        if all(number_text(float(label)) == label for label in classes):
            return np.asarray(pd.to_numeric(list(classes)))
    return np.array(classes, dtype=object)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a `model.bmaf` file, or a model in MLflow by its URI.

    The URIs are `runs:/ID`, `models:/NAME@ALIAS` and `models:/NAME/VERSION`. They are looked up in
    MLFLOW_TRACKING_URI, or else in ./mlruns. The code that was logged with a model is never run.
    """
    if (uri := os.fspath(path)).startswith(("runs:/", "models:/")):
        # Found by name, since the library itself needs neither MLflow nor the flows.
        fetched: Model = import_module("bmaforest_flows.tracking.model_uris").fetch_model(uri)
        return fetched
    stored = read_contents(Path(path).expanduser())
    return Model(**{part.name: getattr(stored, part.name) for part in fields(stored)})
