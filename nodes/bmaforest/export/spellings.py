"""The ways in which a table may spell a level or a date, as far as score code can list them."""

import unicodedata
from collections.abc import Sequence
from itertools import chain

from bmaforest.errors import InputError
from bmaforest.expressions import Expression
from bmaforest.model.forest import LevelBands
from bmaforest.tables.cells.levels import LevelCoder, level_codes
from bmaforest.tables.cells.numerals import MISSING_MARKS, MISSING_WORDS, parse_number
from bmaforest.tables.cells.values import plain_text
from bmaforest.tables.schema import Input, code_values, level_key, number_text

_ONE_AND_ZERO = ("TRUE", "T", "1", "1.0", "FALSE", "F", "0", "0.0")
_MINUTES = r":[0-5][0-9](:[0-5][0-9](\.[0-9]+)?)?"
_MONTH_AND_DAY = (
    "(0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31"
)
_FOURTH = "(0[48]|[2468][048]|[13579][26])"
_LEAP_DAY = f"([0-9][0-9]{_FOURTH}|{_FOURTH}00)-02-29"
# What ONNX and PMML read, once trimmed and in capitals.
# An offset from UTC could change the day, so it is refused.
PATTERNS = {
    "date": f"([0-9]{{4}}-({_MONTH_AND_DAY})|{_LEAP_DAY})([T ]([01]?[0-9]|2[0-3]){_MINUTES}Z?)?",
    "time": f"[0-9]{{1,6}}{_MINUTES}",
}
NO_DATE_OR_TIME = sorted(MISSING_WORDS)


def spellings(column: Input) -> list[list[str]]:
    """For each code, the keys of its levels. A number has one key, which `float` reads."""
    own, by_code = len(column.levels), _keys_by_code(column)
    return [*by_code[:own], *([list(chain(*by_code[own:]))] if column.pooled else [])]


def band_spellings(column: Input, table: LevelBands) -> dict[int, list[str]]:
    """The same by band, but for the band that any other value gets."""
    bands: dict[int, list[str]] = {}
    for keys, band in zip(_keys_by_code(column), table.bands[:-1], strict=True):
        if band != table.bands[-1]:
            bands.setdefault(band, []).extend(keys)
    return dict(sorted(bands.items()))


def _keys_by_code(column: Input) -> list[list[str]]:
    """Text gains the keys that a column's type would give it, such as 1 for TRUE or for 01,
    wherever the model's own encoder takes them for that level."""
    codes = level_codes(column)
    keys: list[dict[str, None]] = [{} for _ in range(codes[-1][1] + 1 if codes else 0)]
    for level, code in codes:
        keys[code][level if column.storage == "number" else level_key(level)] = None
    if column.storage != "number":
        coder = LevelCoder(codes, numeric=False)
        for variant in (*_variants([level for level, _ in codes]), *_ONE_AND_ZERO):
            if (found := coder(variant, ".")) >= 0:
                keys[int(found)][level_key(variant)] = None
    return [list(group) for group in keys]


def missing_texts(column: Input) -> list[str]:
    """The keys that are missing in a column of text, and not unseen."""
    return [*sorted(MISSING_MARKS), *column.missing_words]


def float32_twins(column: Input) -> list[tuple[float, float]]:
    """What 32 bits make of a special code, with that code, wherever the two differ."""
    codes = column.special_codes
    return [(twin, code) for code in codes for twin in code_values(code) if twin not in codes]


def has_odd_blanks(column: Input) -> bool:
    """Whether tidying a cell's tabs, line ends and no-break spaces could spoil a match."""
    levels = (unicodedata.normalize("NFC", level) for level in (*column.levels, *column.pooled))
    return any(plain_text(level) != level.strip(" ") for level in levels)


def _variants(levels: Sequence[str]) -> list[str]:
    values = (parse_number(level, ".") for level in levels)
    return [spelt for value in values if value for spelt in (number_text(value), repr(value))]


def order_of_text(comparison: Expression, language: str) -> tuple[str, bool]:
    """For a language whose text has no order: a regular expression, and whether to negate it."""
    end, op = comparison.args[1], comparison.op
    if end.op != "constant":
        raise InputError(
            f"The model asks which of two columns of text sorts first, which {language} cannot "
            "tell. Export to SQL or SAS."
        )
    pattern = "" if op in ("<=", ">") else r"[^\s\S]"
    for code in map(ord, reversed(str(end.value))):
        pattern = rf"(?:|[\x{{0}}-\x{{{code - 1:x}}}][\s\S]*|\x{{{code:x}}}{pattern})"
    return pattern, op in (">", ">=")
