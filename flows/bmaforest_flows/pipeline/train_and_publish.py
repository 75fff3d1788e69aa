"""The body of every training flow: the diagram, then the report, MLflow and the registry."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from markupsafe import Markup
from mlflow.entities import LoggedModel

from bmaforest.runs.run import Run
from bmaforest.training import pipeline as training
from bmaforest.training.record import TrainingRun
from bmaforest_flows.pipeline.jobs import Job
from bmaforest_flows.pipeline.out_folder import copy_out, rescue, with_whereabouts, write_json
from bmaforest_flows.pipeline.run_page import show_training
from bmaforest_flows.pipeline.summary_text import presets_table, results_table
from bmaforest_flows.running.checkpoints import Checkpoints
from bmaforest_flows.running.runner import OnTask, PrefectRunner, prefect_runner
from bmaforest_flows.tracking.file_names import MODEL_FILE, REPORT_FILE, SUMMARY_FILE
from bmaforest_flows.tracking.readiness import check_store
from bmaforest_flows.tracking.registry import register
from bmaforest_flows.tracking.results import (
    log_branches,
    log_results,
    log_settings,
    log_table,
    write_settings,
)
from bmaforest_flows.tracking.runs import Tracker, tracked_run
from bmaforest_flows.tracking.store import open_store

# A flow's own further work. It writes files into the folder, and returns fields for the summary.
Extra = Callable[[PrefectRunner, TrainingRun, Path], dict[str, Any]]


@dataclass(frozen=True, eq=False)
class Trained:
    """The run to publish.

    tasks: the last ones that made it. log_rest: gives MLflow the child runs.
    fields, opening: what the summary gains, and what the report opens with.
    """

    run: TrainingRun
    tasks: list[str]
    log_rest: Callable[[Tracker, dict[str, Any]], None]
    fields: dict[str, Any] = field(default_factory=dict)
    opening: Markup | None = None


def train_and_publish(
    job: Job, kind: str, extra: Extra | None = None, on_task: OnTask | None = None
) -> dict[str, Any]:
    """Returns what `summary.json` holds."""
    return publish_run(job, kind, job.settings.preset, partial(_train, job), extra, on_task)


def _train(job: Job, runner: PrefectRunner, tracker: Tracker) -> Trained:
    # Before the work, so that a run that fails still says what it was.
    log_table(tracker, job.table, job.intake)
    log_settings(tracker, job.settings)
    run = training.train(runner, job.table.name, job.intake, job.settings)
    return Trained(run, ["scoring"], partial(log_branches, run))


def publish_run(
    job: Job,
    kind: str,
    title: str,
    train: Callable[[PrefectRunner, Tracker], Trained],
    extra: Extra | None = None,
    on_task: OnTask | None = None,
) -> dict[str, Any]:
    settings, run, model_file = job.settings, None, None
    name = f"{title}: {job.intake.data.schema.target.name} from {job.table.name}"
    check_store(open_store(), settings.execution.register_as)
    try:
        with (
            prefect_runner(
                settings.execution, Checkpoints(job.intake, settings), on_task
            ) as runner,
            tracked_run(name, kind) as tracker,
            TemporaryDirectory() as scratch,
        ):
            trained = train(runner, tracker)
            run = trained.run
            origin = replace(run.model.origin, mlflow_run_id=tracker.run_id)
            run, folder = replace(run, model=replace(run.model, origin=origin)), Path(scratch)
            additions = extra(runner, run, folder) if extra else trained.fields
            evaluated = Run.of(run)
            found = runner.run_here("evaluation", lambda: evaluated.summary, after=trained.tasks)
            additions = additions | {
                "mlflow_url": tracker.url,
                "model_uri": tracker.model_uri,
                "resumed_tasks": runner.resumed,
            }
            summary = found | additions
            written = evaluated, additions, folder, trained.opening
            runner.run_here("report", _write, *written, after=["evaluation"])
            if job.out:
                copy_out(folder, job.out)
                model_file = job.out / MODEL_FILE
            _publish(runner, tracker, replace(trained, run=run), summary, folder)
            if job.out and "registry" in summary:
                write_json(summary, job.out / SUMMARY_FILE)
            show_training(summary, job.out and job.out / REPORT_FILE)
            return summary
    except Exception as error:
        if run is None:
            raise
        raise with_whereabouts(error, model_file or rescue(run.model, job.out)) from error


def _publish(
    runner: PrefectRunner, tracker: Tracker, trained: Trained, summary: dict[str, Any], folder: Path
) -> None:
    def log() -> LoggedModel:
        logged = log_results(tracker, run, summary, folder)
        trained.log_rest(tracker, summary)
        return logged

    run = trained.run
    logged = runner.run_here("MLflow", log, after=["report"])
    if run.settings.execution.register_as:
        record = runner.run_here(
            "registry", register, tracker, run, summary, logged, after=["MLflow"]
        )
        summary["registry"] = record
        tracker.post_table("Registry", list(record), [list(record.values())])
    tracker.post_table("Results", *results_table(summary))
    if "models" in summary:
        tracker.post_table("Comparison", *presets_table(summary))


def _write(run: Run, additions: dict[str, Any], folder: Path, opening: Markup | None) -> None:
    run.write(folder, additions, opening)
    write_settings(run.training.settings, folder)
