"""Settings of reject inference."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bmaforest.settings.database_urls import PASSWORD_VARIABLE, Url, is_url
from bmaforest.settings.group import Group


def _full_path(path: str) -> str:
    """The settings of a run are used again from other folders, and by other processes."""
    if is_url(path):
        return path
    if not path.strip():
        raise ValueError("give a file's name")
    return str(Path(os.path.expanduser(path)).absolute())  # noqa: PTH111


def _without_password(path: object) -> object:
    """Settings are stored in the model and printed in the report."""
    if isinstance(path, str) and is_url(path) and Url(path).had_password:
        raise ValueError(f"leave the password out of this URL, and put it in {PASSWORD_VARIABLE}")
    return path


FileName = Annotated[str, BeforeValidator(_without_password), AfterValidator(_full_path)]


class RejectSettings(Group):
    """Declined applicants, and what is assumed of the outcomes that they never had."""

    file: FileName | None = Field(
        None, description="Table of declined applicants, whose outcomes are inferred."
    )
    method: Literal["fuzzy", "parcelling", "cutoff"] = Field(
        "fuzzy", description="Fuzzy augmentation, parcelling or a hard cut-off."
    )
    odds_factor: float = Field(
        1.5,
        ge=0.01,
        le=100,
        description="A reject's odds of the event, over those of a like accepted applicant.",
    )
    share: float | None = Field(
        None, gt=0, lt=1, description="Rejects' share of all applicants. Default: by the tables."
    )
    cutoff: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="For the method cutoff: rejects are events if their probability, raised by "
        "odds_factor, is at least this. Default: the riskiest, as many as odds_factor implies.",
    )

    @model_validator(mode="after")
    def _check_cutoff(self) -> Self:
        if self.cutoff is not None and self.method != "cutoff":
            raise ValueError('cutoff needs method = "cutoff"')
        return self
