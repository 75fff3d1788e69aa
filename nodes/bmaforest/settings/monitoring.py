"""How later data is cut into periods, and what counts as an alarm."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bmaforest.settings.group import Group
from bmaforest.settings.tables import ReadingSettings

Every = Literal["day", "week", "month", "quarter", "year", "value"]


class Thresholds(Group):
    """A figure raises an alarm when it reaches a threshold and chance cannot explain it."""

    psi_warning: float = Field(0.1, gt=0, description="PSI that gives a warning.")
    psi_breach: float = Field(0.25, gt=0, description="PSI that is a breach.")
    unseen_warning: float = Field(
        0.01, gt=0, description="Share of rows with an unseen level that gives a warning."
    )
    unseen_breach: float = Field(
        0.05, gt=0, description="Share of rows with an unseen level that is a breach."
    )
    feed_warning: float = Field(
        0.01,
        gt=0,
        description="Share of rows far outside an input's training range, or missing for the "
        "first time, that gives a warning.",
    )
    feed_breach: float = Field(0.05, gt=0, description="Share of such rows that is a breach.")
    auc_warning: float = Field(0.03, gt=0, description="Fall in AUC that gives a warning.")
    auc_breach: float = Field(0.06, gt=0, description="Fall in AUC that is a breach.")
    rmse_warning: float = Field(
        0.1, gt=0, description="Relative rise in RMSE that gives a warning."
    )
    rmse_breach: float = Field(0.25, gt=0, description="Relative rise in RMSE that is a breach.")
    calibration_warning: float = Field(
        0.15, gt=0, description="Relative gap between observed and predicted that gives a warning."
    )
    calibration_breach: float = Field(0.3, gt=0, description="Such a gap that is a breach.")
    significance: float = Field(
        0.001, gt=0, le=1, description="Largest p-value of an alarm. 1 judges by thresholds alone."
    )
    outcome_share: float = Field(
        0.5,
        ge=0,
        le=1,
        description="Share of a period's outcomes that must be known to judge them.",
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for figure in ("psi", "unseen", "feed", "auc", "rmse", "calibration"):
            warning, breach = self.of(figure)
            if figure in ("unseen", "feed", "auc") and warning > 1:
                raise ValueError(
                    f"{figure}_warning ({warning:g}) could never be reached; write 5% as 0.05"
                )
            if warning > breach:
                raise ValueError(
                    f"{figure}_warning ({warning:g}) is above {figure}_breach ({breach:g}); "
                    "set both"
                )
        return self

    def of(self, figure: str) -> tuple[float, float]:
        """The warning and the breach threshold of "psi", "auc" and so on."""
        return getattr(self, f"{figure}_warning"), getattr(self, f"{figure}_breach")


class MonitoringSettings(Group):
    """What a period is, what counts as an alarm, and whether a breach fails the run."""

    time: str | None = Field(
        None, description="Date column that splits the rows into periods. Default: a period a file."
    )
    every: Every | None = Field(
        None,
        description="Length of a period, or 'value' for one per value of the column. "
        "Default: month.",
    )
    id: list[str] = Field(
        default=[],
        description="ID columns, to follow accounts between grades. Default: the model's.",
    )
    fail_on_breach: Literal["never", "latest", "any"] = Field(
        "never",
        description="Fail the run on a breach that stands now or is new, or on one in any period.",
    )
    dask: str | None = Field(
        None,
        description="Count the files on Dask: local, or a scheduler's address.",
    )
    workers: int | None = Field(
        None, ge=1, le=1024, description="Processes for dask = 'local'. Default: one for each core."
    )
    thresholds: Thresholds = Thresholds()
    reading: ReadingSettings = ReadingSettings()

    @model_validator(mode="after")
    def _check_periods(self) -> Self:
        if self.every and not self.time:
            raise ValueError("every needs time, the column that holds the dates")
        return self
