"""Which levels a nominal column has, and which of them a cell holds."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from bmaforest.arrays import Floats
from bmaforest.settings.tables import CENTURY_START, DateOrder, DecimalMark
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.cells.values import BadCell, cell_days, cell_number, cell_text, plain_text
from bmaforest.tables.schema import MAX_OWN_LEVELS, Input, level_key, number_text

UNSEEN = -1.0
# Beyond a few levels, a tree could sort the rare ones by their targets and learn only noise.
FEW_LEVELS = 32
RARE_BELOW_ROWS = 5
_TRUTH = {"FALSE": 0.0, "TRUE": 1.0}
_SAME_TRUTH = {"F": ("F", "FALSE"), "T": ("T", "TRUE")}


def split_rare(counts: Floats, protected: Sequence[int] = ()) -> tuple[list[int], list[int]]:
    """The positions of the levels that get a code of their own, and of those that share one.

    A level that one row holds may name a person, and teaches nothing. It never gets its own.
    """
    seen = np.flatnonzero(counts)
    standing = np.round(counts, 6)
    standing[[level for level in protected if counts[level]]] = np.inf
    commonest = np.argsort(-standing, kind="stable")[:MAX_OWN_LEVELS]
    repeated, common = (np.count_nonzero(standing >= least) for least in (2, RARE_BELOW_ROWS))
    own = commonest[: repeated if len(seen) <= FEW_LEVELS else min(repeated, max(1, common))]
    return np.sort(own).tolist(), np.setdiff1d(seen, own).tolist()


def level_codes(column: Input) -> list[tuple[str, int]]:
    """Pooled levels share one code, unless the input is banded."""
    last = column.level_count if column.is_banded else len(column.levels)
    return [(level, min(at, last)) for at, level in enumerate((*column.levels, *column.pooled))]


def look_alike(levels: Sequence[str]) -> tuple[str, str] | None:
    """Two levels that are probably one, typed in two ways."""
    first: dict[str, str] = {}
    for level in levels:
        folded = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".,;")
        if first.setdefault(folded, level) != level:
            return first[folded], level
    return None


class LevelCoder:
    """Gives a cell the code of its level, NaN if it is missing, or `UNSEEN`.

    A cell that matches no level by `level_key` may still match one by value, because
    spreadsheets and pandas turn 01 into 1, 1 into 1.0, TRUE into 1, and 2024Q1 into a date.
    """

    def __init__(
        self,
        codes: Iterable[tuple[str, int]],
        *,
        numeric: bool,
        date_order: DateOrder | None = None,
        century_start: int = CENTURY_START,
        missing_words: Iterable[str] = (),
    ) -> None:
        self._days = partial(cell_days, order=date_order, century_start=century_start)
        self._numeric = numeric
        self._by_key = {level_key(level): float(code) for level, code in codes}
        if self._by_key.keys() <= {"F", "T", *_TRUTH}:
            # PostgreSQL writes a boolean as t or f.
            for key, code in list(self._by_key.items()):
                self._by_key = dict.fromkeys(_SAME_TRUTH[key[0]], code) | self._by_key
        self._by_key = dict.fromkeys(missing_words, math.nan) | self._by_key
        self._by_value: dict[float, float] = {}
        for key, code in self._by_key.items():
            value = _value(key)
            if value is not None and self._by_value.setdefault(value, code) != code:
                self._by_value[value] = UNSEEN

    def __call__(self, cell: Any, decimal: DecimalMark) -> float:
        if self._numeric:
            return self._code_of_number(cell, decimal)
        text = cell_text(cell)
        if text is None:
            return math.nan
        for key in (level_key(text), level_key(plain_text(text))):
            if key in self._by_key:
                return self._by_key[key]
        if (value := _value(key)) is not None:
            return self._by_value.get(value, UNSEEN)
        day = self._day(key)
        return UNSEEN if day is None else self._by_day.get(day, UNSEEN)

    @cached_property
    def _by_day(self) -> dict[float | None, float]:
        return {self._day(key): code for key, code in self._by_key.items()}

    def _day(self, key: str) -> float | None:
        try:
            return self._days(key)
        except BadCell:
            return None

    def _code_of_number(self, cell: Any, decimal: DecimalMark) -> float:
        """An infinite cell is returned as it is, for the caller to count."""
        try:
            number = cell_number(cell, decimal)
        except BadCell:
            number = _TRUTH.get(level_key(str(cell)), math.nan)
            return self._by_value.get(number, UNSEEN)
        return self._by_value.get(number, UNSEEN) if math.isfinite(number) else number


def _value(key: str) -> float | None:
    value = _TRUTH[key] if key in _TRUTH else parse_number(key, ".")
    exact = value is not None and (abs(value) < 2**53 or key == number_text(value).upper())
    return value if exact else None
