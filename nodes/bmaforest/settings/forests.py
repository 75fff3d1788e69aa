"""Settings of the `accurate` and `compact` presets."""

from pydantic import Field

from bmaforest.settings.group import Group

MAX_COMPACT_LEAVES = 16


class AccurateSettings(Group):
    """A large forest, weighted and calibrated out of bag."""

    chains: bool = Field(
        True, description="Grow some of the trees by gradient boosting, in chains."
    )
    calibration: bool = Field(True, description="Calibrate the predictions out of bag.")


class CompactSettings(Group):
    """A few small trees, grown by fully corrective boosting."""

    leaves: int = Field(
        MAX_COMPACT_LEAVES, ge=2, le=MAX_COMPACT_LEAVES, description="Most leaves in a tree."
    )
