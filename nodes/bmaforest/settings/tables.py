"""How a file is read, and what its columns are."""

from datetime import date
from typing import Literal

from pydantic import Field

from bmaforest.settings.group import Group
from bmaforest.settings.reasons import Wording

Role = Literal["input", "target", "id", "frequency", "weight", "time", "rejected"]
Level = Literal["interval", "nominal", "binary", "ordinal", "date"]
EventIs = Literal["unwanted", "wanted"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

CENTURY_START = 1930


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
    special_codes: list[float] = Field(
        default=[], description="Numbers such as -9 or 999 that are codes, not quantities."
    )
    order: list[str] = Field(default=[], description="An ordinal column's levels, lowest first.")
    monotone: Literal["increasing", "decreasing"] | None = Field(
        None, description="The prediction may only move this way as the input rises."
    )
    best_codes: list[float] = Field(
        default=[], description="Special codes that never score as riskier than any value."
    )
    worst_codes: list[float] = Field(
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
    shape: Literal["auto", "increasing", "decreasing", "peak", "valley", "free"] | None = Field(
        None, description="How risk may move across a scorecard's bins as the input rises."
    )
    in_card: bool | None = Field(
        None, description="true forces the input into a scorecard, and false keeps it out."
    )
    reason_code: Wording | None = Field(
        None, description="The code of its reason. Inputs with one code share one reason."
    )
    reason_text: Wording | None = Field(None, description="Its reason in words.")
