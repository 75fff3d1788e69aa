"""What each method shows of its workings, in the report and among a run's files."""

from collections.abc import Callable
from typing import Any

from bmaforest.diagram.weights.branches import Branches
from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.presets.scorecard.bins_file import bins_text
from bmaforest.presets.scorecard.weights import ScorecardDetails
from bmaforest.reporting.card_files import card_files
from bmaforest.reporting.methods.accurate import accurate_exhibits
from bmaforest.reporting.methods.brf import brf_exhibits
from bmaforest.reporting.methods.compact import compact_exhibits
from bmaforest.reporting.methods.paper import paper_branch_exhibits, paper_exhibits
from bmaforest.reporting.methods.scorecard import scorecard_exhibits
from bmaforest.reporting.pages.sheets import Exhibits
from bmaforest.training.record import TrainingRun

_EXHIBITS: dict[str, Callable[[TrainingRun[Any]], Exhibits]] = {
    "paper": paper_exhibits,
    "accurate": accurate_exhibits,
    "compact": compact_exhibits,
    "scorecard": scorecard_exhibits,
    "brf": brf_exhibits,
}


def exhibits(run: TrainingRun[Any]) -> Exhibits:
    show = _EXHIBITS.get(run.settings.preset)
    return show(run) if show else Exhibits()


def branch_exhibits(run: TrainingRun[Any], tree: int) -> Exhibits:
    """For one tree's files."""
    if isinstance(run.fit.details, Branches):
        return paper_branch_exhibits(run, tree)
    return Exhibits()


def method_files(evaluation: Evaluation) -> dict[str, bytes]:
    """By name, what users get beside the model and the report."""
    run = evaluation.training
    if run is None or not isinstance(run.fit.details, ScorecardDetails):
        return {}
    text = bins_text(run.fit.details, run.model.schema, run.settings)
    return {"scorecard.toml": text.encode(), **card_files(evaluation)}
