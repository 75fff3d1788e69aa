"""The body of every training flow: the library's run, then `--out`, MLflow and the registry."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from markupsafe import Markup

from bmaforest.evaluation.preset_comparison import FINAL_FIT, PresetComparison, compare_presets
from bmaforest.runs.run import Run
from bmaforest.runs.training import fit
from bmaforest.training.record import TrainingRun
from bmaforest_flows.pipeline.jobs import Job
from bmaforest_flows.pipeline.out_folder import copy_out, rescue, with_whereabouts, write_json
from bmaforest_flows.pipeline.run_page import show_training
from bmaforest_flows.pipeline.summary_text import presets_table, results_table
from bmaforest_flows.running.checkpoints import Checkpoints
from bmaforest_flows.running.runner import OnTask, PrefectRunner, prefect_runner
from bmaforest_flows.tracking.places import MODEL_FILE, REPORT_FILE, SUMMARY_FILE
from bmaforest_flows.tracking.registry import register_trained
from bmaforest_flows.tracking.results import (
    belonging_to,
    log_branches,
    log_contenders,
    log_results,
    log_settings,
    log_tables,
    write_settings,
)
from bmaforest_flows.tracking.runs import Tracker, tracked_run
from bmaforest_flows.tracking.store import check_store, open_store


@dataclass(frozen=True, eq=False)
class Trained:
    """tasks: the last ones that made it. presets: the comparison that chose it.

    fields, opening, texts: what the summary gains, what the report opens with, and further files.
    """

    training: TrainingRun
    tasks: list[str]
    presets: PresetComparison | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    opening: Markup | None = None
    texts: dict[str, str] = field(default_factory=dict)


def train_and_publish(job: Job, kind: str, on_task: OnTask | None = None) -> dict[str, Any]:
    return publish_run(job, kind, job.settings.preset, partial(train_one, job), on_task)


def compare_and_publish(job: Job, on_task: OnTask | None = None) -> dict[str, Any]:
    return publish_run(job, "compare", "compare", partial(_train_every_preset, job), on_task)


def train_one(job: Job, runner: PrefectRunner, tracker: Tracker) -> Trained:
    # Before the work, so that a run that fails still says what it was.
    log_settings(tracker, job.settings)
    return Trained(fit(job.prepared, runner), ["scoring"])


def _train_every_preset(job: Job, runner: PrefectRunner, tracker: Tracker) -> Trained:
    found = compare_presets(runner, job.prepared.source, job.prepared.intake, job.settings)
    tasks = [f"{one.name} {FINAL_FIT}" for one in found.contenders]
    return Trained(found.recommended.run, tasks, found)


def publish_run(
    job: Job,
    kind: str,
    title: str,
    train: Callable[[PrefectRunner, Tracker], Trained],
    on_task: OnTask | None,
) -> dict[str, Any]:
    """Returns what `summary.json` holds. Whatever fails after `train`, the model is kept."""
    settings, model, model_file = job.settings, None, None
    checkpoints = Checkpoints(job.prepared.intake, settings)
    check_store(open_store(), settings.execution.register_as)
    try:
        with (
            prefect_runner(settings.execution, checkpoints, on_task) as runner,
            tracked_run(f"{title}: {_subject(job)}", kind) as tracker,
            TemporaryDirectory() as scratch,
        ):
            log_tables(tracker, job.prepared)
            trained, folder = train(runner, tracker), Path(scratch)
            training = belonging_to(tracker, trained.training)
            model, run = training.model, Run.of(training, trained.presets)
            summary = _write(runner, tracker, run, trained, folder)
            if job.out:
                copy_out(folder, job.out)
                model_file = job.out / MODEL_FILE
            model_id = runner.run_here("MLflow", _log, tracker, job, run, folder, after=["report"])
            if settings.execution.register_as:
                summary["registry"] = runner.run_here(
                    "registry", register_trained, tracker, run, model_id, after=["MLflow"]
                )
                if job.out:
                    write_json(summary, job.out / SUMMARY_FILE)
            tracker.post_table("Results", *results_table(summary))
            if run.presets:
                tracker.post_table("Comparison", *presets_table(summary))
            show_training(summary, job.out and job.out / REPORT_FILE)
            return summary
    except Exception as error:
        if model is None:
            raise
        raise with_whereabouts(error, model_file or rescue(model, job.out)) from error


def _subject(job: Job) -> str:
    return f"{job.prepared.intake.data.schema.target.name} from {job.prepared.source}"


def _write(
    runner: PrefectRunner, tracker: Tracker, run: Run, trained: Trained, folder: Path
) -> dict[str, Any]:
    summary = runner.run_here("evaluation", lambda: run.summary, after=trained.tasks)
    fields = {"model_uri": tracker.model_uri, "mlflow_url": tracker.url, **trained.fields}
    fields["resumed_tasks"] = runner.resumed
    runner.run_here("report", run.write, folder, fields, trained.opening, after=["evaluation"])
    write_settings(run.training.settings, folder)
    for name, text in trained.texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return summary | fields


def _log(tracker: Tracker, job: Job, run: Run, folder: Path) -> str:
    model_id = log_results(tracker, run, folder)
    if run.presets is None:
        log_branches(tracker, run)
    else:
        # A parameter is logged once, and only now is the preset known.
        log_settings(tracker, run.training.settings)
        tracker.rename(f"compare, {run.model.origin.preset}: {_subject(job)}")
        log_contenders(tracker, job.prepared, run)
    return model_id
