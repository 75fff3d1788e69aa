"""The values of the sections that only a validation has."""

from typing import Any

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.review import Review
from bmaforest.reporting.findings.review_verdicts import learned_words, review_verdicts, score_words
from bmaforest.statistics.calibration import failing


def verdict(review: Review, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "verdicts": review_verdicts(evaluation),
        "learned": learned_words(review),
    }


def subject(review: Review, _: Evaluation) -> dict[str, Any]:
    facts = {"Score": score_words(review.score)} if review.score else {}
    if (model := review.model) is not None:
        origin = model.origin
        facts = {
            "Made as": origin.preset + f", from {origin.rows:,} rows" * bool(origin.rows),
            "Written by": f"bmaforest {origin.version}",
            "Fingerprint": model.fingerprint,
            **({"MLflow run": origin.mlflow_run_id} if origin.mlflow_run_id else {}),
        }
    return {"facts": facts, "waterfall": review.waterfall, "notes": review.notes}


def stability(review: Review, evaluation: Evaluation) -> dict[str, Any] | None:
    found = evaluation.stability
    if not (shifts := [*filter(None, [found.score]), *found.inputs]):
        return None
    return {"shifts": shifts, "score": found.score, "rows": len(review.everyone.data)}


def periods(_: Review, evaluation: Evaluation) -> dict[str, Any] | None:
    if len(found := evaluation.periods) < 2:
        return None
    off = failing([period.calibration for period in found])
    return {"column": evaluation.rows.data.schema.time, "segments": found, "off": off}
