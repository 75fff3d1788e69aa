"""What a preset does: its checks and its wiring. `reporting.methods` shows its workings."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from bmaforest.arrays import Flags, Integers
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.wiring import Pending, Runner
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset

Details = TypeVar("Details")


class Method(ABC, Generic[Details]):
    """Only `wire` must be written. `Details` is the type of its `Fit.details`.

    A preset's `method.py` names its instance `METHOD`.

    trees_add_up: no tree gives a prediction by itself, so each is shown as a part of the sum.
    is_readable: people can read the whole model, at some price in accuracy.
    draws_branches: each tree is a branch of the diagram, and is drawn as one.
    uses_validation: it sets validation rows aside, and takes those that `Dataset.validates` marks.
    bands_levels: it learns a band for each level of an input that has many. Others never see those.
    first_step: the report's name for the box after the partition.
    """

    trees_add_up = False
    is_readable = False
    draws_branches = False
    uses_validation = False
    bands_levels = False
    first_step = "Selection"

    def offered(self, data: Dataset) -> Dataset:
        return data if self.bands_levels else data.without_bands()

    def check(self, data: Dataset, settings: Settings) -> None:
        """Raise InputError now for what a node would refuse later."""
        return

    @abstractmethod
    def wire(
        self, runner: Runner, data: Dataset | Pending[Dataset], settings: Settings
    ) -> Pending[Fit[Details]]:
        """Start every node up to the weights."""

    def libraries(self, settings: Settings) -> list[str]:
        """Slow imports that its nodes will need, to start early."""
        return []

    def tree_figures(self, fit: Fit[Details], tree: int) -> dict[str, Any]:
        """JSON values to add to the tree's entry in `summary.json`."""
        return {}

    def bag(self, fit: Fit[Details], tree: int) -> Flags | Integers | None:
        """The tree's bag among the rows that it was given, if the method draws bags."""
        return None
