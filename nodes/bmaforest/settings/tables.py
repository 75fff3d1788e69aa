"""How a file is read, and what its columns are."""

from typing import Literal

from pydantic import Field

from bmaforest.settings.group import Group

Role = Literal["input", "target", "id", "frequency", "time", "rejected"]
Level = Literal["interval", "nominal", "binary", "ordinal", "date"]
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

CENTURY_START = 1930


class ReadingSettings(Group):
    """Overrides for what is otherwise worked out from the file."""

    encoding: str | None = Field(None, description="Text encoding, such as cp1252.")
    separator: str | None = Field(None, description="Field separator, such as ; or tab.")
    decimal: DecimalMark | None = Field(None, description="Decimal mark.")
    sheet: str | None = Field(None, description="Name or number (from 1) of a workbook's sheet.")
    header: int | None = Field(
        None, ge=0, description="Line or row that holds the column names, from 1; 0 for none."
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
