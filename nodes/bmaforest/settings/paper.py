"""Settings of the `paper` preset. `diagram.plan` fills in those that are left out."""

from typing import Annotated, Literal

from pydantic import Field

from bmaforest.settings.group import Group


class PaperSettings(Group):
    """The nodes of du Toit and de Waal's diagram."""

    defaults: Literal["adaptive", "published"] = Field(
        "adaptive",
        description="What fills in the settings left out. adaptive: our rules, which follow the "
        "table. published: the paper's values, and none of our steps.",
    )
    validation_share: float = Field(
        0.2, ge=0.05, le=0.5, description="Share of rows that prune trees and stop networks."
    )
    bag_share: float = Field(
        0.8, ge=0.1, le=0.95, description="Share of training rows in each selection tree's bag."
    )
    screening: bool | None = Field(
        None, description="Test the inputs before each selection. Adaptive: if there are over 16."
    )
    selection_depth: int | None = Field(
        None,
        ge=1,
        le=10,
        description="Depth of each selection tree. Adaptive: 4 or 5. Published: 3.",
    )
    variables_tried: int | None = Field(
        None, ge=1, description="Inputs tried at each selection split. Default: the square root."
    )
    max_variables: int | None = Field(
        None,
        ge=1,
        le=100,
        description="Variables kept by each selection. Adaptive: 8 or 12. Published: 4.",
    )
    variables: list[list[str]] = Field(
        default=[], description="One list of inputs per tree, in place of the selection."
    )
    depth: int | None = Field(
        None, ge=1, le=20, description="Greatest depth of a tree. Adaptive: 8. Published: 6."
    )
    leaf_size: int | None = Field(
        None, ge=1, description="Fewest training rows in a leaf. Adaptive: by table. Published: 5."
    )
    max_leaves: int | None = Field(
        None, ge=2, description="Most leaves in a tree. Adaptive: by table, unless depth is given."
    )
    shrinkage: float | None = Field(
        None,
        ge=0,
        le=1e6,
        description="How far leaves are drawn toward their parents; 0 is not at all. "
        "Adaptive: by the number of trees. Published: 0.",
    )
    prune_on: Literal["auto", "misclassification", "squared-error", "none"] = Field(
        "auto",
        description="Validation measure that picks the subtree. Adaptive: squared-error, or none "
        "with few events. Published: misclassification, unless a class is rare or no split would "
        "be left.",
    )
    grow_on: Literal["auto", "training", "bag"] = Field(
        "auto",
        description="Rows that grow a tree. Adaptive: its bag. Published: all training rows, "
        "except for rank-oob.",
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
