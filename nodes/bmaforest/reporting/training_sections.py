"""The values of the sections that tell how a model was trained."""

from itertools import zip_longest
from typing import Any

import numpy as np

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.model.card import Attribute, Card
from bmaforest.reporting.drawing.tree_picture import shown_trees
from bmaforest.reporting.drawing.weight_table import weight_chart, weight_sheet
from bmaforest.reporting.findings.recipe import recipe
from bmaforest.reporting.findings.verdicts import weighting_verdict
from bmaforest.reporting.methods import exhibits
from bmaforest.settings.presets import preset_of
from bmaforest.training.record import TrainingRun
from bmaforest.training.rejects import assumption


def rejects(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any] | None:
    if run.inference is None:
        return None
    before, after = _attributes(run.inference.before.card), _attributes(run.model.card)
    return {
        "assumption": assumption(run.inference, run.settings),
        "results": evaluation.reject_inference,
        "cards": {
            name: list(zip_longest(before.get(name, ()), after.get(name, ())))
            for name in (*after, *before)
        },
    }


def _attributes(card: Card | None) -> dict[str, tuple[Attribute, ...]]:
    return {one.name: one.attributes for one in card.characteristics} if card else {}


def weights(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any] | None:
    if run.model.card is not None:
        return None
    fit = run.fit
    return {
        "verdict": weighting_verdict(run, evaluation.comparison),
        "has_choice": len(fit.forests) > 1 or np.ptp(fit.forest.weights) > 0,
        "saved": fit.weighting,
        "tree_count": len(fit.forest.trees),
        "spreads": {
            name: (forest.effective_trees, forest.weights.max())
            for name, forest in fit.forests.items()
        },
        "chart": weight_chart(run),
        "trees": weight_sheet(run),
    }


def method(run: TrainingRun, _: Evaluation) -> dict[str, Any]:
    shown, description = exhibits(run), preset_of(run.settings).description
    return {"heading": shown.heading, "description": description, "exhibits": shown}


def trees(run: TrainingRun, _: Evaluation) -> dict[str, Any] | None:
    if run.model.card is not None:
        return None
    forest = run.fit.forest
    order = "heaviest" if np.ptp(forest.weights) else "first"
    return {"shown": shown_trees(run), "tree_count": len(forest.trees), "order": order}


def reproduction(run: TrainingRun, _: Evaluation) -> dict[str, Any]:
    return {"recipe": recipe(run)}
