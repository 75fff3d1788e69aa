"""Forests that people have to explain and defend."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bmaforest.errors import DataWarning, InputError
from bmaforest.version import __version__

if TYPE_CHECKING:
    from bmaforest import diagram
    from bmaforest.estimators.bayesian import BayesianForestRegressor
    from bmaforest.estimators.comparison import compare
    from bmaforest.estimators.forests import BMAForestClassifier, BMAForestRegressor
    from bmaforest.runs.by_hand import data_source
    from bmaforest.runs.importing import import_model
    from bmaforest.runs.revision import revise
    from bmaforest.runs.run import Run
    from bmaforest.runs.training import train
    from bmaforest.runs.validation import validate
    from bmaforest.scoring.model import Model, load
    from bmaforest.tables.reading import read_table

__all__ = [
    "BMAForestClassifier",
    "BMAForestRegressor",
    "BayesianForestRegressor",
    "DataWarning",
    "InputError",
    "Model",
    "Run",
    "__version__",
    "compare",
    "data_source",
    "diagram",
    "import_model",
    "load",
    "read_table",
    "revise",
    "train",
    "validate",
]

# Imported on first use, so that `--help` and scoring do not wait for scikit-learn.
_HOMES = {
    "BMAForestClassifier": "bmaforest.estimators.forests",
    "BMAForestRegressor": "bmaforest.estimators.forests",
    "BayesianForestRegressor": "bmaforest.estimators.bayesian",
    "Model": "bmaforest.scoring.model",
    "Run": "bmaforest.runs.run",
    "compare": "bmaforest.estimators.comparison",
    "data_source": "bmaforest.runs.by_hand",
    "import_model": "bmaforest.runs.importing",
    "load": "bmaforest.scoring.model",
    "read_table": "bmaforest.tables.reading",
    "revise": "bmaforest.runs.revision",
    "train": "bmaforest.runs.training",
    "validate": "bmaforest.runs.validation",
}


def __getattr__(name: str) -> Any:
    if name == "diagram":
        return import_module("bmaforest.diagram")
    if name not in _HOMES:
        raise AttributeError(f"module 'bmaforest' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
