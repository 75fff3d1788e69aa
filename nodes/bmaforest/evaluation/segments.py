"""Results on the held-out rows, by the levels of a column that the user names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats, Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.protected import ProtectedColumn
from bmaforest.settings.tables import ReadingSettings
from bmaforest.statistics.bootstrap import statistics
from bmaforest.statistics.calibration import Band
from bmaforest.statistics.group_rates import FEWEST_SHOWN_ROWS
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.names import Names
from bmaforest.tables.schema import number_text
from bmaforest.tables.table import Table

MAX_SEGMENTS = 20


@dataclass(frozen=True)
class Segment:
    name: str
    calibration: Band
    figures: Mapping[str, float]


def segment_column(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    return frame.iloc[:, [Names(frame.columns).require(name, "report.segment")]]


def segment_results(
    judged: HeldOut, by: str | None, reading: ReadingSettings, protected: Sequence[ProtectedColumn]
) -> list[Segment]:
    if by is None:
        return []
    table, data = judged.table, judged.data
    column = segment_column(table.frame, by)
    names, members = split_into_segments(table.with_frame(column), reading)
    is_protected = column.columns[0] in (one.column.name for one in protected)
    fewest = FEWEST_SHOWN_ROWS if is_protected else 0
    segments = []
    for index, name in enumerate(names):
        if (rows := members == index).any() and data.weighing.cases[rows].sum() >= fewest:
            calibration = judged.calibration(bands=1, rows=rows)[0]
            figures = statistics(data.y[rows], judged.predicted[rows], judged.weight[rows])
            segments.append(Segment(name, calibration, figures))
    return segments


def split_into_segments(column: Table, reading: ReadingSettings) -> tuple[list[str], Integers]:
    """Names, and each row's position among them: text by level, dates by calendar period, and
    many numbers by fifths. Cells are read as they are for training."""
    table = type_table(column, reading)
    kind, values = table.kinds[0], table.values[:, 0]
    known = ~np.isnan(values)
    if kind.text is not None:
        known = kind.text.codes >= 0
        names, positions = _levels(kind.text.spellings, kind.text.codes[known])
    elif kind.storage == "date":
        names, positions = _periods(values[known])
    else:
        names, positions = _numbers(values[known])
    members = np.full(len(column), len(names))
    members[known] = positions
    return [*names, "(missing)"], members


def _levels(spellings: list[str], codes: Integers) -> tuple[list[str], Integers]:
    counts = np.bincount(codes, minlength=len(spellings))
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_SEGMENTS])
    # A level of one row may be somebody's name.
    kept = kept[counts[kept] > 1]
    positions = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), len(kept))
    return [*(spellings[code] for code in kept), "(all others)"], positions


def _periods(days: Floats) -> tuple[list[str], Integers]:
    dates = pd.DatetimeIndex(np.floor(days).astype(np.int64).astype("datetime64[D]"))
    for length in "DMQY":
        positions, periods = dates.to_period(length).factorize(sort=True)
        if len(periods) <= MAX_SEGMENTS:
            return [str(period) for period in periods], positions
    return _numbers(dates.year.to_numpy(np.float64))


def _numbers(values: Floats) -> tuple[list[str], Integers]:
    different, positions = np.unique(values, return_inverse=True)
    if len(different) <= MAX_SEGMENTS:
        return [number_text(value) for value in different], positions
    edges = np.unique(np.quantile(values, [0.2, 0.4, 0.6, 0.8], method="inverted_cdf"))
    spelt = [f"{edge:.10g}" for edge in edges]
    between = [f"over {low}, up to {high}" for low, high in pairwise(spelt)]
    return [f"up to {spelt[0]}", *between, f"over {spelt[-1]}"], np.searchsorted(edges, values)
