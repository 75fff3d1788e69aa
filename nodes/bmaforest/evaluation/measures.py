"""The statistics by which models are compared: their names for people, and their ranges."""

import math
from dataclasses import dataclass

from bmaforest.tables.schema import Target

# Points put rows in order, and say nothing of their probabilities.
OF_RANKING = ("auc", "gini", "ks", "lift")


@dataclass(frozen=True)
class Measure:
    """places: the decimals that are worth showing; None for a figure in the target's own units."""

    key: str
    label: str
    higher_is_better: bool
    places: int | None = None
    least: float = 0.0
    most: float = math.inf
    is_share: bool = False


CLASS_MEASURES = (
    Measure("auc", "ROC index", True, 3, most=1),
    Measure("gini", "Gini", True, 3, -1, 1),
    Measure("ks", "KS", True, 3, most=1),
    Measure("misclassification", "Misclassification", False, 1, most=1, is_share=True),
    Measure("ase", "ASE", False, 4),
    Measure("log_loss", "Log loss", False, 4),
    Measure("lift", "Lift, top 10%", True, 2, most=10),
)
INTERVAL_MEASURES = (
    Measure("rmse", "RMSE", False),
    Measure("mae", "MAE", False),
    Measure("r2", "R²", True, 3, -math.inf, 1),
    Measure("ase", "ASE", False),
)


def measures(target: Target) -> tuple[Measure, ...]:
    """The first is the headline."""
    return CLASS_MEASURES if target.classes else INTERVAL_MEASURES


def deciding_measures(target: Target) -> tuple[Measure, ...]:
    """Those that settle which model is better: for classes, both ranking and accuracy."""
    keys = ("auc", "ase") if target.classes else ("rmse",)
    return tuple(measure for measure in measures(target) if measure.key in keys)


def gap_that_matters(measure: Measure, figure: float) -> float:
    """In a deciding measure. With many rows a far smaller gap is beyond chance, and trifling."""
    return {"auc": 0.01, "ase": max(0.001, 0.02 * figure), "rmse": 0.01 * figure}[measure.key]
