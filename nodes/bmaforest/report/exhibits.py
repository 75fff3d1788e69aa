"""What each preset shows of its own workings, in the report and among the artefacts."""

from collections.abc import Callable

from bmaforest.arrays import Flags
from bmaforest.diagram.weights import Branches
from bmaforest.report.brf_exhibits import brf_exhibits
from bmaforest.report.paper_exhibits import paper_exhibits
from bmaforest.report.sheets import Exhibits
from bmaforest.run import TrainingRun


def method_exhibits(run: TrainingRun) -> Exhibits:
    details = run.fit.details
    if isinstance(details, Branches):
        return paper_exhibits(run, details)
    if run.fit.posterior is not None:
        return brf_exhibits(run, run.fit.posterior.inclusion)
    return Exhibits([], {})


def bag_source(run: TrainingRun) -> Callable[[int], Flags] | None:
    """From a tree's index to its bag, by row of `Intake.data`; None if the method has no bags."""
    details = run.fit.details
    return details.bag if isinstance(details, Branches) else None
