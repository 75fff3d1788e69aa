"""The settings of one training run."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bmaforest.settings.brf import BrfSettings
from bmaforest.settings.execution import ExecutionSettings
from bmaforest.settings.forests import AccurateSettings, CompactSettings
from bmaforest.settings.group import Group
from bmaforest.settings.paper import PaperSettings
from bmaforest.settings.report import ReportSettings
from bmaforest.settings.tables import ColumnSettings, ReadingSettings

Preset = Literal["paper", "accurate", "compact", "brf"]
Weighting = Literal["sbc", "equal", "rank", "rank-oob", "sbc-tree", "oob", "refit"]

MAX_TREES = 20_000
MAX_COMPACT_TREES = 16
# The first of each is the preset's default.
WEIGHTINGS: dict[Preset, tuple[Weighting, ...]] = {
    "paper": ("sbc", "equal", "rank", "rank-oob", "sbc-tree"),
    "accurate": ("oob", "equal"),
    "compact": ("refit",),
    "brf": ("equal",),
}


class Settings(Group):
    """What to predict, with which method, from which columns."""

    target: str | None = Field(None, description="Column to predict.")
    event: str | None = Field(None, description="Level of the target that counts as the event.")
    preset: Preset = Field("paper", description="Method.")
    trees: int | None = Field(
        None, ge=1, le=MAX_TREES, description="Number of trees. Default: the preset's."
    )
    weighting: Weighting | None = Field(
        None, description="How trees are weighted. Default: the preset's."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of every random choice.")
    id: list[str] = Field(
        default=[], description="ID columns. Rows that share an ID stay in one partition."
    )
    frequency: str | None = Field(None, description="Column of row frequencies.")
    time: str | None = Field(
        None, description="Column of dates or periods. The latest rows validate and test."
    )
    drop: list[str] = Field(default=[], description="Columns to leave out.")
    keep: list[str] = Field(default=[], description="Columns to use though they look unusable.")
    prior: float | None = Field(
        None, gt=0, lt=1, description="The event's share of the population, if it was oversampled."
    )
    test_share: float = Field(
        0.2, ge=0, le=0.5, description="Share of rows that only the final evaluation sees."
    )
    columns: dict[str, ColumnSettings] = Field(default={}, description="Settings by column name.")
    reading: ReadingSettings = ReadingSettings()
    paper: PaperSettings = PaperSettings()
    accurate: AccurateSettings = AccurateSettings()
    compact: CompactSettings = CompactSettings()
    brf: BrfSettings = BrfSettings()
    report: ReportSettings = ReportSettings()
    execution: ExecutionSettings = ExecutionSettings()

    @property
    def chosen_weighting(self) -> Weighting:
        return self.weighting or WEIGHTINGS[self.preset][0]

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        offered = WEIGHTINGS[self.preset]
        if self.chosen_weighting not in offered:
            raise ValueError(
                f"preset {self.preset} has no weighting {self.weighting!r}; "
                f"choose {' or '.join(offered)}"
            )
        if self.preset == "compact" and (self.trees or 0) > MAX_COMPACT_TREES:
            raise ValueError(f"preset compact has at most {MAX_COMPACT_TREES} trees")
        pinned = self.paper.variables
        if pinned and self.preset != "paper":
            raise ValueError("paper.variables applies to preset paper only")
        if pinned and self.trees not in (None, len(pinned)):
            raise ValueError(
                f"paper.variables lists {len(pinned)} subsets, but trees is {self.trees}"
            )
        if not all(pinned):
            raise ValueError("every subset in paper.variables needs at least one input")
        if self.weighting == "rank-oob" and self.paper.grow_on == "training":
            raise ValueError('weighting rank-oob needs paper.grow_on = "bag" or "auto"')
        return self
