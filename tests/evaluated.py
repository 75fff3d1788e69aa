"""Training runs as their evaluations, with challengers only where a test asks for them."""

from dataclasses import replace

from bmaforest.evaluation.evaluation import evaluate_training
from bmaforest.reporting.summary import summary_of as summary_of_evaluation


def evaluated(run, challengers=False):
    if not challengers:
        report = run.settings.report.model_copy(update={"challengers": False})
        run = replace(run, settings=run.settings.model_copy(update={"report": report}))
    return evaluate_training(run)


def summary_of(run, challengers=False):
    return summary_of_evaluation(evaluated(run, challengers))
