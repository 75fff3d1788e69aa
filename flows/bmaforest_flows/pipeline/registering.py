"""Registering a model that exists already: one that was imported, revised or trained earlier."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bmaforest.runs.run import Run
from bmaforest.scoring.model import Model
from bmaforest.settings.execution import ExecutionSettings
from bmaforest_flows.pipeline.run_page import show_notes
from bmaforest_flows.pipeline.summary_text import registration
from bmaforest_flows.running.runner import OnTask
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.models import log_model, logged_model_of
from bmaforest_flows.tracking.places import MODEL_FILE
from bmaforest_flows.tracking.registry import entrant_of, register
from bmaforest_flows.tracking.runs import Tracker, tracked_run
from bmaforest_flows.tracking.score_code import write_score_code
from bmaforest_flows.tracking.store import check_store, open_store, store_errors


def register_model(
    model: Model, name: str, asked: ExecutionSettings, on_data: Run | None, on_task: OnTask
) -> dict[str, Any]:
    """name: the model's path or URI. on_data: its validation on the rows to compare on."""
    check_store(store := open_store(), asked.register_as)
    with store_errors(store.uri):
        model_id, entrant = logged_model_of(store, model), entrant_of(store, model)
    with tracked_run(f"register {name} as {asked.register_as}", "register") as tracker:
        tracker.log_params({"model": name})
        rows = on_data.evaluation.rows if on_data else None
        if on_data and rows:
            table = TableRecord.of(rows.source, on_data.review.place, on_data.review.table.frame)
            tracker.log_table(table, "comparison")
        about = [f"Preset {model.origin.preset}, from {name}."]
        for revision in model.revisions:
            about += [f"Revised. {c.part}: was {c.before}; is {c.after}." for c in revision.changes]
        record = register(tracker, model_id or _log(tracker, model), entrant, rows, asked, about)
        tracker.describe([registration(record)])
        show_notes([registration(record)])
    return record


def _log(tracker: Tracker, model: Model) -> str:
    """A model that MLflow does not hold yet becomes this run's own."""
    if trained_in := model.origin.mlflow_run_id:
        tracker.set_tags({"bmaforest.model_run_id": trained_in})
    model = replace(model, origin=replace(model.origin, mlflow_run_id=tracker.run_id))
    with TemporaryDirectory() as scratch:
        model.save(file := Path(scratch, MODEL_FILE))
        write_score_code(model, Path(scratch, "score_code"))
        tracker.log_folder(Path(scratch))
        return log_model(tracker, model, file)
