"""Some values of one input in words, and the value that some words of the settings name."""

import math
import re
from datetime import date

import numpy as np

from bmaforest.errors import InputError, did_you_mean
from bmaforest.model.card import Bin, Range, Slots
from bmaforest.model.rules import value_text
from bmaforest.settings.scorecard import Value
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.names import quoted
from bmaforest.tables.schema import RARE_LEVELS, Input, level_key, number_text

EPOCH = date(1970, 1, 1)
OTHER_LEVELS = "any other level"
_OWN_WORDS = re.compile(rf"missing|{OTHER_LEVELS}|any value|\(rare levels\)", re.IGNORECASE)
_READS_AS_SEVERAL = re.compile(r'[,;"]|^or |^the level ', re.IGNORECASE)


def row_words(column: Input, held: Bin) -> str:
    """As a card prints it: every value, seen or not, is named in one row."""
    takes_unseen = held.missing and column.levels and not column.has_others
    return bin_words(column, held) + (f", or {OTHER_LEVELS}" if takes_unseen else "")


def bin_words(column: Input, held: Bin) -> str:
    parts = [] if held.range is None else [range_words(column, held.range)]
    if own := [column.levels[code] for code in held.levels if code < len(column.levels)]:
        parts.append(", ".join(map(_level_words, own)))
    if len(own) < len(held.levels):
        parts.append(OTHER_LEVELS if column.has_others else RARE_LEVELS)
    parts += [f"code {_level_words(column.code_text(code))}" for code in held.special_codes]
    return ", or ".join([*parts, "missing"] if held.missing else parts)


def range_words(column: Input, held: Range) -> str:
    bounds = {">": held.above, "≤": held.up_to}
    given = {sign: cut for sign, cut in bounds.items() if cut is not None}
    if held.above is not None and column.is_whole and all(map(_is_small_whole, given.values())):
        first = number_text(held.above + 1)
        if held.up_to is None:
            return f"≥ {first}"
        return first if held.up_to == held.above + 1 else f"{first} to {number_text(held.up_to)}"
    words = (f"{sign} {value_text(column, cut)}" for sign, cut in given.items())
    return " and ".join(words) or "any value"


def slot_holding(slots: Slots, value: Value, setting: str) -> int:
    """The slot of a number, a date, a level or a special code that the named setting gives."""
    column = slots.column
    text = value if isinstance(value, str) else _spelt(value)
    number = parse_number(text, ".")
    if number is not None and not math.isfinite(number):
        number = None
    place = f"{setting} names {quoted(text)} for column {quoted(column.name)}"
    if column.code_count:
        if (code := level_code(column, text)) is not None:
            return code
        hint = did_you_mean(text, column.levels)
        others = f" Write {RARE_LEVELS!r} for {OTHER_LEVELS}." if column.has_others else ""
        raise InputError(f"{place}, which is not one of its levels.{hint or others}")
    for slot, special in enumerate(column.special_codes, start=slots.ordinary):
        if number == special or level_key(text) == level_key(column.code_text(special)):
            return slot
    if column.storage == "date":
        try:
            number = float((date.fromisoformat(text) - EPOCH).days)
        except ValueError:
            raise InputError(f"{place}, which takes a date, such as 2023-12-31.") from None
    if number is None:
        raise InputError(f"{place}, which takes a number or one of its special_codes.")
    return int(np.searchsorted(slots.thresholds, number))


def level_code(column: Input, level: str) -> int | None:
    """The code of a level as the settings spell it."""
    number = parse_number(level, ".") if column.storage == "number" else None
    key = level_key(level if number is None else number_text(number))
    names = (*column.levels, RARE_LEVELS)[: column.code_count]
    return next((code for code, name in enumerate(names) if level_key(name) == key), None)


def _spelt(value: float | date) -> str:
    return value.isoformat() if isinstance(value, date) else number_text(value)


def _is_small_whole(cut: float) -> bool:
    return float(cut).is_integer() and abs(cut) < 2**53


def _level_words(level: str) -> str:
    """In quotes if it could be read as several levels, or as the card's own words."""
    in_quotes = '"' + level.replace('"', '""') + '"'
    if _OWN_WORDS.fullmatch(level):
        return f"the level {in_quotes}"
    return in_quotes if _READS_AS_SEVERAL.search(level) else level
