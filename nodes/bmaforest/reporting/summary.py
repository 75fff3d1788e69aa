"""`summary.json`: an evaluation as plain values."""

from dataclasses import asdict
from typing import Any

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.model.link import matching_cutoff
from bmaforest.reporting.findings.checks import run_checks
from bmaforest.statistics.metrics import measure
from bmaforest.training.record import TrainingRun
from bmaforest.training.summary import as_json, summarise


def summary_of(evaluation: Evaluation) -> dict[str, Any]:
    """A key that does not apply is absent. A figure that could not be computed is None."""
    assert evaluation.training is not None
    summary, found = _of_training(evaluation.training, evaluation), dict[str, Any]()
    if decisions := evaluation.decisions:
        found["decisions"] = asdict(decisions)
    if fairness := evaluation.fairness:
        found["fairness"] = {one.column: list(map(asdict, one.groups)) for one in fairness}
        found["proxies"] = {one.column: list(map(asdict, one.proxies)) for one in fairness}
    if incumbent := evaluation.incumbent:
        found["incumbent"] = asdict(incumbent)
        metrics = found["incumbent"].pop("metrics")
        summary.setdefault("challengers", {})["incumbent"] = {
            summary["judged_on"]: as_json(metrics)
        }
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
