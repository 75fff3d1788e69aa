"""The report's sections, in order. A new one is a template, its values and a line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.measures import deciding_measures
from bmaforest.evaluation.review import Review
from bmaforest.reporting import review_sections as of_review
from bmaforest.reporting import sample_sections as of_sample
from bmaforest.reporting import training_sections as of_training
from bmaforest.reporting.drawing import effect_plots, plots
from bmaforest.reporting.findings import verdicts
from bmaforest.reporting.findings.checks import run_checks
from bmaforest.reporting.findings.owner_words import owner_words
from bmaforest.reporting.findings.reasons import reason_listing
from bmaforest.reporting.findings.review_verdicts import score_words
from bmaforest.statistics.calibration import failing
from bmaforest.training.record import TrainingRun

Values = dict[str, Any] | None


@dataclass(frozen=True)
class Section:
    """`name` is that of its template and of its anchor.

    values: for the template, with a "heading" if that depends on them. None leaves it out.
    """

    name: str
    heading: str
    values: Callable[[Evaluation], Values]


def first_screen(evaluation: Evaluation) -> dict[str, Any]:
    comparison = evaluation.comparison
    return {
        "saved": comparison.saved,
        "chart": evaluation.training and plots.headline_chart(comparison, evaluation.measures[0]),
        "verdicts": verdicts.first_verdicts(evaluation),
        "checks": run_checks(evaluation),
        "has_verdict": evaluation.review is not None,
    }


def _purpose(evaluation: Evaluation) -> Values:
    given = evaluation.settings.report
    return {"owner": given.owner, "words": words} if (words := owner_words(given)) else None


def _edits(evaluation: Evaluation) -> Values:
    edits = evaluation.card_edits
    return {"edits": edits, "is_training": evaluation.training is not None} if edits else None


def _comparison(evaluation: Evaluation) -> Values:
    run, comparison = evaluation.training, evaluation.comparison
    unweighted = run.fit.unweighted if run else None
    return {
        "heading": "Comparison" if run else "Discrimination",
        "comparison": comparison,
        "challengers": evaluation.challengers,
        "deciding": deciding_measures(evaluation.target),
        "event_rate": evaluation.overall.observed,
        "out_of_bag_by": run.fit.out_of_bag_by if run else None,
        "pictures": plots.comparison_charts(
            evaluation.rows, comparison, evaluation.challengers, unweighted
        ),
    }


def _incumbent(evaluation: Evaluation) -> Values:
    found = evaluation.incumbent
    return {"found": found, "reading": score_words(found.incumbent)} if found else None


def _master_scale(evaluation: Evaluation) -> Values:
    if (found := evaluation.grades) is None or (scale := evaluation.model.grades) is None:
        return None
    return {
        "found": found,
        "bounds": () if evaluation.ranks_only else scale.up_to,
        "moves": evaluation.moves,
        "pictures": plots.grade_charts(found),
    }


def _revisions(evaluation: Evaluation) -> Values:
    return {"revisions": found} if (found := evaluation.model.revisions) else None


def _calibration(evaluation: Evaluation) -> Values:
    if evaluation.ranks_only:
        return None
    bands, rows = evaluation.bands, evaluation.rows
    return {
        "bands": bands,
        "off_bands": failing(bands),
        "overall": evaluation.overall,
        "is_off_overall": bool(failing([evaluation.overall])),
        "has_copies": rows.data.copies is not None,
        "pictures": plots.calibration_charts(bands, rows, evaluation.model.card),
    }


def _rules(evaluation: Evaluation) -> Values:
    conditions = {rule.name: rule.when for rule in evaluation.model.rules}
    return {"found": evaluation.actions, "conditions": conditions} if evaluation.actions else None


def _decisions(evaluation: Evaluation) -> Values:
    if (found := evaluation.cutoffs) is None:
        return None
    return {
        "found": found,
        "has_rules": bool(evaluation.model.rules),
        "profit": evaluation.settings.report.profit,
        "pictures": plots.cutoff_charts(found, evaluation.target),
    }


def _segments(evaluation: Evaluation) -> Values:
    if not (segments := evaluation.segments):
        return None
    off = failing([segment.calibration for segment in segments])
    return {"column": evaluation.settings.report.segment, "segments": segments, "off": off}


def _fairness(evaluation: Evaluation) -> Values:
    columns = [(one, plots.impact_chart(one)) for one in evaluation.fairness]
    return {"columns": columns, "can_refit": evaluation.training is not None} if columns else None


def _inputs(evaluation: Evaluation) -> Values:
    if evaluation.is_bare_score:
        return None
    effects, found, target = evaluation.effects, evaluation.profiles, evaluation.target
    pictures = [effect_plots.shuffle_chart(effects)] if effects.importances else []
    has_splits = bool(effects.dependences)
    if has_splits:
        pictures.append(effect_plots.split_chart(effects))
    return {
        "effects": effects,
        "most_charted": effect_plots.MAX_BARS,
        "pictures": pictures,
        "profiles": [(one, effect_plots.profile_charts(one, target)) for one in found.profiles],
        "found": found,
        "has_splits": has_splits,
        "probed": "training" if evaluation.training else evaluation.rows.kind,
    }


def _reasons(evaluation: Evaluation) -> Values:
    listing, table = reason_listing(evaluation.model), evaluation.model.reason_table
    return {"listing": listing, "has_codes": table.has_codes} if listing else None


def _sign_off(evaluation: Evaluation) -> Values:
    if not (signatories := evaluation.settings.report.sign_off):
        return None
    model = evaluation.review.model if evaluation.review else evaluation.model
    return {"signatories": signatories, "fingerprint": model and model.fingerprint}


def _trained(values: Callable[[TrainingRun, Evaluation], Values]) -> Callable[[Evaluation], Values]:
    """A section that only a training run has."""
    return lambda found: values(found.training, found) if found.training else None


def _reviewed(values: Callable[[Review, Evaluation], Values]) -> Callable[[Evaluation], Values]:
    """A section that only a validation has."""
    return lambda found: values(found.review, found) if found.review else None


SECTIONS = (
    Section("purpose", "Purpose and limits", _purpose),
    Section("edits", "Edits by hand", _edits),
    Section("data", "Data and diagram", _trained(of_sample.data)),
    Section("screening", "Screening", _trained(of_sample.screening)),
    Section("subject", "Model and data", _reviewed(of_review.subject)),
    Section("revisions", "Revisions", _revisions),
    Section("comparison", "Comparison", _comparison),
    Section("incumbent", "Against the incumbent", _incumbent),
    Section("rejects", "Reject inference", _trained(of_training.rejects)),
    Section("calibration", "Calibration", _calibration),
    Section("master_scale", "Grades", _master_scale),
    Section("stability", "Stability", _reviewed(of_review.stability)),
    Section("periods", "Periods", _reviewed(of_review.periods)),
    Section("rules", "Rules and actions", _rules),
    Section("decisions", "Decisions", _decisions),
    Section("segments", "Segments", _segments),
    Section("fairness", "Fair lending", _fairness),
    Section("inputs", "Inputs", _inputs),
    Section("reasons", "Reasons", _reasons),
    Section("weights", "Weights", _trained(of_training.weights)),
    Section("method", "Method", _trained(of_training.method)),
    Section("trees", "Trees", _trained(of_training.trees)),
    Section("reproduction", "Reproduction", _trained(of_training.reproduction)),
    Section("sign_off", "Sign-off", _sign_off),
)
