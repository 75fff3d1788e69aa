"""The few figures by which a training run is first judged, whatever its preset."""

from typing import Any

MEASURES = {
    "auc": ("AUC", ".4f"),
    "misclassification": ("Misclassified", ".2%"),
    "log_loss": ("Log loss", ".4f"),
    "rmse": ("RMSE", ".5g"),
    "mae": ("MAE", ".5g"),
    "r2": ("R squared", ".4f"),
}


def judged_partition(summary: dict[str, Any]) -> str:
    """The rows that the run learned least from."""
    by_order = (name for name in ("test", "validation", "train") if name in summary["partitions"])
    return summary.get("judged_on") or next(by_order)


def headline_metrics(summary: dict[str, Any]) -> dict[str, float | None]:
    """MLflow lists metrics by key, so a number in front puts these first: 1_test_auc."""
    partition, figures = judged_partition(summary), enumerate(_figures(summary).items(), 1)
    return {f"{place}_{partition}_{key}": value for place, (key, value) in figures}


def headline(summary: dict[str, Any]) -> str:
    partition = judged_partition(summary)
    figures = [f"{MEASURES[key][0]} {figure(key, v)}" for key, v in _figures(summary).items()]
    return f"On {summary['partitions'][partition]:,} {partition} rows: {', '.join(figures)}."


def figure(key: str, value: float | None) -> str:
    return "n/a" if value is None else format(value, MEASURES[key][1])


def _figures(summary: dict[str, Any]) -> dict[str, float | None]:
    figures = summary["metrics"][summary["weighting"]][judged_partition(summary)]
    return {key: figures[key] for key in MEASURES if key in figures}
