"""Settings of the `brf` preset, and of the study in its paper."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from bmaforest.settings.group import Group

Variant = Literal["full", "joint-relevance", "paper"]
Impurity = Literal["scaled", "literal"]
StudyMethod = Literal["brf", "forest", "bayesian-forest", "boosting", "bart"]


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


class StudySettings(Group):
    """Olaniran and Abdullah's study on Friedman's function."""

    rows: list[Annotated[int, Field(ge=10, le=1_000)]] = Field(
        default=[50, 100], min_length=1, max_length=10, description="Sample sizes, n."
    )
    inputs: list[Annotated[int, Field(ge=5, le=100_000)]] = Field(
        default=[100, 500, 1_000, 5_000, 10_000],
        min_length=1,
        max_length=20,
        description="Numbers of inputs, p. Five of them matter.",
    )
    folds: int = Field(10, ge=2, le=50, description="Folds of the cross-validation.")
    methods: list[StudyMethod] | None = Field(
        None,
        min_length=1,
        description="Methods to compare. Default: all, and bart only if its extra is installed.",
    )
    peer_trees: int = Field(
        50, ge=1, le=2_000, description="Trees in the random forest and the Bayesian forest."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of the tables, folds and methods.")

    @field_validator("rows", "inputs")
    @classmethod
    def _rising(cls, sizes: list[int]) -> list[int]:
        return sorted(set(sizes))

    @model_validator(mode="after")
    def _check_folds(self) -> Self:
        if self.folds > min(self.rows):
            raise ValueError(f"{min(self.rows)} rows cannot make {self.folds} folds")
        return self
