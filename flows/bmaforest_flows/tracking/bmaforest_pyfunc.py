"""MLflow's way into a logged model. A copy is stored with each, beside a copy of the library."""

from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from pandas.api.types import is_list_like

from bmaforest.errors import InputError
from bmaforest.scoring.model import Model, load


class Scorer:
    def __init__(self, model: Model) -> None:
        self._model = model

    def get_raw_model(self) -> Model:
        return self._model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """The columns of `bmaforest score`, for a table, a list of rows, columns or one row."""
        frame = model_input if isinstance(model_input, pd.DataFrame) else _table(model_input)
        try:
            scores = self._model.score(frame)
        except InputError as error:
            # The server passes on the message of its own errors alone.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        # JSON has no NaN, and an ID may be missing.
        gappy = scores.columns[scores.isna().any()]
        for name in gappy:
            scores[name] = scores[name].astype(object).where(scores[name].notna(), None)
        return scores


def _table(request: Any) -> pd.DataFrame:
    cells = _unwrapped(request)
    is_one_row = isinstance(cells, dict) and not any(map(is_list_like, cells.values()))
    return pd.DataFrame([cells] if is_one_row else cells)


def _unwrapped(value: Any) -> Any:
    """The server puts each JSON value in an array of its own, even a null inside a column."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: _unwrapped(item) for name, item in value.items()}
    return [_unwrapped(item) for item in value] if isinstance(value, list) else value


def _load_pyfunc(path: str) -> Scorer:
    return Scorer(load(path))
