"""`bmaforest.compare`: the comparison of presets, without Prefect or MLflow."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bmaforest.errors import DataWarning, InputError
from bmaforest.evaluation.contenders import comparison_settings
from bmaforest.evaluation.preset_comparison import compare_presets
from bmaforest.scoring.model import Model
from bmaforest.training.intake import read_intake
from bmaforest.training.pipeline import local_runner


@dataclass(frozen=True, eq=False)
class Comparison:
    """table: a row for each preset, the most readable first. models: each preset's, by name."""

    recommended: str
    table: pd.DataFrame
    models: Mapping[str, Model]

    @property
    def model(self) -> Model:
        return self.models[self.recommended]

    def __repr__(self) -> str:
        return f"{self.table.round(4)}\nRecommended: {self.recommended}"


def compare(
    frame: pd.DataFrame,
    target: str,
    presets: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
) -> Comparison:
    """Cross-validate the presets, and recommend the most readable one that is near the best.

    Unlike an estimator, it treats the table as `bmaforest compare` does: it leaves out IDs and
    leaks, and sets test rows aside. `settings` is nested as in the TOML file.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError("Give compare a DataFrame. bmaforest.read_table makes one from a file.")
    named = [presets] if isinstance(presets, str) else list(presets)
    chosen = comparison_settings(
        settings or {}, {"target": target, "compare": {"presets": named or None}}
    )
    intake = read_intake(frame, chosen)
    with local_runner(chosen) as runner:
        found = compare_presets(runner, "a DataFrame", intake, chosen)
    for sentence in (*intake.warnings, *found.notes, *found.recommended.run.fit.warnings):
        warnings.warn(sentence, DataWarning, stacklevel=2)
    rows = {
        one.name: {
            "size": one.size,
            "excess_loss": one.excess[0],
            **{f"cv_{key}": value for key, value in one.cross_validated.items() if key != "sse"},
            **{f"test_{key}": value for key, value in (one.test or {}).items() if key != "sse"},
        }
        for one in found.contenders
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("preset")
    return Comparison(
        found.recommended.name, table, {c.name: c.run.model for c in found.contenders}
    )
