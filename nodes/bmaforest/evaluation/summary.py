"""What `summary.json` says of the held-out rows, beyond each partition's metrics."""

from dataclasses import asdict
from typing import Any

from bmaforest.evaluation.fairness import fairness_results
from bmaforest.evaluation.held_out import held_out
from bmaforest.evaluation.incumbent import against_incumbent
from bmaforest.evaluation.inference import inference_results
from bmaforest.evaluation.profit import decision_results
from bmaforest.training.record import TrainingRun
from bmaforest.training.summary import without_nan


def held_out_summary(run: TrainingRun) -> dict[str, Any]:
    """Only the keys that the run's settings ask for."""
    judged, summary = held_out(run), dict[str, Any]()
    if decisions := decision_results(run, judged):
        summary["decisions"] = asdict(decisions)
    if fairness := fairness_results(run, judged):
        summary["fairness"] = {one.column: list(map(asdict, one.groups)) for one in fairness}
        summary["proxies"] = {one.column: list(map(asdict, one.proxies)) for one in fairness}
    if incumbent := against_incumbent(run, judged):
        summary["incumbent"] = asdict(incumbent)
    if inference := inference_results(run, judged):
        summary["rejects"] = asdict(inference)
    return without_nan(summary)
