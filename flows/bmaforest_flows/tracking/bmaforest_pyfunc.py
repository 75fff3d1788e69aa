"""MLflow's way into a logged model. A copy is stored with each, beside a copy of the library.

A later library may load that copy, so only public names are imported at the top.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from pandas.api.types import is_list_like

from bmaforest import InputError, Model, load


class ServedModel:
    def __init__(self, model: Model) -> None:
        self._model = model

    def get_raw_model(self) -> Model:
        return self._model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """The columns of `bmaforest score`, for a table, a list of rows, columns or one row.

        `params` may hold `reasons` and `accept`, as `Model.score` takes them.
        """
        frame = model_input if hasattr(model_input, "columns") else _table(model_input)
        params = params or {}
        with _as_bad_request():
            reasons, accept = params.get("reasons", 0), params.get("accept", ())
            scores = self._model.score(frame, reasons, accept=accept)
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


@contextmanager
def _as_bad_request() -> Iterator[None]:
    """The server passes on the message of its own errors alone."""
    try:
        yield
    except InputError as error:
        raise MlflowException.invalid_parameter_value(str(error)) from error


def _read_csv(model: Model, csv_input: IO[str] | str, schema: object = None) -> pd.DataFrame:
    """A request, read as `bmaforest score` reads a file."""
    from bmaforest.settings.tables import ReadingSettings
    from bmaforest.tables.reading import table_source

    with _as_bad_request(), TemporaryDirectory() as folder:
        path, reading = csv_input, ReadingSettings()
        if not isinstance(path, str):
            (file := Path(folder, "request.csv")).write_bytes(path.read().encode())
            path, reading = str(file), ReadingSettings(encoding="utf-8")
        names = [*model.columns_needed, *model.schema.ids]
        chunks = list(table_source(path, reading).stream(model.schema, names))
    frame = pd.concat(chunk.frame for chunk in chunks)
    coded = dict.fromkeys(frame.select_dtypes("category"), object)
    return chunks[-1].with_frame(frame.astype(coded)).for_user()


def _load_pyfunc(path: str) -> ServedModel:
    model = load(path)
    # MLflow's server would turn a level called NA into a missing value, and the ID 007 into 7,
    # before any model sees them. It has no setting for that, and a process serves one model.
    server: Any = sys.modules.get("mlflow.pyfunc.scoring_server")
    if server is not None:
        server.parse_csv_input = partial(_read_csv, model)
    return ServedModel(model)
