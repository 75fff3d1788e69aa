"""The body of the flow `compare`: every preset is trained, and one is published."""

from functools import partial
from typing import Any

from bmaforest.evaluation.preset_comparison import FINAL_FIT, compare_presets
from bmaforest.reporting.preset_section import preset_section, preset_summary
from bmaforest_flows.pipeline.jobs import Job
from bmaforest_flows.pipeline.train_and_publish import Trained, publish_run
from bmaforest_flows.running.runner import OnTask, PrefectRunner
from bmaforest_flows.tracking.contenders import log_contenders
from bmaforest_flows.tracking.results import log_settings, log_table
from bmaforest_flows.tracking.runs import Tracker


def compare_and_publish(job: Job, on_task: OnTask | None = None) -> dict[str, Any]:
    """Returns what `summary.json` holds."""
    return publish_run(job, "compare", "compare", partial(_compare, job), on_task=on_task)


def _compare(job: Job, runner: PrefectRunner, tracker: Tracker) -> Trained:
    log_table(tracker, job.table, job.intake)
    found = compare_presets(runner, job.table.name, job.intake, job.settings)

    def log_rest(tracker: Tracker, summary: dict[str, Any]) -> None:
        # A parameter is logged once, and only now is the preset known.
        log_settings(tracker, found.recommended.run.settings)
        tracker.rename(f"compare, {summary['preset']}: {summary['target']} from {job.table.name}")
        log_contenders(tracker, job.table, found)

    return Trained(
        found.recommended.run,
        [f"{one.name} {FINAL_FIT}" for one in found.contenders],
        log_rest,
        preset_summary(found),
        preset_section(found),
    )
