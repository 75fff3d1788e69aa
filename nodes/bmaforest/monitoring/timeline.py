"""Naming each row's period from a column, and putting periods in order."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.monitoring.dated_names import days_in_names, places_in_the_year
from bmaforest.settings.monitoring import Every, MonitoringSettings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.cells.dates import order_evidence
from bmaforest.tables.cells.values import cell_text, distinct, parse_dates, texts_among
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.patterns import naturally_sorted
from bmaforest.tables.table import Table

MAX_PERIODS = 1_000
NO_PERIOD = -1

_EPOCH = date(1970, 1, 1).toordinal()


class Timeline:
    """Cuts one table by its time column. Without one, the table is a period of its own name.

    A chunk that shows the order of day and month settles it for the chunks that follow.
    """

    def __init__(self, table: str, settings: MonitoringSettings) -> None:
        self._table, self._settings = table, settings
        self._order = settings.reading.date_order

    def periods_of(self, frame: pd.DataFrame) -> tuple[Integers, list[str]]:
        """Each row's position among the periods' names, or NO_PERIOD where the column is empty."""
        settings = self._settings
        if not settings.time:
            return np.zeros(len(frame), dtype=np.intp), [self._table]
        cells = frame.iloc[:, Names(frame.columns.tolist()).require(settings.time, "--time")]
        if settings.every == "value":
            codes, values = distinct(cells)
            names = [cell_text(value) for value in values]
        else:
            codes, days = pd.factorize(np.floor(self._days(cells)))
            names = [_name(int(day), settings.every or "month") for day in days]
        positions, periods = pd.factorize(np.array([*names, None], dtype=object))
        check_period_count(len(periods), settings)
        return positions[codes], periods.tolist()

    def _days(self, cells: pd.Series) -> Floats:
        if self._order is None and cells.dtype.kind != "M":
            self._order = order_evidence(texts_among(distinct(cells)[1]))
        try:
            return parse_dates(cells, self._order, self._settings.reading.century_start)
        except InputError as error:
            raise InputError(f"{error} If the column names periods, add --every value.") from None


def days_of(table: Table, time: str | None, reading: ReadingSettings) -> Floats:
    """The rows' dates. They only put files and an ID's rows in order, so a fault is no error."""
    if time and (cells := table.column(time)) is not None:
        with suppress(InputError):
            return np.floor(parse_dates(cells, reading.date_order, reading.century_start))
    return np.full(len(table), np.nan)


def check_period_count(count: int, settings: MonitoringSettings) -> None:
    if count > MAX_PERIODS:
        cure = "Give fewer files."
        if settings.time:
            cure = f"Cut {quoted(settings.time)} into longer ones with --every."
        raise InputError(f"There are more than {MAX_PERIODS:,} periods, which is the limit. {cure}")


def in_time_order(mean_days: Mapping[str, float | None], settings: MonitoringSettings) -> list[str]:
    """`mean_days`: by period, the mean of its rows' dates in the model's time column, if any.

    Periods go by the dates in their names, or else by those of their rows. Without either, files
    keep the order in which they were given, and so do values that are only words.
    """
    names = list(mean_days)
    if settings.time and settings.every != "value":
        return sorted(names)
    by_rows = [day for day in mean_days.values() if day is not None]
    days = days_in_names(names, settings.reading) or (
        by_rows if len(by_rows) == len(names) else None
    )
    if days := days or places_in_the_year(names):
        return [names[at] for at in np.argsort(days, kind="stable")]
    is_numbered = settings.time and all(re.search("[0-9]", name) for name in names)
    return naturally_sorted(names) if is_numbered else names


def _name(days: int, every: Every) -> str:
    day = date.fromordinal(min(max(_EPOCH + days, 1), date.max.toordinal()))
    week = day.isocalendar()
    return {
        "day": day.isoformat(),
        "week": f"{week.year:04d}-W{week.week:02d}",
        "month": f"{day.year:04d}-{day.month:02d}",
        "quarter": f"{day.year:04d}-Q{(day.month + 2) // 3}",
        "year": f"{day.year:04d}",
    }[every]
