"""The settings of one training run."""

from collections.abc import Callable, Collection
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, GetPydanticSchema, model_validator
from pydantic_core.core_schema import no_info_after_validator_function

from bmaforest.presets.registry import DEFAULT_PRESET, PRESETS
from bmaforest.settings.brf import BrfSettings
from bmaforest.settings.compare import CompareSettings
from bmaforest.settings.decisions import DecisionSettings
from bmaforest.settings.execution import ExecutionSettings
from bmaforest.settings.forests import AccurateSettings, CompactSettings
from bmaforest.settings.group import Group
from bmaforest.settings.paper import PaperSettings
from bmaforest.settings.reasons import ReasonSettings
from bmaforest.settings.rejects import FileName, RejectSettings
from bmaforest.settings.report import ReportSettings
from bmaforest.settings.scorecard import ScorecardSettings
from bmaforest.settings.tables import ColumnSettings, EventIs, ReadingSettings


def _weightings() -> list[str]:
    return list(dict.fromkeys(name for preset in PRESETS.values() for name in preset.weightings))


def _one_of(choices: Callable[[], Collection[str]]) -> GetPydanticSchema:
    """A Literal whose values are looked up on each use, since presets can be registered."""

    def checked(value: str) -> str:
        if value not in choices():
            *others, last = map(repr, choices())
            raise ValueError(f"it should be {', '.join(others)} or {last}")
        return value

    return GetPydanticSchema(
        lambda _, handler: no_info_after_validator_function(checked, handler(str)),
        lambda schema, handler: handler(schema) | {"enum": list(choices())},
    )


Preset = Annotated[str, _one_of(PRESETS.keys)]
Weighting = Annotated[str, _one_of(_weightings)]
# TOML reads 2024-01-01 without quotes as a date.
Period = Annotated[str, BeforeValidator(lambda it: str(it) if isinstance(it, date) else it)]
# The settings whose flags, by which messages name them, are not called as they are.
FLAG_NAMES = {"execution.register_as": "register", "test_file": "test", "rejects.file": "rejects"}


class Settings(Group):
    """What to predict, with which method, from which columns."""

    target: str | None = Field(None, description="Column to predict.")
    event: str | None = Field(None, description="Level of the target that counts as the event.")
    event_is: EventIs | None = Field(
        None,
        description="Whether the event is unwanted, like a default, or wanted, like a response.",
    )
    preset: Preset = Field(DEFAULT_PRESET, description="Method.")
    trees: int | None = Field(None, ge=1, description="Number of trees. Default: the preset's.")
    weighting: Weighting | None = Field(
        None, description="How trees are weighted. Default: the preset's."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of every random choice.")
    id: list[str] = Field(
        default=[], description="ID columns. Rows that share an ID stay in one partition."
    )
    frequency: str | None = Field(None, description="Column of row frequencies.")
    weight: str | None = Field(
        None, description="Column of sampling weights. Tests and intervals still count the rows."
    )
    copies: Literal["once", "each"] = Field(
        "once", description="How a row that is repeated beyond chance counts: once, or each time."
    )
    time: str | None = Field(
        None, description="Column of dates or periods. The latest rows are the test rows."
    )
    protected: list[str] = Field(
        default=[], description="Columns such as sex or age: never inputs, and reported by group."
    )
    drop: list[str] = Field(default=[], description="Columns to leave out.")
    keep: list[str] = Field(default=[], description="Columns to use though they look unusable.")
    prior: float | None = Field(
        None, gt=0, lt=1, description="The event's share of the population, if it was oversampled."
    )
    test_share: float = Field(
        0.2, ge=0, le=0.5, description="Share of rows that only the final evaluation sees."
    )
    test_from: Period | None = Field(
        None, description="With time: the first date or period of the test rows."
    )
    test_file: FileName | None = Field(
        None, description="Table of test rows, in place of test_share."
    )
    partition: str | None = Field(
        None, description="Column that says which rows train, validate and test."
    )
    partition_values: dict[str, Literal["train", "validate", "test"]] = Field(
        default={},
        description='What that column\'s own values mean, as in {1 = "train", 0 = "validate"}.',
    )
    incumbent: str | None = Field(
        None, description="Column of an existing score to compare with: a probability, or points."
    )
    columns: dict[str, ColumnSettings] = Field(default={}, description="Settings by column name.")
    reading: ReadingSettings = ReadingSettings()
    paper: PaperSettings = PaperSettings()
    scorecard: ScorecardSettings = ScorecardSettings()
    accurate: AccurateSettings = AccurateSettings()
    compact: CompactSettings = CompactSettings()
    brf: BrfSettings = BrfSettings()
    rejects: RejectSettings = RejectSettings()
    decisions: DecisionSettings = DecisionSettings()
    reasons: ReasonSettings = ReasonSettings()
    report: ReportSettings = ReportSettings()
    compare: CompareSettings = CompareSettings()
    execution: ExecutionSettings = ExecutionSettings()

    @property
    def chosen_weighting(self) -> str:
        return self.weighting or PRESETS[self.preset].weightings[0]

    @property
    def unread_groups(self) -> set[str]:
        """The groups that belong to other presets."""
        return set(PRESETS) - {self.preset}

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        chosen = PRESETS[self.preset]
        if self.chosen_weighting not in chosen.weightings:
            raise ValueError(
                f"preset {self.preset} has no weighting {self.weighting!r}; "
                f"choose {' or '.join(chosen.weightings)}"
            )
        if (self.trees or 0) > chosen.most_trees:
            raise ValueError(f"preset {self.preset} has at most {chosen.most_trees:,} trees")
        if self.decisions.pass_points is not None and not chosen.gives_points:
            raise ValueError("decisions.pass_points needs a scorecard; give a cutoff instead")
        for preset in PRESETS.values():
            preset.check_settings(self)
        return self
