"""Where and how a run executes. Nothing here is stored in the model."""

from pydantic import Field

from bmaforest.settings.group import Group


class ExecutionSettings(Group):
    """Workers, devices and tracking."""

    workers: int | None = Field(
        None, ge=1, le=1024, description="Branches that run at once. Default: one per core."
    )
    device: str = Field("cpu", description="torch device for the surrogates, such as cuda.")
