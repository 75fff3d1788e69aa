"""The statistics that the report shows: their names for people, their range and their spelling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bmaforest.reporting.pages import formats
from bmaforest.tables.schema import Target


@dataclass(frozen=True)
class Measure:
    key: str
    label: str
    higher_is_better: bool
    spell: Callable[[float], str]
    least: float = 0.0
    most: float = math.inf

    def spell_change(self, change: float, figure: float) -> str:
        """With a sign, and as precise as the figure that changed."""
        has_any_size = self.spell is formats.number
        return formats.signed(
            formats.number(change, figure) if has_any_size else self.spell(change)
        )


_FOUR_PLACES = partial(formats.fixed, places=4)
CLASS_MEASURES = (
    Measure("auc", "ROC index", True, formats.fixed, most=1),
    Measure("gini", "Gini", True, formats.fixed, -1, 1),
    Measure("ks", "KS", True, formats.fixed, most=1),
    Measure("misclassification", "Misclassification", False, formats.percent, most=1),
    Measure("ase", "ASE", False, _FOUR_PLACES),
    Measure("log_loss", "Log loss", False, _FOUR_PLACES),
    Measure("lift", "Lift, top 10%", True, partial(formats.fixed, places=2), most=10),
)
INTERVAL_MEASURES = (
    Measure("rmse", "RMSE", False, formats.number),
    Measure("mae", "MAE", False, formats.number),
    Measure("r2", "R²", True, formats.fixed, -math.inf, 1),
    Measure("ase", "ASE", False, formats.number),
)


def measures(target: Target) -> tuple[Measure, ...]:
    """The first is the headline."""
    return CLASS_MEASURES if target.classes else INTERVAL_MEASURES


def deciding_measures(target: Target) -> tuple[Measure, ...]:
    """Those that settle which model is better: for classes, both ranking and accuracy."""
    keys = ("auc", "ase") if target.classes else ("rmse",)
    return tuple(measure for measure in measures(target) if measure.key in keys)
