"""Naming each row's period from a column, and putting periods in order."""

import re
from datetime import date

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats, Integers
from bmaforest.errors import InputError
from bmaforest.settings.monitoring import Every, MonitoringSettings
from bmaforest.tables.cells.dates import looks_like_date, order_evidence
from bmaforest.tables.cells.values import cell_text, distinct, parse_dates, texts_among
from bmaforest.tables.names import Names, quoted
from bmaforest.tables.patterns import naturally_sorted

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


def check_period_count(count: int, settings: MonitoringSettings) -> None:
    if count > MAX_PERIODS:
        cure = "Give fewer files."
        if settings.time:
            cure = f"Cut {quoted(settings.time)} into longer ones with --every."
        raise InputError(f"There are more than {MAX_PERIODS:,} periods, which is the limit. {cure}")


def in_time_order(names: list[str], settings: MonitoringSettings) -> list[str]:
    """Files keep the order in which they were given, and so do values that are only words."""
    if not settings.time:
        return names
    if settings.every == "value" and all(map(looks_like_date, names)):
        reading = settings.reading
        cells = pd.Series(names, name=settings.time)
        days = parse_dates(cells, reading.date_order, reading.century_start)
        return [names[at] for at in np.argsort(days, kind="stable")]
    return naturally_sorted(names) if all(re.search("[0-9]", name) for name in names) else names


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
