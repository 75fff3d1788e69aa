"""`report.html`: the periods' statuses and trends on one page that needs no network."""

import json
import math
import os
from pathlib import Path

import numpy as np

from bmaforest.monitoring.alarms import INPUT_CHECKS
from bmaforest.monitoring.changes import find_changes
from bmaforest.monitoring.labels import SCORED_ROWS, score_names
from bmaforest.monitoring.performance import baseline_performance
from bmaforest.monitoring.periods import Monitoring
from bmaforest.monitoring.remarks import latest_groups, remarks, what_moved
from bmaforest.monitoring.summary import summarise
from bmaforest.monitoring.tracks import input_tracks, score_tracks
from bmaforest.monitoring.trends import (
    calibration_chart,
    group_charts,
    incumbent_charts,
    movement_chart,
    points_charts,
    short_names,
    trend_charts,
)
from bmaforest.reporting.pages.frame import render
from bmaforest.statistics.calibration import failing
from bmaforest.tables.atomic_files import replacing

# What the page shows at most. summary.json has every input in every period.
MOST_PERIODS = 12
# Periods side by side, so that a table fits on paper.
MOST_COLUMNS = 6
MOST_INPUTS = 60
MOST_CHARTS = 6
MOST_BINS = 30
MOST_REASONS = 8
MOST_CHANGES = 12


def write_results(
    monitoring: Monitoring, folder: str | os.PathLike[str], mlflow_run_id: str | None = None
) -> None:
    """Write `summary.json` and `report.html`."""
    summary = json.dumps(summarise(monitoring, mlflow_run_id), indent=2, allow_nan=False)
    texts = {"summary.json": summary + "\n", "report.html": render_page(monitoring)}
    for name, text in texts.items():
        with replacing(Path(folder, name)) as scratch:
            scratch.write_text(text, encoding="utf-8")


def render_page(monitoring: Monitoring) -> str:
    periods, target = monitoring.periods, monitoring.model.schema.target
    scores, inputs = score_tracks(monitoring), input_tracks(monitoring)
    charted = [*inputs[: MOST_CHARTS - 1], *scores][:MOST_CHARTS]
    latest, names = periods[-1], short_names([period.name for period in periods])
    matured = monitoring.matured
    recent = np.arange(len(periods))[-MOST_PERIODS:]
    blocks = np.array_split(recent, math.ceil(len(recent) / MOST_COLUMNS))
    return render(
        "bmaforest.monitoring",
        "monitoring.html",
        model=monitoring.model,
        target=target,
        event_score=score_names(target)[-1],
        baseline=monitoring.baseline,
        before=baseline_performance(monitoring.baseline),
        thresholds=monitoring.settings.thresholds,
        monitoring=monitoring,
        changes=find_changes(monitoring, scores, inputs, names),
        alarmed_inputs={alarm.subject for alarm in latest.alarms if alarm.check in INPUT_CHECKS},
        points_charts=points_charts(monitoring),
        incumbent_charts=incumbent_charts(monitoring),
        fairness=[
            (name, shown, group_charts(monitoring, name))
            for name, shown in latest_groups(monitoring).items()
        ],
        remarks=remarks(monitoring),
        notes=monitoring.notes,
        periods=periods,
        names=names,
        recent=recent.tolist(),
        blocks=[block.tolist() for block in blocks],
        scores=scores,
        inputs=inputs[:MOST_INPUTS],
        input_count=len(inputs),
        trends=trend_charts(monitoring, scores, inputs),
        movements=[movement_chart(track, names) for track in charted],
        matured=matured,
        calibration=matured and calibration_chart(monitoring, matured),
        failing_bands=failing(list(matured.performance.bands)) if matured else [],
        reference=SCORED_ROWS[monitoring.baseline.scored_on],
        opening=what_moved(monitoring),
        most_bins=MOST_BINS,
        most_inputs=MOST_INPUTS,
        most_changes=MOST_CHANGES,
        most_reasons=MOST_REASONS,
    )
