"""A monitoring run in MLflow: its series, its tables, and what earlier runs have reported."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import replace

from mlflow.entities import Metric

from bmaforest.monitoring.periods import Monitoring
from bmaforest.monitoring.series import figure_series, input_series
from bmaforest_flows.tracking.datasets import TableRecord
from bmaforest_flows.tracking.runs import MAX_VALUE_LENGTH, Tracker
from bmaforest_flows.tracking.store import open_store, store_errors

_PERIOD_KEYS, _LATEST_PERIOD = "bmaforest.period_keys", "bmaforest.latest_period"
_EARLIER_RUNS, _MOST_DATASETS = 50, 50
_RESULTS = ("auc", "rmse", "observed", "predicted", "calibration_shift")

Series = Mapping[str, list[float | None]]


def with_earlier_runs(monitoring: Monitoring) -> Monitoring:
    """Those that watched the same model over some of the same periods."""
    store = open_store()
    with store_errors(store.uri):
        runs = store.client.search_runs(
            [store.experiment_id()],
            "tags.`bmaforest.kind` = 'monitor' AND attributes.status = 'FINISHED' AND "
            f"tags.`bmaforest.model_fingerprint` = '{monitoring.model.fingerprint}'",
            max_results=_EARLIER_RUNS,
        )
    names = {period.name for period in monitoring.periods}
    tags = [run.data.tags for run in runs if run.data.tags.get(_LATEST_PERIOD) in names]
    keys = frozenset(key for one in tags for key in one.get(_PERIOD_KEYS, "").split())
    return replace(monitoring, reported=keys) if tags else monitoring


def log_periods(tracker: Tracker, monitoring: Monitoring) -> None:
    """Each series has a step for each period, and its latest value is the latest period's."""
    latest, matured = monitoring.periods[-1], monitoring.matured
    keys = " ".join(period.key for period in reversed(monitoring.periods) if period.alarms)
    tracker.set_tags({_LATEST_PERIOD: latest.name, _PERIOD_KEYS: keys[:MAX_VALUE_LENGTH]})
    for table in monitoring.tables[-_MOST_DATASETS:]:
        digest = f"{table.checksum:016x}"
        record = TableRecord(table.name, table.place, table.rows, table.cells, digest)
        tracker.log_table(record, "monitoring")

    series = {**figure_series(monitoring), **as_metrics(input_series(monitoring))}
    tracker.log_series(series, first_step=1)
    # MLflow shows each series' last value, which would else be an older period's.
    now, step = int(time.time() * 1000), len(monitoring.periods)
    ended = [Metric(name, math.nan, now, step) for name in series if _has_ended(series[name])]
    with store_errors(tracker.store.uri):
        tracker.store.client.log_batch(tracker.run_id, metrics=ended)
    if matured is not None:
        at = monitoring.periods.index(matured)
        tracker.set_tags({"bmaforest.matured_period": matured.name})
        tracker.log_metrics({f"matured/{name}": series[name][at] for name in _RESULTS})


def _has_ended(values: list[float | None]) -> bool:
    *earlier, last = (value is not None and math.isfinite(value) for value in values)
    return any(earlier) and not last


def as_metrics(by_input: Series) -> Series:
    """Under as much of each input's name as MLflow allows in a key."""
    charts, taken = {}, {""}
    for number, (name, values) in enumerate(sorted(by_input.items()), start=1):
        title = re.sub(r"[^\w -]", "_", name)[:100].strip()
        # Some databases do not tell keys apart by their case.
        if title.casefold() in taken:
            title = f"{title}.{number}"
        taken.add(title.casefold())
        charts[f"drift/{title}"] = values
    return charts
