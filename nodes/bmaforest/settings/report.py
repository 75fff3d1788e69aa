"""Settings of the validation report."""

from pydantic import Field

from bmaforest.settings.group import Group


class ReportSettings(Group):
    """What `report.html` compares and breaks down."""

    challengers: bool = Field(True, description="Train ordinary models to compare with.")
    segment: str | None = Field(None, description="Column by whose levels results are shown.")
