"""A fit whose method was given other rows than the table's: fewer, or rejects as well."""

from dataclasses import replace

import numpy as np

from bmaforest.arrays import Integers
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.scoring import Scoring, corrected, score_forest
from bmaforest.presets.registry import method_of
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset
from bmaforest.training.calibration import calibrated


def learned_rows(data: Dataset, settings: Settings) -> Integers | None:
    """A method that has no use for the user's validation rows is not shown them. None is all."""
    if data.validates is None or method_of(settings).uses_validation:
        return None
    return np.flatnonzero(~data.validates)


def on_own_rows(fit: Fit, data: Dataset, learned: Integers | None, settings: Settings) -> Fit:
    """The fit's record of each row, for the rows of `data` and for no reject."""
    if learned is None and settings.rejects.file is None:
        return fit
    rows = np.arange(len(data)) if learned is None else learned
    out_of_bag = None
    if fit.out_of_bag is not None:
        out_of_bag = np.full((len(data), fit.out_of_bag.shape[1]), np.nan)
        out_of_bag[rows] = fit.out_of_bag[: len(rows)]
    # The losses by which a method tuned itself count inferred outcomes.
    figures = {
        name: figure
        for name, figure in fit.figures.items()
        if settings.rejects.file is None or "loss" not in name
    }
    sample = data.take(rows)
    return replace(
        fit,
        forests={name: corrected(forest, sample, settings) for name, forest in fit.forests.items()},
        validation=data.validates if fit.validation is None else fit.validation[: len(data)],
        out_of_bag=out_of_bag,
        figures=figures,
    )


def scored(
    fit: Fit, data: Dataset, learned: Integers | None, test: Dataset | None, settings: Settings
) -> tuple[Fit, Scoring]:
    fit = calibrated(on_own_rows(fit, data, learned, settings), data, settings)
    return fit, score_forest(fit, data, test, settings)
