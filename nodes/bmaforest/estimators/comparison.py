"""`bmaforest.compare`: the comparison of presets, without Prefect or MLflow."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from markupsafe import Markup

from bmaforest.errors import DataWarning
from bmaforest.evaluation.contenders import comparison_settings
from bmaforest.evaluation.preset_comparison import compare_presets
from bmaforest.reporting.notebook import comparison_view
from bmaforest.reporting.preset_section import loss_against_size
from bmaforest.runs.arguments import SettingsLike, TableLike, given_settings
from bmaforest.runs.training import prepare
from bmaforest.scoring.model import Model
from bmaforest.settings.presets import PresetName
from bmaforest.training.pipeline import local_runner


@dataclass(frozen=True, eq=False)
class Comparison:
    """table: a row for each preset, the most readable first. models: each preset's, by name."""

    recommended: str
    table: pd.DataFrame
    models: Mapping[str, Model]
    _chart: Markup

    @property
    def model(self) -> Model:
        return self.models[self.recommended]

    def __repr__(self) -> str:
        return f"{self.table.round(4)}\nRecommended: {self.recommended}"

    def _repr_html_(self) -> str:
        return comparison_view(self.table, self.recommended, self._chart)


def compare(
    frame: TableLike,
    target: str,
    presets: Sequence[PresetName] = (),
    settings: SettingsLike = None,
) -> Comparison:
    """Cross-validate the presets, and recommend the most readable one that is near the best.

    Unlike an estimator, it treats the table as `bmaforest compare` does: it leaves out IDs and
    leaks, and sets test rows aside. `settings` is nested as in the TOML file.
    """
    named = [presets] if isinstance(presets, str) else list(presets)
    chosen = comparison_settings(
        given_settings(settings), {"target": target, "compare": {"presets": named or None}}
    )
    prepared = prepare(frame, chosen, check=lambda *_: None)
    intake = prepared.intake
    with local_runner(chosen) as runner:
        found = compare_presets(runner, prepared.source, intake, chosen)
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
        found.recommended.name,
        table,
        {c.name: c.run.model for c in found.contenders},
        loss_against_size(found),
    )
