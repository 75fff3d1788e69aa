"""What kind of score the incumbent is, and which way it points."""

from dataclasses import replace

import numpy as np

from bmaforest.errors import InputError
from bmaforest.model.incumbent import Incumbent, Kind
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.statistics.ranking import Ranking
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.roles.declared import column_settings
from bmaforest.training.baseline import freeze_incumbent


def with_incumbent(model: Model, intake: Intake, settings: Settings) -> Model:
    if (incumbent := describe_incumbent(intake, settings)) is None or model.baseline is None:
        return model
    bins = freeze_incumbent(incumbent, model.forest, intake)
    return replace(model, incumbent=incumbent, baseline=replace(model.baseline, incumbent=bins))


def describe_incumbent(intake: Intake, settings: Settings) -> Incumbent | None:
    """The direction is that of the training rows, so that the test rows cannot flatter it."""
    if settings.incumbent is None:
        return None
    data, names = intake.data, Names(intake.frame.columns)
    if data.schema.target.task == "multiclass":
        raise InputError(
            f"--incumbent is one score, and the target {quoted(data.schema.target.name)} has more "
            "than two classes. Remove it."
        )
    position = names.require(settings.incumbent, "--incumbent")
    given = column_settings(names, settings).get(position)
    codes = () if given is None else given.numbers(given.codes)
    incumbent = Incumbent(names.names[position], "quantity", special_codes=codes)
    score = incumbent.read(intake.frame, data.schema)
    held, own = score[intake.is_test], score[~intake.is_test]
    known = np.isfinite(own)
    if len(np.unique(own[known])) < 2 or (len(held) and np.isnan(held).all()):
        raise InputError(
            f"Column {quoted(incumbent.name)} (from --incumbent) must hold scores that vary, in "
            "the training rows and in the test rows."
        )
    if not data.schema.target.classes:
        return incumbent
    roc_index = Ranking.of(data.y[known] == 1, own[known], data.weight[known]).roc_index()[0]
    is_probability = np.nanmin(score) >= 0 and np.nanmax(score) <= 1 and (own[known] % 1).any()
    kind: Kind = "probability" if is_probability else "points"
    return replace(incumbent, kind=kind, is_reversed=bool(roc_index < 0.5))
