"""Logging a model as a pyfunc that needs no pickle, and no installed bmaforest.

Its signature names inputs only where the registry demands that: MLflow then refuses whole numbers
and nulls that the model reads well.
"""

import shutil
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from mlflow import pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model as Description
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

import bmaforest
from bmaforest.scoring.model import Model
from bmaforest.scoring.stages import output_columns
from bmaforest_flows.tracking.runs import FINGERPRINT_TAG, Tracker
from bmaforest_flows.tracking.store import Store, store_errors

LOADER = Path(__file__).with_name("bmaforest_pyfunc.py")
SCORING_LIBRARIES = ("mlflow", "numpy", "pandas", "numba", "pydantic", "chardet", "python-calamine")
_ID_TYPES = {"f": "double", "i": "long"}
_SCORE_TYPES = {"number": "double", "whole": "long", "text": "string"}
_PARAMETERS = ParamSchema(
    [ParamSpec("reasons", "long", 0), ParamSpec("accept", "string", [], (-1,))]
)


def log_model(
    tracker: Tracker, model: Model, model_file: Path, rows: pd.DataFrame | None = None
) -> str:
    """Returns the logged model's id. It is then also `runs:/ID/model`."""
    tracker.set_tags({FINGERPRINT_TAG: model.fingerprint})
    client = tracker.store.client
    with store_errors(tracker.store.uri), TemporaryDirectory() as scratch:
        params = {"preset": model.origin.preset, "target": model.schema.target.name}
        logged = client.create_logged_model(
            tracker.experiment_id, "model", tracker.run_id, params=params
        )
        folder = Path(scratch, "model")
        needs_inputs = tracker.store.is_unity_catalog
        signature = signature_of(model, rows) if needs_inputs else output_signature(model)
        description = Description(run_id=tracker.run_id, model_id=logged.model_id)
        save_pyfunc(model_file, folder, signature, description)
        client.log_model_artifacts(logged.model_id, str(folder))
        client.log_outputs(tracker.run_id, [LoggedModelOutput(logged.model_id, step=0)])
        client.finalize_logged_model(logged.model_id, "READY")
    return str(logged.model_id)


def logged_model_of(store: Store, model: Model) -> str | None:
    """The id under which the run that trained this model logged it, if that run is here."""
    run = store.find_run(model.origin.mlflow_run_id)
    if run is None or run.data.tags.get(FINGERPRINT_TAG) != model.fingerprint:
        return None
    outputs = run.outputs.model_outputs if run.outputs else []
    return next((str(logged.model_id) for logged in outputs), None)


def save_pyfunc(
    model_file: Path,
    folder: Path,
    signature: ModelSignature,
    description: Description | None = None,
) -> None:
    with TemporaryDirectory() as scratch:
        library = shutil.copytree(
            Path(bmaforest.__file__).parent,
            Path(scratch, "bmaforest"),
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        pyfunc.save_model(
            str(folder),
            loader_module=LOADER.stem,
            data_path=str(model_file),
            code_paths=[str(library), str(LOADER)],
            pip_requirements=[f"{name}=={version(name)}" for name in SCORING_LIBRARIES],
            signature=signature,
            mlflow_model=description or Description(),
        )


def output_signature(model: Model) -> ModelSignature:
    """Without it Spark would return the first column alone: the probability of no event."""
    return ModelSignature(None, _optional(_outputs(model)), _PARAMETERS)


def signature_of(model: Model, rows: pd.DataFrame | None) -> ModelSignature:
    """Every column is optional, since MLflow refuses a null in one that is not.

    A model does not keep the types of its IDs, so they pass through only if `rows` shows them.
    """
    dtypes = {} if rows is None else dict(rows.dtypes)
    ids = {n: _ID_TYPES.get(dtypes[n].kind, "string") for n in model.schema.ids if n in dtypes}
    amounts = model.decisions.amounts if model.decisions else ()
    read = [one.column for one in amounts if one.column.name in model.columns_needed]
    read += model.schema.raw_columns
    inputs = {one.name: "double" if one.storage == "number" else "string" for one in read}
    return ModelSignature(_optional(ids | inputs), _optional(ids | _outputs(model)), _PARAMETERS)


def _outputs(model: Model) -> dict[str, str]:
    return {name: _SCORE_TYPES[kind] for name, kind in output_columns(model).items()}


def _optional(types: Mapping[Any, str]) -> Schema:
    return Schema([ColSpec(kind, str(name), required=False) for name, kind in types.items()])
