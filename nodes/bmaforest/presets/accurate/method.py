"""What the preset puts in the diagram's boxes."""

from typing import Any

from bmaforest.arrays import Integers
from bmaforest.diagram.fit import Fit
from bmaforest.diagram.wiring import Pending, Runner, Stages, wire, worker_count
from bmaforest.presets.accurate.bags import BRANCHES_AT_MOST, partition, select
from bmaforest.presets.accurate.details import AccurateDetails
from bmaforest.presets.accurate.kinds import MOST_BOOSTED_CLASSES
from bmaforest.presets.accurate.memory import require_memory
from bmaforest.presets.accurate.trees import grow_branches
from bmaforest.presets.accurate.weights import weigh
from bmaforest.presets.method import Method
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset


class AccurateMethod(Method[AccurateDetails]):
    bands_levels = True

    def check(self, data: Dataset, settings: Settings) -> None:
        """Each worker keeps several numbers for every row and class, and more while it boosts."""
        width = data.schema.target.width
        arrays = 3 + worker_count(settings.execution) * (8 if width <= MOST_BOOSTED_CLASSES else 2)
        cure = "Use fewer rows, classes or --workers, or preset compact."
        require_memory(8.0 * len(data) * width * arrays, "Preset accurate", cure)

    def wire(
        self, runner: Runner, data: Dataset | Pending[Dataset], settings: Settings
    ) -> Pending[Fit[AccurateDetails]]:
        """A branch is a share of the bags, since their number depends on the kind of target."""
        branches = min(settings.trees or BRANCHES_AT_MOST, BRANCHES_AT_MOST)
        stages = Stages(branches, partition, select, grow_branches, weigh)
        return wire(runner, stages, data, settings)

    def tree_figures(self, fit: Fit[AccurateDetails], tree: int) -> dict[str, Any]:
        return {"kind": fit.details.kinds[tree]}

    def bag(self, fit: Fit[AccurateDetails], tree: int) -> Integers:
        return fit.details.bag(tree)


METHOD = AccurateMethod()
