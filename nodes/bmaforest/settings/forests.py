"""Settings of the `accurate` and `compact` presets."""

from bmaforest.settings.group import Group


class AccurateSettings(Group):
    """A large forest, shrunk, weighted and calibrated out of bag."""


class CompactSettings(Group):
    """A few small trees, chosen from a pool and refitted together."""
