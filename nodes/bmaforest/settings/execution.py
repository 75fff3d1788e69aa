"""Where and how a run executes. Nothing here is stored in the model."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from bmaforest.settings.group import Group


class ExecutionSettings(Group):
    """Workers, devices and tracking."""

    workers: int | None = Field(
        None, ge=1, le=1024, description="Branches that run at once. Default: one per core."
    )
    device: str = Field("cpu", description="torch device for the surrogates, such as cuda.")
    dask: str | None = Field(
        None,
        min_length=1,
        description="Run the branches on Dask: local, or a scheduler's address such as "
        "tcp://127.0.0.1:8786. Default: on threads.",
    )
    register_as: str | None = Field(
        None, max_length=200, description="Add the model to MLflow's registry under this name."
    )
    promote: bool = Field(
        False,
        description="Make the registered model the champion if it beats the present one "
        "on rows that neither trained on.",
    )
    allow_changes: bool = Field(
        False,
        description="With promote: let the champion's decision rule change, and columns of its "
        "scores go.",
    )

    @field_validator("register_as")
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        """The name must survive inside models:/name@champion."""
        if name is not None and not (
            name[:1].isalnum() and all(letter.isalnum() or letter in "._-" for letter in name)
        ):
            raise ValueError("start with a letter or digit, and use only those, '.', '_' and '-'")
        return name

    @model_validator(mode="after")
    def _check_promotion(self) -> Self:
        if self.promote and self.register_as is None:
            raise ValueError("promote needs a name in the registry: --register, or register_as")
        return self
