"""MLflow's way into a logged model. A copy is stored with each, beside a copy of the library."""

from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from bmaforest.errors import InputError
from bmaforest.model.scorer import Model, load


class Scorer:
    def __init__(self, model: Model) -> None:
        self._model = model

    def get_raw_model(self) -> Model:
        return self._model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """The columns of `bmaforest score`, for a table, a list of rows, columns or one row."""
        is_one_row = isinstance(model_input, dict) and all(
            getattr(value, "ndim", isinstance(value, list)) == 0 for value in model_input.values()
        )
        if is_one_row:
            model_input = {
                name: [value.item() if hasattr(value, "item") else value]
                for name, value in model_input.items()
            }
        frame = model_input if isinstance(model_input, pd.DataFrame) else pd.DataFrame(model_input)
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


def _load_pyfunc(path: str) -> Scorer:
    return Scorer(load(path))
