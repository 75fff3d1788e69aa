"""The presets that the settings can name. `presets.registry` has their methods."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from bmaforest.settings.training import Settings

PresetName = Literal["paper", "accurate", "compact", "scorecard", "brf"]
WeightingName = Literal["sbc", "equal", "rank", "rank-oob", "sbc-tree", "oob", "refit"]


@dataclass(frozen=True)
class Preset:
    """What is known of a preset before its libraries are loaded.

    description: the method by its usual name, and whose it is. The report prints it.
    weightings: those that may be saved, the default first.
    own_estimator: the name of the estimator that offers it, if the general ones do not.
    gives_points: its model is a points card.
    suits_wide_tables: it is made for tables with more columns than rows.
    tasks: the kinds of target that it suits. Its method's check refuses the others.
    """

    name: str
    description: str
    weightings: tuple[str, ...]
    most_trees: int = 20_000
    own_estimator: str | None = None
    gives_points: bool = False
    suits_wide_tables: bool = False
    tasks: tuple[str, ...] = ("binary", "multiclass", "regression")


_PRESETS = (
    Preset(
        "paper",
        "This is du Toit and de Waal's method: a weighted mean of a few pruned decision trees, "
        "each grown on inputs that a shallow random tree selected.",
        ("sbc", "equal", "rank", "rank-oob", "sbc-tree"),
    ),
    Preset(
        "accurate",
        "This model stacks random forests and gradient boosting on their out-of-bag predictions. "
        "By default most of its trees are boosted. It is bmaforest's own recipe, and in neither "
        "paper.",
        ("oob", "equal"),
    ),
    Preset(
        "compact",
        "This model is fully corrective gradient boosting: small trees are added one by one, and "
        "every leaf is refitted after each. It is bmaforest's own recipe, and in neither paper.",
        ("refit",),
        most_trees=16,
    ),
    Preset(
        "scorecard",
        "This model is a points scorecard: a logistic regression on binned inputs, rounded to "
        "whole points. Its bins and points are fitted to a smooth additive model. That search is "
        "bmaforest's own recipe, and in neither paper.",
        ("refit",),
        gives_points=True,
        tasks=("binary",),
    ),
    Preset(
        "brf",
        "This is a reading of Olaniran and Abdullah's Bayesian Random Forest. Unless the variant "
        "is paper, a sampler of bmaforest's own judges the inputs together.",
        ("equal",),
        most_trees=5_000,
        own_estimator="BayesianForestRegressor",
        suits_wide_tables=True,
        tasks=("regression",),
    ),
)
PRESETS = {preset.name: preset for preset in _PRESETS}


def preset_of(settings: "Settings") -> Preset:
    return PRESETS[settings.preset]
