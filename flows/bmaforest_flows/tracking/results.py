"""What MLflow is given of a training run."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import tomli_w
from pydantic import BaseModel

from bmaforest.diagram.weights.branches import Branches
from bmaforest.evaluation.promotion import row_fingerprints
from bmaforest.reporting.artefacts import write_branch_artefacts, write_run_artefacts
from bmaforest.reporting.methods import branch_exhibits
from bmaforest.runs.run import Run
from bmaforest.runs.training import Prepared
from bmaforest.settings import Settings
from bmaforest.training.record import TrainingRun
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.headline import headline, headline_metrics
from bmaforest_flows.tracking.models import log_model
from bmaforest_flows.tracking.places import (
    FINGERPRINTS_FILE,
    MODEL_FILE,
    SETTINGS_FILE,
    SETTINGS_HEADER,
)
from bmaforest_flows.tracking.runs import Tracker
from bmaforest_flows.tracking.score_code import write_score_code

MAX_CHILD_RUNS = 10


def belonging_to(tracker: Tracker, training: TrainingRun) -> TrainingRun:
    """The same, with a model that names this MLflow run as its own."""
    origin = replace(training.model.origin, mlflow_run_id=tracker.run_id)
    return replace(training, model=replace(training.model, origin=origin))


def log_tables(tracker: Tracker, prepared: Prepared) -> None:
    """The training table, and the tables of test rows and of rejects, each as a dataset."""
    table = TableRecord.of(prepared.source, prepared.place, prepared.table.frame)
    params = {
        "source": table.name,
        "rows": prepared.intake.waterfall.modelled,
        "data_digest": prepared.intake.data.digest,
        "table_digest": table.digest,
    }
    tracker.log_table(table)
    for further in prepared.intake.further_tables:
        table = TableRecord.of(further.name, further.place, further.table.frame)
        tracker.log_table(table, further.kind)
        params[f"{further.kind}_digest"] = table.digest
    tracker.log_params(params)


def log_settings(tracker: Tracker, settings: Settings) -> None:
    values = settings.model_dump(mode="json", exclude_none=True, exclude=settings.unread_groups)
    params: dict[str, object] = {}
    values["weighting"] = settings.chosen_weighting
    for name, value in values.items():
        # The keys of other tables are users' names, which MLflow might refuse.
        if isinstance(getattr(settings, name), BaseModel):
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


def log_results(tracker: Tracker, run: Run, folder: Path) -> str:
    """Returns the logged model's id. `folder` holds what `Run.write` wrote."""
    model_id = log_model(tracker, run.model, folder / MODEL_FILE, run.training.intake.frame)
    # First, since MLflow's comparison of runs opens on the first metric that was logged.
    tracker.log_metrics(headline_metrics(run.summary), model_id)
    tracker.log_metrics(_metrics(run.summary))
    tracker.describe([headline(run.summary), f"Model: {tracker.model_uri}"])
    write_run_artefacts(run.training, folder)
    np.savez(folder / FINGERPRINTS_FILE, allow_pickle=False, **row_fingerprints(run.training))
    write_score_code(run.model, folder / "score_code")
    tracker.log_folder(folder)
    return model_id


def log_branches(tracker: Tracker, run: Run) -> None:
    """A child run for each of the heaviest trees, and a folder for each branch of the diagram."""
    training, weights = run.training, run.training.fit.forest.weights
    # A scorecard's trees are its rows, which the card shows better.
    if run.model.card is not None:
        return
    heaviest = np.argsort(-np.abs(weights), kind="stable")[:MAX_CHILD_RUNS].tolist()
    needs_folders = isinstance(training.fit.details, Branches) and len(weights) > MAX_CHILD_RUNS
    with TemporaryDirectory() as scratch:
        for index in range(len(weights)) if needs_folders else sorted(heaviest):
            folder = Path(scratch, "branches", str(index + 1).zfill(len(str(len(weights)))))
            write_branch_artefacts(training, index, folder)
            if index in heaviest:
                _log_branch(tracker, training, index, run.summary["trees"][index], folder)
        if needs_folders:
            tracker.log_folder(Path(scratch))


def log_contenders(tracker: Tracker, prepared: Prepared, recommended: Run) -> None:
    """A child run for each preset of a comparison, as whole as if it had been trained alone."""
    assert recommended.presets
    for one in recommended.presets.contenders:
        with tracker.child(one.name) as child, TemporaryDirectory() as folder:
            log_tables(child, prepared)
            log_settings(child, one.run.settings)
            run = recommended.with_training(belonging_to(child, one.run))
            run.write(folder, {"model_uri": child.model_uri, "mlflow_url": child.url})
            log_results(child, run, Path(folder))
            child.log_metrics(
                {f"cross_validated.{name}": value for name, value in one.cross_validated.items()}
                | {"size": one.size, "excess_loss": one.excess[0]}
            )
            child.set_tags({"bmaforest.recommended": one is recommended.presets.recommended})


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


def _log_branch(
    tracker: Tracker, training: TrainingRun, index: int, figures: dict[str, Any], folder: Path
) -> None:
    with tracker.child(f"branch {index + 1}") as child:
        numbers = {name: v for name, v in figures.items() if isinstance(v, int | float | None)}
        child.log_params({name: v for name, v in figures.items() if name not in numbers})
        child.log_metrics(numbers)
        child.log_series(branch_exhibits(training, index).curves)
        child.log_folder(folder)
