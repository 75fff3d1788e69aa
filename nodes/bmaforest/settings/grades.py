"""Settings of what is done with a model's probability: calibration, and a scale of grades."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field, model_validator

from bmaforest.settings.group import Group
from bmaforest.settings.reasons import Wording

MAX_GRADES = 50


class CalibrationSettings(Group):
    """Moves the probabilities of a model of two classes. The ranking and any points stay."""

    mean_probability: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The mean probability that the training rows get, or with revise those of "
        "--data.",
    )
    refit: bool = Field(
        False, description="With revise: fit the probabilities to the outcomes in --data."
    )

    @property
    def is_given(self) -> bool:
        return self.mean_probability is not None or self.refit


class GradeSettings(Group):
    """A master scale, which adds the column GRADE. The first grade has the lowest probability."""

    names: list[Wording] = Field(
        default=[], max_length=MAX_GRADES, description="The grades' names. Default: A, B, C, …"
    )
    up_to: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        default=[],
        max_length=MAX_GRADES - 1,
        description="The highest probability in each grade but the last.",
    )
    count: int | None = Field(
        None, ge=2, le=MAX_GRADES, description="Find this many grades, in place of up_to."
    )

    @property
    def is_given(self) -> bool:
        return bool(self.names or self.up_to or self.count)

    @property
    def grade_count(self) -> int:
        return len(self.up_to) + 1 if self.up_to else self.count or len(self.names)

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.up_to and self.count:
            raise ValueError("give up_to or count, not both")
        if self.names and not (self.up_to or self.count):
            raise ValueError("give the grades' bounds in up_to, or count to have them found")
        if any(lower >= upper for lower, upper in pairwise(self.up_to)):
            raise ValueError("up_to must rise from each grade to the next")
        if self.names and len(self.names) != self.grade_count:
            cause = "up_to has a bound for each grade but the last" if self.up_to else "see count"
            raise ValueError(f"give {self.grade_count} names, not {len(self.names)}: {cause}")
        if len({name.upper() for name in self.names}) < len(self.names):
            raise ValueError("two grades have one name")
        return self
