"""What the preset puts in the diagram's boxes."""

from bmaforest.diagram.fit import Fit
from bmaforest.diagram.wiring import Pending, Runner, Stages, wire
from bmaforest.presets.compact.final import CompactDetails, weigh
from bmaforest.presets.compact.trials import TRIALS, partition, run_trials, select
from bmaforest.presets.method import Method
from bmaforest.settings import Settings
from bmaforest.tables.dataset import Dataset


class CompactMethod(Method[CompactDetails]):
    trees_add_up = True
    is_readable = True

    def wire(
        self, runner: Runner, data: Dataset | Pending[Dataset], settings: Settings
    ) -> Pending[Fit[CompactDetails]]:
        """A branch is one trial: a whole search, on three folds, under one prior."""
        stages = Stages(len(TRIALS), partition, select, run_trials, weigh)
        return wire(runner, stages, data, settings)


METHOD = CompactMethod()
