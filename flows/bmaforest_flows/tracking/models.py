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
from mlflow.entities import LoggedModel, LoggedModelOutput
from mlflow.models import Model as Description
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

import bmaforest
from bmaforest.scoring.model import Model
from bmaforest.tables.table import Table
from bmaforest.training.record import TrainingRun
from bmaforest_flows.tracking.runs import Tracker
from bmaforest_flows.tracking.store import store_errors

LOADER = Path(__file__).with_name("bmaforest_pyfunc.py")
SCORING_LIBRARIES = ("mlflow", "numpy", "pandas", "numba", "pydantic", "chardet", "python-calamine")
_TYPES = {"f": "double", "i": "long"}
_PARAMETERS = ParamSchema(
    [ParamSpec("reasons", "long", 0), ParamSpec("accept", "string", [], (-1,))]
)


def log_model(tracker: Tracker, run: TrainingRun, model_file: Path) -> LoggedModel:
    """Afterwards it is `runs:/ID/model`."""
    client = tracker.store.client
    with store_errors(tracker.store.uri), TemporaryDirectory() as scratch:
        params = {"preset": run.settings.preset, "target": run.model.schema.target.name}
        logged = client.create_logged_model(
            tracker.experiment_id, "model", tracker.run_id, params=params
        )
        folder = Path(scratch, "model")
        signature = signature_of(run) if tracker.store.is_unity_catalog else None
        description = Description(run_id=tracker.run_id, model_id=logged.model_id)
        save_pyfunc(model_file, folder, signature or output_signature(run.model), description)
        client.log_model_artifacts(logged.model_id, str(folder))
        client.log_outputs(tracker.run_id, [LoggedModelOutput(logged.model_id, step=0)])
        return client.finalize_logged_model(logged.model_id, "READY")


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
    scores = model.scorer(Table(pd.DataFrame(columns=model.columns_needed))).scores
    scores = scores.drop(columns=list(model.schema.ids), errors="ignore")
    outputs = {name: _TYPES.get(dtype.kind, "string") for name, dtype in scores.dtypes.items()}
    return ModelSignature(None, _optional(outputs), _PARAMETERS)


def signature_of(run: TrainingRun) -> ModelSignature:
    """Every column is optional, since MLflow refuses a null in one that is not."""
    schema = run.model.schema
    scores = run.model.score(run.intake.frame.head(1))
    outputs = {name: _TYPES.get(dtype.kind, "string") for name, dtype in scores.dtypes.items()}
    inputs = {name: outputs[name] for name in schema.ids if name in outputs}
    amounts = run.model.decisions.amounts if run.model.decisions else ()
    read = (*schema.inputs, *(amount.column for amount in amounts if not amount.is_predicted))
    inputs |= {c.name: "double" if c.storage == "number" else "string" for c in read}
    return ModelSignature(_optional(inputs), _optional(outputs), _PARAMETERS)


def _optional(types: Mapping[Any, str]) -> Schema:
    return Schema([ColSpec(kind, str(name), required=False) for name, kind in types.items()])
