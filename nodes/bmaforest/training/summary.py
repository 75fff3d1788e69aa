"""`summary.json`: a run's figures as plain values."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from bmaforest.presets.registry import method_of
from bmaforest.training.record import TrainingRun


def summarise(run: TrainingRun) -> dict[str, Any]:
    """What was trained, and its figures on each partition. An evaluation adds the rest."""
    schema, origin, fit = run.model.schema, run.model.origin, run.fit
    waterfall = run.intake.waterfall
    summary = {
        "mlflow_run_id": origin.mlflow_run_id,
        "source": run.source,
        "preset": origin.preset,
        "seed": run.settings.seed,
        "data_digest": origin.data_digest,
        "model_fingerprint": run.model.fingerprint,
        "target": schema.target.name,
        "event": schema.target.classes[-1] if schema.target.classes else None,
        "event_is": schema.target.event_is,
        "rows": waterfall.modelled,
        "rows_read": waterfall.read,
        "exclusions": waterfall.exclusions or None,
        "derived": {step.name: step.note for step in schema.derived.steps} or None,
        "vintages": list(map(asdict, run.intake.vintages)) or None,
        "partitions": _partition_sizes(run),
        "inputs": [column.name for column in schema.inputs],
        "rejected": {c.name: c.reason for c in run.intake.columns if c.role == "rejected"},
        "ids": list(schema.ids),
        "weighting": fit.weighting,
        "base": fit.figures.get("base"),
        "effective_trees": fit.forest.effective_trees,
        "figures": dict(fit.figures),
        "trees": tree_rows(run),
        "metrics": run.scoring.metrics,
        "notes": [*run.intake.notes, *fit.notes],
        "warnings": [*run.intake.warnings, *fit.warnings],
    }
    return as_json(summary)


def _partition_sizes(run: TrainingRun) -> dict[str, int]:
    """In rows; but in cases for a table of counts, whose rows lie in several partitions."""
    data, test = run.intake.data, run.intake.test
    sizes = np.ones(len(run.intake.is_test))
    if data.is_in_lots:
        sizes = np.append(data.weight, [] if test is None else test.weight)
    return {name: round(sizes[rows].sum()) for name, rows in run.scoring.partitions.items()}


def tree_rows(run: TrainingRun) -> list[dict[str, Any]]:
    return [tree_row(run, index) for index in range(len(run.fit.forest.trees))]


def tree_row(run: TrainingRun, index: int) -> dict[str, Any]:
    """`variables` are those that the tree was offered, `split_variables` those that it used."""
    schema, forest = run.model.schema, run.fit.forest
    tree = forest.trees[index]
    sources = dict.fromkeys(schema.features[at].source for at in tree.features_used())
    used = [schema.inputs[source].name for source in sources]
    return {
        "variables": used,
        "split_variables": used,
        "leaves": tree.leaf_count,
        "depth": tree.depth,
        "weight": float(forest.weights[index]),
        **method_of(run.settings).tree_figures(run.fit, index),
    }


def as_json(value: Any) -> Any:
    """A key whose value is None does not apply, and goes. NaN, a failed figure, becomes None."""
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
