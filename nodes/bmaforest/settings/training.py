"""The settings of one training run."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bmaforest.settings.brf import BrfSettings
from bmaforest.settings.compare import CompareSettings
from bmaforest.settings.decisions import DecisionSettings
from bmaforest.settings.execution import ExecutionSettings
from bmaforest.settings.forests import AccurateSettings, CompactSettings
from bmaforest.settings.grades import CalibrationSettings, GradeSettings
from bmaforest.settings.group import Group
from bmaforest.settings.migrations import migrated
from bmaforest.settings.paper import PaperSettings
from bmaforest.settings.presets import PRESETS, PresetName, WeightingName
from bmaforest.settings.reasons import ReasonSettings
from bmaforest.settings.rejects import FileName, RejectSettings
from bmaforest.settings.report import ReportSettings
from bmaforest.settings.scorecard import ScorecardSettings
from bmaforest.settings.tables import ColumnSettings, EventIs, ReadingSettings

# TOML reads 2024-01-01 without quotes as a date.
Period = Annotated[str, BeforeValidator(lambda it: str(it) if isinstance(it, date) else it)]
# TOML reads true without quotes as a truth value, which a target may hold.
Event = Annotated[str, BeforeValidator(lambda it: str(it) if isinstance(it, bool) else it)]
MOST_EXPRESSIONS = 500


def _plain_name(name: str) -> str:
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip()):
        raise ValueError("a name has 1 to 100 printable characters, and no blank at either end")
    return name


ExpressionName = Annotated[str, AfterValidator(_plain_name)]
# The settings whose flags, by which messages name them, are not called as they are.
FLAG_NAMES = {"execution.register_as": "register", "test_file": "test", "rejects.file": "rejects"}


class Settings(Group):
    """What to predict, with which method, from which columns."""

    target: str | None = Field(None, description="Column to predict.")
    event: Event | None = Field(None, description="Level of the target that counts as the event.")
    event_is: EventIs | None = Field(
        None,
        description="Whether the event is unwanted, like a default, or wanted, like a response.",
    )
    preset: PresetName = Field("paper", description="Method.")
    trees: int | None = Field(None, ge=1, description="Number of trees. Default: the preset's.")
    weighting: WeightingName | None = Field(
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
    derived: dict[ExpressionName, str] = Field(
        default={},
        max_length=MOST_EXPRESSIONS,
        description="Further columns, as SQL expressions by name. Each may use those above it.",
    )
    exclusions: dict[ExpressionName, str] = Field(
        default={},
        max_length=MOST_EXPRESSIONS,
        description="Conditions by name. A row for which one is true is neither learnt from, "
        "validated on nor monitored. It is still scored.",
    )
    columns: dict[str, ColumnSettings] = Field(default={}, description="Settings by column name.")
    reading: ReadingSettings = ReadingSettings()
    paper: PaperSettings = PaperSettings()
    scorecard: ScorecardSettings = ScorecardSettings()
    accurate: AccurateSettings = AccurateSettings()
    compact: CompactSettings = CompactSettings()
    brf: BrfSettings = BrfSettings()
    rejects: RejectSettings = RejectSettings()
    calibration: CalibrationSettings = CalibrationSettings()
    grades: GradeSettings = GradeSettings()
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

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, given: Any) -> Any:
        return migrated(given) if isinstance(given, Mapping) else given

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
        if chosen.gives_points and self.trees is not None:
            raise ValueError(
                f"preset {self.preset} has a tree for each characteristic; "
                "set its length with scorecard.max_rows, not trees"
            )
        return self

    @model_validator(mode="after")
    def _check_diagram(self) -> Self:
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
