"""The monitoring flow: later periods against a model's baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from prefect.states import Completed, Failed, State

from bmaforest.monitoring.files import FRAME, monitor_table
from bmaforest.monitoring.page import write_results
from bmaforest.monitoring.periods import Monitoring
from bmaforest.monitoring.remarks import what_moved
from bmaforest.monitoring.series import period_table
from bmaforest.scoring.model import load
from bmaforest.settings.monitoring import Every, MonitoringSettings
from bmaforest.tables.table import Table
from bmaforest_flows.pipeline.forms import (
    Place,
    TableOrPlaces,
    form_flow,
    is_deployed,
    layers,
    settings_of,
)
from bmaforest_flows.pipeline.jobs import check_out
from bmaforest_flows.pipeline.monitoring import compare_periods
from bmaforest_flows.pipeline.out_folder import publish_files
from bmaforest_flows.pipeline.run_page import show_files, show_notes, show_warnings
from bmaforest_flows.pipeline.secrets import with_secret
from bmaforest_flows.running.errors import RunError, ShownAsFailed, brief
from bmaforest_flows.running.runner import OnTask, prefect_runner
from bmaforest_flows.tracking.drift import log_periods, with_earlier_runs
from bmaforest_flows.tracking.model_uris import log_model_used
from bmaforest_flows.tracking.runs import Tracker, tracked_run

LOGGED_ALARMS = 20


@dataclass(frozen=True)
class Monitored:
    """`status` is "ok", "warning" or "breach", as things stand now."""

    status: str
    mlflow_run_id: str
    report: Path | None = None


@form_flow
def monitor(
    model: Place,
    files: TableOrPlaces,
    *,
    out: Place | None = None,
    config: Place | None = None,
    time: str | None = None,
    every: Every | None = None,
    fail_on_breach: Literal["never", "latest", "any"] | None = None,
    table: str | None = None,
    query: str | None = None,
    dask: str | None = None,
    id: list[str] | None = None,
    settings: MonitoringSettings | None = None,
) -> State[Monitored]:
    """Compare later periods with a model's training data. An alarm names the run's final state.

    Args:
        model: A model.bmaf file, or an MLflow URI such as models:/NAME@champion.
        files: Files, folders, patterns such as data/2025-*.csv, or a database's URL. Every run
            looks afresh.
        settings: The periods, the thresholds of alarms, and whether a breach fails the run.
        out: A folder for copies of report.html and summary.json.
        config: A file of monitoring settings, thresholds included. The fields below override it.
        time: Date column that splits the rows into periods. Default: a period a file.
        every: Length of a period, or value for one per value of the column. Default: month.
        fail_on_breach: Fail the run on a breach that stands now (latest), in any period, or never.
            Default: a breach that stands now is shown in red.
        table: With a database's URL among the files: its table, as NAME or SCHEMA.NAME.
        query: A SELECT statement, in place of a table.
        dask: Count the files on Dask: local, or a scheduler's address.
        id: ID columns, to follow accounts between grades. Default: the model's.
    """
    chosen = layers(
        settings, config, time=time, every=every, fail_on_breach=fail_on_breach, dask=dask, id=id
    )
    settings = settings_of(MonitoringSettings, chosen)
    if table or query:
        reading = settings.reading.model_copy(update={"table": table, "query": query})
        settings = settings.model_copy(update={"reading": reading})
    check_out(out)
    files = [files] if isinstance(files, str | Path) else files
    if isinstance(files, list | tuple):
        names = [with_secret(file) if isinstance(file, str) else str(file) for file in files]
        compare = partial(_compare, str(model), names, settings)
    else:
        names, compare = [FRAME], partial(monitor_table, load(model), Table.of(files), settings)
    return publish(compare, str(model), names, out, is_for_people=is_deployed())


def publish(
    compare: Callable[[], Monitoring],
    model: str,
    files: Sequence[str],
    out: Place | None,
    is_for_people: bool = True,
    on_task: OnTask | None = None,
) -> State[Monitored]:
    """People see a breach in red. A program that calls the flow gets the result instead."""
    with prefect_runner(on_task=on_task) as runner:
        monitoring = runner.run_here("compare", compare)
        with tracked_run(f"monitor {monitoring.model.schema.target.name}", "monitor") as tracker:
            write = partial(write_results, monitoring, mlflow_run_id=tracker.run_id)
            report = runner.run_here(
                "report", publish_files, write, tracker, out, after=["compare"]
            )
            runner.run_here("log", _log, monitoring, tracker, model, files, after=["compare"])

    show_files(report)
    # Outside the MLflow run, which has all its figures and is finished whatever they say.
    result = Monitored(monitoring.status, tracker.run_id, report)
    return _final_state(monitoring, result, is_for_people)


def _final_state(monitoring: Monitoring, result: Monitored, is_for_people: bool) -> State[Any]:
    if failure := monitoring.failure:
        return Failed(name="Breach", message=brief(failure), data=RunError(failure))
    if not monitoring.alarms:
        return Completed(data=result, message=brief(monitoring.headline))
    name, message = result.status.capitalize(), brief(monitoring.alarms[0].text)
    # Prefect colours a state by its type, and raises a failed one in a program that called us.
    is_red = (
        result.status == "breach" and "fail_on_breach" not in monitoring.settings.model_fields_set
    )
    if is_red and is_for_people:
        return Failed(name=name, message=message, data=ShownAsFailed(result))
    return Completed(name=name, message=message, data=result)


def _compare(model: str, files: Sequence[str], settings: MonitoringSettings) -> Monitoring:
    return with_earlier_runs(compare_periods(model, files, settings))


def _log(monitoring: Monitoring, tracker: Tracker, model: str, files: Sequence[str]) -> None:
    settings = monitoring.settings
    parameters: dict[str, Any] = {
        "files": list(files),
        "periods": [period.name for period in monitoring.periods],
        **settings.model_dump(exclude={"thresholds", "reading", "dask", "workers"}),
        **{f"thresholds.{name}": value for name, value in settings.thresholds},
        **settings.reading.model_dump(include={"table", "query"}, exclude_none=True),
    }
    tracker.log_params(parameters)
    used = log_model_used(tracker, model, monitoring.model)
    status = f"Status of {used} as of {monitoring.periods[-1].name}: {monitoring.status}."
    alarms = [f"{alarm.status.capitalize()}: {alarm.text}" for alarm in monitoring.alarms]
    tracker.show_status(monitoring.status, f"monitor {monitoring.model.schema.target.name}")
    tracker.describe([status, monitoring.history, *alarms[:LOGGED_ALARMS]])
    show_notes([status, *what_moved(monitoring), *filter(None, [monitoring.history])])
    show_warnings(alarms[:LOGGED_ALARMS])
    show_notes(f"Note: {note}" for note in monitoring.notes)
    log_periods(tracker, monitoring)
    tracker.post_table("Periods", *period_table(monitoring))
    if alarms:
        rows = [(alarm.status, alarm.text) for alarm in monitoring.alarms]
        tracker.post_table("Alarms that stand now", ("Status", "Reason"), rows)
