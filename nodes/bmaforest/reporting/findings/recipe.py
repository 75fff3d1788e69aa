"""All that is needed to run a training again and to know that it gave the same model."""

import platform
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

import tomli_w

from bmaforest.training.record import TrainingRun
from bmaforest.version import __version__

_DECIDING_PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "torch")


@dataclass(frozen=True)
class Recipe:
    """settings: a TOML file for `--config`, with every setting that this preset reads.
    own_code: the boxes that the user's functions filled, which no command repeats.
    """

    command: str
    settings: str
    facts: Mapping[str, str]
    own_code: tuple[str, ...]


def recipe(run: TrainingRun) -> Recipe:
    settings, origin = run.settings, run.model.origin
    unread = {"execution", *settings.unread_groups}
    facts = {
        "Table": run.source,
        "Seed": str(settings.seed),
        "Data digest": origin.data_digest,
        "Model fingerprint": run.model.fingerprint,
        "MLflow run": origin.mlflow_run_id,
        "Software": _software(),
    }
    # A source without an ending is a description. One with a dash would be read as an option.
    table = run.source if Path(run.source).suffix else "FILE"
    table = f"./{table}" if table.startswith("-") else table
    return Recipe(
        shlex.join(["bmaforest", "train", table, "--config", "settings.toml"]),
        tomli_w.dumps(settings.model_dump(mode="json", exclude=unread, exclude_none=True)),
        {name: fact for name, fact in facts.items() if fact},
        run.fit.own_code,
    )


@cache
def _software() -> str:
    packages = (f"{name} {metadata.version(name)}" for name in _DECIDING_PACKAGES)
    python = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return ", ".join([f"bmaforest {__version__}", *packages, python])
