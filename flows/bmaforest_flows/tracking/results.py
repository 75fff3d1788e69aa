"""What MLflow is given of a training run."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tomli_w
from mlflow.entities import LoggedModel

from bmaforest.evaluation.promotion import row_fingerprints
from bmaforest.reporting.artefacts import write_branch_artefacts, write_run_artefacts
from bmaforest.reporting.methods import branch_exhibits
from bmaforest.settings import Settings
from bmaforest.tables.intake import Intake
from bmaforest.training.record import TrainingRun
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.file_names import MODEL_FILE, SETTINGS_FILE, SETTINGS_HEADER
from bmaforest_flows.tracking.headline import headline, headline_metrics
from bmaforest_flows.tracking.models import log_model
from bmaforest_flows.tracking.registry import FINGERPRINTS_FILE
from bmaforest_flows.tracking.runs import Tracker
from bmaforest_flows.tracking.score_code import write_score_code

MAX_CHILD_RUNS = 10


def log_table(tracker: Tracker, table: TableRecord, intake: Intake) -> None:
    params = {
        "source": table.name,
        "rows": len(intake.frame),
        "data_digest": intake.data.digest,
        "table_digest": table.digest,
    }
    tracker.log_params(params)
    tracker.log_table(table)


def log_settings(tracker: Tracker, settings: Settings) -> None:
    values = settings.model_dump(mode="json", exclude_none=True, exclude=settings.unread_groups)
    params: dict[str, object] = {}
    for name, value in (values | {"weighting": settings.chosen_weighting}).items():
        # The keys of `columns` are users' names, which MLflow might refuse.
        if isinstance(value, dict) and name != "columns":
            params |= {f"{name}.{inner}": item for inner, item in value.items()}
        else:
            params[name] = value
    tracker.log_params({name: value for name, value in params.items() if value not in ([], {})})
    # Also the first file, so that a store that takes no files is found out now.
    with TemporaryDirectory() as folder:
        write_settings(settings, Path(folder))
        tracker.log_folder(Path(folder))


def write_settings(settings: Settings, folder: Path) -> None:
    """Ready for --config."""
    values = settings.model_dump(mode="json", exclude_none=True, exclude={"execution"})
    (folder / SETTINGS_FILE).write_text(SETTINGS_HEADER + tomli_w.dumps(values), encoding="utf-8")


def log_results(
    tracker: Tracker, run: TrainingRun, summary: dict[str, Any], folder: Path
) -> LoggedModel:
    """`folder` holds the model, the summary and the report already."""
    logged = log_model(tracker, run, folder / MODEL_FILE)
    # First, since MLflow's comparison of runs opens on the first metric that was logged.
    tracker.log_metrics(headline_metrics(summary), logged.model_id)
    tracker.log_metrics(_metrics(summary))
    tracker.describe([headline(summary)])
    tracker.set_tags({"bmaforest.model_fingerprint": summary["model_fingerprint"]})
    write_run_artefacts(run, folder)
    np.savez(folder / FINGERPRINTS_FILE, allow_pickle=False, **row_fingerprints(run))
    write_score_code(run.model, folder / "score_code")
    tracker.log_folder(folder)
    return logged


def log_branches(run: TrainingRun, tracker: Tracker, summary: dict[str, Any]) -> None:
    heaviest = np.argsort(-np.abs(run.fit.forest.weights), kind="stable")[:MAX_CHILD_RUNS]
    # A scorecard's trees are its rows, which the card shows better.
    for index in [] if run.model.card else sorted(heaviest.tolist()):
        _log_branch(tracker, run, index, summary["trees"][index])


def _metrics(summary: dict[str, Any]) -> dict[str, float | None]:
    """The saved weighting's figures have the plain names, to compare runs by."""
    saved = summary["weighting"]
    by_prefix = {
        **{"" if name == saved else f"{name}.": on for name, on in summary["metrics"].items()},
        **{f"{name.replace(' ', '-')}.": on for name, on in summary["challengers"].items()},
    }
    metrics = {
        f"{prefix}{partition}.{name}": value
        for prefix, partitions in by_prefix.items()
        for partition, figures in partitions.items()
        for name, value in figures.items()
    }
    return {**metrics, **summary["figures"], "effective_trees": summary["effective_trees"]}


def _log_branch(tracker: Tracker, run: TrainingRun, index: int, figures: dict[str, Any]) -> None:
    with tracker.child(f"branch {index + 1}") as child, TemporaryDirectory() as folder:
        numbers = {name: v for name, v in figures.items() if isinstance(v, int | float | None)}
        child.log_params({name: v for name, v in figures.items() if name not in numbers})
        child.log_metrics(numbers)
        child.log_series(branch_exhibits(run, index).curves)
        write_branch_artefacts(run, index, Path(folder))
        child.log_folder(Path(folder))
