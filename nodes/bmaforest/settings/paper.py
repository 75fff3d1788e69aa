"""Settings of the `paper` preset. The defaults are the paper's, or Enterprise Miner's."""

from typing import Annotated, Literal

from pydantic import Field

from bmaforest.settings.group import Group


class PaperSettings(Group):
    """The nodes of du Toit and de Waal's diagram."""

    validation_share: float = Field(
        0.2, ge=0.05, le=0.5, description="Share of rows that prune trees and stop networks."
    )
    bag_share: float = Field(
        0.8, ge=0.1, le=0.95, description="Share of training rows in each selection tree's bag."
    )
    selection_depth: int = Field(3, ge=1, le=10, description="Depth of each selection tree.")
    variables_tried: int | None = Field(
        None, ge=1, description="Inputs tried at each selection split. Default: the square root."
    )
    max_variables: int = Field(4, ge=1, le=100, description="Variables kept by each selection.")
    variables: list[list[str]] = Field(
        default=[], description="One list of inputs per tree, in place of the selection."
    )
    depth: int = Field(6, ge=1, le=20, description="Greatest depth of a tree.")
    leaf_size: int = Field(5, ge=1, description="Fewest training rows in a leaf.")
    prune_on: Literal["auto", "misclassification", "squared-error"] = Field(
        "auto",
        description="Validation measure that picks the subtree. auto: misclassification, "
        "unless a class is rare or no split would be left.",
    )
    grow_on: Literal["auto", "training", "bag"] = Field(
        "auto", description="Rows that grow a tree. auto: its bag for rank-oob, else all training."
    )
    max_hidden: int = Field(8, ge=1, le=32, description="Largest hidden layer tried.")
    restarts: int = Field(2, ge=1, le=20, description="Random starts for each hidden size.")
    base: Literal["auto"] | Annotated[float, Field(ge=1, le=100)] = Field(
        "auto",
        description="Weights are base^(-SBC). The paper has 1.002; auto picks on validation loss.",
    )
    tree_parameters: Literal["leaves", "ritschard-zighed"] = Field(
        "leaves", description="How sbc-tree counts a tree's parameters, K."
    )
