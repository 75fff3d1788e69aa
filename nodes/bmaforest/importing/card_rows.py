"""A foreign characteristic as one of ours, in which every value has exactly one row."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from bmaforest.errors import InputError
from bmaforest.importing.bin_labels import interval_words
from bmaforest.importing.foreign_card import ForeignCharacteristic, ForeignRow, Interval
from bmaforest.model.bin_words import bin_words
from bmaforest.model.card import Attribute, Bin, Range
from bmaforest.settings.tables import ColumnSettings
from bmaforest.tables.cells.numerals import MISSING_MARKS, NULL_KEYS, parse_number
from bmaforest.tables.cells.values import plain_text
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import MAX_OWN_LEVELS, Input, level_key, number_text

_NOT_IN_THE_SOURCE = " (not in the source)"


@dataclass(frozen=True)
class Rows:
    """sources: the foreign row behind each attribute. unlisted: what no such row held."""

    column: Input
    attributes: tuple[Attribute, ...]
    sources: tuple[ForeignRow, ...]
    unlisted: tuple[str, ...]


def card_rows(foreign: ForeignCharacteristic, *, more_is_worse: bool) -> Rows:
    """What the source leaves out, of missing values and unseen levels, gets its worst row."""
    rows = [_marks_as_missing(row) for row in foreign.rows]
    _only_one(foreign, [row for row in rows if row.missing], "missing values")
    _only_one(foreign, [row for row in rows if row.other], "all other values")
    has_levels = any(row.levels for row in rows)
    worst = max(rows, key=lambda row: row.points if more_is_worse else -row.points)
    missing = not any(row.missing for row in rows)
    other = has_levels and not any(row.other for row in rows)
    if missing or other:
        rows.append(
            ForeignRow("", worst.points, "", (), (), missing, other, worst.log_odds, worst.reason)
        )
    column, bins = (_by_levels if has_levels else _by_ranges)(foreign, rows)

    attributes = []
    for row, held, words in bins:
        is_whole_row = sum(one is row for one, *_ in bins) == 1
        label = row.label if row.label and is_whole_row else words
        label += "" if row.place else _NOT_IN_THE_SOURCE
        points = int(row.points) if float(row.points).is_integer() else row.points
        attributes.append(
            Attribute((held,), label, points, 0.0, 0.0, 0.0, None, 0.0, log_odds=row.log_odds)
        )
    unlisted = (*(["missing values"] if missing else []), *(["unseen levels"] if other else []))
    return Rows(column, tuple(attributes), tuple(row for row, *_ in bins), unlisted)


Bins = list[tuple[ForeignRow, Bin, str]]


def _marks_as_missing(row: ForeignRow) -> ForeignRow:
    """A cell such as ? is read as missing in any table."""
    levels = tuple(level for level in row.levels if level.strip() not in MISSING_MARKS)
    return replace(row, levels=levels, missing=row.missing or len(levels) < len(row.levels))


def _only_one(foreign: ForeignCharacteristic, rows: list[ForeignRow], what: str) -> None:
    if len(rows) > 1:
        raise InputError(
            f"The bins of {quoted(foreign.column)} overlap: {_named(rows[0])} and "
            f"{_named(rows[1])} both hold {what}. Give each value one bin."
        )


def _named(row: ForeignRow) -> str:
    return f"{quoted(row.label)} in {row.place}" if row.label else row.place


def _by_levels(foreign: ForeignCharacteristic, rows: list[ForeignRow]) -> tuple[Input, Bins]:
    storage = foreign.storage or "text"
    holders: dict[str, tuple[str, ForeignRow]] = {}
    for row in rows:
        for level in map(plain_text, row.levels):
            if storage == "number" and (number := parse_number(level, ".")) is None:
                continue
            spelt = number_text(number or 0) if storage == "number" else level.strip(" ")
            _, first = holders.setdefault(level_key(spelt), (spelt, row))
            if first is not row:
                _only_one(foreign, [first, row], quoted(spelt))
    if len(holders) > MAX_OWN_LEVELS:
        raise InputError(
            f"{quoted(foreign.column)} has {len(holders):,} levels, and the limit is "
            f"{MAX_OWN_LEVELS}. Leave those of one bin to a row for all others."
        )
    column = Input(
        foreign.column,
        "nominal",
        storage,
        tuple(spelt for spelt, _ in holders.values()),
        missing_words=tuple(sorted(NULL_KEYS - holders.keys())) if storage == "text" else (),
        has_others=True,
    )
    bins: Bins = []
    for row in rows:
        codes = [code for code, (_, holder) in enumerate(holders.values()) if holder is row]
        held = Bin(None, (*codes, *([len(holders)] if row.other else [])), (), row.missing)
        bins += [(row, held, bin_words(column, held))] if held != Bin() else []
    return column, bins


def _by_ranges(foreign: ForeignCharacteristic, rows: list[ForeignRow]) -> tuple[Input, Bins]:
    storage = foreign.storage or "number"
    for code in dict.fromkeys(code for row in rows for code in row.codes):
        _only_one(foreign, [row for row in rows if code in row.codes], f"the code {quoted(code)}")
    declared = ColumnSettings(special_codes=[code for row in rows for code in row.codes])
    column = Input(
        foreign.column,
        "date" if storage == "date" else "interval",
        storage,
        special_codes=declared.numbers(declared.codes),
        code_words=tuple(declared.code_words.items()),
    )
    spans: list[tuple[Interval, ForeignRow]] = []
    for span, row in _whole_line(foreign, rows):
        if spans and spans[-1][1] is row:
            span = replace(span, low=spans[-1][0].low, holds_low=spans.pop()[0].holds_low)
        spans.append((span, row))
    bins: Bins = []
    for row in rows:
        apart = Bin(None, (), declared.numbers(row.codes), row.missing)
        for span in (span for span, holder in spans if holder is row):
            words = interval_words(span, are_days=storage == "date"), bin_words(column, apart)
            bins.append(
                (row, replace(apart, range=_range(span)), ", or ".join(filter(None, words)))
            )
            apart = Bin()
        bins += [(row, apart, bin_words(column, apart))] if apart != Bin() else []
    return column, sorted(bins, key=lambda one: _start(one[1].range))


def _start(held: Range | None) -> float:
    return math.inf if held is None else -math.inf if held.above is None else held.above


def _range(span: Interval) -> Range:
    """Ours are closed on the right, so the other kind of end moves to the float below it."""
    above = math.nextafter(span.low, -math.inf) if span.holds_low else span.low
    up_to = span.high if span.holds_high else math.nextafter(span.high, -math.inf)
    return Range(
        above if math.isfinite(span.low) else None, up_to if math.isfinite(span.high) else None
    )


def _whole_line(
    foreign: ForeignCharacteristic, rows: list[ForeignRow]
) -> Iterator[tuple[Interval, ForeignRow]]:
    """The rows' ranges in order, with the row for all other values in the gaps."""
    name, rest = quoted(foreign.column), next((row for row in rows if row.other), None)
    spans = [(span, row) for row in rows for span in row.intervals]
    spans.sort(key=lambda one: (one[0].low, not one[0].holds_low, one[0].high))
    reached, before = Interval(high=-math.inf), None
    for span, row in [*spans, (Interval(low=math.inf), None)]:
        if row and (span.low > span.high or (span.low == span.high and not span.holds_low)):
            raise InputError(
                f"The bin {_named(row)} of {name} holds no value. Put its lower end first."
            )
        gap = Interval(reached.high, span.low, not reached.holds_high, not span.holds_low)
        is_point = gap.low == gap.high and math.isfinite(gap.low)
        if (
            row
            and before
            and (gap.low > gap.high or (is_point and not gap.holds_low and not gap.holds_high))
        ):
            shared = interval_words(
                Interval(span.low, min(reached.high, span.high), span.holds_low)
            )
            _only_one(foreign, [before, row], shared)
        if gap.low < gap.high or (is_point and gap.holds_low and gap.holds_high):
            if rest is None:
                beside = " and ".join(_named(one) for one in (before, row) if one) or "its rows"
                raise InputError(
                    f"The bins of {name} have a gap beside {beside}: none holds "
                    f"{interval_words(gap)}. Give each value one bin."
                )
            yield gap, rest
        if row:
            yield span, row
        reached, before = span, row
