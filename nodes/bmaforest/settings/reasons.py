"""Settings of the reasons that come with each score."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bmaforest.settings.group import Group

Reference = Literal["average", "best", "cutoff"]


def _one_line(text: str) -> str:
    if not text.strip() or not text.replace("\xa0", " ").isprintable():
        raise ValueError("write some words, on one line")
    return text.strip()


Wording = Annotated[str, Field(max_length=200), AfterValidator(_one_line)]


class BinReason(Group):
    """A reason for some values of one or more inputs, in place of each input's own."""

    columns: list[str] = Field(min_length=1, description="The inputs that it speaks for.")
    missing: bool = Field(False, description="It holds where the value is missing or unseen.")
    values: list[str] = Field(default=[], description="It holds for these levels or special codes.")
    above: float | date | None = Field(None, description="It holds for values above this.")
    up_to: float | date | None = Field(None, description="It holds up to and including this.")
    code: Wording | None = Field(None, description="The reason's code.")
    text: Wording | None = Field(None, description="The reason in words.")

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.code is None and self.text is None:
            raise ValueError("give it a code or a text")
        if not (self.missing or self.values) and self.above is None and self.up_to is None:
            raise ValueError("say where it holds, with missing, values, above or up_to")
        if self.above is not None and self.up_to is not None:
            if type(self.above) is not type(self.up_to):
                raise ValueError("above and up_to are both numbers, or both dates")
            if self.above >= self.up_to:  # type: ignore[operator]
                raise ValueError("no value is above `above` and yet up to `up_to`; swap them")
        return self


class ReasonSettings(Group):
    """What a scorecard's reasons are measured against, and the wording of single bins."""

    reference: Reference = Field(
        "average",
        description="A scorecard's reasons are points lost against the average applicant, the best "
        "attribute, or the applicants at the cut-off.",
    )
    cutoff_points: float | None = Field(
        None, description="The lowest passing score, for the reference cutoff."
    )
    bins: list[BinReason] = Field(
        default=[],
        max_length=1_000,
        description="Reasons for single bins. The first to hold counts.",
    )

    @model_validator(mode="after")
    def _check_cutoff(self) -> Self:
        if (self.reference == "cutoff") != (self.cutoff_points is not None):
            raise ValueError('reference = "cutoff" and cutoff_points go together')
        return self
