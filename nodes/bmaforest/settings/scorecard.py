"""Settings of the `scorecard` preset."""

from datetime import date
from typing import Literal, Self

from pydantic import Field, model_validator

from bmaforest.settings.group import Group
from bmaforest.settings.reasons import Wording

Shape = Literal["increasing", "decreasing", "peak", "valley", "free"]
# What names a row of a card: a number, a date, a level or a special code.
Value = float | date | str

MOST_ROWS = 500
_MOST_POINTS = 100_000


class TableSide(Group):
    """One input of a two-way table, with its bins there."""

    input: str = Field(description="Column.")
    cuts: list[float | date] | None = Field(None, description="As under columns.")
    groups: list[list[str]] | None = Field(None, description="As under columns.")


class TwoWayTable(Group):
    """A pair of inputs whose bins are given."""

    down: TableSide
    across: TableSide


class Override(Group):
    """Points that are set by hand, after the fit."""

    column: str = Field(description="The characteristic.")
    value: Value | None = Field(None, description="The row that holds this value, level or code.")
    missing: bool = Field(False, description="The row that holds missing values.")
    points: int | Literal["neutral", "worst"] = Field(
        description="Whole points; neutral for the characteristic's mean, or worst for its fewest."
    )
    reason: Wording = Field(description="Why. The model keeps it, and the report prints it.")

    @model_validator(mode="after")
    def _check_row(self) -> Self:
        if (self.value is not None) == self.missing:
            raise ValueError("name one row, with either value or missing = true")
        if isinstance(self.points, int) and abs(self.points) > _MOST_POINTS:
            raise ValueError(f"points must lie between -{_MOST_POINTS:,} and {_MOST_POINTS:,}")
        return self


class ScorecardSettings(Group):
    """A points card: its scale, its length and its bins."""

    base_points: float = Field(
        600, ge=-10_000, le=10_000, description="The score at which the odds are base_odds."
    )
    base_odds: float = Field(
        50, ge=1e-6, le=1e6, description="Good outcomes to one bad at base_points."
    )
    points_to_double: float = Field(
        20, ge=1, le=1_000, description="Points that double the odds of a good outcome."
    )
    max_rows: int = Field(60, ge=2, le=MOST_ROWS, description="Most rows of the whole card.")
    spare_rows: int = Field(
        0, ge=0, le=MOST_ROWS, description="Rows beyond max_rows, as room for edits by hand."
    )
    pairs: int = Field(0, ge=0, le=20, description="Most two-way tables.")
    min_bin_share: float = Field(
        0.01, ge=0, le=0.5, description="Least share of the rows in a bin that the search makes."
    )
    thin_rows: Literal["neutral", "fitted"] = Field(
        "neutral",
        description="Points of a thin row of missing values or a code: the characteristic's mean "
        "unless the evidence is strong, or always as fitted.",
    )
    tables: list[TwoWayTable] = Field(
        default=[], description="Two-way tables with fixed bins. They count toward pairs."
    )
    overrides: list[Override] = Field(
        default=[], max_length=MOST_ROWS, description="Points that are set by hand."
    )

    @property
    def row_limit(self) -> int:
        return self.max_rows + self.spare_rows
