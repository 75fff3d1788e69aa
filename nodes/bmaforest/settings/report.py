"""Settings of the validation report."""

from typing import Self

from pydantic import Field, model_validator

from bmaforest.settings.group import Group


class Profit(Group):
    """What one row earns, by outcome and decision. A cost is negative; all zero means not given."""

    true_positive: float = Field(0.0, description="An event at or above the cut-off.")
    false_positive: float = Field(0.0, description="A non-event at or above the cut-off.")
    true_negative: float = Field(0.0, description="A non-event below the cut-off.")
    false_negative: float = Field(0.0, description="An event below the cut-off.")

    @property
    def break_even(self) -> float | None:
        """The event probability at which both decisions earn the same; None if not given."""
        on_event = self.true_positive - self.false_negative
        on_other = self.true_negative - self.false_positive
        return on_other / (on_event + on_other) if on_event > 0 and on_other > 0 else None

    @model_validator(mode="after")
    def _check_signs(self) -> Self:
        if self.break_even is None and any(self.model_dump().values()):
            raise ValueError(
                "true_positive must be above false_negative, and true_negative above "
                "false_positive; give costs as negative numbers"
            )
        return self


class ReportSettings(Group):
    """What `report.html` compares and breaks down."""

    challengers: bool = Field(True, description="Train ordinary models to compare with.")
    challenger_rows: int = Field(
        50_000, ge=100, description="Most rows that the challengers are trained on."
    )
    segment: str | None = Field(None, description="Column by whose levels results are shown.")
    profit: Profit = Profit()
