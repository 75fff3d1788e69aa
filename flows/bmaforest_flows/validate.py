"""The flow that reviews a model, or a column of scores, on a table. Nothing is trained."""

from functools import partial
from pathlib import Path
from typing import Any

from bmaforest.errors import InputError
from bmaforest.runs.run import Run
from bmaforest.runs.validation import prepare_validation, validation_settings
from bmaforest.settings import Settings
from bmaforest.settings.tables import EventIs
from bmaforest_flows.pipeline.forms import Place, TableOrPlace, form_flow, layers
from bmaforest_flows.pipeline.jobs import check_out
from bmaforest_flows.pipeline.out_folder import publish_files
from bmaforest_flows.pipeline.run_page import show_files, show_remarks
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.pipeline.summary_text import (
    grades_table,
    remarks,
    validation_table,
    verdict_lines,
)
from bmaforest_flows.running.runner import OnTask, prefect_runner
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.model_uris import log_model_used
from bmaforest_flows.tracking.runs import STATUS_COLOURS, Tracker, tracked_run


@form_flow
def validate(
    model: Place | None = None,
    file: TableOrPlace | None = None,
    *,
    score: str | None = None,
    target: str | None = None,
    config: Place | None = None,
    out: Place | None = None,
    event: str | None = None,
    event_is: EventIs | None = None,
    time: str | None = None,
    id: list[str] | None = None,
    incumbent: str | None = None,
    table: str | None = None,
    query: str | None = None,
    settings: dict[str, Any] | Settings | None = None,
) -> dict[str, Any]:
    """Review a model, or a column of scores, on a table with outcomes. Nothing is trained.

    Args:
        model: A model.bmaf file, or an MLflow URI such as models:/NAME@champion.
        file: Needed. A file, or a database's URL. A relative path starts where bmaforest ui runs.
        score: In place of a model: a column of probabilities, points or grades.
        target: Column of outcomes. Default: the model's.
        config: A settings file. The other fields override it.
        out: Folder for copies of the summary and the report. For no copies: none.
        event: Level of the target that counts as the event.
        event_is: Whether the event is unwanted, like a default, or wanted, like a response.
        time: Column of dates or periods. With id, it gives the migration between grades.
        id: ID columns.
        incumbent: Another model's path or URI, or a column of scores, to compare with.
        table: With a database's URL as the file: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
        settings: Any settings, for programs. The file and the fields override them.
    """
    if file is None:
        raise InputError("Give the table to validate on as file.")
    chosen = validation_settings(
        *layers(settings, config, target=target, time=time, id=id, incumbent=incumbent),
        {"event": event, "event_is": event_is, "reading": {"table": table, "query": query}},
    )
    check_out(out)
    run = prepare_validation(model, with_secret(file), chosen, score)
    return publish(run, model, out)[0]


def publish(
    run: Run, model: Place | None, out: Place | None, on_task: OnTask | None = None
) -> tuple[dict[str, Any], Path | None]:
    """Returns what `summary.json` holds, and where the report's copy is."""
    subject = f"{run.evaluation.target.name} on {run.evaluation.rows.source}"
    with (
        prefect_runner(on_task=on_task) as runner,
        tracked_run(f"validate {subject}", "validate") as tracker,
    ):
        links = {"mlflow_run_id": tracker.run_id, "mlflow_url": tracker.url}
        summary = runner.run_here("evaluation", lambda: run.summary) | links
        write = partial(run.write, extra_summary=links)
        report = runner.run_here("report", publish_files, write, tracker, out, after=["evaluation"])
        runner.run_here("MLflow", _log, tracker, run, model, subject, after=["report"])
        show_remarks([*verdict_lines(summary), *remarks(summary)])
        show_files(report)
    return summary, report


def _log(tracker: Tracker, run: Run, model: Place | None, subject: str) -> None:
    summary, review, settings = run.summary, run.review, run.evaluation.settings
    table = TableRecord.of(summary["source"], review.place, review.table.frame)
    tracker.log_table(table, "validation")
    given = settings.model_dump(mode="json", exclude_defaults=True, exclude={"preset"})
    tracker.log_params(given | {"source": table.name, "table_digest": table.digest})
    if review.model is not None:
        used = log_model_used(tracker, str(model), review.model)
    else:
        tracker.log_params({"score": (used := summary["score"]["name"])})

    figures = summary["validation"] | {"score_psi": summary.get("stability", {}).get("score_psi")}
    tracker.log_metrics({key: it for key, it in figures.items() if isinstance(it, int | float)})
    statuses = {name: one["status"] for name, one in summary["verdict"].items()}
    tracker.set_tags({f"verdict.{name}": status for name, status in statuses.items()})
    if judged := [status for status in STATUS_COLOURS if status in statuses.values()]:
        tracker.show_status(judged[-1], f"validate {subject}")
    tracker.describe([f"Validation of {used}.", *(line.text for line in verdict_lines(summary))])
    tracker.post_table("Results", *validation_table(summary))
    if "grades" in summary:
        tracker.post_table("Grades", *grades_table(summary))
