"""The flow that repeats Olaniran and Abdullah's study."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bmaforest.settings.brf import StudySettings
from bmaforest.studies.friedman.results import HEADER, figures, table_rows, write_results
from bmaforest.studies.friedman.study import Study, wire
from bmaforest_flows.pipeline.forms import Place, form_flow, layers, settings_of
from bmaforest_flows.pipeline.jobs import check_out
from bmaforest_flows.pipeline.out_folder import publish_files
from bmaforest_flows.pipeline.run_page import show_files, show_notes
from bmaforest_flows.running.runner import OnTask, prefect_runner
from bmaforest_flows.tracking.runs import tracked_run


@dataclass(frozen=True)
class Studied:
    study: Study
    mlflow_run_id: str
    report: Path | None = None


@form_flow
def friedman(
    *,
    rows: list[int] | None = None,
    inputs: list[int] | None = None,
    folds: int | None = None,
    config: Place | None = None,
    out: Place | None = None,
    settings: StudySettings | None = None,
) -> Studied:
    """Compare the Bayesian Random Forest with its peers as irrelevant inputs are added.

    Args:
        settings: The sample sizes, numbers of inputs, folds and methods.
        out: A folder for copies of the report, the table and the plots.
        config: A settings file, with the command's flags as names. The other fields override it.
        rows: Sample sizes. Default: 50 and 100.
        inputs: Numbers of inputs, of which five matter. Default: five, from 100 to 10,000.
        folds: Folds of the cross-validation. Default: 10.
    """
    chosen = layers(settings, config, rows=rows, inputs=inputs, folds=folds)
    check_out(out)
    return run_study(settings_of(StudySettings, chosen), out)


def run_study(settings: StudySettings, out: Place | None, on_task: OnTask | None = None) -> Studied:
    with prefect_runner(on_task=on_task) as runner, tracked_run("friedman", "friedman") as tracker:
        tracker.log_params(settings.model_dump())
        study: Study = wire(runner, settings).result()
        show_notes(f"Note: {note}" for note in study.notes)
        write = partial(write_results, study, mlflow_run_id=tracker.run_id)
        report = runner.run_here("report", publish_files, write, tracker, out, after=["table"])
        tracker.log_metrics(figures(study))
        tracker.post_table("RMSE with 95% intervals", HEADER, table_rows(study))
    show_files(report)
    return Studied(study, tracker.run_id, report)
