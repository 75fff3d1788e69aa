"""Describing a column as an input, from the training rows alone."""

import re
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats
from bmaforest.errors import InputError
from bmaforest.settings.tables import ColumnSettings, Level
from bmaforest.tables.cells.levels import split_rare
from bmaforest.tables.cells.numerals import NULL_KEYS, parse_number
from bmaforest.tables.cells.typed_table import TypedTable
from bmaforest.tables.cells.values import bad_cell, cell_text, parse_dates, parse_numbers
from bmaforest.tables.limits import MAX_LEVELS
from bmaforest.tables.names import quoted
from bmaforest.tables.roles.identifiers import names_code
from bmaforest.tables.schema import (
    MANY_LEVELS,
    MAX_OWN_LEVELS,
    RARE_LEVELS,
    Direction,
    Input,
    Storage,
    code_values,
    level_key,
    number_text,
)

_DIRECTIONS: dict[str | None, Direction] = {None: 0, "increasing": 1, "decreasing": -1}
# From 2000 to 2040 in Excel's count of days, and from 1900 as yyyymm and yyyymmdd.
_DATES = ((36_526, 51_136), (190_001, 204_012), (19_000_101, 20_401_231))
_LIKENESS_OF_A_SLIP = 0.8
_DIGITS = re.compile("[0-9]+")


class InputMaker:
    """Makes the `Input` of any column, looking only at `rows`.

    cases: for each of those, as in `Weights.cases`. is_wanted: the best is the likeliest event.
    """

    def __init__(
        self, table: TypedTable, rows: Flags, cases: Floats, *, is_wanted: bool = False
    ) -> None:
        self._table, self._rows, self._cases, self._is_wanted = table, rows, cases, is_wanted
        self._values = values = table.values if rows.all() else table.values[rows]
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        two_valued = low < high
        for part in (values[:8], values):
            columns = np.flatnonzero(two_valued)
            block = part[:, columns]
            two_valued[columns] = ~((block > low[columns]) & (block < high[columns])).any(axis=0)
        self._low, self._high, self._two_valued = low.tolist(), high.tolist(), two_valued.tolist()

    def why_useless(self, position: int) -> str | None:
        """A single value beside missing ones is not useless: it is a flag."""
        low, high = self._low[position], self._high[position]
        if low < high:
            return None
        if np.isnan(low):
            return "empty"
        return None if np.isnan(self._values[:, position]).any() else "constant"

    def is_dated(self, position: int) -> bool:
        return any(low <= self._low[position] < self._high[position] <= top for low, top in _DATES)

    def guess_level(self, position: int) -> Level:
        kind, dtype = self._table.kinds[position], self._table.dtypes[position]
        is_category = isinstance(dtype, pd.CategoricalDtype)
        if is_category and dtype.ordered and len(dtype.categories) <= MAX_OWN_LEVELS:
            return "ordinal"
        if kind.storage in ("date", "time"):
            return "date" if kind.storage == "date" else "interval"
        if self._two_valued[position]:
            return "binary"
        if kind.storage == "text" or is_category or kind.is_code:
            return "nominal"
        if names_code(self._table.names.names[position]):
            values = self._values[:, position]
            if not (np.abs(values - np.round(values)) > 0).any():
                return "nominal"
        return "interval"

    def make(self, position: int, declared: ColumnSettings) -> Input:
        made, facts = self._make(position, declared), self._table.facts
        if declared.best_codes or declared.worst_codes:
            made = self._with_ranks(made, position, declared)
        if made.storage == "text":
            keys = {*NULL_KEYS, *map(level_key, self._table.kinds[position].nulls)}
            keys -= set(map(level_key, (*made.levels, *made.pooled)))
            made = replace(made, missing_words=tuple(sorted(keys)))
        return replace(
            made,
            label=facts.labels.get(made.name, ""),
            stored_as=facts.stored_as.get(made.name),
            tolerates_float32=made.storage == "number" and not made.levels,
            float32_as_decimal=facts.from_file,
        )

    def _make(self, position: int, declared: ColumnSettings) -> Input:
        name, kind = self._table.names.names[position], self._table.kinds[position]
        level = self._level(position, declared)
        monotone = _DIRECTIONS[declared.monotone]
        is_text = kind.storage == "text"
        if level == "ordinal" and (order := self._order(position, declared)):
            return self._ordinal(position, order, declared)
        if level == "nominal" or (level == "binary" and is_text):
            if monotone:
                raise InputError(
                    f"Column {quoted(name)} is nominal, so it cannot be monotone. "
                    "List its levels under order, or remove monotone."
                )
            return self._nominal(position, level, declared)
        if kind.fault is not None:
            codes = "list words under special_codes, " if kind.storage == "number" else ""
            raise InputError(
                f"{kind.fault} Or {codes}--drop the column, or set its level to nominal."
            )
        if level == "date":
            if kind.storage != "date":
                parse_dates(self._table.cells(position), kind.date_order, self._table.century_start)
            _refuse_special_codes(name, declared, "holds dates")
            return Input(name, "date", "date", monotone=monotone, date_order=kind.date_order)
        if level == "ordinal" and is_text:
            raise InputError(f"Column {quoted(name)} is ordinal text: list its levels under order.")
        if kind.storage == "time":
            _refuse_special_codes(name, declared, "holds times")
            return Input(name, level, "time", monotone=monotone)
        if kind.storage != "number":
            parse_numbers(self._table.cells(position), self._table.decimal)
        values, words = self._values[:, position], declared.code_words
        low = self._low[position]
        if words:
            low = np.fmin.reduce(np.where(np.isin(values, list(words.values())), np.nan, values))
        is_share = not (low < -1 or self._high[position] > 1)
        return Input(
            name,
            level,
            "number",
            special_codes=declared.numbers(declared.codes),
            monotone=monotone,
            takes_percent=is_share or kind.has_percent,
            code_words=tuple(words.items()),
            is_whole=not any((np.floor(part) < part).any() for part in (values[:99], values)),
        )

    def _with_ranks(self, made: Input, position: int, declared: ColumnSettings) -> Input:
        """A monotone input has an end that is best and one that is worst: the code lies beyond."""
        best, worst = declared.numbers(declared.best_codes), declared.numbers(declared.worst_codes)
        if set(best) & set(worst):
            raise InputError(f"Column {quoted(made.name)} has a code that is both best and worst.")
        if self._is_wanted:
            best, worst = worst, best
        made, values = replace(made, best_codes=best, worst_codes=worst), self._values[:, position]
        if not made.monotone:
            return made
        codes = [value for code in made.special_codes for value in code_values(code)]
        values = values[~np.isnan(values) & ~np.isin(values, codes)]
        low, high = (values.min(), values.max()) if len(values) else (0, 0)
        beyond = {-1: float(np.floor(low - 1)), 1: float(np.ceil(high + 1))}
        ends = ((code, beyond[made.rank(code) * made.monotone]) for code in (*best, *worst))
        return replace(made, stand_ins=tuple(ends))

    def _level(self, position: int, declared: ColumnSettings) -> Level:
        if declared.level is None:
            return "ordinal" if declared.order else self.guess_level(position)
        name = quoted(self._table.names.names[position])
        if declared.order and declared.level != "ordinal":
            raise InputError(f"Column {name} has an order, so set its level to ordinal.")
        varies = self._low[position] < self._high[position]
        if declared.level == "binary" and varies and not self._two_valued[position]:
            raise InputError(f"Column {name} has more than two values: it cannot be binary.")
        return declared.level

    def _nominal(self, position: int, level: Level, declared: ColumnSettings) -> Input:
        name, levels = self._table.names.names[position], self._table.levels(position)
        codes = levels.codes[self._rows]
        known = codes >= 0
        counts = np.bincount(codes[known], self._cases[known], len(levels.spellings)).astype(
            np.float64
        )
        if np.count_nonzero(counts) > MAX_LEVELS:
            raise InputError(
                f"Column {quoted(name)} has {np.count_nonzero(counts):,} levels, and the limit is "
                f"{MAX_LEVELS:,}. Leave it out, or group its levels."
            )
        named = _named_levels(declared, levels.storage)
        has_others = named.pop(level_key(RARE_LEVELS), None) is not None
        spellings = dict(zip(map(level_key, levels.spellings), levels.spellings, strict=True))
        _refuse_misspelt(name, named, spellings)
        protected = [at for at, key in enumerate(spellings) if key in named]
        own, rare = split_rare(counts, protected)
        # A level that the settings name has its place even if no training row holds it.
        seen = {level_key(levels.spellings[at]) for at in (*own, *rare)}
        absent = [spellings.get(key, named[key]) for key in sorted(named.keys() - seen)]
        is_banded = bool(np.count_nonzero(counts > 1.5) > MANY_LEVELS)
        pooled = [at for at in rare if is_banded and counts[at] > 1.5]
        unlisted = counts[rare].sum() - counts[pooled].sum()
        return Input(
            name,
            level,
            levels.storage if own else "text",
            (*(levels.spellings[at] for at in own), *absent[: MAX_OWN_LEVELS - len(own)]),
            tuple(levels.spellings[at] for at in pooled),
            date_order=self._table.kinds[position].date_order,
            is_banded=is_banded,
            has_others=bool(own or absent) and (has_others or bool(rare)),
            unlisted_share=float(unlisted / self._cases.sum()),
        )

    def _order(self, position: int, declared: ColumnSettings) -> Sequence[str]:
        dtype = self._table.dtypes[position]
        if declared.order or not (isinstance(dtype, pd.CategoricalDtype) and dtype.ordered):
            return declared.order
        return [text for text in map(cell_text, dtype.categories.tolist()) if text is not None]

    def _ordinal(self, position: int, order: Sequence[str], declared: ColumnSettings) -> Input:
        name, levels = self._table.names.names[position], self._table.levels(position)
        _refuse_special_codes(name, declared, "has an order")
        spelt, storage = _spell_order(order, levels.storage)
        keys = set(map(level_key, spelt))
        if len(keys) < len(spelt) or len(spelt) > MAX_OWN_LEVELS:
            raise InputError(
                f"The order of column {quoted(name)} must list each level once, "
                f"and at most {MAX_OWN_LEVELS} of them."
            )
        is_listed = np.array([*(level_key(level) in keys for level in levels.spellings), True])
        unlisted = ~is_listed[levels.codes] & self._rows
        if unlisted.any():
            fault = "is not in the column's order. Add it there."
            raise bad_cell(self._table.cells(position), int(np.argmax(unlisted)), fault)
        return Input(name, "ordinal", storage, spelt, monotone=_DIRECTIONS[declared.monotone])


def _named_levels(declared: ColumnSettings, storage: Storage) -> dict[str, str]:
    """The codes and the levels of groups, by their keys. A column of numbers holds no words."""
    named = [code if isinstance(code, str) else number_text(code) for code in declared.codes]
    named += [level.strip(" ") for group in declared.groups or () for level in group]
    if storage == "number":
        numbers = (parse_number(level, ".") for level in named)
        finite = [number_text(it) for it in numbers if it is not None and np.isfinite(it)]
        named = [*finite, *(level for level in named if level == RARE_LEVELS)]
    return {level_key(level): level for level in named if cell_text(level) is not None}


def _refuse_misspelt(name: str, named: dict[str, str], spellings: dict[str, str]) -> None:
    """A named level that no row holds, and that is close to one that the settings leave out."""
    for key in sorted(named.keys() - spellings.keys()):
        # B17 is no slip for B18.
        plain = _DIGITS.sub("", key)
        others = [it for it in spellings if it not in named and _DIGITS.sub("", it) != plain]
        if close := get_close_matches(key, others, 1, _LIKENESS_OF_A_SLIP):
            raise InputError(
                f"The settings of column {quoted(name)} list {quoted(named[key])}, which no row "
                f"has. Did you mean {quoted(spellings[close[0]])}?"
            )


def _spell_order(order: Sequence[str], storage: Storage) -> tuple[tuple[str, ...], Storage]:
    numbers = [parse_number(level, ".") for level in order]
    finite = [number for number in numbers if number is not None and np.isfinite(number)]
    if storage == "number" and len(finite) == len(order):
        return tuple(map(number_text, finite)), "number"
    return tuple(level.strip(" ") for level in order), "text"


def _refuse_special_codes(name: str, declared: ColumnSettings, why: str) -> None:
    if declared.codes:
        raise InputError(f"Column {quoted(name)} {why}, so it takes no special_codes. Remove them.")
