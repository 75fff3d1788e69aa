"""How a file is read, and what its columns are."""

import math
from collections.abc import Iterable
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bmaforest.settings.group import Group
from bmaforest.settings.reasons import Wording
from bmaforest.settings.scorecard import Value

Role = Literal["input", "target", "id", "frequency", "weight", "time", "rejected"]
Level = Literal["interval", "nominal", "binary", "ordinal", "date"]
EventIs = Literal["unwanted", "wanted"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

CENTURY_START = 1930
# Multiples of this stand in for codes that are words. No table holds them, and 32 bits keep them.
_WORD_CODE = -(2.0**100)


def _number_or_word(given: Any) -> Any:
    try:
        number = given if isinstance(given, bool) else float(given)
    except (TypeError, ValueError):
        return given.strip() if isinstance(given, str) else given
    if not math.isfinite(number):
        raise ValueError("a code must be a finite number, or a word")
    return number


Code = Annotated[float | str, BeforeValidator(_number_or_word)]


class ReadingSettings(Group):
    """Which table of a database, and overrides for what is otherwise worked out from a file."""

    table: str | None = Field(None, description="A database's table, as NAME or SCHEMA.NAME.")
    query: str | None = Field(None, description="One SELECT, on a database or on the file.")
    encoding: str | None = Field(None, description="Text encoding, such as cp1252.")
    separator: str | None = Field(None, description="Field separator, such as ; or tab.")
    decimal: DecimalMark | None = Field(None, description="Decimal mark.")
    sheet: str | None = Field(None, description="Name or number (from 1) of a workbook's sheet.")
    header: int | None = Field(
        None, ge=0, description="Line or row that holds the column names, from 1; 0 for none."
    )
    missing: list[str] | None = Field(
        None, description="Words that mean a missing value, such as NA, in place of the usual ones."
    )
    date_order: DateOrder | None = Field(
        None, description="Order of day, month and year in dates such as 01/02/2024."
    )
    century_start: int = Field(
        CENTURY_START,
        ge=1600,
        le=2400,
        description="Two-digit years fall in the century from this year.",
    )


class ColumnSettings(Group):
    """What the analyst knows about one column."""

    role: Role | None = Field(None, description="Overrides the guessed role.")
    level: Level | None = Field(None, description="Overrides the guessed measurement level.")
    special_codes: list[Code] = Field(
        default=[],
        description="Numbers such as -9, or words such as New, that are codes and not quantities.",
    )
    order: list[str] = Field(default=[], description="An ordinal column's levels, lowest first.")
    monotone: Literal["increasing", "decreasing"] | None = Field(
        None, description="The prediction may only move this way as the input rises."
    )
    best_codes: list[Code] = Field(
        default=[], description="Special codes that never score as riskier than any value."
    )
    worst_codes: list[Code] = Field(
        default=[], description="Special codes that never score as safer than any value."
    )
    cuts: list[float | date] | None = Field(
        None,
        description="Fixes a scorecard's bins. A bin holds values above one cut, up to and "
        "including the next.",
    )
    groups: list[list[str]] | None = Field(
        None, description="Fixes a scorecard's bins: lists of the levels that share a row."
    )
    missing_with: Value | None = Field(
        None,
        description="On a scorecard, missing values share the row of this value, level or code.",
    )
    codes_with: dict[str, Value] = Field(
        default={},
        description="The same for special codes: { -9 = 35, -8 = -7 } gives -9 the row of 35.",
    )
    shape: Literal["auto", "increasing", "decreasing", "peak", "valley", "free"] | None = Field(
        None, description="How the event's rate may move across a scorecard's bins."
    )
    in_card: bool | None = Field(
        None, description="true forces the input into a scorecard, and false keeps it out."
    )
    edit_reason: Wording | None = Field(
        None, description="Why a scorecard's bins were edited. The report prints it."
    )
    reason_code: Wording | None = Field(
        None, description="The code of its reason. Inputs with one code share one reason."
    )
    reason_text: Wording | None = Field(None, description="Its reason in words.")

    @property
    def codes(self) -> list[float | str]:
        """All special codes, the ranked ones too."""
        return list(dict.fromkeys([*self.special_codes, *self.best_codes, *self.worst_codes]))

    @property
    def code_words(self) -> dict[str, float]:
        """The codes that are words, each with the number that it is read as."""
        words = {code.casefold(): code for code in self.codes if isinstance(code, str)}
        return {word: _WORD_CODE * at for at, word in enumerate(words.values(), start=1)}

    def numbers(self, codes: Iterable[float | str]) -> tuple[float, ...]:
        """Some of its codes, as they are read."""
        words = {word.casefold(): number for word, number in self.code_words.items()}
        read = (words[code.casefold()] if isinstance(code, str) else code for code in codes)
        return tuple(dict.fromkeys(read))
