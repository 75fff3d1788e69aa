"""The flow that runs the paper's diagram on a simulated loan book, then compares the presets."""

from dataclasses import replace
from functools import partial
from typing import Any

from bmaforest_flows.pipeline.forms import run_as_flow
from bmaforest_flows.pipeline.jobs import Job
from bmaforest_flows.pipeline.training import compare_and_publish, train_and_publish
from bmaforest_flows.running.runner import OnTask

COMPARISON_FOLDER = "comparison"


def train_then_compare(job: Job, on_task: OnTask) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns both summaries. The comparison is a subflow."""
    trained = train_and_publish(job, "demo", on_task=on_task)
    job = replace(job, out=job.out and job.out / COMPARISON_FOLDER)
    shown = {"file": job.prepared.source, "target": job.settings.target, "out": job.out}
    return trained, run_as_flow("compare", shown, partial(compare_and_publish, job, on_task))
