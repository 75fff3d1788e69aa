"""Counting the periods here or on Dask, for the command and the flow alike. It needs no Prefect."""

from collections.abc import Sequence
from contextlib import nullcontext

from bmaforest.monitoring.files import monitor_files
from bmaforest.monitoring.periods import Monitoring
from bmaforest.scoring.model import load
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest_flows.running.dask_client import dask_map


def compare_periods(model: str, files: Sequence[str], settings: MonitoringSettings) -> Monitoring:
    loaded = load(model)
    with dask_map(settings.dask, settings.workers) if settings.dask else nullcontext() as mapper:
        return monitor_files(loaded, files, settings, mapper)
