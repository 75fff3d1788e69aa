"""Settings of the `brf` preset."""

from bmaforest.settings.group import Group


class BrfSettings(Group):
    """Olaniran and Abdullah's Bayesian Random Forest."""
