"""Monitoring the tables that files, folders, patterns or URLs stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.monitoring.counting import Counted, TableRead, count_table
from bmaforest.monitoring.periods import Monitoring, compare
from bmaforest.monitoring.timeline import check_period_count
from bmaforest.monitoring.watched import Watched
from bmaforest.scoring.batch import Mapper
from bmaforest.settings.database_urls import TABLE, Url, is_url
from bmaforest.settings.monitoring import MonitoringSettings
from bmaforest.tables.parts import table_parts
from bmaforest.tables.patterns import find_tables
from bmaforest.tables.reading import Source, table_source
from bmaforest.tables.table import Table

FRAME = "a DataFrame"


@dataclass(frozen=True)
class _Part:
    """A table, or a file of a folder of Parquet. `shown` is how messages name the table."""

    table: str
    shown: str
    source: Source


def monitor_files(
    model: Contents,
    places: Sequence[str],
    settings: MonitoringSettings,
    mapper: Mapper | None = None,
) -> Monitoring:
    """With a `mapper`, such as Dask's, the files are counted apart from each other."""
    Watched.of(model)
    tables = _find(places, settings)
    if not settings.time:
        check_period_count(len(tables), settings)
    counts, parts = {}, []
    for name, place in tables.items():
        sources = [whole := table_source(place, settings.reading)]
        if mapper and is_url(place):
            raise InputError("--dask reads files, not a database. Remove it, or export Parquet.")
        if mapper and not settings.reading.query:
            sources = table_parts([Path(place)], settings.reading)
        counts[name] = Counted(TableRead(name, whole.place))
        parts += [_Part(name, name if is_url(place) else str(place), one) for one in sources]
    for counted in (mapper or map)(partial(_count, model, settings), parts):
        counts[counted.read.name].add(counted)
    return compare(model, counts, settings)


def monitor_table(model: Contents, table: Table, settings: MonitoringSettings) -> Monitoring:
    """Rows that a program holds in memory."""
    return compare(model, {FRAME: count_table(model, FRAME, [table], settings)}, settings)


def _find(places: Sequence[str], settings: MonitoringSettings) -> Mapping[str, str | Path]:
    if not (urls := [place for place in places if is_url(place)]):
        return find_tables(places)
    tables = {table_source(url, settings.reading).name: Url(url) for url in urls}
    if len(tables) < len(places):
        raise InputError(
            f"Give files, or one URL, or URLs that each end in another {TABLE}=NAME. "
            "--time splits one table into periods."
        )
    return tables


def _count(model: Contents, settings: MonitoringSettings, part: _Part) -> Counted:
    schema = replace(model.schema, ids=(*model.schema.ids, *settings.id))
    counted = count_table(model, part.table, part.source.stream(schema), settings, part.shown)
    counted.notes = (*part.source.notes, *counted.notes)
    return counted
