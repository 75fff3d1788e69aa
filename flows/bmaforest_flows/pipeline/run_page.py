"""What a run's page in Prefect says. Its log is the first thing shown, so the answers go there."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from prefect.context import FlowRunContext
from prefect.logging.loggers import flow_run_logger

from bmaforest_flows.pipeline.summary_text import Remark, opening, recommendation, remarks
from bmaforest_flows.running.errors import brief
from bmaforest_flows.tracking.headline import headline


def show_training(summary: dict[str, Any], report: Path | None) -> None:
    show_notes([*recommendation(summary), *opening(summary), headline(summary)])
    show_remarks(remarks(summary))
    show_files(report)
    show_notes([f"Model, for score, monitor and mlflow.pyfunc: {summary['model_uri']}"])


def show_files(report: Path | None) -> None:
    copies = f"{report.absolute()} and beside it, and " if report else ""
    show_notes([f"Files: {copies}in the MLflow run, whose link is under Artifacts."])


def show_remarks(found: Iterable[Remark]) -> None:
    for remark in found:
        _show(logging.WARNING if remark.is_warning else logging.INFO, [remark.text])


def show_notes(lines: Iterable[str]) -> None:
    _show(logging.INFO, lines)


def show_warnings(lines: Iterable[str]) -> None:
    _show(logging.WARNING, lines)


def _show(level: int, lines: Iterable[str]) -> None:
    """In the flow's own log, also from inside a task, whose lines are filtered."""
    context = FlowRunContext.get()
    assert context
    logger = flow_run_logger(context.flow_run, context.flow)
    for line in lines:
        logger.log(level, "%s", brief(line))
