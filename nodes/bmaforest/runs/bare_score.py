"""A column of scores as a model, so that it can be judged as any other."""

from dataclasses import fields, replace

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.expressions import Expression, Step, case, column
from bmaforest.model.card import Scaling
from bmaforest.model.contents import Origin
from bmaforest.model.formula import formula_model
from bmaforest.model.grades import Grades
from bmaforest.model.incumbent import Incumbent
from bmaforest.model.link import Scale
from bmaforest.scoring.model import Model
from bmaforest.settings import Settings
from bmaforest.tables.schema import Input, Target, number_text

# Whole numbers with no more different values than this are a master scale.
MOST_NUMBERED_GRADES = 25
_SCALING = {"base_points", "base_odds", "points_to_double"}


def stated_scaling(score: Incumbent, settings: Settings) -> Scaling | None:
    """Points have a probability only if the settings say what they stand for."""
    given = settings.scorecard
    if score.kind != "points" or score.grades or not given.model_fields_set >= _SCALING:
        return None
    # More points are better, so they favour the event if they rise with it.
    favours_event = not score.is_reversed
    return Scaling(given.base_points, given.base_odds, given.points_to_double, favours_event)


def score_model(score: Incumbent, values: Floats, target: Target, scaling: Scaling | None) -> Model:
    """`values` are the scores as written. Without a `scaling`, points keep only their order."""
    distinct, grades = np.unique(values), None
    is_numbered = len(distinct) <= MOST_NUMBERED_GRADES and not (distinct % 1).any()
    if score.kind == "points" and scaling is None and (score.grades or is_numbered):
        prediction, grades = _of_grades(score, distinct)
        scale: Scale = "probability"
    else:
        prediction, scale = _of_numbers(score, distinct, scaling)
    source = Input(score.name, "interval", "number")
    if score.grades:
        source = Input(score.name, "nominal", "text", score.grades)
    step = Step(f"{score.name} as a prediction", prediction)
    origin = Origin("score", "none", len(values), "")
    contents = formula_model([step], [step.name], [source], target, origin, scale)
    model = Model(**{part.name: getattr(contents, part.name) for part in fields(contents)})
    return replace(model, grades=grades)


def _of_numbers(
    score: Incumbent, distinct: Floats, scaling: Scaling | None
) -> tuple[Expression, Scale]:
    cells = column(score.name)
    if score.kind == "quantity":
        return cells, "value"
    if score.kind == "probability":
        return 1 - cells if score.is_reversed else cells, "probability"
    if scaling is not None:
        return float(scaling.log_odds(0)) + scaling.slope * cells, "log-odds"
    slope = (-2 if score.is_reversed else 2) / float(np.ptp(distinct))
    return slope * (cells - float(distinct[0] + distinct[-1]) / 2), "log-odds"


def _of_grades(score: Incumbent, distinct: Floats) -> tuple[Expression, Grades]:
    """Evenly spread between 0 and 1, with the scale that gives each its own grade back."""
    members: list[str | float] = [*(score.grades or distinct.tolist())]
    members = members[::-1] if score.is_reversed else members
    cells, count = column(score.name, "text" if score.grades else "number"), len(members)
    prediction = case((cells.among([one]), (at + 0.5) / count) for at, one in enumerate(members))
    names = tuple(one if isinstance(one, str) else number_text(one) for one in members)
    return prediction, Grades(names, tuple(at / count for at in range(1, count)))
