"""Monitoring the tables that files, folders, patterns or URLs stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bmaforest.database_urls import TABLE, Url, is_url
from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.monitoring.counting import Counted, baseline_of, count_table
from bmaforest.monitoring.periods import Monitoring, compare
from bmaforest.monitoring.timeline import check_period_count
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.patterns import find_tables
from bmaforest.tables.reading import table_source


def monitor_files(
    model: Contents, places: Sequence[str], settings: MonitoringSettings
) -> Monitoring:
    baseline_of(model)
    tables: Mapping[str, str | Path]
    if urls := [place for place in places if is_url(place)]:
        tables = {table_source(url, settings.reading).name: Url(url) for url in urls}
        if len(tables) < len(places):
            raise InputError(
                f"Give files, or one URL, or URLs that each end in another {TABLE}=NAME. "
                "--time splits one table into periods."
            )
    else:
        tables = find_tables(places)
    if not settings.time:
        check_period_count(len(tables), settings)
    counts = {name: _count(model, name, path, settings) for name, path in tables.items()}
    return compare(model, counts, settings)


def _count(model: Contents, name: str, path: str | Path, settings: MonitoringSettings) -> Counted:
    source = table_source(path, settings.reading)
    try:
        counted = count_table(model, name, source.stream(model.schema), settings)
    except InputError as error:
        raise InputError(f"{name if is_url(path) else path}: {error}") from error
    counted.read = replace(counted.read, place=source.place)
    counted.notes = (*source.notes, *counted.notes)
    return counted
