"""A master scale on the judged rows, and how accounts moved between its grades."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bmaforest.arrays import Floats, Integers
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.grades import Grades
from bmaforest.settings.tables import ReadingSettings
from bmaforest.statistics import grades as statistics
from bmaforest.statistics.grades import Concentration, GradeRates, Migration, Reversal
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.periods import read_times
from bmaforest.tables.schema import Schema
from bmaforest.tables.table import Table


@dataclass(frozen=True)
class GradeResults:
    """understated: the names of the grades that fail the Jeffreys test."""

    grades: list[GradeRates]
    overall: GradeRates
    understated: list[str]
    reversals: list[Reversal]
    concentration: Concentration


@dataclass(frozen=True)
class Moves:
    """From each ID's first row to its last. before, after: those rows' times, in words."""

    before: str
    after: str
    ids: int
    migration: Migration


def grade_results(names: tuple[str, ...], sums: Floats) -> GradeResults:
    """From `statistics.grades.grade_sums`."""
    grades = statistics.grade_rates(names, sums)
    return GradeResults(
        grades,
        statistics.grade_rates(("All",), sums.sum(axis=0, keepdims=True))[0],
        [one.grade for one in statistics.understated(grades)],
        statistics.reversals(grades),
        statistics.concentration(np.array([one.share for one in grades])),
    )


def graded(scale: Grades | None, rows: HeldOut, *, ranks_only: bool) -> GradeResults | None:
    if scale is None:
        return None
    score = rows.predicted[:, -1]
    predicted = np.full(len(score), np.nan) if ranks_only else score
    sums = statistics.grade_sums(
        len(scale.names), scale.of_rows(score), rows.outcome, predicted, rows.population
    )
    return grade_results(scale.names, sums)


def graded_as_one(rows: HeldOut) -> GradeRates:
    grade = np.zeros(len(rows.data), dtype=np.intp)
    sums = statistics.grade_sums(1, grade, rows.outcome, rows.predicted[:, -1], rows.population)
    return statistics.grade_rates(("All",), sums)[0]


def grade_moves(
    scale: Grades, probability: Floats, table: Table, schema: Schema, reading: ReadingSettings
) -> Moves | None:
    """None unless the table has a declared ID that occurs at two times."""
    ids = [table.column(name) for name in schema.declared_ids]
    cells = None if schema.time is None else table.column(schema.time)
    if cells is None or not ids or any(column is None for column in ids):
        return None
    typed = type_table(table.with_frame(cells.to_frame()), reading)
    times = read_times(typed, 0, np.zeros(len(table), dtype=np.bool_))
    account = id_codes([column for column in ids if column is not None])
    known = np.flatnonzero((account >= 0) & ~np.isnan(times.values))
    order = known[np.lexsort((times.values[known], account[known]))]
    _, starts, sizes = np.unique(account[order], return_index=True, return_counts=True)
    first, last = order[starts], order[starts + sizes - 1]
    if not (moved := times.values[first] < times.values[last]).any():
        return None
    ends, grade = (first[moved], last[moved]), scale.of_rows(probability)
    counts = statistics.migration_counts(len(scale.names), grade[ends[0]], grade[ends[1]])
    before, after = (times.span(np.isin(np.arange(len(table)), rows)) for rows in ends)
    return Moves(before, after, int(moved.sum()), statistics.migration(counts))


def id_codes(columns: list[pd.Series]) -> Integers:
    """Equal for rows that agree in every one of these columns, and -1 where one is empty."""
    codes = np.column_stack([pd.factorize(cells)[0] for cells in columns])
    return np.where((codes < 0).any(axis=1), -1, np.unique(codes, axis=0, return_inverse=True)[1])
