"""Settings of the `brf` preset."""

from typing import Literal

from pydantic import Field

from bmaforest.settings.group import Group

Variant = Literal["full", "joint-relevance", "paper"]
Impurity = Literal["scaled", "literal"]


class BrfSettings(Group):
    """Olaniran and Abdullah's Bayesian Random Forest."""

    variant: Variant = Field(
        "full",
        description="paper: the paper's parts alone. joint-relevance: inputs are judged together. "
        "full: so are leaf values.",
    )
    impurity: Impurity = Field(
        "scaled",
        description="How relevance δ weights a split. scaled: the largest δ × fall in squared "
        "error. literal: the paper's smallest (1 - δ) × squared error.",
    )
    chains: int = Field(4, ge=2, le=16, description="Number of Markov chains.")
    draws: int = Field(
        100, ge=20, le=2_000, description="Draws kept from each chain. Warm-up grows in step."
    )
