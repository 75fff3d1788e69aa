"""The report's numbered sections, in order. A new one is a template, its findings and a line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bmaforest.evaluation.fairness import fairness_results
from bmaforest.reporting.drawing.tree_picture import shown_trees
from bmaforest.reporting.drawing.weight_table import weight_sheet
from bmaforest.reporting.findings.decisions import cutoff_results
from bmaforest.reporting.findings.gather import Findings
from bmaforest.reporting.findings.inputs import input_profiles
from bmaforest.reporting.findings.owner_words import owner_words
from bmaforest.reporting.findings.reasons import reason_listing
from bmaforest.reporting.findings.rejects import reject_findings
from bmaforest.reporting.methods import exhibits
from bmaforest.training.record import TrainingRun


@dataclass(frozen=True)
class Section:
    """`name` is that of its template and of its anchor.

    find: gives the template its `own` findings. If they are None or empty, it is left out.
    heading: if empty, the findings' own.
    """

    name: str
    heading: str
    find: Callable[[TrainingRun, Findings], Any] = lambda _, found: found


SECTIONS = (
    Section("purpose", "Purpose and limits", lambda run, _: owner_words(run.settings.report)),
    Section("data", "Data and diagram"),
    Section("comparison", "Comparison"),
    Section("incumbent", "Against the incumbent", lambda _, found: found.incumbent),
    Section("rejects", "Reject inference", lambda run, found: reject_findings(run, found.judged)),
    Section("calibration", "Calibration"),
    Section("decisions", "Decisions", lambda run, found: cutoff_results(run, found.judged)),
    Section("segments", "Segments", lambda _, found: found.segments),
    Section("fairness", "Fair lending", lambda run, found: fairness_results(run, found.judged)),
    Section("inputs", "Inputs", input_profiles),
    Section("reasons", "Reasons", lambda run, _: reason_listing(run.model)),
    Section("weights", "Weights", lambda run, _: None if run.model.card else weight_sheet(run)),
    Section("method", "", lambda run, _: exhibits(run)),
    Section("trees", "Trees", lambda run, _: None if run.model.card else shown_trees(run)),
    Section("reproduction", "Reproduction"),
    Section("sign_off", "Sign-off", lambda run, _: run.settings.report.sign_off),
)
