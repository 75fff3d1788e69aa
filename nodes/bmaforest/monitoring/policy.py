"""A period's grades and actions, and how accounts have moved between grades."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bmaforest.arrays import Floats, Integers
from bmaforest.statistics.grades import Migration, migration, migration_counts
from bmaforest.statistics.group_rates import FEWEST_SHOWN_ROWS
from bmaforest.tables.cells.values import cell_text, distinct
from bmaforest.tables.table import Table

ACTIONS = ("accept", "refer", "decline")
_NO_ID = 0


@dataclass(frozen=True)
class Decided:
    """The rows of one action, or of one rule. observed: their event rate, where it is known.

    A rule may read a protected column, so there is no rate for under ten rows.
    """

    name: str
    share: float
    observed: float | None


@dataclass(frozen=True, eq=False)
class Graded:
    """Rows with an ID: a hash of it, their grade's position, and their day or NaN."""

    ids: NDArray[np.uint64]
    grades: Integers
    days: Floats


@dataclass(frozen=True)
class Moves:
    """Between two periods, of the IDs that both hold."""

    before: str
    after: str
    ids: int
    migration: Migration


def sums_by_name(names: pd.Series, y: Floats, weight: Floats) -> dict[str, Floats]:
    """For each name, the weight of its rows, of those with an outcome and of its events; then
    how many have an outcome.
    """
    codes, found = pd.factorize(names)
    parts = (weight, weight * ~np.isnan(y), weight * (y == 1), 1.0 * ~np.isnan(y))
    sums = np.column_stack([np.bincount(codes + 1, part, len(found) + 1)[1:] for part in parts])
    return dict(zip(found, sums, strict=True))


def decided(
    names: Sequence[str], sums: Mapping[str, Floats], total: float, *, with_outcomes: bool
) -> tuple[Decided, ...]:
    by_name = ((name, sums.get(name, np.zeros(4)).tolist()) for name in names)
    return tuple(
        Decided(
            name,
            rows / total,
            events / known if with_outcomes and count >= FEWEST_SHOWN_ROWS else None,
        )
        for name, (rows, known, events, count) in by_name
    )


def id_hashes(table: Table, names: Sequence[str]) -> NDArray[np.uint64] | None:
    """Equal for equal IDs, however each file stores them. None if the table lacks a column."""
    texts = {}
    for name in names:
        if (cells := table.column(name)) is None:
            return None
        codes, values = distinct(cells)
        texts[name] = np.array([*map(cell_text, values), None], dtype=object)[codes]
    ids = pd.DataFrame(texts)
    hashes = pd.util.hash_pandas_object(ids, index=False).to_numpy()
    return np.where(ids.isna().any(axis=1), np.uint64(_NO_ID), hashes)


def grade_moves(count: int, periods: Mapping[str, Sequence[Graded]]) -> tuple[Moves, ...]:
    """To the latest period: from the first, and from the one before it."""
    *earlier, latest = periods
    ids, grades = _last_grades(periods[latest])
    moves = []
    for start in dict.fromkeys([*earlier[:1], *earlier[-1:]]):
        old_ids, old_grades = _last_grades(periods[start])
        both, old, new = np.intersect1d(old_ids, ids, assume_unique=True, return_indices=True)
        if len(both):
            counts = migration_counts(count, old_grades[old], grades[new])
            moves.append(Moves(start, latest, len(both), migration(counts)))
    return tuple(moves)


def _last_grades(parts: Sequence[Graded]) -> tuple[NDArray[np.uint64], Integers]:
    """Of an ID's several rows the latest counts, and of those the riskiest."""
    if not parts:
        return np.empty(0, np.uint64), np.empty(0, np.intp)
    ids = np.concatenate([part.ids for part in parts])
    grades = np.concatenate([part.grades for part in parts]).astype(np.intp)
    order = np.lexsort((-grades, -np.concatenate([part.days for part in parts]), ids))
    kept, first = np.unique(ids[order], return_index=True)
    return kept[kept != _NO_ID], grades[order][first][kept != _NO_ID]
