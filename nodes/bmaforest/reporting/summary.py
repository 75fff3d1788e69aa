"""`summary.json`: an evaluation as plain values."""

import math
from dataclasses import asdict
from typing import Any

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.review import Review
from bmaforest.model.link import matching_cutoff
from bmaforest.reporting.findings.checks import run_checks
from bmaforest.reporting.findings.review_verdicts import review_verdicts, score_words
from bmaforest.statistics.metrics import measure
from bmaforest.training.record import TrainingRun
from bmaforest.training.summary import as_json, summarise


def summary_of(evaluation: Evaluation) -> dict[str, Any]:
    """A key that does not apply is absent. A figure that could not be computed is None."""
    summary, found = dict[str, Any](), dict[str, Any]()
    if evaluation.training is not None:
        summary = _of_training(evaluation.training, evaluation)
    if evaluation.review is not None:
        found = _of_review(evaluation.review, evaluation)
    if grades := evaluation.grades:
        found["grades"] = list(map(asdict, grades.grades))
        found["grade_reversals"] = list(map(asdict, grades.reversals))
        found["concentration"] = asdict(grades.concentration)
    if moves := evaluation.moves:
        found["migration"] = asdict(moves)
        found["migration"] |= found["migration"].pop("migration")
    if decisions := evaluation.decisions:
        found["decisions"] = asdict(decisions)
    if actions := evaluation.actions:
        found["rules"] = list(map(asdict, actions.by_rule))
        found["actions"] = list(map(asdict, actions.by_action))
    if fairness := evaluation.fairness:
        found["fairness"] = {one.column: list(map(asdict, one.groups)) for one in fairness}
        found["proxies"] = {one.column: list(map(asdict, one.proxies)) for one in fairness}
    if incumbent := evaluation.incumbent:
        found["incumbent"] = asdict(incumbent)
        metrics = found["incumbent"].pop("metrics")
        if evaluation.training is not None:
            summary["challengers"]["incumbent"] = {summary["judged_on"]: as_json(metrics)}
    if inference := evaluation.reject_inference:
        found["rejects"] = asdict(inference)
    found["warnings"] = [warning.sentence for warning in run_checks(evaluation).warnings]
    return summary | as_json(found)


def _of_training(run: TrainingRun, evaluation: Evaluation) -> dict[str, Any]:
    summary, rows, link = summarise(run), evaluation.rows, run.model.forest.link
    summary["judged_on"] = partition = "train" if rows.kind == "training" else rows.kind
    if partition not in summary["partitions"]:
        summary["partitions"][partition] = len(rows.data)
        figures = as_json(measure(rows.data.y, rows.predicted, rows.weight))
        summary["metrics"][run.fit.weighting][partition] = figures
    if link.prior_factors:
        summary["cutoff"] = matching_cutoff(link)
    trained = as_json(evaluation.challengers.metrics)
    return summary | {"challengers": {name: {partition: one} for name, one in trained.items()}}


def _of_review(review: Review, evaluation: Evaluation) -> dict[str, Any]:
    rows, target, model = evaluation.rows, evaluation.target, review.model
    figures, overall = evaluation.comparison.saved.figures, evaluation.overall
    keys, found = [one.key for one in evaluation.measures], evaluation.discrimination
    validation = {
        "rows": evaluation.row_count,
        **{key: figures[key].value for key in keys},
        "observed": overall.observed,
        "predicted": math.nan if review.ranks_only else overall.predicted,
        "calibration_p": None if review.ranks_only else overall.p_value,
        "jeffreys_p": evaluation.jeffreys_p,
        "intervals": {key: [figures[key].low, figures[key].high] for key in keys},
    }
    development = {keys[0]: found.development, "p": found.p_value, "ecb_p": found.fixed_p_value}
    shifts = evaluation.stability
    stability = {
        "score_psi": shifts.score and shifts.score.psi,
        "inputs": {one.name: one.psi for one in shifts.inputs},
    }
    return {
        "source": rows.source,
        "target": target.name,
        "event": target.classes[-1] if target.classes else None,
        "event_is": target.event_is,
        "model_fingerprint": model and model.fingerprint,
        "score": review.score and asdict(review.score),
        "validation": validation,
        "verdict": {name: asdict(one) for name, one in review_verdicts(evaluation).items()},
        "development": None if found.development is None else development,
        "stability": None if shifts.status == "unknown" else stability,
        "learned_rows": review.learned and review.learned.rows,
        "exclusions": review.waterfall.exclusions or None,
        "revisions": list(map(asdict, evaluation.model.revisions)) or None,
        "notes": [*([score_words(review.score)] if review.score else []), *review.notes],
    }
