"""`summary.json`: the periods' figures as plain values."""

import math
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass
from typing import Any

from bmaforest.monitoring.incumbent import Followed
from bmaforest.monitoring.performance import Performance, baseline_performance, calibration_gap
from bmaforest.monitoring.periods import Monitoring, Period
from bmaforest.monitoring.points import MeanPoints
from bmaforest.monitoring.remarks import what_moved
from bmaforest.tables.schema import Target


def summarise(monitoring: Monitoring, mlflow_run_id: str | None = None) -> dict[str, Any]:
    """Ready for `json.dumps`: a figure that the rows cannot give is None."""
    model, baseline = monitoring.model, monitoring.baseline
    target = model.schema.target
    return {
        "mlflow_run_id": mlflow_run_id,
        "status": monitoring.status,
        "headline": monitoring.headline,
        "reasons": [alarm.text for alarm in monitoring.alarms],
        "moved": what_moved(monitoring),
        "target": target.name,
        "model_fingerprint": model.fingerprint,
        "model_mlflow_run_id": model.origin.mlflow_run_id,
        "baseline": {
            "scored_on": baseline.scored_on,
            "like_fresh_rows": baseline.like_fresh_rows,
            **_results(target, baseline_performance(baseline)),
        },
        "thresholds": monitoring.settings.thresholds.model_dump(),
        "notes": list(monitoring.notes),
        **(
            {"exclusions": [{"name": it.name, "rows": it.rows} for it in monitoring.excluded]}
            if model.schema.exclusions
            else {}
        ),
        **({"migration": _plain(monitoring.moves)} if monitoring.moves else {}),
        "periods": [_period(monitoring, period) for period in monitoring.periods],
    }


def _period(monitoring: Monitoring, period: Period) -> dict[str, Any]:
    target = monitoring.model.schema.target
    results = period.performance.event
    gap = calibration_gap(target, monitoring.baseline, results) if results else None
    return {
        "name": period.name,
        "rows": period.rows,
        "weight": period.weight,
        "status": period.status,
        "reasons": [finding.text for finding in period.alarms],
        "score_psi": period.score_psi,
        "psi": {name: drift.psi for name, drift in period.inputs.items()},
        "missing": {name: float(drift.shares[-1]) for name, drift in period.inputs.items()},
        "unseen": {
            name: {"share": drift.unseen_share, "levels": dict(drift.unseen_levels)}
            for name, drift in period.inputs.items()
            if drift.unseen_share
        },
        "out_of_range": dict(period.out_of_range),
        "absent": list(period.absent),
        "outcome_share": period.outcome_share,
        **_results(target, period.performance),
        "calibration_shift": _plain(gap),
        "findings": [{"status": one.status, **asdict(one)} for one in period.findings],
        "notes": list(period.notes),
        **({} if period.flagged_share is None else {"flagged_share": period.flagged_share}),
        **(_policy(period)),
        **({"fairness": _plain(period.fairness)} if period.fairness else {}),
        **({"incumbent": _incumbent(target, period.incumbent)} if period.incumbent else {}),
        **({"points": _points(period.points)} if period.points else {}),
    }


def _plain(figure: Any) -> Any:
    if is_dataclass(figure):
        figure = vars(figure)
    if isinstance(figure, Mapping):
        return {key: _plain(part) for key, part in figure.items()}
    if isinstance(figure, list | tuple):
        return list(map(_plain, figure))
    return None if isinstance(figure, float) and not math.isfinite(figure) else figure


def _incumbent(target: Target, followed: Followed) -> dict[str, Any]:
    pair, name = followed.accuracy, "auc" if target.classes else "rmse"
    return {
        **{key: figure for key, figure in vars(followed).items() if key != "accuracy"},
        name: pair and pair.second,
        f"model_{name}": pair and pair.first,
        "difference": pair and pair.difference,
        "difference_low": pair and _plain(pair.low),
        "difference_high": pair and _plain(pair.high),
    }


def _policy(period: Period) -> dict[str, Any]:
    parts = {"actions": period.actions, "rules": period.rules}
    figures = {name: _plain(part) for name, part in parts.items() if part}
    if grades := period.grades:
        figures["grades"], figures["jeffreys_p"] = (
            _plain(grades.grades),
            _plain(grades.overall.jeffreys_p),
        )
        figures["reversals"], figures["concentration"] = (
            _plain(grades.reversals),
            _plain(grades.concentration),
        )
    return figures


def _points(points: MeanPoints) -> dict[str, Any]:
    return {
        "training_mean": points.before,
        "mean": points.now,
        "shift": points.now - points.before,
        "shifts": {name: shift.points for name, shift in points.shifts.items()},
        "attributes": {
            name: [
                {
                    "attribute": attribute.label,
                    "points": attribute.points,
                    "training_share": attribute.share,
                    "share": float(shift.shares[at]),
                    "shift": float(shift.by_attribute[at]),
                }
                for at, attribute in enumerate(shift.characteristic.attributes)
            ]
            for name, shift in points.shifts.items()
        },
    }


def _results(target: Target, performance: Performance) -> dict[str, Any]:
    event = performance.event
    figures: dict[str, Any] = {
        "auc": performance.auc,
        "rmse": None if target.classes else performance.rmse,
        "observed": event.observed if event else None,
        "predicted": event.predicted if event else None,
    }
    if target.task == "multiclass":
        figures["classes"] = {
            name: {"auc": one.auc, "observed": one.observed, "predicted": one.predicted}
            for name, one in zip(target.classes, performance.results, strict=True)
            if one
        }
    return figures
