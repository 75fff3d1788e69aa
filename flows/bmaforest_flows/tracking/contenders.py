"""A child run for each preset in a comparison, with its settings, figures and model."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bmaforest.evaluation.preset_comparison import PresetComparison
from bmaforest.training.summary import summarise
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.file_names import MODEL_FILE
from bmaforest_flows.tracking.headline import headline, headline_metrics
from bmaforest_flows.tracking.results import log_settings, log_table
from bmaforest_flows.tracking.runs import Tracker


def log_contenders(tracker: Tracker, table: TableRecord, comparison: PresetComparison) -> None:
    for one in comparison.contenders:
        with tracker.child(one.name) as child, TemporaryDirectory() as folder:
            summary, model = summarise(one.run), one.run.model
            log_table(child, table, one.run.intake)
            log_settings(child, one.run.settings)
            child.log_metrics(headline_metrics(summary))
            child.log_metrics(
                {f"cross_validated.{name}": value for name, value in one.cross_validated.items()}
                | {f"test.{name}": value for name, value in (one.test or {}).items()}
                | {"size": one.size, "excess_loss": one.excess[0]}
            )
            child.set_tags({"bmaforest.recommended": one is comparison.recommended})
            child.describe([headline(summary), f"Model, for score: runs:/{child.run_id}"])
            origin = replace(model.origin, mlflow_run_id=child.run_id)
            replace(model, origin=origin).save(Path(folder, MODEL_FILE))
            child.log_folder(Path(folder))
